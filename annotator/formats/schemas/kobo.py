"""KoboToolbox's CSV and xlsx exports, whose columns are named `group/question` and `question/choice`."""

from collections.abc import Sequence
from typing import Any

from annotator.formats.labels import parse_flag
from annotator.formats.layout import COLUMN_ALIASES, Layout, ReadOptions
from annotator.formats.schemas.base import RecordConverter, TableSchema, declare_roles
from annotator.formats.tables import Table, find_column


def _find_question(columns: Sequence[str], aliases: Sequence[str]) -> str:
    """Return the column that matches `aliases` once its groups are removed, or ""."""
    # A choice such as `needs/class` is no question.
    questions = {name.rpartition("/")[2]: name for name in columns if name.rpartition("/")[0] not in columns}
    return questions.get(find_column(list(questions), aliases), "")


def _configure(table: Table, layout: Layout, options: ReadOptions) -> RecordConverter | None:
    declare_roles(table, layout, id=("_id", "_uuid"), time=("_submission_time",), author=("_submitted_by",))
    layout.utc_columns.append("_submission_time")
    for role in ("text", "labels"):
        if column := _find_question(table.columns, COLUMN_ALIASES[role]):
            layout.roles[role] = column
    question = (
        find_column(table.columns, [options.labels_column])
        if options.labels_column
        else layout.roles.get("labels", "")
    )
    prefix = f"{question}/"
    if not question or not (choice_columns := [name for name in table.columns if name.startswith(prefix)]):
        return None

    # The question's own cell joins the choices with spaces, which their names may also contain.
    def collect_choices(record: dict[str, Any]) -> None:
        record[question] = [name.removeprefix(prefix) for name in choice_columns if parse_flag(record[name])]

    return collect_choices


KOBO = TableSchema(
    "KoboToolbox", lambda table, options: {"_uuid", "_submission_time"} <= set(table.columns), _configure
)
