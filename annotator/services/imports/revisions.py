"""Storing a batch that may contain authors' edits and deletions, in any order and more than once."""

from collections.abc import Sequence
from dataclasses import replace

from annotator.formats.rows import AccountDeletion, Deletion, InvalidRow, ReadResult, Row
from annotator.models.author_changes import SupersededId, TweetVersion
from annotator.models.projects import Action, Project
from annotator.models.tweets import Tweet
from annotator.services.db.bulk import encode_datetime, update_rows
from annotator.services.db.transactions import require_project_transaction
from annotator.services.detection.invalidation import delete_empty_proposals
from annotator.services.imports import batches
from annotator.services.imports.batches import BatchResult, LabelScope
from annotator.services.imports.senders import ChangePolicy
from annotator.services.training.invalidation import schedule_paper_model_purge
from annotator.services.tweets import author_changes
from annotator.services.tweets.storage import PreparedRow, is_same_text

# Applying an edit takes dozens of queries under the project's lock, so a transaction gets at most this many.
MAX_EDITS_PER_BATCH = 10


def split_batch(project: Project, rows: Sequence[ReadResult]) -> list[Sequence[ReadResult]]:
    """Return `rows` in one or more slices, each with at most `MAX_EDITS_PER_BATCH` edits to apply.

    An edit is not counted if it is the first version of its post or repeats the stored one.
    """
    edited_rows = [row for row in rows if isinstance(row, Row) and row.edit]
    slices = []
    start_index = edit_count = 0
    if len(edited_rows) > MAX_EDITS_PER_BATCH:
        tweet_ids = _find_tweet_ids(project, edited_rows)
        texts = dict(Tweet.objects.filter(id__among=tweet_ids.values()).values_list("id", "text"))
        texts_by_source_id = {source_id: texts.get(id, "") for source_id, id in tweet_ids.items()}
        for index, row in enumerate(rows):
            if not isinstance(row, Row):
                continue
            version_ids = _get_version_ids(row)
            is_known = any(id in texts_by_source_id for id in version_ids)
            if row.edit and is_known and texts_by_source_id.get(row.source_id) != row.text:
                if edit_count == MAX_EDITS_PER_BATCH:
                    slices.append(rows[start_index:index])
                    start_index, edit_count = index, 0
                edit_count += 1
            for source_id in version_ids:
                texts_by_source_id.setdefault(source_id, row.text)
    return [*slices, rows[start_index:]]


def expand_account_deletions(
    project: Project, rows: Sequence[ReadResult], pending_ids: Sequence[str] = ()
) -> list[ReadResult]:
    """Return `rows` with each `AccountDeletion` replaced by a `Deletion` of each of its posts.

    These are the stored posts and those of `pending_ids`, the source ids that are about to be stored.
    """
    expanded_rows = [row for row in rows if not isinstance(row, AccountDeletion)]
    for row in rows:
        if isinstance(row, AccountDeletion):
            # Unlike LIKE, a range uses the index. Its bounds end in letters, to hold in any collation.
            upper_bound = row.source_id[:-1] + chr(ord(row.source_id[-1]) + 1)
            tweets = project.tweets.filter(source_id__gt=row.source_id, source_id__lt=upper_bound)
            expanded_rows += [
                Deletion(row.line, source_id)
                for source_id in sorted({*pending_ids, *tweets.values_list("source_id", flat=True)})
                if source_id.startswith(f"{row.source_id}/")
            ]
    return expanded_rows


def ingest_with_revisions(
    project: Project,
    action: Action,
    prepared_rows: Sequence[PreparedRow],
    deletions: Sequence[Deletion],
    scope: LabelScope,
) -> BatchResult:
    """Store the new posts, then apply the edits, then the deletions. An older version counts as present."""
    require_project_transaction(project.id)
    result = BatchResult()
    if project.superseded_ids.exists():
        prepared_rows = _exclude_superseded_rows(project, prepared_rows, result)
    if edited_rows := [prepared for prepared in prepared_rows if prepared.row.edit]:
        first_rows, later_rows = _partition_versions(project, prepared_rows, edited_rows)
        result.add_result(batches.ingest_batch(project, action, first_rows, scope))
        _record_versions(project, [prepared.row for prepared in first_rows if prepared.row.edit])
        current_rows = _apply_edits(project, action, later_rows, result)
        result.add_result(batches.ingest_batch(project, action, current_rows, scope))
        result.existing_count -= result.edited_count
    else:
        result.add_result(batches.ingest_batch(project, action, prepared_rows, scope))
    if result.rejected_rows:
        _accept_earlier_versions(project, result)
    if deletions:
        _apply_deletions(project, action, deletions, result)
    if result.deleted_count:
        delete_empty_proposals(project)
        schedule_paper_model_purge(project, author_changes.PURGE_DELAY_SECONDS)
    return result


def _get_version_ids(row: Row | Deletion) -> tuple[str, ...]:
    """Return the source ids of all known versions of `row`, newest first."""
    previous_ids = row.edit.previous_ids if isinstance(row, Row) and row.edit else ()
    return row.source_id, *reversed(previous_ids)


def _exclude_superseded_rows(
    project: Project, prepared_rows: Sequence[PreparedRow], result: BatchResult
) -> list[PreparedRow]:
    """Return the rows that are neither deleted nor a known version of a tweet, and count the others."""
    source_ids = [id for prepared in prepared_rows for id in _get_version_ids(prepared.row)]
    superseded_ids = project.superseded_ids.filter(source_id__among=source_ids)
    tweet_ids = dict(superseded_ids.values_list("source_id", "tweet_id"))
    remaining_rows = []
    for prepared in prepared_rows:
        if any(tweet_ids.get(id, 0) is None for id in _get_version_ids(prepared.row)):
            reason = "Its author has deleted this post."
            result.rejected_rows.append(InvalidRow(prepared.row.line, reason, "", prepared.source_id))
        elif prepared.source_id in tweet_ids:
            result.existing_count += 1
        else:
            remaining_rows.append(prepared)
    return remaining_rows


def _find_tweet_ids(project: Project, rows: Sequence[Row | Deletion]) -> dict[str, int]:
    """Return the ids of the stored tweets by the source ids of the versions of `rows`."""
    source_ids = [id for row in rows for id in _get_version_ids(row)]
    superseded_ids = project.superseded_ids.filter(source_id__among=source_ids, tweet__isnull=False)
    return dict(superseded_ids.values_list("source_id", "tweet_id")) | dict(
        project.tweets.filter(source_id__among=source_ids).values_list("source_id", "id")
    )


def _partition_versions(
    project: Project, prepared_rows: Sequence[PreparedRow], edited_rows: list[PreparedRow]
) -> tuple[list[PreparedRow], list[PreparedRow]]:
    """Return the rows to store as they are, and the edits of posts that are stored or among the former."""
    known_ids = {prepared.source_id for prepared in prepared_rows if not prepared.row.edit}
    known_ids.update(_find_tweet_ids(project, [prepared.row for prepared in edited_rows]))
    first_rows: list[PreparedRow] = []
    later_rows: list[PreparedRow] = []
    for prepared in prepared_rows:
        version_ids = _get_version_ids(prepared.row)
        is_later = prepared.row.edit and not known_ids.isdisjoint(version_ids)
        (later_rows if is_later else first_rows).append(prepared)
        known_ids.update(version_ids)
    return first_rows, later_rows


def _record_versions(project: Project, rows: list[Row]) -> None:
    """Store the edit time and the earlier ids of `rows`, which are the first versions seen of their posts."""
    tweet_ids = _find_tweet_ids(project, rows)
    edits = [(tweet_ids[row.source_id], row.edit) for row in rows if row.edit and row.source_id in tweet_ids]
    if edits:
        update_rows(Tweet, ("edited_at",), [(encode_datetime(edit.edited_at), id) for id, edit in edits])
    SupersededId.objects.bulk_create(
        SupersededId(project=project, source_id=source_id, tweet_id=tweet_id)
        for tweet_id, edit in edits
        for source_id in set(edit.previous_ids) - tweet_ids.keys()
    )


def _apply_edits(
    project: Project, action: Action, edited_rows: list[PreparedRow], result: BatchResult
) -> list[PreparedRow]:
    """Apply the edits that are newer than their tweets. Return the rows to ingest, with the tweets' ids."""
    tweet_ids = _find_tweet_ids(project, [prepared.row for prepared in edited_rows])
    tweets = {tweet.id: tweet for tweet in Tweet.objects.filter(id__among=tweet_ids.values())}
    policy = ChangePolicy(action, tweets.values())
    current_rows = []
    for prepared in edited_rows:
        row, version_ids = prepared.row, _get_version_ids(prepared.row)
        if not (tweet := next((tweets[tweet_ids[id]] for id in version_ids if id in tweet_ids), None)):
            # The earlier version in this batch was rejected.
            current_rows.append(prepared)
            continue
        # A row with the stored text changes nothing, and is itself a delivery of the post.
        has_same_text = is_same_text(tweet.text, row)
        if not has_same_text and (reason := policy.get_rejection_reason(tweet, row.posted_at)):
            result.rejected_rows.append(InvalidRow(row.line, reason, row.text, row.source_id))
            continue
        is_known_version = row.source_id != tweet.source_id and row.source_id in tweet_ids
        for source_id in set(version_ids) - tweet_ids.keys():
            project.superseded_ids.create(source_id=source_id, tweet=tweet)
            tweet_ids[source_id] = tweet.id
        if not has_same_text:
            if is_known_version or not _is_newer(row, tweet):
                result.existing_count += 1
                continue
            # An earlier edit in this batch may have regrouped the tweet.
            tweet.refresh_from_db()
            author_changes.edit_tweet(project, tweet, row)
            result.edited_count += 1
        current_rows.append(replace(prepared, source_id=tweet.source_id))
    return current_rows


def _apply_deletions(project: Project, action: Action, rows: Sequence[Deletion], result: BatchResult) -> None:
    """Delete the tweets that `rows` name in any version, and reject the rows that may not."""
    deletions = [row for row in expand_account_deletions(project, rows) if isinstance(row, Deletion)]
    tweet_ids = _find_tweet_ids(project, deletions)
    tweets = {tweet.id: tweet for tweet in Tweet.objects.filter(id__among=tweet_ids.values())}
    policy = ChangePolicy(action, tweets.values())
    source_ids_to_delete = set()
    for row in deletions:
        if not (tweet_id := tweet_ids.get(row.source_id)):
            continue
        if reason := policy.get_rejection_reason(tweets[tweet_id], row.posted_at):
            result.rejected_rows.append(InvalidRow(row.line, reason, "", row.source_id))
        else:
            source_ids_to_delete.add(tweets[tweet_id].source_id)
    result.deleted_count = author_changes.delete_posts(project, source_ids_to_delete)


def _is_newer(row: Row, tweet: Tweet) -> bool:
    """Return whether `row` is a later version than `tweet`: by edit time, or else by its unseen text."""
    edited_at = row.edit and row.edit.edited_at
    if edited_at and tweet.edited_at and edited_at != tweet.edited_at:
        return edited_at > tweet.edited_at
    return not tweet.versions.filter(text=row.text).exists()


def _accept_earlier_versions(project: Project, result: BatchResult) -> None:
    """Count as present each row that was rejected for having a text that its tweet had before an edit."""
    tweets = project.tweets.filter(source_id__among=[row.source_id for row in result.rejected_rows])
    versions = set(TweetVersion.objects.filter(tweet__in=tweets).values_list("tweet__source_id", "text"))
    rejected_rows = [row for row in result.rejected_rows if (row.source_id, row.raw) not in versions]
    result.existing_count += len(result.rejected_rows) - len(rejected_rows)
    result.rejected_rows = rejected_rows
