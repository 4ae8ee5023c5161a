import base64
import json
import logging

import pytest
from django.core.cache import cache
from django.test import Client

from annotator.formats.rows import Row
from annotator.logs import RedactingFormatter
from annotator.services.sources import health, lifecycle
from tests.builders import add_tweets


@pytest.fixture
def client():
    cache.clear()
    return Client(enforce_csrf_checks=True)


@pytest.fixture
def secret(project, get_user):
    return lifecycle.create_source(project, get_user("administrator"), "webhook", name="SMS")[1]


@pytest.mark.parametrize(
    "fields",
    [
        {"MessageSid": "SM1", "From": "+15550101", "Body": "Need water"},
        {"id": "7", "from": "+15550101", "text": "Need water", "date": "2026-03-09 10:00:00"},
        {"message_id": "7", "from": "+15550101", "message": "Need water", "secret": "hunter2"},
        {"from": "+15550101", "text": "Need water", "category": "water", "date": "2026-03-09 10:00:00"},
    ],
)
def test_a_gateways_repeated_delivery_is_one_unlabelled_tweet(project, client, secret, fields):
    responses = [client.post(f"/hook/{secret}", fields) for _ in range(2)]

    tweet = project.tweets.get()
    assert [response.status_code for response in responses] == [200, 200]
    assert (tweet.text, tweet.author, project.labels.count()) == ("Need water", "+15550101", 0)
    assert tweet.posted_at
    assert "hunter2" not in str(tweet.metadata)


def test_a_kobo_submission_with_basic_authentication(project, client, secret):
    project.live_sources.update(query="needs/details")
    submission = {
        "_id": 41,
        "_uuid": "0b6c",
        "_submission_time": "2026-03-09T10:00:00",
        "_xform_id_string": "aXy",
        "needs/details": "The well is dry",
    }
    headers = {"Authorization": f"Basic {base64.b64encode(f'kobo:{secret}'.encode()).decode()}"}

    responses = [client.post("/hook/", submission, "application/json", headers=headers) for _ in range(2)]

    assert [response.json()["added"] for response in responses] == [1, 0]
    assert project.tweets.get().text == project.live_sources.get().last_tweet.text == "The well is dry"


@pytest.mark.parametrize(("body", "status"), [("<xml/>", 400), ({"size": 3}, 422), (["a"] * 501, 413)])
def test_an_unreadable_delivery_is_refused_and_alerts(project, client, secret, body, status):
    assert client.post(f"/hook/{secret}", body, "application/json").status_code == status
    assert [alert.label for alert in health.get_source_alerts(project)] == ["rejecting messages"]


def test_a_wrong_secret_or_a_paused_webhook_stores_nothing(project, client, secret):
    project.live_sources.create(kind="feed", name="without a secret")
    statuses = [client.post(path, {"text": "a"}).status_code for path in ("/hook/", f"/hook/{secret}x")]
    project.live_sources.update(paused=True)
    statuses.append(client.post(f"/hook/{secret}", {"text": "a"}).status_code)

    assert (statuses, project.tweets.count()) == ([401, 401, 503], 0)


def test_a_webhook_cannot_edit_or_delete_a_stored_tweet(project, client, secret):
    add_tweets(project, [Row(1, "Road open", "7")])
    status = {"id": "7", "content": "Road shut", "account": {"acct": "ana"}}
    events = [{"event": "status.update", "payload": json.dumps(status)}, {"event": "delete", "payload": "7"}]

    statuses = [client.post(f"/hook/{secret}", event, "application/json").status_code for event in events]

    assert (statuses, project.tweets.get().text) == ([422, 422], "Road open")


def test_the_secret_is_redacted_from_logs(secret):
    record = logging.makeLogRecord({"msg": f"Internal Server Error: /hook/{secret}"})

    assert RedactingFormatter().format(record) == "Internal Server Error: /hook/(secret)"
