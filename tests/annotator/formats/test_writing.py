import csv
import io
import json
import zipfile
from dataclasses import replace
from datetime import datetime

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from annotator.formats import spreadsheets
from annotator.formats.cells import escape_formula, unescape_formula
from annotator.formats.spreadsheets import stream_csv, stream_csv_with_bom
from annotator.formats.writing import EXPORT_FORMATS, ExportRow

CLASSES = ["water", "=first aid", "c, d", "NA", "[e]"]
TEXT_FRAGMENTS = [*"ab '\"=+-@,;\t\n\r\x1béम😀\u2028", "_x0041_", "<r>", "</r>", "&amp;", "none"]
TEXTS = st.lists(st.sampled_from(TEXT_FRAGMENTS), min_size=1, max_size=6).map("".join).filter(str.strip)
LABELS = st.lists(st.sampled_from(CLASSES), unique=True, max_size=3).map(tuple)


@st.composite
def generate_export_row(draw):
    labels = draw(st.none() | LABELS)
    return ExportRow(
        source_id=draw(st.sampled_from(["", "007", "591974595525128195", "-5", "at://a/b"])),
        text=draw(TEXTS),
        labels=labels,
        unknown=() if labels is None else tuple(name for name in draw(LABELS) if name not in labels),
        split=draw(st.sampled_from(["", "train", "test"])),
        posted_at="2024-02-01T03:04:05.006+00:00",
        author=draw(st.sampled_from(["", "@ana"])),
        label_source="prediction" if labels is None else "confirmed",
        self_labels=draw(LABELS),
        predictions=draw(LABELS),
        scores=[0.25] * len(CLASSES),
        metadata=draw(
            st.dictionaries(st.sampled_from(["town", "label", "id", "=x", "Comments"]), TEXTS, max_size=2)
        ),
    )


def write_export(name, rows):
    return b"".join(EXPORT_FORMATS[name].write(rows, CLASSES))


@pytest.mark.parametrize("name", EXPORT_FORMATS)
@settings(derandomize=True, max_examples=20, deadline=None)
@given(rows=st.lists(generate_export_row(), min_size=1, max_size=4))
@example(rows=[ExportRow("1", text) for text in ("<r>&</r>", "_x0041_", " a\r\n", "'=1", "\x1b")])
def test_every_export_format_round_trips_only_human_labels(read_rows, name, rows):
    fields = "source_id text labels unknown split posted_at author metadata"
    parsed_rows = [
        replace(row, posted_at=row.posted_at and datetime.fromisoformat(row.posted_at)) for row in rows
    ]
    expected = [tuple(getattr(row, field) for field in fields.split()) for row in parsed_rows]
    assert read_rows(write_export(name, rows), fields, "export" + EXPORT_FORMATS[name].suffix) == expected


@settings(derandomize=True, deadline=None)
@given(st.text("'=+-@ \t\ra"))
def test_formula_escaping_is_reversible_and_leaves_no_formula(cell):
    assert unescape_formula(escape_formula(cell)) == cell
    assert not escape_formula(cell).lstrip().startswith(tuple("=+-@"))


def test_csv_escapes_text_and_headers_but_not_numbers():
    content = b"".join(stream_csv(["=name", "n"], [["@ana", -1.5], ["it's", None]]))
    assert list(csv.reader(io.StringIO(content.decode()))) == [
        ["'=name", "n"],
        ["'@ana", "-1.5"],
        ["it's", ""],
    ]


def test_a_csv_download_starts_with_a_byte_order_mark():
    assert b"".join(stream_csv_with_bom(["é"], [])) == "é\r\n".encode("utf-8-sig")


def test_a_workbook_holds_no_formula():
    content = write_export("xlsx", [ExportRow("1", "=1+1")])
    sheet = zipfile.ZipFile(io.BytesIO(content)).read("xl/worksheets/sheet1.xml")
    assert b"<t>=1+1</t>" in sheet
    assert b"<f>" not in sheet


def test_rows_past_the_sheet_limit_continue_on_a_new_sheet(read_rows, monkeypatch):
    monkeypatch.setattr(spreadsheets, "_MAX_SHEET_ROWS", 3)
    content = write_export("xlsx", [ExportRow("", text) for text in "abc"])
    assert read_rows(content, "line text") == [(2, "a"), (3, "b"), (2, "c")]


def test_label_studio_gets_the_machines_labels_as_predictions():
    [task] = json.loads(write_export("label-studio", [ExportRow("1", "t", predictions=("water",))]))
    assert task["annotations"] == []
    assert task["predictions"][0]["result"][0]["value"] == {"choices": ["water"]}
