import io
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest

from annotator.formats.classes import read_classes
from annotator.formats.rows import FormatError
from annotator.formats.sources import Source, unpack_sources
from annotator.formats.spreadsheets import stream_xlsx
from annotator.formats.workbooks import read_sheets
from tests.annotator.formats.workbook_builders import build_workbook


@pytest.mark.parametrize("suffix", ["xls", "xlsb", "ods"])
def test_the_other_workbook_formats_give_the_same_rows(read_rows, suffix):
    # The ods file ends in a million empty rows, as LibreOffice writes a formatted sheet.
    content = (Path(__file__).with_name("workbooks") / f"tweets.{suffix}").read_bytes()
    assert read_rows(content, "source_id text labels posted_at")[:2] == [
        ("1", "Café dry", ("water",), datetime(2024, 4, 25, 9, 30, tzinfo=UTC)),
        ("2", "पानी", ("food",), datetime(2024, 4, 26, tzinfo=UTC)),
    ]


def test_a_cell_merged_across_rows_applies_to_each_of_them(read_rows):
    content = build_workbook(
        lambda workbook: workbook.worksheets()[0].merge_range("C3:C4", "roads"),
        A=[[], ["", "text", "labels"], ["", "a"], ["", "b"], ["", "c"]],
    )
    assert read_rows(content, "line text labels") == [
        (3, "a", ("roads",)),
        (4, "b", ("roads",)),
        (5, "c", None),
    ]


def test_the_lower_row_of_a_merged_header_is_not_a_tweet(read_rows):
    content = build_workbook(
        lambda workbook: workbook.worksheets()[0].merge_range("A1:A2", "text"),
        A=[["", "Needs"], ["", "water", "food"], ["a", 1, 0]],
    )
    assert read_rows(content, "text labels", classes=["water", "food"]) == [("a", ("water",))]


def test_every_sheet_that_is_not_read_is_named(open_reader, read_rows):
    content = build_workbook(
        lambda workbook: workbook.worksheets()[2].hide(),
        May=[["text"], ["a"]],
        June=[["Report"], ["b"]],
        Old=[["text"], ["c"]],
        Empty=[],
    )
    reader = open_reader(content)
    assert [row.text for row in reader] == ["a"]
    assert list(map(str, reader.notices)) == [
        "The sheet “June” is not read: it has no header with known column names. (--sheet)",
        "The sheet “Old” is not read: it is hidden. (--sheet)",
    ]
    assert read_rows(content, "text", sheet="Old") == ["c"]


def test_a_classes_file_is_read_from_every_sheet(write_file):
    content = build_workbook(A=[["name"], ["water"]], Cover=[["Draft 2"]], B=[["class"], ["roads"]])
    notices = []
    assert read_classes(write_file(content), notices) == {"water": "", "roads": ""}
    assert ["“Cover”" in notice.text for notice in notices] == [True]


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the memory limit.")
@pytest.mark.parametrize("address", ["T1048576", "XFD1048576"])
def test_a_distant_cell_is_refused_without_allocating_the_area(read_rows, address):
    content = build_workbook(
        lambda workbook: workbook.worksheets()[0].write(address, "x"), A=[["text"], ["a"]]
    )
    with pytest.raises(FormatError, match="The sheet “A” needs more than 256 MB of memory"):
        read_rows(content)


def test_an_exported_text_over_the_cell_limit_is_kept_in_another_sheet():
    note = "0123456789" * 4000
    content = b"".join(stream_xlsx(["id", "note"], [["1", note]]))
    [source] = unpack_sources(Source("export.xlsx", lambda: io.BytesIO(content)))
    table, overflow = ([cells for _, cells in sheet.iter_rows()] for sheet in read_sheets(source))
    assert table[1][1].endswith("[whole in the sheet “Long cells”]")
    assert [(cells[0], "".join(cells[1:])) for cells in overflow] == [("Sheet1!B2", note)]
