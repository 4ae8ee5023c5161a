"""Stream exports. Human labels and machine labels are always in separate fields."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import chain, islice
from typing import Any

import orjson

from annotator.formats.cells import normalize_column_name, to_text
from annotator.formats.labels import NO_CLASS_LABEL, Labels, join_labels
from annotator.formats.layout import (
    COLUMN_ALIASES,
    MACHINE_COLUMNS,
    MACHINE_PREFIXES,
    MARK_PREFIX,
    NEGATIVES_COLUMN,
    SCORE_PREFIX,
)
from annotator.formats.parquet import require_pyarrow, stream_parquet
from annotator.formats.spreadsheets import stream_csv, stream_xlsx

_BASE_COLUMNS = (
    *("id", "text", "labels", "split", "unknown", "posted_at", "author"),
    *("label_source", "self_labels", "predictions", NEGATIVES_COLUMN),
)
# A metadata column with one of these names would be given another role on import.
_RESERVED_COLUMN_KEYS = {
    normalize_column_name(name)
    for name in chain(*COLUMN_ALIASES.values(), MACHINE_COLUMNS, ["metadata", "annotation_id"])
}
_MAX_METADATA_COLUMNS = 50
_CHUNK_SIZE = 1000


@dataclass(slots=True)
class ExportRow:
    source_id: str
    text: str
    split: str = ""
    # In ISO 8601.
    posted_at: str | None = None
    author: str = ""
    # The triage state. Every row of an export has the same keys.
    marks: Mapping[str, str] = field(default_factory=dict)
    # The positive classes of the human label. An empty tuple means that every class is negative. None means
    # unlabelled or, if `negatives` is set, that those classes are negative and the others unknown.
    labels: Labels | None = None
    unknown: Labels = ()
    negatives: Labels | None = None
    # The tweet's most trusted label source: human, confirmed, corrected, self-label or prediction.
    label_source: str = ""
    self_labels: Labels = ()
    predictions: Labels | None = None
    # One score per exported class, or empty.
    scores: Sequence[float | None] = ()
    # From 0 to 1. Set only for a format with `has_derived_fields`.
    urgency: float | None = None
    # The fields of each place that it names. Set only for a format with `has_derived_fields`.
    places: Sequence[Mapping[str, Any]] = ()
    metadata: dict[str, Any] = field(default_factory=dict)


type Writer = Callable[[Iterable[ExportRow], Sequence[str]], Iterator[bytes]]


@dataclass(frozen=True)
class ExportFormat:
    title: str
    suffix: str
    content_type: str
    # Takes the rows and the class names, in the order of `ExportRow.scores`.
    write: Writer
    # `write` needs the names of all classes, not only of those that have scores.
    needs_all_classes: bool = False
    # `write` includes the fields that are costly to compute, such as `ExportRow.urgency`.
    has_derived_fields: bool = False
    # Raises `FormatError` if an optional library that `write` needs is not installed.
    check_dependencies: Callable[[], None] = lambda: None


def _stream_table(
    stream_cells: Callable[..., Iterator[bytes]], rows: Iterable[ExportRow], classes: Sequence[str]
) -> Iterator[bytes]:
    """Yield a table. The first rows' metadata keys become columns; other keys go into `metadata` as JSON."""
    rows = iter(rows)
    head = list(islice(rows, _CHUNK_SIZE))
    metadata_keys = dict.fromkeys(key for row in head for key in row.metadata)
    metadata_columns = list(filter(_is_valid_metadata_column, metadata_keys))[:_MAX_METADATA_COLUMNS]
    join_labels_cached = cache(join_labels)
    empty_scores, empty_metadata = [None] * len(classes), [None] * (len(metadata_columns) + 1)

    def build_metadata_cells(values: dict[str, Any]) -> list[str]:
        extra_metadata = {key: value for key, value in values.items() if key not in metadata_columns}
        return [*(to_text(values.get(key)) for key in metadata_columns), to_text(extra_metadata or None)]

    cells = (
        [
            row.source_id,
            row.text,
            join_labels_cached(row.labels),
            row.split,
            join_labels_cached(row.unknown or None),
            row.posted_at,
            row.author,
            row.label_source,
            join_labels_cached(row.self_labels or None),
            join_labels_cached(row.predictions),
            join_labels_cached(row.negatives),
            *(row.scores or empty_scores),
            *row.marks.values(),
            *(build_metadata_cells(row.metadata) if row.metadata else empty_metadata),
        ]
        for row in chain(head, rows)
    )
    mark_columns = [MARK_PREFIX + name for name in head[0].marks] if head else []
    score_columns = [SCORE_PREFIX + name for name in classes]
    header = [*_BASE_COLUMNS, *score_columns, *mark_columns, *metadata_columns, "metadata"]
    yield from stream_cells(header, cells)


def _is_valid_metadata_column(key: str) -> bool:
    return (
        bool(key)
        and key == key.strip()
        and normalize_column_name(key) not in _RESERVED_COLUMN_KEYS
        and not key.startswith(MACHINE_PREFIXES)
    )


def _serialize_common_fields(row: ExportRow, classes: Sequence[str]) -> dict[str, Any]:
    """Return the fields that all JSON exports share, other than the id, text and labels."""
    return {
        "split": row.split,
        "unknown": row.unknown,
        NEGATIVES_COLUMN: row.negatives,
        "posted_at": row.posted_at,
        "author": row.author,
        "label_source": row.label_source,
        "self_labels": row.self_labels,
        "predictions": row.predictions,
        "scores": dict(zip(classes, row.scores, strict=False)),
        "marks": {name: value for name, value in row.marks.items() if value},
        "metadata": row.metadata,
    }


def _serialize_native_row(row: ExportRow, classes: Sequence[str]) -> dict[str, Any]:
    return {
        "id": row.source_id,
        "text": row.text,
        "labels": row.labels,
        "urgency": row.urgency,
        "places": row.places,
        **_serialize_common_fields(row, classes),
    }


def _serialize_doccano_row(row: ExportRow, classes: Sequence[str]) -> dict[str, Any]:
    # doccano assigns its own `id`, and treats an empty label list as unlabelled.
    labels = () if row.labels is None else row.labels or (NO_CLASS_LABEL,)
    return {
        "tweet_id": row.source_id,
        "text": row.text,
        "label": labels,
        **_serialize_common_fields(row, classes),
    }


def _serialize_label_studio_task(row: ExportRow, classes: Sequence[str]) -> dict[str, Any]:
    """Return `row` as a task. Annotations are ground truth there, so machine labels become a prediction."""

    def build_result(names: Labels) -> list[dict[str, Any]]:
        choices = {"from_name": "label", "to_name": "text", "type": "choices", "value": {"choices": names}}
        return [choices] if names else []

    machine_labels = row.self_labels or row.predictions
    common_fields = _serialize_common_fields(row, classes)
    # In a task's `data`, this key would shadow Label Studio's own column.
    del common_fields["predictions"]
    annotations = [] if row.labels is None else [{"result": build_result(row.labels)}]
    predictions = []
    if machine_labels is not None:
        predictions.append({"model_version": "upwell", "result": build_result(machine_labels)})
    data = {"tweet_id": row.source_id, "text": row.text, **common_fields}
    return {"data": data, "annotations": annotations, "predictions": predictions}


type RowSerializer = Callable[[ExportRow, Sequence[str]], dict[str, Any]]


def _stream_json_lines(
    serialize_row: RowSerializer, rows: Iterable[ExportRow], classes: Sequence[str]
) -> Iterator[bytes]:
    rows = iter(rows)
    while lines := [orjson.dumps(serialize_row(row, classes)) for row in islice(rows, _CHUNK_SIZE)]:
        yield b"\n".join(lines) + b"\n"


def _stream_json_array(
    serialize_row: RowSerializer, rows: Iterable[ExportRow], classes: Sequence[str]
) -> Iterator[bytes]:
    yield b"["
    for index, chunk in enumerate(_stream_json_lines(serialize_row, rows, classes)):
        yield (b",\n" if index else b"\n") + chunk[:-1].replace(b"\n", b",\n")
    yield b"\n]\n"


_XLSX_CONTENT_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
EXPORT_FORMATS = {
    "csv": ExportFormat("CSV", ".csv", "text/csv; charset=utf-8", partial(_stream_table, stream_csv)),
    "tsv": ExportFormat(
        "TSV",
        ".tsv",
        "text/tab-separated-values; charset=utf-8",
        partial(_stream_table, partial(stream_csv, delimiter="\t")),
    ),
    "xlsx": ExportFormat("Excel", ".xlsx", _XLSX_CONTENT_TYPE, partial(_stream_table, stream_xlsx)),
    "parquet": ExportFormat(
        "Parquet",
        ".parquet",
        "application/vnd.apache.parquet",
        stream_parquet,
        needs_all_classes=True,
        check_dependencies=require_pyarrow,
    ),
    "jsonl": ExportFormat(
        "JSON Lines",
        ".jsonl",
        "application/jsonl",
        partial(_stream_json_lines, _serialize_native_row),
        has_derived_fields=True,
    ),
    "json": ExportFormat(
        "JSON",
        ".json",
        "application/json",
        partial(_stream_json_array, _serialize_native_row),
        has_derived_fields=True,
    ),
    "doccano": ExportFormat(
        "doccano", ".jsonl", "application/jsonl", partial(_stream_json_lines, _serialize_doccano_row)
    ),
    "label-studio": ExportFormat(
        "Label Studio", ".json", "application/json", partial(_stream_json_array, _serialize_label_studio_task)
    ),
}


def stream_predictions_csv(rows: Iterable[ExportRow], classes: Sequence[str]) -> Iterator[bytes]:
    """Return the chunks of the CSV table that `upwell predict` writes."""
    empty_scores = [None] * len(classes)
    return stream_csv(
        ["id", "text", "labels", *(SCORE_PREFIX + name for name in classes)],
        (
            [row.source_id, row.text, join_labels(row.predictions), *(row.scores or empty_scores)]
            for row in rows
        ),
    )
