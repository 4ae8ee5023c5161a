"""Read the location that a post states in its metadata: place columns and coordinates."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from annotator.formats.cells import normalize_column_name
from annotator.formats.geojson import Point

# "location" is absent: in platform exports it is the free text of the author's profile.
_PLACE_COLUMN = re.compile(
    r"(place|district|province|county|municipality|village|town|city|vdc|adm(in)?[1-5]|loc)(name|en|p?code)?|pcode"
)
_ROLES_BY_COLUMN = (
    dict.fromkeys(("latitude", "lat", "geolat"), "latitude")
    | dict.fromkeys(("longitude", "lon", "lng", "long", "geolon"), "longitude")
    | dict.fromkeys(("coordinates", "geo", "geolocation"), "point")
)
MAX_CELL_LENGTH = 200


@lru_cache(maxsize=1000)
def _get_column_role(column: str) -> str:
    key = normalize_column_name(column)
    return "place" if _PLACE_COLUMN.fullmatch(key) else _ROLES_BY_COLUMN.get(key, "")


def extract_location(metadata: Mapping[str, Any]) -> tuple[list[str], Point | None]:
    """Return the place names or codes in `metadata`, and its coordinates if they are valid."""
    cells, values_by_role, point = [], {}, None
    for column, value in metadata.items():
        if (role := _get_column_role(column)) == "place":
            cells += [value] if isinstance(value, str) and len(value) <= MAX_CELL_LENGTH else []
        elif role == "point":
            point = point or _parse_position(column, value)
        elif role:
            values_by_role[role] = value
    return cells, _parse_point(values_by_role.get("latitude"), values_by_role.get("longitude")) or point


def _parse_position(column: str, value: Any) -> Point | None:
    """Parse a GeoJSON point, which is (longitude, latitude), or X's `geo` and Kobo's pair, which are not."""
    match value:
        case {"coordinates": {"coordinates": [longitude, latitude]}}:
            return _parse_point(latitude, longitude)
        case {"coordinates": [first, second]} | [first, second]:
            return _parse_point(second, first) if column == "coordinates" else _parse_point(first, second)
    return None


def _parse_point(latitude: Any, longitude: Any) -> Point | None:
    try:
        point = float(latitude), float(longitude)
    except TypeError, ValueError, OverflowError:
        return None
    # Many tools write 0, 0 for a missing position.
    return point if any(point) and abs(point[0]) <= 90 and abs(point[1]) <= 180 else None
