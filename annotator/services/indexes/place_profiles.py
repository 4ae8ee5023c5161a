"""A project's place profile: the affected area, name usage and unknown names, inferred from a sample."""

from dataclasses import dataclass, field, replace
from typing import Any

from annotator.models.places import PlaceNameRule, PlaceScanState
from annotator.models.projects import Project
from detector.places import Place, index, inference
from detector.places.types import Context

RANDOM_SAMPLE_SIZE, RECENT_SAMPLE_SIZE = 3000, 1000
# Every group is searched again when their number has grown by this factor, so the total work stays linear.
RESCAN_GROWTH_FACTOR = 1.5
MIN_REFRESH_GROUP_COUNT, REFRESH_GROWTH_FRACTION = 2000, 0.05


@dataclass(frozen=True)
class PlaceProfile:
    """Stored as JSON in `PlaceScanState.profile`, so the field names are stored names."""

    # The gazetteer id and the name of each region of the affected area.
    area: list[list[str]] = field(default_factory=list)
    usage_scores: dict[str, float] = field(default_factory=dict)
    # The country of each name that counts as a place although no gazetteer has it.
    learned_names: dict[str, str] = field(default_factory=dict)
    # Each has `name`, `tweet_count`, `country`, `target_name` and `target_id`.
    suggestions: list[dict[str, Any]] = field(default_factory=list)
    # The project's number of groups when the profile was refreshed, and when the last full search began.
    # A negative `rescan_group_count` requests a search.
    group_count: int = 0
    rescan_group_count: int = 0

    def get_regions(self) -> tuple[Place, ...]:
        return _load_regions([code for code, _ in self.area])


def _load_regions(codes: list[str]) -> tuple[Place, ...]:
    return tuple(filter(None, map(index.get_place, codes)))


def get_scan_state(project: Project) -> PlaceScanState:
    return PlaceScanState.objects.filter(project=project).first() or PlaceScanState(project=project)


def get_profile(state: PlaceScanState) -> PlaceProfile:
    return PlaceProfile(**state.profile)


def is_refresh_due(project: Project, state: PlaceScanState) -> bool:
    """Return whether groups were deleted, or enough were added, since the profile was computed."""
    profile = get_profile(state)
    new_count = project.group_count - profile.group_count
    min_count = max(MIN_REFRESH_GROUP_COUNT, REFRESH_GROWTH_FRACTION * profile.group_count)
    return new_count < 0 or new_count >= min_count or _is_rescan_due(project, profile)


def _is_rescan_due(project: Project, profile: PlaceProfile) -> bool:
    return project.group_count > RESCAN_GROWTH_FACTOR * profile.rescan_group_count


def get_ignored_keys(project: Project) -> frozenset[str]:
    """Return the normalized names that have a rule, which takes precedence over the world gazetteer."""
    return frozenset(PlaceNameRule.objects.filter(project=project).values_list("key", flat=True))


def compute_profile(
    project: Project, state: PlaceScanState, listed_places: list[Place]
) -> tuple[PlaceProfile, bool]:
    """Return the refreshed profile, and whether every group must be searched again under it.

    Without such a search, only the suggestions change, so that all stored mentions follow one profile.
    """
    texts_by_id = dict(project.groups.order_by("text_hash").values_list("id", "text")[:RANDOM_SAMPLE_SIZE])
    known_context = Context(_load_regions(state.chosen_area), ignored_keys=get_ignored_keys(project))
    context = inference.infer_context(list(texts_by_id.values()), known_context)
    texts_by_id.update(project.groups.order_by("-id").values_list("id", "text")[:RECENT_SAMPLE_SIZE])
    unknown_names = inference.find_unknown_names(list(texts_by_id.values()), listed_places, context)
    suggestions = [
        {"name": name.name, "tweet_count": name.tweet_count, "country": name.country}
        | {"target_name": name.similar_place.name if name.similar_place else ""}
        | {
            "target_id": name.similar_place.code
            if name.similar_place and name.similar_place.is_indexed
            else ""
        }
        for name in unknown_names
    ]
    profile = replace(get_profile(state), suggestions=suggestions, group_count=project.group_count)
    area = [[region.code, region.name] for region in context.area]
    if _is_rescan_due(project, profile) or sorted(area) != sorted(profile.area):
        return replace(
            profile,
            area=area,
            usage_scores=dict(context.usage_scores),
            learned_names={
                place.name: place.country for place in inference.build_learned_places(unknown_names)
            },
            rescan_group_count=project.group_count,
        ), True
    # A learned name must not outlive the tweets that it came from.
    mentioned_places = project.places.filter(name__in=profile.learned_names, mentions__isnull=False)
    names = mentioned_places.values_list("name", flat=True).distinct()
    if state.last_group_id >= max(texts_by_id, default=0):
        profile = replace(profile, learned_names={name: profile.learned_names[name] for name in names})
    return profile, False
