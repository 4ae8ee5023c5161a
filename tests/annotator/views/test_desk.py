from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from annotator.formats.rows import Row
from annotator.models.labels import Decision
from annotator.models.projects import Project
from annotator.models.queues import Lease
from annotator.services.annotation import queues
from annotator.services.projects import class_set, lifecycle
from annotator.services.tweets import triage
from tests import builders
from tests.desk_builders import DeskClient, fill_queues, get_label_names, set_sampling_rates


@pytest.fixture
def group(project):
    set_sampling_rates(project)
    return builders.add_tweets(project, ["No water in Ashby", "RT @amy: no water in Ashby"])[0]


@pytest.fixture
def open_desk(project, login_as):
    return lambda name, query="", role="annotator": DeskClient(login_as(name, role), project, query)


def test_one_request_labels_all_duplicates_and_leases_the_next_tweet(project, group, open_desk):
    desk = open_desk("ann")
    (tweet,) = desk.lease_items()
    (next_group,) = builders.add_tweets(project, ["Tents for Brindle"])

    payload = desk.send_request(move=desk.build_label_command(tweet, "water", "medical"))

    assert (tweet["text"], tweet["copies"], tweet["hint"]) == ("No water in Ashby", 2, None)
    assert get_label_names(project, group.id) == (["water", "medical"], ["shelter"])
    assert project.labels.get().tweet is None
    assert [tweet["id"] for tweet in payload["tweets"]] == [next_group.id]


def test_a_repeated_command_is_idempotent_even_after_its_undo(project, group, open_desk):
    desk = open_desk("ann")
    command = desk.label(desk.lease_items()[0], "water")
    desk.send_command(command)
    assert Decision.objects.count() == 1

    desk.undo(command)
    desk.undo(command)
    desk.send_command(command)
    assert (Decision.objects.count(), get_label_names(project, group.id)) == (1, None)


def test_only_its_author_can_undo_a_decision_at_the_desk(project, group, open_desk):
    desk = open_desk("ann")
    command = desk.label(desk.lease_items()[0], "water")

    assert open_desk("bob").post(move=command | {"kind": "undo"}).status_code == 400
    assert get_label_names(project, group.id) == (["water"], ["shelter", "medical"])


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"yes": [10**9], "shown": [10**9]}, "no class with the id 1000000000"),
        ({"yes": [10**9]}, "among those shown"),
        ({"shown": [], "yes": []}, "classes that were shown"),
        ({"tweet": 10**9}, "not in this project"),
        ({"tweet": 10**19}, "“tweet” must be an id"),
        ({"yes": "water"}, "“yes” must be a list of ids"),
        ({"kind": ["label"]}, "“kind” must be one of"),
        ({"token": "x" * 65}, "“token” must be"),
        ({"queue": "disagreements"}, "Only an administrator"),
        ({"kind": "flag", "note": "x" * 2001}, "at most 2,000 characters"),
    ],
)
def test_an_invalid_command_is_rejected_with_its_cause_and_writes_nothing(
    project, group, open_desk, overrides, message
):
    desk = open_desk("ann")
    action_count = project.actions.count()
    response = desk.post(move=desk.build_label_command(desk.lease_items()[0], "water") | overrides)

    assert response.status_code == 400
    assert message in response.text
    assert (project.actions.count(), Decision.objects.count()) == (action_count, 0)


@pytest.mark.parametrize("kind", ["label", "skip", "flag", "urgent", "undo"])
def test_another_projects_tweet_is_inaccessible(project, open_desk, kind):
    (foreign_group,) = builders.add_tweets(lifecycle.create_project("Fire"), ["Smoke over Corvale"])
    desk = open_desk("ann")

    response = desk.post(
        move=desk.build_label_command({"id": foreign_group.id, "queue": ""}) | {"kind": kind}
    )

    assert (response.status_code, Lease.objects.count()) == (400, 0)
    assert desk.client.get(f"/p/flood/desk/?tweet={foreign_group.id}").status_code == 404


def test_a_single_label_project_rejects_two_classes(project, group, open_desk):
    Project.objects.update(multi_label=False)
    desk = open_desk("ann")

    command = desk.build_label_command(desk.lease_items()[0], "water", "medical")
    assert "at most one class" in desk.post(move=command).text


def test_a_concurrently_added_class_stays_unknown_and_is_sent_to_the_client(project, group, open_desk):
    desk, version = open_desk("ann"), project.class_set_version
    (tweet,) = desk.lease_items()
    class_set.create_class(project, "roads")

    payload = desk.send_request(move=desk.build_label_command(tweet, "water"), version=version)

    assert get_label_names(project, group.id) == (["water"], ["shelter", "medical"])
    assert [tweet_class["name"] for tweet_class in payload["classes"]] == [
        "water",
        "shelter",
        "medical",
        "roads",
    ]
    assert "classes" not in desk.send_request(version=payload["version"])


def test_one_users_pending_commands_are_rejected_in_another_users_session(
    project, group, open_desk, get_user
):
    command = open_desk("ann").build_label_command({"id": group.id, "queue": ""}, "water")

    assert open_desk("bob").post(move=command, user=get_user("ann").id).status_code == 401
    assert get_label_names(project, group.id) is None


def test_a_lease_is_exclusive_until_it_expires_and_a_late_decision_overwrites_nothing(
    project, group, open_desk
):
    ann, bob = open_desk("ann"), open_desk("bob")
    (tweet,) = ann.lease_items()
    payload = bob.send_request()
    assert (payload["tweets"], payload["empty"]["wait"]) == ([], True)
    assert payload["empty"]["reason"].startswith("Other people have 1 of its tweets")

    Lease.objects.update(until=timezone.now() - timedelta(seconds=1))
    assert bob.lease_items() == [tweet]
    bob.label(tweet, "water")
    ann.label(tweet, "shelter")

    assert get_label_names(project, group.id)[0] == ["water"]
    assert list(Decision.objects.order_by("id").values_list("opinion", flat=True)) == [False, True]
    assert len(open_desk("admin", "queue=disagreements", "administrator").lease_items()) == 1
    assert bob.send_request()["empty"]["reason"].startswith("Every tweet is labelled")


def test_leaving_the_desk_releases_its_leases(group, open_desk):
    ann = open_desk("ann")
    tweets = ann.lease_items()
    ann.send_request(leave=[group.id], want=0)

    assert open_desk("bob").lease_items() == tweets


def test_a_skipped_tweet_is_leased_to_others_and_can_be_unskipped(project, group, open_desk):
    ann, bob = open_desk("ann"), open_desk("bob")
    (tweet,) = ann.lease_items()
    ann.send_command(ann.build_command("skip", tweet))
    fill_queues(project)

    assert ann.send_request()["empty"] == {
        "reason": "You skipped 1 in the last day.",
        "wait": False,
        "skipped": 1,
    }
    assert bob.lease_items() == [tweet]
    bob.send_request(leave=[group.id], want=0)
    ann.client.post("/p/flood/queues/unskip/")
    assert ann.lease_items() == [tweet]


def test_a_flagged_tweet_is_queued_with_its_note_until_labelled_and_again_after_an_undo(
    project, group, open_desk
):
    ann, bob = open_desk("ann"), open_desk("bob", "queue=flagged")
    ann.send_command(
        ann.send_command(ann.build_command("flag", ann.lease_items()[0], note="<b>Sarcasm?</b>"))
    )
    assert ann.lease_items() == []

    (tweet,) = bob.lease_items(5)
    assert tweet["remarks"] == ["ann flagged it: <b>Sarcasm?</b>"]
    command = bob.label(tweet)
    assert bob.lease_items() == []
    assert get_label_names(project, group.id) == ([], ["water", "shelter", "medical"])
    bob.undo(command)
    assert bob.lease_items() == [tweet]


def test_urgent_marks_the_tweet_without_labelling_it(project, group, open_desk):
    desk = open_desk("ann")
    desk.send_command(desk.build_command("urgent", desk.lease_items()[0]))

    assert triage.get_unclaimed_urgent_ids(project) == [group.id]
    assert get_label_names(project, group.id) is None


def test_urgent_marks_the_latest_post_of_a_queued_text(project, open_desk):
    now = timezone.now()
    rows = [Row(days, "We are trapped", str(days), posted_at=now - timedelta(days)) for days in (9, 1, 5)]
    builders.add_tweets(project, rows)
    original, latest, _ = project.groups.order_by("id")
    desk = open_desk("ann")
    (tweet,) = desk.lease_items()

    command = desk.send_command(desk.build_command("urgent", tweet))
    assert (tweet["id"], triage.get_unclaimed_urgent_ids(project)) == (original.id, [latest.id])
    desk.undo(command)
    assert triage.get_unclaimed_urgent_ids(project) == []
    desk.send_command(desk.build_command("urgent", tweet | {"queue": ""}))
    assert triage.get_unclaimed_urgent_ids(project) == [original.id]


@pytest.mark.parametrize("was_urgent", [False, True])
def test_undoing_urgent_restores_the_earlier_state(project, group, open_desk, was_urgent):
    triage.update_triage_state(project, None, group.id, urgent=was_urgent)
    desk = open_desk("ann")
    command = desk.send_command(desk.build_command("urgent", desk.lease_items()[0]))
    desk.undo(command)
    desk.undo(command)
    desk.send_command(command)

    assert triage.get_unclaimed_urgent_ids(project) == ([group.id] if was_urgent else [])


def test_a_second_opinion_is_blind_and_an_administrator_resolves_a_conflict(
    project, group, open_desk, get_user
):
    set_sampling_rates(project, second_opinion_share=1)
    ann, bob = open_desk("ann"), open_desk("bob")
    ann.label(ann.lease_items()[0], "water")
    builders.add_tweets(project, ["Tents for Brindle"])
    assert open_desk("ann", "queue=opinions").lease_items() == []

    (tweet,) = bob.lease_items()
    assert (tweet["id"], tweet["hint"], tweet["label"], tweet["remarks"]) == (group.id, None, None, [])
    assert bob.client.get(f"/p/flood/desk/examples/{bob.class_ids_by_name['water']}/").json() == {
        "examples": []
    }
    bob.label(tweet, "medical")
    assert get_label_names(project, group.id)[0] == ["water"]
    assert open_desk("cat", "queue=opinions").lease_items() == []
    assert open_desk("bob", "queue=disagreements").post().status_code == 403

    # An annotator's correction does not resolve the disagreement.
    ann.label({"id": group.id, "queue": ""}, "water")
    administrator = open_desk("admin", "queue=disagreements", "administrator")
    (tweet,) = administrator.lease_items()
    assert tweet["remarks"] == ["ann said: water", "bob said: medical"]
    administrator.label(tweet, "water", "medical")
    assert get_label_names(project, group.id)[0] == ["water", "medical"]
    assert queues.count_items_by_queue(project, get_user("admin"))["disagreements"] == 0


def test_an_opinion_that_agrees_is_no_disagreement_and_an_undone_label_needs_none(
    project, group, open_desk, get_user
):
    set_sampling_rates(project, second_opinion_share=1)
    ann, bob = open_desk("ann"), open_desk("bob", "queue=opinions")
    (tweet,) = ann.lease_items()
    ann.undo(ann.label(tweet, "shelter"))
    assert not project.review_requests.exists()

    ann.label(tweet, "water")
    bob.label(bob.lease_items()[0], "water")
    assert set(queues.count_items_by_queue(Project.objects.get(), get_user("bob")).values()) == {0}
    assert bob.client.get(f"/p/flood/desk/examples/{bob.class_ids_by_name['water']}/").json() == {
        "examples": [group.text]
    }


def test_a_tweet_opened_by_its_id_shows_its_label(project, group, login_as):
    builders.label_groups(project, [group], "water")
    (tweet,) = login_as("annotator").get(f"/p/flood/desk/?tweet={group.id}").context["setup"]["first"]

    assert (tweet["id"], tweet["label"]) == (group.id, [project.classes.first().id])


def test_selected_scripts_filter_every_later_lease(project, group, open_desk):
    (hindi_group,) = builders.add_tweets(project, ["पानी नहीं है #flood"])
    fill_queues(project)
    desk = open_desk("ann")
    desk.client.post("/p/flood/queues/scripts/", {"script": ["Devanagari"]})
    page = desk.client.get("/p/flood/queues/").context

    assert [tweet["id"] for tweet in desk.lease_items(5)] == [hindi_group.id]
    assert page["scripts"] == [("Latin", False), ("Devanagari", True)]
    assert (page["queues"][0].title, page["queues"][0].size) == ("Most useful next", 1)
    assert "script that you chose" in open_desk("bob", "script=Thai").send_request()["empty"]["reason"]


@pytest.mark.parametrize(
    ("query", "reason"),
    [("queue=self-labels", "there is none yet"), ("queue=flagged", "No tweet is flagged")],
)
def test_an_empty_queue_says_why(group, open_desk, query, reason):
    assert reason in open_desk("ann", query).send_request()["empty"]["reason"]


@pytest.mark.parametrize("query", ["queue=nonsense", "queue=class", "class=x", "script=Elvish", "tweet=²"])
def test_an_invalid_query_string_is_rejected(login_as, query):
    assert login_as("annotator").get(f"/p/flood/desk/?{query}").status_code == 400


def test_the_queries_of_a_save_and_of_the_pages_do_not_grow_with_the_project(project, open_desk):
    set_sampling_rates(project)
    desk, query_counts = open_desk("ann"), []
    for size in (3, 300):
        builders.label_groups(
            project, builders.add_tweets(project, [f"Old {size} {n}" for n in range(size)]), "water"
        )
        builders.add_tweets(project, [f"New {size} {n}" for n in range(size)])
        fill_queues(project)
        command = desk.build_label_command(desk.lease_items()[0], "water")
        with CaptureQueriesContext(connection) as save_queries:
            desk.send_request(move=command)
        query_counts.append([len(save_queries)])
        for page in ("desk", "queues"):
            with CaptureQueriesContext(connection) as page_queries:
                desk.client.get(f"/p/flood/{page}/")
            query_counts[-1].append(len(page_queries))

    assert query_counts[0] == query_counts[1]
    assert query_counts[0][0] <= 30
