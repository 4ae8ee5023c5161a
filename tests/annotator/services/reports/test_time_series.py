from datetime import UTC, datetime, timedelta

import pytest
from django.http import QueryDict

from annotator.formats.rows import Row
from annotator.services.projects.class_set import ClassSet
from annotator.services.reports import time_series
from annotator.services.tweets import periods
from tests.builders import add_tweets, label_groups, update_rollups

START = datetime(2026, 10, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    ("series", "first", "expected"),
    [
        ([2, 1, 3, 2, 14, 3], 0, [4]),
        ([0, 0, 0, 4], 0, []),
        ([100, 100, 100, 150], 0, []),
        ([1, 40, 2, 35, 1, 45], 0, []),
        ([0, 0, 0, 50, 50, 50], 3, []),
    ],
)
def test_a_spike_is_a_count_far_above_its_baseline(series, first, expected):
    assert [spike.interval_index for spike in time_series.detect_spikes(series, first)] == expected


def test_a_spike_at_the_start_of_a_period_uses_earlier_intervals_as_baseline(project):
    hours = [*range(12), *[12] * 9]
    groups = add_tweets(
        project, [Row(1, f"Dry {n}", posted_at=START + timedelta(hours=h)) for n, h in enumerate(hours)]
    )
    label_groups(project, groups, "water")
    update_rollups(project)
    series = time_series.build_time_series(
        project, periods.parse_period(project, QueryDict("since=2026-10-30T12:00&until=2026-10-30"), "all"), 9
    )
    water = ClassSet(project).find_by_name("water").id
    assert (series.interval_name, series.counts[water], series.spikes[water]) == (
        "hour",
        [9] + [0] * 11,
        [(0, 9, 1.0)],
    )
