"""Write CSV and xlsx tables whose text cells a spreadsheet does not evaluate."""

import csv
import io
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import batched, chain, count, islice
from typing import Any

from annotator.formats.cells import escape_formula
from annotator.formats.temporary_files import create_temporary_directory

# Without it, Excel reads UTF-8 as a Windows code page.
BYTE_ORDER_MARK = "\ufeff".encode()
_MAX_SHEET_ROWS = 1_048_576
_MAX_CELL_LENGTH = 32_767
_OVERFLOW_SHEET = "Long cells"
_OVERFLOW_MARKER = f"… [whole in the sheet “{_OVERFLOW_SHEET}”]"


def stream_csv(header: Sequence[str], rows: Iterable[Sequence[Any]], delimiter: str = ",") -> Iterator[bytes]:
    """Yield a UTF-8 table in chunks. Strings are formula-escaped, numbers are not, and None is empty."""
    row_iterator = chain([header], rows)
    while chunk := list(islice(row_iterator, 1000)):
        buffer = io.StringIO()
        csv.writer(buffer, delimiter=delimiter).writerows(
            # Most cells start with a letter or digit, and skipping the call for them is measurably faster.
            [
                escape_formula(cell) if cell and isinstance(cell, str) and not cell[0].isalnum() else cell
                for cell in row
            ]
            for row in chunk
        )
        yield buffer.getvalue().encode()


def stream_csv_with_bom(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> Iterator[bytes]:
    """Return `stream_csv` preceded by a byte order mark, for a file that will be opened in Excel."""
    return chain([BYTE_ORDER_MARK], stream_csv(header, rows))


def stream_xlsx(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> Iterator[bytes]:
    """Yield a workbook of text and number cells in chunks.

    Rows past a sheet's limit go to a new sheet, and a text past a cell's limit to the sheet "Long cells".
    """
    import xlsxwriter
    from xlsxwriter.utility import xl_rowcol_to_cell

    overflow_row_indices = count()
    with tempfile.TemporaryFile() as file:
        with (
            create_temporary_directory() as directory,
            xlsxwriter.Workbook(
                file, {"constant_memory": True, "use_zip64": True, "tmpdir": directory}
            ) as workbook,
        ):
            sheet, row_index = _add_sheet(workbook, header), 1
            for row in rows:
                if row_index == _MAX_SHEET_ROWS:
                    sheet, row_index = _add_sheet(workbook, header), 1
                for column_index in _write_row(sheet, row_index, row):
                    overflow_sheet = workbook.get_worksheet_by_name(
                        _OVERFLOW_SHEET
                    ) or workbook.add_worksheet(_OVERFLOW_SHEET)
                    address = f"{sheet.name}!{xl_rowcol_to_cell(row_index, column_index)}"
                    parts = map("".join, batched(row[column_index], _MAX_CELL_LENGTH // 2, strict=False))
                    _write_row(overflow_sheet, next(overflow_row_indices), [address, *parts])
                row_index += 1
        file.seek(0)
        yield from iter(partial(file.read, 256 * 1024), b"")


def _add_sheet(workbook: Any, header: Sequence[str]) -> Any:
    sheet = workbook.add_worksheet()
    sheet.freeze_panes(1, 0)
    # The text format preserves a long id or a leading "=" when the cell is edited.
    text_format = workbook.add_format({"num_format": "@"})
    sheet.set_column(0, 0, 22, text_format)
    sheet.set_column(1, 1, 80, text_format)
    sheet.set_column(2, max(2, len(header) - 1), 20)
    _write_row(sheet, 0, header)
    return sheet


def _write_row(sheet: Any, row_index: int, row: Sequence[Any]) -> list[int]:
    """Write `row`, and return the column indices of the cells that were too long and are cut."""
    cut_indices = []
    for column_index, cell in enumerate(row):
        if cell is None or cell == "":
            continue
        if not isinstance(cell, str):
            sheet.write_number(row_index, column_index, cell)
        elif len(cell) > _MAX_CELL_LENGTH:
            cut_indices.append(column_index)
            start = cell[: _MAX_CELL_LENGTH - len(_OVERFLOW_MARKER)]
            sheet.write_string(row_index, column_index, start + _OVERFLOW_MARKER)
        elif cell.startswith("<r>") and cell.endswith("</r>"):
            # `write_string` treats such a string as rich-text XML and writes it unescaped.
            sheet.write_rich_string(row_index, column_index, cell[:1], cell[1:2], cell[2:])
        else:
            sheet.write_string(row_index, column_index, cell)
    return cut_indices
