from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone

from annotator.formats.rows import Row
from annotator.services.tweets.event_range import find_event_range
from tests.builders import add_tweets, update_rollups

START = datetime(2019, 3, 14, tzinfo=UTC)
HOURLY_TIMES = [START + timedelta(hours=hour) for hour in range(30)]
EPOCH, FAR_FUTURE = datetime(1970, 1, 1, tzinfo=UTC), datetime(2120, 5, 5, tzinfo=UTC)


def add_dated_tweets(project, times):
    add_tweets(project, [Row(1, f"Report {index}", posted_at=time) for index, time in enumerate(times)])
    update_rollups(project)
    project.refresh_from_db()


@pytest.mark.parametrize("outliers", [[EPOCH], [FAR_FUTURE], [EPOCH, FAR_FUTURE], [timezone.now()]])
def test_an_outlying_date_changes_neither_the_default_report_nor_the_chart(project, login_as, outliers):
    add_dated_tweets(project, HOURLY_TIMES + outliers)
    client = login_as("analyst")
    response = client.get("/p/flood/report/")
    report, period = response.context["report"], response.context["period"]
    assert (period.since, period.until) == (START, HOURLY_TIMES[-1] + timedelta(minutes=15))
    assert report.tweet_count == sum(total for _, total, _ in report.daily_counts) == 30 + len(outliers)
    assert response.text.count("1 tweet</a> is dated") == len(outliers)
    linked_times = [
        summary.posted_at
        for *_, query_string in period.outliers
        for summary in client.get(f"/p/flood/tweets/?{query_string}").context["page"].summaries
    ]
    assert linked_times == outliers
    assert client.get("/p/flood/stream/").context["chart"].title == "Tweets per 3 hours"
    assert client.get("/p/flood/report/?period=24h").context["report"].tweet_count == 24


def test_a_date_in_the_near_future_does_not_make_an_ended_event_active(project, login_as):
    now = timezone.now()
    times = [now - timedelta(days=10, hours=hour) for hour in range(9)]
    add_dated_tweets(project, [*times, now + timedelta(hours=5)])
    assert login_as("analyst").get("/p/flood/report/").context["report"].tweet_count == 10


@pytest.mark.parametrize(
    "times",
    [
        [*HOURLY_TIMES, START + timedelta(days=20)],
        [START + timedelta(days=100 * index) for index in range(8)],
        [*HOURLY_TIMES, *(time + timedelta(days=900) for time in HOURLY_TIMES[:5])],
        [EPOCH, START],
    ],
    ids=["late tweet", "sparse event", "second event", "no majority"],
)
def test_plausible_dates_are_not_outliers(project, times):
    add_dated_tweets(project, times)
    event = find_event_range(project)
    assert (event.earlier_count, event.later_count) == (0, 0)


def test_the_stream_lists_only_the_tweets_of_its_period(project, login_as):
    add_dated_tweets(project, HOURLY_TIMES)
    client = login_as("analyst")

    def get_listed_times(query):
        page = client.get(f"/p/flood/stream/?{query}").context["newest_page"]
        return sorted(summary.posted_at for summary in page.summaries)

    assert get_listed_times("period=6h") == HOURLY_TIMES[-6:]
    assert get_listed_times("since=2019-03-14T02:00&until=2019-03-14T05:00") == HOURLY_TIMES[2:5]
    assert get_listed_times("since=2019-04-01") == []
    assert get_listed_times("period=all") == HOURLY_TIMES
