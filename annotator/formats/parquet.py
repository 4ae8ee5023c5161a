"""Read and write Parquet, with the `ClassLabel` names that Hugging Face data sets keep in its metadata."""

import io
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from functools import partial
from importlib.util import find_spec
from itertools import batched, chain, count, islice
from typing import TYPE_CHECKING, Any

import orjson

from annotator.formats import limits
from annotator.formats.cells import format_value, format_values, to_text
from annotator.formats.layout import COLUMN_ALIASES, MARK_PREFIX, NEGATIVES_COLUMN, SCORE_PREFIX, Layout
from annotator.formats.rows import FormatError, InvalidRow, Notice, Record, RowError
from annotator.formats.sources import Source, check_unpacked_size, get_max_unpacked_bytes
from annotator.formats.tables import find_column

if TYPE_CHECKING:
    from annotator.formats.writing import ExportRow

# Small, because a batch expands each reference to a dictionary-encoded value before its size is known.
_READ_BATCH_SIZE = 128
_ROW_GROUP_SIZE = 20_000
_SPLIT_FILE_NAME = re.compile(r"(?:^|/)(train|validation|test)-\d{5}-of-\d{5}")


def require_pyarrow() -> None:
    if not find_spec("pyarrow"):
        raise FormatError("Parquet needs pyarrow. Install Upwell with the extra “parquet”.")


@contextmanager
def _open_parquet_file(source: Source) -> Iterator[tuple[Any, int]]:
    """Yield (`ParquetFile`, limit on its unpacked size) for `source`, and translate pyarrow's errors."""
    require_pyarrow()
    import pyarrow.parquet

    try:
        with source.open() as file, pyarrow.parquet.ParquetFile(file, pre_buffer=False) as parquet_file:
            max_bytes = get_max_unpacked_bytes(file.seek(0, io.SEEK_END))
            row_groups = map(parquet_file.metadata.row_group, range(parquet_file.num_row_groups))
            check_unpacked_size(sum(row_group.total_byte_size for row_group in row_groups), max_bytes)
            yield parquet_file, max_bytes
    except FormatError:
        raise
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError, orjson.JSONEncodeError) as error:
        raise FormatError(f"The Parquet file cannot be read: {format_value(str(error))}.") from error


def open_parquet(source: Source) -> tuple[Layout, Callable[[], Iterator[Record | InvalidRow]]]:
    """Return the layout that `source` declares, and a factory of iterators over its records."""
    with _open_parquet_file(source) as (parquet_file, _):
        schema = parquet_file.schema_arrow
    if len(schema) > limits.MAX_COLUMNS:
        raise FormatError(f"The table has more than {limits.MAX_COLUMNS:,} columns.")
    binary_columns = [field.name for field in schema if _contains_binary(field.type)]
    columns = [name for name in schema.names if name not in binary_columns]
    layout = Layout(source.name, "Parquet", list(columns), has_escaped_text=True)
    if binary_columns:
        layout.notices.append(Notice(f"These binary columns are not read: {format_values(binary_columns)}."))
    class_names = _read_class_names(schema.metadata or {}, columns)
    # Of several `ClassLabel` columns, only a name can say which one holds the labels.
    if len(class_names) == 1 and not find_column(columns, COLUMN_ALIASES["labels"]):
        [column] = class_names
        if not any(find_column([column], aliases) for aliases in COLUMN_ALIASES.values()):
            layout.roles["labels"] = column
    layout.is_separator_declared = bool(class_names)
    constants = {}
    if (match := _SPLIT_FILE_NAME.search(source.name)) and not find_column(columns, ["split"]):
        constants["split"] = match[1]
        layout.notices.append(Notice(f"The split is {match[1]}, from the file's name.", "split_column"))

    def iter_records() -> Iterator[Record | InvalidRow]:
        for row_number, record in enumerate(_iter_values(source, columns), 1):
            try:
                names = {name: _decode_labels(record[name], class_names[name]) for name in class_names}
            except RowError as error:
                yield InvalidRow(row_number, str(error), to_text(record))
            else:
                yield row_number, record | names | constants

    return layout, iter_records


def _contains_binary(data_type: Any) -> bool:
    children = (data_type.field(index).type for index in range(data_type.num_fields))
    return str(data_type).split("[")[0].endswith("binary") or any(map(_contains_binary, children))


def _iter_values(source: Source, columns: list[str]) -> Iterator[dict[str, Any]]:
    """Yield each row of `source` as JSON values."""
    import pyarrow

    with _open_parquet_file(source) as (parquet_file, max_bytes):
        unpacked_size = 0
        for batch in parquet_file.iter_batches(_READ_BATCH_SIZE, columns=columns, use_threads=False):
            # A row of nulls takes almost no space, so each row also counts as a few bytes.
            unpacked_size += batch.nbytes + 16 * batch.num_rows
            check_unpacked_size(unpacked_size, max_bytes)
            # `datetime` cannot hold the nanoseconds that pandas writes.
            fields = [
                field.with_type(pyarrow.timestamp("us", field.type.tz))
                if pyarrow.types.is_timestamp(field.type)
                else field
                for field in batch.schema
            ]
            rows = batch.cast(pyarrow.schema(fields), safe=False).to_pylist()
            yield from orjson.loads(orjson.dumps(rows, default=str))


def _read_class_names(metadata: dict[bytes, bytes], columns: list[str]) -> dict[str, list[str]]:
    """Return the class names of each of `columns` that is a `ClassLabel` or a list of them."""
    try:
        features = orjson.loads(metadata.get(b"huggingface", b"{}")).get("info", {}).get("features", {})
        names_by_column = {}
        for column in columns:
            feature = features.get(column, {})
            # A list feature is `[feature]`, or has the key `feature`, depending on the library's version.
            feature = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
            if isinstance(feature, dict) and feature.get("_type") == "ClassLabel":
                names_by_column[column] = list(map(str, feature["names"]))
    except (ValueError, AttributeError, LookupError, TypeError) as error:
        raise FormatError("The Hugging Face metadata of the Parquet file is damaged.") from error
    return names_by_column


def _decode_labels(value: Any, names: list[str]) -> Any:
    """Return the class name of the index `value`, or the names of a list. -1 means unlabelled."""
    if isinstance(value, list):
        return [_decode_labels(item, names) for item in value]
    if not isinstance(value, int):
        return value
    if not -1 <= value < len(names):
        raise RowError(f"The label {value} is not the index of one of the file's {len(names)} classes.")
    return None if value == -1 else names[value]


def stream_parquet(rows: Iterable[ExportRow], classes: Sequence[str]) -> Iterator[bytes]:
    """Yield a Parquet file whose lists of classes are `ClassLabel` indices into `classes`."""
    import pyarrow.parquet

    rows = iter(rows)
    head = list(islice(rows, 1))
    mark_names = list(head[0].marks) if head else []
    label_columns = ("labels", "unknown", "self_labels", "predictions", NEGATIVES_COLUMN)
    string, index_list = pyarrow.string(), pyarrow.list_(pyarrow.int64())
    schema = pyarrow.schema(
        [
            *((name, string) for name in ("id", "text", "split", "author", "label_source")),
            ("posted_at", pyarrow.timestamp("us", "UTC")),
            *((name, index_list) for name in label_columns),
            *((SCORE_PREFIX + name, pyarrow.float64()) for name in classes),
            *((MARK_PREFIX + name, string) for name in mark_names),
            ("metadata", string),
        ]
    )
    feature = {"_type": "List", "feature": {"_type": "ClassLabel", "names": list(classes)}}
    features = dict.fromkeys(label_columns if classes else (), feature)
    schema = schema.with_metadata({"huggingface": orjson.dumps({"info": {"features": features}})})
    indices, empty_scores = dict(zip(classes, count())), [None] * len(classes)

    def build_values(row: ExportRow) -> list[Any]:
        label_lists = row.labels, row.unknown, row.self_labels, row.predictions, row.negatives
        return [
            *(row.source_id, row.text, row.split, row.author, row.label_source),
            datetime.fromisoformat(row.posted_at) if row.posted_at else None,
            *(None if names is None else [indices[name] for name in names] for names in label_lists),
            *(row.scores or empty_scores),
            *row.marks.values(),
            to_text(row.metadata) if row.metadata else None,
        ]

    with tempfile.TemporaryFile() as file:
        with pyarrow.parquet.ParquetWriter(file, schema) as writer:
            for batch in batched(map(build_values, chain(head, rows)), _ROW_GROUP_SIZE, strict=False):
                writer.write_batch(pyarrow.record_batch(list(zip(*batch, strict=True)), schema=schema))
        file.seek(0)
        yield from iter(partial(file.read, 256 * 1024), b"")
