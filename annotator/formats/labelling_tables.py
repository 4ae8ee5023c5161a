"""Read the tabular exports of labelling tools."""

from collections.abc import Callable, Iterator

from annotator.formats.layout import Layout
from annotator.formats.platforms import LABELLING_TOOL_KEYS, detect_labelling_tool
from annotator.formats.platforms.base import RecordEvent
from annotator.formats.platforms.label_studio import LABEL_STUDIO, VOTE_COLUMNS, merge_annotator_rows
from annotator.formats.rows import Notice

type RecordSource = Callable[[], Iterator[RecordEvent]]


def apply_labelling_tool(iter_records: RecordSource, layout: Layout) -> RecordSource | None:
    """Return the cleaned records and update `layout` if they are a labelling tool's export, or else None."""
    if LABELLING_TOOL_KEYS.isdisjoint(layout.columns) or "labels" in layout.columns:
        return None
    first_record = next((record[1] for record in iter_records() if isinstance(record, tuple)), {})
    if not (tool := detect_labelling_tool(dict.fromkeys(layout.columns, "") | first_record)):
        return None
    columns = list(tool.clean_record(dict.fromkeys(layout.columns, "?")))
    # "Comments" is a common column name, so an export must also have `id` and `text`.
    if not {"id", "text"} <= set(columns):
        return None
    if tool is LABEL_STUDIO:
        columns += [name for name in VOTE_COLUMNS if name not in columns]
    layout.format, layout.columns = f"{tool.name} {layout.format}", columns

    def report_notice(subject: str) -> None:
        if (notice := Notice(f"The file has {subject[0].lower()}{subject[1:]}.")) not in layout.notices:
            layout.notices.append(notice)

    def iter_cleaned_records() -> Iterator[RecordEvent]:
        records = (
            (record[0], tool.clean_record(record[1])) if isinstance(record, tuple) else record
            for record in iter_records()
        )
        return merge_annotator_rows(records, report_notice) if tool is LABEL_STUDIO else records

    return iter_cleaned_records
