"""Tables with a row of HXL hashtags below, or in place of, the header."""

from annotator.formats.layout import COLUMN_ALIASES, Layout, ReadOptions
from annotator.formats.schemas.base import TableSchema, declare_roles
from annotator.formats.tables import Table


def _configure(table: Table, layout: Layout, options: ReadOptions) -> None:
    # No hashtag says that a column holds labels, so that is left to the header and the options.
    declare_roles(
        table,
        layout,
        text=("#description+text", "#description+message", *COLUMN_ALIASES["text"], "#description"),
        id=("#meta+id", "#event+id", "#event+code"),
        time=("#date+posted", "#date+reported", *COLUMN_ALIASES["time"], "#date"),
        author=("#meta+author", "#contact+author"),
    )


HXL = TableSchema("HXL", lambda table, options: bool(table.tags), _configure)
