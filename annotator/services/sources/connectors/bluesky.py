"""Bluesky posts with keywords, read from Jetstream v2 (`network.bsky.jetstream.subscribeEvents`).

Each poll opens the WebSocket at the cursor, replays the events up to the present, and closes it. Jetstream
cannot filter by text, so every post is received and the keywords are matched here.
"""

import asyncio
import json
from datetime import UTC, datetime, timedelta
from typing import Any

import httpx2
import regex
from httpx2.websockets import AsyncWebSocketSession, HTTPXWSException, WebSocketUpgradeError

from annotator.formats.limits import MB
from annotator.formats.reading import read_json_values
from annotator.formats.rows import Deletion, ReadResult, Row
from annotator.models.sources import LiveSource
from annotator.services.common import outbound_http
from annotator.services.common.outbound_http import OutboundError
from annotator.services.imports import revisions
from annotator.services.sources.connectors.base import BACKLOG_INTERVAL_SECONDS, PollResult

POLL_INTERVAL_SECONDS = 15
# A poll ends after this time or this much data, and the next one continues.
READ_TIMEOUT_SECONDS = 8.0
MAX_BYTES_PER_POLL = 8 * MB
MAX_FRAME_BYTES = MB
_SUBSCRIPTION_PATH = "/xrpc/network.bsky.jetstream.subscribeEvents"
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# Scripts without spaces between words, or with particles attached to them, have no usable word boundary.
_WORD_CHARACTER = r"[\w--[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]]"


def poll_source(source: LiveSource) -> PollResult:
    """Return the new posts that have a keyword, and the edits and deletions of stored posts.

    The cursor is `time_us`, a Unix time in microseconds. Unlike a sequence number, it is valid on every
    Jetstream instance, and one that is too old is clamped instead of rejected.
    """
    result = PollResult(dict(source.cursor), interval=POLL_INTERVAL_SECONDS)
    frames: list[Any] = []
    try:
        asyncio.run(_subscribe(source, result, frames))
    except OutboundError as error:
        result.error = error
    result.rows = _filter_rows(source, list(read_json_values(enumerate(frames, 1))))
    return result


async def _subscribe(source: LiveSource, result: PollResult, frames: list[Any]) -> None:
    params: dict[str, Any] = {
        "collections": "app.bsky.feed.post",
        "kinds": ["commit", "account"],
        "maxMessageSizeBytes": MAX_FRAME_BYTES,
    }
    if "time_us" in source.cursor:
        params["cursor"] = source.cursor["time_us"]
    async with outbound_http.open_client(source.url, allow_private=source.allow_private_address) as client:
        try:
            async with client.websocket(
                source.url + _SUBSCRIPTION_PATH,
                params=httpx2.QueryParams(params),
                subprotocols=["xrpc.v1.json"],
                max_message_size_bytes=MAX_FRAME_BYTES,
                keepalive_ping_interval_seconds=None,
            ) as session:
                result.error = await _read_frames(session, result, frames)
        except WebSocketUpgradeError as error:
            raise outbound_http.build_status_error(error.response) from None


async def _read_frames(
    session: AsyncWebSocketSession, result: PollResult, frames: list[Any]
) -> OutboundError | None:
    """Append events to `frames` and advance the cursor. Return the error that ended the stream, if any.

    The error is returned because the session's task group would wrap a raised one in an `ExceptionGroup`.
    """
    start_time, byte_count, initial_time_us = datetime.now(UTC), 0, result.cursor.get("time_us", 0)
    try:
        async with asyncio.timeout(READ_TIMEOUT_SECONDS):
            while byte_count < MAX_BYTES_PER_POLL:
                byte_count += len(text := await session.receive_text())
                frame = json.loads(text)
                if frame["$type"] == "error":
                    return OutboundError("Jetstream ended the stream with an error.")
                if frame["payload"].get("name") == "OutdatedCursor":
                    result.notice = (
                        "Some posts were missed: the source stopped for longer than the replay window."
                    )
                if "time" not in frame["payload"]:
                    continue
                event_time = datetime.fromisoformat(frame["payload"]["time"])
                time_us = (event_time - _EPOCH) // timedelta(microseconds=1)
                frames.append(frame)
                result.cursor["time_us"] = max(time_us, result.cursor.get("time_us", 0))
                if event_time >= start_time:
                    return None
    except ValueError, TypeError, KeyError, AttributeError, RecursionError:
        return OutboundError("The server sent something other than Jetstream v2 events.")
    except HTTPXWSException:
        return OutboundError("The server disconnected.")
    except TimeoutError:
        pass
    # The whole network posts many times a second, so a stream without a new event has stalled.
    if result.cursor.get("time_us", 0) == initial_time_us:
        return OutboundError("The server sent no new event.")
    result.interval = BACKLOG_INTERVAL_SECONDS
    return None


def compile_keywords(query: str) -> regex.Pattern[str]:
    """Return a case-insensitive pattern that finds a word starting with any comma-separated keyword."""
    keywords = (r"\s+".join(map(regex.escape, keyword.split())) for keyword in query.split(","))
    return regex.compile(f"(?<!{_WORD_CHARACTER})(?:{'|'.join(keywords)})", regex.IGNORECASE | regex.V1)


def _filter_rows(source: LiveSource, rows: list[ReadResult]) -> list[ReadResult]:
    """Return the posts with a keyword, and the edits and deletions of those or of stored posts."""
    pattern = compile_keywords(source.query)
    matching_ids = [row.source_id for row in rows if isinstance(row, Row) and pattern.search(row.text)]
    rows = revisions.expand_account_deletions(source.project, rows, matching_ids)
    changed_ids = [row.source_id for row in rows if isinstance(row, Deletion) or getattr(row, "edit", None)]
    stored_tweets = source.project.tweets.filter(source_id__among=changed_ids)
    relevant_ids = {*matching_ids, *stored_tweets.values_list("source_id", flat=True)}
    return [row for row in rows if row.source_id in relevant_ids]
