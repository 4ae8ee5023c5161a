"""An RSS or Atom feed, polled with conditional requests."""

import hashlib

from annotator.formats.feeds import read_feed
from annotator.formats.rows import FormatError, InvalidRow, Row
from annotator.models.sources import LiveSource
from annotator.services.common.outbound_http import OutboundError
from annotator.services.sources.connectors.base import BACKLOG_INTERVAL_SECONDS, PollResult, fetch_url

POLL_INTERVAL_SECONDS = 120
MAX_ENTRIES_PER_POLL = 1000
_ACCEPT_HEADER = "application/atom+xml, application/rss+xml, application/xml;q=0.9, */*;q=0.5"
_CONDITIONAL_HEADERS = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}


def poll_source(source: LiveSource) -> PollResult:
    """Return the entries that are new or changed since the last poll.

    The cursor has a digest of each entry in the feed, so one that the team deleted is not stored again.
    """
    response, body = fetch_url(
        source, source.url, {"Accept": _ACCEPT_HEADER} | source.cursor.get("headers", {})
    )
    if response.status_code == 304:
        return PollResult(source.cursor, interval=POLL_INTERVAL_SECONDS)
    try:
        # Feeds list the newest entry first.
        rows = {_compute_digest(row): row for row in reversed(read_feed(body))}
    except FormatError as error:
        raise OutboundError(str(error)) from None
    seen_digests = rows.keys() & source.cursor.get("digests", ())
    new_digests = [digest for digest in rows if digest not in seen_digests][:MAX_ENTRIES_PER_POLL]
    has_backlog = len(seen_digests) + len(new_digests) < len(rows)
    headers = {
        request_name: value
        for response_name, request_name in _CONDITIONAL_HEADERS.items()
        if (value := response.headers.get(response_name)) and value.isascii() and not has_backlog
    }
    return PollResult(
        {"headers": headers, "digests": [*seen_digests, *new_digests]},
        [rows[digest] for digest in new_digests],
        BACKLOG_INTERVAL_SECONDS if has_backlog else POLL_INTERVAL_SECONDS,
    )


def _compute_digest(row: Row | InvalidRow) -> str:
    content = row.text if isinstance(row, Row) else row.reason
    return hashlib.blake2b(ascii((row.source_id, content)).encode(), digest_size=8).hexdigest()
