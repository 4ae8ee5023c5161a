"""The `places` field of exported rows."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any

from annotator.models.places import Mention, Place
from annotator.models.projects import Project
from annotator.models.tweets import Group
from annotator.services.indexes import place_matching, place_mentions, place_profiles


class PlaceLoader:
    """Reads stored mentions, and computes those that the job has not stored yet. It writes nothing."""

    def __init__(self, project: Project) -> None:
        self.project, state = project, place_profiles.get_scan_state(project)
        self._profile, self._last_group_id = place_profiles.get_profile(state), state.last_group_id
        if place_profiles.is_refresh_due(project, state):
            listed_places = place_matching.load_listed_places(project)
            self._profile, needs_rescan = place_profiles.compute_profile(project, state, listed_places)
            self._last_group_id = 0 if needs_rescan else state.last_group_id
        self._matcher: place_matching.PlaceMatcher | None = None
        self._fields_by_place: dict[object, dict[str, Any]] = {}

    def load_places(self, group_ids: Collection[int]) -> dict[int, list[dict[str, Any]]]:
        """Return the places that each group names. `mention` is empty for a place from its metadata."""
        places_by_group = defaultdict(list)
        stored_ids = [id for id in group_ids if id <= self._last_group_id]
        mentions = Mention.objects.filter(group_id__among=stored_ids, spelling__isnull=False)
        rows = sorted(mentions.values_list("id", "group_id", "place_id", "spelling"))
        for row in Place.objects.filter(id__among={row[2] for row in rows} - self._fields_by_place.keys()):
            self._fields_by_place[row.id] = _serialize_place(row)
        for _, group_id, place_id, spelling in rows:
            if fields := self._fields_by_place.get(place_id):
                places_by_group[group_id].append({"mention": spelling, **fields})
        if pending_ids := [id for id in group_ids if id > self._last_group_id]:
            self._matcher = self._matcher or place_matching.PlaceMatcher(self.project, self._profile)
            texts_by_id = dict(Group.objects.filter(id__among=pending_ids).values_list("id", "text"))
            for group_id, spellings in self._matcher.match_groups(texts_by_id).items():
                for place, spelling in spellings.items():
                    if place not in self._fields_by_place:
                        self._fields_by_place[place] = _serialize_place(
                            place_mentions.build_row(self.project, place)
                        )
                    if spelling is not None:
                        places_by_group[group_id].append(
                            {"mention": spelling, **self._fields_by_place[place]}
                        )
        return places_by_group


def _serialize_place(place: Place) -> dict[str, Any]:
    return {
        "name": place.name,
        "kind": place.kind,
        "country": place.country,
        "code": place.code if place.listed else place.gazetteer_id,
        "latitude": place.latitude,
        "longitude": place.longitude,
    }
