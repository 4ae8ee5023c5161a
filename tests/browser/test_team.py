from playwright.sync_api import expect

from annotator.services.accounts import api_tokens
from tests.builders import PASSWORD, add_tweets, label_groups


def test_an_invited_user_joins_and_appears_in_the_team(visit_as, project):
    page = visit_as("administrator", "/p/flood/team/")
    page.get_by_label("Role", exact=True).select_option("analyst")
    page.get_by_role("button", name="Make a link").click()

    invitee_page = visit_as(None, page.get_by_label("The invitation's link").input_value())
    invitee_page.get_by_label("Username").fill("bina")
    invitee_page.get_by_label("Password").fill(PASSWORD)
    invitee_page.get_by_label("The same again").fill(PASSWORD)
    invitee_page.keyboard.press("Enter")

    expect(invitee_page.get_by_role("link", name="Export", exact=True)).to_be_visible()
    page.get_by_role("link", name="Back to the team").click()
    expect(page.get_by_label("Role of bina")).to_have_value("analyst")


def test_a_reload_shows_the_same_token_and_invitation(visit_as, project):
    page = visit_as("administrator", "/p/flood/tokens/")
    page.get_by_label("What it is for").fill("feed")
    invitation_page = visit_as("administrator", "/p/flood/team/")

    for form_page, button_name in ((page, "Make a token"), (invitation_page, "Make a link")):
        form_page.get_by_role("button", name=button_name).click()
        secret = form_page.locator("#secret").input_value()
        form_page.reload()
        expect(form_page.locator("#secret")).to_have_value(secret)

    assert (project.tokens.count(), project.invitations.count()) == (1, 1)


def test_a_merge_is_previewed_applied_and_undone(visit_as, project):
    label_groups(project, add_tweets(project, ["dry", "thirsty"]), "water")
    page = visit_as("administrator", "/p/flood/classes/")
    count_cells = page.locator(".class-list tbody td:nth-child(4)")

    page.get_by_role("link", name="Change").first.click()
    page.get_by_role("button", name="Preview the merge").click()
    expect(page.get_by_text("2 tweets labelled water will gain shelter")).to_be_visible()
    page.get_by_role("button", name="Merge them").click()
    expect(count_cells).to_have_text(["2", "0"])
    page.locator(".notice").get_by_role("button", name="Undo").click()

    expect(count_cells).to_have_text(["2", "0", "0"])


def test_the_api_reference_sends_a_request_under_the_content_security_policy(visit_as, project, get_user):
    secret = api_tokens.create_token(project, get_user("administrator"), "try", "analyst")
    page = visit_as(None, "/api/docs")

    page.get_by_role("button", name="Authorize", exact=True).click()
    page.locator(".modal-ux input").fill(secret)
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Close").last.click()
    page.get_by_text("Get Project").click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()

    expect(page.locator(".live-responses-table")).to_contain_text("Drinking water")


def test_a_new_project_starts_in_the_browsers_time_zone(visit_as):
    page = visit_as("administrator", "/new/", timezone_id="Asia/Manila")
    expect(page.get_by_label("Time zone")).to_have_value("Asia/Manila")
