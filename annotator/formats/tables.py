"""Read tables with any delimiter or encoding, title rows, blank rows, or several sheets.

`read_table` is the entry point for small tables with known columns, such as lists of classes or places.
"""

import csv
import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice, pairwise, takewhile
from pathlib import Path

from annotator.formats import hxl, limits
from annotator.formats.cells import format_value, format_values, normalize_column_name, sanitize_text
from annotator.formats.delimited import (
    DELIMITERS,
    NO_DELIMITER,
    Dialect,
    NumberedCells,
    make_excerpt,
    parse_rows,
)
from annotator.formats.rows import FormatError, InvalidRow, Notice, Record
from annotator.formats.sources import Source, detect_encoding, read_lines, unpack_sources
from annotator.formats.workbooks import read_sheets

# The accepted header names of each column, in order of preference. The first column is required.
# A name that starts with "#" is an HXL tag pattern.
type ColumnAliases = Mapping[str, Sequence[str]]

_HEAD_LINE_COUNT = 40


@dataclass(frozen=True)
class Table:
    columns: list[str]
    iter_rows: Callable[[], Iterator[NumberedCells | InvalidRow]]
    sheet: str = ""
    delimiter: str = ""
    # The HXL tag of each column that has one.
    tags: dict[str, str] = field(default_factory=dict)
    # The header's cells before they were made unique, or empty if there is no header.
    header: list[str] = field(default_factory=list)

    def find_column(self, aliases: Sequence[str]) -> str:
        """Return the column whose name or HXL tag matches the earliest of `aliases`, or ""."""
        for alias in aliases:
            if alias.startswith("#") and alias not in self.columns:
                column = next(
                    (name for name, tag in self.tags.items() if hxl.matches_pattern(tag, alias)), ""
                )
            else:
                column = find_column(self.columns, [alias])
            if column:
                return column
        return ""

    def iter_records(self) -> Iterator[Record | InvalidRow]:
        """Yield the records below the header, skipping empty rows, repeated headers and code fences."""
        columns, column_count = self.columns, len(self.columns)
        header_cells = {*self.header, *map(str.strip, self.header), *self.tags.values()}
        for row in _reject_split_rows(self.iter_rows(), column_count):
            if isinstance(row, InvalidRow):
                yield row
                continue
            line, cells = row
            if cells[0] in header_cells and (new_columns := self._parse_header(row, columns)):
                columns = new_columns
                continue
            if len(cells) != column_count:
                if "".join(cells[column_count:]).strip():
                    reason = (
                        f"It has {len(cells)} cells and the header has {column_count}. Is a quote missing?"
                    )
                    yield InvalidRow(line, reason, format_csv_row(cells))
                    continue
                cells = (cells + [""] * column_count)[:column_count]
            content = "".join(cells).strip()
            if content and content != "```":
                yield line, dict(zip(columns, cells, strict=True))

    def _parse_header(self, row: NumberedCells, current_columns: list[str]) -> list[str] | None:
        """Return the columns of the rows below `row` if it is the header of a concatenated file, or None."""
        line, cells = row
        if self.tags and hxl.is_tag_row(cells):
            return current_columns
        names, header_names = (
            [name for cell in values if (name := cell.strip())] for values in (cells, self.header)
        )
        if len(self.header) < 2:
            return None
        if names == header_names:
            return self.columns
        if len(set(names) & set(header_names)) < max(2, min(len(names), len(header_names))):
            return None
        if sorted(columns := _build_column_names(cells)) == sorted(self.columns):
            return columns
        raise FormatError(
            f"Line {line} starts a second table, with the columns {format_values(names)}. "
            "Import each table from a file of its own."
        )


def _reject_split_rows(
    rows: Iterator[NumberedCells | InvalidRow], column_count: int
) -> Iterator[NumberedCells | InvalidRow]:
    """Yield `rows`, replacing both halves of a row split by an unquoted line break with an `InvalidRow`.

    Other short rows are valid, because empty trailing cells are often omitted.
    """
    pending_row: NumberedCells | None = None
    for row in rows:
        short_row = row if not isinstance(row, InvalidRow) and len(row[1]) < column_count else None
        if short_row and not "".join(short_row[1]).strip():
            continue
        if pending_row and short_row and _is_split_row(pending_row[1], short_row[1], column_count):
            for line, cells in (pending_row, short_row):
                yield InvalidRow(
                    line, "A line break outside quotes seems to cut this row in two.", format_csv_row(cells)
                )
            pending_row = None
            continue
        if pending_row:
            yield pending_row
        pending_row = short_row
        if not short_row:
            yield row
    if pending_row:
        yield pending_row


def _is_split_row(first: list[str], second: list[str], column_count: int) -> bool:
    # Two complete rows have the same kind of first cell: both text, or both an id.
    return len(first) + len(second) == column_count + 1 and (
        first[0].strip().isdigit() != second[0].strip().isdigit()
        or (" " in first[0].strip()) != (" " in second[0].strip())
    )


def format_csv_row(cells: Sequence[str]) -> str:
    buffer = io.StringIO()
    csv.writer(buffer).writerow(cells)
    return make_excerpt(buffer.getvalue())


def find_column(columns: Sequence[str], aliases: Sequence[str]) -> str:
    """Return the member of `columns` that matches the earliest of `aliases`, or ""."""
    columns_by_key = {normalize_column_name(column): column for column in reversed(columns)}
    for alias in aliases:
        if alias in columns:
            return alias
        if (key := normalize_column_name(alias)) and key in columns_by_key:
            return columns_by_key[key]
    return ""


def _score_header(cells: list[str], column_aliases: ColumnAliases) -> tuple[int, int, int]:
    """Return a sort key for header rows: (matched columns, has the required column, non-empty cells)."""
    nonempty_cells = [cell for cell in cells[: limits.MAX_COLUMNS] if cell.strip()]
    if hxl.is_tag_row(nonempty_cells):
        return len(column_aliases) + 1, True, len(nonempty_cells)
    keys = {normalize_column_name(cell) for cell in nonempty_cells if len(cell) < 100}
    matches = [
        not keys.isdisjoint(map(normalize_column_name, aliases)) for aliases in column_aliases.values()
    ]
    # One optional column is not enough: "Date" may also start a line of export details.
    return (sum(matches), matches[0], len(nonempty_cells)) if matches[0] or sum(matches) > 1 else (0, 0, 0)


def _find_header_row(head: list[NumberedCells], column_aliases: ColumnAliases) -> NumberedCells | None:
    nonempty_rows = [row for row in head if any(row[1])]
    required_name = next(iter(column_aliases))
    # A header of two rows repeats the cells that are merged across them; the fuller row names the columns.
    if header_rows := list(takewhile(lambda row: required_name in row[1], nonempty_rows[:2])):
        return max(header_rows, key=lambda row: len(row[1]) - row[1].count(""))
    best_row = max(nonempty_rows, key=lambda row: _score_header(row[1], column_aliases), default=None)
    return best_row if best_row and _score_header(best_row[1], column_aliases)[0] else None


def _find_first_full_row(head: list[NumberedCells]) -> NumberedCells:
    """Return the first row of `head` that is not a title. A title has far fewer non-empty cells."""
    cell_counts = [sum(1 for cell in cells if cell.strip()) for _, cells in head]
    modal_count = max(sorted(filter(None, cell_counts), reverse=True), key=cell_counts.count, default=0)
    if not modal_count:
        raise FormatError("The file is empty.")
    return next(
        row
        for row, cell_count in zip(head, cell_counts, strict=True)
        if cell_count >= modal_count or cell_count > 2
    )


def _build_column_names(cells: list[str]) -> list[str]:
    if len(cells) > limits.MAX_COLUMNS:
        raise FormatError(f"The table has more than {limits.MAX_COLUMNS:,} columns.")
    names: list[str] = []
    for column_number, cell in enumerate(cells, 1):
        name = cell.strip() or f"column {column_number}"
        while name in names:
            name = f"{name} ({column_number})"
        names.append(name)
    return names


def _read_head_rows(rows: Iterator[NumberedCells | InvalidRow]) -> list[NumberedCells]:
    return [row for row in islice(rows, _HEAD_LINE_COUNT) if not isinstance(row, InvalidRow)]


def _build_table(
    iter_rows: Callable[[], Iterator[NumberedCells | InvalidRow]], first_row: NumberedCells, has_header: bool
) -> Table:
    """Return the table that starts at `first_row`, its header, HXL tag row or first record."""
    line, cells = first_row
    tags: list[str] = []
    head = [row for row in _read_head_rows(iter_rows()) if any(row[1])] if has_header else []
    for upper_row, lower_row in pairwise([(0, []), *head]):
        if line in (upper_row[0], lower_row[0]) and hxl.is_tag_row(lower_row[1]):
            line, tags = lower_row
            names = upper_row[1] if len(upper_row[1]) == len(tags) else tags
            cells = [name or tag for name, tag in zip(names, tags, strict=True)]
            break

    def iter_data_rows() -> Iterator[NumberedCells | InvalidRow]:
        row_iterator = iter_rows()
        for row in row_iterator:
            if not isinstance(row, InvalidRow) and row[0] >= line:
                yield from () if has_header else (row,)
                break
            if isinstance(row, InvalidRow) and not has_header:
                yield row
        yield from row_iterator

    columns = _build_column_names(cells if has_header else [""] * len(cells))
    tags_by_column = {column: tag for column, tag in zip(columns, tags, strict=False) if tag.strip()}
    return Table(columns, iter_data_rows, tags=tags_by_column, header=cells if has_header else [])


def open_sheets(
    source: Source,
    column_aliases: ColumnAliases,
    notices: list[Notice] | None = None,
    *,
    has_header: bool = True,
    sheet: str = "",
) -> list[Table]:
    """Return `sheet`, or the visible sheets whose header matches `column_aliases`, or else the first one.

    Without `has_header`, returns every visible sheet. Appends to `notices` the sheets that are skipped.
    """
    sheets = read_sheets(source)
    if sheet and sheet not in (names := [candidate.name for candidate in sheets]):
        raise FormatError(f"There is no sheet {format_value(sheet)}, only {format_values(names)}.", "sheet")
    sheets = [candidate for candidate in sheets if candidate.encoded_rows and sheet in ("", candidate.name)]
    heads = {
        candidate.name: _read_head_rows(candidate.iter_rows())
        for candidate in sheets
        if sheet or not candidate.is_hidden
    }
    first_rows = {
        name: first_row
        for name, head in heads.items()
        if (first_row := _find_header_row(head, column_aliases) if has_header else _find_first_full_row(head))
    }
    if not first_rows:
        name = next(iter(heads), "")
        first_rows = {name: _find_first_full_row(heads.get(name, []))}
    tables = []
    for candidate in sheets:
        if candidate.name in first_rows:
            table = _build_table(candidate.iter_rows, first_rows[candidate.name], has_header)
            tables.append(replace(table, sheet=candidate.name))
        elif notices is not None:
            cause = "it is hidden" if candidate.is_hidden else "it has no header with known column names"
            notices.append(Notice(f"The sheet {format_value(candidate.name)} is not read: {cause}.", "sheet"))
    return tables


def find_header(
    lines: list[str], column_aliases: ColumnAliases, delimiters: str = DELIMITERS
) -> tuple[str, NumberedCells] | None:
    """Return the (delimiter, header row) with the best header score in `lines`, or None."""
    candidates = []
    for delimiter in delimiters:
        head = _read_head_rows(parse_rows(lines, Dialect(delimiter, "", skip_initial_space=True)))
        if header_row := _find_header_row(head, column_aliases):
            candidates.append((delimiter, header_row))
    # A tweet split at its commas can resemble a header, so the earliest exact match takes precedence.
    exact_matches = [candidate for candidate in candidates if next(iter(column_aliases)) in candidate[1][1]]
    if exact_matches:
        return min(exact_matches, key=lambda candidate: (candidate[1][0], -len(candidate[1][1])))
    return max(candidates, key=lambda candidate: _score_header(candidate[1][1], column_aliases), default=None)


def read_head_lines(source: Source, encoding: str) -> list[str]:
    return list(islice(read_lines(source, encoding), _HEAD_LINE_COUNT))


def open_delimited_table(
    source: Source,
    column_aliases: ColumnAliases,
    encoding: str,
    *,
    has_header: bool = True,
    delimiter: str = "",
) -> Table:
    lines = read_head_lines(source, encoding)
    header_match = find_header(lines, column_aliases, delimiter or DELIMITERS) if has_header else None
    if header_match:
        delimiter, first_row = header_match
    else:
        delimiter = delimiter or _sniff_delimiter(lines)
        first_row = _find_first_full_row(
            _read_head_rows(parse_rows(lines, Dialect(delimiter, "", skip_initial_space=True)))
        )
    column_count = len(first_row[1])
    skip_initial_space = (
        column_count > 1 and lines[first_row[0] - 1].count(delimiter + " ") >= column_count - 1
    )
    dialect = Dialect(
        delimiter if column_count > 1 else NO_DELIMITER, encoding, skip_initial_space, column_count
    )
    table = _build_table(lambda: parse_rows(read_lines(source, encoding), dialect), first_row, has_header)
    return replace(table, delimiter=delimiter if column_count > 1 else "")


def _sniff_delimiter(lines: list[str]) -> str:
    import clevercsv

    sample = sanitize_text("".join(lines)[:10_000]) or "\n"
    dialect = clevercsv.Detector().detect(sample, delimiters=list(DELIMITERS))
    return (dialect and dialect.delimiter) or NO_DELIMITER


def open_tables(
    file: Path | Source, column_aliases: ColumnAliases, notices: list[Notice] | None = None
) -> list[Table]:
    """Return the tables of every sheet and archive member of `file`. Those skipped go into `notices`."""
    tables = []
    for source in unpack_sources(file, notices):
        if source.is_parquet:
            raise FormatError("This table must be CSV or a workbook, not Parquet.")
        if source.is_workbook:
            tables += open_sheets(source, column_aliases, notices)
        else:
            tables.append(open_delimited_table(source, column_aliases, detect_encoding(source)))
    return tables


def read_table(
    file: Path | Source, column_aliases: ColumnAliases, notices: list[Notice] | None = None
) -> Iterator[Record | InvalidRow]:
    """Yield the records of every table in `file`, with stripped cells under the keys of `column_aliases`.

    For example: `read_table(path, {"name": ["name", "#loc+name"], "pcode": ["pcode"]})`. A missing optional
    column reads as "". Raises `FormatError` if the first column is missing or the file is unreadable.
    Appends to `notices` the sheets and archive members that are skipped.
    """
    required_key = next(iter(column_aliases))
    for table in open_tables(file, column_aliases, notices):
        columns = {key: table.find_column(aliases) for key, aliases in column_aliases.items()}
        if not columns[required_key]:
            subject = f"The sheet {format_value(table.sheet)}" if table.sheet else "The table"
            raise FormatError(
                f"{subject} needs a column {format_value(required_key)}. "
                f"Its first row has {format_values(table.columns, 20)}."
            )
        for record in table.iter_records():
            if isinstance(record, InvalidRow):
                yield record
            else:
                line, cells = record
                yield line, {key: cells.get(column, "").strip() for key, column in columns.items()}
