"""Parse and format the label notations that files use."""

import ast
import csv
import json
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from annotator.formats import limits
from annotator.formats.cells import MISSING_VALUES, format_value, normalize_class_name, sanitize_text, to_text
from annotator.formats.rows import FormatError, Notice, RowError

NO_CLASS_LABEL = "none"
LABEL_SEPARATOR = ";"
_UNLABELLED_VALUES = MISSING_VALUES | {"unlabelled", "unlabeled", "notlabelled", "notlabeled"}
_TRUE_VALUES = frozenset({"1", "true", "yes", "y", "x", "✓"})
_FALSE_VALUES = frozenset({"0", "false", "no", "n"})
# pandas writes an integer column with missing values as floats.
_FLOAT_INTEGER = re.compile(r"(-?\d+)\.0+")
_LIST_ITEM = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|-?\d+\.?\d*"""
# NumPy separates items with spaces, which Python's parser would read as one concatenated string.
_NUMPY_ARRAY = re.compile(rf"\[\s*(?>{_LIST_ITEM})(?:\s+(?>{_LIST_ITEM}))*\s*\]")
_NUMPY_SCALAR = re.compile(rf"np\.\w+\(({_LIST_ITEM})\)")
_LIST_PREFIXES = ("[", "{", "(", 'c("')
_MINUS_ONE_NOTICE = Notice(
    "Rows with the label “-1” go in unlabelled, unless it is a class.", "minus_one_is_class"
)

type Labels = tuple[str, ...]


def clean_class_name(value: str) -> str:
    """Return `value` with its whitespace collapsed, or raise `RowError` if it is not a valid class name."""
    name = " ".join(sanitize_text(value).split())
    if not name:
        raise RowError("The class has no name.")
    if len(name) > limits.MAX_CLASS_NAME_LENGTH:
        raise RowError(
            f"The class name {format_value(name)} is over {limits.MAX_CLASS_NAME_LENGTH} characters."
        )
    if LABEL_SEPARATOR in name:
        raise RowError(f"A class's name cannot hold “{LABEL_SEPARATOR}”, as {format_value(name)} does.")
    if normalize_class_name(name) == NO_CLASS_LABEL:
        raise RowError(
            f"{format_value(name)} means that no class applies, so it cannot be one, or stand beside one."
        )
    return name


def join_labels(names: Sequence[str] | None) -> str:
    """Return the cell that `LabelParser.parse_labels` parses back to `names`."""
    if not names:
        return "" if names is None else NO_CLASS_LABEL
    cell = LABEL_SEPARATOR.join(names)
    if cell.startswith(_LIST_PREFIXES):
        return json.dumps(list(names), ensure_ascii=False)
    return cell


def parse_list(cell: str) -> Any:
    """Return the list or object in `cell`, as JSON, Python, NumPy, R or PostgreSQL writes it, or None."""
    if cell.startswith('c("') and cell.endswith(")"):
        cell = f"[{cell[2:-1]}]"
    if cell[:1] + cell[-1:] not in ("[]", "{}", "()") or len(cell) >= limits.MAX_TEXT_LENGTH:
        return None
    if _NUMPY_ARRAY.fullmatch(cell):
        cell = f"[{','.join(re.findall(_LIST_ITEM, cell))}]"
    for parse in (json.loads, ast.literal_eval):
        # A set literal is parsed as a list, to keep its order.
        for literal in (f"[{cell[1:-1]}]", cell):
            try:
                with warnings.catch_warnings(action="ignore"):
                    return parse(_NUMPY_SCALAR.sub(r"\1", literal))
            except ValueError, SyntaxError, TypeError, RecursionError, MemoryError:
                continue
    # Unquoted items, as in `[water, food]` and `{water,"first aid"}`.
    if cell[0] != "(" and not re.search(r"[\[\]{}]", cell[1:-1]):
        return next(csv.reader([" ".join(cell[1:-1].split())], skipinitialspace=True))
    return None


def parse_flag(value: Any) -> bool | None:
    """Parse a cell of a per-class column: True, False, or None if it is empty."""
    text = to_text(value).strip().casefold()
    if text in _TRUE_VALUES or text in _FALSE_VALUES:
        return text in _TRUE_VALUES
    if text in MISSING_VALUES:
        return None
    with suppress(ValueError):
        if (number := float(text)) in (0, 1):
            return bool(number)
    raise RowError(f"{format_value(value)} is neither 1 nor 0.")


def parse_flag_values(values: list[Any]) -> set[bool | None]:
    """Return the distinct flags in `values`, or an empty set if more than about a quarter are not flags."""
    flags, invalid_count = set(), 0
    for value in values:
        try:
            flags.add(parse_flag(value))
        except RowError:
            invalid_count += 1
    return flags if invalid_count <= (len(values) + 1) // 4 else set()


def infer_label_separator(cells: Iterable[Any], classes: Iterable[str]) -> str:
    """Return the separator of the label lists in `cells`, given the project's `classes`.

    A comma or `#` may be part of a name, so it is a separator only if one part also occurs alone, or every
    part occurs in another name.
    """
    class_keys = set(map(normalize_class_name, classes))
    cell_keys = {
        normalize_class_name(cell) for cell in cells if isinstance(cell, str) and parse_list(cell) is None
    }
    for separator in (LABEL_SEPARATOR, "|"):
        if any(separator in key for key in cell_keys - class_keys):
            return separator
    all_keys = cell_keys | class_keys
    for separator in ",#":
        part_counts = Counter(part for key in all_keys for part in set(key.split(separator)) if part)
        for items in (key.split(separator) for key in cell_keys - class_keys if separator in key):
            if not all_keys.isdisjoint(filter(None, items)) or all(part_counts[item] > 1 for item in items):
                return separator
    return LABEL_SEPARATOR


class LabelParser:
    """Parses labels to one spelling per class: the one in `classes`, or else the first in the file."""

    def __init__(
        self,
        separator: str,
        classes: Iterable[str],
        *,
        is_export: bool,
        is_separator_inferred: bool,
        minus_one_notices: list[Notice] | None = None,
    ) -> None:
        """If `minus_one_notices` is given, -1 means unlabelled, and its first occurrence appends a notice."""
        self.separator, self.is_export, self.minus_one_notices = separator, is_export, minus_one_notices
        # The first multi-label cell may come after the sample that `separator` was inferred from.
        self.fallback_separators = "|,#" if is_separator_inferred and not is_export else ""
        self.names_by_key = {normalize_class_name(name): name for name in classes}
        # In Upwell's own exports, `NA` can only be a class.
        self.unlabelled_values = {""} if is_export else _UNLABELLED_VALUES - self.names_by_key.keys()
        self.cache: dict[str, Labels | None] = {}

    def parse_labels(self, value: Any) -> Labels | None:
        """Return the class names in `value`: None if it is unlabelled, and () if no class applies."""
        if not isinstance(value, str):
            return self._resolve_labels(_extract_label_items(value))
        if value not in self.cache:
            if len(self.cache) > 10_000:
                self.cache.clear()
            self.cache[value] = self._resolve_labels(self._split_cell(value.strip()))
        return self.cache[value]

    def parse_flags(self, cells: Mapping[str, Any], *, empty_is_no: bool) -> tuple[Labels | None, Labels]:
        """Return (labels, unknown classes) from `cells`, which maps each class column to its value."""
        flags = {}
        for column, value in cells.items():
            try:
                flags[self._resolve_class_name(column)] = parse_flag(value)
            except RowError as error:
                raise RowError(f"In the column {format_value(column)}, {error}") from error
        if all(flag is None for flag in flags.values()):
            return None, ()
        unknown = () if empty_is_no else tuple(name for name, flag in flags.items() if flag is None)
        return tuple(name for name, flag in flags.items() if flag), unknown

    def _split_cell(self, cell: str) -> list[str]:
        if normalize_class_name(cell) in self.names_by_key:
            return [cell]
        if (value := parse_list(cell)) is not None:
            return _extract_label_items(value)
        for separator in self.fallback_separators:
            parts = cell.split(separator)
            if all(normalize_class_name(part) in self.names_by_key for part in parts):
                return parts
        return cell.split(self.separator)

    def _resolve_labels(self, items: list[str]) -> Labels | None:
        if not self.is_export:
            items = list(map(self._normalize_number, items))
        items = [item for item in items if normalize_class_name(item) not in self.unlabelled_values]
        if not items:
            return None
        if all(normalize_class_name(item) == NO_CLASS_LABEL for item in items):
            return ()
        return tuple(dict.fromkeys(map(self._resolve_class_name, items)))

    def _normalize_number(self, item: str) -> str:
        """Return `item` with "1.0" as "1" and an unlabelled -1 as "", unless a class has that name."""
        item = item.strip()
        if item not in self.names_by_key and (match := _FLOAT_INTEGER.fullmatch(item)):
            item = match[1]
        if item != "-1" or item in self.names_by_key or self.minus_one_notices is None:
            return item
        if _MINUS_ONE_NOTICE not in self.minus_one_notices:
            self.minus_one_notices.append(_MINUS_ONE_NOTICE)
        return ""

    def _resolve_class_name(self, value: str) -> str:
        name = clean_class_name(value)
        name = self.names_by_key.setdefault(normalize_class_name(name), name)
        if len(self.names_by_key) > limits.MAX_CLASSES:
            raise FormatError(
                f"The labels make more than {limits.MAX_CLASSES} classes, such as {format_value(name)}. "
                "Choose the right column of labels, or none.",
                "labels_column",
            )
        return name


def _extract_label_items(value: Any) -> list[str]:
    if isinstance(value, dict) and "choices" in value:
        value = value["choices"]
    items = value if isinstance(value, list | tuple) else [value]
    if not all(isinstance(item, str | int | float | None) for item in items):
        raise RowError("The labels are neither a class name nor a list of class names.")
    return [to_text(item) for item in items]
