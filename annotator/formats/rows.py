"""The result and exception types of all readers."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any


@dataclass(frozen=True, slots=True)
class Edit:
    """Marks a `Row` as its author's revision of a post, which may or may not be stored already."""

    # None if the platform does not state the time.
    edited_at: datetime | None = None
    # The ids of the earlier versions, oldest first, where each edit gets a new id, as on X.
    previous_ids: tuple[str, ...] = ()


@dataclass(slots=True)
class Row:
    """One tweet parsed from a file."""

    line: int
    text: str
    source_id: str = ""
    posted_at: datetime | None = None
    author: str = ""
    # None means unlabelled; an empty tuple means that a person found no class.
    labels: tuple[str, ...] | None = None
    unknown: tuple[str, ...] = ()
    split: str = ""
    metadata: dict[str, Any] = field(default_factory=dict)
    edit: Edit | None = None
    # If set, a person judged only these classes and `labels`, so every other class is unknown.
    negatives: tuple[str, ...] | None = None
    # The text as the file has it, if `text` differs by unescaped entities. Generated ids derive from it.
    escaped_text: str = ""

    @property
    def class_names(self) -> tuple[str, ...]:
        """Return every class that the row names."""
        return (*(self.labels or ()), *self.unknown, *(self.negatives or ()))


@dataclass(frozen=True, slots=True)
class InvalidRow:
    """A rejected row, with the reason and its raw text."""

    line: int
    reason: str
    raw: str = ""
    source_id: str = ""


@dataclass(frozen=True, slots=True)
class FeedFailure(InvalidRow):
    """An error that the feed itself sent in place of a post, such as an expired token or a disconnect."""

    # The HTTP status that the error states or implies, such as 401 or 429.
    status_code: int | None = None


@dataclass(frozen=True, slots=True)
class Deletion:
    """An author's deletion of the post `source_id`, which may or may not be stored."""

    line: int
    source_id: str
    # The time of the post, if the platform states it.
    posted_at: datetime | None = None


@dataclass(frozen=True, slots=True)
class AccountDeletion(Deletion):
    """The deletion of an account: of every post whose id is `source_id`, a slash and a key."""


@dataclass(frozen=True, slots=True)
class Notice:
    """An assumption that the reader made, and the `ReadOptions` field that overrides it."""

    text: str
    option: str = ""

    def __str__(self) -> str:
        return f"{self.text} (--{self.option.replace('_', '-')})" if self.option else self.text


class FormatError(ValueError):
    """The whole file is unreadable. `option` names the `ReadOptions` field that may fix it."""

    def __init__(self, text: str, option: str = "") -> None:
        self.notice = Notice(text, option)
        super().__init__(str(self.notice))


class RowError(ValueError):
    """One row is invalid; the other rows can still be read."""


# A row before column roles are applied: (line number, values by column name).
type Record = tuple[int, dict[str, Any]]
# What a reader yields for each record.
type ReadResult = Row | InvalidRow | Deletion


class EditedFields(dict[str, Any]):
    """The values of a `Record` whose `Row` gets `edit`."""

    def __init__(self, fields: dict[str, Any], edit: Edit) -> None:
        super().__init__(fields)
        self.edit = edit
