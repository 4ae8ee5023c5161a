"""Count queries on the rollups. Every count is of duplicate groups, so duplicates count once."""

from collections import Counter
from collections.abc import Iterator
from datetime import date

from django.db.models import QuerySet, Sum

from annotator.models.projects import Project
from annotator.models.rollups import Rollup, RollupDelta
from annotator.services.indexes import rollups
from annotator.services.indexes.rollups import ANY, UNDATED, Span, get_bucket_start, get_day_bucket
from annotator.services.tweets.periods import Period

# 26 hours in buckets: longer than any local day, and shorter than any two.
_NEXT_DAY_BUCKET_OFFSET = 26 * 4


def _filter_rollups(project: Project, span: int, by_place: bool) -> QuerySet[Rollup]:
    # `has_place=False` would compile to `NOT placed`, for which SQLite uses no index.
    return Rollup.objects.filter(project=project, span=span, has_place__in=[by_place])


def get_covering_rollups(
    project: Project, period: Period, *, by_place: bool = False, use_daily: bool = True
) -> list[QuerySet[Rollup]]:
    """Return querysets of rollups that together count each dated tweet of `period` exactly once.

    With `use_daily`, whole days use daily rollups and only the two ends use 15-minute rollups.
    """
    spans = [(Span.QUARTER_HOUR, period.start, period.stop)]
    previous_day = get_day_bucket(period.start - 1, period.zone)
    first_day = get_day_bucket(previous_day + _NEXT_DAY_BUCKET_OFFSET, period.zone)
    last_day = get_day_bucket(period.stop, period.zone)
    if use_daily and first_day < last_day and rollups.are_daily_rollups_current(project):
        spans = [
            (Span.QUARTER_HOUR, period.start, first_day),
            (Span.DAY, first_day, last_day),
            (Span.QUARTER_HOUR, last_day, period.stop),
        ]
    return [
        _filter_rollups(project, span, by_place).filter(start__gte=start, start__lt=stop)
        for span, start, stop in spans
        if start < stop
    ]


def _get_period_rollups(project: Project, period: Period, *, by_place: bool) -> list[QuerySet[Rollup]]:
    if period.is_all_time:
        return [_filter_rollups(project, Span.ALL_TIME, by_place)]
    return get_covering_rollups(project, period, by_place=by_place)


def _sum_by_column(
    project: Project, period: Period, column: str, *, by_place: bool, **lookups: object
) -> Counter[int]:
    querysets = _get_period_rollups(project, period, by_place=by_place)
    totals: Counter[int] = Counter()
    for rows in querysets:
        totals.update(dict(rows.filter(**lookups).values_list(column).annotate(Sum("count"))))
    return totals


def count_by_class(project: Project, period: Period, place_id: int = ANY) -> Counter[int]:
    """Return the counts of tweets that mention `place_id` by class id, with the total under `ANY`."""
    return _sum_by_column(project, period, "class_id", by_place=place_id != ANY, place_id=place_id)


def count_by_place(project: Project, period: Period, class_id: int = ANY) -> Counter[int]:
    """Return the counts of tweets of `class_id` by place id."""
    return _sum_by_column(project, period, "place_id", by_place=True, class_id=class_id)


def count_by_place_and_class(
    project: Project, period: Period, place_ids: list[int]
) -> Counter[tuple[int, int]]:
    """Return tweet counts by `(place_id, class_id)` for `place_ids`."""
    querysets = _get_period_rollups(project, period, by_place=True)
    totals: Counter[tuple[int, int]] = Counter()
    for rows in querysets:
        cells = rows.filter(place_id__among=place_ids).values_list("place_id", "class_id")
        totals.update(
            {(place_id, class_id): count for place_id, class_id, count in cells.annotate(Sum("count"))}
        )
    return totals


def count_by_day(
    project: Project, period: Period, *, by_place: bool, place_id: int | None = None
) -> Counter[tuple[date | None, int, int]]:
    """Return tweet counts by `(local day, place_id, class_id)`. The day of undated tweets is None.

    With `place_id`, only that place is counted.
    """
    bucket_rollups = _filter_rollups(project, Span.QUARTER_HOUR, by_place)
    if not period.is_all_time:
        querysets = get_covering_rollups(project, period, by_place=by_place)
    elif rollups.are_daily_rollups_current(project):
        querysets = [_filter_rollups(project, Span.DAY, by_place), bucket_rollups.filter(start=UNDATED)]
    else:
        querysets = [bucket_rollups]
    if place_id is not None:
        querysets = [rows.filter(place_id=place_id) for rows in querysets]
    totals: Counter[tuple[date | None, int, int]] = Counter()
    for start, row_place_id, class_id, count in iter_rollup_rows(querysets):
        day = None if start == UNDATED else get_bucket_start(start).astimezone(period.zone).date()
        totals[day, row_place_id, class_id] += count
    return totals


def iter_rollup_rows(querysets: list[QuerySet[Rollup]]) -> Iterator[tuple[int, int, int, int]]:
    """Yield `(start, place_id, class_id, count)` for every row of `querysets`."""
    for rows in querysets:
        yield from rows.values_list("start", "place_id", "class_id", "count")


def count_undated(project: Project) -> int:
    undated_rollups = _filter_rollups(project, Span.QUARTER_HOUR, False).filter(start=UNDATED, class_id=ANY)
    return sum(undated_rollups.values_list("count", flat=True))


def count_pending_deltas(project: Project, limit: int) -> int:
    """Return the summed magnitude of up to `limit` deltas that are not yet applied to the rollups."""
    return sum(map(abs, RollupDelta.objects.filter(project=project).values_list("count", flat=True)[:limit]))
