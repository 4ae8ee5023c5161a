import io
import zipfile
from pathlib import Path

TEMPLATE_PATH = Path(__file__).with_name("workbooks") / "tweets.ods"
COVERED_CELL = "<table:covered-table-cell/>"


def build_cell(text, row_span=1):
    attributes = f'office:value-type="string" table:number-rows-spanned="{row_span}"'
    return f"<table:table-cell {attributes}><text:p>{text}</text:p></table:table-cell>"


def build_sheet(name, *rows):
    """Return the XML of a sheet whose `rows` start after two empty rows and two empty columns."""
    margin = '<table:table-cell table:number-columns-repeated="2"/>'
    empty_rows = f'<table:table-row table:number-rows-repeated="2">{margin}</table:table-row>'
    content = "".join(f"<table:table-row>{margin}{''.join(row)}</table:table-row>" for row in rows)
    return f'<table:table table:name="{name}">{empty_rows}{content}</table:table>'


def build_ods(*sheets):
    output = io.BytesIO()
    with zipfile.ZipFile(TEMPLATE_PATH) as template, zipfile.ZipFile(output, "w") as archive:
        for name in template.namelist():
            content = template.read(name).decode()
            if name == "content.xml":
                start, end = content.index("<table:table "), content.index("</office:spreadsheet>")
                content = content[:start] + "".join(sheets) + content[end:]
            archive.writestr(name, content)
    return output.getvalue()


def test_a_cell_merged_across_rows_applies_to_each_of_them_in_its_own_sheet(read_rows):
    header = [build_cell("text"), build_cell("labels")]
    content = build_ods(
        build_sheet("A", header, [build_cell("a"), build_cell("water")], [build_cell("b")]),
        build_sheet(
            "B",
            header,
            [build_cell("c"), build_cell("roads", 2)],
            [build_cell("d"), COVERED_CELL],
            [build_cell("e")],
        ),
    )

    assert read_rows(content, "text labels") == [
        ("a", ("water",)),
        ("b", None),
        ("c", ("roads",)),
        ("d", ("roads",)),
        ("e", None),
    ]
