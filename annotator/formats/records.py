"""Convert a record to a `Row`, using its file's layout."""

import json
import re
import time
from datetime import UTC, datetime
from typing import Any

from annotator.formats import limits
from annotator.formats.cells import (
    MISSING_VALUES,
    format_value,
    sanitize_json,
    sanitize_text,
    to_text,
    unescape_entities,
)
from annotator.formats.delimited import make_excerpt
from annotator.formats.labels import LabelParser, Labels, parse_flag
from annotator.formats.layout import (
    COLUMN_ALIASES,
    NEGATIVES_COLUMN,
    Layout,
    ReadOptions,
    assign_column_roles,
)
from annotator.formats.platforms.base import parse_optional_time
from annotator.formats.rows import EditedFields, InvalidRow, Row, RowError
from annotator.formats.tables import find_column, format_csv_row
from annotator.formats.times import (
    get_time_zone,
    infer_date_order,
    parse_snowflake_time,
    parse_time,
    parse_time_zone,
)

HUMAN_SOURCES = ("human", "confirmed", "corrected")
_SPLIT_ALIASES = {
    **dict.fromkeys((*MISSING_VALUES, "unlabelled", "unlabeled", "pool"), ""),
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "valid", "val", "dev"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}
# `category` and the like may mean something else in the records that have no labels.
_INTERCHANGEABLE_KEYS = {
    **{role: COLUMN_ALIASES[role] for role in ("text", "id", "time", "author")},
    "labels": ("labels", "label"),
}
# Notations that stop a spreadsheet from rounding an id: '123', '123 and ="123".
_ESCAPED_ID = re.compile(r"""'(\d+)'?|="(\d+)\"""")
_ROUNDED_ID = re.compile(r"\d(?:[.,]\d+)?[eE]\+\d+")


class RowParser:
    """Parses the records of one file. If `is_json` is true, they may differ in their keys and value types."""

    def __init__(self, layout: Layout, options: ReadOptions, *, is_json: bool) -> None:
        self.layout, self.options, self.is_json = layout, options, is_json
        self.time_zone = get_time_zone(options.time_zone)
        if layout.roles.get("time") in layout.utc_columns:
            self.time_zone = UTC
        self.label_parser = LabelParser(
            layout.label_separator,
            options.classes,
            is_export=layout.is_export,
            is_separator_inferred=not (options.label_separator or layout.is_separator_declared),
            minus_one_notices=layout.notices if layout.minus_one_is_unlabelled else None,
        )
        self.seen_columns = set(layout.columns)
        self.metadata_columns = layout.metadata_columns
        self.alternate_keys = self._find_alternate_keys() if is_json else []
        self.max_timestamp = time.time() + 86400

    def parse_record(self, line: int, record: dict[str, Any]) -> Row | InvalidRow:
        source_id = ""
        edit = record.edit if isinstance(record, EditedFields) else None
        try:
            if self.is_json:
                record = sanitize_json(record)
                self._register_new_columns(record)
                if self.alternate_keys:
                    self._rename_alternate_keys(record)
            source_id = self._parse_id(record.get(self.layout.roles.get("id", "")))
            row = self._build_row(line, record, source_id)
        except RowError as error:
            return InvalidRow(line, str(error), self._format_raw_record(record), source_id)
        row.edit = edit
        return row

    def _format_raw_record(self, record: dict[str, Any]) -> str:
        try:
            return (
                make_excerpt(to_text(record))
                if self.is_json
                else format_csv_row(list(map(to_text, record.values())))
            )
        except RecursionError:
            return ""

    def _register_new_columns(self, record: dict[str, Any]) -> None:
        """Add the unseen keys of `record` to the layout. An optional key may first appear on any line."""
        if record.keys() <= self.seen_columns:
            return
        if len(self.seen_columns | record.keys()) > limits.MAX_COLUMNS:
            raise RowError(f"With this row the file has more than {limits.MAX_COLUMNS:,} different keys.")
        new_columns = [key for key in record if key not in self.seen_columns]
        self.seen_columns.update(new_columns)
        self.layout.columns += new_columns
        assign_column_roles(self.layout, self.options, new_columns)
        self.metadata_columns = self.layout.metadata_columns
        self.alternate_keys = self._find_alternate_keys()

    def _find_alternate_keys(self) -> list[tuple[str, str]]:
        """Return (assigned key, alternate key) pairs, for a file that merges the records of several tools."""
        return [
            (self.layout.roles[role], key)
            for role, aliases in _INTERCHANGEABLE_KEYS.items()
            if find_column([self.layout.roles.get(role, "")], aliases) and not self.options.get_column(role)
            for alias in aliases
            if (key := find_column(self.metadata_columns, [alias]))
        ]

    def _rename_alternate_keys(self, record: dict[str, Any]) -> None:
        for assigned_key, key in self.alternate_keys:
            if assigned_key not in record and key in record:
                is_time_key = assigned_key == self.layout.roles.get("time")
                # A key such as `time` may hold something else, and then stays metadata.
                if not is_time_key or infer_date_order(record[key]) or parse_optional_time(record[key]):
                    record[assigned_key] = record.pop(key)

    def _build_row(self, line: int, record: dict[str, Any], source_id: str) -> Row:
        roles = self.layout.roles
        row = Row(line, "", source_id)
        if "text" in roles or not source_id or not self.layout.labels_only:
            row.text = _parse_text(record.get(roles.get("text", "")))
            if "&" in row.text and self.layout.has_escaped_text:
                row.text, row.escaped_text = unescape_entities(row.text), row.text
        if "labels" in roles or "unknown" in roles or self.layout.class_columns:
            flags = record.get(roles.get("labels", ""))
            if isinstance(flags, dict) and "choices" not in flags:
                row.labels = self.label_parser.parse_flags(flags, empty_is_no=True)[0]
                negative_flags = {name: True for name, flag in flags.items() if parse_flag(flag) is False}
                row.negatives = self.label_parser.parse_flags(negative_flags, empty_is_no=True)[0] or ()
            else:
                row.labels, row.unknown = self._parse_labels(record)
                if not row.labels and row.unknown:
                    row.negatives = self.label_parser.parse_labels(record.get(NEGATIVES_COLUMN))
        if "split" in roles and (split := record.get(roles["split"])):
            row.split = _parse_split(split)
        if "time" in roles and (time_value := record.get(roles["time"])):
            row.posted_at = self._parse_time(time_value, record, source_id)
        if row.posted_at is None:
            row.posted_at = parse_snowflake_time(source_id, self.max_timestamp)
        if "author" in roles and (author := record.get(roles["author"])):
            row.author = _parse_author(author)
        if self.metadata_columns:
            row.metadata = self._extract_metadata(record)
        return row

    def _parse_time(self, value: Any, record: dict[str, Any], source_id: str) -> datetime | None:
        layout, time_zone = self.layout, self.time_zone
        if layout.time_of_day_column:
            value = f"{value} {to_text(record.get(layout.time_of_day_column))}"
        if layout.time_zone_column:
            zone_name = to_text(record.get(layout.time_zone_column)).strip()
            if row_time_zone := parse_time_zone(zone_name):
                time_zone = row_time_zone
            elif zone_name.casefold() not in MISSING_VALUES:
                raise RowError(
                    f"The time zone {format_value(zone_name)} is not understood. Write it as +05:30."
                )
        return parse_time(value, time_zone, layout.date_order, source_id)

    def _parse_id(self, value: Any) -> str:
        if isinstance(value, str) and value.isdigit() and len(value) <= limits.MAX_ID_LENGTH:
            return value
        if isinstance(value, dict | list):
            raise RowError("The id is neither text nor a number.")
        if isinstance(value, float) and value.is_integer():
            value = int(value) if abs(value) < 2**53 else f"{value:E}"
        text = to_text(value).strip()
        if match := _ESCAPED_ID.fullmatch(text):
            return self._parse_id(match[1] or match[2])
        if _ROUNDED_ID.fullmatch(text):
            raise RowError(
                f"The id {text} has lost digits, as long numbers do in a spreadsheet. "
                "Save the ids as text, or choose no id column."
            )
        if len(text) > limits.MAX_ID_LENGTH:
            raise RowError(f"The id is over {limits.MAX_ID_LENGTH} characters.")
        return text.removesuffix(".0") if self.layout.has_float_ids else text

    def _parse_labels(self, record: dict[str, Any]) -> tuple[Labels | None, Labels]:
        layout = self.layout
        if layout.class_columns:
            flags = {column: record.get(column) for column in layout.class_columns}
            return self.label_parser.parse_flags(flags, empty_is_no=layout.empty_is_no)
        value = record.get(layout.roles.get("labels", ""))
        has_human_source = record.get("label_source") in HUMAN_SOURCES
        # Outside Upwell's exports, an empty list does not distinguish "no class" from "unlabelled".
        is_explicit_no_class = value == [] and layout.roles["labels"] == "labels" and has_human_source
        labels = () if is_explicit_no_class else self.label_parser.parse_labels(value)
        if (labels is None and not has_human_source) or "unknown" not in layout.roles:
            return labels, ()
        unknown = self.label_parser.parse_labels(record.get(layout.roles["unknown"])) or ()
        if labels is None:
            # An export leaves `labels` empty if the label is only a no for the classes outside `unknown`.
            return ((), unknown) if unknown else (None, ())
        return labels, tuple(name for name in unknown if name not in labels)

    def _extract_metadata(self, record: dict[str, Any]) -> dict[str, Any]:
        metadata = {
            name: value for name in self.metadata_columns if (value := record.get(name)) not in (None, "")
        }
        if not metadata:
            return metadata
        if (nested_metadata := _parse_json_object(metadata.get("metadata"))) is not None:
            del metadata["metadata"]
            metadata = nested_metadata | metadata
        total_length = sum(len(name) + len(to_text(value)) for name, value in metadata.items())
        if total_length > limits.MAX_METADATA_LENGTH:
            raise RowError(f"Its other columns hold over {limits.MAX_METADATA_LENGTH:,} characters.")
        return metadata


def _parse_json_object(value: Any) -> dict[str, Any] | None:
    if isinstance(value, str) and value.startswith("{"):
        try:
            value = sanitize_json(json.loads(value, parse_constant=lambda _: None))
        except ValueError, RecursionError:
            return None
    return value if isinstance(value, dict) else None


def _parse_text(value: Any) -> str:
    if not isinstance(value, str):
        if isinstance(value, dict | list):
            raise RowError("The text is a list or an object, not text.")
        value = to_text(value)
    if not value or value.isspace():
        raise RowError("It has no text.")
    if len(value) > limits.MAX_TEXT_LENGTH:
        raise RowError(f"The text is over {limits.MAX_TEXT_LENGTH:,} characters.")
    return value


def _parse_split(value: Any) -> str:
    split = _SPLIT_ALIASES.get(to_text(value).strip().casefold())
    if split is None:
        raise RowError(f"The split {format_value(value)} is not train, validation or test.")
    return split


def _parse_author(value: Any) -> str:
    if isinstance(value, dict):
        value = value.get(find_column(list(value), ("screen_name", "username", "handle", "acct", "name")))
    author = sanitize_text(to_text(value)).strip()
    if len(author) > limits.MAX_AUTHOR_LENGTH:
        raise RowError(f"The author is over {limits.MAX_AUTHOR_LENGTH} characters.")
    return author
