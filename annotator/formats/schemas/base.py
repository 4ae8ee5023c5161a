"""The interface that each table schema implements."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from annotator.formats.layout import Layout, ReadOptions
from annotator.formats.tables import Table

# Changes a record in place. It may raise `RowError`.
type RecordConverter = Callable[[dict[str, Any]], None]


@dataclass(frozen=True)
class TableSchema:
    """A tool's or a standard's table, whose format states what its columns hold."""

    name: str
    matches: Callable[[Table, ReadOptions], bool]
    # Sets in the layout what the format states; options override it, and inference completes it.
    configure: Callable[[Table, Layout, ReadOptions], RecordConverter | None]


def declare_roles(table: Table, layout: Layout, **aliases_by_role: tuple[str, ...]) -> None:
    """Assign each role the first of its aliases that `table` has."""
    for role, aliases in aliases_by_role.items():
        if (column := table.find_column(aliases)) and column not in layout.roles.values():
            layout.roles[role] = column
