import json
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from annotator.formats.rows import Row
from annotator.models.predictions import Prediction
from annotator.models.runs import SelfLabel
from annotator.services.classes import editing
from annotator.services.common.exceptions import ServiceError
from annotator.services.db import blobs
from annotator.services.indexes import embedding, stored_scores
from annotator.services.jobs import runner
from annotator.services.labels import decisions
from annotator.services.operations import demo, scheduler
from annotator.services.projects import class_set, lifecycle
from annotator.services.projects.class_set import ClassSet
from annotator.services.training import auto_training, model_registry, retention, runs, scoring, snapshots
from tests import builders


def predict_class_names(project, text):
    (class_scores,) = scoring.classify_texts(project, [text])
    return [c.name for c in ClassSet(project).resolve_active_classes(class_scores.class_ids)]


def get_scores_by_text(project):
    predictions = Prediction.objects.filter(project=project, group__held_out="")
    return {text: bytes(scores) for text, scores in predictions.values_list("group__text", "scores")}


def create_project_with_same_classes(project, name="Twin"):
    other_project = lifecycle.create_project(name)
    for tweet_class in ClassSet(project):
        class_set.create_class(other_project, tweet_class.name, tweet_class.description)
    return other_project


def test_a_run_goes_live_and_scores_every_tweet(populated_project):
    stdout = StringIO()
    call_command("train", "flood", "--json", stdout=stdout, stderr=StringIO())
    result = json.loads(stdout.getvalue())
    populated_project.refresh_from_db()
    assert result["live"]
    assert result["stop_reason"] in runs.STOP_REASONS
    assert list(result["iterations"][result["best_iteration"]]["classes"]) == ["water", "shelter", "medical"]
    assert Prediction.objects.filter(model=populated_project.live_model, lexical=False).count() == 96
    assert predict_class_names(populated_project, "We need doctors and insulin at the clinic") == ["medical"]
    self_labels = SelfLabel.objects.filter(in_best_model=True)
    assert set(self_labels.values_list("group__labelled", flat=True)) == {False}


def test_neither_test_tweets_nor_a_change_of_worker_alter_the_result(trained_project):
    other_project = create_project_with_same_classes(trained_project)
    test_groups = builders.add_tweets(
        other_project, [Row(n, f"No drinking water here {n}", split="test") for n in range(20)]
    )
    builders.label_groups(other_project, test_groups, "medical")
    builders.populate_project(other_project)
    run = runs.start_run(other_project, None)
    while not run.iterations.exists():
        scheduler.run_jobs_inline(other_project.jobs.filter(kind=embedding.embed_groups.name))
        runner.run_step(run.job_id)
    runs._trainer_cache.clear()
    scheduler.run_until_idle(other_project)
    assert get_scores_by_text(other_project) == get_scores_by_text(trained_project)


def test_corrections_trigger_a_refit_that_does_not_override_them(trained_project):
    project = trained_project
    corrected = list(project.groups.filter(labelled=False, text__contains="tents").order_by("id"))
    builders.label_groups(project, corrected, "shelter", "water")
    scheduler.run_until_idle(project)
    assert project.trained_models.count() == 1
    builders.label_groups(
        project,
        project.groups.filter(labelled=False, effective_labels__tweet_class__name="medical"),
        "medical",
    )
    scheduler.run_until_idle(project)
    assert project.trained_models.filter(refit=True, labelled_count=project.labelled_count).count() == 1
    effective_labels = corrected[0].effective_labels.values_list("tweet_class__name", "source")
    assert set(effective_labels) == {("shelter", "human"), ("water", "human")}


@pytest.mark.parametrize("overwritten", [False, True])
def test_undoing_trained_labels_triggers_a_refit(trained_project, overwritten):
    project = trained_project
    wrong_action = builders.label_groups(
        project, project.groups.filter(labelled=overwritten).order_by("id")[:30], "water"
    )
    scheduler.run_until_idle(project)
    model_registry.activate_model(project, wrong_model := project.trained_models.get(refit=True), None)
    decisions.undo_decisions(project, wrong_action, None)
    scheduler.run_until_idle(project)
    assert (project.live_model_id > wrong_model.id, project.live_model.labelled_count) == (True, 48)


def test_a_superseded_run_cannot_be_resumed(populated_project):
    first = runs.start_run(populated_project, None)
    runs.start_retraining(populated_project, None)
    runner.retry_job(first.job)
    with pytest.raises(ServiceError, match="Run 2 has taken its place"):
        scheduler.run_job_to_completion(first.job)


def test_a_new_tweet_is_scored_lexically_and_rescored_with_its_vector(trained_project):
    project = trained_project
    (group,) = builders.add_tweets(project, ["Our well is dry and we need drinking water"])
    scoring.schedule_scoring_jobs(project)
    scheduler.run_jobs_inline(project.jobs.filter(kind=scoring.score_groups.name))
    first = stored_scores.load_scores([group.id], ClassSet(project))[group.id]
    scheduler.run_until_idle(project)
    second = stored_scores.load_scores([group.id], ClassSet(project))[group.id]
    water = [ClassSet(project).find_by_name("water").id]
    assert [(first.lexical, first.class_ids), (second.lexical, second.class_ids)] == [
        (True, water),
        (False, water),
    ]


def test_many_new_tweets_continue_the_run_automatically(trained_project, monkeypatch):
    monkeypatch.setattr(auto_training, "MIN_RUN_INTERVAL", auto_training.MIN_RUN_INTERVAL * 0)
    first = trained_project.runs.get()
    builders.add_tweets(trained_project, [f"{n} families need tents" for n in range(200)])
    scheduler.run_until_idle(trained_project)
    second = trained_project.runs.get(number=2)
    assert (second.automatic, second.continues, second.pool_count) == (True, first, 248)
    assert second.iterations.count() > first.iterations.count()


def test_the_first_run_starts_at_the_tenth_user_decision(populated_project, get_user):
    groups = list(populated_project.groups.filter(labelled=False).order_by("id"))
    builders.label_groups(populated_project, groups[:9], "water", user=get_user("annotator"))
    scheduler.run_until_idle(populated_project)
    assert not populated_project.runs.exists()

    builders.label_groups(populated_project, groups[9:10], "water", user=get_user("annotator"))
    scheduler.run_until_idle(populated_project)
    populated_project.refresh_from_db()
    assert populated_project.live_model.run.automatic


def test_the_first_run_can_start_from_tweets_that_all_have_no_class(project, get_user):
    irrelevant_texts = [phrase.format(town) for phrase in builders.PHRASES["none"] for town in builders.TOWNS]
    groups = builders.add_tweets(project, [*irrelevant_texts, "We have no drinking water"])
    builders.label_groups(project, groups[:10], user=get_user("annotator"))
    scheduler.run_until_idle(project)
    project.refresh_from_db()
    assert project.live_model.labelled_count == 10


def test_a_first_run_that_was_cancelled_does_not_start_again(populated_project, get_user):
    builders.label_groups(
        populated_project,
        populated_project.groups.filter(labelled=False).order_by("id")[:10],
        "water",
        user=get_user("annotator"),
    )
    runner.cancel_job(runs.start_run(populated_project, None, automatic=True).job)
    scheduler.run_until_idle(populated_project)
    assert populated_project.runs.count() == 1


def test_doubling_the_label_count_starts_a_new_run(trained_project, monkeypatch):
    monkeypatch.setattr(auto_training, "MIN_RUN_INTERVAL", auto_training.MIN_RUN_INTERVAL * 0)
    groups = builders.add_tweets(trained_project, [f"{n} families need tents" for n in range(48)])
    builders.label_groups(trained_project, groups[1:], "shelter")
    scheduler.run_until_idle(trained_project)
    assert trained_project.runs.count() == 1

    builders.label_groups(trained_project, groups[:1], "shelter")
    scheduler.run_until_idle(trained_project)
    second = trained_project.runs.get(number=2)
    assert (second.automatic, second.continues) == (True, None)


def test_a_worse_model_is_rejected_until_activated_manually(db):
    project = demo.get_or_create_sample_project(print)
    previous_model = builders.train_project(project).trained_models.get()
    run = builders.train_project(project, method="paper", base="bayes", baseline="supervised")
    worse_model = run.trained_models.get()
    assert project.live_model == previous_model
    assert "macro-F1" in worse_model.rejection_reason
    model_registry.activate_model(project, worse_model, None)
    scheduler.run_until_idle(project)
    assert set(Prediction.objects.values_list("model_id", flat=True)) == {worse_model.id}


def test_a_corrupt_model_is_replaced_by_the_newest_valid_model(trained_project):
    project, previous_model = trained_project, trained_project.live_model
    corrupt_model = builders.train_project(project, seed=1).trained_models.get()
    key = model_registry.get_model_key(corrupt_model.id)
    blobs.save_blob(project, key, blobs.load_blob(project.id, key)[:1000])
    model_registry._load_cached_model.cache_clear()
    assert predict_class_names(project, "Families need tents") == ["shelter"]
    assert project.live_model == previous_model


def test_a_class_merged_during_a_run_is_predicted_as_its_merge_target(populated_project):
    run = runs.start_run(populated_project, None)
    runner.run_step(run.job_id)
    find_class = ClassSet(populated_project).find_by_name
    editing.merge_classes(populated_project, None, find_class("water"), find_class("shelter"))
    scheduler.run_until_idle(populated_project)
    assert predict_class_names(populated_project, "No drinking water, the taps are dry") == ["shelter"]
    assert not find_class("water").effective_labels.exists()


def test_a_project_without_labels_trains_on_a_source_project(populated_project):
    other_project = lifecycle.create_project("Quake")
    for name in ("MEDICAL", "Water"):
        class_set.create_class(other_project, name)
    builders.add_tweets(other_project, ["The quake broke the pipes", "Aftershock again", "Nurse wanted"])
    call_command("train", "quake", "--from", "flood", stdout=StringIO(), stderr=StringIO())
    other_project.refresh_from_db()
    assert (
        len(
            snapshots.create_snapshot(other_project, other_project.runs.get().source_projects)
            .source_labels[0]
            .ids
        )
        == 48
    )
    assert predict_class_names(other_project, "The clinic has no insulin") == ["MEDICAL"]


def test_an_unavailable_encoder_falls_back_to_lexical_features_with_a_warning(
    populated_project, tmp_path, login_as
):
    embedding.set_encoder(populated_project, str(tmp_path))
    run = builders.train_project(populated_project)
    assert (run.encoder, predict_class_names(populated_project, "Families need tents")) == ("", ["shelter"])
    assert "words alone" in login_as("analyst").get("/p/flood/").text


@pytest.mark.parametrize(
    ("names", "labelled", "unlabelled"),
    [
        (["water"], 6, 6),
        (["water", "shelter"], 0, 6),
        (["water", "shelter"], 1, 6),
        (["water", "shelter"], 6, 0),
    ],
)
@pytest.mark.parametrize("multi_label", [True, False])
def test_a_minimal_project_can_be_trained(db, names, labelled, unlabelled, multi_label):
    project = lifecycle.create_project("Bare", multi_label=multi_label)
    for name in names:
        class_set.create_class(project, name)
    groups = builders.add_tweets(project, [f"{n} people need water" for n in range(labelled + unlabelled)])
    builders.label_groups(project, groups[:labelled], "water")
    assert builders.train_project(project).trained_models.get() == project.live_model


def test_an_untrainable_project_raises_an_actionable_error(project):
    with pytest.raises(CommandError, match=r"no project called 'Storm'\. The projects are: Flood"):
        call_command("train", "Storm")
    with pytest.raises(ServiceError, match="Import some first"):
        runs.start_run(project, None)
    builders.add_tweets(project, ["We need water"])
    with pytest.raises(CommandError, match="label"):
        call_command("train", "flood", "--method", "paper", stderr=StringIO())


def test_retention_keeps_a_model_that_predictions_still_reference(trained_project, monkeypatch):
    project = trained_project
    monkeypatch.setattr(retention, "MAX_REFIT_MODELS", 0)
    project.trained_models.update(refit=True)
    model_registry.deactivate_models(project, [project.live_model_id], "It is damaged.")
    scheduler.run_job_to_completion(retention.apply_retention_policy.enqueue_unique(project))
    group_ids = list(project.groups.order_by("id").values_list("id", flat=True))
    assert len(stored_scores.load_scores(group_ids, ClassSet(project))) == 96


def test_continuing_a_run_rejects_new_settings(project):
    with pytest.raises(CommandError, match="keeps the live run's settings"):
        call_command("train", "flood", "--continue", "--method", "paper")


def test_retention_bounds_the_stored_runs_and_blobs(project, monkeypatch):
    for name, value in (("MAX_MANUAL_MODELS", 1), ("MAX_AUTOMATIC_MODELS", 1), ("MAX_RETAINED_RUNS", 2)):
        monkeypatch.setattr(retention, name, value)
    embedding.set_encoder(project, "")
    builders.label_groups(project, builders.add_tweets(project, ["Need water", "Dry taps"])[:1], "water")
    builders.train_project(project)
    for _ in range(3):
        scheduler.run_job_to_completion(runs.start_run(project, None).job)
    scheduler.run_job_to_completion(retention.apply_retention_policy.enqueue_unique(project))
    assert project.runs.count() == 4, "predictions may still refer to the old models"
    scheduler.run_jobs_inline(
        project.jobs.filter(id=scoring.score_groups.enqueue_unique(project, share=[0, 1]).id)
    )
    scheduler.run_job_to_completion(retention.apply_retention_policy.enqueue_unique(project))
    last_run = project.runs.get(number=4)
    assert [run.number for run in project.runs.order_by("number")] == [3, 4]
    retained_keys = project.blobs.values_list("key", flat=True)
    assert set(retained_keys) == {
        runs.get_state_key(last_run),
        model_registry.get_model_key(project.live_model_id),
    }
    assert not SelfLabel.objects.exclude(iteration__run=last_run).exists()
