"""The desk and the grid by keyboard alone, and once by touch."""

import pytest
from django.contrib.sessions.models import Session
from playwright.sync_api import expect

from annotator.models.labels import Decision
from annotator.models.projects import Project
from annotator.services.projects import class_set
from annotator.services.tweets import triage
from tests import builders
from tests.desk_builders import fill_queues, get_label_names, set_sampling_rates

DESK_URL = "/p/flood/desk/"


@pytest.fixture
def queued_ids(transactional_db, project):
    """The ids of twelve groups, in the order in which the desk leases them."""
    set_sampling_rates(project)
    builders.add_tweets(project, [f"Report {number} <b>from</b> Ashby" for number in range(12)])
    fill_queues(project)
    return list(project.queue_entries.order_by("id").values_list("group_id", flat=True))


def press_keys(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def wait_for_tweet(page, group_id):
    expect(page.locator(f'#sheet[data-tweet="{group_id}"]')).to_be_visible(timeout=20_000)


def wait_until_saved(page, decision_count):
    expect(page.locator("#tally")).to_have_text(f"{decision_count} decided · all saved", timeout=20_000)


def test_each_desk_shortcut_sends_its_command(project, queued_ids, visit_as):
    page = visit_as("annotator", DESK_URL)
    wait_for_tweet(page, queued_ids[0])
    expect(page.locator("#text")).to_contain_text("<b>from</b>")
    press_keys(page, "1", "2", "3", "2")
    expect(page.locator("#guide p")).to_have_text("Tents and shelter")
    press_keys(page, "Enter", "1", "n", "s", "u", "f")
    page.keyboard.type("Is 1 a number?")
    press_keys(page, "Enter")
    wait_for_tweet(page, queued_ids[4])
    press_keys(page, "2", "Enter", "z")
    expect(page.locator("#answer")).to_have_text("shelter")
    press_keys(page, "3", "?")
    expect(page.get_by_role("dialog")).to_contain_text("Doctors and medicines")
    press_keys(page, "Escape", "Enter")
    wait_until_saved(page, 3)

    assert [get_label_names(project, id) for id in queued_ids[:5]] == [
        (["water", "medical"], ["shelter"]),
        ([], ["water", "shelter", "medical"]),
        None,
        None,
        (["shelter", "medical"], ["water"]),
    ]
    assert list(project.review_requests.values_list("group_id", "note")) == [
        (queued_ids[3], "Is 1 a number?")
    ]
    assert triage.get_unclaimed_urgent_ids(project) == [queued_ids[3]]


def test_one_of_a_hundred_classes_is_found_by_typing(project, queued_ids, visit_as):
    Project.objects.update(multi_label=False)
    for number in range(97):
        class_set.create_class(project, f"ward {number}")
    page = visit_as("annotator", DESK_URL)
    wait_for_tweet(page, queued_ids[0])
    press_keys(page, "1", "/")
    page.keyboard.type("ward 8")
    expect(page.locator(".choice:visible")).to_have_count(11)
    press_keys(page, "Enter", "Enter")
    wait_until_saved(page, 1)

    positive_names, negative_names = get_label_names(project, queued_ids[0])
    assert (positive_names, len(negative_names)) == (["ward 8"], 99)


def test_offline_decisions_and_retries_after_a_lost_response_are_saved_once(
    project, queued_ids, visit_as, browser_errors
):
    page = visit_as("annotator", DESK_URL)
    wait_for_tweet(page, queued_ids[0])
    page.context.set_offline(True)
    press_keys(page, "1", "Enter", "2", "Enter", "z", "3", "Enter")
    expect(page.locator("#trouble")).to_contain_text("cannot be reached. 4 unsent decisions are kept")
    assert not Decision.objects.exists()

    # The server saves the first command, but its response is dropped.
    page.route("**/desk/next/*", lambda route: (route.fetch(), route.abort()), times=1)
    page.context.set_offline(False)
    wait_until_saved(page, 2)
    expect(page.locator("#trouble")).to_be_hidden()
    assert [get_label_names(project, id)[0] for id in queued_ids[:2]] == [["water"], ["shelter", "medical"]]
    assert Decision.objects.count() == 3
    browser_errors.clear()


def test_pending_decisions_are_saved_after_a_session_expires(project, queued_ids, visit_as, browser_errors):
    page = visit_as("annotator", DESK_URL)
    wait_for_tweet(page, queued_ids[0])
    Session.objects.all().delete()
    press_keys(page, "1", "Enter", "n")
    expect(page.locator("#trouble")).to_contain_text("Your log-in has expired")
    page.get_by_role("link", name="Log in again").press("Enter")
    page.get_by_label("Username").fill("annotator")
    page.get_by_label("Password").fill(builders.PASSWORD)
    press_keys(page, "Enter")

    wait_for_tweet(page, queued_ids[2])
    assert [get_label_names(project, id)[0] for id in queued_ids[:2]] == [["water"], []]
    browser_errors.clear()


def test_arabic_runs_right_to_left_and_the_desk_works_by_touch(transactional_db, project, visit_as):
    (group,) = builders.add_tweets(project, ["لا توجد مياه للشرب في الحي #flood"])
    page = visit_as("annotator", DESK_URL, has_touch=True, viewport={"width": 360, "height": 700})
    wait_for_tweet(page, group.id)
    expect(page.locator("#text")).to_have_css("direction", "rtl")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.locator(".choice", has_text="water").tap()
    page.get_by_role("button", name="Confirm").tap()

    expect(page.locator("#empty")).to_contain_text("Every tweet is labelled")
    assert get_label_names(project, group.id)[0] == ["water"]


def test_the_grid_works_by_keyboard_and_keeps_its_selection_after_a_network_error(
    transactional_db, trained_project, visit_as, browser_errors
):
    project = trained_project
    page = visit_as(
        "annotator",
        f"/p/flood/grid/?class={project.classes.first().id}",
        viewport={"width": 1366, "height": 1400},
    )
    ids = [
        int(id)
        for id in page.locator("[name=tweets]").evaluate_all("inputs => inputs.map(input => input.value)")
    ]
    press_keys(
        page, "a", "ArrowRight", "Space", "ArrowRight", "s", "ArrowLeft", "ArrowLeft", "ArrowDown", "Space"
    )
    next_row_index = ids.index(int(page.locator(":focus").get_attribute("value")))
    expect(page.locator("#tally")).to_have_text("17 yes, 2 no, 1 skipped")
    page.context.set_offline(True)
    press_keys(page, "Enter")
    expect(page.locator("#trouble")).to_contain_text("Your ticks are still here")
    page.context.set_offline(False)
    with page.expect_navigation():
        press_keys(page, "Enter")

    expect(page.locator("#undo")).to_contain_text("19 tweets for water: 17 yes, 2 no")
    assert [get_label_names(project, ids[index]) for index in (0, 1, 2, next_row_index)] == [
        (["water"], []),
        ([], ["water"]),
        None,
        ([], ["water"]),
    ]
    with page.expect_navigation():
        press_keys(page, "z")
    expect(page.locator("#tally")).to_have_text("17 yes, 2 no")
    assert project.labels.count() == 48
    browser_errors.clear()


def test_twelve_classes_fit_a_small_laptop_viewport(project, queued_ids, visit_as):
    for number in range(9):
        class_set.create_class(project, f"Warnings and advice {number}", "")
    page = visit_as("annotator", "/p/flood/desk/", viewport={"width": 1366, "height": 640})
    expect(page.locator(".choice:visible")).to_have_count(12)
    last_row_box, key_bar_box = (
        page.locator(".choice").last.bounding_box(),
        page.locator(".keys").bounding_box(),
    )
    assert last_row_box["y"] + last_row_box["height"] <= key_bar_box["y"]


def test_a_review_request_shows_the_guide_of_its_class(transactional_db, project, visit_as):
    (group,) = builders.add_tweets(project, ["The cows have no water"])
    builders.label_groups(project, [group], "water")
    new_class = class_set.create_class(project, "livestock", "Farm animals")
    project.review_requests.create(queue="second-looks", group=group, tweet_class=new_class)
    page = visit_as("annotator", f"{DESK_URL}?queue=second-looks")
    expect(page.locator("#guide h2")).to_have_text("livestock")
