"""The tweets that a situation report quotes: urgent ones, pinned ones, and each class's main stories."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

from django.db.models import Exists, OuterRef

from annotator.models.places import Mention
from annotator.models.projects import Project
from annotator.models.reports import QuoteOverride
from annotator.models.stories import StoryMember
from annotator.models.triage import TriageStatus, Veracity
from annotator.models.tweets import Group
from annotator.services.indexes.rollups import ANY
from annotator.services.projects.class_set import ClassSet
from annotator.services.reports import report_editing, stories
from annotator.services.reports.quote_diversity import Candidate, QuoteSelector
from annotator.services.reports.report_content import Quote, QuoteList, StoryStatistics
from annotator.services.tweets import summaries
from annotator.services.tweets.periods import Period
from annotator.services.tweets.summaries import TweetSummary

MAX_URGENT_TWEETS, QUOTES_PER_CLASS = 20, 4
# Quotes are selected from the largest stories of each of the period's equal intervals.
INTERVAL_COUNT, CANDIDATES_PER_INTERVAL = 3, 12


class QuoteSelection(NamedTuple):
    urgent_quotes: QuoteList
    urgent_count: int
    # Pinned tweets that have none of the quoted classes.
    pinned_quotes: QuoteList
    quotes_by_class: dict[int, QuoteList]


def select_quotes(
    project: Project, period: Period, place_id: int, classes: ClassSet, class_ids: list[int]
) -> QuoteSelection:
    """Return the quotes for `class_ids`, which are ordered largest first, among tweets of `place_id`.

    No story is quoted for two classes. A dropped tweet removes its story, except for a pinned member.
    """
    overrides = report_editing.get_quote_overrides(project)
    dropped_ids = {id for id, kind in overrides.items() if kind == QuoteOverride.Kind.DROPPED}
    open_urgent_states = (
        project.triage_states.filter(urgent=True)
        .exclude(status=TriageStatus.CLOSED)
        .exclude(truth=Veracity.FALSE)
    )
    urgent_ids = _filter_ids(list(open_urgent_states.values_list("group_id", flat=True)), place_id)
    quoted_urgent_ids = [id for id in reversed(urgent_ids) if id not in dropped_ids][:MAX_URGENT_TWEETS]
    pinned_ids = _filter_ids(overrides.keys() - dropped_ids, place_id, period)
    story_ids = {id: id for id in overrides} | dict(
        StoryMember.objects.filter(group_id__among=overrides).values_list("group_id", "story_id")
    )
    dropped_story_ids = {story_ids[id] for id in dropped_ids}
    place_ids = None if place_id == ANY else [place_id]
    stories_by_class = {
        class_id: [
            story
            for story in stories.get_main_stories(
                project, period, class_id, CANDIDATES_PER_INTERVAL, place_ids, INTERVAL_COUNT
            )
            if story.id not in dropped_story_ids
        ]
        for class_id in class_ids
    }
    main_stories = [story for class_stories in stories_by_class.values() for story in class_stories]
    group_ids = {*quoted_urgent_ids, *pinned_ids, *(story.group_ids[0] for story in main_stories)}
    summaries_by_id = {
        summary.id: summary
        for summary in summaries.get_tweet_summaries(project, group_ids, classes)
        if summary.truth != Veracity.FALSE
    }

    def build_candidate(
        id: int, story_id: int, interval_index: int = 0, is_verified: bool = False
    ) -> Candidate:
        summary = summaries_by_id[id]
        return Candidate.from_text(id, story_id, interval_index, is_verified, summary.text, summary.author)

    candidates_by_class = {
        class_id: [
            build_candidate(story.group_ids[0], story.id, story.interval_index, story.is_verified)
            for story in class_stories
            if story.group_ids[0] in summaries_by_id
        ]
        for class_id, class_stories in stories_by_class.items()
    }
    candidates = [candidate for items in candidates_by_class.values() for candidate in items]
    selector = QuoteSelector(candidates, QUOTES_PER_CLASS * len(class_ids))
    selected_by_class: dict[int, list[Candidate]] = {class_id: [] for class_id in (ANY, *class_ids)}
    for id in pinned_ids:
        if id in summaries_by_id:
            own_class_ids = {badge.tweet_class.id for badge in summaries_by_id[id].badges}
            class_id = next((class_id for class_id in reversed(class_ids) if class_id in own_class_ids), ANY)
            selected_by_class[class_id].append(candidate := build_candidate(id, story_ids[id]))
            selector.add_quote(candidate)
    for class_id in reversed(class_ids):  # Rarest first, as it has the fewest candidates.
        selected = selected_by_class[class_id]
        additions = selector.select_quotes(candidates_by_class[class_id], QUOTES_PER_CLASS - len(selected))
        selected += sorted(additions, key=lambda candidate: summaries_by_id[candidate.group_id].posted_at)

    stored_stories = stories.get_stories(
        [item.story_id for items in selected_by_class.values() for item in items]
    )

    def build_story_quote(candidate: Candidate) -> Quote:
        quote = _build_quote(summaries_by_id[candidate.group_id], candidate.group_id in pinned_ids)
        if (story := stored_stories.get(candidate.story_id)) and story.group_count > 1:
            statistics = (story.group_count, story.author_count, story.first_seen, story.last_seen)
            return replace(quote, story=StoryStatistics(story.id, *statistics))
        return quote

    quotes_by_class: dict[int, QuoteList] = {
        class_id: [*map(build_story_quote, selected)] for class_id, selected in selected_by_class.items()
    }
    return QuoteSelection(
        urgent_quotes=[
            _build_quote(summaries_by_id[id]) for id in quoted_urgent_ids if id in summaries_by_id
        ],
        urgent_count=len(urgent_ids),
        pinned_quotes=quotes_by_class.pop(ANY),
        quotes_by_class=quotes_by_class,
    )


def get_dropped_quotes(project: Project, *, masked: bool) -> list[Quote]:
    overrides = report_editing.get_quote_overrides(project)
    ids = [id for id, kind in overrides.items() if kind == QuoteOverride.Kind.DROPPED]
    quotes = map(_build_quote, summaries.get_tweet_summaries(project, ids))
    return [quote.mask_contacts() if masked else quote for quote in quotes]


def _filter_ids(group_ids: Collection[int], place_id: int, period: Period | None = None) -> list[int]:
    """Return those of `group_ids` that mention `place_id` and were posted in `period`, oldest first."""
    groups = Group.objects.filter(id__among=group_ids)
    if place_id != ANY:
        groups = groups.filter(Exists(Mention.objects.filter(group_id=OuterRef("id"), place_id=place_id)))
    if period and not period.is_all_time:
        groups = groups.filter(posted_at__gte=period.since, posted_at__lt=period.until, dated=True)
    return list(groups.order_by("posted_at", "id").values_list("id", flat=True))


def _build_quote(summary: TweetSummary, is_pinned: bool = False) -> Quote:
    return Quote(
        group_id=summary.id,
        text=summary.text,
        posted_at=summary.posted_at if summary.dated else None,
        author=summary.author,
        duplicate_count=summary.duplicate_count,
        urgent=summary.urgent,
        truth=summary.truth,
        status=summary.status,
        owner=summary.owner,
        note=summary.note,
        is_pinned=is_pinned,
    )
