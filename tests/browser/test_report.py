import re

from playwright.sync_api import expect

from tests import builders


def test_an_analyst_edits_issues_and_prints_a_report(transactional_db, project, visit_as):
    groups = builders.add_tweets(
        project, ["Taps are dry in Kathmandu, Nepal, ring +91 98765 43210", "Buy our bottles today"]
    )
    builders.label_groups(project, groups, "water")
    builders.update_rollups(project)
    page = visit_as("analyst", "/p/flood/report/")
    page.get_by_label("New key message").fill("Send a tanker")
    page.get_by_role("button", name="Add the message").click()
    expect(page.locator(".key-messages")).to_contain_text("Send a tanker")
    page.locator(".quotes li", has_text="Buy our").get_by_role("button", name="Drop").click()
    expect(page.locator("#dropped summary")).to_have_text("1 dropped quote")
    page.get_by_role("button", name="Save as issued").click()

    expect(page.locator(".head")).to_contain_text("Issued on")
    expect(page.locator("#place-map .plot")).to_contain_text("Kathmandu")
    page.emulate_media(media="print")
    expect(page.locator(".report .tweet-text")).to_have_text(
        ["Send a tanker", "Taps are dry in Kathmandu, Nepal, ring [phone]"]
    )
    expect(page.locator(".head").get_by_role("button")).to_have_count(0)
    page_size = re.search(rb"/MediaBox \[0 0 ([\d.]+) ([\d.]+)", page.pdf(prefer_css_page_size=True)).groups()
    assert [round(float(points) / 72 * 25.4) for points in page_size] == [210, 297]
