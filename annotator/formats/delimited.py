"""Parse CSV and TSV rows. A malformed row does not affect the rows after it."""

import csv
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from annotator.formats import limits
from annotator.formats.cells import sanitize_text, unescape_formula
from annotator.formats.rows import InvalidRow
from annotator.formats.sources import DECODE_ERROR_MARKER, format_encoding_error

DELIMITERS = ",;\t|"
# The delimiter for single-column files, whose commas are often unquoted.
NO_DELIMITER = "\x1f"

type NumberedCells = tuple[int, list[str]]


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    encoding: str
    skip_initial_space: bool = False
    # The header's cell count, or 0 before the header is found.
    column_count: int = 0


def parse_rows(
    lines: Iterable[str], dialect: Dialect, first_line: int = 1
) -> Iterator[NumberedCells | InvalidRow]:
    """Yield (starting line number, cells) for each row of `lines`, or an `InvalidRow`."""
    lines = iter(lines)
    row_lines: list[str] = []
    pushback_lines: deque[str] = deque()

    def iter_lines() -> Iterator[str]:
        while line := (pushback_lines.popleft() if pushback_lines else next(lines, "")):
            # A byte order mark starts each of several concatenated files, and would hide an opening quote.
            if line[0] == "\ufeff" and not row_lines:
                line = line[1:] or "\n"
            row_lines.append(line)
            if len(row_lines) > limits.MAX_ROW_LINES:
                raise csv.Error("field limit")
            yield line

    line_number = first_line
    while True:
        reader = csv.reader(
            iter_lines(),
            delimiter=dialect.delimiter,
            skipinitialspace=dialect.skip_initial_space,
            strict=True,
        )
        try:
            for cells in reader:
                if len(row_lines) > 1 and all(_is_unquoted_row(line, dialect) for line in row_lines):
                    raise csv.Error
                yield _validate_row(line_number, cells, "".join(row_lines), dialect)
                line_number += len(row_lines)
                row_lines.clear()
            return
        except csv.Error as error:
            # An unclosed quote consumes the following lines, so they are pushed back and parsed again.
            line = row_lines[0]
            pushback_lines.extendleft(reversed(row_lines[1:]))
            row_lines.clear()
            if _is_unquoted_row(line, dialect):
                yield _validate_row(line_number, line.rstrip("\r\n").split("\t"), line, dialect)
            elif "field limit" in str(error):
                yield InvalidRow(
                    line_number, "A cell is too long, or its quote is never closed.", make_excerpt(line)
                )
            else:
                yield InvalidRow(
                    line_number,
                    "A quote is not closed, or one inside a cell is not doubled.",
                    make_excerpt(line),
                )
            line_number += 1


def _is_unquoted_row(line: str, dialect: Dialect) -> bool:
    """Return whether `line` is a complete TSV row. Many TSV files use no quoting, so quotes are literal."""
    return dialect.delimiter == "\t" and line.count("\t") == dialect.column_count - 1


def _validate_row(
    line_number: int, cells: list[str], raw: str, dialect: Dialect
) -> NumberedCells | InvalidRow:
    if DECODE_ERROR_MARKER in raw:
        return InvalidRow(line_number, format_encoding_error(dialect.encoding), make_excerpt(raw))
    if "\0" in raw:
        cells = [sanitize_text(cell) for cell in cells]
    if "'" in raw:
        cells = [unescape_formula(cell) for cell in cells]
    return line_number, cells


def make_excerpt(raw: str) -> str:
    """Return the raw text of an invalid row for the import report, truncated to 50,000 characters."""
    return sanitize_text(raw[:50_000].rstrip("\r\n"))
