"""A Mastodon hashtag timeline, polled through the REST API, which unlike its streams can be resumed."""

import json
from typing import Any
from urllib.parse import quote

from annotator.formats.reading import read_json_values
from annotator.formats.rows import Deletion, Row
from annotator.models.sources import LiveSource
from annotator.services.common.outbound_http import OutboundError, get_retry_delay
from annotator.services.sources.connectors.base import BACKLOG_INTERVAL_SECONDS, PollResult, fetch_url

POLL_INTERVAL_SECONDS = 20
# The API's maximum numbers of statuses in a timeline page and in a lookup by id.
PAGE_SIZE, LOOKUP_SIZE = 40, 20
# This many of the newest statuses are looked up again in rotation, to find edits and deletions.
MAX_WATCHED_STATUSES = 1000

type _Status = dict[str, Any]


def poll_source(source: LiveSource) -> PollResult:
    """Return the next page of the timeline and, if there is no backlog, recent edits and deletions.

    The cursor has `min_id`, the newest id read, and `watched`, a queue of [id, `edited_at`] pairs.
    """
    result = PollResult({"watched": []} | source.cursor, interval=POLL_INTERVAL_SECONDS)
    min_id = result.cursor.get("min_id", "")
    path = f"timelines/tag/{quote(source.query, safe='')}"
    page = _fetch_statuses(
        source, result, path, {"limit": PAGE_SIZE} | ({"min_id": min_id} if min_id else {})
    )
    statuses = [
        page[id] for id in sorted(page, key=_get_sort_key) if _get_sort_key(id) > _get_sort_key(min_id)
    ]
    result.rows += read_json_values(enumerate(statuses, 1))
    if min_id and len(statuses) >= PAGE_SIZE:
        result.interval = BACKLOG_INTERVAL_SECONDS
    elif result.cursor["watched"] and not result.retry_after:
        try:
            _check_watched_statuses(source, result)
        except OutboundError as error:
            if error.status_code == 404:
                result.notice = "This server cannot report edits and deletions, which takes Mastodon 4.3."
            else:
                result.error = error
    if statuses:
        watched = result.cursor["watched"] + [[status["id"], status.get("edited_at")] for status in statuses]
        newest_ids = set(sorted((id for id, _ in watched), key=_get_sort_key)[-MAX_WATCHED_STATUSES:])
        result.cursor |= {
            "min_id": statuses[-1]["id"],
            "watched": [pair for pair in watched if pair[0] in newest_ids],
        }
    return result


def _check_watched_statuses(source: LiveSource, result: PollResult) -> None:
    """Look up the head of the `watched` queue, and add its edits and deletions to `result`."""
    edit_times = dict(result.cursor["watched"][:LOOKUP_SIZE])
    statuses = _fetch_statuses(source, result, "statuses", {"id[]": list(edit_times)})
    watched = result.cursor["watched"][LOOKUP_SIZE:]
    for id, edited_at in edit_times.items():
        if id not in statuses:
            result.rows.append(Deletion(0, id))
            continue
        watched.append([id, statuses[id].get("edited_at")])
        # A post that the team has deleted must not return with its next edit.
        if statuses[id].get("edited_at") != edited_at and source.project.tweets.filter(source_id=id).exists():
            result.rows += (row for row in read_json_values([(0, statuses[id])]) if isinstance(row, Row))
    result.cursor["watched"] = watched


def _fetch_statuses(
    source: LiveSource, result: PollResult, path: str, params: dict[str, Any]
) -> dict[str, _Status]:
    """Return the statuses at the API's `path` by id, and set `result.retry_after`."""
    response, body = fetch_url(source, f"{source.url}/api/v1/{path}", {"Accept": "application/json"}, params)
    result.retry_after = get_retry_delay(response.headers)
    try:
        statuses = json.loads(body)
    except ValueError, RecursionError:
        statuses = None
    if not isinstance(statuses, list) or not all(map(_is_status, statuses)):
        raise OutboundError("The answer is not a list of Mastodon statuses. Check the server's address.")
    return {status["id"]: status for status in statuses}


def _is_status(value: Any) -> bool:
    return isinstance(value, dict) and isinstance(value.get("id"), str) and value["id"].isalnum()


def _get_sort_key(status_id: str) -> tuple[int, str]:
    """Return the key that orders status ids, which Mastodon's API guidelines define: length, then text."""
    return len(status_id), status_id
