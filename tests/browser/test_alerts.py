from playwright.sync_api import expect

from tests.alert_builders import apply_rules, run_delivery_step
from tests.builders import add_tweets
from tests.stand_in_receivers import run_receiver


def test_a_view_becomes_a_rule_that_notifies_an_allowed_destination(project, get_user, visit_as):
    user = get_user("root")
    user.is_superuser = True
    user.save()
    add_tweets(project, ["No drinking water in Ashby"])
    with run_receiver() as receiver:
        page = visit_as("root", "/p/flood/alerts/destinations/new/")
        page.get_by_label("Name").fill("Duty officer")
        page.get_by_label("Apprise address").fill(f"json://{receiver.address}")
        page.get_by_role("button", name="Add the destination").click()
        page.get_by_label("It is on our own network").check()
        page.get_by_role("button", name="Allow").click()
        expect(page.get_by_role("button", name="Send a test")).to_be_visible()

        page.goto("/p/flood/tweets/?q=boat")
        page.get_by_role("link", name="Save as a rule").click()
        page.get_by_label("Name").fill("Boats")
        page.get_by_label("Duty officer").check()
        page.get_by_role("button", name="Save the rule").click()
        expect(page.get_by_role("link", name="words: boat")).to_be_visible()

        add_tweets(project, ["Send a boat to Ashby"])
        apply_rules(project)
        run_delivery_step(project)
    page.reload()
    expect(page.locator("#deliveries")).to_contain_text("1 alert to Duty officer.")
    assert [message["message"] for message in receiver.messages] == ["Boats: “Send a boat to Ashby”"]
