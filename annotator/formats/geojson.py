"""Read the features of a GeoJSON file (RFC 7946) as properties and a representative point."""

from collections.abc import Iterator
from itertools import pairwise
from statistics import fmean
from typing import Any

import orjson

from annotator.formats import limits
from annotator.formats.rows import FormatError
from annotator.formats.sources import Source

MAX_FILE_BYTES = 100 * limits.MB
_UTF8_BOM = b"\xef\xbb\xbf"
# (latitude, longitude) in degrees.
type Point = tuple[float, float]


def is_json_object(source: Source) -> bool:
    with source.open() as file:
        return file.read(1024).removeprefix(_UTF8_BOM).lstrip().startswith(b"{")


def read_features(source: Source) -> Iterator[tuple[dict[str, Any], Point | None]]:
    """Yield the properties and the point of each feature. The point is None for a null geometry."""
    with source.open() as file:
        content = file.read(MAX_FILE_BYTES + 1)
    if len(content) > MAX_FILE_BYTES:
        raise FormatError(f"The GeoJSON file is larger than {MAX_FILE_BYTES // limits.MB} MB. Simplify it.")
    try:
        document = orjson.loads(content.removeprefix(_UTF8_BOM))
    except orjson.JSONDecodeError as error:
        raise FormatError(f"The file is not valid JSON: {error}.") from error
    features = [document] if document.get("type") == "Feature" else document.get("features")
    if not isinstance(features, list):
        raise FormatError("The file is JSON, but not a GeoJSON FeatureCollection.")
    for feature_number, feature in enumerate(features, 1):
        try:
            yield dict(feature.get("properties") or {}), _compute_point(feature.get("geometry"))
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise FormatError(f"Feature {feature_number} is not a valid GeoJSON feature.") from error


def _compute_point(geometry: dict[str, Any] | None) -> Point | None:
    """Return the centroid of the largest outer ring of `geometry`, or else the mean of its positions."""
    if geometry and geometry["type"] == "GeometryCollection":
        geometry = next(iter(geometry["geometries"]), None)
    if not geometry or not (coordinates := geometry["coordinates"]):
        return None
    match geometry["type"]:
        case "Point":
            paths = [[coordinates]]
        case "MultiPoint" | "LineString":
            paths = [coordinates]
        case "MultiPolygon":
            paths = [polygon[0] for polygon in coordinates]
        case _:
            paths = coordinates[:1]
    if geometry["type"].endswith("Polygon"):
        area, x_moment, y_moment = max(map(_compute_moments, paths), key=lambda moments: abs(moments[0]))
        if area:
            return y_moment / area, x_moment / area
    return fmean(position[1] for position in paths[0]), fmean(position[0] for position in paths[0])


def _compute_moments(ring: list[list[float]]) -> tuple[float, float, float]:
    """Return the signed area of `ring` and its first moments, by the shoelace formula."""
    area = x_moment = y_moment = 0.0
    for (x0, y0, *_), (x1, y1, *_) in pairwise([*ring, ring[0]]):
        cross_product = x0 * y1 - x1 * y0
        area += cross_product / 2
        x_moment += (x0 + x1) * cross_product / 6
        y_moment += (y0 + y1) * cross_product / 6
    return area, x_moment, y_moment
