"""Column roles: their default names, the options that override them, and the inferred layout."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from annotator.formats.labels import LABEL_SEPARATOR
from annotator.formats.rows import FormatError, Notice
from annotator.formats.tables import find_column

NO_COLUMN = "none"
COLUMN_ALIASES = {
    "text": (
        *("text", "full_text", "tweet_text", "tweet", "tweet_content", "message", "message_text", "content"),
        *("raw_content", "body", "post", "post_text", "tweets", "sms", "texte", "texto", "testo"),
    ),
    "id": ("tweet_id", "status_id", "id_str", "post_id", "message_id", "source_id", "id", "item_id"),
    "labels": ("labels", "label", "class_label", "classes", "class", "categories", "category", "target"),
    "time": (
        *("posted_at", "created_at", "timestamp", "datetime", "tweet_time", "tweet_created_at", "tweet_date"),
        *("date", "time", "created", "posted", "published_at", "timestamp_ms"),
        *("created_utc", "created_at_utc", "timestamp_utc", "datetime_utc", "date_utc", "time_utc"),
    ),
    "author": ("author", "screen_name", "username", "user_screen_name", "author_username", "handle", "user"),
    "split": ("split",),
    "unknown": ("unknown",),
}
# The export column that names the classes of a label that is only a no for some.
NEGATIVES_COLUMN = "not_labels"
# Export columns that get no role on import, and are not metadata.
MACHINE_COLUMNS = frozenset(
    {"label_source", "self_labels", "predictions", "scores", "marks", NEGATIVES_COLUMN}
)
# Computed fields of a JSON export. Other files use such names too, so only an export's are ignored.
DERIVED_COLUMNS = ("urgency", "places")
SCORE_PREFIX, MARK_PREFIX = "score:", "mark:"
MACHINE_PREFIXES = (SCORE_PREFIX, MARK_PREFIX)


@dataclass(frozen=True)
class ReadOptions:
    """Overrides for layout inference. An empty field is inferred; a column may also be `NO_COLUMN`."""

    format: str = ""
    encoding: str = ""
    delimiter: str = ""
    sheet: str = ""
    no_header: bool = False
    text_column: str = ""
    id_column: str = ""
    labels_column: str = ""
    class_columns: Sequence[str] = ()
    label_separator: str = ""
    minus_one_is_class: bool = False
    time_column: str = ""
    date_order: str = ""
    time_zone: str = ""
    author_column: str = ""
    split_column: str = ""
    # The project's existing classes, which guide inference and set the spelling of labels.
    classes: Sequence[str] = ()

    def __post_init__(self) -> None:
        if len(self.delimiter) > 1 or self.delimiter in ('"', "\r", "\n"):
            raise FormatError("The delimiter must be one character, and not a quote.", "delimiter")

    def get_column(self, role: str) -> str:
        return getattr(self, f"{role}_column", "")


@dataclass
class Layout:
    """The inferred structure of one table or JSON file."""

    name: str
    format: str
    columns: list[str]
    encoding: str = ""
    delimiter: str = ""
    # The column assigned to each role. Roles are the keys of `COLUMN_ALIASES`.
    roles: dict[str, str] = field(default_factory=dict)
    class_columns: list[str] = field(default_factory=list)
    empty_is_no: bool = False
    # The column with the time of day, if it is separate from the date.
    time_of_day_column: str = ""
    # The column with each row's UTC offset or time zone.
    time_zone_column: str = ""
    # The columns whose times are in UTC although they have no offset.
    utc_columns: list[str] = field(default_factory=list)
    label_separator: str = LABEL_SEPARATOR
    # The format states `label_separator`, so it is not inferred.
    is_separator_declared: bool = False
    # scikit-learn and Hugging Face mark unlabelled rows with -1.
    minus_one_is_unlabelled: bool = False
    # The text may have Twitter's `&amp;`, `&lt;` and `&gt;`.
    has_escaped_text: bool = False
    date_order: str = ""
    has_float_ids: bool = False
    # The file has ids and labels but no text, so it labels tweets that are already stored.
    labels_only: bool = False
    notices: list[Notice] = field(default_factory=list)

    @property
    def is_export(self) -> bool:
        return "label_source" in self.columns

    @property
    def metadata_columns(self) -> list[str]:
        assigned_columns = {
            *self.roles.values(),
            *self.class_columns,
            self.time_of_day_column,
            self.time_zone_column,
            *MACHINE_COLUMNS,
            *(DERIVED_COLUMNS if "label_source" in self.columns and "marks" in self.columns else ()),
        }
        return [
            name
            for name in self.columns
            if name not in assigned_columns and not name.startswith(MACHINE_PREFIXES)
        ]


def get_header_aliases(options: ReadOptions) -> dict[str, Sequence[str]]:
    """Return the column names that identify a header row, by role, including those in `options`."""
    return {
        role: (*aliases, options.get_column(role)) if options.get_column(role) else aliases
        for role, aliases in COLUMN_ALIASES.items()
    }


def assign_column_roles(layout: Layout, options: ReadOptions, columns: Sequence[str]) -> None:
    """Assign each unassigned role in `layout` the column named in `options`, or an alias among `columns`."""
    explicit_columns = {
        role: find_column(layout.columns, [options.get_column(role)])
        for role in COLUMN_ALIASES
        if options.get_column(role)
    }
    # An option overrides the role that the format declares, and takes its column from any other role.
    for role, column in list(layout.roles.items()):
        if role in explicit_columns or column in explicit_columns.values():
            del layout.roles[role]
    layout.roles |= {role: column for role, column in explicit_columns.items() if column}
    for role, aliases in COLUMN_ALIASES.items():
        unassigned_columns = [
            name for name in columns if name not in (*layout.roles.values(), *options.class_columns)
        ]
        if (
            role not in layout.roles
            and role not in explicit_columns
            and (column := find_column(unassigned_columns, aliases))
        ):
            layout.roles[role] = column
