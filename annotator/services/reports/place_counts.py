"""Places ranked by the number of tweets that mention them in a period."""

from dataclasses import dataclass
from typing import NamedTuple

from annotator.models.classes import TweetClass
from annotator.models.places import Place
from annotator.models.projects import Project
from annotator.services.indexes import place_mentions
from annotator.services.indexes.rollups import ANY
from annotator.services.reports import counts
from annotator.services.tweets.periods import Period


class PlaceCount(NamedTuple):
    place: Place
    tweet_count: int
    # Tweet counts by class id, in the order of the requested classes.
    class_counts: dict[int, int]


@dataclass(frozen=True)
class PlaceRanking:
    # The highest ranked places in the affected area, and those elsewhere.
    rows: list[PlaceCount]
    far_rows: list[PlaceCount]
    # The number of mentioned places in the affected area.
    mentioned_count: int
    # Listed places without a mention in the period, ordered by name, and their total number.
    unmentioned_places: list[Place]
    unmentioned_count: int
    listed_count: int


def rank_places(
    project: Project, period: Period, classes: list[TweetClass], limit: int | None, sort_class_id: int = ANY
) -> PlaceRanking:
    """Rank places by their tweets of `sort_class_id`, then by all their tweets.

    `limit` caps each of the area's, the far and the unmentioned places that are fetched.
    """
    mention_counts = counts.count_by_place(project, period)
    sort_counts = (
        mention_counts if sort_class_id == ANY else counts.count_by_place(project, period, sort_class_id)
    )
    mentioned_places = place_mentions.get_active_places(project).filter(id__among=mention_counts)
    flags = sorted(
        mentioned_places.values_list("id", "is_in_area", "listed"),
        key=lambda row: (-sort_counts[row[0]], -mention_counts[row[0]], row[0]),
    )
    area_ids, far_ids = (
        [id for id, is_in_area, _ in flags if is_in_area == value] for value in (True, False)
    )
    ids = area_ids[:limit] + far_ids[:limit]
    places_by_id = {place.id: place for place in Place.objects.filter(id__among=ids).defer("search_keys")}
    class_counts = counts.count_by_place_and_class(project, period, ids)
    listed_places = place_mentions.get_listed_places(project)
    listed_count = listed_places.count()
    rows = [
        PlaceCount(places_by_id[id], mention_counts[id], {c.id: class_counts[id, c.id] for c in classes})
        for id in ids
        if id in places_by_id
    ]
    unmentioned_places = listed_places.exclude(id__among=mention_counts).order_by("normalized_name")
    return PlaceRanking(
        rows=[row for row in rows if row.place.is_in_area],
        far_rows=[row for row in rows if not row.place.is_in_area],
        mentioned_count=len(area_ids),
        unmentioned_places=list(unmentioned_places[:limit]) if listed_count else [],
        unmentioned_count=listed_count - sum(listed for _, _, listed in flags),
        listed_count=listed_count,
    )


def are_counts_stale(project: Project) -> bool:
    """Return whether the uncounted backlog exceeds 1% of the groups, or 500.

    A smaller backlog is normal during a live stream.
    """
    backlog_threshold = min(project.group_count // 100, 500) + 1
    unsearched_count = place_mentions.count_unsearched_groups(project, backlog_threshold)
    pending_count = counts.count_pending_deltas(project, backlog_threshold)
    return max(unsearched_count, pending_count) >= backlog_threshold
