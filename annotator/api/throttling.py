"""The rate and size limits that the API and the webhooks share."""

import time

from django.core.cache import cache
from django.http import HttpRequest

from annotator.api import limits
from annotator.api.errors import APIError


def record_auth_failure(request: HttpRequest) -> None:
    """Count a failed authentication. Only failures count by IP address, since a team may share one."""
    key = f"failures/{request.META.get('REMOTE_ADDR')}"
    _enforce_rate_limit(key, limits.MAX_AUTH_FAILURES_PER_MINUTE, "bad tokens")


def record_request(secret_digest: str) -> None:
    """Count a request by the token or webhook with `secret_digest`."""
    _enforce_rate_limit(f"requests/{secret_digest}", limits.MAX_REQUESTS_PER_MINUTE, "requests")


def _enforce_rate_limit(key: str, limit: int, event_name: str) -> None:
    """Count one event under `key`, and raise a 429 error above `limit` in a fixed one-minute window."""
    minute, second = divmod(int(time.time()), 60)
    key = f"api/{key}/{minute}"
    if (1 if cache.add(key, 1, timeout=120) else cache.incr(key)) > limit:
        message = f"That is more than {limit:,} {event_name} in a minute. Try again in {60 - second} s."
        raise APIError(429, message, headers={"Retry-After": str(60 - second)})


def enforce_body_limit(request: HttpRequest, max_bytes: int) -> None:
    """Raise a 413 error if Content-Length, which bounds what Django reads, exceeds `max_bytes`."""
    if int(request.META.get("CONTENT_LENGTH") or 0) > max_bytes:
        raise APIError(413, f"A request can have at most {max_bytes // limits.MB} MB.", "body")
