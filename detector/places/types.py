"""Places, and the project-level evidence that the resolver uses."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

KM_PER_DEGREE = 111.2
# A town or district in an affected area stands for everything within this distance.
AREA_RADIUS_KM = 100
VICINITY_KM = 600
# (latitude, longitude) in degrees.
type Point = tuple[float, float]


@dataclass(frozen=True, slots=True)
class Place:
    """`code` is the team's own (a P-code, say), an ISO code or a GeoNames id. `country` is an ISO code.

    `kind` is country (continents too), province, district, town or locality. `province` is the ISO 3166-2
    code of the division that contains the place, or is the place.
    """

    name: str
    aliases: tuple[str, ...] = field(default=(), hash=False, repr=False)
    code: str = ""
    country: str = ""
    kind: str = "locality"
    point: Point | None = None
    province: str = ""
    population: int = 0
    # False for a place from a team's list, or one that was learned from the tweets.
    is_indexed: bool = False

    def contains(self, other: Place) -> bool:
        """Return whether `other` is in this country or province, or within `AREA_RADIUS_KM` of this town."""
        if self.kind == "country":
            return bool(self.country) and other.country == self.country
        if self.kind == "province":
            return bool(self.province) and other.province == self.province
        return other.kind != "country" and compute_distance_km(self.point, other.point) <= AREA_RADIUS_KM


@dataclass(frozen=True)
class Context:
    """What a project knows beyond the text of one tweet. Keys are normalized names."""

    area: tuple[Place, ...] = ()
    # The score adjustment of each name, from how the project's tweets use it.
    usage_scores: Mapping[str, float] = field(default_factory=dict)
    # Names that match no place of the world gazetteer.
    ignored_keys: frozenset[str] = frozenset()

    def is_in_area(self, place: Place) -> bool:
        return any(region.contains(place) for region in self.area)

    def is_near_area(self, place: Place) -> bool:
        """Return whether `place` is in a country of the area, or within `VICINITY_KM` of a region."""
        return any(
            place.country == region.country or compute_distance_km(place.point, region.point) <= VICINITY_KM
            for region in self.area
        )


def compute_distance_km(first: Point | None, second: Point | None) -> float:
    """Return the great-circle distance by the haversine formula, or infinity if a point is None."""
    if first is None or second is None:
        return math.inf
    latitude_1, longitude_1, latitude_2, longitude_2 = map(math.radians, (*first, *second))
    haversine = (
        math.sin((latitude_2 - latitude_1) / 2) ** 2
        + math.cos(latitude_1) * math.cos(latitude_2) * math.sin((longitude_2 - longitude_1) / 2) ** 2
    )
    return KM_PER_DEGREE * math.degrees(2 * math.asin(min(1, math.sqrt(haversine))))
