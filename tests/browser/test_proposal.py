from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from annotator.formats.rows import Row
from annotator.services.projects.class_set import ClassSet
from tests import builders, proposal_builders


@pytest.fixture
def livestock_groups(transactional_db, populated_project):
    start = datetime(2026, 3, 12, 9, tzinfo=UTC)
    times = [start + timedelta(minutes=5 * index) for index in range(len(proposal_builders.LIVESTOCK))]
    return builders.add_tweets(
        populated_project,
        [Row(1, text, posted_at=time) for text, time in zip(proposal_builders.LIVESTOCK, times, strict=True)],
    )


@pytest.fixture
def page(populated_project, livestock_groups, visit_as):
    """The page of a proposal whose top-ranked tweet is off topic."""
    unrelated_group = populated_project.groups.filter(text__contains="football", labelled=False).first()
    proposal = proposal_builders.create_proposal(
        populated_project, [unrelated_group, *livestock_groups], nearest_class=1
    )
    return visit_as("administrator", f"/p/flood/proposals/{proposal.id}/")


def press_keys(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def press_and_navigate(page, key):
    with page.expect_navigation():
        press_keys(page, key)


def get_positive_group_ids(project, class_name):
    class_id = ClassSet(project).find_by_name(class_name).id
    return {label.group_id for label in project.labels.all() if class_id in label.yes}


def test_a_proposal_is_reviewed_accepted_and_undone_by_keyboard(populated_project, livestock_groups, page):
    rows, counter = page.locator(".ranked > li"), page.locator(".tally")
    expect(page.locator("#volume .plot .bars").first).to_be_attached()
    assert page.evaluate("document.querySelector('#volume .plot').data[0].y") == [0, 12, 12, 8, 0]

    press_keys(page, "j", "x", "Enter")
    expect(counter).to_have_text("19 of 20 ticked")
    press_keys(page, "r")
    expect(counter).to_have_text("19 of 25 ticked")
    expect(rows.last).to_contain_text("football")
    expect(rows.nth(19).get_by_role("checkbox")).to_be_focused()
    press_keys(page, "x", "x", "k", "Space", "m")
    expect(counter).to_have_text("20 of 33 ticked")
    checked_ids = {
        int(checkbox.get_attribute("value")) for checkbox in page.locator("[name=ticked]:checked").all()
    }

    press_keys(page, "a")
    page.keyboard.type("Water")
    press_and_navigate(page, "Enter")
    expect(page.get_by_role("dialog")).to_contain_text("There is already a class called 'water'.")
    page.keyboard.type("Animals in need")
    press_and_navigate(page, "Enter")
    expect(page.locator(".notice")).to_contain_text("20 tweets were labelled.")
    assert (
        get_positive_group_ids(populated_project, "Animals in need")
        == checked_ids
        < {group.id for group in livestock_groups}
    )

    press_and_navigate(page, "z")
    expect(counter).to_have_text("20 of 20 ticked")
    assert ClassSet(populated_project).find_by_name("Animals in need").archived


def test_each_other_verdict_has_a_shortcut(populated_project, livestock_groups, page):
    for key, expected_notice in (
        ("l", "Left for later"),
        ("n", "Rejected as not a class"),
        ("i", "Rejected as irrelevant"),
    ):
        press_and_navigate(page, key)
        expect(page.locator(".notice strong")).to_have_text(expected_notice)
        press_and_navigate(page, "z")

    previous_ids = get_positive_group_ids(populated_project, "medical")
    press_keys(page, "a", "Escape", "t", "j", "j", "x", "c", "ArrowDown")
    press_and_navigate(page, "Enter")
    assert get_positive_group_ids(populated_project, "medical") - previous_ids == {livestock_groups[0].id}
    press_and_navigate(page, "p")
    expect(page.locator(".proposals")).to_contain_text("Added to a class")


def get_checkbox_states(page):
    return page.locator("[name=ticked]").evaluate_all("boxes => boxes.map(box => [box.value, box.checked])")


def test_back_from_a_tweet_restores_the_listed_and_selected_tweets(page):
    press_keys(page, "j", "x", "m")
    expect(page.locator("#toast")).to_contain_text("Newly listed")
    press_keys(page, "x")
    expected_states = get_checkbox_states(page)
    assert [is_checked for _, is_checked in expected_states[:22]] == [False, *[True] * 20, False]

    with page.expect_navigation():
        page.locator(".ranked a[href*='/tweets/']").first.click()
    page.go_back()

    expect(page.locator(".tally")).to_contain_text("20 of 33 ticked")
    assert get_checkbox_states(page) == expected_states


def test_a_verdict_that_labels_nothing_shows_why(page, populated_project):
    builders.label_groups(populated_project, populated_project.groups.filter(labelled=False), "water")
    press_and_navigate(page, "i")
    expect(page.get_by_role("alert")).to_contain_text("Nothing was labelled")
    expect(page.get_by_role("alert")).to_be_in_viewport()
