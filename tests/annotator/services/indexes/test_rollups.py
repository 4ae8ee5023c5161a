from collections import Counter
from datetime import UTC, datetime, timedelta
from itertools import product
from zoneinfo import ZoneInfo

import pytest
from django.db import transaction
from django.http import QueryDict
from hypothesis import given, settings
from hypothesis import strategies as st

from annotator.formats.rows import Row
from annotator.models.places import Mention
from annotator.models.predictions import EffectiveLabel
from annotator.models.projects import ActionKind
from annotator.models.rollups import Rollup
from annotator.services.common.exceptions import ServiceError
from annotator.services.indexes import full_text, place_mentions, rollups
from annotator.services.labels import decisions
from annotator.services.reports import counts
from annotator.services.tweets import deletion, periods
from annotator.services.tweets.periods import Period
from tests.builders import add_tweets, import_place_list, label_groups, update_rollups

# Daylight saving time in America/St_Johns ends on 1 November 2026.
START = datetime(2026, 10, 30, tzinfo=UTC)
ZONES = ["UTC", "Asia/Kathmandu", "America/St_Johns"]
TEXTS = ["Ashby flooded", "Ashby and Brindle dry", "Brindle cold", "Nowhere"]
CHANGES = st.one_of(
    st.tuples(st.just("add"), st.sampled_from(TEXTS), st.none() | st.integers(0, 5 * 1440)),
    st.tuples(st.just("add"), st.sampled_from(TEXTS), st.integers(0, 5 * 1440)),
    st.tuples(st.just("label"), st.sampled_from(TEXTS), st.sets(st.sampled_from(["water", "shelter"]))),
    st.tuples(st.just("remove"), st.sampled_from(TEXTS), st.none()),
    st.tuples(st.just("undo"), st.none(), st.none()),
    st.tuples(st.just("count"), st.none(), st.sampled_from(ZONES)),
)


def set_time_zone(project, zone):
    project.time_zone = zone
    project.save(update_fields=["time_zone"])


def apply_change(project, number, change, text, value):
    duplicates = project.tweets.filter(text__startswith=text or "").order_by("id")
    if change == "add":
        time = None if value is None else START + timedelta(minutes=value)
        add_tweets(project, [Row(1, f"{text} http://t.co/link{number}x", posted_at=time)])
    elif change == "label" and duplicates:
        label_groups(project, [duplicates[0].group], *value)
    elif change == "remove":
        deletion.delete_tweets(project, [tweet.id for tweet in duplicates[:1]])
    elif change == "undo" and (action := project.actions.filter(kind=ActionKind.LABEL).last()):
        decisions.undo_decisions(project, action, None)
    elif change == "count":
        update_rollups(project)
        set_time_zone(project, value)


def recount_from_groups(project, period):
    totals_by_cell = Counter()
    for group in project.groups.all():
        if period.is_all_time or (group.dated and period.since <= group.posted_at < period.until):
            day = group.posted_at.astimezone(project.zone).date() if group.dated else None
            place_ids = [
                place.id for place in place_mentions.get_listed_places(project) if place.name in group.text
            ]
            totals_by_cell.update(
                product(
                    [day],
                    [0, *place_ids],
                    [0, *(label.tweet_class_id for label in group.effective_labels.all())],
                )
            )
    return totals_by_cell


@settings(max_examples=20)
@given(st.lists(CHANGES, min_size=8, max_size=14), st.integers(0, 200), st.integers(1, 400))
def test_rollups_equal_a_recount_after_any_changes(project, tmp_path, changes, start, length):
    # Each example is rolled back, so the list version recurs, but on PostgreSQL the places' ids do not.
    place_mentions._build_place_matcher.cache_clear()
    with transaction.atomic():
        import_place_list(project, tmp_path, "name\nAshby\nBrindle\n")
        for number, change in enumerate(changes):
            apply_change(project, number, *change)
        update_rollups(project)
        start += rollups.get_time_bucket(START)
        for period in (
            periods.parse_period(project, QueryDict(), "all"),
            Period(start, start + length, project.zone),
        ):
            expected = recount_from_groups(project, period)
            assert (
                counts.count_by_day(project, period, by_place=False)
                + counts.count_by_day(project, period, by_place=True)
                == expected
            )
            totals = Counter((place, class_id) for _, place, class_id in expected.elements())
            assert counts.count_by_class(project, period) == {c: n for (p, c), n in totals.items() if not p}
            assert counts.count_by_place(project, period) == {
                p: n for (p, c), n in totals.items() if p and not c
            }
        assert not Rollup.objects.filter(count__lte=0).exists()
        assert all(
            row.posted_at == row.group.posted_at
            for model in (EffectiveLabel, Mention)
            for row in model.objects.all()
        )
        assert (project.group_count, project.tweet_count) == (project.groups.count(), project.tweets.count())
        assert project.labelled_count == project.groups.filter(labelled=True).count()
        for number in range(len(changes)):
            matching_groups = project.groups.filter(text__endswith=f"link{number}x")
            assert full_text.count_matches(project, f"link{number}x", 9) == matching_groups.count()
        transaction.set_rollback(True)


def test_daily_counts_use_a_new_time_zone_immediately(project):
    add_tweets(project, [Row(1, f"Tweet {h}", posted_at=START + timedelta(hours=h)) for h in (0, 18, 19, 72)])
    update_rollups(project)
    set_time_zone(project, "Asia/Kathmandu")
    period = periods.parse_period(project, QueryDict("since=2026-10-30&until=2026-10-31"), "all")
    for _ in ("before the recount", "after it"):
        daily_counts = counts.count_by_day(project, period, by_place=False)
        assert {day.day: count for (day, _, _), count in daily_counts.items()} == {30: 2, 31: 1}
        update_rollups(project)
    assert rollups.are_daily_rollups_current(project)


def test_a_preset_ends_at_the_newest_tweet_and_bounds_are_rounded_to_buckets(project):
    set_time_zone(project, "Asia/Kathmandu")
    add_tweets(project, [Row(1, "Help", posted_at=datetime(2015, 4, 25, 6, 20, tzinfo=UTC))])
    update_rollups(project)

    def get_query_suffix(query):
        return periods.parse_period(project, QueryDict(query), "24h").query_suffix

    assert get_query_suffix("period=24h") == "&since=2015-04-24T12:15&until=2015-04-25T12:15"
    assert (
        get_query_suffix("since=2015-04-25T08:10&until=2015-04-25T09:01")
        == "&since=2015-04-25T08:00&until=2015-04-25T09:15"
    )
    with pytest.raises(ServiceError, match="must end after"):
        get_query_suffix("since=2015-04-26&until=2015-04-24")


def test_interval_edges_stay_at_local_midnight_across_a_daylight_saving_change():
    zone = ZoneInfo("America/St_Johns")
    start = rollups.get_time_bucket(datetime(2026, 10, 31, 9, tzinfo=zone))
    edges = periods.compute_interval_edges(Period(start, start + 192, zone), timedelta(days=1))
    assert [f"{rollups.get_bucket_start(edge).astimezone(zone):%d %H:%M}" for edge in edges] == [
        "31 00:00", "01 00:00", "02 00:00", "03 00:00",
    ]  # fmt: skip
