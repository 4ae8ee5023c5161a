from datetime import timedelta

import pytest
from django.core.management import call_command
from django.utils import timezone

from annotator.formats.rows import Row
from annotator.services.alerts import matching, rules
from annotator.services.imports import api_ingestion
from annotator.services.tweets import muting, triage, urgency
from tests.alert_builders import add_rule, apply_rules
from tests.annotator.services.tweets.test_urgency import CALL_FOR_HELP, update_candidates
from tests.builders import add_tweets, label_groups, update_rollups


@pytest.fixture
def user(get_user):
    return get_user("analyst")


def get_urgent_texts(project):
    return sorted(project.triage_states.filter(urgent=True).values_list("group__text", flat=True))


def test_a_rule_marks_only_new_recent_matches_and_never_overrules_a_user(project, user):
    add_tweets(project, ["Earlier boat"])
    rule = add_rule(project, user, marks_urgent=True, q="boat")
    old_row = Row(1, "Old boat", posted_at=timezone.now() - timedelta(days=2))
    new, dismissed, *_ = add_tweets(project, ["New boat", "Toy boat", old_row, "New tent"])
    triage.dismiss_suggestion(project, user, dismissed.id)
    apply_rules(project)
    assert get_urgent_texts(project) == ["New boat"]
    assert triage.get_unclaimed_urgent_ids(project) == [new.id]
    assert new.triage_events.get().description == "marked it urgent, by the rule Boats"

    triage.update_triage_state(project, user, new.id, urgent=False)
    apply_rules(project)
    rule.refresh_from_db()
    assert (get_urgent_texts(project), rule.match_count) == ([], 2)


def test_a_rule_skips_a_new_tweet_with_a_muted_hashtag(project, user):
    add_rule(project, user, marks_urgent=True, q="boat")
    muting.add_mute(project, user, "#sale")
    add_tweets(project, ["Cheap boat #sale", "New boat"])
    apply_rules(project)
    assert get_urgent_texts(project) == ["New boat"]


def test_the_model_does_not_learn_from_a_rule(project, user):
    add_rule(project, user, marks_urgent=True, q="boat")
    (group,) = add_tweets(project, ["New boat"])
    scores = urgency.UrgencyScorer(project).score_groups([group.id])
    apply_rules(project)
    assert get_urgent_texts(project) == ["New boat"]
    assert urgency.UrgencyScorer(project).score_groups([group.id]) == scores


def test_an_undated_tweet_matches_if_it_was_posted_but_not_if_it_came_in_a_file(project, user, tmp_path):
    add_rule(project, user, marks_urgent=True, q="boat")
    (path := tmp_path / "old.csv").write_text("id,text\n1,Archived boat\n")
    call_command("import", "flood", str(path))
    token = project.tokens.create(owner=user, name="feed")
    api_ingestion.ingest_tweets(project, user, token, [{"id": "2", "text": "Posted boat"}])
    apply_rules(project)
    assert get_urgent_texts(project) == ["Posted boat"]


def test_a_rule_matches_once_a_later_class_and_score_are_known(project, user):
    class_ids = (project.classes.get(name="medical").id,)
    add_rule(project, user, marks_urgent=True, classes=class_ids, urgent="likely")
    groups = add_tweets(project, [CALL_FOR_HELP, "The clinic has a new sign"])
    apply_rules(project)
    assert get_urgent_texts(project) == []

    label_groups(project, groups, "medical")
    update_candidates(project)
    apply_rules(project)
    assert get_urgent_texts(project) == [CALL_FOR_HELP]


def test_a_burst_is_checked_in_full_and_marks_are_capped(project, user, monkeypatch):
    monkeypatch.setattr(matching, "CHUNK_SIZE", 2)
    monkeypatch.setattr(matching, "MAX_UNCLAIMED_COUNT", 4)
    rule = add_rule(project, user, marks_urgent=True, q="boat")
    add_tweets(project, [f"Boat {number}" for number in range(7)])
    update_candidates(project)
    update_rollups(project)
    apply_rules(project)
    rule.refresh_from_db()
    assert (rule.match_count, len(get_urgent_texts(project))) == (7, 4)
    assert "4 urgent ones were waiting" in rule.error


def test_a_resumed_rule_skips_what_arrived_while_it_was_paused(project, user):
    rule = add_rule(project, user, marks_urgent=True, q="boat")
    rules.set_rule_paused(rule, user, True)
    add_tweets(project, ["First boat"])
    apply_rules(project)
    rules.set_rule_paused(rule, user, False)
    add_tweets(project, ["Second boat"])
    apply_rules(project)
    assert get_urgent_texts(project) == ["Second boat"]


def test_an_analyst_saves_a_view_as_a_rule(project, login_as):
    client, query = login_as("analyst"), f"class={project.classes.get(name='water').id}&q=%3Cb%3Ewell"
    assert (
        "Choose what the rule does" in client.post(f"/p/flood/alerts/rules/new/?{query}", {"name": "W"}).text
    )
    assert client.get("/p/flood/alerts/rules/new/?class=999999").status_code == 400
    page = client.post(
        f"/p/flood/alerts/rules/new/?{query}", {"name": "W", "marks_urgent": "on"}, follow=True
    )
    assert "class: water; words: &lt;b&gt;well" in page.text

    client.post(f"/p/flood/alerts/rules/{project.rules.get().id}/", {"action": "remove"})
    assert not project.rules.exists()
