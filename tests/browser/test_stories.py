from playwright.sync_api import expect

from tests.story_builders import BRIDGE_TEXT, add_offer_story, add_post, assign_stories


def test_a_story_is_read_verified_closed_and_muted(transactional_db, project, visit_as):
    add_offer_story(project)
    page = visit_as("analyst", "/p/flood/stories/")
    items = page.locator("#results > li")
    expect(items).to_contain_text(["3 tweets"])
    page.get_by_role("button", name="Mark all as read").click()
    expect(page.get_by_text("You last looked")).to_be_visible()
    add_post(project, BRIDGE_TEXT, "cy", 5)
    assign_stories(project)
    page.get_by_role("link", name="New since I last looked").click()
    expect(items).to_contain_text([BRIDGE_TEXT])
    expect(items).to_have_count(1)

    page.get_by_role("link", name="Open the story").click()
    page.get_by_role("button", name="Mute @cy").click()
    expect(page.get_by_role("button", name="Unmute")).to_be_visible()
    page.get_by_role("link", name="Stories").click()
    expect(page.get_by_text("1 muted author or hashtag")).to_be_visible()
    page.get_by_role("link", name="Open the story").click()
    page.get_by_role("button", name="Mark verified").click()
    expect(page.locator("#members .badge")).to_have_text(["Verified"] * 3)
    page.get_by_role("button", name="Close the story").click()
    expect(page.get_by_text("Story closed")).to_be_visible()

    page.goto("/p/flood/muted/")
    page.get_by_role("button", name="Unmute").click()
    expect(page.get_by_text("Nothing is muted")).to_be_visible()
    page.get_by_role("link", name="Stories").click()
    expect(items).to_have_count(1)
    expect(items).to_contain_text([BRIDGE_TEXT])
