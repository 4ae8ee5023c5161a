"""Figure Eight's disaster response messages, with a column per class or with all classes in one cell.

In both forms, 1 is yes, 0 is no, and 2 marks a message that the annotators could not judge.
"""

import re
from itertools import islice
from typing import Any

from annotator.formats.cells import format_value
from annotator.formats.labels import NO_CLASS_LABEL, parse_flag_values
from annotator.formats.layout import COLUMN_ALIASES, Layout, ReadOptions
from annotator.formats.rows import InvalidRow, RowError
from annotator.formats.schemas.base import RecordConverter, TableSchema
from annotator.formats.tables import Table

_SAMPLE_SIZE = 20
_UNJUDGED = ("", "2", "2.0")
_PACKED_CELL = re.compile(r"\w+-[012](?:;\w+-[012])+")


def _read_sample(table: Table) -> list[dict[str, Any]]:
    records = islice(table.iter_records(), _SAMPLE_SIZE)
    return [record[1] for record in records if not isinstance(record, InvalidRow)]


def _find_class_columns(table: Table) -> list[str]:
    related_column = table.find_column(["related"])
    if not related_column or not table.find_column(["message"]):
        return []
    sample = _read_sample(table)
    # "column 1" is the unnamed index that pandas writes.
    other_columns = {"column 1", *map(table.find_column, COLUMN_ALIASES.values())}
    flag_columns = [
        name
        for name in table.columns
        if name not in other_columns
        and parse_flag_values([record[name] for record in sample if record[name].strip() not in _UNJUDGED])
        - {None}
    ]
    return flag_columns if related_column in flag_columns else []


def _configure_columns(table: Table, layout: Layout, options: ReadOptions) -> RecordConverter:
    layout.class_columns, related_column = _find_class_columns(table), table.find_column(["related"])

    def clear_unjudged_value(record: dict[str, Any]) -> None:
        if record[related_column].strip() in _UNJUDGED:
            record[related_column] = ""

    return clear_unjudged_value


def _matches_packed(table: Table, options: ReadOptions) -> bool:
    column = table.find_column([options.labels_column or "categories"])
    if not column or "unknown" in table.columns:
        return False
    cells = [cell for record in _read_sample(table) if (cell := record[column].strip())]
    # Every cell lists the same classes, unlike a list of names such as `zone-1;level-2`.
    return (
        all(map(_PACKED_CELL.fullmatch, cells))
        and len({re.sub(r"-\d", "", cell) for cell in cells}) == 1
        and any("-0" in cell for cell in cells)
    )


def _configure_packed(table: Table, layout: Layout, options: ReadOptions) -> RecordConverter:
    column = layout.roles["labels"] = table.find_column([options.labels_column or "categories"])
    layout.columns = [*layout.columns, "unknown"]

    def unpack_classes(record: dict[str, Any]) -> None:
        if not (cell := record[column].strip()):
            return
        if not _PACKED_CELL.fullmatch(cell):
            raise RowError(f"The labels {format_value(cell)} are not written as “water-1;food-0”.")
        items = cell.split(";")
        record[column] = [item[:-2] for item in items if item[-1] == "1"] or NO_CLASS_LABEL
        record["unknown"] = [item[:-2] for item in items if item[-1] == "2"]

    return unpack_classes


FIGURE_EIGHT = TableSchema(
    "Figure Eight", lambda table, options: len(_find_class_columns(table)) > 1, _configure_columns
)
FIGURE_EIGHT_PACKED = TableSchema("Figure Eight", _matches_packed, _configure_packed)
