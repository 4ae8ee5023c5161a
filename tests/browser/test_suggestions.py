from playwright.sync_api import expect

from annotator.services.tweets import triage
from tests.annotator.services.tweets.test_urgency import CALL_FOR_HELP, update_candidates
from tests.builders import add_tweets


def test_one_key_confirms_or_dismisses_the_first_suggestion(transactional_db, project, visit_as):
    (first,) = add_tweets(project, ["Trapped in a collapsed tent"])
    update_candidates(project)
    page = visit_as("analyst", "/p/flood/")
    (call,) = add_tweets(project, [CALL_FOR_HELP])
    update_candidates(project)
    # The likelier tweet arrives below the one that the keys answer for.
    expect(page.locator("#suggestions .tweet-text")).to_have_text([first.text, CALL_FOR_HELP])

    with page.expect_navigation():
        page.keyboard.press("x")
    expect(page.get_by_role("link", name="The tweet", exact=True)).to_be_visible()
    page.keyboard.press("u")
    expect(page.get_by_role("button", name="Take it")).to_be_visible()
    expect(page.locator("#suggestions")).to_have_count(0)
    states = triage.get_triage_states([first.id, call.id])
    assert (states[first.id].dismissed, states[call.id].urgent) == (True, True)
