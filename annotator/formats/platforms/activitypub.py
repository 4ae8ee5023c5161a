"""The `outbox.json` of a Mastodon account archive, which is an ActivityPub collection."""

from collections.abc import Iterator

from annotator.formats.platforms.base import (
    Context,
    JsonObject,
    Platform,
    get_list,
    get_object,
    get_objects,
    get_string,
    join_paragraphs,
    mark_edited,
)
from annotator.formats.platforms.markup import convert_html_to_text

_PUBLIC_AUDIENCES = ("https://www.w3.org/ns/activitystreams#Public", "as:Public", "Public")


def _parse_outbox(outbox: JsonObject, context: Context) -> Iterator[JsonObject]:
    for activity in get_objects(outbox, "orderedItems"):
        if not (note := get_object(activity, "object")):
            context.count_notice("Boosts that are skipped because the archive has only their links")
            continue
        audiences = [note.get("to"), note.get("cc"), *get_list(note, "to"), *get_list(note, "cc")]
        if not any(audience in _PUBLIC_AUDIENCES for audience in audiences):
            context.count_notice("Direct and followers-only posts that are skipped")
            continue
        content = convert_html_to_text(get_string(note, "content")) or join_paragraphs(
            get_string(attachment, "name") for attachment in get_objects(note, "attachment")
        )
        record = {
            "id": note.get("id"),
            "text": join_paragraphs((get_string(note, "summary"), content)),
            "created_at": note.get("published"),
            "author": get_string(note, "attributedTo").rpartition("/")[2],
            "url": note.get("url"),
        }
        yield mark_edited(record, note.get("updated"))


ACTIVITYPUB = Platform(
    "Mastodon archive", ("orderedItems",), lambda outbox: "@context" in outbox, _parse_outbox
)
