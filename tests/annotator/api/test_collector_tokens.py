import pytest

from annotator.services.accounts import api_tokens


@pytest.fixture
def collector(project, get_user, create_api_client):
    return create_api_client(api_tokens.create_token(project, get_user("administrator"), "feed", "collector"))


def test_a_collector_posts_tweets_but_no_labels_or_splits(project, collector):
    tweets = [
        {"id": "1", "text": "No water in Ashby"},
        {"id": "2", "text": "Tents needed", "labels": ["shelter"]},
        {"id": "3", "text": "Clinic closed", "split": "test"},
        {"id": "1", "text": "No water in Ashby", "labels": ["water"]},
    ]

    receipt = collector.post("tweets", {"tweets": tweets}).json()

    assert [row["field"] for row in receipt["rejected"]] == ["tweets.1", "tweets.2", "tweets.3"]
    assert list(project.tweets.values_list("source_id", flat=True)) == ["1"]
    assert not project.labels.exists()


def test_a_collector_is_forbidden_every_other_operation(collector, client):
    paths = client.get("/api/openapi.json").json()["paths"]

    allowed_operations = [
        f"{method} {path}"
        for path in paths
        for method in paths[path]
        if collector.client.generic(method.upper(), path.format(id=1), "{}").status_code != 403
    ]

    assert allowed_operations == ["post /api/v1/tweets"]


def test_a_collector_stops_working_when_its_owner_is_no_longer_an_administrator(project, collector):
    project.members.update(role="annotator")

    assert collector.post("tweets", {"tweets": [{"text": "No water"}]}).status_code == 403


def test_a_collector_passes_on_an_authors_edit_and_deletion(project, collector):
    status = {"id": "7", "content": "Road open", "account": {"acct": "ana"}}
    collector.post("tweets", {"tweets": [status, status | {"id": "8"}]})
    edit = status | {"content": "Road shut", "edited_at": "2026-03-09T10:00:00Z"}

    receipt = collector.post("tweets", {"tweets": [edit, {"event": "delete", "payload": "8"}]}).json()

    assert (receipt["edited"], receipt["deleted"], project.tweets.get().text) == (1, 1, "Road shut")
