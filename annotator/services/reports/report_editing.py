"""An analyst's edits of the situation report: key messages, and pinned and dropped quotes."""

from collections.abc import Collection

from django.contrib.auth.models import User

from annotator.formats.cells import sanitize_text
from annotator.models.projects import ActionKind, Project
from annotator.models.reports import KeyMessage, QuoteOverride
from annotator.models.tweets import DISPLAY_GROUP_ID, get_displayed_tweets
from annotator.services.common.exceptions import ServiceError
from annotator.services.db.transactions import project_transaction
from annotator.services.projects import audit_log
from annotator.services.tweets import grouping

MAX_KEY_MESSAGES, MAX_MESSAGE_LENGTH, MAX_PINNED_QUOTES = 10, 1000, 100


def _clean_message(text: str) -> str:
    text = sanitize_text(text).replace("\r\n", "\n").strip()
    if not 0 < len(text) <= MAX_MESSAGE_LENGTH:
        raise ServiceError(f"A key message has 1 to {MAX_MESSAGE_LENGTH:,} characters, not {len(text):,}.")
    return text


def add_key_message(project: Project, user: User | None, text: str, place: str = "") -> None:
    """Add `text` to the report of the place whose filter value is `place`, unless it is there already."""
    text = _clean_message(text)
    with project_transaction(project):
        messages = project.key_messages.filter(place=place)
        if messages.filter(text=text).exists():
            return
        if messages.count() >= MAX_KEY_MESSAGES:
            raise ServiceError(f"A report has at most {MAX_KEY_MESSAGES} key messages. Remove one first.")
        project.key_messages.create(place=place, text=text)
        audit_log.log_action(project, user, ActionKind.REPORT, "added a key message to the report")


def update_key_message(message: KeyMessage, user: User | None, text: str) -> None:
    message.text = _clean_message(text)
    with project_transaction(message.project):
        message.save()
        audit_log.log_action(message.project, user, ActionKind.REPORT, "edited a key message of the report")


def delete_key_message(message: KeyMessage, user: User | None) -> None:
    with project_transaction(message.project):
        audit_log.log_action(message.project, user, ActionKind.REPORT, "removed a key message of the report")
        message.delete()


def get_post_ids(group_ids: Collection[int]) -> dict[int, int]:
    """Return by group id the id of the group's own post or, if it has only retweets, of the first."""
    rows = get_displayed_tweets(group_ids).order_by("id").values_list(DISPLAY_GROUP_ID, "id", "text")
    first_ids: dict[int, int] = {}
    post_ids: dict[int, int] = {}
    for group_id, tweet_id, text in rows.iterator():
        first_ids.setdefault(group_id, tweet_id)
        if group_id not in post_ids and not grouping.parse_retweeted_handle(text):
            post_ids[group_id] = tweet_id
    return first_ids | post_ids


def get_quote_overrides(project: Project) -> dict[int, str]:
    """Return the `QuoteOverride.Kind` of each group that has one, in order of arrival."""
    rows = project.quote_overrides.order_by("tweet_id")
    return {
        repeat_id or group_id: kind
        for repeat_id, group_id, kind in rows.values_list("tweet__repeat_id", "tweet__group_id", "kind")
    }


def set_quote_override(project: Project, user: User | None, group_id: int, kind: str) -> None:
    """Pin or drop the group `group_id` of `project`. An empty `kind` restores automatic selection."""
    if kind and kind not in QuoteOverride.Kind.values:
        raise ServiceError("A quote can be pinned, dropped or restored.", "kind")
    with project_transaction(project):
        if not (tweet_id := get_post_ids([group_id]).get(group_id)):
            raise ServiceError("That tweet has been deleted.")
        project.quote_overrides.filter(tweet__in=get_displayed_tweets([group_id])).delete()
        pins = project.quote_overrides.filter(kind=QuoteOverride.Kind.PINNED)
        if kind == QuoteOverride.Kind.PINNED and pins.count() >= MAX_PINNED_QUOTES:
            raise ServiceError(f"At most {MAX_PINNED_QUOTES} quotes can be pinned. Unpin one first.")
        if kind:
            project.quote_overrides.create(tweet_id=tweet_id, kind=kind)
        summary = f"{kind} a quote of the report" if kind else "left a quote of the report to Upwell"
        audit_log.log_action(project, user, ActionKind.REPORT, summary)
