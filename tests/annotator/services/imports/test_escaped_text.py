import pytest

from annotator.services.exports import exporter
from annotator.services.projects import lifecycle
from tests.file_builders import export_columns, import_file


def test_twitters_entities_in_a_table_are_unescaped_once(project):
    import_file(project, "text\nrice &amp; oil &gt; 5 kg &copy\ntype &amp;amp;\n")
    assert export_columns(project, "text") == [("rice & oil > 5 kg &copy",), ("type &amp;",)]


@pytest.mark.parametrize(("columns", "cells"), [("id", "7"), ("town", "Lim"), ("date", "2023-09-14")])
def test_a_text_that_was_stored_escaped_is_recognized_and_exported_unchanged(project, columns, cells):
    # A JSON text is stored exactly, as earlier releases stored the text of a table.
    import_file(project, f'{{"{columns}": "{cells}", "text": "rice &amp; oil"}}', "a.jsonl")
    record = import_file(project, f"{columns},text\n{cells},rice &amp; oil\n")
    assert (record.added, record.present, record.rejected) == (0, 1, 0)
    target_project = lifecycle.create_project("copy")
    import_file(target_project, b"".join(exporter.TweetExport(project, None, exporter.ExportOptions())))
    assert export_columns(target_project, "text") == [("rice &amp; oil",)]
