import pytest

from annotator.services.projects.class_set import ClassSet
from annotator.services.reports import story_pages
from annotator.services.tweets import triage
from tests.builders import label_groups
from tests.story_builders import BRIDGE_TEXT, OFFER_TEXTS, add_offer_story, add_post, assign_stories


@pytest.fixture
def client(login_as):
    return login_as("analyst")


@pytest.fixture
def offer_ids(project):
    return [group.id for group in add_offer_story(project)]


def get_story_ids(client, **query):
    """Return the ids of the stories on every page."""
    page = client.get("/p/flood/stories/", query).context["page"]
    later_ids = get_story_ids(client, **query | {"after": page.next_cursor}) if page.next_cursor else []
    return [story.id for story in page.stories] + later_ids


def mark_story(client, group_ids, **data):
    client.post(f"/p/flood/stories/{group_ids[0]}/mark/", {"seen": group_ids[-1], **data})


def get_truths(group_ids):
    states = triage.get_triage_states(group_ids)
    return [states[id].truth if id in states else "" for id in group_ids]


@pytest.mark.parametrize(("page_size", "scan_size"), [(30, 1000), (1, 1000), (30, 1)])
def test_each_story_is_listed_once(project, client, offer_ids, monkeypatch, page_size, scan_size):
    monkeypatch.setattr(story_pages, "PAGE_SIZE", page_size)
    monkeypatch.setattr(story_pages, "SCAN_SIZE", scan_size)
    bridge_id, offer_id = add_post(project, BRIDGE_TEXT, hour=1.5).id, offer_ids[0]

    assert get_story_ids(client) == [offer_id, bridge_id]
    assert get_story_ids(client, view="new") == [bridge_id, offer_id]
    assert get_story_ids(client, view="top")[0] == offer_id
    assert get_story_ids(client, q="blankets") == get_story_ids(client, q="every", view="new") == [offer_id]
    assert get_story_ids(client, until="2026-03-09T09:45") == [bridge_id, offer_id]


def test_new_stories_are_those_with_a_tweet_since_the_users_own_marker(project, client, login_as, offer_ids):
    client.post("/p/flood/stories/read/", {"seen": offer_ids[-1]})
    assert get_story_ids(client, view="new") == []
    assert get_story_ids(login_as("annotator"), view="new") == offer_ids[:1]

    add_post(project, OFFER_TEXTS[0], "late import", -1)
    assign_stories(project)
    assert get_story_ids(client, view="new") == offer_ids[:1]
    assert ">Updated<" in client.get("/p/flood/stories/").text


def test_a_closed_story_hides_no_urgent_or_later_tweet(project, client, offer_ids):
    mark_story(client, offer_ids, status="closed")
    assert (get_story_ids(client), get_story_ids(client, view="closed")) == ([], offer_ids[:1])
    assert triage.get_triage_states(offer_ids) == {}

    triage.update_triage_state(project, None, offer_ids[1], urgent=True)
    assert get_story_ids(client) == offer_ids[:1]
    triage.update_triage_state(project, None, offer_ids[1], status="closed")
    assert get_story_ids(client) == []

    later_id = add_post(project, OFFER_TEXTS[0], "dee", 4).id
    assert get_story_ids(client) == [later_id]
    assign_stories(project)
    # A form that was loaded before the tweet arrived.
    mark_story(client, offer_ids, status="closed")
    assert get_story_ids(client) == offer_ids[:1]


def test_a_verdict_reaches_the_seen_members_without_their_own_and_is_reversible(project, client, offer_ids):
    triage.update_triage_state(project, None, offer_ids[0], truth="verified")
    triage.update_triage_state(project, None, offer_ids[1], urgent=True)
    group_ids = [*offer_ids, add_post(project, OFFER_TEXTS[0], "dee", 4).id]
    assign_stories(project)

    for truth, expected_truths in [
        ("verified", ["verified", "verified", "verified", ""]),
        ("false", ["verified", "", "false", ""]),
        ("", ["verified", "", "", ""]),
    ]:
        mark_story(client, offer_ids, truth=truth)
        assert (project.stories.get().truth, get_truths(group_ids)) == (truth, expected_truths)
        assert triage.get_unclaimed_urgent_ids(project) == [offer_ids[1]]


def test_a_members_id_leads_to_its_story(client, offer_ids):
    response = client.get(f"/p/flood/stories/{offer_ids[2]}/", follow=True)
    assert [summary.id for summary in response.context["members"]] == offer_ids[::-1]
    assert "2 authors" in response.text
    assert client.get(f"/p/flood/stories/{offer_ids[2] + 1}/").status_code == 404


def test_class_filters_combine_with_and(project, client):
    both, water, shelter = (add_post(project, f"Need {item}") for item in ("both", "water", "tents"))
    for group, names in [(both, ["water", "shelter"]), (water, ["water"]), (shelter, ["shelter"])]:
        label_groups(project, [group], *names)
    query = {"class": ClassSet(project).ids[:2]}

    assert len(get_story_ids(client, **query)) == 3
    for other_filters in ({}, {"q": "need"}, {"source": "human"}):
        assert get_story_ids(client, match="all", **query, **other_filters) == [both.id]
    assert client.get("/p/flood/tweets/count/", {"match": "all", **query}).text == "1 tweet"
