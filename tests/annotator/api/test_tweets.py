from dataclasses import fields

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from annotator.api import limits
from annotator.models.labels import Decision
from annotator.services.annotation import commands
from annotator.services.classes import editing
from annotator.services.imports import undo
from annotator.services.operations import scheduler
from annotator.services.tweets.filters import Filters
from tests.builders import label_groups

WATER_TWEET = {
    "id": "007",
    "text": "No water",
    "time": "2026-03-09T18:30:00+01:00",
    "author": "asha",
    "lang": "en",
}


def post_tweets(api, *tweets):
    return api.post("tweets", {"tweets": list(tweets)}).json()


def get_status_and_field(response):
    return response.status_code, response.json()["field"]


def test_a_batch_sent_twice_is_stored_once_as_one_import(api, project):
    batch = [WATER_TWEET, "No id at all", {"id": 590000000000000001, "text": "Tents", "labels": ["Shelter"]}]

    first, second = post_tweets(api, *batch), post_tweets(api, *batch)

    assert first == {
        "added": 3,
        "already_present": 0,
        "labelled": 1,
        "edited": 0,
        "deleted": 0,
        "rejected": [],
        "clashes": [],
        "notices": [],
    }
    assert second == first | {"added": 0, "already_present": 3, "labelled": 0}
    assert project.imports.get().added == 3
    assert api.get("tweets/590000000000000001").json()["labels"] == ["shelter"]
    assert api.get("tweets/007").json() == {
        "id": "007",
        "text": "No water",
        "time": "2026-03-09T17:30:00+00:00",
        "author": "asha",
        "metadata": {"lang": "en"},
        "copies": 1,
        "labels": None,
        "unknown": [],
        "label_source": None,
        "prediction": None,
    }


def test_ingestion_continues_after_the_daily_import_is_undone(api, project):
    post_tweets(api, WATER_TWEET)
    undo.undo_import(project, project.imports.get(), None)
    scheduler.run_until_idle(project)

    assert post_tweets(api, WATER_TWEET)["added"] == 1
    assert project.imports.count() == 2


def test_invalid_tweets_are_reported_and_valid_tweets_are_stored(api):
    post_tweets(api, WATER_TWEET | {"labels": ["water"]})

    result = post_tweets(
        api,
        {"id": "a"},
        WATER_TWEET | {"text": "Another text"},
        {"text": "Hungry", "labels": ["food"]},
        {"id": "at://x/1", "text": "Half an emoji \ud83d", "views": 2**70},
        WATER_TWEET | {"labels": ["medical"]},
    )

    assert [problem["field"] for problem in result["rejected"]] == ["tweets.0", "tweets.1", "tweets.2"]
    assert result["rejected"][2]["reason"] == "This project has no class “food”."
    assert [problem["field"] for problem in result["clashes"]] == ["tweets.4"]
    assert api.get("tweets/at://x/1").json()["text"] == "Half an emoji \ufffd"


def test_pagination_has_no_gaps_or_duplicates_as_tweets_arrive(api):
    post_tweets(
        api, *({"id": n, "text": f"Bridge {n} is down", "time": "2026-03-09"} for n in range(1, 6)), "Other"
    )

    first = api.get("tweets", q="bridge", limit=3).json()
    post_tweets(api, {"id": "new", "text": "Bridge is up"})
    second = api.get("tweets", q="bridge", limit=3, after=first["next"]).json()

    assert [tweet["id"] for tweet in first["tweets"] + second["tweets"]] == ["5", "4", "3", "2", "1"]
    assert second["next"] is None


def test_query_count_is_independent_of_batch_and_page_size(api):
    def count_queries(ids):
        with CaptureQueriesContext(connection) as captured_queries:
            post_tweets(api, *({"id": id, "text": f"Tweet {id}"} for id in ids))
            api.post("labels", {"labels": [{"id": str(id), "labels": ["water"]} for id in ids]})
            assert len(api.get("tweets").json()["tweets"]) == ids[-1]
        return len(captured_queries)

    count_queries([1])
    assert count_queries([2]) == count_queries(range(3, 60))


def test_posted_tweets_are_scored_automatically(api, trained_project):
    after = api.get("predictions", limit=limits.MAX_PAGE_SIZE).json()["next"]
    text = "No drinking water in Zennor"
    post_tweets(api, {"id": "a", "text": text}, {"id": "b", "text": f"RT @asha: {text}"})
    assert api.get("predictions", after=after).json() == {"tweets": [], "next": after}

    scheduler.run_until_idle(trained_project)

    feed = api.get("predictions", after=after).json()
    assert [(t["id"], t["copies"], t["prediction"]["classes"]) for t in feed["tweets"]] == [
        ("a", 2, ["water"]),
        ("b", 2, ["water"]),
    ]
    assert api.get("predictions", after=feed["next"]).json()["tweets"] == []
    (prediction,) = api.post("classify", {"texts": [text]}).json()["predictions"]
    assert prediction["scores"] == pytest.approx(feed["tweets"][0]["prediction"]["scores"], abs=0.05)
    assert api.get("project").json()["tweets"] == 98


def test_classifying_without_a_model_returns_409(api):
    response = api.post("classify", {"texts": ["No water"]})
    assert (response.status_code, response.json()["error"]) == (
        409,
        "'Flood' has no trained model yet. Start a run first.",
    )


def test_repeated_labels_create_one_decision_that_covers_duplicates(api):
    post_tweets(api, WATER_TWEET, {"id": "copy", "text": "no  WATER"})
    body = {"labels": [{"id": "007", "labels": ["Water"], "unknown": ["medical"]}]}

    results = [api.post("labels", body).json() for _ in range(2)]

    assert results == [
        {"labelled": 1, "disputed": 0, "unchanged": 0},
        {"labelled": 0, "disputed": 0, "unchanged": 1},
    ]
    assert Decision.objects.get().action.user.username == "administrator"
    duplicate = api.get("tweets/copy").json()
    assert (duplicate["labels"], duplicate["unknown"], duplicate["label_source"]) == (
        ["water"],
        ["medical"],
        "human",
    )


def test_a_label_closes_a_review_request(api, project, get_user):
    post_tweets(api, WATER_TWEET)
    commands.flag_tweet(project, get_user("annotator"), project.groups.get().id, "Unsure")

    api.post("labels", {"labels": [{"id": "007", "labels": ["water"]}]})

    assert project.review_requests.get().closed_by == Decision.objects.get().action


@pytest.mark.parametrize("changes_label", [True, False])
def test_a_retry_with_the_same_idempotency_key_does_not_overwrite_a_correction(api, project, changes_label):
    post_tweets(api, WATER_TWEET)
    body, key = {"labels": [{"id": "007", "labels": []}]}, {"Idempotency-Key": "one"}
    if not changes_label:
        api.post("labels", body)
    api.post("labels", body, **key)
    assert api.get("tweets/007").json()["labels"] == []
    label_groups(project, project.groups.all(), "water")

    api.post("labels", body, **key)

    assert api.get("tweets/007").json()["labels"] == ["water"]


@pytest.mark.parametrize(
    ("second", "expected_error"),
    [
        ({"id": "b", "labels": ["food"]}, (422, "labels.1.labels")),
        ({"id": "b", "labels": ["medical"]}, (422, "labels.1.labels")),
        ({"id": "missing", "labels": []}, (422, "labels.1.id")),
        ({"id": "007", "labels": ["shelter"]}, (422, "labels.1.labels")),
        ({"id": "b", "labels": "water"}, (400, "labels.1.labels")),
        ({"id": "b", "labels": [], "unknwon": []}, (400, "labels.1.unknwon")),
    ],
)
def test_one_invalid_label_rejects_the_request_and_names_its_field(api, project, second, expected_error):
    post_tweets(api, WATER_TWEET, {"id": "b", "text": "Hungry"})
    editing.archive_class(project, None, project.classes.get(name="medical"))

    assert (
        get_status_and_field(api.post("labels", {"labels": [{"id": "007", "labels": ["water"]}, second]}))
        == expected_error
    )
    assert not Decision.objects.exists()


def test_malformed_or_oversized_requests_return_json_errors(api, project):
    assert get_status_and_field(api.post("tweets", '{"tweets": [')) == (400, "body")
    assert get_status_and_field(api.post("tweets", "[1]")) == (400, "body")
    assert get_status_and_field(api.post("tweets", '{"tweets": ' + "[" * 100_000)) == (400, "body")
    assert get_status_and_field(api.post("tweets", {"tweets": ["a"] * (limits.MAX_TWEETS + 1)})) == (
        400,
        "tweets",
    )
    assert get_status_and_field(api.post("tweets", " " * (limits.MAX_BODY_BYTES + 1))) == (413, "body")
    assert get_status_and_field(api.get("tweets", limit=limits.MAX_PAGE_SIZE + 1)) == (400, "limit")
    assert get_status_and_field(api.get("predictions", after=2**64)) == (400, "after")
    assert get_status_and_field(api.get("tweets", since="yesterday")) == (422, "since")
    assert get_status_and_field(api.get("tweets/missing")) == (404, "id")
    assert get_status_and_field(api.get("nothing")) == (404, None)
    assert get_status_and_field(api.get("classify")) == (405, None)
    assert not project.tweets.exists()


@pytest.mark.parametrize(
    ("name", "value", "expected_status"),
    [
        ("class", "water", 400),
        ("min_score", "high", 400),
        ("max_score", "80", 400),
        ("q", "x" * 501, 400),
        ("class", "999999", 422),
        ("source", "x", 422),
    ],
)
def test_an_invalid_filter_returns_its_status_and_field(api, name, value, expected_status):
    assert get_status_and_field(api.get("tweets", **{name: value})) == (expected_status, name)


def test_the_openapi_schema_declares_every_filter(client):
    operation = client.get("/api/openapi.json").json()["paths"]["/api/v1/tweets"]["get"]
    expected_names = {field.name for field in fields(Filters)} - {"classes"} | {"class", "after", "limit"}
    assert {parameter["name"] for parameter in operation["parameters"]} == expected_names


def test_a_body_may_exceed_the_form_size_limit(api):
    assert api.post("tweets", '{"tweets": ["a"]}' + " " * 5_000_000).json()["added"] == 1


def test_a_batch_with_too_many_classes_is_rejected(api, project):
    response = api.post("tweets", {"tweets": [{"text": "a", "labels": [f"c{n}"]} for n in range(200)]})
    assert (get_status_and_field(response), project.tweets.count()) == ((422, "tweets"), 0)


def test_the_receipt_counts_the_items_that_are_skipped(api):
    messages = [{"id": 1, "type": "service"}, {"id": 2, "type": "message", "text": "Well is dry"}]
    chat = {"id": 5, "name": "Help desk", "type": "public_supergroup", "messages": messages}

    receipt = api.post("tweets", {"tweets": [chat]}).json()

    assert receipt["added"] == 1
    assert receipt["notices"] == ["Service messages and media without text that are skipped: 1."]


def test_a_posted_label_does_not_replace_a_disputed_one(api, project, get_user):
    post_tweets(api, WATER_TWEET)
    class_ids = list(project.classes.order_by("id").values_list("id", flat=True))
    for name, class_id in zip(("ann", "bob"), class_ids, strict=False):
        user, group_id = get_user(name, "annotator"), project.groups.get().id
        commands.label_tweet(project, user, group_id, [class_id], class_ids, label_version=0)

    results = [
        api.post("labels", {"labels": [{"id": "007", "labels": ["medical"]}]}).json() for _ in range(2)
    ]

    assert [(result["disputed"], result["unchanged"]) for result in results] == [(1, 0), (0, 1)]
    assert api.get("tweets/007").json()["labels"] == ["water"]
