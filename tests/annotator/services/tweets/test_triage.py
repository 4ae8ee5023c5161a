import pytest

from annotator.models.projects import ActionKind
from annotator.services.common.exceptions import ServiceError
from annotator.services.projects import lifecycle
from annotator.services.tweets import deletion, triage
from tests.builders import add_tweets


@pytest.fixture
def group_id(project):
    return add_tweets(project, ["Trapped on a roof"])[0].id


def test_an_urgent_tweet_is_unclaimed_until_it_is_assigned_or_closed(project, get_user, group_id):
    analyst = get_user("analyst")
    steps = [
        ({"urgent": True}, True),
        ({"note": "Rang twice", "truth": "verified"}, True),
        ({"owner": analyst}, False),
        ({"owner": None}, True),
        ({"status": "closed"}, False),
        ({"urgent": False, "owner": analyst}, False),
        ({"urgent": True}, True),
    ]
    for values, is_unclaimed in steps:
        triage.update_triage_state(project, analyst, group_id, **values)
        assert triage.get_unclaimed_urgent_ids(project) == [group_id] * is_unclaimed, values
    assert triage.claim_tweet(project, analyst, group_id).status == "open"
    assert triage.get_unclaimed_urgent_ids(project) == []


def test_claiming_a_claimed_tweet_raises_an_error_that_names_the_owner(project, get_user, group_id):
    triage.update_triage_state(project, None, group_id, urgent=True)
    triage.claim_tweet(project, get_user("analyst"), group_id)
    with pytest.raises(ServiceError, match="analyst has already taken"):
        triage.claim_tweet(project, get_user("annotator"), group_id)
    assert triage.get_triage_states([group_id])[group_id].owner.username == "analyst"


def test_a_change_is_logged_once_and_creates_no_label(project, get_user, group_id):
    for _ in range(2):
        triage.update_triage_state(project, get_user("analyst"), group_id, urgent=True, truth="false")
    assert [action.summary for action in project.actions.filter(kind=ActionKind.TRIAGE)] == [
        "marked a tweet urgent; marked a tweet false"
    ]
    assert not project.labels.exists()


def test_invalid_values_raise_errors_that_name_their_field(project, get_user, group_id):
    for name, value in {
        "truth": "maybe",
        "status": "done",
        "owner": get_user("outsider"),
        "note": "x" * 2001,
    }.items():
        with pytest.raises(ServiceError) as error:
            triage.update_triage_state(project, None, group_id, **{name: value})
        assert error.value.field == name
    with pytest.raises(ServiceError, match="not in this project"):
        triage.update_triage_state(lifecycle.create_project("Other"), None, group_id, urgent=True)
    assert triage.get_triage_states([group_id]) == {}


def test_deleting_a_tweet_removes_its_note_from_the_audit_log(project, group_id):
    triage.update_triage_state(project, None, group_id, urgent=True, note="12 Reed Street")
    assert deletion.delete_tweets(project, project.tweets.values_list("id", flat=True)) == 1
    assert triage.get_unclaimed_urgent_ids(project) == []
    assert [action.detail for action in project.actions.filter(kind=ActionKind.TRIAGE)] == [{}, {}]
    assert not triage.get_notes(group_id).exists()


def test_notes_form_a_thread_and_only_their_author_deletes_them(project, get_user, group_id):
    analyst, annotator = get_user("analyst"), get_user("annotator")
    for user, note in [(analyst, "Rang"), (annotator, "Boat sent"), (annotator, "Boat sent"), (analyst, "")]:
        triage.update_triage_state(project, user, group_id, note=note)
    first, second = triage.get_note_threads([group_id])[group_id]
    assert [(first.user, first.note), (second.user, second.note)] == [
        (analyst, "Rang"),
        (annotator, "Boat sent"),
    ]
    with pytest.raises(ServiceError, match="your own notes"):
        triage.delete_note(project, analyst, group_id, second.id, can_manage=False)
    triage.delete_note(project, annotator, group_id, second.id, can_manage=False)
    assert triage.get_triage_states([group_id])[group_id].note == "Rang"


def test_a_false_tweet_is_not_waiting_for_an_owner(project, group_id):
    for truth, expected_ids in [("false", []), ("", [group_id])]:
        triage.update_triage_state(project, None, group_id, urgent=True, truth=truth)
        assert triage.get_unclaimed_urgent_ids(project) == expected_ids


@pytest.mark.parametrize("change", [{"status": "closed"}, {"truth": "false"}])
def test_a_claim_is_refused_after_a_change_that_the_user_has_not_seen(project, get_user, group_id, change):
    triage.update_triage_state(project, None, group_id, urgent=True, **change)
    with pytest.raises(triage.StaleStateError, match=r"it is now (closed|marked false)"):
        triage.claim_tweet(project, get_user("analyst"), group_id, {"status": "", "owner": "", "truth": ""})
    assert triage.get_triage_states([group_id])[group_id].owner is None
