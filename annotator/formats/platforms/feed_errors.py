"""The error objects that APIs and streams send in place of a post."""

from collections.abc import Iterator
from http import HTTPStatus

from annotator.formats.cells import sanitize_text, to_text
from annotator.formats.platforms.base import Context, JsonObject, Platform, get_list, get_string
from annotator.formats.rows import FeedFailure

_MESSAGE_KEYS = ("title", "error", "error_description", "reason", "message", "detail", "description")
_STATUS_KEYS = ("status", "status_code", "statusCode", "code", "error_code", "error")
_CAUSE_KEYS = ("error", "errors", "disconnect", "disconnect_type", "connection_issue")
# An object with any other key, such as an id or a text, is a record.
_ERROR_KEYS = frozenset(
    (
        *_MESSAGE_KEYS,
        *_STATUS_KEYS,
        *_CAUSE_KEYS,
        *("type", "$type", "instance", "meta", "__twarc", "ok", "success", "parameters", "request", "path"),
        *("timestamp", "client_id", "account_id", "required_enrollment", "registration_url"),
    )
)
_STATUS_CODES = {status.phrase.casefold(): status.value for status in HTTPStatus if status >= 400}
_MAX_MESSAGE_LENGTH = 300


def _get_stated_status(error: JsonObject) -> int | None:
    for key in _STATUS_KEYS:
        if (code := to_text(error.get(key))) in map(str, _STATUS_CODES.values()):
            return int(code)
    phrases = (get_string(error, key).casefold().rstrip(".") for key in ("title", "error", "message"))
    return next((_STATUS_CODES[phrase] for phrase in phrases if phrase in _STATUS_CODES), None)


def _is_error(value: JsonObject) -> bool:
    return value.keys() <= _ERROR_KEYS and (
        any(value.get(key) for key in _CAUSE_KEYS)
        or _get_stated_status(value) is not None
        or value.get("status") == "error"
        or value.keys() == {"detail"}
        or value.keys() >= {"title", "detail", "type"}
    )


def _parse_error(value: JsonObject, context: Context) -> Iterator[FeedFailure]:
    cause = next(iter(get_list(value, "errors")), None) or value.get("disconnect") or value.get("error")
    error = value | cause if isinstance(cause, dict) else value | {"error": cause}
    parts = dict.fromkeys(filter(None, (get_string(error, key) for key in _MESSAGE_KEYS)))
    message = " ".join(sanitize_text(": ".join(parts)[:_MAX_MESSAGE_LENGTH]).split()) or "no cause is given"
    status_code = _get_stated_status(error) or _infer_status(message.casefold())
    status = f" ({status_code})" if status_code else ""
    reason = f"The feed reported an error{status}: {message.rstrip('.')}."
    yield FeedFailure(context.line, reason, status_code=status_code)


def _infer_status(message: str) -> int | None:
    """Return the HTTP status that `message` implies. Mastodon, Bluesky and Twitter v1.1 state none."""
    if "ratelimit" in message.replace(" ", ""):
        return HTTPStatus.TOO_MANY_REQUESTS.value
    return HTTPStatus.UNAUTHORIZED.value if "token" in message or "authenticat" in message else None


FEED_ERROR = Platform("", (*_CAUSE_KEYS, "title", "message", "detail", "error_code"), _is_error, _parse_error)
