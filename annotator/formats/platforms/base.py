"""The interfaces that the platform modules implement, and type-checked accessors for untrusted JSON."""

import hashlib
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

from annotator.formats.cells import to_text
from annotator.formats.layout import ReadOptions
from annotator.formats.rows import Deletion, Edit, EditedFields, InvalidRow, Notice, Record, RowError
from annotator.formats.sources import Source
from annotator.formats.times import parse_time

type JsonObject = dict[str, Any]
type RecordEvent = Record | InvalidRow | Deletion

# Keys that whoever collected the posts may have added to them.
ANNOTATION_KEYS = ("label", "labels", "class", "split", "unknown")


@dataclass
class Context:
    """The state of one pass over a file or stream."""

    options: ReadOptions
    # Returns the first JSON values of the file, or none for a stream.
    read_sample: Callable[[], Iterable[Any]] = tuple
    # The files of the same archive.
    siblings: Sequence[Source] = ()
    line: int = 0
    platform_names: set[str] = field(default_factory=set)
    notice_counts: Counter[Notice] = field(default_factory=Counter)
    # What each platform has derived from the whole file, by a key of its choice.
    cache: dict[str, Any] = field(default_factory=dict)

    def count_notice(self, subject: str, option: str = "") -> None:
        """Count one occurrence of `subject`, which the user sees as "`subject`: count."."""
        self.notice_counts[Notice(subject, option)] += 1

    @property
    def notices(self) -> list[Notice]:
        """Return what this pass has skipped or assumed so far, with counts."""
        # The copy is atomic, and a stream is counted in another thread.
        counts = dict(self.notice_counts)
        return [replace(notice, text=f"{notice.text}: {count:,}.") for notice, count in counts.items()]


@dataclass(frozen=True, slots=True)
class Nested:
    """A JSON value inside another, whose own schema is still to be detected."""

    value: Any


type ParseResult = JsonObject | Nested | InvalidRow | Deletion


@dataclass(frozen=True)
class Platform:
    """One JSON schema. `parse` yields a flat record for each post in an object, and may raise `RowError`."""

    name: str
    # `matches` is called only for an object with one of these keys, which keeps plain records fast.
    marker_keys: tuple[str, ...]
    matches: Callable[[JsonObject], bool]
    parse: Callable[[JsonObject, Context], Iterable[ParseResult]]


@dataclass(frozen=True)
class LabellingTool:
    """A tool whose flat exports, JSON or tabular, add bookkeeping columns that `clean_record` removes."""

    name: str
    marker_keys: tuple[str, ...]
    matches: Callable[[JsonObject], bool]
    clean_record: Callable[[JsonObject], JsonObject]


@dataclass(frozen=True)
class DocumentFormat:
    """A text format other than JSON and tables.

    `matches` takes the start of the text. `iter_records` takes the source and its encoding.
    """

    name: str
    matches: Callable[[str], bool]
    iter_records: Callable[[Source, str, Context], Iterator[RecordEvent]]


def drop_keys(record: JsonObject, keys: Container[str]) -> JsonObject:
    return {key: value for key, value in record.items() if key not in keys}


def select_keys(record: JsonObject, keys: Iterable[str]) -> JsonObject:
    return {key: record[key] for key in keys if key in record}


def select_scalars(record: JsonObject) -> JsonObject:
    return {key: value for key, value in record.items() if isinstance(value, str | int | float)}


def get_object(value: JsonObject, *keys: str) -> JsonObject:
    """Return the object at the path `keys` in `value`, or an empty one if there is none."""
    for key in keys:
        child = value.get(key)
        if not isinstance(child, dict):
            return {}
        value = child
    return value


def get_list(value: JsonObject, key: str) -> list[Any]:
    """Return `value[key]` if it is a list, and otherwise an empty one."""
    children = value.get(key)
    return children if isinstance(children, list) else []


def get_objects(value: JsonObject, key: str) -> list[JsonObject]:
    """Return the objects in the list `value[key]`."""
    return [item for item in get_list(value, key) if isinstance(item, dict)]


def get_string(value: JsonObject, key: str) -> str:
    """Return `value[key]` if it is a string, and otherwise an empty one."""
    text = value.get(key)
    return text if isinstance(text, str) else ""


def join_paragraphs(paragraphs: Iterable[str]) -> str:
    return "\n\n".join(paragraph for paragraph in paragraphs if paragraph.strip())


def parse_optional_time(value: Any) -> datetime | None:
    """Return `value` as a datetime, in UTC unless it has an offset, or None if it is not a time."""
    try:
        return parse_time(value, UTC)
    except RowError:
        return None


def mark_edited(record: JsonObject, edit_time: Any) -> JsonObject:
    """Return `record`, marked as an author's edit if `edit_time` is set."""
    return EditedFields(record, Edit(parse_optional_time(edit_time))) if edit_time else record


def build_content_id(prefix: str, *values: Any) -> str:
    """Return a stable id for a post that has none. It does not reveal `values`, such as a phone number."""
    content = "\0".join(map(to_text, values)).encode(errors="replace")
    return f"{prefix}-{hashlib.blake2b(content, digest_size=10).hexdigest()}"
