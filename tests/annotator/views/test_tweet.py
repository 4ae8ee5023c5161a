from annotator.services.projects import lifecycle
from annotator.services.tweets import triage
from tests.builders import add_tweets


def test_a_tweet_of_another_project_cannot_be_read_or_marked(login_as):
    [foreign_group] = add_tweets(lifecycle.create_project("Other"), ["Secret"])
    client = login_as("administrator")
    assert client.get(f"/p/flood/tweets/{foreign_group.id}/").status_code == 404
    assert client.post(f"/p/flood/tweets/{foreign_group.id}/mark/", {"urgent": 1}).status_code == 404


def test_a_triage_update_changes_only_the_submitted_or_edited_fields(project, dated_groups, login_as):
    client, group_id = login_as("annotator"), dated_groups[0].id

    def post_triage(**fields):
        return client.post(
            f"/p/flood/tweets/{group_id}/mark/", fields, headers={"Accept": "application/json"}
        )

    assert (post_triage(urgent=1).status_code, triage.get_unclaimed_urgent_ids(project)) == (204, [group_id])
    stale_form = {
        "initial-urgent": "False",
        "truth": "",
        "initial-truth": "",
        "note": "Boat sent",
        "initial-note": "",
    }
    post_triage(truth="verified", take=1)
    post_triage(**stale_form)
    triage_state = triage.get_triage_states([group_id])[group_id]
    assert (triage_state.urgent, triage_state.truth) == (True, "verified")
    assert (triage_state.note, triage_state.owner.username) == ("Boat sent", "annotator")
    assert post_triage(status="done").status_code == 400
    post_triage(urgent=0)
    assert not triage.get_triage_states([group_id])[group_id].urgent
