"""The log formatter."""

import logging
import re

# These links contain a token that grants access, and Django logs the path of every failed request.
_SECRET_LINK = re.compile(r"/(setup|join|reset|hook)/[\w-]{20,}")


class RedactingFormatter(logging.Formatter):
    """Redacts the tokens of setup, invitation, password reset and webhook links."""

    def format(self, record: logging.LogRecord) -> str:
        return _SECRET_LINK.sub(r"/\1/(secret)", super().format(record))
