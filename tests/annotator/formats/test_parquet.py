import gzip
import io
import json
import sys
from datetime import UTC, datetime

import pyarrow
import pyarrow.parquet
import pytest

from annotator.formats import limits
from annotator.formats.parquet import stream_parquet
from annotator.formats.rows import FormatError
from annotator.formats.writing import ExportRow

CLASS_LABEL = {"_type": "ClassLabel", "names": ["roads", "food|water"]}


def build_parquet(columns, **features):
    metadata = {"huggingface": json.dumps({"info": {"features": features}})} if features else None
    file = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.table(columns, metadata=metadata), file)
    return file.getvalue()


@pytest.mark.parametrize("column", ["label", "topic"])
def test_class_label_indices_become_names(read_rows, column):
    content = build_parquet({"text": list("abcd"), column: [0, 1, -1, 2]}, **{column: CLASS_LABEL})
    assert read_rows(content, "labels") == [
        ("roads",),
        ("food|water",),
        None,
        (4, "The label 2 is not the index of one of the file's 2 classes."),
    ]


@pytest.mark.parametrize("feature", [[CLASS_LABEL], {"_type": "List", "feature": CLASS_LABEL}])
def test_a_list_of_class_labels_is_multi_label(read_rows, feature):
    content = build_parquet({"text": ["a"], "labels": [[0, 1]]}, labels=feature)
    assert read_rows(gzip.compress(content), "labels") == [("roads", "food|water")]


def test_of_two_class_label_columns_neither_is_guessed(read_rows):
    content = build_parquet({"text": ["a"], "topic": [0], "event": [0]}, topic=CLASS_LABEL, event=CLASS_LABEL)
    assert read_rows(content, "labels metadata") == [(None, {"topic": "roads", "event": "roads"})]


def test_typed_columns_and_the_split_of_the_file_name_are_read(open_reader):
    columns = {
        "id": [2**60 + 1],
        "text": ["tea &amp; rice"],
        "date": pyarrow.array([10**18 + 1], pyarrow.timestamp("ns", "Asia/Tokyo")),
        "weight": [float("nan")],
        "image": [{"bytes": b"\xff"}],
    }
    reader = open_reader(build_parquet(columns), "test-00000-of-00001.parquet")
    assert [(row.source_id, row.text, row.posted_at, row.split, row.metadata) for row in reader] == [
        (str(2**60 + 1), "tea & rice", datetime.fromtimestamp(10**9, UTC), "test", {})
    ]
    assert reader.notices[0].text == "These binary columns are not read: “image”."


def test_an_export_declares_its_classes_for_hugging_face():
    rows = [ExportRow("1", "a", labels=("food",)), ExportRow("2", "b")]
    table = pyarrow.parquet.read_table(io.BytesIO(b"".join(stream_parquet(rows, ["roads", "food"]))))
    feature = json.loads(table.schema.metadata[b"huggingface"])["info"]["features"]["labels"]
    assert feature == {"_type": "List", "feature": {"_type": "ClassLabel", "names": ["roads", "food"]}}
    assert table["labels"].to_pylist() == [[1], None]


def test_a_truncated_file_is_refused(read_rows):
    with pytest.raises(FormatError, match="The Parquet file cannot be read"):
        read_rows(build_parquet({"text": ["a"]})[:-9])


def test_repeated_dictionary_values_count_towards_the_size_limit(read_rows, monkeypatch):
    monkeypatch.setattr(limits, "RATIO_EXEMPT_BYTES", limits.MB)
    with pytest.raises(FormatError, match="unpacks to more than 1 MB"):
        read_rows(build_parquet({"text": ["a" * 5000] * 500}))


def test_without_pyarrow_the_error_names_the_extra(read_rows, monkeypatch):
    content = build_parquet({"text": ["a"]})
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(FormatError, match="the extra “parquet”"):
        read_rows(content)


@pytest.mark.parametrize(
    "columns",
    [
        {
            "text": ["a"],
            "options": [[{"id": "roads"}, {"id": "food"}]],
            "accept": [["roads"]],
            "answer": ["accept"],
        },
        {"text": ["a"], "cats": [{"roads": 1.0, "food": 0.0}]},
    ],
    ids=["Prodigy", "spaCy"],
)
def test_a_labelling_tools_records_are_read_as_in_json(read_rows, columns):
    assert read_rows(build_parquet(columns), "text labels negatives") == [("a", ("roads",), ("food",))]


def test_a_rejected_prodigy_task_is_negative(read_rows):
    content = build_parquet({"text": ["a", "b"], "label": ["roads"] * 2, "answer": ["reject", "ignore"]})
    assert read_rows(content, "labels negatives") == [((), ("roads",)), (None, None)]


def test_a_nested_field_is_addressed_by_its_path(read_rows):
    content = build_parquet({"case": [{"account": "a", "need": "roads"}]})
    rows = read_rows(content, "text labels", text_column="case.account", labels_column="case.need")
    assert rows == [("a", ("roads",))]


@pytest.mark.parametrize(
    "api_columns", [{"id_str": ["7"]}, {"id": ["7"], "author_id": ["1"], "conversation_id": ["7"]}]
)
def test_a_table_with_some_twitter_columns_keeps_its_others(read_rows, api_columns):
    columns = api_columns | {"text": ["a"], "username": ["ana"], "topic": [0]}
    content = build_parquet(columns, topic=CLASS_LABEL)
    assert read_rows(content, "source_id author labels") == [("7", "ana", ("roads",))]
