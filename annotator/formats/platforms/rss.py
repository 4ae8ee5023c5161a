"""The entries of RSS and Atom feeds, parsed by feedparser."""

import hashlib
import io
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any
from xml.sax import SAXParseException

from annotator.formats import limits
from annotator.formats.platforms.base import Context, DocumentFormat, JsonObject
from annotator.formats.platforms.markup import convert_html_to_text, get_root_tag
from annotator.formats.rows import Edit, EditedFields, FormatError, InvalidRow, Record, RowError
from annotator.formats.sources import Source


def iter_feed_records(data: bytes, encoding: str = "") -> Iterator[Record | InvalidRow]:
    """Yield a record for each entry of the feed in `data`. Its line number is the entry's 1-based index.

    `encoding` overrides the encoding that the feed declares.
    """
    import feedparser

    if len(data) > limits.MAX_RECORD_LENGTH:
        raise FormatError(f"The feed is larger than {limits.MAX_RECORD_LENGTH // limits.MB} MB.")
    # feedparser expands entities without a size limit. Removing NUL covers UTF-16 and UTF-32.
    if b"<!ENTITY" in data.replace(b"\0", b""):
        raise FormatError("The feed declares XML entities, which are not read.")
    # feedparser opens a `bytes` argument as a path, so it gets a stream.
    document = feedparser.parse(
        io.BytesIO(data.lstrip() if data.lstrip().startswith(b"<?xml") else data),
        response_headers={"content-type": f"application/xml; charset={encoding}"} if encoding else {},
        sanitize_html=False,
        resolve_relative_uris=False,
    )
    if not document.get("version"):
        raise FormatError("This is not an RSS or Atom feed.")
    for entry_number, entry in enumerate(document.entries, 1):
        try:
            yield entry_number, _parse_entry(entry, document.feed)
        except RowError as error:
            yield InvalidRow(entry_number, str(error))
    if isinstance(syntax_error := document.get("bozo_exception"), SAXParseException):
        reason = f"The feed is not valid XML ({syntax_error.getMessage()}), so entries may be missing."
        yield InvalidRow(len(document.entries) + 1, reason)


def _parse_entry(entry: Any, feed: Any) -> JsonObject:
    title = _get_plain_text(entry.get("title_detail"))
    body = _get_plain_text(entry.get("summary_detail") or next(iter(entry.get("content", ())), None))
    published_at, updated_at = _get_time(entry, "published_parsed"), _get_time(entry, "updated_parsed")
    posted_at = published_at or updated_at
    fields = {
        "id": _build_id(entry, feed),
        # Microblog feeds repeat the start of the body as the title.
        "text": body if body.startswith(title.rstrip(".…")) and body else f"{title}\n\n{body}".strip(),
        "created_at": posted_at.isoformat() if posted_at else entry.get("published"),
        "author": entry.get("author_detail", {}).get("name") or entry.get("author") or feed.get("author"),
        "url": entry.get("link"),
        "tags": [tag["term"] for tag in entry.get("tags", ()) if tag.get("term")] or None,
        "geo": entry.get("where"),
    }
    # A feed always holds the current version of an entry, and RSS does not mark revisions.
    return EditedFields(fields, Edit(updated_at or published_at)) if fields["id"] else fields


def _get_plain_text(detail: Any) -> str:
    if not detail:
        return ""
    return convert_html_to_text(detail["value"]) if "html" in detail["type"] else str(detail["value"]).strip()


def _get_time(entry: Any, key: str) -> datetime | None:
    # `dict.get` avoids feedparser's deprecated fallback from `updated_parsed` to `published_parsed`.
    if not (parts := dict.get(entry, key)) or not 1 <= parts.tm_year <= 9999:
        return None
    year, month, day, hour, minute = parts[:5]
    return datetime(year, month, day, hour, minute, min(parts.tm_sec, 59), tzinfo=UTC)


def _build_id(entry: Any, feed: Any) -> str:
    """Return an id for `entry` that is unique among feeds, or "" if it has neither a guid nor a link."""
    entry_id = str(entry.get("id") or "")
    if not entry_id and entry.get("link"):
        # Entries without a guid may all link to one page.
        entry_id = f"{entry['link']} {entry.get('published') or entry.get('title') or ''}".strip()
    if entry_id and ":" not in entry_id:
        entry_id = f"{feed.get('link') or feed.get('title') or ''}#{entry_id}"
    if len(entry_id) > limits.MAX_ID_LENGTH:
        return f"sha256:{hashlib.sha256(entry_id.encode(errors='replace')).hexdigest()}"
    return entry_id


def _iter_file_records(source: Source, encoding: str, context: Context) -> Iterator[Record | InvalidRow]:
    with source.open() as file:
        return iter_feed_records(file.read(limits.MAX_RECORD_LENGTH + 1), context.options.encoding)


FEED = DocumentFormat(
    "RSS or Atom feed", lambda head: get_root_tag(head) in ("rss", "feed", "rdf"), _iter_file_records
)
