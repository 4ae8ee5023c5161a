"""Open structured documents, whose records may differ in their keys: JSON, event streams, XML and chats."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

from annotator.formats import limits
from annotator.formats.cells import format_value, format_values, sanitize_text
from annotator.formats.event_streams import is_event_stream, parse_event_stream
from annotator.formats.inference import infer_layout
from annotator.formats.jsonfiles import NumberedValue, detect_json_format, read_json
from annotator.formats.layout import COLUMN_ALIASES, Layout, ReadOptions
from annotator.formats.nested import expand_lists, extract_paths, get_option_paths, iter_fields
from annotator.formats.platforms import iter_json_records
from annotator.formats.platforms.base import Context, JsonObject, RecordEvent
from annotator.formats.platforms.doccano import DOCCANO
from annotator.formats.platforms.kobo import KOBO
from annotator.formats.platforms.label_studio import LABEL_STUDIO, merge_annotator_rows
from annotator.formats.platforms.markup import get_root_tag
from annotator.formats.platforms.rss import FEED
from annotator.formats.platforms.sms import SMS_BACKUP
from annotator.formats.platforms.twitter import TWITTER_V1
from annotator.formats.platforms.whatsapp import WHATSAPP
from annotator.formats.rows import Deletion, FormatError, InvalidRow, Notice
from annotator.formats.sources import Source, open_text, read_lines
from annotator.formats.tables import find_column

_DOCUMENT_FORMATS = (FEED, SMS_BACKUP, WHATSAPP)
# The tools whose fields the user names.
_USER_SCHEMA_PLATFORMS = (LABEL_STUDIO.name, DOCCANO.name, KOBO.name, TWITTER_V1.name)
_LABEL_OPTIONS = ("labels_column", "class_columns")
_HEAD_LENGTH = 64 * 1024
_SAMPLE_SIZE = 1000
# A JSON value may be a page of hundreds of posts, so the sample of values is smaller than that of records.
_VALUE_SAMPLE_SIZE = 200
_MAX_OFFERED_PATHS = 200
_UNREAD_FORMATS_BY_PREFIX = {
    "%PDF-": "a PDF document",
    "{\\rtf": "an RTF document",
    "BEGIN:V": "a vCard or iCalendar file",
    "%YAML": "a YAML file",
    **dict.fromkeys(("{'", "[{'"), "a Python literal"),
}
_UNREAD_FORMATS_BY_SUFFIX = {
    **dict.fromkeys((".yaml", ".yml"), "a YAML file"),
    **dict.fromkeys((".eml", ".mbox"), "an e-mail file"),
    ".toml": "a TOML file",
    ".sql": "an SQL script",
}


class Document:
    """One structured file. `parse` yields its records, and is called again for each pass."""

    def __init__(
        self, layout: Layout, context: Context, parse: Callable[[Context], Iterator[RecordEvent]]
    ) -> None:
        self.layout, self._context, self._parse = layout, context, parse
        self._paths = get_option_paths(context.options)
        self._list_path = ""

    @property
    def notices(self) -> list[Notice]:
        """Return the notices of the latest pass."""
        return self._context.notices

    def iter_records(self) -> Iterator[RecordEvent]:
        self._context = replace(self._context, notice_counts=Counter())
        events = self._parse(self._context)
        if self._list_path:
            events = expand_lists(events, self._list_path, self._context)
        if LABEL_STUDIO.name in self._context.platform_names:
            events = merge_annotator_rows(events, self._context.count_notice)
        return extract_paths(events, self._paths) if self._paths else events

    def infer_layout(self) -> None:
        """Complete `layout` from the first records. Its columns then include the paths of nested fields."""
        layout, options = self.layout, self._context.options
        sample = self._read_sample()
        if not sample:
            return
        if not _has_text_key(sample, options) and (list_path := _find_record_list(sample)):
            self._list_path = list_path
            layout.notices.append(Notice(f"The tweets are taken from the list {format_value(list_path)}."))
            sample = self._read_sample()
        platform_names = " and ".join(sorted(filter(None, self._context.platform_names)))
        layout.format = f"{platform_names} {layout.format}".strip()
        has_text_key = _has_text_key(sample, options)
        # A recognized platform's nested fields are offered only if its text is not among the others.
        is_recognized = platform_names and has_text_key and not self._paths
        nested_fields = {} if is_recognized else _get_nested_fields(sample)
        text_paths = [path for path, value in nested_fields.items() if isinstance(value, str)]
        if not has_text_key and not options.text_column and self._assign_nested_roles(sample, text_paths):
            sample = self._read_sample()
        keys = dict.fromkeys(sanitize_text(key) for record in sample for key in record)
        layout.columns = list(keys)[: limits.MAX_COLUMNS]
        try:
            infer_layout(layout, options, sample, self._iter_valid_records)
            # A lone object with nested fields is more likely a description of something than a post.
            if len(sample) == 1 and nested_fields and not (has_text_key or self._paths or layout.labels_only):
                raise FormatError(
                    f"Choose the field that holds the text: {format_values(layout.columns)}.", "text_column"
                )
        except FormatError as error:
            if error.notice.option != "text_column" or options.text_column or not text_paths:
                raise
            text_paths.sort(key=lambda path: -len(nested_fields[path].split()))
            fields = format_values(text_paths + layout.columns)
            raise FormatError(f"Choose the field that holds the text: {fields}.", "text_column") from error
        finally:
            capacity = min(_MAX_OFFERED_PATHS, (limits.MAX_COLUMNS - len(layout.columns)) // 2)
            layout.columns += [path for path in nested_fields if path not in keys][:capacity]
        if self._context.platform_names.isdisjoint(_USER_SCHEMA_PLATFORMS) and (
            platform_names and not find_column(layout.columns, COLUMN_ALIASES["labels"])
        ):
            # A platform's own fields are not labels, so they are not suggested as such.
            layout.notices[:] = [notice for notice in layout.notices if notice.option not in _LABEL_OPTIONS]

    def _iter_valid_records(self) -> Iterator[JsonObject]:
        return (event[1] for event in self.iter_records() if isinstance(event, tuple))

    def _read_sample(self) -> list[JsonObject]:
        """Return the first records. Raise `FormatError` if the file has neither records nor deletions."""
        sample: list[JsonObject] = []
        causes: list[str] = []
        has_deletions = False
        for event in self.iter_records():
            if isinstance(event, tuple):
                sample.append(event[1])
                if len(sample) == _SAMPLE_SIZE:
                    break
            elif isinstance(event, Deletion):
                has_deletions = True
            elif not causes:
                causes.append(f"Line {event.line}: {event.reason}")
        if not sample and not has_deletions:
            causes += [notice.text for notice in self.notices]
            raise FormatError(" ".join(["The file holds no tweet.", *causes]))
        return sample

    def _assign_nested_roles(self, sample: list[JsonObject], text_paths: list[str]) -> bool:
        """Assign roles to the only nested field that is named like a text, and to the fields beside it.

        Return whether there is such a field.
        """
        paths = [
            path for path in text_paths if find_column([path.rpartition(".")[2]], COLUMN_ALIASES["text"])
        ]
        if len(paths) != 1:
            return False
        parent = paths[0].rpartition(".")[0]
        split_paths = (path.rpartition(".") for path in _get_nested_fields(sample))
        sibling_keys = [key for path_parent, _, key in split_paths if path_parent == parent]
        self.layout.roles["text"] = paths[0]
        for role in ("id", "time", "author"):
            aliases = COLUMN_ALIASES[role]
            is_assigned = self._context.options.get_column(role) or find_column(list(sample[0]), aliases)
            if not is_assigned and (key := find_column(sibling_keys, aliases)):
                self.layout.roles[role] = f"{parent}.{key}"
        self._paths += self.layout.roles.values()
        self.layout.notices.append(
            Notice(f"The text is taken from the field {format_value(paths[0])}.", "text_column")
        )
        return True


def _has_text_key(records: Iterable[JsonObject], options: ReadOptions) -> bool:
    """Return whether any of `records` has a top-level string that `options` or its key marks as the text."""
    keys = {key for record in records for key, value in record.items() if isinstance(value, str)}
    return bool(
        find_column(list(keys), [options.text_column] if options.text_column else COLUMN_ALIASES["text"])
    )


def _get_nested_fields(sample: list[JsonObject]) -> dict[str, Any]:
    """Return the first value in `sample` of each nested field, by path."""
    fields: dict[str, Any] = {}
    for record in sample:
        objects = {key: value for key, value in record.items() if isinstance(value, dict)}
        for path, value in iter_fields(objects):
            if value is not None:
                fields.setdefault(sanitize_text(path), value)
    return fields


def _find_record_list(sample: list[JsonObject]) -> str:
    """Return the path of the list that holds the posts, if the records of `sample` only contain them."""
    lists = {
        path: value
        for path, value in iter_fields(sample[0])
        if isinstance(value, list) and value and isinstance(value[0], dict)
    }

    def has_text_field(path: str) -> bool:
        keys = [
            key.rpartition(".")[2] for key, value in iter_fields(lists[path][0]) if isinstance(value, str)
        ]
        return bool(find_column(keys, COLUMN_ALIASES["text"]))

    if len(sample) == 1:
        return max(lists, key=lambda path: (has_text_field(path), len(lists[path])), default="")
    # Records that have texts of their own are posts, and their lists hold something else, such as hashtags.
    if any(isinstance(value, str) and len(value.split()) >= 4 for _, value in iter_fields(sample[0])):
        return ""
    return max(filter(has_text_field, lists), key=lambda path: len(lists[path]), default="")


def open_document(
    source: Source, encoding: str, options: ReadOptions, siblings: Sequence[Source] = ()
) -> Document | None:
    """Return `source` as a `Document`, or None if it is a table or plain text.

    Raise `FormatError` for a structured format that is not read. `siblings` are the files of its archive.
    """
    if options.format not in ("", "json"):
        return None
    with open_text(source, encoding) as text:
        head = text.read(_HEAD_LENGTH)
    context = Context(options, siblings=siblings)
    if not options.format:
        for document_format in _DOCUMENT_FORMATS:
            if document_format.matches(head):
                layout = Layout(source.name, document_format.name, [], encoding)
                return Document(layout, context, partial(document_format.iter_records, source, encoding))
        _reject_unread_format(source, head)
    if is_event_stream(head):
        json_format = "event stream"
    elif not (json_format := detect_json_format(source, encoding)) and not options.format:
        return None

    def read_values() -> Iterator[NumberedValue | InvalidRow]:
        if json_format == "event stream":
            return parse_event_stream(read_lines(source, encoding), encoding)
        return read_json(source, encoding, json_format or "JSON Lines")

    layout = Layout(source.name, json_format or "JSON Lines", [], encoding)
    return open_json_values(layout, context, read_values)


def open_json_values(
    layout: Layout, context: Context, read_values: Callable[[], Iterator[NumberedValue | InvalidRow]]
) -> Document:
    """Return the `Document` of the JSON values that each call of `read_values` yields."""
    context.read_sample = lambda: (
        item[1] for item in islice(read_values(), _VALUE_SAMPLE_SIZE) if isinstance(item, tuple)
    )
    return Document(layout, context, lambda pass_context: iter_json_records(read_values(), pass_context))


def _reject_unread_format(source: Source, head: str) -> None:
    """Raise `FormatError` if `source` is structured text whose lines would be misread as tweets."""
    root_tag, content = get_root_tag(head), head.strip()
    if root_tag == "html" or content[:14].lower() == "<!doctype html":
        raise FormatError(
            "This is an HTML page, which is not read. If it is a Telegram export, export the chat as JSON."
        )
    # A tweet may start with a placeholder such as "<user>".
    if content.startswith(("<?xml", "<!DOCTYPE")) or (
        root_tag and (source.suffix == ".xml" or " xmlns" in head or content.endswith(f"</{root_tag}>"))
    ):
        raise FormatError(
            f"This is XML with the root element {format_value(root_tag)}. "
            "The XML formats that are read are RSS, Atom and SMS backups."
        )
    description = _UNREAD_FORMATS_BY_SUFFIX.get(source.suffix) or next(
        (name for prefix, name in _UNREAD_FORMATS_BY_PREFIX.items() if content.startswith(prefix)), ""
    )
    if description:
        raise FormatError(f"This is {description}, which is not read. Save its messages as CSV or JSON.")
