"""Read a team's place list: a plain table, an OCHA boundary table, an HXL sheet or GeoJSON."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from annotator.formats import geojson
from annotator.formats.cells import (
    MISSING_VALUES,
    format_value,
    format_values,
    normalize_class_name,
    sanitize_text,
    to_text,
    unescape_formula,
)
from annotator.formats.geojson import Point
from annotator.formats.place_columns import HEADER_ALIASES, ROW_LEVEL, ColumnsByLevel, assign_roles
from annotator.formats.rows import FormatError, InvalidRow, Notice, RowError
from annotator.formats.sources import Source, unpack_sources
from annotator.formats.tables import open_tables

MAX_PLACES = 50_000
MAX_ALIASES = 50
MAX_NAME_LENGTH = 200
MAX_CODE_LENGTH = 60
MAX_DEPTH = 10
_ALIAS_SEPARATOR = re.compile(r"[;|,\n،؛，；、]")
_KINDS_BY_LEVEL = {"1": "province", "2": "district"}


@dataclass(eq=False)
class PlaceRecord:
    name: str
    code: str = ""
    aliases: list[str] = field(default_factory=list)
    kind: str = "locality"
    # An ISO 3166 alpha-2 code, if the list gives one.
    country: str = ""
    point: Point | None = None
    parent: PlaceRecord | None = None
    # The code or name in the row's parent column.
    parent_reference: str = ""


@dataclass(frozen=True)
class _PlaceRow:
    # For error messages, such as "Line 3".
    location: str
    cells: Mapping[str, str]
    columns: ColumnsByLevel
    point: Point | None = None

    def get_values(self, level: int, role: str) -> list[str]:
        """Return the non-empty cells of the columns with `role` at `level`."""
        columns = self.columns.get(level, {}).get(role, [])
        return [cell for column in columns if (cell := self.cells.get(column, "").strip())]

    def get_value(self, level: int, role: str) -> str:
        return next(filter(None, map(_clean_optional_cell, self.get_values(level, role))), "")


type _PlacesByKey = dict[tuple[str, str, PlaceRecord | None], PlaceRecord]


def read_places(path: Path, notices: list[Notice] | None = None) -> list[PlaceRecord]:
    """Return the places in `path`, parents first, merging rows with the same name and code.

    Any invalid row raises `FormatError`, so that no place is silently omitted. Appends to `notices` the
    sheets and archive members that are skipped.
    """
    places: _PlacesByKey = {}
    for source in unpack_sources(path, notices):
        rows = _iter_feature_rows(source) if geojson.is_json_object(source) else _iter_rows(source, notices)
        for row in rows:
            try:
                _add_row(places, row)
            except RowError as error:
                raise FormatError(f"{row.location}: {error}") from error
            if len(places) > MAX_PLACES:
                raise FormatError(f"The file lists more than {MAX_PLACES:,} places.")
    if not places:
        raise FormatError("The file lists no place.")
    _resolve_parent_references(list(places.values()))
    return sorted(places.values(), key=_compute_depth)


def _iter_rows(source: Source, notices: list[Notice] | None) -> Iterator[_PlaceRow]:
    for table in open_tables(source, HEADER_ALIASES, notices):
        columns = assign_roles(table.columns, table.tags)
        if not _get_named_levels(columns):
            subject = f"The sheet {format_value(table.sheet)}" if table.sheet else "The table"
            raise FormatError(
                f"{subject} needs a column “name”, “ADM1_EN” or “#adm1+name”. "
                f"Its first row has {format_values(table.columns, 20)}."
            )
        prefix = f"Sheet {format_value(table.sheet)}, line" if table.sheet else "Line"
        for record in table.iter_records():
            if isinstance(record, InvalidRow):
                raise FormatError(f"{prefix} {record.line}: {record.reason}")
            yield _PlaceRow(f"{prefix} {record[0]}", record[1], columns)


def _iter_feature_rows(source: Source) -> Iterator[_PlaceRow]:
    columns_by_keys: dict[tuple[str, ...], ColumnsByLevel] = {}
    for feature_number, (properties, point) in enumerate(geojson.read_features(source), 1):
        cells = {
            key: sanitize_text(";".join(map(to_text, value)) if isinstance(value, list) else to_text(value))
            for key, value in properties.items()
        }
        if (keys := tuple(cells)) not in columns_by_keys:
            columns_by_keys[keys] = assign_roles(keys, {})
        yield _PlaceRow(f"Feature {feature_number}", cells, columns_by_keys[keys], point)


def _get_named_levels(columns: ColumnsByLevel) -> list[int]:
    return sorted(level for level, roles in columns.items() if level and "name" in roles)


def _add_row(places: _PlacesByKey, row: _PlaceRow) -> None:
    """Add the place of each level that `row` names. The lowest gets the row's coordinates."""
    if row.get_value(ROW_LEVEL, "level") == "0":
        return
    place = None
    for level in _get_named_levels(row.columns):
        if row.get_values(level, "name") or row.get_value(level, "code"):
            place = _add_place(places, row, level, place)
    if not place:
        raise RowError("The place has no name.")
    place.parent_reference = row.get_value(ROW_LEVEL, "parent") or place.parent_reference
    place.point = _parse_point(row) or place.point


def _add_place(places: _PlacesByKey, row: _PlaceRow, level: int, parent: PlaceRecord | None) -> PlaceRecord:
    name, *other_names = map(_clean_cell, row.get_values(level, "name") or [""])
    if not any(map(str.isalnum, name)):
        raise RowError("The place has no name.")
    alias_cells = [part for cell in row.get_values(level, "aliases") for part in _ALIAS_SEPARATOR.split(cell)]
    aliases = [
        alias for alias in map(_clean_optional_cell, other_names + alias_cells) if alias not in ("", name)
    ]
    code = row.get_value(level, "code")
    for value, max_length in [(text, MAX_NAME_LENGTH) for text in (name, *aliases)] + [
        (code, MAX_CODE_LENGTH)
    ]:
        if len(value) > max_length:
            raise RowError(f"{format_value(value)} is longer than {max_length} characters.")
    key = (normalize_class_name(name), code, None if code else parent)
    place = places.setdefault(key, PlaceRecord(name, code))
    place.aliases = list(dict.fromkeys(place.aliases + aliases))
    if len(place.aliases) > MAX_ALIASES:
        raise RowError(f"A place can have at most {MAX_ALIASES} aliases.")
    level_text = row.get_value(level, "level") if level == ROW_LEVEL else str(level)
    place.kind = _KINDS_BY_LEVEL.get(level_text, place.kind)
    if re.fullmatch("[A-Z]{2}", country := row.get_value(0, "code")):
        place.country = country
    if parent is not place:
        place.parent = place.parent or parent
    return place


def _parse_point(row: _PlaceRow) -> Point | None:
    latitude, longitude = (row.get_value(ROW_LEVEL, role) for role in ("latitude", "longitude"))
    point = row.point
    if not point and (latitude or longitude):
        try:
            point = float(latitude.replace(",", ".")), float(longitude.replace(",", "."))
        except ValueError as error:
            raise RowError(f"{format_values([latitude, longitude])} are not decimal degrees.") from error
    if point and not (abs(point[0]) <= 90 and abs(point[1]) <= 180):
        raise RowError(f"The latitude {point[0]:g} or longitude {point[1]:g} is out of range. Use WGS 84.")
    return point


def _resolve_parent_references(places: list[PlaceRecord]) -> None:
    """Set each parent that is referred to by code or by a unique name. A country is not a listed parent."""
    places_by_code = {place.code: place for place in places if place.code}
    places_by_name = defaultdict(list)
    for place in places:
        places_by_name[normalize_class_name(place.name)].append(place)
    for place in places:
        namesakes = places_by_name.get(normalize_class_name(place.parent_reference), [])[:3]
        namesakes = [namesake for namesake in namesakes if namesake is not place]
        parent = places_by_code.get(place.parent_reference) or (namesakes[0] if len(namesakes) == 1 else None)
        if parent and parent is not place:
            place.parent = parent


def _compute_depth(place: PlaceRecord) -> int:
    ancestor = place
    for depth in range(MAX_DEPTH):
        if not ancestor.parent:
            return depth
        ancestor = ancestor.parent
    raise FormatError(f"The parents of {format_value(place.name)} form a cycle or exceed {MAX_DEPTH} levels.")


def _clean_cell(cell: str) -> str:
    return " ".join(unescape_formula(cell).split())


def _clean_optional_cell(cell: str) -> str:
    return "" if (text := _clean_cell(cell)).casefold() in MISSING_VALUES else text
