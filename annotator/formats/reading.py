"""Read tweets from any supported file.

Iterating a `TweetReader(path, ReadOptions(...))` streams a `ReadResult` for each record, and can be
repeated. `TweetReader.infer_layouts` returns the inferred layouts, for a preview.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from annotator.formats.cells import format_value, sanitize_text
from annotator.formats.delimited import make_excerpt
from annotator.formats.documents import Document, open_document, open_json_values
from annotator.formats.event_streams import parse_event_stream
from annotator.formats.inference import infer_layout
from annotator.formats.jsonfiles import NumberedValue
from annotator.formats.labelling_tables import apply_labelling_tool
from annotator.formats.layout import Layout, ReadOptions, get_header_aliases
from annotator.formats.nested import extract_paths, get_option_paths
from annotator.formats.parquet import open_parquet
from annotator.formats.platforms import iter_json_records
from annotator.formats.platforms.base import Context, RecordEvent
from annotator.formats.records import RowParser
from annotator.formats.rows import FormatError, InvalidRow, Notice, ReadResult, Record
from annotator.formats.schemas import apply_schema
from annotator.formats.sources import (
    DECODE_ERROR_MARKER,
    TWITTER_NOTE_FILE,
    Source,
    detect_encoding,
    format_encoding_error,
    read_lines,
    unpack_sources,
)
from annotator.formats.tables import Table, find_header, open_delimited_table, open_sheets, read_head_lines

INPUT_FORMATS = ("table", "json", "lines")
_SAMPLE_SIZE = 1000
_SPARSE_COLUMN_SAMPLE_SIZE = 200
_MAX_SCANNED_RECORDS = 100_000


@dataclass(frozen=True)
class _RecordSet:
    """The records of one table, sheet or document, with their layout."""

    layout: Layout
    iter_records: Callable[[], Iterator[RecordEvent]]
    document: Document | None = None

    def iter_valid_records(self) -> Iterator[dict[str, Any]]:
        return (record[1] for record in self.iter_records() if isinstance(record, tuple))


class TweetReader:
    """A re-iterable stream of the tweets in `file`.

    `infer_layouts` and iteration raise `FormatError`. After such an error, `layouts` still lists the columns,
    so that the user can choose among them.
    """

    def __init__(self, file: Path | Source, options: ReadOptions | None = None) -> None:
        self.file, self.options = file, options or ReadOptions()
        self.layouts: list[Layout] = []
        self._record_sets: list[_RecordSet] = []
        # The sheets and archive members that are not read.
        self._skip_notices: list[Notice] = []

    @property
    def notices(self) -> list[Notice]:
        layout_notices = (notice for layout in self.layouts for notice in layout.notices)
        documents = (record_set.document for record_set in self._record_sets if record_set.document)
        document_notices = (notice for document in documents for notice in document.notices)
        return list(dict.fromkeys([*self._skip_notices, *document_notices, *layout_notices]))

    def infer_layouts(self) -> list[Layout]:
        """Infer and return the layout of each record set from its first rows. Iteration calls this method."""
        if self._record_sets:
            return self.layouts
        self.layouts.clear()
        sources = unpack_sources(self.file, self._skip_notices)
        record_sets = []
        for source in sources:
            if len(sources) > 1 and TWITTER_NOTE_FILE.search(source.name):
                # Its texts complete those of `tweets.js`.
                continue
            try:
                for record_set in _open_record_sets(source, self.options, self._skip_notices, sources):
                    self.layouts.append(record_set.layout)
                    _infer_record_set_layout(record_set, self.options)
                    record_sets.append(record_set)
            except FormatError as error:
                if len(sources) == 1:
                    raise
                raise FormatError(
                    f"{format_value(source.name)}: {error.notice.text}", error.notice.option
                ) from error
        self._record_sets = record_sets
        return self.layouts

    def __iter__(self) -> Iterator[ReadResult]:
        self.infer_layouts()
        for record_set in self._record_sets:
            parser = RowParser(record_set.layout, self.options, is_json=record_set.document is not None)
            rows = _parse_records(record_set.iter_records(), parser)
            if len(self._record_sets) == 1:
                yield from rows
                continue
            prefix = f"In {format_value(record_set.layout.name)}: "
            for row in rows:
                yield replace(row, reason=prefix + row.reason) if isinstance(row, InvalidRow) else row


class RowStream(Iterator[ReadResult]):
    """A single pass over tweets whose layout cannot be inferred in advance."""

    def __init__(self, rows: Iterator[ReadResult], layout: Layout, context: Context) -> None:
        self._rows, self._layout, self._context = rows, layout, context

    def __next__(self) -> ReadResult:
        return next(self._rows)

    @property
    def notices(self) -> list[Notice]:
        """Return what has been skipped or assumed so far."""
        return [*self._context.notices, *self._layout.notices]


def read_stream(lines: Iterable[str], options: ReadOptions | None = None) -> RowStream:
    """Return the tweets of JSON Lines or server-sent events, each before the next of `lines` is read."""
    return read_json_values(parse_event_stream(lines), options)


def read_json_values(
    values: Iterable[NumberedValue | InvalidRow], options: ReadOptions | None = None
) -> RowStream:
    """Return the tweets of (line number, JSON value) pairs, in any schema that a JSON file may use."""
    options = options or ReadOptions()
    layout = Layout(
        "", "JSON Lines", [], date_order=options.date_order, class_columns=list(options.class_columns)
    )
    layout.label_separator = options.label_separator or layout.label_separator
    layout.minus_one_is_unlabelled = not options.minus_one_is_class
    context = Context(options)
    records = iter_json_records(values, context)
    if paths := get_option_paths(options):
        records = extract_paths(records, paths)
    return RowStream(_parse_records(records, RowParser(layout, options, is_json=True)), layout, context)


def _parse_records(records: Iterator[RecordEvent], parser: RowParser) -> Iterator[ReadResult]:
    for record in records:
        yield parser.parse_record(*record) if isinstance(record, tuple) else record


def _infer_record_set_layout(record_set: _RecordSet, options: ReadOptions) -> None:
    layout = record_set.layout
    if layout.encoding and not options.encoding and not layout.encoding.lower().startswith("utf"):
        layout.notices.append(
            Notice(f"The file is read as {layout.encoding}. Check its accents.", "encoding")
        )
    if record_set.document:
        record_set.document.infer_layout()
        return
    records = record_set.iter_records()
    sample = [record[1] for record in islice(records, _SAMPLE_SIZE) if isinstance(record, tuple)]
    if not layout.is_export:
        sample += list(_sample_sparse_columns(records, sample, layout.columns))
    infer_layout(layout, options, sample, record_set.iter_valid_records)


def _sample_sparse_columns(
    records: Iterator[RecordEvent], sample: list[dict[str, Any]], columns: list[str]
) -> Iterator[dict[str, Any]]:
    """Yield later `records` that have values in the `columns` that are empty throughout `sample`.

    This finds the label format of a file whose labelled tweets come last.
    """
    remaining_counts = {
        column: _SPARSE_COLUMN_SAMPLE_SIZE
        for column in columns
        if not any(record.get(column) for record in sample)
    }
    for record in islice(records, _MAX_SCANNED_RECORDS):
        if not remaining_counts:
            return
        if isinstance(record, tuple) and any(record[1].get(column) for column in remaining_counts):
            remaining_counts = {
                name: remaining_count - bool(record[1].get(name))
                for name, remaining_count in remaining_counts.items()
                if remaining_count
            }
            yield record[1]


def _open_record_sets(
    source: Source, options: ReadOptions, notices: list[Notice], siblings: Sequence[Source]
) -> list[_RecordSet]:
    column_aliases, has_header = get_header_aliases(options), not options.no_header
    if source.is_parquet:
        layout, read_values = open_parquet(source)
        return [_build_document_record_set(open_json_values(layout, Context(options), read_values))]
    if source.is_workbook:
        tables = open_sheets(source, column_aliases, notices, has_header=has_header, sheet=options.sheet)
        return [
            _build_table_record_set(table, Layout(table.sheet, "workbook", table.columns), options)
            for table in tables
        ]
    encoding = options.encoding or detect_encoding(source)
    if document := open_document(source, encoding, options, siblings):
        return [_build_document_record_set(document)]
    if options.format == "lines" or (not options.format and _is_plain_text(source, encoding, options)):
        layout = Layout(source.name, "plain lines", ["text"], encoding)
        return [_RecordSet(layout, partial(_iter_text_records, source, encoding))]
    table = open_delimited_table(
        source, column_aliases, encoding, has_header=has_header, delimiter=options.delimiter
    )
    return [
        _build_table_record_set(
            table, Layout(source.name, "table", table.columns, encoding, table.delimiter), options
        )
    ]


def _is_plain_text(source: Source, encoding: str, options: ReadOptions) -> bool:
    """Return whether `source` has one tweet per line. A .txt file with a header or with tabs is a table."""
    lines = read_head_lines(source, encoding)
    if not "".join(lines).strip():
        raise FormatError("The file is empty.")
    if source.suffix in (".csv", ".tsv", ".tab") or options.delimiter:
        return False
    if header_match := find_header(lines, get_header_aliases(options)):
        delimiter, (line_number, cells) = header_match
        if (line_number == 1 or delimiter == "\t") and all(len(cell.split()) < 4 for cell in cells):
            return False
    return not all("\t" in line for line in lines if line.strip())


def _iter_text_records(source: Source, encoding: str) -> Iterator[Record | InvalidRow]:
    for line_number, line in enumerate(read_lines(source, encoding), 1):
        if DECODE_ERROR_MARKER in line:
            yield InvalidRow(line_number, format_encoding_error(encoding), make_excerpt(line))
        elif line.strip() and not line.startswith("```"):
            yield line_number, {"text": sanitize_text(line.rstrip("\r\n"))}


def _build_document_record_set(document: Document) -> _RecordSet:
    return _RecordSet(document.layout, document.iter_records, document)


def _build_table_record_set(table: Table, layout: Layout, options: ReadOptions) -> _RecordSet:
    layout.has_escaped_text = True
    iter_records = apply_labelling_tool(table.iter_records, layout) or apply_schema(table, layout, options)
    return _RecordSet(layout, iter_records)
