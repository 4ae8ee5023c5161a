"""Exceptions whose messages are shown to the user."""

from collections.abc import Iterator
from contextlib import contextmanager

from annotator.formats.rows import FormatError


class ServiceError(Exception):
    """A rejected operation, with a one-line message for the user. `field` names the invalid input, if any."""

    def __init__(self, message: str, field: str = "") -> None:
        super().__init__(message)
        self.field = field


class TweetNotFoundError(ServiceError):
    def __init__(self) -> None:
        super().__init__("That tweet is not in this project; it may have been deleted.", "tweet")


@contextmanager
def translate_format_errors(field: str = "") -> Iterator[None]:
    """Re-raise `FormatError` as `ServiceError`. `field` defaults to the import option that would fix it."""
    try:
        yield
    except FormatError as error:
        raise ServiceError(error.notice.text, field or error.notice.option) from error
