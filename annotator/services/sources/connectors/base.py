"""The result type and the authenticated request that the connectors share."""

from dataclasses import dataclass, field
from typing import Any

import httpx2

from annotator.formats.rows import ReadResult
from annotator.models.sources import LiveSource
from annotator.services.common import outbound_http


@dataclass
class PollResult:
    """What one poll read. `rows` and `cursor` are committed together, even if `error` ended it early."""

    cursor: dict[str, Any]
    rows: list[ReadResult] = field(default_factory=list)
    # Seconds until the next poll, if this one succeeded.
    interval: float = 0
    # Seconds that the server's rate limit requires.
    retry_after: float = 0
    error: outbound_http.OutboundError | None = None
    notice: str = ""


# The interval while a backlog remains.
BACKLOG_INTERVAL_SECONDS = 1


def fetch_url(
    source: LiveSource, url: str, headers: dict[str, str], params: dict[str, Any] | None = None
) -> tuple[httpx2.Response, bytes]:
    """GET `url` with the access token and the address policy of `source`."""
    if source.access_token:
        headers = headers | {"Authorization": f"Bearer {source.access_token}"}
    return outbound_http.send_request(
        "GET", url, allow_private=source.allow_private_address, headers=headers, params=params
    )
