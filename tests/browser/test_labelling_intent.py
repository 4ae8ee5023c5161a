"""The desk and the grid save only what a user saw and meant, and each page holds its own leases."""

from datetime import timedelta

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from annotator.models.queues import Lease, Queue
from annotator.services.tweets import triage
from tests import builders
from tests.browser.test_desk import DESK_URL, press_keys, wait_for_tweet, wait_until_saved
from tests.desk_builders import DeskClient, fill_queues, get_label_names, set_sampling_rates
from tests.stack.servers import wait_until

START_TIME = 1_800_000_000


@pytest.fixture
def group_ids(transactional_db, project):
    """The ids of 40 groups, in the order in which the desk and every class's grid lease them."""
    set_sampling_rates(project)
    text = "The river has covered the road to the market, and families on the far bank ask for help. " * 2
    builders.add_tweets(project, [f"Report {number}: {text}" for number in range(40)])
    fill_queues(project)
    ids = list(project.queue_entries.order_by("id").values_list("group_id", flat=True))
    for tweet_class in project.classes.all():
        for group_id in ids:
            project.queue_entries.create(queue=Queue.ONE_CLASS, tweet_class=tweet_class, group_id=group_id)
    return ids


def get_grid_url(project, class_name="water"):
    return f"/p/flood/grid/?class={project.classes.get(name=class_name).id}"


def get_labelled_ids(project):
    return set(project.labels.values_list("group_id", flat=True))


def confirm_grid(page):
    with page.expect_navigation():
        press_keys(page, "a", "Enter")


def test_the_grid_saves_only_the_tiles_that_have_been_on_screen(project, group_ids, visit_as):
    page = visit_as("annotator", get_grid_url(project), viewport={"width": 1366, "height": 650})
    expect(page.locator("#tally")).to_contain_text("not seen yet")
    bar_top = page.locator(".keys").bounding_box()["y"]
    bottoms = page.locator(".tile .tweet-text").evaluate_all(
        "texts => texts.map(text => text.getBoundingClientRect().bottom)"
    )
    visible_count = sum(bottom <= bar_top for bottom in bottoms)
    confirm_grid(page)

    assert 0 < visible_count < 20
    assert get_labelled_ids(project) == set(group_ids[:visible_count])
    expect(page.locator("[name=yes]").first).to_have_value(str(group_ids[visible_count]))

    page.set_viewport_size({"width": 844, "height": 390})
    for tile in page.locator(".tile").all():
        tile.evaluate(
            "tile => new Promise(resolve => { tile.scrollIntoView(); requestAnimationFrame(resolve); })"
        )
    expect(page.locator("#tally")).to_have_text("0 yes, 20 no")
    confirm_grid(page)
    assert get_labelled_ids(project) == set(group_ids[: visible_count + 20])


def test_the_grids_class_menu_loads_its_class_and_nothing_is_saved_to_the_previous_one(
    project, group_ids, visit_as
):
    page = visit_as("annotator", get_grid_url(project))
    with page.expect_navigation():
        page.get_by_label("Class", exact=True).select_option(index=1)
    assert page.url.endswith(get_grid_url(project, "shelter"))

    # This is the state of the page after a slow navigation is cancelled.
    page.get_by_label("Class", exact=True).evaluate("menu => menu.selectedIndex = 2")
    confirm_grid(page)
    assert page.url.endswith(get_grid_url(project, "medical"))
    assert get_labelled_ids(project) == set()


def test_a_double_tap_confirms_one_tweet_and_one_grid(project, group_ids, visit_as):
    page = visit_as("annotator", DESK_URL)
    wait_for_tweet(page, group_ids[0])
    page.clock.set_fixed_time(START_TIME)
    page.get_by_role("button", name="Confirm").dblclick()
    wait_until_saved(page, 1)
    page.clock.set_fixed_time(START_TIME + 1)
    press_keys(page, "Enter", "Enter")
    wait_until_saved(page, 2)
    assert get_labelled_ids(project) == set(group_ids[:2])

    page.goto(get_grid_url(project))
    confirm_grid(page)
    labelled_count = project.labels.count()
    page.get_by_role("button", name="Confirm").click()
    page.clock.set_fixed_time(START_TIME + 2)
    with page.expect_navigation():
        press_keys(page, "z")
    assert (labelled_count > 2, get_labelled_ids(project)) == (True, set(group_ids[:2]))


def test_closing_the_desk_keeps_the_leases_of_the_grid_which_renews_them(project, group_ids, visit_as):
    desk_page = visit_as("annotator", DESK_URL)
    wait_for_tweet(desk_page, group_ids[0])
    grid_page = desk_page.context.new_page()
    grid_page.clock.install()
    grid_page.goto(get_grid_url(project))
    assert Lease.objects.count() == 25

    desk_page.goto("/p/flood/queues/")
    wait_until(lambda: Lease.objects.count() == 20)
    assert set(Lease.objects.values_list("group_id", flat=True)) == set(group_ids[:20])

    Lease.objects.update(until=timezone.now() + timedelta(minutes=3))
    with grid_page.expect_response("**/desk/next/"):
        grid_page.clock.fast_forward("02:00")
    assert Lease.objects.filter(until__gt=timezone.now() + timedelta(minutes=5)).count() == 20

    grid_page.goto("/p/flood/queues/")
    wait_until(lambda: not Lease.objects.exists())


def test_the_desk_drops_tweets_that_a_colleague_has_leased(project, group_ids, visit_as, login_as):
    page, bob = visit_as("annotator", DESK_URL), DeskClient(login_as("bob", "annotator"), project)
    wait_for_tweet(page, group_ids[0])
    with page.expect_response("**/desk/next/*"):
        press_keys(page, "s")
    assert bob.lease_items()[0]["id"] == group_ids[0]
    press_keys(page, "z")
    expect(page.locator("#toast")).to_contain_text("A colleague has that tweet now")
    wait_for_tweet(page, group_ids[1])

    Lease.objects.filter(user__username="annotator").update(until=timezone.now() - timedelta(minutes=1))
    current_tweet, _ = bob.lease_items(2, held_ids=group_ids[:1])
    bob.label(current_tweet, "water")
    with page.expect_response("**/desk/next/*"):
        page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    press_keys(page, "2", "Enter")
    expect(page.locator("#toast")).to_contain_text("A colleague answered differently")
    wait_for_tweet(page, group_ids[3])


def test_a_cancelled_flag_note_is_discarded_and_undo_reverts_urgent_first(project, group_ids, visit_as):
    page = visit_as("annotator", DESK_URL)
    wait_for_tweet(page, group_ids[0])
    press_keys(page, "f")
    page.keyboard.type("Sarcasm?")
    press_keys(page, "Escape", "1", "Enter", "u", "z")
    expect(page.locator("#urgent")).to_be_hidden()
    wait_for_tweet(page, group_ids[1])
    press_keys(page, "f", "Enter")
    wait_for_tweet(page, group_ids[2])
    wait_until_saved(page, 1)

    assert get_label_names(project, group_ids[0])[0] == ["water"]
    assert triage.get_unclaimed_urgent_ids(project) == []
    assert list(project.review_requests.values_list("group_id", "note")) == [(group_ids[1], "")]
