"""Time series of tweet counts per class, with spike detection."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import pairwise
from math import sqrt
from typing import NamedTuple

from annotator.models.projects import Project
from annotator.services.indexes.rollups import ANY
from annotator.services.reports import counts
from annotator.services.tweets import periods
from annotator.services.tweets.periods import Period

# The maximum and minimum number of preceding intervals in an interval's baseline.
BASELINE_WINDOW, MIN_BASELINE_INTERVALS = 12, 2
# A spike has at least this count, this ratio to the baseline mean, and this z-score.
MIN_SPIKE_TWEETS, MIN_SPIKE_RATIO, MIN_SPIKE_Z_SCORE = 5, 2, 3


class Spike(NamedTuple):
    interval_index: int
    tweet_count: int
    baseline_mean: float


@dataclass(frozen=True)
class TimeSeries:
    interval_name: str
    intervals: list[Period]
    # Counts per interval by class id, with totals under `ANY`. Classes without tweets are omitted.
    counts: dict[int, list[int]]
    spikes: dict[int, list[Spike]]


def detect_spikes(series: Sequence[int], first_index: int = 0) -> list[Spike]:
    """Return the spikes in `series`, by a z-score against a trailing window.

    Intervals before `first_index` precede data collection, so they are excluded from the baseline.
    """
    spikes = []
    for index in range(first_index + MIN_BASELINE_INTERVALS, len(series)):
        if series[index] >= MIN_SPIKE_TWEETS:
            baseline = series[max(first_index, index - BASELINE_WINDOW) : index]
            mean = sum(baseline) / len(baseline)
            # The variance is at least the mean, as for a Poisson process, even if the baseline was constant.
            variance = max(sum((count - mean) ** 2 for count in baseline) / len(baseline), mean)
            if series[index] >= max(MIN_SPIKE_RATIO * mean, mean + MIN_SPIKE_Z_SCORE * sqrt(variance)):
                spikes.append(Spike(index, series[index], mean))
    return spikes


def build_time_series(project: Project, period: Period, tweet_count: int) -> TimeSeries:
    """Return the time series of `period`, whose `tweet_count` determines the interval length.

    Intervals are not truncated, so the first and last may extend beyond `period`.
    """
    interval = periods.choose_interval(period, tweet_count)
    edges = periods.compute_interval_edges(period, interval, lookback_count=BASELINE_WINDOW)
    series: defaultdict[int, list[int]] = defaultdict(lambda: [0] * (len(edges) - 1))
    querysets = counts.get_covering_rollups(
        project, Period(edges[0], edges[-1], period.zone), use_daily=interval >= timedelta(days=1)
    )
    for start, _, class_id, count in counts.iter_rollup_rows(querysets):
        series[class_id][bisect_right(edges, start) - 1] += count
    first_visible_index = bisect_right(edges, period.start) - 1
    first_nonzero_index = next((index for index, count in enumerate(series[ANY]) if count), 0)
    return TimeSeries(
        periods.INTERVAL_NAMES[interval],
        [Period(start, stop, period.zone) for start, stop in pairwise(edges[first_visible_index:])],
        {id: row[first_visible_index:] for id, row in series.items() if any(row[first_visible_index:])},
        {
            id: [
                spike._replace(interval_index=spike.interval_index - first_visible_index)
                for spike in detect_spikes(row, first_nonzero_index)
                if spike.interval_index >= first_visible_index
            ]
            for id, row in series.items()
        },
    )
