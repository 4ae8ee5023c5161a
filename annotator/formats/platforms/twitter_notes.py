"""The long posts of an X account archive, which `tweets.js` truncates and `note-tweet.js` holds in full."""

import re
from collections import defaultdict

from annotator.formats.cells import unescape_entities
from annotator.formats.jsonfiles import read_json
from annotator.formats.platforms.base import (
    Context,
    JsonObject,
    get_object,
    get_string,
    parse_optional_time,
)
from annotator.formats.rows import InvalidRow
from annotator.formats.sources import TWITTER_NOTE_FILE

# A note omits the leading mentions of a reply, and may spell its links differently.
_MENTION_OR_LINK = re.compile(r"@\w+|https?://\S+|\W")


def find_note_text(tweet: JsonObject, context: Context) -> str:
    """Return the full text of `tweet`, or "". A note has its own id, so it is matched by time and text."""
    if "notes" not in context.cache:
        context.cache["notes"] = _index_notes(context)
    notes, text = context.cache["notes"], get_string(tweet, "full_text")
    if not notes or "…" not in text or not (posted_at := parse_optional_time(tweet.get("created_at"))):
        return ""
    prefix = _MENTION_OR_LINK.sub("", unescape_entities(text.rpartition("…")[0]))
    # The note and its tweet are created separately, so their times can fall in adjacent seconds.
    for offset in (0, -1, 1):
        for note_text in notes.get(int(posted_at.timestamp()) + offset, ()):
            if _MENTION_OR_LINK.sub("", note_text).startswith(prefix):
                return str(note_text)
    return ""


def _index_notes(context: Context) -> dict[int, list[str]]:
    """Return the texts of the archive's notes by their Unix time."""
    notes = defaultdict(list)
    for source in context.siblings:
        for item in read_json(source, "utf-8", "JSON") if TWITTER_NOTE_FILE.search(source.name) else ():
            if isinstance(item, InvalidRow) or not isinstance(item[1], dict):
                continue
            note = get_object(item[1], "noteTweet")
            if created_at := parse_optional_time(note.get("createdAt")):
                notes[int(created_at.timestamp())].append(get_string(get_object(note, "core"), "text"))
    return notes
