"""The sender of an import, and which stored tweets its edits and deletions may change."""

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from annotator.formats.cells import format_value
from annotator.models.imports import ImportDuplicate
from annotator.models.projects import Action
from annotator.models.tweets import Tweet

# Snowflake ids, UUIDs and hashes have at least this length. Row and submission numbers are shorter.
# A URI, which has a colon, is unique at any length.
MIN_UNIQUE_ID_LENGTH = 15


class Sender(NamedTuple):
    """A live source or an API token. Its fields are stored in the `detail` of its imports' actions."""

    sender_key: str
    # True for a live source or a collector token, whose rows no administrator has chosen.
    is_unattended: bool


class ChangePolicy:
    """Decides whether the import of `action` may edit or delete each of `tweets`."""

    def __init__(self, action: Action, tweets: Collection[Tweet]) -> None:
        self._is_unattended = action.detail.get("is_unattended", False)
        duplicates = ImportDuplicate.objects.filter(tweet_id__among=[tweet.id for tweet in tweets])
        deliveries = [
            *((tweet.id, tweet.action_id) for tweet in tweets if tweet.action_id),
            *duplicates.values_list("tweet_id", "action_id"),
        ]
        own_action_ids = {action.id}
        if sender_key := action.detail.get("sender_key"):
            actions = Action.objects.filter(id__among={action_id for _, action_id in deliveries})
            own_action_ids.update(actions.filter(detail__sender_key=sender_key).values_list("id", flat=True))
        self._delivered_ids = {tweet_id for tweet_id, action_id in deliveries if action_id in own_action_ids}

    def get_rejection_reason(self, tweet: Tweet, posted_at: datetime | None) -> str:
        """Return why a change to a post of `posted_at` may not apply to `tweet`, or "" if it may."""
        if tweet.id in self._delivered_ids:
            return ""
        prefix = f"It would change the tweet {format_value(tweet.source_id)}"
        if self._is_unattended:
            return f"{prefix}, which this sender did not deliver."
        is_unique_id = len(tweet.source_id) >= MIN_UNIQUE_ID_LENGTH or ":" in tweet.source_id
        if is_unique_id or (posted_at and posted_at == tweet.posted_at):
            return ""
        return f"{prefix} of another import, which may be another post with the same short id."
