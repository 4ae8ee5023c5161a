"""The subprocess that converts a workbook on standard input to JSON Lines on standard output.

calamine allocates every cell of a sheet's bounding box and aborts the process if it cannot, so a 5 KB file
with one distant cell could end the server. This script imports nothing from Upwell, to start quickly.

For each sheet it writes an object with `name` and `is_hidden`, then `[row number, cells]` for each non-empty
row. The arguments are the limits on memory and on output, in bytes.
"""

import io
import sys
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from datetime import date, time
from functools import cache
from typing import Any
from xml.parsers import expat

import orjson
from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

# Spreadsheets store 15 significant digits.
_EXACT_INTEGER_LIMIT = 10**15
_ODS_TABLE = "urn:oasis:names:tc:opendocument:xmlns:table:1.0 "

# The first and the last (row index, column index) of a merged cell.
type _MergedRange = tuple[tuple[int, int], tuple[int, int]]


def _format_cell(cell: Any) -> str:
    if isinstance(cell, str):
        return cell.replace("\0", "")
    if isinstance(cell, bool):
        return "true" if cell else "false"
    if isinstance(cell, float) and cell.is_integer():
        # Exponent notation marks the precision loss, so that `RowParser` rejects a rounded id.
        return str(int(cell)) if abs(cell) < _EXACT_INTEGER_LIMIT else f"{cell:.14E}"
    return cell.isoformat() if isinstance(cell, date | time) else str(cell)


@cache
def _read_ods_merged_ranges(data: bytes) -> dict[str, list[_MergedRange]]:
    """Return by sheet name the cells of the ods file `data` that span rows. calamine omits them."""
    ranges: dict[str, list[_MergedRange]] = defaultdict(list)
    sheet_name, row_index, next_row_index, column_index = "", 0, 0, 0

    def handle_element(tag: str, attributes: dict[str, str]) -> None:
        nonlocal sheet_name, row_index, next_row_index, column_index
        match tag.removeprefix(_ODS_TABLE):
            case "table":
                sheet_name, next_row_index = attributes.get(f"{_ODS_TABLE}name", ""), 0
            case "table-row":
                row_index, column_index = next_row_index, 0
                next_row_index += int(attributes.get(f"{_ODS_TABLE}number-rows-repeated", 1))
            case "table-cell" | "covered-table-cell":
                if (row_span := int(attributes.get(f"{_ODS_TABLE}number-rows-spanned", 1))) > 1:
                    last_cell = row_index + row_span - 1, column_index
                    ranges[sheet_name].append(((row_index, column_index), last_cell))
                column_index += int(attributes.get(f"{_ODS_TABLE}number-columns-repeated", 1))

    parser = expat.ParserCreate(namespace_separator=" ")
    parser.StartElementHandler = handle_element
    with zipfile.ZipFile(io.BytesIO(data)) as archive, archive.open("content.xml") as content:
        parser.ParseFile(content)
    return ranges


def _iter_rows(workbook: CalamineWorkbook, data: bytes, name: str) -> Iterator[tuple[int, list[str]]]:
    """Yield the non-empty rows of the sheet `name`. A cell merged across rows has its value in each."""
    try:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=True)
        merged_ranges = sheet.merged_cell_ranges
    except MergedCellsNotSupported:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
        merged_ranges = _read_ods_merged_ranges(data)[name]
    if sheet.start is None:
        return
    ranges_by_first_row = defaultdict(list)
    for (first_row, column), (last_row, _) in merged_ranges:
        if 0 <= column - sheet.start[1] < sheet.width:
            ranges_by_first_row[first_row].append((column - sheet.start[1], last_row))
    # (last row index, value) by column index, for the ranges that cover the current row.
    merged_values: dict[int, tuple[int, str]] = {}
    for row_index, row in enumerate(sheet.iter_rows()):
        if row.count("") == len(row):
            continue
        cells = list(map(_format_cell, row))
        for column_index, last_row in ranges_by_first_row.get(row_index, ()):
            merged_values[column_index] = last_row, cells[column_index]
        for column_index, (last_row, value) in merged_values.items():
            if row_index <= last_row:
                cells[column_index] = cells[column_index] or value
        yield row_index + 1, cells


def convert_workbook(max_output_bytes: int) -> None:
    output = sys.stdout.buffer
    data = sys.stdin.buffer.read()
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
    for sheet in workbook.sheets_metadata:
        if sheet.typ != SheetTypeEnum.WorkSheet:
            continue
        is_hidden = sheet.visible != SheetVisibleEnum.Visible
        output.write(orjson.dumps({"name": sheet.name, "is_hidden": is_hidden}) + b"\n")
        # After an abort, the last sheet in the output is the one that caused it.
        output.flush()
        for row in _iter_rows(workbook, data, sheet.name):
            max_output_bytes -= output.write(orjson.dumps(row) + b"\n")
            if max_output_bytes < 0:
                raise MemoryError


if __name__ == "__main__":
    max_memory_bytes, max_output_bytes = map(int, sys.argv[1:])
    # Other systems do not enforce the limit. There, the subprocess still keeps an abort from the server.
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_DATA, (max_memory_bytes, max_memory_bytes))
    try:
        convert_workbook(max_output_bytes)
    except (CalamineError, expat.ExpatError, zipfile.BadZipFile, ValueError) as error:
        sys.exit(str(error))
