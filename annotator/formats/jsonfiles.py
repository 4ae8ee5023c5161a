"""Stream the values of JSON and JSON Lines files, each with its line number."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import IO, Any

from annotator.formats import limits
from annotator.formats.delimited import make_excerpt
from annotator.formats.rows import FormatError, InvalidRow
from annotator.formats.sources import (
    DECODE_ERROR_MARKER,
    Source,
    format_encoding_error,
    open_text,
    read_lines,
)

type NumberedValue = tuple[int, Any]

# Before the JSON there may be comments, a code fence, or the assignment that starts `tweets.js`.
_PREAMBLE = re.compile(r"(?:\s*(?://|```)[^\r\n]*[\r\n])*\s*(?:window\.[\w.]+\s*=\s*)?")
_JSON_START = re.compile(r"\[\s*(?:[{\]]|\"|$)|\{\s*[\"}]")
_VALUE_SEPARATOR = re.compile(r"(?:[\s,;\[\]]+|(?://|```)[^\r\n]*)*+")
_BLOCK_SIZE = limits.MB
_NESTING_ERROR = f"It is nested more than {limits.MAX_NESTING_DEPTH} levels deep."
# The standard decoder keeps long integers exact and accepts lone surrogates. NaN and infinity become None.
_DECODER = json.JSONDecoder(
    strict=False,
    parse_constant=lambda _: None,
    parse_float=lambda digits: number if abs(number := float(digits)) != float("inf") else None,
)


def detect_json_format(source: Source, encoding: str) -> str:
    """Return "JSON Lines" for one value per line, "JSON" for multi-line values, and "" for other files."""
    with open_text(source, encoding) as text:
        head = text.read(4 * _BLOCK_SIZE)
    head = head[_skip_pattern(_PREAMBLE, head, 0) :]
    if not _JSON_START.match(head) and source.suffix not in (".json", ".jsonl", ".ndjson"):
        return ""
    if _JSON_START.match(head) and head[0] == "[":
        return "JSON"
    # Several lines are checked, since the first may be malformed. An indented line is part of a larger value.
    lines = re.split(r"[\r\n]+", head, maxsplit=5)[:5]
    has_complete_object = any(line[:1] == "{" and line.rstrip().endswith("}") for line in lines)
    return "JSON Lines" if has_complete_object and not lines[0].rstrip().endswith(("[", "{")) else "JSON"


def read_json(source: Source, encoding: str, json_format: str) -> Iterator[NumberedValue | InvalidRow]:
    if json_format == "JSON Lines":
        yield from parse_json_lines(read_lines(source, encoding), encoding)
    else:
        with open_text(source, encoding) as text:
            yield from _parse_json_stream(text, encoding)


def parse_json_lines(lines: Iterable[str], encoding: str = "utf-8") -> Iterator[NumberedValue | InvalidRow]:
    for line_number, line in enumerate(lines, 1):
        if item := parse_json_line(line_number, line, encoding):
            yield item


def parse_json_line(line_number: int, line: str, encoding: str) -> NumberedValue | InvalidRow | None:
    """Return the value on `line`, or None if the line is blank or a comment."""
    content = line.strip().lstrip("\ufeff").removesuffix(",")
    if not content or content.startswith(("//", "```")):
        return None
    if DECODE_ERROR_MARKER in content:
        return InvalidRow(line_number, format_encoding_error(encoding), make_excerpt(line))
    try:
        return line_number, _DECODER.decode(content)
    except ValueError as error:
        reason = f"It is not valid JSON: {_format_decode_error(error)}."
    except RecursionError:
        reason = _NESTING_ERROR
    return InvalidRow(line_number, reason, make_excerpt(line))


def decode_embedded_object(value: Any) -> dict[str, Any]:
    """Return `value` if it is an object, the object that it encodes if it is a string, or an empty one."""
    if isinstance(value, str):
        try:
            value = _DECODER.decode(value)
        except ValueError, RecursionError:
            return {}
    return value if isinstance(value, dict) else {}


def _parse_json_stream(stream: IO[str], encoding: str) -> Iterator[NumberedValue | InvalidRow]:
    """Yield the items of a JSON array, or concatenated values, with only one in memory at a time."""
    buffer = stream.read(_BLOCK_SIZE)
    line_number, line_count_offset, offset = 1, 0, _skip_pattern(_PREAMBLE, buffer, 0)
    while True:
        start = _skip_pattern(_VALUE_SEPARATOR, buffer, offset)
        line_number += buffer.count("\n", line_count_offset, start)
        line_count_offset = start
        try:
            value, offset = _DECODER.raw_decode(buffer, start)
        except RecursionError as error:
            raise FormatError(f"Line {line_number}: {_NESTING_ERROR}") from error
        except ValueError as error:
            remainder = buffer[start:]
            if len(remainder) < limits.MAX_RECORD_LENGTH and (
                next_block := stream.read(max(_BLOCK_SIZE, len(remainder)))
            ):
                buffer, line_count_offset, offset = remainder + next_block, 0, 0
                continue
            if not remainder:
                return
            # The start of the next item is unknown after a syntax error, so the whole file is rejected.
            if len(remainder) >= limits.MAX_RECORD_LENGTH and stream.read(1):
                raise FormatError(
                    f"The value on line {line_number} is larger than "
                    f"{limits.MAX_RECORD_LENGTH // limits.MB} MB, "
                    "or is not valid JSON. Save the tweets as a plain JSON list or as JSON Lines."
                ) from error
            line_number += buffer.count("\n", start, getattr(error, "pos", start))
            raise FormatError(
                f"Line {line_number} is not valid JSON: {_format_decode_error(error)}."
            ) from error
        if buffer.find(DECODE_ERROR_MARKER, start, offset) >= 0:
            yield InvalidRow(line_number, format_encoding_error(encoding), make_excerpt(buffer[start:offset]))
        else:
            yield line_number, value


def _skip_pattern(pattern: re.Pattern[str], text: str, offset: int) -> int:
    match = pattern.match(text, offset)
    return match.end() if match else offset


def _format_decode_error(error: ValueError) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"{error.msg.removesuffix(' at').removesuffix(' starting')} at column {error.colno}"
    return "a number is too long"
