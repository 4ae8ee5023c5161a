import json

import pytest
from django.core.management import call_command

from annotator.formats.rows import Row
from annotator.services.indexes import embedding
from annotator.services.operations import deletion, scheduler
from annotator.services.tweets import muting, queries, triage, urgency
from annotator.services.tweets.filters import Filters
from tests.builders import add_tweets

CALL_FOR_HELP = "3 children trapped under collapsed house, still alive, send rescue NOW"
# It has no cue word, so only its vector shows that it is urgent.
IMPLICIT_CALL = "Three people on a roof, send a boat"


def update_candidates(project):
    project.refresh_from_db()
    urgency.schedule_urgency_jobs(project)
    scheduler.run_jobs_inline(project.jobs.filter(kind=urgency.update_candidates.name))
    return urgency.get_suggested_ids(project, 6)


def test_a_call_is_suggested_from_its_words_and_another_once_it_is_embedded(project):
    call, implicit_call, _ = add_tweets(project, [CALL_FOR_HELP, IMPLICIT_CALL, "Great football match"])
    assert update_candidates(project) == [call.id]

    embedding.schedule_embedding_jobs(project)
    scheduler.run_jobs_inline(project.jobs.all())
    assert update_candidates(project) == [call.id, implicit_call.id]
    assert urgency.get_suggested_ids(project, 6, implicit_call.id) == [implicit_call.id, call.id]

    deletion.delete_tweet(project, call, None)
    assert update_candidates(project) == [implicit_call.id]


def test_answers_leave_the_list_and_change_the_scores_of_similar_tweets(project, get_user, login_as):
    *dismissed, similar, call = add_tweets(
        project, [*(f"Poster {name}: trapped in a collapsed tent" for name in "ABCD"), CALL_FOR_HELP]
    )
    update_candidates(project)
    previous_score = similar.urgency_candidate.score
    client = login_as("analyst")
    assert CALL_FOR_HELP in client.get("/p/flood/").text
    for group in dismissed:
        client.post(f"/p/flood/tweets/{group.id}/mark/", {"dismiss": "1"})
    client.post(f"/p/flood/tweets/{call.id}/mark/", {"urgent": "1"})

    assert set(update_candidates(project)) <= {similar.id}
    assert urgency.UrgencyScorer(project).score_groups([similar.id])[similar.id] < previous_score / 1.2
    likely_groups = queries.get_matching_groups(project, Filters(urgent="likely"))
    assert set(likely_groups) - {similar} == {call}
    with pytest.raises(triage.StaleStateError):
        triage.dismiss_suggestion(project, get_user("analyst"), call.id)


def test_a_test_tweet_does_not_change_the_scores(project):
    test_group, other = add_tweets(project, [Row(1, "Sluice jammed", split="test"), "Sluice jammed again"])
    scores = urgency.UrgencyScorer(project).score_groups([other.id])
    triage.update_triage_state(project, None, test_group.id, urgent=True)
    assert urgency.UrgencyScorer(project).score_groups([other.id]) == scores


def test_the_urgency_column_of_another_tool_is_kept(project, tmp_path):
    (path := tmp_path / "calls.csv").write_text("id,text,urgency\n1,Send a boat,high\n")
    call_command("import", "flood", str(path))
    assert project.tweets.get().metadata == {"urgency": "high"}


def test_a_muted_tweet_is_not_suggested(project):
    add_tweets(project, [f"{CALL_FOR_HELP} #spam"])
    muting.add_mute(project, None, "#spam")
    assert update_candidates(project) == []


def test_the_export_command_embeds_first_and_its_urgency_is_not_read_back(project, tmp_path):
    add_tweets(project, [IMPLICIT_CALL, "Great football match"])
    call_command("export", "flood", output=str(path := tmp_path / "tweets.jsonl"))
    assert [round(json.loads(line)["urgency"]) for line in path.read_text().splitlines()] == [1, 0]

    call_command("import", "copy", str(path))
    copy = type(project).objects.get(slug="copy")
    assert list(copy.tweets.values_list("metadata", flat=True)) == [None, None]
