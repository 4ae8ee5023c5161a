"""Recognize the tables of known tools and standards. Each has one module, which defines a `TableSchema`."""

from collections.abc import Callable, Iterator
from functools import partial

from annotator.formats.layout import Layout, ReadOptions
from annotator.formats.rows import InvalidRow, Record, RowError
from annotator.formats.schemas.base import RecordConverter
from annotator.formats.schemas.figure_eight import FIGURE_EIGHT, FIGURE_EIGHT_PACKED
from annotator.formats.schemas.hxl import HXL
from annotator.formats.schemas.kobo import KOBO
from annotator.formats.schemas.ushahidi import USHAHIDI
from annotator.formats.tables import Table, format_csv_row

# The first match wins.
_SCHEMAS = (KOBO, USHAHIDI, HXL, FIGURE_EIGHT, FIGURE_EIGHT_PACKED)


def apply_schema(
    table: Table, layout: Layout, options: ReadOptions
) -> Callable[[], Iterator[Record | InvalidRow]]:
    """Configure `layout` from the schema that `table` matches, if any. Return a record iterator factory."""
    # An export's metadata columns may be those of the tool that its tweets came from.
    for schema in () if layout.is_export else _SCHEMAS:
        if schema.matches(table, options):
            layout.format = f"{schema.name} {layout.format}"
            convert_record = schema.configure(table, layout, options)
            return partial(_iter_records, table, convert_record) if convert_record else table.iter_records
    return table.iter_records


def _iter_records(table: Table, convert_record: RecordConverter) -> Iterator[Record | InvalidRow]:
    for record in table.iter_records():
        if not isinstance(record, InvalidRow):
            try:
                convert_record(record[1])
            except RowError as error:
                record = InvalidRow(record[0], str(error), format_csv_row(list(record[1].values())))
        yield record
