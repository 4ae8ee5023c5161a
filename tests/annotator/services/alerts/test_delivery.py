"""Every message goes to a stand-in on loopback."""

from datetime import timedelta

import pytest
from django.utils import timezone

from annotator.formats.rows import Row
from annotator.models.alerts import Destination
from annotator.services.alerts import delivery, destinations, events, transport
from annotator.services.common.exceptions import ServiceError
from annotator.services.operations import deletion, scheduler
from tests.alert_builders import add_rule, apply_rules, run_delivery_step
from tests.builders import add_tweets, update_rollups
from tests.proposal_builders import create_proposal
from tests.stand_in_receivers import MailHandler, run_receiver
from tests.stand_in_servers import respond


def post_tweets(project, *texts):
    groups = add_tweets(project, texts)
    apply_rules(project)
    run_delivery_step(project)
    return groups


def check_events(project):
    project.destinations.update(checked_at=timezone.now() - timedelta(minutes=1))
    events.schedule_event_checks()
    scheduler.run_jobs_inline(project.jobs.filter(kind=events.check_events.name))
    run_delivery_step(project)


@pytest.fixture
def destination(project, site_administrator, add_destination):
    """An allowed destination, with a rule for the word "boat"."""
    add_rule(project, site_administrator, [destination := add_destination()], q="boat")
    return destination


def test_nothing_is_sent_until_a_site_administrator_allows_it(
    project, login_as, site_administrator, receiver
):
    client, url = login_as("administrator"), f"json://user:s3cret@{receiver.address}/s3cret"
    assert "s3cret" not in client.post("/p/flood/alerts/destinations/new/", {"url": url}).text
    page = client.post("/p/flood/alerts/destinations/new/", {"name": "Duty", "url": url}, follow=True)
    assert "JSON at 127.0.0.1" in page.text
    assert "s3cret" not in page.text + client.get("/p/flood/log/").text
    destination = project.destinations.get()
    add_rule(project, site_administrator, [destination], q="boat")
    for action in ("allow", "test"):
        page = client.post(f"/p/flood/alerts/destinations/{destination.id}/", {"action": action}, follow=True)
        assert "notice error" in page.text
    post_tweets(project, "First boat")

    destinations.allow_destination(destination, site_administrator, allow_private_address=True)
    post_tweets(project, "Second boat")
    destinations.block_destination(destination, site_administrator)
    post_tweets(project, "Third boat")
    assert [message["message"] for message in receiver.messages] == ["Boats: “Second boat”"]


def test_a_private_address_needs_its_own_approval(project, destination, site_administrator, receiver):
    destinations.allow_destination(destination, site_administrator)
    post_tweets(project, "A boat")
    assert receiver.messages == []
    assert "private or local" in destination.deliveries.get().error


def test_a_redirect_is_not_followed(project, add_destination, site_administrator, receiver):
    destination = add_destination(f"json://{receiver.address}/?redirect=yes")
    with run_receiver() as other_receiver:
        receiver.responses.append(
            respond(status=307, headers={"Location": f"http://{other_receiver.address}"})
        )
        destinations.send_test_message(destination, site_administrator)
        run_delivery_step(project)
    assert (len(receiver.messages), other_receiver.messages) == (1, [])


@pytest.mark.parametrize(
    "url", ["s3cret", "https://127.0.0.1/s3cret", "json://[", "kodi://u:s3cret@127.0.0.1"]
)
def test_an_unsupported_address_is_refused_without_quoting_it(url):
    with pytest.raises(ServiceError) as error:
        transport.describe_url(url)
    assert "s3cret" not in str(error.value)


def test_text_is_masked_and_cannot_ping_a_channel(project, destination, receiver, settings):
    settings.UPWELL_URL = "https://upwell.example.org"
    (group,) = post_tweets(project, "Send a boat\n<!channel> call +977 9841234567 or ira@example.org")
    (message,) = receiver.messages
    quote, link = message["message"].splitlines()
    assert quote.startswith("Boats: “Send a boat ‹!channel› call ")
    assert not any(secret in quote for secret in ("9841234567", "ira"))
    assert (message["title"], link) == (
        "Upwell, Flood: 1 alert",
        f"{settings.UPWELL_URL}/p/flood/tweets/{group.id}/",
    )


def test_unmasked_mail_keeps_contacts_and_markup_as_text(project, add_destination, site_administrator):
    with run_receiver(MailHandler) as server:
        url = f"mailto://{server.address}?from=upwell@example.org&to=duty@example.org"
        destination = add_destination(url, masked=False)
        add_rule(project, site_administrator, [destination], q="boat")
        post_tweets(project, "A <img src=x> boat 9841234567")
    assert destination.description == "E-Mail at 127.0.0.1, to duty@example.org"
    body = server.messages[0].get_body(["plain", "html"]).get_content()
    assert "‹img src=x› boat 9841234567" in body.replace("&nbsp;", " ")


def test_messages_beyond_the_burst_are_batched_without_deleted_tweets(project, destination, receiver):
    groups = [post_tweets(project, f"Boat {number}")[0] for number in range(delivery.MAX_BURST_COUNT + 1)]
    post_tweets(project, *(f"Late boat {number}" for number in range(7)))
    assert len(receiver.messages) == delivery.MAX_BURST_COUNT
    deletion.delete_tweet(project, groups[-1], None)

    Destination.objects.update(next_send_at=timezone.now())
    run_delivery_step(project)
    assert receiver.messages[-1]["title"] == "Upwell, Flood: 7 alerts"
    assert receiver.messages[-1]["message"].endswith("And 2 more, which you can read in Upwell.")
    assert not destination.notifications.exists()


def test_a_failure_is_logged_and_retried_for_a_day(project, destination, receiver):
    receiver.responses += [respond(status=500)] * 2
    post_tweets(project, "First boat")
    destination.notifications.update(created_at=timezone.now() - delivery.MAX_PENDING_AGE)
    post_tweets(project, "Second boat")
    assert len(receiver.messages) == 1
    for _ in range(2):
        Destination.objects.update(next_send_at=timezone.now())
        run_delivery_step(project)
    log = [(row.notification_count, row.error[-32:]) for row in destination.deliveries.order_by("id")]
    assert [count for count, _ in log] == [1, 2, 1]
    assert (log[1][1].endswith("1 that had waited for a day."), log[2][1]) == (True, "")
    assert receiver.messages[-1]["message"] == "Boats: “Second boat”"


def test_each_outage_of_a_source_is_notified_once(project, add_destination, receiver):
    add_destination(notify_sources=True)
    project.live_sources.create(kind="webhook", name="SMS", started_at=timezone.now() - timedelta(hours=9))
    for hours in (7, 7, 0, 8):
        project.live_sources.update(last_message_at=timezone.now() - timedelta(hours=hours))
        check_events(project)
    assert [message["message"] for message in receiver.messages] == [
        f"The source SMS is silent. It has had no new message for {hours} hours." for hours in (7, 8)
    ]


def test_a_spike_is_notified_once_and_only_while_it_is_current(project, add_destination, receiver):
    add_destination(notify_spikes=True)
    for age_hours, expected_count in [(72, 0), (0, 1)]:
        spike_time = timezone.now() - timedelta(hours=age_hours)
        times = [spike_time - timedelta(hours=hours) for hours in range(1, 6)] + [spike_time] * 20
        add_tweets(
            project, [Row(1, f"Tweet {age_hours} {n}", posted_at=time) for n, time in enumerate(times)]
        )
        update_rollups(project)
        check_events(project)
        check_events(project)
        assert len(receiver.messages) == expected_count
    assert receiver.messages[0]["message"].startswith("A spike in all tweets: 20 in the hour from ")


def test_a_proposal_is_notified_once(project, add_destination, receiver):
    add_destination(notify_proposals=True)
    create_proposal(project, add_tweets(project, ["No ferry today"]), name="ferries", size=40)
    check_events(project)
    check_events(project)
    assert [message["message"] for message in receiver.messages] == [
        "A new class may be forming, with about 40 tweets: “ferries”"
    ]
