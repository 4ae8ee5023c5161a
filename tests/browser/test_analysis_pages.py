from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from annotator.formats.rows import Row
from annotator.models.predictions import EffectiveLabel
from annotator.services.tweets import triage
from tests.builders import add_tweets, import_place_list, label_groups, update_rollups

START = datetime(2026, 3, 9, tzinfo=UTC)
TRACES_EXPRESSION = "document.querySelector('#volume .plot').data"


@pytest.fixture
def groups(transactional_db, project, tmp_path):
    """One water tweet an hour for 12 hours, a spike of nine in the next hour, and one shelter tweet."""
    hours = [*range(12), *[12] * 9]
    rows = [
        Row(1, f"Ashby needs water {index}", posted_at=START + timedelta(hours=hour))
        for index, hour in enumerate(hours)
    ]
    groups = add_tweets(project, [*rows, Row(1, "Tents for Ashby, ring 0977 123 4567", posted_at=START)])
    label_groups(project, groups[:-1], "water")
    label_groups(project, groups[-1:], "shelter")
    import_place_list(project, tmp_path, "name\nAshby\nBrindle\n")
    return groups


def test_the_stream_plots_the_stored_counts_and_updates_with_new_tweets(project, groups, visit_as):
    def count_labels_by_hour(name):
        labels = EffectiveLabel.objects.filter(tweet_class__name=name)
        return [labels.filter(posted_at__hour=hour).count() for hour in range(13)]

    page = visit_as("analyst", "/p/flood/stream/")
    page.wait_for_selector("#volume .main-svg")
    assert page.evaluate(f"{TRACES_EXPRESSION}.map(series => [series.name, series.y])") == [
        ["water", count_labels_by_hour("water")],
        ["water", [9]],
        ["shelter", count_labels_by_hour("shelter")],
    ]

    new_groups = add_tweets(project, [Row(1, "Taps just ran dry", posted_at=START + timedelta(hours=12))])
    label_groups(project, new_groups, "water")
    update_rollups(project)
    expect(page.locator("#newest > li").first).to_contain_text("Taps just ran dry", timeout=20_000)
    page.get_by_role("button", name="Table").click()
    expect(page.locator("#volume tbody tr").last).to_have_text("2026-03-09 12:00101000")
    assert page.evaluate(f"{TRACES_EXPRESSION}[0].y") == count_labels_by_hour("water")

    page.get_by_role("link", name="9 Mar, 12:00").click()
    expect(page.locator("#total strong")).to_have_text("10 tweets")


def test_an_analyst_finds_a_tweet_marks_it_and_sees_it_in_the_report(project, groups, visit_as):
    page = visit_as("analyst", "/p/flood/places/")
    expect(page.locator("#silent")).to_contain_text("Brindle")
    page.locator("#places").get_by_role("link", name="22").click()
    page.get_by_role("searchbox").fill("tent")
    page.keyboard.press("Enter")
    expect(page.locator("#results mark")).to_have_text(["Tents"])
    assert page.url.endswith("/tweets/?q=tent&place=Ashby")

    page.locator("#results a").click()
    page.get_by_label("Urgent").check()
    page.get_by_label("Note for the next shift").fill("Depot has 40")
    page.get_by_role("button", name="Save marks").click()
    expect(page.locator(".one-tweet")).to_contain_text("Depot has 40")
    assert triage.get_unclaimed_urgent_ids(project) == [groups[-1].id]
    page.get_by_role("button", name="Take it").click()
    expect(page.locator(".one-tweet")).to_contain_text("with analyst")
    assert triage.get_unclaimed_urgent_ids(project) == []

    page.get_by_role("link", name="Report").click()
    page.emulate_media(media="print")
    expect(page.locator("#tweet-count")).to_have_text("22")
    expect(page.locator(".quotes").first).to_contain_text("Tents for Ashby, ring [phone]")
    expect(page.locator(".period")).to_be_hidden()


def test_a_tweet_is_marked_urgent_and_unmarked_in_its_list(project, groups, visit_as):
    page = visit_as("analyst", "/p/flood/tweets/?q=tents")
    page.get_by_role("button", name="Mark urgent").click()
    expect(page.locator("#results .badge")).to_have_text("Urgent")
    assert list(triage.get_unclaimed_urgent_ids(project)) == [groups[-1].id]

    page.get_by_role("button", name="Not urgent").click()
    expect(page.locator("#results .badge")).to_have_count(0)
    assert list(triage.get_unclaimed_urgent_ids(project)) == []
