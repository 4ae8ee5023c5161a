"""What changed from one period to the next, by a two-proportion z-test on each class and place.

Shares are compared rather than counts, because the number of tweets collected varies from day to day.
"""

from collections import Counter
from dataclasses import replace
from datetime import date, datetime, time
from itertools import accumulate
from math import sqrt
from typing import Literal, NamedTuple

from django.db.models import QuerySet

from annotator.models.places import Place
from annotator.models.projects import Project
from annotator.services.indexes.rollups import ANY, get_time_bucket
from annotator.services.projects.class_set import ClassSet
from annotator.services.reports import counts
from annotator.services.reports.report_content import Change, ClassReference, Comparison, PlaceReference
from annotator.services.tweets.event_range import find_event_range
from annotator.services.tweets.periods import Period

# Many classes and places are tested at once, so the threshold is higher than the usual 1.96.
MIN_Z_SCORE = 3
# The normal approximation needs this many tweets in the two periods together.
MIN_TWEETS = 5
# In a large stream even a negligible difference is significant, so the shares must also have this ratio.
MIN_RATIO = 1.25
MAX_CLASS_CHANGES, MAX_PLACE_CHANGES = 4, 5


class Shift(NamedTuple):
    id: int
    kind: Literal["new", "up", "down", "silent"]
    z_score: float


def detect_shifts(
    tweet_counts: Counter[int], total: int, previous_counts: Counter[int], previous_total: int
) -> list[Shift]:
    """Return the ids, except `ANY`, whose share of `total` differs from that of `previous_total`.

    They are in descending order of significance.
    """
    shifts = []
    for id in (tweet_counts.keys() | previous_counts.keys()) - {ANY} if total and previous_total else ():
        count, previous_count = tweet_counts[id], previous_counts[id]
        pooled_fraction = (count + previous_count) / (total + previous_total)
        if count + previous_count < MIN_TWEETS or pooled_fraction >= 1:
            continue
        fractions = count / total, previous_count / previous_total
        standard_error = sqrt(pooled_fraction * (1 - pooled_fraction) * (1 / total + 1 / previous_total))
        z_score = (fractions[0] - fractions[1]) / standard_error
        if abs(z_score) >= MIN_Z_SCORE and max(fractions) >= MIN_RATIO * min(fractions):
            if z_score > 0:
                shifts.append(Shift(id, "up" if previous_count else "new", z_score))
            else:
                shifts.append(Shift(id, "down" if count else "silent", z_score))
    return sorted(shifts, key=lambda shift: (-abs(shift.z_score), shift.id))


def split_event(project: Project, event: Period, place_id: int) -> tuple[Period, Period] | None:
    """Split `event` at the midnight that divides the tweets of `place_id` most evenly.

    Return None if they were all posted on one day.
    """
    daily_counts = counts.count_by_day(project, event, by_place=place_id != ANY, place_id=place_id)
    days = sorted(
        (day, count)
        for (day, _, class_id), count in daily_counts.items()
        if day and class_id == ANY and event.since.date() <= day and _get_midnight(day, event) < event.stop
    )
    if len(days) < 2:
        return None
    *earlier_counts, total = accumulate(count for _, count in days)
    index = min(range(len(earlier_counts)), key=lambda index: abs(2 * earlier_counts[index] - total))
    midnight = _get_midnight(days[index + 1][0], event)
    return Period(event.start, midnight, event.zone), Period(midnight, event.stop, event.zone)


def _get_midnight(day: date, period: Period) -> int:
    return get_time_bucket(datetime.combine(day, time(), period.zone))


def compare_periods(
    project: Project, period: Period, classes: ClassSet, place_id: int, candidate_places: QuerySet[Place]
) -> Comparison | None:
    """Compare `period` with the one before it or, if it is the whole event, its two halves.

    Only tweets that mention `place_id` are counted, and only `candidate_places` are reported as changes.
    """
    pair = (period.get_previous_period(), period)
    if period.is_all_time:
        if not (halves := split_event(project, period, place_id)):
            return None
        pair = halves
    earlier, later = pair
    previous_class_counts, class_counts = (counts.count_by_class(project, part, place_id) for part in pair)
    previous_place_counts, place_counts = (counts.count_by_place(project, part) for part in pair)
    total, previous_total = class_counts[ANY], previous_class_counts[ANY]

    def build_change(shift: Shift, count: int, previous_count: int) -> Change:
        return Change(shift.kind, count, previous_count, count / total, previous_count / previous_total)

    class_changes = [
        replace(
            build_change(shift, class_counts[shift.id], previous_class_counts[shift.id]),
            tweet_class=ClassReference.from_class(classes.active[shift.id]),
        )
        for shift in detect_shifts(class_counts, total, previous_class_counts, previous_total)
        if shift.id in classes.active
    ]
    place_shifts = detect_shifts(place_counts, total, previous_place_counts, previous_total)
    places_by_id = {
        place.id: place for place in candidate_places.filter(id__among=[shift.id for shift in place_shifts])
    }
    place_changes = [
        replace(
            build_change(shift, place_counts[shift.id], previous_place_counts[shift.id]),
            place=PlaceReference.from_place(places_by_id[shift.id]),
        )
        for shift in place_shifts
        if shift.id in places_by_id
    ]
    event = period.event or find_event_range(project)
    return Comparison(
        previous_since=earlier.since,
        since=later.since,
        until=later.until,
        query_suffix=later.query_suffix,
        tweet_count=total,
        previous_tweet_count=previous_total,
        is_previous_partial=event is not None and earlier.start < event.start,
        changes=class_changes[:MAX_CLASS_CHANGES] + place_changes[:MAX_PLACE_CHANGES],
    )
