import pytest

from annotator.models.predictions import EffectiveLabel
from annotator.models.projects import ActionKind
from annotator.services.classes import editing, usage
from annotator.services.db import blobs
from annotator.services.evaluation import metrics, recommendations, thresholds
from annotator.services.operations import scheduler
from annotator.services.projects import class_set
from annotator.services.projects.class_set import ClassSet
from annotator.services.training import runs, scoring
from tests import builders
from tests.run_builders import add_test_tweets, disable_encoder, train_with_label_error

QUALITY_URL = "/p/flood/quality/"


def test_before_a_model_the_page_says_what_to_do(project, login_as):
    assert "No model to judge yet" in login_as("analyst").get(QUALITY_URL).text
    assert recommendations.get_project_recommendations(project) == []


def test_a_model_with_no_labels_is_not_evaluated(project, login_as):
    disable_encoder(project)
    builders.add_tweets(project, ["No drinking water", "Tents needed", "Nice day"])
    builders.train_project(project)
    client = login_as("analyst")

    page = client.get(QUALITY_URL).text

    assert "The model cannot be judged yet" in page
    assert "Macro-F1" not in page
    assert "no labels to check it on" in client.get("/p/flood/runs/1/").text
    assert "No validation tweet" in client.get(f"{QUALITY_URL}classes/{ClassSet(project).ids[0]}/").text


def test_validation_metrics_match_the_run_and_a_confusion_links_to_its_tweets(project, login_as):
    mislabelled_group = train_with_label_error(project)
    run, client, (water, shelter, _) = project.runs.get(), login_as("analyst"), ClassSet(project)
    first, best = (run.iterations.get(number=number) for number in (0, run.best_iteration))

    response = client.get(QUALITY_URL)

    supervised, self_learned = response.context["gain_chart"].series
    assert supervised.y == pytest.approx([row.f1 for row in first.rows.all()])
    assert self_learned.y == pytest.approx([row.f1 for row in best.rows.all()])
    assert self_learned.x == ["water (12)", "shelter (13)", "medical (12)"]
    assert response.context["evaluation_set"].macro_f1.value == pytest.approx(project.live_model.macro_f1)
    assert "water" in dict(response.context["terms"])[water]
    confusion_url = f"{QUALITY_URL}confusions/{shelter.id}/{water.id}/"
    assert confusion_url in response.text
    assert [summary.id for summary in client.get(confusion_url).context["summaries"]] == [
        mislabelled_group.id
    ]
    assert client.get(f"{QUALITY_URL}confusions/{shelter.id}/99999/").status_code == 404


def test_the_page_renders_after_state_deletion_and_class_changes(project, login_as):
    train_with_label_error(project)
    water, shelter, medical = ClassSet(project)
    blobs.delete_blobs(project, runs.get_state_key(project.runs.get()))
    editing.merge_classes(project, None, water, shelter)
    food = class_set.create_class(project, "food")
    client = login_as("analyst")

    response = client.get(QUALITY_URL)

    assert response.context["evaluation_set"].classes == [shelter, medical]
    assert "scores are no longer stored" in response.text
    assert "The live model has not learnt “food” yet." in response.text
    assert "has not learnt" in client.get(f"{QUALITY_URL}classes/{food.id}/").text


def test_test_metrics_use_only_test_tweets_and_their_current_labels(populated_project, login_as):
    water_text, shelter_text = "No drinking water in Ivybridge", "Families in Ivybridge need tents"
    add_test_tweets(populated_project, {"water": [water_text, shelter_text]})
    builders.train_project(populated_project)
    client, (water, shelter, _) = login_as("analyst"), ClassSet(populated_project)

    def get_confusion_counts():
        rows = client.get(f"{QUALITY_URL}test/").context["evaluation_set"].class_metrics
        return [(row.support, row.true_positive_count, row.false_positive_count) for row in rows]

    predictions = scoring.classify_texts(populated_project, [water_text, shelter_text])
    assert [prediction.class_ids for prediction in predictions] == [[water.id], [shelter.id]]
    assert get_confusion_counts() == [(2, 1, 0), (0, 0, 1), (0, 0, 0)]
    assert client.get(QUALITY_URL).context["evaluation_set"].tweet_count == 48
    builders.label_groups(populated_project, populated_project.groups.filter(text=shelter_text), "shelter")
    assert get_confusion_counts() == [(1, 1, 0), (1, 1, 0), (0, 0, 0)]


def test_recommendations_name_low_support_classes_and_unlabelled_scripts(populated_project):
    disable_encoder(populated_project)
    class_set.create_class(populated_project, "food", "Rice and meals")
    builders.add_tweets(populated_project, [f"पानी चाहिए {number}" for number in range(32)])
    builders.train_project(populated_project)

    weakest_class_advice, low_support_advice, script_advice = recommendations.get_project_recommendations(
        populated_project
    )
    builders.label_groups(
        populated_project, populated_project.groups.filter(script="Devanagari").order_by("id")[:4], "water"
    )

    assert weakest_class_advice == "“food” most needs labels: there is no tweet to check it on."
    assert low_support_advice == "“food” has fewer than 10 validation tweets: too few to judge."
    assert script_advice.startswith(
        "About 25% of the stream is in Devanagari script (32 of 128 tweets checked)"
    )
    assert recommendations.get_project_recommendations(populated_project) == [
        weakest_class_advice,
        low_support_advice,
    ]


def test_script_recommendations_use_the_latest_labels_and_a_sample_of_the_rest(project, monkeypatch):
    monkeypatch.setattr(usage, "MAX_RECENT_LABELS", 40)
    disable_encoder(project)
    hindi_groups = builders.add_tweets(project, [f"पानी चाहिए {number}" for number in range(32)])
    builders.add_tweets(project, [f"Нужна вода {number}" for number in range(32)])
    builders.label_groups(project, hindi_groups[:4], "water")
    builders.populate_project(project)
    builders.train_project(project)

    [script_advice] = [
        sentence for sentence in recommendations.get_project_recommendations(project) if "script" in sentence
    ]
    assert (
        "Cyrillic script (32 of 160 tweets checked), which has no labelled tweets among the latest 40."
        in script_advice
    )


@pytest.mark.parametrize("multi_label", [True, False])
def test_a_decision_threshold_has_its_previewed_effect_and_can_be_reset(project, login_as, multi_label):
    project.multi_label = multi_label
    project.save(update_fields=["multi_label"])
    train_with_label_error(project)
    water, client = ClassSet(project).find_by_name("water"), login_as("administrator")
    class_url = f"{QUALITY_URL}classes/{water.id}/"

    def get_current_counts():
        scheduler.run_until_idle(project)
        class_metrics = metrics.get_live_evaluator(project).validation_set.get_class_metrics(water)
        positive_count = EffectiveLabel.objects.filter(tweet_class=water, group__labelled=False).count()
        return class_metrics.true_positive_count, class_metrics.false_positive_count, positive_count

    impact = client.get(class_url, {"cutoff": 0.99}).context["impact"]
    current_counts, proposed_counts = (
        (
            outcome.class_metrics.true_positive_count,
            outcome.class_metrics.false_positive_count,
            outcome.estimated_positive_count,
        )
        for outcome in (impact.current, impact.proposed)
    )
    sweep_point = thresholds.sweep_thresholds(metrics.get_live_evaluator(project), water)[-1]
    assert get_current_counts() == current_counts != proposed_counts
    assert sweep_point.decision_threshold == 0.99
    assert (sweep_point.true_positive_count, sweep_point.false_positive_count) == proposed_counts[:2]

    for _ in range(2):
        client.post(f"{class_url}cutoff/", {"cutoff": 0.99})
    assert get_current_counts() == proposed_counts
    for invalid_value in ("1.5", "nan", "lots"):
        assert (
            "A cut-off is a number"
            in client.post(f"{class_url}cutoff/", {"cutoff": invalid_value}, follow=True).text
        )

    client.post(f"{class_url}cutoff/", {"cutoff": ""})
    assert get_current_counts() == current_counts
    actions = project.actions.filter(kind=ActionKind.THRESHOLD).order_by("id")
    assert [action.summary for action in actions] == [
        "moved the cut-off of water to 0.99",
        "reset the cut-off of water to the model's own",
    ]
