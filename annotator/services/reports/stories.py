"""Story statistics, and each class's main stories of a period."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise
from typing import Any

from django.db.models import Exists, F, OuterRef, QuerySet, Subquery

from annotator.models.mutes import MutedGroup
from annotator.models.places import Mention
from annotator.models.predictions import EffectiveLabel
from annotator.models.projects import Project
from annotator.models.stories import Story, StoryMember
from annotator.models.triage import Veracity
from annotator.services.indexes.rollups import get_time_bucket
from annotator.services.tweets.periods import Period

# A class with more tweets in the period is ranked on a sample of this size, from equal time intervals.
SAMPLE_SIZE, SAMPLE_INTERVAL_COUNT = 3000, 12


@dataclass(frozen=True)
class MainStory:
    # The story's page is `reverse("story", args=[project.slug, id])`.
    id: int
    # Its groups of the class and period, best quote first: verified, then by class score, then earliest.
    group_ids: list[int]
    # The interval of the period in which its best quote was posted.
    interval_index: int
    is_verified: bool


def get_stories(story_ids: Collection[int]) -> dict[int, Any]:
    """Return the stored `Story` rows of `story_ids` by id, annotated with `first_seen` and `last_seen`."""
    times = StoryMember.objects.filter(story_id=OuterRef("id")).values("posted_at")
    stories = Story.objects.filter(id__among=story_ids).annotate(
        first_seen=Subquery(times.order_by("posted_at")[:1]),
        last_seen=Subquery(times.order_by("-posted_at")[:1]),
    )
    return {story.id: story for story in stories}


def filter_closed_ids(story_ids: Collection[int]) -> set[int]:
    """Return those of `story_ids` that have gained no member since they were closed."""
    stories = Story.objects.filter(id__among=story_ids, closed_through_group_id__gte=F("last_group_id"))
    return set(stories.values_list("id", flat=True))


def get_main_stories(
    project: Project,
    period: Period,
    class_id: int,
    limit: int,
    place_ids: Collection[int] | None = None,
    interval_count: int = 1,
) -> list[MainStory]:
    """Return up to `limit` stories of `class_id` in `period`: verified ones first, then the most reported.

    Stories are ranked by distinct authors, each weighted by its best class score; a tweet without an author
    counts as its own. False and muted tweets are excluded. With `place_ids`, a tweet must mention one of
    them. A group that awaits grouping is a story of one. `limit` applies to each of `interval_count` equal
    intervals of `period`.
    """
    labels = EffectiveLabel.objects.filter(
        ~Exists(MutedGroup.objects.filter(group_id=OuterRef("group_id"))), tweet_class_id=class_id
    )
    if not period.is_all_time:
        labels = labels.filter(posted_at__gte=period.since, posted_at__lt=period.until, group__dated=True)
    if place_ids is not None:
        mentions = Mention.objects.filter(group_id=OuterRef("group_id"), place_id__among=place_ids)
        labels = labels.filter(Exists(mentions))
    truth_by_group = dict(project.triage_states.exclude(truth="").values_list("group_id", "truth"))
    verified_ids = {id for id, truth in truth_by_group.items() if truth == Veracity.VERIFIED}
    rows = labels.values_list(
        "group_id",
        "score",
        "posted_at",
        "group__story_member__story_id",
        "group__story_member__author_hash",
        "group__story_member__story__truth",
    )
    times_by_story: defaultdict[int, dict[int, datetime]] = defaultdict(dict)
    scores_by_story: defaultdict[int, dict[int, float]] = defaultdict(dict)
    sample = {*_sample_rows(rows), *(rows.filter(group_id__among=verified_ids) if verified_ids else ())}
    for id, score, posted_at, story_id, author_hash, story_truth in sorted(
        sample, key=lambda row: (row[0] not in verified_ids, -row[1], row[2], row[0])
    ):
        if truth_by_group.get(id, story_truth) != Veracity.FALSE:
            times_by_story[story_id or id][id] = posted_at
            scores = scores_by_story[story_id or id]
            scores[author_hash or id] = max(score, scores.get(author_hash or id, 0))
    ranked_ids = sorted(
        times_by_story,
        key=lambda id: (verified_ids.isdisjoint(times_by_story[id]), -sum(scores_by_story[id].values())),
    )
    main_stories, story_counts = [], Counter[int]()
    for id in ranked_ids:
        times = times_by_story[id]
        offset = get_time_bucket(next(iter(times.values()))) - period.start
        # The period "all" includes undated tweets and outliers, which lie outside its range.
        index = min(max(offset * interval_count // max(period.stop - period.start, 1), 0), interval_count - 1)
        story_counts[index] += 1
        if story_counts[index] <= limit:
            main_stories.append(MainStory(id, list(times), index, not verified_ids.isdisjoint(times)))
    return main_stories


def _sample_rows(rows: QuerySet[EffectiveLabel, Any]) -> list[Any]:
    """Return all `rows`, whose third column is `posted_at`, or a sample that is spread over their times."""
    newest_rows = list(rows.order_by("-posted_at")[: SAMPLE_SIZE + 1])
    if len(newest_rows) <= SAMPLE_SIZE:
        return newest_rows
    start, end = rows.order_by("posted_at")[0][2], newest_rows[0][2]
    bounds = [start + (end - start) * index / SAMPLE_INTERVAL_COUNT for index in range(SAMPLE_INTERVAL_COUNT)]
    intervals = [
        rows.filter(posted_at__range=bound).order_by("-posted_at") for bound in pairwise([*bounds, end])
    ]
    return [row for interval in intervals for row in interval[: SAMPLE_SIZE // SAMPLE_INTERVAL_COUNT]]
