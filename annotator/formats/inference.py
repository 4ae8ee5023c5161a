"""Infer a file's layout from its values, where the column names are not sufficient."""

import re
from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timezone, tzinfo
from decimal import Decimal
from typing import Any

from annotator.formats.cells import (
    MISSING_VALUES,
    format_value,
    format_values,
    normalize_class_name,
    normalize_column_name,
    to_text,
)
from annotator.formats.labels import (
    LABEL_SEPARATOR,
    NO_CLASS_LABEL,
    infer_label_separator,
    parse_flag_values,
    parse_list,
)
from annotator.formats.layout import (
    COLUMN_ALIASES,
    NO_COLUMN,
    SCORE_PREFIX,
    Layout,
    ReadOptions,
    assign_column_roles,
)
from annotator.formats.platforms.label_studio import LABEL_STUDIO
from annotator.formats.rows import FormatError, Notice, RowError
from annotator.formats.tables import find_column
from annotator.formats.times import infer_date_order, parse_time, parse_time_zone, resolve_date_order

# Names of boolean columns that are metadata of a post, not classes.
_METADATA_FLAG_NAME = re.compile(
    r"^(is|has|in|user|n|num)[_ ]|^(is|has)[A-Z]|"
    r"(?i:count$|verified|retweet|favou?rite|like[sd]|repl(y|ies)|truncated|sensitive|quote|"
    r"^column \d|^unnamed|index)"
)
_LONG_ID = re.compile(r"""['="]*(\d{17,19})['"]?""")
_UTC_COLUMN_NAME = re.compile(r"(?i:[\W_](utc|gmt)\W?)$|[a-z](UTC|Utc)$")


def infer_layout(
    layout: Layout,
    options: ReadOptions,
    sample: list[dict[str, Any]],
    iter_all_records: Callable[[], Iterable[dict[str, Any]]],
) -> None:
    """Complete `layout` in place from `options` and `sample`, the first records.

    `iter_all_records` is called only for files with numeric dates, to determine their order.
    """

    def get_values(column: str) -> list[Any]:
        return [record[column] for record in sample if record.get(column) not in (None, "", [])]

    for role in COLUMN_ALIASES:
        if options.get_column(role) not in ("", NO_COLUMN):
            _require_column(layout, options.get_column(role), f"{role}_column")
    declared_labels_column = layout.roles.get("labels")
    declared_class_columns, layout.class_columns = layout.class_columns, []
    assign_column_roles(layout, options, layout.columns)
    _infer_time_column(layout, options, get_values, iter_all_records)
    if options.class_columns:
        layout.class_columns = [
            _require_column(layout, name, "class_columns") for name in options.class_columns
        ]
        layout.roles.pop("labels", None)
    elif not options.labels_column and not declared_labels_column:
        _infer_label_columns(layout, options, get_values, declared_class_columns)
    _infer_label_notation(layout, options, get_values)
    _infer_text_column(layout, options, get_values)
    ids = get_values(layout.roles.get("id", ""))
    layout.has_float_ids = not layout.is_export and all(
        to_text(value).endswith(".0") for value in ids or [""]
    )
    if not options.id_column:
        _check_id_precision(layout, ids)
    if layout.is_export:
        layout.has_escaped_text = False


def _check_id_precision(layout: Layout, ids: list[Any]) -> None:
    """Raise `FormatError` if most of the long `ids` are floating-point numbers padded with zeros.

    A spreadsheet keeps 15 digits and JavaScript at most 17. About one exact id in a hundred looks the same.
    """
    long_ids = {match[1] for value in ids if (match := _LONG_ID.fullmatch(to_text(value)))}
    rounded_ids = [id for id in long_ids if id[-1] == "0" and Decimal(repr(float(id))) == int(id)]
    if len(rounded_ids) < max(2, 0.75 * len(long_ids)):
        return
    cause = f"Ids such as {min(rounded_ids)} have lost their last digits, as long numbers do in a spreadsheet"
    if layout.is_export:
        # The project may have stored them like this, and its export has to import.
        layout.notices.append(Notice(f"{cause}.", "id_column"))
        return
    raise FormatError(
        f"{cause}, so they would not match the same tweets in another file. Save the ids as text, choose no "
        f"id column, or choose {format_value(layout.roles['id'])} to keep them as they are.",
        "id_column",
    )


def _require_column(layout: Layout, name: str, option: str) -> str:
    if column := find_column(layout.columns, [name]):
        return column
    raise FormatError(
        f"There is no column {format_value(name)}, only {format_values(layout.columns)}.", option
    )


def _is_free_text(values: list[Any]) -> bool:
    texts = [value for value in values if isinstance(value, str)]
    return len(set(texts)) > len(values) / 2 and sum(len(text.split()) for text in texts) >= 4 * len(values)


def _infer_text_column(layout: Layout, options: ReadOptions, get_values: Callable[[str], list[Any]]) -> None:
    if layout.is_export and not get_values(layout.roles.get("text", "")):
        # This export contains only ids.
        layout.roles.pop("text", None)
    if "text" in layout.roles:
        return
    if set(map(normalize_column_name, layout.columns)) == {"name", "description"}:
        raise FormatError("This looks like a file of classes, not of tweets.", "classes")
    candidate_columns = [] if options.text_column else layout.metadata_columns
    text_columns = [name for name in candidate_columns if _is_free_text(get_values(name))]
    if len(text_columns) == 1 and _is_free_text(text_columns):
        raise FormatError(
            f"The first row, with {format_value(text_columns[0])}, looks like a tweet, not a header.",
            "no_header",
        )
    if len(text_columns) == 1:
        layout.roles["text"] = text_columns[0]
        layout.notices.append(
            Notice(f"The text is taken from the column {format_value(text_columns[0])}.", "text_column")
        )
    elif not text_columns and "id" in layout.roles and ("labels" in layout.roles or layout.class_columns):
        layout.labels_only = True
    else:
        raise FormatError(
            f"Choose the column that holds the text: {format_values(layout.columns)}.", "text_column"
        )


def _infer_label_notation(
    layout: Layout, options: ReadOptions, get_values: Callable[[str], list[Any]]
) -> None:
    layout.minus_one_is_unlabelled = not (options.minus_one_is_class or layout.is_export)
    layout.empty_is_no = not any(
        False in parse_flag_values(get_values(name)) for name in layout.class_columns
    )
    cells = get_values(layout.roles.get("labels", ""))
    if _is_indicator_matrix(cells):
        del layout.roles["labels"]
        message = (
            f"The tweets go in unlabelled: {format_value(cells[0])} has a 1 or 0 for each class, but no "
            "names. Give each class a column of its own."
        )
        layout.notices.append(Notice(message, "class_columns"))
        return
    layout.label_separator = options.label_separator or layout.label_separator
    if (
        options.label_separator
        or layout.is_separator_declared
        or (layout.is_export and layout.format != "doccano table")
    ):
        return
    is_doccano = layout.format == "doccano table" and any("#" in cell for cell in cells)
    layout.label_separator = "#" if is_doccano else infer_label_separator(cells, options.classes)
    if layout.label_separator in ",#" and not is_doccano:
        message = f"Labels are split at each {format_value(layout.label_separator)}."
        layout.notices.append(Notice(message, "label_separator"))
    class_keys = set(map(normalize_class_name, options.classes))
    ambiguous_cells = [
        label_cell
        for label_cell in cells
        if isinstance(label_cell, str)
        and "," in label_cell
        and parse_list(label_cell) is None
        and normalize_class_name(label_cell) not in class_keys
    ]
    if (
        ambiguous_cells
        and layout.label_separator == LABEL_SEPARATOR
        and not any(LABEL_SEPARATOR in to_text(label_cell) for label_cell in cells)
    ):
        layout.notices.append(
            Notice(
                f"{format_value(ambiguous_cells[0])} is read as one class, not several.", "label_separator"
            )
        )


def _is_indicator_matrix(cells: list[Any]) -> bool:
    """Return whether `cells` are lists of 1 and 0 with one item per class, not lists of class names."""
    lists = (parse_list(cell.strip()) if isinstance(cell, str) else cell for cell in cells)
    lengths, has_repeated_item = set(), False
    for items in lists:
        if not isinstance(items, list) or not all(item in (0, 1) for item in items):
            return False
        lengths.add(len(items))
        has_repeated_item |= len(set(items)) < len(items)
    return len(lengths) == 1 and (has_repeated_item or lengths == {2})


def _infer_label_columns(
    layout: Layout,
    options: ReadOptions,
    get_values: Callable[[str], list[Any]],
    declared_class_columns: list[str],
) -> None:
    """Assign only the columns whose name, or whose format, says that they hold labels. Report the others."""

    def drop_label_column(reason: str) -> None:
        layout.roles.pop("labels", None)
        layout.notices.append(Notice(f"The tweets go in unlabelled: {reason}", "labels_column"))

    label_columns = [
        column for name in COLUMN_ALIASES["labels"] if (column := find_column(layout.columns, [name]))
    ]
    # Label Studio names the column after its labelling configuration, so the labels may be in another one.
    if (
        label_columns == ["label"]
        and layout.format.startswith(LABEL_STUDIO.name)
        and not layout.is_export
        and layout.metadata_columns
        and all(value == NO_CLASS_LABEL for value in get_values("label"))
    ):
        label_columns = []
    if (
        label_columns
        and not layout.is_export
        and any(name.startswith(SCORE_PREFIX) for name in layout.columns)
    ):
        drop_label_column("these labels are predictions. If a person has checked them, choose their column.")
    elif len(label_columns) > 1 and normalize_column_name(label_columns[0]) not in ("labels", "label"):
        drop_label_column(f"the labels could be in any of {format_values(label_columns)}. Choose one.")
    if label_columns or layout.is_export:
        return
    class_keys = set(map(normalize_class_name, options.classes))
    metadata_columns = layout.metadata_columns
    flag_columns = [name for name in metadata_columns if parse_flag_values(get_values(name))]
    class_candidates = [name for name in flag_columns if not _METADATA_FLAG_NAME.search(name)]
    if any(normalize_class_name(name) in class_keys for name in flag_columns):
        layout.class_columns = [name for name in metadata_columns if normalize_class_name(name) in class_keys]
        if ignored_columns := [name for name in class_candidates if name not in layout.class_columns]:
            layout.notices.append(
                Notice(f"Not read as classes: {format_values(ignored_columns)}.", "class_columns")
            )
        return
    if declared_class_columns:
        layout.class_columns = declared_class_columns
        return
    if len(class_candidates) > 1:
        names = format_values(class_candidates)
        message = f"The tweets go in unlabelled: if any of {names} are classes, choose them."
        layout.notices.append(Notice(message, "class_columns"))
        metadata_columns = [name for name in metadata_columns if name not in class_candidates]
    if label_candidates := [name for name in metadata_columns if _is_label_candidate(name, get_values(name))]:
        drop_label_column(f"if one of {format_values(label_candidates)} holds labels, choose it.")


def _is_label_candidate(name: str, values: list[Any]) -> bool:
    if (
        _METADATA_FLAG_NAME.search(name)
        or name in ("lang", "place", "url")
        or _is_free_text(values)
        or dict in map(type, values)
    ):
        return False
    distinct_values = set(map(to_text, values))
    is_row_number = all(map(str.isdigit, distinct_values)) and len(distinct_values) == len(values)
    return 0 < len(distinct_values) <= 30 and not is_row_number


def _try_parse_time(value: Any, time_zone: tzinfo = UTC) -> datetime | None:
    try:
        return parse_time(value, time_zone, "mdy" if infer_date_order(value) == "mdy" else "dmy")
    except RowError:
        return None


def _lacks_offset(value: Any) -> bool:
    return _try_parse_time(value) != _try_parse_time(value, timezone.max)


def _infer_time_zone_column(layout: Layout, get_values: Callable[[str], list[Any]]) -> None:
    # Beside these columns, `time_zone` and `utc_offset` are settings of the author's Twitter profile.
    if find_column(layout.columns, ["followers_count", "statuses_count"]):
        return
    column = find_column(layout.metadata_columns, ["timezone", "tz", "utc_offset"])
    if any(parse_time_zone(to_text(value)) for value in get_values(column)):
        layout.time_zone_column = column


def _infer_time_column(
    layout: Layout,
    options: ReadOptions,
    get_values: Callable[[str], list[Any]],
    iter_all_records: Callable[[], Iterable[dict[str, Any]]],
) -> None:
    layout.date_order = options.date_order
    column = layout.roles.get("time")
    if not column:
        return
    times = [value for value in get_values(column) if to_text(value).casefold() not in MISSING_VALUES][:50]
    if times and not options.time_column and not any(map(_try_parse_time, times)):
        del layout.roles["time"]
        message = (
            f"The column {format_value(column)} is kept as metadata: {format_value(times[0])} is not a time."
        )
        layout.notices.append(Notice(message, "time_column"))
        return
    time_of_day_column = find_column(layout.metadata_columns, ["time"])
    if not any(":" in to_text(time) for time in times) and any(
        re.match(r"\d\d?:\d\d", to_text(value)) for value in get_values(time_of_day_column)
    ):
        layout.time_of_day_column = time_of_day_column
    if _UTC_COLUMN_NAME.search(column):
        layout.utc_columns.append(column)
    elif not layout.is_export and any(map(_lacks_offset, times)):
        _infer_time_zone_column(layout, get_values)
    if options.date_order or not any(map(infer_date_order, get_values(column))):
        return
    example = ""
    for record in iter_all_records():
        source_id = to_text(record.get(layout.roles.get("id", ""))).strip("'")
        order = resolve_date_order(record.get(column), source_id)
        if order in ("dmy", "mdy"):
            layout.date_order = order
            return
        example = example or (record[column] if order else "")
    raise FormatError(
        f"Dates such as {format_value(example)} could be day first (dmy) or month first (mdy).", "date_order"
    )
