from datetime import timedelta

import pytest
from django.utils import timezone

from annotator.models.queues import Lease
from annotator.services.projects import lifecycle
from tests import builders
from tests.desk_builders import DeskClient, set_sampling_rates


@pytest.fixture
def group(project):
    set_sampling_rates(project)
    return builders.add_tweets(project, ["No water in Ashby"])[0]


@pytest.fixture
def open_screen(project, login_as):
    return lambda name, screen_id="first", query="": DeskClient(
        login_as(name, "annotator"), project, query, screen_id
    )


def set_remaining_seconds(seconds):
    Lease.objects.update(until=timezone.now() + timedelta(seconds=seconds))


def test_a_group_is_reserved_until_every_screen_that_displays_it_is_closed(group, open_screen):
    first_tab, second_tab, bob = open_screen("ann"), open_screen("ann", "second"), open_screen("bob")
    tweets = first_tab.lease_items()
    assert second_tab.lease_items() == tweets
    assert bob.send_request()["empty"]["reason"].startswith("Other people have 1 of")

    second_tab.send_request(leave=[group.id], want=0)
    assert bob.lease_items() == []
    first_tab.send_request(leave=[group.id], want=0)
    assert bob.lease_items() == tweets


@pytest.mark.parametrize("remaining_seconds", [60, -60])
def test_a_renewal_extends_an_active_lease_and_reacquires_an_available_group(
    group, open_screen, remaining_seconds
):
    ann = open_screen("ann")
    ann.lease_items()
    set_remaining_seconds(remaining_seconds)

    assert ann.send_request(renew=[group.id], want=0) == {"tweets": []}
    assert Lease.objects.get().until > timezone.now() + timedelta(minutes=5)


def test_a_renewal_reports_groups_that_are_leased_to_others_labelled_or_in_another_project(
    group, open_screen
):
    (foreign_group,) = builders.add_tweets(lifecycle.create_project("Fire"), ["Smoke over Corvale"])
    ann, bob, group_ids = open_screen("ann"), open_screen("bob"), [group.id, foreign_group.id]
    ann.lease_items()
    set_remaining_seconds(-1)
    (tweet,) = bob.lease_items()

    assert ann.send_request(renew=group_ids, want=0)["lost"] == group_ids
    bob.label(tweet, "water")
    assert ann.send_request(renew=group_ids, want=0)["lost"] == group_ids
    assert not Lease.objects.filter(until__gt=timezone.now()).exists()


@pytest.mark.parametrize(("kind", "query"), [("skip", ""), ("flag", "queue=flagged")])
@pytest.mark.parametrize("is_leased_meanwhile", [False, True])
def test_an_undo_gets_the_group_back_unless_another_user_has_leased_it(
    group, open_screen, kind, query, is_leased_meanwhile
):
    ann = open_screen("ann")
    command = ann.send_command(ann.build_command(kind, ann.lease_items()[0]))
    if is_leased_meanwhile:
        open_screen("bob", query=query).lease_items()

    response = ann.send_request(move=command | {"kind": "undo"}, want=0)

    assert response.get("lost") == ([group.id] if is_leased_meanwhile else None)
    expected_holder = "bob" if is_leased_meanwhile else "ann"
    assert list(Lease.objects.values_list("user__username", "skipped")) == [(expected_holder, False)]
