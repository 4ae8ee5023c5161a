"""Read the cells of xlsx, xls and ods workbooks as text."""

import io
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import orjson

from annotator.formats import limits
from annotator.formats.cells import format_value
from annotator.formats.delimited import NumberedCells
from annotator.formats.rows import FormatError
from annotator.formats.sources import Source

_SCRIPT_PATH = Path(__file__).with_name("workbook_process.py")
# The messages of Python, of Rust's allocator and of calamine.
_MEMORY_ERROR = re.compile("MemoryError|memory allocation|Cell limit exceeded")
_SHEET_LINE = re.compile(rb"^(\{.*)\n", re.MULTILINE)


@dataclass(frozen=True)
class Sheet:
    name: str
    is_hidden: bool
    # The non-empty rows as JSON Lines, which take a fraction of the memory of lists.
    encoded_rows: bytes

    def iter_rows(self) -> Iterator[NumberedCells]:
        return (tuple(orjson.loads(line)) for line in io.BytesIO(self.encoded_rows))


def read_sheets(source: Source) -> list[Sheet]:
    """Return the sheets of `source`, read by a subprocess whose memory is limited by the workbook's size."""
    max_memory_bytes = limits.WORKBOOK_BASE_MEMORY + limits.WORKBOOK_MEMORY_RATIO * source.workbook_size
    with source.open() as file:
        process = subprocess.run(
            [sys.executable, "-P", _SCRIPT_PATH, str(max_memory_bytes), str(max_memory_bytes // 2)],
            input=file.read(),
            capture_output=True,
            check=False,
        )
    parts = _SHEET_LINE.split(process.stdout)
    sheets = [
        Sheet(**orjson.loads(sheet_line), encoded_rows=rows)
        for sheet_line, rows in zip(parts[1::2], parts[2::2], strict=True)
    ]
    if not process.returncode:
        return sheets
    error_text = process.stderr.decode(errors="replace").strip()
    if _MEMORY_ERROR.search(error_text):
        subject = f"The sheet {format_value(sheets[-1].name)}" if sheets else "The workbook"
        raise FormatError(
            f"{subject} needs more than {max_memory_bytes // limits.MB:,} MB of memory. Delete any stray "
            "cell far below or beside the table (Ctrl+End finds it), or save the sheet as CSV."
        )
    cause = error_text.rpartition("\n")[2][:200] or f"exit status {process.returncode}"
    raise FormatError(f"The workbook cannot be read: {cause}.")
