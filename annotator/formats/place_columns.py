"""Assign roles to the columns of a place list: plain names, OCHA's boundary tables and HXL tags."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping

from annotator.formats.cells import normalize_column_name

# The level of the place that a row describes, below any numbered administrative level.
ROW_LEVEL = 9
# Column names by administrative level, then by role, in order of preference.
type ColumnsByLevel = dict[int, dict[str, list[str]]]

_ALIASES_BY_ROLE = {
    "name": (
        *("name", "place", "place name", "location name", "location", "settlement", "town", "village"),
        *("shape name", "feature name en"),
    ),
    "aliases": ("aliases", "alias", "other names", "alternative names", "alternate names", "alt names"),
    "code": ("pcode", "pcodes", "code", "place code", "shape iso"),
    "parent": ("parent pcode", "parent code", "parent"),
    "latitude": ("latitude", "lat", "center lat", "y coord", "point y"),
    "longitude": ("longitude", "lon", "lng", "long", "center lon", "x coord", "point x"),
    "level": ("admin level",),
}
# For header detection, in which a boundary table's columns take the role of the required name.
HEADER_ALIASES = _ALIASES_BY_ROLE | {
    "name": (
        *_ALIASES_BY_ROLE["name"],
        *(
            f"{prefix}{level} {suffix}"
            for prefix in ("adm", "admin")
            for level in range(1, 6)
            for suffix in ("pcode", "en", "name", "name en")
        ),
    )
}
_BOUNDARY_COLUMN = re.compile(
    r"adm(?:in)?(?P<level>[0-5])"
    r"(?:(?P<code>pcode)|(?P<aliases>(?:alt|ref)(?:name)?\d?(?:[a-z]{2})?)|(?!id)(?:name\d?)?(?:[a-z]{2})?)"
)
_PLACE_TAG = re.compile(r"#(?:adm(?P<level>[1-5])?|loc)")


def assign_roles(columns: Iterable[str], tags: Mapping[str, str]) -> ColumnsByLevel:
    """Return the `columns` that have a role. If `tags` has any HXL tag, only the tags determine the roles."""
    columns_by_level: ColumnsByLevel = defaultdict(lambda: defaultdict(list))
    keys = {column: normalize_column_name(column) for column in columns}
    if tags:
        roles = [(column, _parse_tag(tag)) for column, tag in tags.items()]
    else:
        roles = [(column, _parse_boundary_column(key)) for column, key in keys.items()]
        for role, aliases in _ALIASES_BY_ROLE.items():
            alias_keys = [normalize_column_name(alias) for alias in aliases]
            matches = [column for alias in alias_keys for column, key in keys.items() if key == alias]
            roles += [(column, (ROW_LEVEL, role)) for column in matches[:1]]
    for column, level_and_role in roles:
        if level_and_role:
            columns_by_level[level_and_role[0]][level_and_role[1]].append(column)
    return columns_by_level


def _parse_boundary_column(key: str) -> tuple[int, str] | None:
    match = _BOUNDARY_COLUMN.fullmatch(key)
    return match and (
        int(match["level"]),
        "code" if match["code"] else "aliases" if match["aliases"] else "name",
    )


def _parse_tag(tag: str) -> tuple[int, str] | None:
    hashtag, *attributes = "".join(tag.lower().split()).split("+")
    if hashtag == "#geo":
        roles = {"lat": "latitude", "lon": "longitude", "admin_level": "level"}
        return next(((ROW_LEVEL, roles[name]) for name in attributes if name in roles), None)
    if hashtag == "#country" and "code" in attributes:
        return 0, "code"
    if not (match := _PLACE_TAG.fullmatch(hashtag)) or "type" in attributes:
        return None
    level = int(match["level"] or ROW_LEVEL)
    if "parent" in attributes or "code" in attributes:
        return level, "parent" if "parent" in attributes else "code"
    return level, "aliases" if any(name.startswith(("alt", "alias")) for name in attributes) else "name"
