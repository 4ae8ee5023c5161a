"""Resolve the places of groups, from their text and metadata, by a project's list, rules and profile."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from annotator.formats.locations import extract_location
from annotator.models.places import PlaceNameRule
from annotator.models.projects import Project
from annotator.models.tweets import DISPLAY_GROUP_ID, get_displayed_tweets
from annotator.services.indexes import place_profiles
from annotator.services.indexes.place_profiles import PlaceProfile
from detector.places import Gazetteer, Place, index
from detector.places.tokens import normalize_name
from detector.places.types import Context, Point, compute_distance_km

# A post's coordinates count for the nearest place within this distance.
MAX_POST_DISTANCE_KM = 25
# The value is `Mention.spelling`.
type Spellings = dict[Place, str | None]


@dataclass(frozen=True, slots=True)
class ListedPlace(Place):
    id: int = 0
    parent_id: int | None = None
    # The world gazetteer's entry for the same place.
    gazetteer_id: str = ""


def load_listed_places(project: Project) -> list[Place]:
    rows = project.places.filter(retired=False, listed=True).order_by("id")
    return [
        ListedPlace(
            *(row.name, tuple(row.aliases), row.code, row.country, row.kind, row.point),
            id=row.id,
            parent_id=row.parent_id,
            gazetteer_id=row.gazetteer_id,
        )
        for row in rows
    ]


class PlaceMatcher:
    def __init__(self, project: Project, profile: PlaceProfile) -> None:
        ignored_keys = place_profiles.get_ignored_keys(project)
        self.context = Context(profile.get_regions(), profile.usage_scores, ignored_keys)
        self.listed_places = [
            self._locate_place(place)
            for place in load_listed_places(project)
            if isinstance(place, ListedPlace)
        ]
        self._listed_by_id = {place.id: place for place in self.listed_places}
        self._listed_by_code = {place.code.casefold(): place for place in self.listed_places if place.code}
        self._listed_by_gazetteer_id = {place.gazetteer_id: place for place in self.listed_places}
        self._listed_by_cell: dict[tuple[int, int], list[Place]] = defaultdict(list)
        for place in self.listed_places:
            if place.point:
                self._listed_by_cell[round(place.point[0]), round(place.point[1])].append(place)
        self._merge_targets: dict[Place, Place] = {}
        self._gazetteer = Gazetteer(
            [*self.listed_places, *self._load_extra_places(project, profile)], self.context
        )
        self._match_cell = lru_cache(maxsize=10_000)(self._resolve_cell)
        self._match_point = lru_cache(maxsize=10_000)(self._resolve_point)

    def _locate_place(self, place: ListedPlace) -> ListedPlace:
        """Return `place` with the country and any missing coordinates of its only likely namesake."""
        own_point = None if place.gazetteer_id else place.point
        keys = [normalize_name(name) for name in (place.name, *place.aliases)] if self.context.area else []
        namesakes = (namesake for key in keys for namesake, _ in index.find_places(key))
        default_country = self.context.area[0].country if len(self.context.area) == 1 else ""
        for namesake in () if own_point else namesakes:
            if namesake.kind != "country" and self.context.is_in_area(namesake):
                return replace(
                    place, point=namesake.point, country=namesake.country, gazetteer_id=namesake.code
                )
        return replace(place, point=own_point, country=place.country or default_country, gazetteer_id="")

    def _load_extra_places(self, project: Project, profile: PlaceProfile) -> list[Place]:
        """Return the places of learned, added and merged names, and record the targets of the merged ones."""
        listed_by_name = {place.name: place for place in self.listed_places}
        listed_keys = {
            normalize_name(name) for place in self.listed_places for name in (place.name, *place.aliases)
        }
        places = [
            Place(name, country=country)
            for name, country in profile.learned_names.items()
            if normalize_name(name) not in self.context.ignored_keys
        ]
        for rule in PlaceNameRule.objects.filter(project=project).exclude(
            action=PlaceNameRule.Action.DISMISS
        ):
            places.append(Place(rule.name, country=rule.country))
            if (
                target := index.get_place(rule.target_id)
                if rule.target_id
                else listed_by_name.get(rule.target_name)
            ):
                self._merge_targets[places[-1]] = target
        return [place for place in places if normalize_name(place.name) not in listed_keys]

    def is_in_area(self, place: Place) -> bool:
        """Return whether `place` is listed with the affected area, as a country that contains it also is."""
        if not (place.is_indexed and self.context.area):
            return True
        is_containing_country = place.kind == "country" and any(map(place.contains, self.context.area))
        return is_containing_country or self.context.is_in_area(place)

    def match_groups(self, texts_by_id: Mapping[int, str]) -> dict[int, Spellings]:
        """Return the places of each group in `texts_by_id`, including the listed places that contain them."""
        spellings_by_id = {id: self._match_text(text) for id, text in texts_by_id.items()}
        tweets = get_displayed_tweets(list(texts_by_id)).filter(metadata__isnull=False)
        for id, metadata in tweets.values_list(DISPLAY_GROUP_ID, "metadata"):
            for place in self._match_metadata(metadata or {}):
                spellings_by_id[id].setdefault(place, "")
        if self.listed_places:
            for spellings in spellings_by_id.values():
                for ancestor in [ancestor for place in spellings for ancestor in self._get_ancestors(place)]:
                    spellings.setdefault(ancestor, None)
        return spellings_by_id

    def _match_text(self, text: str) -> Spellings:
        places_by_spelling = defaultdict(list)
        for place, spelling in self._gazetteer.find_mentions(text):
            places_by_spelling[spelling].append(self._get_canonical_place(place))
        spellings: Spellings = {}
        for spelling, places in places_by_spelling.items():
            if len(places) > 1:
                # Of listed namesakes, those whose parent the text names are meant.
                others = {
                    place for key, values in places_by_spelling.items() if key != spelling for place in values
                }
                places = [
                    place for place in places if others.intersection(self._get_ancestors(place))
                ] or places
            for place in places:
                spellings.setdefault(place, spelling)
        return spellings

    def _get_canonical_place(self, place: Place) -> Place:
        place = self._merge_targets.get(place, place) if self._merge_targets else place
        return self._listed_by_gazetteer_id.get(place.code, place) if place.is_indexed else place

    def _get_ancestors(self, place: Place) -> list[Place]:
        ancestors: list[Place] = []
        while isinstance(place, ListedPlace) and place.parent_id:
            place = self._listed_by_id[place.parent_id]
            ancestors.append(place)
        return ancestors

    def _match_metadata(self, metadata: Mapping[str, Any]) -> list[Place]:
        cells, point = extract_location(metadata)
        places = [place for cell in cells for place in self._match_cell(cell)]
        return places + self._match_point(point) if point else places

    def _resolve_cell(self, cell: str) -> list[Place]:
        if place := self._listed_by_code.get(cell.strip().casefold()):
            return [place]
        # The column says that the cell is a place, which the preposition tells the resolver.
        return list(self._match_text(f"in {cell.title() if cell.islower() else cell}"))

    def _resolve_point(self, point: Point) -> list[Place]:
        """Return the nearest listed place or else the nearest town, if one is close enough to `point`."""
        latitude, longitude = round(point[0]), round(point[1])
        cells = [(latitude + row, longitude + column) for row in (-1, 0, 1) for column in (-1, 0, 1)]
        listed_places = [place for cell in cells for place in self._listed_by_cell.get(cell, [])]
        for places in (listed_places, index.find_towns_near(point, MAX_POST_DISTANCE_KM)):
            nearest = min(places, key=lambda place: compute_distance_km(point, place.point), default=None)
            if nearest and compute_distance_km(point, nearest.point) <= MAX_POST_DISTANCE_KM:
                return [self._get_canonical_place(nearest)]
        return []
