"""Escape, sanitize and normalize single cell values."""

import json
import re
import unicodedata
from collections.abc import Sequence
from typing import Any

from annotator.formats import limits
from annotator.formats.rows import RowError

# A formula with leading apostrophes is escaped too, which makes the escaping reversible.
_FORMULA_PREFIX = re.compile(r"'*(?:[\t\r\n]|\s*[=+\-@＝＋－＠])")
_INVALID_CHARACTERS = re.compile("[\0\ud800-\udfff]")
_NON_ALPHANUMERIC = re.compile(r"[\W_]+")
# The null markers of R, pandas, databases and spreadsheets.
MISSING_VALUES = frozenset({"", "-", "na", "n/a", "#n/a", "nan", "nat", "null", "\\n"})


def escape_formula(cell: str) -> str:
    """Return `cell`, prefixed with an apostrophe if a spreadsheet would evaluate it (CSV injection)."""
    return "'" + cell if _FORMULA_PREFIX.match(cell) else cell


def unescape_formula(cell: str) -> str:
    """Invert `escape_formula`."""
    return cell[1:] if cell[:1] == "'" and _FORMULA_PREFIX.match(cell) else cell


def unescape_entities(text: str) -> str:
    """Invert Twitter's escaping of `<`, `>` and `&`. `html.unescape` would also change a literal "&copy"."""
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def sanitize_text(text: str) -> str:
    """Return `text` without NUL and with U+FFFD for each lone surrogate. Databases reject both."""
    if text.isascii() and "\0" not in text:
        return text
    return _INVALID_CHARACTERS.sub(lambda match: "" if match[0] == "\0" else "\ufffd", text)


def sanitize_json(value: Any, depth: int = 0) -> Any:
    """Return `value` with its strings sanitized and its integers beyond 64 bits converted to strings."""
    if isinstance(value, str):
        return sanitize_text(value)
    if isinstance(value, int) and abs(value) >= 2**63:
        return str(value)
    if depth > limits.MAX_NESTING_DEPTH:
        raise RowError(f"It is nested more than {limits.MAX_NESTING_DEPTH} levels deep.")
    if isinstance(value, dict):
        return {sanitize_text(key): sanitize_json(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [sanitize_json(item, depth + 1) for item in value]
    return value


def to_text(value: Any) -> str:
    """Return a JSON value as cell text: a string unchanged, None as "", and any other value as JSON."""
    if isinstance(value, str):
        return value
    return "" if value is None else json.dumps(value, ensure_ascii=False)


def normalize_column_name(name: str) -> str:
    """Return a comparison key under which `Tweet ID`, `tweet_id` and `tweetId` are equal."""
    return _NON_ALPHANUMERIC.sub("", name).casefold()


def normalize_class_name(name: str) -> str:
    """Return a comparison key for a class name that ignores case and whitespace."""
    return "".join(unicodedata.normalize("NFKC", name).casefold().split())


def format_value(value: Any) -> str:
    """Return `value` quoted, truncated and on one line, for use in a message."""
    text = " ".join(sanitize_text(to_text(value)[:200]).split())
    return f"“{text[:60]}…”" if len(text) > 60 else f"“{text}”"


def format_values(values: Sequence[Any], limit: int = 12) -> str:
    """Return the first `limit` of `values` as a quoted list, with the number of the others."""
    remainder = f" and {len(values) - limit:,} more" if len(values) > limit else ""
    return ", ".join(map(format_value, values[:limit])) + remainder
