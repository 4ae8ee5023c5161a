"""Parsing of database ids from URLs and forms."""


def parse_id(text: str) -> int | None:
    """Return `text` as an integer, or None unless it is at most 18 digits and so fits a 64-bit column."""
    return int(text) if text.isdecimal() and len(text) < 19 else None
