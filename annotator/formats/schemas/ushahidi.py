"""Ushahidi's CSV exports: the reports of version 2, and the posts of version 3 and later."""

from typing import Any

from annotator.formats.layout import Layout, ReadOptions
from annotator.formats.schemas.base import RecordConverter, TableSchema, declare_roles
from annotator.formats.tables import Table

_SIGNATURES = (
    ("incident title", "incident date"),
    ("incident date", "approved", "verified"),
    ("post id", "post status", "survey"),
)


def _matches(table: Table, options: ReadOptions) -> bool:
    return any(all(table.find_column([name]) for name in names) for names in _SIGNATURES)


def _configure(table: Table, layout: Layout, options: ReadOptions) -> RecordConverter | None:
    title_column = table.find_column(["incident title", "title"])
    declare_roles(
        table,
        layout,
        text=("description", "unstructured description", "content", "incident title", "title"),
        id=("post id", "serial", "#", "id"),
        time=("incident date", "post date (UTC)", "created (UTC)"),
        labels=("category", "categories"),
    )
    # A bilingual category contains "|", as in "Eau | Water".
    layout.label_separator, layout.is_separator_declared = ",", True
    if options.text_column or not title_column:
        return None
    text_column = layout.roles["text"]

    def fill_text_from_title(record: dict[str, Any]) -> None:
        if not record[text_column].strip():
            record[text_column] = record[title_column]

    return fill_text_from_title


USHAHIDI = TableSchema("Ushahidi", _matches, _configure)
