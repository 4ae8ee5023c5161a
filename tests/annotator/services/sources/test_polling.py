import logging
from datetime import timedelta

from django.utils import timezone

from annotator.models.jobs import Job
from annotator.services.jobs import runner, workers
from annotator.services.operations import reconciliation, scheduler
from annotator.services.sources import health, lifecycle, polling
from annotator.services.sources.connectors import feed
from annotator.services.tweets import deletion
from tests.stand_in_servers import disconnect, respond


def respond_with_feed(titles_by_id, **headers):
    items = "".join(
        f"<item><guid>urn:item:{id}</guid><title>{title}</title></item>" for id, title in titles_by_id.items()
    )
    return respond(f'<rss version="2.0"><channel>{items}</channel></rss>'.encode(), headers=headers)


def get_labels(project):
    return [status.label for status in health.get_source_statuses(project)]


def test_a_feed_is_polled_conditionally_and_a_repeat_stores_nothing(project, server, add_source, poll_source):
    source = add_source("feed")

    poll_source(source, respond_with_feed({2: "Dam holds", 1: "Road shut"}, ETag='"v1"'))
    poll_source(source, respond(status=304))
    deletion.delete_tweets(project, [project.tweets.get(text="Road shut").id])
    poll_source(source, respond_with_feed({3: "Ferry runs", 2: "Dam holds", 1: "Road shut"}))

    assert [request.headers["If-None-Match"] for request in server.requests] == [None, '"v1"', '"v1"']
    assert list(project.tweets.order_by("id").values_list("text", flat=True)) == ["Dam holds", "Ferry runs"]
    assert (source.added_count, source.last_tweet.text, get_labels(project)) == (3, "Ferry runs", ["working"])


def test_a_long_feed_is_stored_over_several_steps(project, add_source, poll_source, monkeypatch):
    monkeypatch.setattr(feed, "MAX_ENTRIES_PER_POLL", 2)
    source, response = add_source("feed"), respond_with_feed({3: "c", 2: "b", 1: "a"}, ETag='"v1"')

    assert [poll_source(source, response) for _ in range(2)] == [1, feed.POLL_INTERVAL_SECONDS]
    assert source.added_count == 3


def test_failures_back_off_and_alert_until_the_source_recovers(project, add_source, poll_source, login_as):
    source = add_source("feed")

    delays = [poll_source(source, response) for response in (disconnect, respond(status=500))]
    assert (get_labels(project), health.get_source_alerts(project)) == (["retrying"], [])
    delays.append(poll_source(source, respond(b"<html>Log in</html>")))

    assert all(0.8 * limit <= delay <= limit for delay, limit in zip(delays, (10, 20, 40), strict=True))
    assert "is down.</strong> This is not an RSS" in login_as("analyst").get("/p/flood/").text
    poll_source(source, respond_with_feed({}))
    assert get_labels(project) == ["working"]


def test_the_backoff_is_capped():
    assert polling.compute_backoff(10_000) <= polling.MAX_BACKOFF_SECONDS


def test_a_rate_limit_outlasts_a_pause(project, server, add_source, poll_source, get_user):
    source = add_source("feed")

    assert poll_source(source, respond(status=429, headers={"Retry-After": 900})) == 900
    for paused in (True, False):
        lifecycle.set_source_paused(source, get_user("root"), paused)

    assert runner.run_step(project.jobs.get().id)
    assert (len(server.requests), get_labels(project)) == (1, ["rate limited"])


def test_a_silent_or_unattended_source_alerts(project, add_source):
    add_source("webhook")
    add_source("webhook", name="rare", silence_hours=0)
    add_source("feed")
    earlier_time = timezone.now() - timedelta(hours=7)
    project.live_sources.update(started_at=earlier_time, next_poll_at=earlier_time)

    assert [(status.source.name, status.explanation) for status in health.get_source_alerts(project)] == [
        ("webhook", "It has had no new message for 7 hours."),
        ("feed", "No worker is reading it."),
    ]


def test_credentials_are_sent_but_never_shown_or_logged(server, add_source, poll_source, login_as, caplog):
    caplog.set_level(logging.DEBUG, "annotator")
    source = add_source("feed", url=f"{server.url}/key-hunter2?key=hunter2", access_token="hunter2")

    poll_source(source, respond(b"hunter2 has expired", 401))

    client = login_as("administrator")
    pages = "".join(
        client.get(f"/p/flood/{path}").text for path in ("sources/", f"sources/{source.id}/", "log/")
    )
    assert (server.requests[0].headers["Authorization"], server.requests[0].query) == (
        "Bearer hunter2",
        {"key": ["hunter2"]},
    )
    assert "401 Unauthorized" in pages
    assert "hunter2" not in pages + caplog.text


def test_polls_leave_the_other_jobs_their_slots(project, add_source):
    for number in range(6):
        add_source("feed", name=str(number))
    workers.record_heartbeat("worker")
    poll_ids, other_ids = [], []

    scheduler.dispatch_jobs(poll_ids.append)
    expected_ids = [reconciliation.reconcile_project.enqueue(project).id for _ in range(3)][:2]
    scheduler.dispatch_jobs(other_ids.append)

    assert (len(poll_ids), other_ids) == (workers.NETWORK_SLOTS_PER_WORKER, expected_ids)


def test_a_failed_polling_job_restarts(project, add_source):
    add_source("feed")
    project.jobs.update(status=Job.Status.FAILED, finished_at=timezone.now() - timedelta(minutes=2))

    scheduler.run_periodic_checks()

    assert project.jobs.get(network=True).status == Job.Status.QUEUED
