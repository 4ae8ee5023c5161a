"""Mastodon statuses, whose content is HTML, and the events of its streaming API."""

from collections.abc import Iterator

from annotator.formats.cells import format_value, to_text
from annotator.formats.jsonfiles import decode_embedded_object
from annotator.formats.platforms.base import (
    ANNOTATION_KEYS,
    Context,
    JsonObject,
    Nested,
    ParseResult,
    Platform,
    get_object,
    get_objects,
    get_string,
    join_paragraphs,
    mark_edited,
    select_keys,
)
from annotator.formats.platforms.markup import convert_html_to_text
from annotator.formats.rows import Deletion, Edit, EditedFields, RowError

EVENT_NAMES = (
    *("update", "status.update", "delete", "notification", "notifications_merged", "conversation"),
    *("filters_changed", "announcement", "announcement.reaction", "announcement.delete", "encrypted_message"),
)
_PUBLIC_VISIBILITIES = (None, "public", "unlisted")


def _is_status(post: JsonObject) -> bool:
    return "content" in post and isinstance(post.get("account"), dict)


def _build_record(status: JsonObject) -> JsonObject:
    original = get_object(status, "reblog") or status
    for visibility in (status.get("visibility"), original.get("visibility")):
        if visibility not in _PUBLIC_VISIBILITIES:
            raise RowError(f"Its visibility is {format_value(visibility)}, and only public posts are stored.")
    content = convert_html_to_text(to_text(original.get("content")))
    description = join_paragraphs(
        get_string(attachment, "description") for attachment in get_objects(original, "media_attachments")
    )
    text = join_paragraphs((get_string(original, "spoiler_text"), content or description))
    if text and original is not status:
        text = f"RT @{get_object(original, 'account').get('acct')}: {text}"
    record = {
        "id": status.get("id"),
        "text": text,
        "created_at": status.get("created_at"),
        "author": status["account"].get("acct"),
        "lang": original.get("language"),
        "url": original.get("url"),
        **select_keys(status, ANNOTATION_KEYS),
    }
    if content and description:
        record["media_description"] = description
    quoted = get_object(original, "quote", "quoted_status")
    if quoted and quoted.get("visibility") in _PUBLIC_VISIBILITIES:
        record["quoted_text"] = convert_html_to_text(get_string(quoted, "content"))
    return mark_edited(record, original.get("edited_at"))


def _parse_event(event: JsonObject, context: Context) -> Iterator[ParseResult]:
    """Yield the content of `event`. Over a WebSocket, its payload is a string of JSON."""
    if event["event"] == "delete":
        yield Deletion(context.line, to_text(event["payload"]).strip('" '))
    elif event["event"] in ("update", "status.update"):
        if not (status := decode_embedded_object(event["payload"])):
            raise RowError("The payload of the event is not a JSON object.")
        if event["event"] == "update" or status.get("edited_at") or not _is_status(status):
            yield Nested(status)
        else:
            yield EditedFields(_build_record(status), Edit())


MASTODON = Platform("Mastodon", ("account",), _is_status, lambda status, _: [_build_record(status)])
MASTODON_EVENT = Platform(
    "Mastodon", ("event",), lambda event: event["event"] in EVENT_NAMES and "payload" in event, _parse_event
)
