from playwright.sync_api import expect

from tests.builders import add_tweets, update_rollups


def test_a_bubble_on_the_offline_map_opens_its_tweets(project, visit_as):
    add_tweets(project, ["No water in Lalitpur", "Nepal needs help", "Slides in Nepal", "Tents in Pokhara"])
    update_rollups(project)
    page = visit_as("analyst", "/p/flood/places/")
    expect(page.locator("#area")).to_contain_text("Nepal")
    expect(page.locator("#place-map .textpoint")).to_have_text(["Pātan", "Pokhara"])
    bubble = page.locator("#place-map .point").first
    bubble.hover(force=True)
    expect(page.locator("#place-map .hovertext")).to_have_text("Pātan: 1")
    bubble.click(force=True)
    expect(page.locator("#results")).to_contain_text("No water in Lalitpur")
