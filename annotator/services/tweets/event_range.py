"""The time range of a project's event: that of its dated tweets, without outliers such as the year 1970."""

from bisect import bisect_right
from itertools import accumulate
from typing import NamedTuple

from django.utils import timezone

from annotator.models.projects import Project
from annotator.models.rollups import Rollup
from annotator.services.indexes.rollups import ANY, BUCKET_SECONDS, UNDATED, get_time_bucket

BUCKETS_PER_DAY = 24 * 3600 // BUCKET_SECONDS
# Outliers are separated from the event by more than this many buckets, and by more than the event's length.
MIN_OUTLIER_GAP = 30 * BUCKETS_PER_DAY
# At each end of the range, outliers are at most this fraction of the tweets, in at most this many buckets.
MAX_OUTLIER_FRACTION, MAX_OUTLIER_BUCKETS = 0.05, 100
# From this many tweets, one can be an outlier although it exceeds `MAX_OUTLIER_FRACTION`.
MIN_TWEETS_FOR_OUTLIER = 5
# `(time bucket, group count)`, from one end of the range inwards.
type BucketCounts = list[tuple[int, int]]


class EventRange(NamedTuple):
    """The half-open range `[start, stop)` of time buckets, and the number of groups dated outside it."""

    start: int
    stop: int
    earlier_count: int
    later_count: int
    # As `stop`, but ignoring tweets that are dated in the future, unless all are.
    past_stop: int


def find_event_range(project: Project) -> EventRange | None:
    """Return the range of the project's event, or None if no tweet is dated."""
    totals = Rollup.objects.filter(project=project, has_place__in=[False], place_id=ANY, class_id=ANY)
    buckets = totals.filter(span=Rollup.Span.QUARTER_HOUR, start__gt=UNDATED).values_list("start", "count")
    oldest = list(buckets.order_by("start")[:MAX_OUTLIER_BUCKETS])
    newest = list(buckets.order_by("-start")[:MAX_OUTLIER_BUCKETS])
    if not oldest or not newest:
        return None
    undated = totals.filter(span=Rollup.Span.QUARTER_HOUR, start=UNDATED)
    dated_count = project.group_count - sum(undated.values_list("count", flat=True))
    max_outliers = max(int(dated_count * MAX_OUTLIER_FRACTION), int(dated_count >= MIN_TWEETS_FOR_OUTLIER))
    first_index, last_index = (_trim_buckets(side, max_outliers) for side in (oldest, newest))
    if oldest[first_index][0] > newest[last_index][0]:  # The rollups lag behind `group_count`.
        first_index = last_index = 0

    # Extend the trimmed range outwards for as long as the gap to the next bucket is plausible.
    current_bucket = get_time_bucket(timezone.now())
    while True:
        first, last = oldest[first_index][0], newest[last_index][0]
        max_gap = max(MIN_OUTLIER_GAP, last - first)
        # The tolerance of one day admits timestamps that were read in the wrong time zone.
        max_bucket = last + max_gap
        if last <= current_bucket + BUCKETS_PER_DAY:
            max_bucket = min(max_bucket, current_bucket + BUCKETS_PER_DAY)
        if first_index and oldest[first_index - 1][0] >= first - max_gap:
            first_index -= 1
        elif last_index and newest[last_index - 1][0] <= max_bucket:
            last_index -= 1
        else:
            break
    past_buckets = (bucket for bucket, _ in newest[last_index:] if first <= bucket <= current_bucket)
    return EventRange(
        start=first,
        stop=last + 1,
        earlier_count=sum(count for _, count in oldest[:first_index]),
        later_count=sum(count for _, count in newest[:last_index]),
        past_stop=next(past_buckets, min(last, max(current_bucket, first))) + 1,
    )


def _trim_buckets(bucket_counts: BucketCounts, max_outliers: int) -> int:
    """Return the index of the first bucket that remains after dropping up to `max_outliers` groups."""
    cumulative_counts = list(accumulate(count for _, count in bucket_counts))
    return min(bisect_right(cumulative_counts, max_outliers), len(bucket_counts) - 1)
