"""Deleting tweets and their derived data, and updating the remaining groups."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from itertools import batched

from annotator.models.projects import ActionKind, Project
from annotator.models.triage import TriageEvent, TriageState
from annotator.models.tweets import Group, Tweet
from annotator.services.db import tweet_queries
from annotator.services.db.bulk import encode_datetime, update_rows
from annotator.services.db.transactions import (
    increment_revision,
    project_transaction,
    require_project_transaction,
)
from annotator.services.indexes import full_text, rollups, story_members, vector_store
from annotator.services.labels import decisions
from annotator.services.tweets import grouping, muting

BATCH_SIZE = 1000
# A purge rewrites the whole full-text index, so it is delayed to cover many deletions at once.
PURGE_DELAY_SECONDS = 10


def delete_tweets(
    project: Project, tweet_ids: Iterable[int], purge_delay: float = PURGE_DELAY_SECONDS
) -> int:
    """Delete the tweets of `project` among `tweet_ids`, one transaction per batch, and return their count."""
    deleted_count = 0
    for batch in batched(tweet_ids, BATCH_SIZE, strict=False):
        with project_transaction(project):
            rows = Tweet.objects.filter(id__among=batch).values_list("id", "group_id", "project_id")
            ids_to_delete = {id: group_id for id, group_id, project_id in rows if project_id == project.id}
            Tweet.objects.filter(id__among=ids_to_delete).only("id").delete()
            increment_revision(project, tweet_count=-len(ids_to_delete))
            refresh_groups(project, set(ids_to_delete.values()))
        deleted_count += len(ids_to_delete)
    if deleted_count:
        full_text.purge_index.enqueue_unique(project, delay=purge_delay)
    return deleted_count


def refresh_groups(project: Project, group_ids: Collection[int]) -> None:
    """Recompute the originals `group_ids` and their repeats from their tweets, and delete empty groups."""
    require_project_transaction(project.id)
    tweets_by_group, splits_by_original = defaultdict(list), defaultdict(list)
    first_repeat_ids: dict[int, int | None] = {}
    rows = Tweet.objects.filter(group_id__among=group_ids).order_by("id")
    columns = ("group_id", "repeat_id", "text", "posted_at", "author", "split")
    for tweet in rows.values_list(*columns, named=True):
        tweets_by_group[tweet.repeat_id or tweet.group_id].append(tweet)
        splits_by_original[tweet.group_id].append(tweet.split)
        first_repeat_ids.setdefault(tweet.group_id, tweet.repeat_id)
    for original_id, repeat_id in first_repeat_ids.items():
        if repeat_id and original_id not in tweets_by_group:
            _move_repeat_to_original(project, repeat_id, original_id)
            tweets_by_group[original_id] = tweets_by_group.pop(repeat_id)

    updated_rows, old_terms, new_terms, empty_group_ids = [], [], [], []
    states = tweet_queries.select_group_states(group_ids, with_repeats=True)
    groups = Group.objects.filter(id__among=[state.id for state in states])
    for id, text, posted_at in groups.values_list("id", "text", "posted_at"):
        if group_tweets := tweets_by_group.get(id):
            first_text = group_tweets[0].text
            posts = [tweet for tweet in group_tweets if not grouping.parse_retweeted_handle(tweet.text)]
            times = [tweet.posted_at for tweet in posts if tweet.posted_at] or [
                tweet.posted_at for tweet in group_tweets if tweet.posted_at
            ]
            encoded_time = encode_datetime(min(times, default=posted_at))
            held_out = grouping.resolve_held_out_split(splits_by_original.get(id, []))
            author = posts[0].author if posts else None
            updated_rows.append(
                (first_text, encoded_time, bool(times), len(group_tweets), held_out, author, id)
            )
            if first_text == text:
                continue
            new_terms.append((id, full_text.extract_terms(first_text)))
        else:
            empty_group_ids.append(id)
        old_terms.append((id, full_text.extract_terms(text)))

    full_text.unindex_groups(project, old_terms)
    full_text.index_groups(project, new_terms)
    with grouping.propagate_time_changes(project, tweets_by_group):
        update_rows(Group, ("text", "posted_at", "dated", "size", "held_out", "author"), updated_rows)
    muting.refresh_matches(project, tweets_by_group)
    decisions.rebuild_labels(project, splits_by_original)
    if empty_group_ids:
        _delete_groups(project, empty_group_ids)


def _move_repeat_to_original(project: Project, repeat_id: int, original_id: int) -> None:
    """Give the tweets and triage of `repeat_id` to `original_id`, which has the labels but no tweets left."""
    _delete_triage(project, [original_id])
    Tweet.objects.filter(repeat_id=repeat_id).update(repeat=None)
    story_members.copy_author(repeat_id, original_id)
    for model in (TriageState, TriageEvent):
        model.objects.filter(group_id=repeat_id).update(group_id=original_id)


def _delete_triage(project: Project, group_ids: list[int]) -> None:
    triage_states = project.triage_states.filter(group_id__among=group_ids)
    if triaged_ids := list(triage_states.values_list("group_id", flat=True)):
        # An audit log entry can hold a triage note, which may quote the deleted tweet.
        project.actions.filter(kind=ActionKind.TRIAGE, detail__group__in=triaged_ids).update(detail={})
        TriageEvent.objects.filter(group_id__among=triaged_ids).delete()
        triage_states.delete()


def _delete_groups(project: Project, group_ids: list[int]) -> None:
    groups = Group.objects.filter(id__among=group_ids)
    vector_store.remove_vectors(project, group_ids)
    increment_revision(
        project, group_count=-len(group_ids), labelled_count=-groups.filter(labelled=True).count()
    )
    _delete_triage(project, group_ids)
    with rollups.track_count_changes(project, group_ids), story_members.track_member_deletion(group_ids):
        groups.only("id").delete()
