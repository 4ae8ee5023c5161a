"""Address the nested fields of JSON records by dotted paths, such as `payload.message.body`."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from annotator.formats import limits
from annotator.formats.layout import COLUMN_ALIASES, ReadOptions
from annotator.formats.platforms import iter_json_records
from annotator.formats.platforms.base import Context, JsonObject, RecordEvent
from annotator.formats.rows import EditedFields


def iter_fields(record: JsonObject, prefix: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    """Yield (path, value) for each value in `record`, at any depth, that is not an object."""
    for key, value in record.items():
        if not isinstance(value, dict):
            yield prefix + key, value
        elif depth < limits.MAX_NESTING_DEPTH:
            yield from iter_fields(value, f"{prefix}{key}.", depth + 1)


def get_option_paths(options: ReadOptions) -> list[str]:
    """Return the columns in `options` that may be paths."""
    columns = (*map(options.get_column, COLUMN_ALIASES), *options.class_columns)
    return [column for column in columns if "." in column]


def _pop_path(record: JsonObject, path: str, depth: int = 0) -> list[Any]:
    """Remove the value at `path` and return it in a list, which is empty if there is none.

    The objects on the path are replaced with copies. A key may itself contain dots.
    """
    if path in record:
        return [record.pop(path)]
    for key, child in record.items() if depth < limits.MAX_NESTING_DEPTH else ():
        if isinstance(child, dict) and path.startswith(f"{key}."):
            child = dict(child)
            if values := _pop_path(child, path[len(key) + 1 :], depth + 1):
                record[key] = child
                if not child:
                    del record[key]
                return values
    return []


def extract_paths(events: Iterable[RecordEvent], paths: Sequence[str]) -> Iterator[RecordEvent]:
    """Yield `events`, with the value at each of `paths` moved to a top-level key named by its path."""
    for event in events:
        if isinstance(event, tuple):
            line, fields = event
            record = EditedFields(fields, fields.edit) if isinstance(fields, EditedFields) else dict(fields)
            for path in paths:
                for value in _pop_path(record, path):
                    record[path] = value
            event = line, record
        yield event


def expand_lists(events: Iterable[RecordEvent], path: str, context: Context) -> Iterator[RecordEvent]:
    """Yield `events`, with each record that has a list at `path` replaced by the records in that list."""
    for event in events:
        if isinstance(event, tuple) and isinstance(items := dict(iter_fields(event[1])).get(path), list):
            yield from iter_json_records([(event[0], items)], context)
        else:
            yield event
