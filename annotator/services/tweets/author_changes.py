"""Applying an author's edit or deletion to a stored tweet, and telling whoever is handling it."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.utils import timezone

from annotator.formats.rows import Row
from annotator.models.author_changes import AuthorChange, SupersededId, TweetVersion
from annotator.models.labels import Decision
from annotator.models.projects import ActionKind, Project
from annotator.models.queues import Queue
from annotator.models.triage import TriageEvent, TriageState, TriageStatus
from annotator.models.tweets import Group, Tweet, get_displayed_tweets
from annotator.services.db.transactions import (
    increment_revision,
    project_transaction,
    require_project_transaction,
)
from annotator.services.labels import decisions, review_requests
from annotator.services.projects import audit_log
from annotator.services.tweets import deletion, grouping, storage, triage

# A live source delivers deletions continually, and each purge rewrites the whole full-text index.
PURGE_DELAY_SECONDS = 600
REVIEW_NOTE = "Its author has edited it. Check that the label still fits."


def edit_tweet(project: Project, tweet: Tweet, row: Row) -> None:
    """Replace the text of `tweet` with that of `row`, and keep the previous text as a version.

    A tweet whose words change moves to the group of its new text, which is therefore embedded and scored
    anew. Its labels and triage state move with it, and a labelled tweet is flagged for review.
    """
    require_project_transaction(project.id)
    old_group, old_display_id = tweet.group, _get_display_group_id(tweet)
    state = _get_post_triage_state(tweet, [tweet.id])
    tweet.edited_at = row.edit.edited_at if row.edit else None
    tweet.versions.create(text=tweet.text, replaced_at=tweet.edited_at or timezone.now())
    tweet.text, tweet.metadata = row.text, (tweet.metadata or {}) | row.metadata or None
    row = replace(row, posted_at=tweet.posted_at, author=tweet.author, split=tweet.split)
    prepared_rows = storage.prepare_rows([row], Counter())
    if prepared_rows[0].text_hash != old_group.text_hash:
        [tweet.group_id], repeat_ids = grouping.assign_groups(project, prepared_rows)
        tweet.repeat_id = repeat_ids.get(0)
        # `assign_groups` counted the tweet as a new one.
        increment_revision(project, tweet_count=-1)
        _transfer_labels(project, tweet, old_group)
    tweet.save()
    if state:
        _transfer_triage(project, tweet, state, old_display_id)
    deletion.refresh_groups(project, {old_group.id, tweet.group_id})


def _get_display_group_id(tweet: Tweet) -> int:
    return tweet.repeat_id or tweet.group_id


def _has_other_tweets(group_id: int, tweet_ids: Collection[int]) -> bool:
    return get_displayed_tweets([group_id]).exclude(id__among=tweet_ids).exists()


def _get_post_triage_state(tweet: Tweet, changed_tweet_ids: Collection[int]) -> TriageState | None:
    """Return the triage state of the tweet's group, unless it is a retweet and that group outlives it."""
    state = TriageState.objects.filter(group_id=_get_display_group_id(tweet)).first()
    is_retweet = grouping.parse_retweeted_handle(tweet.text)
    return None if state and is_retweet and _has_other_tweets(state.group_id, changed_tweet_ids) else state


def _transfer_labels(project: Project, tweet: Tweet, old_group: Group) -> None:
    """Copy the tweet's decisions to its new group unless that is labelled, and flag it if it had a label."""
    had_label = bool(decisions.get_tweet_labels({tweet.id: old_group.id}))
    tweet_decisions = [
        decision for decision in old_group.decisions.order_by("id") if decision.tweet_id in (None, tweet.id)
    ]
    old_group.decisions.filter(tweet=tweet).delete()
    # A tweet has at most one label row, which the rebuild of its new group creates again.
    old_group.labels.filter(tweet=tweet).delete()
    if not tweet.group.labelled:
        for decision in tweet_decisions:
            decision.pk, decision.group_id = None, tweet.group_id
        Decision.objects.bulk_create(decision for decision in tweet_decisions if not decision.opinion)
    open_flags = review_requests.get_open_requests(project, Queue.FLAGGED)
    if not old_group.tweets.exclude(id=tweet.id).exists():
        open_flags.filter(group=old_group).update(group_id=tweet.group_id)
    if had_label and not open_flags.filter(group_id=tweet.group_id, note=REVIEW_NOTE).exists():
        project.review_requests.create(queue=Queue.FLAGGED, group_id=tweet.group_id, note=REVIEW_NOTE)


def _transfer_triage(project: Project, tweet: Tweet, state: TriageState, old_group_id: int) -> None:
    """Move `state` and its history to the tweet's group, unverify and reopen it, and tell its owner."""
    group_id, recipient, old_truth = (
        _get_display_group_id(tweet),
        state.owner or state.changed_by,
        state.truth,
    )
    if group_id != old_group_id:
        TriageEvent.objects.filter(group_id=old_group_id).update(group_id=group_id)
        project.author_changes.filter(group_id=old_group_id).update(group_id=group_id)
        triage_actions = project.actions.filter(kind=ActionKind.TRIAGE, detail__group=old_group_id)
        for action in triage_actions:
            triage_actions.filter(id=action.id).update(detail=action.detail | {"group": group_id})
        if not TriageState.objects.filter(group_id=group_id).exists():
            TriageState.objects.filter(group_id=old_group_id).update(group_id=group_id)
            if old_truth and _has_other_tweets(old_group_id, ()):
                # The retweets still have the text that was judged.
                project.triage_states.create(group_id=old_group_id, truth=old_truth)
    TriageState.objects.filter(group_id=group_id).update(dismissed=False)
    TriageEvent.objects.create(group_id=group_id, description="received its author's edit")
    status = TriageStatus.OPEN if state.status == TriageStatus.CLOSED else state.status
    triage.update_triage_state(project, None, group_id, truth="", status=status)
    recipient = recipient or getattr(
        project.author_changes.filter(group_id=group_id).last(), "recipient", None
    )
    project.author_changes.filter(group_id=group_id, kind=AuthorChange.Kind.EDITED).delete()
    project.author_changes.create(
        kind=AuthorChange.Kind.EDITED, source_id=tweet.source_id, group_id=group_id, recipient=recipient
    )
    audit_log.log_action(
        project, None, ActionKind.TRIAGE, "received an edit of a marked tweet", group=group_id
    )


def delete_posts(project: Project, source_ids: Collection[str]) -> int:
    """Delete the tweets of `source_ids`, which their authors have deleted, and return their count.

    Their ids are remembered, so that a replay cannot store them again.
    """
    require_project_transaction(project.id)
    tweets = sorted(project.tweets.filter(source_id__among=source_ids), key=lambda tweet: tweet.id)
    tweet_ids = {tweet.id for tweet in tweets}
    triaged_ids = set(triage.get_triage_states(list(map(_get_display_group_id, tweets))))
    for tweet in tweets:
        if _get_display_group_id(tweet) in triaged_ids and (
            state := _get_post_triage_state(tweet, tweet_ids)
        ):
            triaged_ids.remove(state.group_id)
            _record_deletion(project, tweet, state, _has_other_tweets(state.group_id, tweet_ids))
    SupersededId.objects.filter(tweet_id__among=tweet_ids).update(tweet=None)
    SupersededId.objects.bulk_create(
        [SupersededId(project=project, source_id=tweet.source_id) for tweet in tweets], ignore_conflicts=True
    )
    return deletion.delete_tweets(project, tweet_ids, PURGE_DELAY_SECONDS)


def _record_deletion(project: Project, tweet: Tweet, state: TriageState, has_copies: bool) -> None:
    """Tell the post's owner. Its marks and notes are copied, unless its copies keep their group alive."""
    earlier_changes = project.author_changes.filter(group_id=state.group_id)
    change = AuthorChange(
        project=project,
        kind=AuthorChange.Kind.DELETED,
        source_id=tweet.source_id,
        recipient=state.owner or state.changed_by or getattr(earlier_changes.last(), "recipient", None),
    )
    earlier_changes.delete()
    if has_copies:
        change.group_id = state.group_id
        TriageEvent.objects.create(group_id=state.group_id, description="received its author's deletion")
    else:
        change.marks = list(filter(None, ("urgent" if state.urgent else "", state.truth, state.status)))
        change.notes = [
            {"user": note.user.username if note.user else "", "text": note.note}
            for note in triage.get_note_threads([state.group_id])[state.group_id]
        ]
    change.save()
    audit_log.log_action(project, None, ActionKind.TRIAGE, "removed a marked tweet that its author deleted")


def get_earlier_versions(group: Group) -> QuerySet[TweetVersion]:
    """Return the earlier texts of the tweets displayed under `group`, newest first."""
    versions = TweetVersion.objects.filter(tweet__group_id=group.label_group_id)
    return versions.filter(tweet__repeat=group.id if group.original_id else None).order_by("-id")


def get_unread_changes(project: Project, user: User) -> QuerySet[AuthorChange]:
    return project.author_changes.filter(recipient=user, dismissed=False).order_by("id")


def dismiss_change(change: AuthorChange, user: User) -> None:
    """Remove the notice from the overview of `user`, if it is addressed to that user."""
    AuthorChange.objects.filter(id=change.id, recipient=user).update(dismissed=True)


def erase_change(change: AuthorChange, user: User) -> None:
    with project_transaction(change.project):
        audit_log.log_action(change.project, user, ActionKind.DELETE, "erased the notes on a deleted tweet")
        change.delete()
