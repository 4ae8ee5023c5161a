"""The situation report: what changed in a period, each class's main stories, and counts by day and place."""

from collections import Counter
from collections.abc import Collection, Iterator
from datetime import date
from typing import Any

from django.utils import timezone

from annotator.formats.cells import format_value
from annotator.models.classes import TweetClass
from annotator.models.places import Place
from annotator.models.projects import Project
from annotator.services.common.exceptions import ServiceError
from annotator.services.indexes import place_mentions
from annotator.services.indexes.rollups import ANY
from annotator.services.projects.class_set import ClassSet
from annotator.services.reports import changes, counts, place_counts, quotes
from annotator.services.reports.report_content import (
    ClassReference,
    ClassSummary,
    Message,
    PlaceReference,
    PlaceSection,
    PlaceSummary,
    SituationReport,
)
from annotator.services.tweets.periods import Period

# Limits of the printed report. The downloadable table has every class, place and day.
MAX_CLASS_COLUMNS, MAX_PLACES, MAX_DAYS, MAX_QUOTED_CLASSES = 7, 20, 31, 12
TABLE_HEADER = ("day", "place", "pcode", "class", "tweets")
STALE_COUNTS_WARNING = "Some tweets are still being counted, so these figures are not final."


def find_place(project: Project, name: str) -> Place:
    """Return the one place that has `name` as its name, alias or code. A district precedes its namesakes."""
    places = list(Place.objects.filter(id__among=place_mentions.find_place_ids(project, name)).order_by("id"))
    places = [place for place in places if place.kind == "district"] or places
    if not places:
        raise ServiceError(f"No place of this project is called {format_value(name)}.", "place")
    if len(places) > 1:
        choices = ", ".join(f"{format_value(place.filter_value)} ({place.kind})" for place in places)
        raise ServiceError(
            f"Several places are called {format_value(name)}. Enter one of {choices}.", "place"
        )
    return places[0]


def build_report(
    project: Project,
    period: Period,
    place: Place | None = None,
    *,
    class_ids: Collection[int] = (),
    masked: bool = True,
    warning: str = "",
) -> SituationReport:
    """Return the report of `period`, on all tweets or on those that mention `place`.

    With `class_ids`, only those classes are quoted and have columns. With `masked`, contact details and
    authors are removed. `warning` is displayed above the report.
    """
    classes, place_id = ClassSet(project), place.id if place else ANY
    totals = counts.count_by_class(project, period, place_id)
    previous_totals: Counter[int] = Counter()
    if not period.is_all_time:
        previous_totals = counts.count_by_class(project, period.get_previous_period(), place_id)
    ranked_classes = sorted(classes, key=lambda tweet_class: -totals[tweet_class.id])
    selected_classes = classes.resolve_active_classes(class_ids) or ranked_classes
    nonempty_classes = [c for c in ranked_classes if totals[c.id] and c in selected_classes]
    column_classes = nonempty_classes[:MAX_CLASS_COLUMNS]
    quoted_class_ids = [tweet_class.id for tweet_class in nonempty_classes[:MAX_QUOTED_CLASSES]]
    selection = quotes.select_quotes(project, period, place_id, classes, quoted_class_ids)
    daily_counts = counts.count_by_day(project, period, by_place=place is not None, place_id=place_id)
    days = sorted({day for day, _, _ in daily_counts}, key=_get_day_sort_key)
    is_stale, has_range = place_counts.are_counts_stale(project), period.start < period.stop
    # A change in how often a country is named says nothing about where help is needed.
    local_places = place_mentions.get_active_places(project).exclude(kind="country")
    local_places = local_places.filter(parent=place) if place else local_places.filter(is_in_area=True)
    key_messages = project.key_messages.filter(place=place.filter_value if place else "").order_by("id")
    report = SituationReport(
        created_at=timezone.now(),
        time_zone=project.time_zone,
        since=period.since if has_range else None,
        until=period.until if has_range else None,
        is_all_time=period.is_all_time,
        query_suffix=period.query_suffix,
        place=PlaceReference.from_place(place) if place else None,
        has_model=bool(project.live_model_id),
        warnings=[text for text in (warning, STALE_COUNTS_WARNING if is_stale else "") if text],
        key_messages=[Message(message.id, message.text, message.changed_at) for message in key_messages],
        tweet_count=totals[ANY],
        undated_count=counts.count_undated(project),
        comparison=changes.compare_periods(project, period, classes, place_id, local_places),
        class_summaries=[
            ClassSummary(
                ClassReference.from_class(tweet_class),
                totals[tweet_class.id],
                totals[tweet_class.id] / (totals[ANY] or 1),
                previous_totals[tweet_class.id],
                selection.quotes_by_class.get(tweet_class.id, []),
            )
            for tweet_class in ranked_classes
        ],
        column_classes=[*map(ClassReference.from_class, column_classes)],
        daily_counts=[
            (
                day,
                daily_counts[day, place_id, ANY],
                [daily_counts[day, place_id, c.id] for c in column_classes],
            )
            for day in days[-MAX_DAYS:]
        ],
        day_count=len(days),
        places=_build_place_section(project, period, place, column_classes, is_stale),
        urgent_quotes=selection.urgent_quotes,
        urgent_count=selection.urgent_count,
        pinned_quotes=selection.pinned_quotes,
    )
    return report.mask_contacts() if masked else report


def _build_place_section(
    project: Project, period: Period, place: Place | None, classes: list[TweetClass], is_stale: bool
) -> PlaceSection:
    if place:
        ranking = _rank_subplaces(project, period, place, classes)
    else:
        ranking = place_counts.rank_places(project, period, classes, MAX_PLACES)
    return PlaceSection(
        rows=[
            PlaceSummary(
                PlaceReference.from_place(row.place), row.tweet_count, list(row.class_counts.items())
            )
            for row in ranking.rows
        ],
        mentioned_count=ranking.mentioned_count,
        # While tweets await place extraction, a place may only seem to be unmentioned.
        unmentioned_places=[] if is_stale else [*map(PlaceReference.from_place, ranking.unmentioned_places)],
        unmentioned_count=ranking.unmentioned_count,
        listed_count=ranking.listed_count,
    )


def _rank_subplaces(
    project: Project, period: Period, place: Place, classes: list[TweetClass]
) -> place_counts.PlaceRanking:
    """Rank `place` and the listed places directly within it by their tweets."""
    children = list(
        place_mentions.get_listed_places(project).filter(parent=place).order_by("normalized_name")
    )
    totals = counts.count_by_place_and_class(project, period, [item.id for item in (place, *children)])
    rows = [
        place_counts.PlaceCount(item, totals[item.id, ANY], {c.id: totals[item.id, c.id] for c in classes})
        for item in sorted((place, *children), key=lambda item: -totals[item.id, ANY])
        if totals[item.id, ANY]
    ]
    unmentioned_places = [child for child in children if not totals[child.id, ANY]]
    return place_counts.PlaceRanking(
        # A single row would only repeat the table by class.
        rows=rows[:MAX_PLACES] if children else [],
        far_rows=[],
        mentioned_count=len(rows),
        unmentioned_places=unmentioned_places[:MAX_PLACES],
        unmentioned_count=len(unmentioned_places),
        listed_count=len(children),
    )


def _get_day_sort_key(day: date | None) -> date:
    return day or date.max


def iter_table_rows(project: Project, period: Period, place: Place | None = None) -> Iterator[list[Any]]:
    """Yield the rows for `TABLE_HEADER`, of every place or only of `place`.

    A tweet can have several places and classes, so totals are separate rows.
    """
    class_names = {ANY: "(all)"} | {c.id: c.name for c in ClassSet(project)}
    place_columns = {ANY: ("(all)", "")} | {
        p.id: (p.name, p.code) for p in place_mentions.get_active_places(project)
    }
    daily_counts = counts.count_by_day(project, period, by_place=True, place_id=place.id if place else None)
    if not place:
        daily_counts += counts.count_by_day(project, period, by_place=False)
    cells = sorted(daily_counts, key=lambda cell: (_get_day_sort_key(cell[0]), *cell[1:]))
    for day, place_id, class_id in cells:
        if place_id in place_columns and class_id in class_names:
            count = daily_counts[day, place_id, class_id]
            yield [str(day or "(undated)"), *place_columns[place_id], class_names[class_id], count]
    mentioned_ids = {place_id for _, place_id, _ in daily_counts}
    unmentioned_places = place_mentions.get_listed_places(project).exclude(id__among=mentioned_ids)
    for unmentioned_place in unmentioned_places.filter(id=place.id) if place else unmentioned_places:
        yield ["(all)", unmentioned_place.name, unmentioned_place.code, "(all)", 0]
