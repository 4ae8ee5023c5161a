import re
from datetime import UTC, datetime, timedelta

import pytest

from annotator.formats.rows import Row
from annotator.services.tweets import triage
from tests.builders import add_tweets, label_groups, update_rollups
from tests.file_builders import read_csv_rows


def test_the_report_masks_by_default_and_quotes_nothing_false(project, dated_groups, login_as):
    triage.update_triage_state(project, None, dated_groups[0].id, urgent=True, note="Her son: 0977 123 4567")
    triage.update_triage_state(project, None, dated_groups[1].id, truth="false")
    client = login_as("analyst")
    text = client.get("/p/flood/report/").text
    assert "call [phone] or [handle], [e-mail]" in text
    assert "unverified unless marked" in text
    assert [leak for leak in ("98765", "ana_b", "ana@", "4567", "dam has burst") if leak in text] == []
    assert "+91 98765 43210" in client.get("/p/flood/report/?contacts=shown").text


def test_the_report_groups_days_in_the_projects_time_zone(dated_groups, login_as):
    assert read_csv_rows(
        login_as("analyst").get("/p/flood/report/?since=2026-03-10&until=2026-03-10&csv=1")
    ) == [
        ["day", "place", "pcode", "class", "tweets"],
        ["2026-03-10", "(all)", "", "(all)", "1"],
        ["2026-03-10", "(all)", "", "water", "1"],
        ["2026-03-10", "Ashby", "A1", "(all)", "1"],
        ["2026-03-10", "Ashby", "A1", "water", "1"],
        ["(all)", "'=Brindle", "B2", "(all)", "0"],
    ]


@pytest.mark.parametrize(("days_ago", "preset"), [(1, "24h"), (4, "all")])
def test_the_report_defaults_to_the_whole_period_of_a_past_event(project, login_as, days_ago, preset):
    add_tweets(project, [Row(1, "No water", posted_at=datetime.now(UTC) - timedelta(days=days_ago))])
    update_rollups(project)
    assert login_as("analyst").get("/p/flood/report/").context["period"].preset == preset


def test_a_share_below_one_percent_is_not_reported_as_zero(project, login_as):
    label_groups(project, add_tweets(project, [f"Report {n}" for n in range(250)])[:1], "water")
    update_rollups(project)
    page = login_as("analyst").get("/p/flood/report/").text
    assert (page.count("&lt;1%"), re.findall(r"--share: ?([^;\"]+)", page)) == (1, ["0%"] * 3)
