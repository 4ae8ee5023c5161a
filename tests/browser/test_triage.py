import pytest
from playwright.sync_api import expect

from annotator.formats.rows import Row
from annotator.services.tweets import triage
from tests.builders import add_tweets


@pytest.fixture
def group_id(transactional_db, project):
    rows = [Row(1, "Three people on a roof, send a boat", author=author) for author in ("ira", "tam")]
    return add_tweets(project, rows)[0].id


def test_the_overview_refreshes_and_refuses_a_stale_change(project, group_id, get_user, visit_as):
    page = visit_as("analyst", "/p/flood/")
    triage.update_triage_state(project, None, group_id, urgent=True)
    page.get_by_role("button", name="Take it").click()
    expect(page.get_by_role("heading", name="With you")).to_be_visible()

    page.route("**/?seen=*", lambda route: route.fulfill(status=204))
    page.reload()
    triage.update_triage_state(project, None, group_id, owner=get_user("annotator"))
    page.get_by_role("button", name="Close").click()
    expect(page.get_by_text("it is now with annotator")).to_be_visible()
    assert triage.get_triage_states([group_id])[group_id].status == "open"


def test_a_typed_note_is_kept_whether_a_claim_fails_or_succeeds(project, group_id, get_user, visit_as):
    page = visit_as("analyst", f"/p/flood/tweets/{group_id}/")
    triage.update_triage_state(project, get_user("annotator"), group_id, status="closed", note="No answer")
    for note, message in [("Rang again", "it is now closed"), ("Boat sent", "It is with you now")]:
        page.get_by_label("Add a note").fill(note)
        page.get_by_role("button", name="Take it").click()
        expect(page.get_by_text(message)).to_be_visible()
    notes = page.get_by_role("region", name="Notes").locator(".tweet-text")
    expect(notes).to_have_text(["No answer", "Rang again", "Boat sent"])
    expect(page.locator("main")).to_contain_text("annotator marked it closed")
    expect(page.locator("main")).to_contain_text("analyst took it")
    page.get_by_role("button", name="Delete the note").last.click()
    expect(notes).to_have_text(["No answer", "Rang again"])


def test_not_urgent_leaves_the_false_badge(project, group_id, visit_as):
    triage.update_triage_state(project, None, group_id, truth="false")
    row = visit_as("analyst", "/p/flood/tweets/").locator(f"#tweet-{group_id}")
    row.get_by_role("button", name="Mark urgent").click()
    row.get_by_role("button", name="Not urgent").click()
    expect(row.get_by_role("button", name="Mark urgent")).to_be_visible()
    expect(row.locator(".badge")).to_have_text(["False"])
