import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from annotator.services.classes import editing
from annotator.services.db import blobs
from annotator.services.operations import scheduler
from annotator.services.projects import class_set, lifecycle
from annotator.services.projects.class_set import ClassSet
from annotator.services.training import model_registry, preflight, runs
from tests import builders
from tests.file_builders import read_csv_rows
from tests.run_builders import add_iteration, create_recorded_run, disable_encoder

RUNS_URL = "/p/flood/runs/"
HTMX_HEADERS = {"HX-Request": "true"}


def get_chart(response, chart_id):
    return next(chart for chart in response.context["charts"] if chart.id == chart_id)


@pytest.fixture
def source_project(get_user):
    source_project = lifecycle.create_project("Quake")
    class_set.create_class(source_project, "Water")
    class_set.create_class(source_project, "tents")
    builders.label_groups(source_project, builders.add_tweets(source_project, ["Tents wanted"]), "tents")
    source_project.members.create(user=get_user("administrator"), role="annotator")
    return source_project


def test_the_form_starts_a_run_with_its_settings(populated_project, login_as):
    settings = {"method": "paper", "base": "logistic", "baseline": "add-25", "seed": 7}

    response = login_as("administrator").post(f"{RUNS_URL}start/", settings | {"tune_only": "on"})

    run = populated_project.runs.get()
    assert response.url == f"{RUNS_URL}1/"
    assert (run.user.username, run.job.status) == ("administrator", "queued")
    assert run.options.items() >= (settings | {"tune_only": True}).items()


@pytest.mark.parametrize(
    ("form", "message"),
    [
        ({"method": "standard", "seed": "x"}, "Seed: Enter a whole number."),
        ({"method": "magic"}, "valid choice"),
    ],
)
def test_invalid_settings_start_no_run(populated_project, login_as, form, message):
    response = login_as("administrator").post(f"{RUNS_URL}start/", form)

    assert (response.status_code, populated_project.runs.count()) == (400, 0)
    assert message in response.text


def test_a_second_concurrent_run_is_rejected(populated_project, login_as):
    runs.start_run(populated_project, None)

    response = login_as("administrator").post(f"{RUNS_URL}start/", {"method": "standard"})

    assert (response.status_code, populated_project.runs.count()) == (400, 1)
    assert "Run 1 is still going" in response.text


def test_without_the_deep_extra_the_page_shows_how_to_install_it(populated_project, login_as, monkeypatch):
    monkeypatch.setattr(runs, "is_deep_available", lambda: False)

    page = login_as("administrator").get(RUNS_URL).text

    assert 'value="deep" disabled' in page
    assert "pip install" in page


def test_a_source_projects_classes_are_matched_by_name_unless_its_mapping_is_edited(
    populated_project, source_project, login_as
):
    (water, shelter, _), (source_water, tents) = ClassSet(populated_project).ids, ClassSet(source_project).ids
    client, form = login_as("administrator"), {"method": "standard", "earlier": source_project.id}

    default_mapping = (
        client.get(f"{RUNS_URL}mapping/", {"earlier": source_project.id})
        .context["mapping_form"]
        .get_mapping()
    )
    client.post(f"{RUNS_URL}start/", form)
    populated_project.jobs.update(status="cancelled")
    mapping_fields = {
        f"event-{source_project.id}-{source_water}": "",
        f"event-{source_project.id}-{tents}": shelter,
    }
    client.post(f"{RUNS_URL}start/", form | mapping_fields)

    assert default_mapping == {source_water: water}
    assert [run.source_projects[0]["mapping"] for run in populated_project.runs.order_by("number")] == [
        {str(source_water): water},
        {str(tents): shelter},
    ]


def test_a_project_that_the_user_cannot_read_is_not_a_source_project(
    populated_project, source_project, login_as
):
    source_project.members.all().delete()
    client = login_as("administrator")

    assert "Quake" not in client.get(RUNS_URL).text
    assert client.get(f"{RUNS_URL}mapping/", {"earlier": source_project.id}).status_code == 404
    assert (
        client.post(f"{RUNS_URL}start/", {"method": "standard", "earlier": source_project.id}).status_code
        == 400
    )
    assert not populated_project.runs.exists()


def test_an_empty_project_cannot_start_a_run(project, login_as):
    page = login_as("administrator").get(RUNS_URL).text

    assert "There are no tweets to learn from." in page
    assert "Start run" not in page


def test_preflight_warns_of_insufficient_training_data(project):
    def get_warning_prefixes():
        return [sentence[:44] for sentence in preflight.get_preflight_warnings(project, ClassSet(project))]

    groups = builders.add_tweets(project, ["No water", "Dry taps", "Tents please"])
    assert get_warning_prefixes() == ["There are no labels to learn from yet. The s"]

    builders.label_groups(project, groups[:2], "water")
    builders.label_groups(project, groups[2:], "shelter")
    project.encoder_error = "The encoder could not be downloaded."
    assert get_warning_prefixes() == [
        "“medical” has no labelled tweet, and “shelte",
        "There are no unlabelled tweets to self-label",
        "The encoder could not be downloaded. Until t",
    ]


def test_preflight_warns_of_a_single_class_without_negatives(db):
    project = lifecycle.create_project("One")
    class_set.create_class(project, "water")
    groups = builders.add_tweets(project, ["No water", "Dry taps", "Nice day", "Hello"])
    builders.label_groups(project, groups[:2], "water")

    [warning] = preflight.get_preflight_warnings(project, ClassSet(project))
    builders.label_groups(project, groups[2:3])

    assert warning.startswith("“water” is the only class, and every labelled tweet has it.")
    assert preflight.get_preflight_warnings(project, ClassSet(project)) == []


def test_a_runs_charts_contain_its_metrics(project, login_as):
    create_recorded_run(project)
    client = login_as("analyst")

    assert read_csv_rows(client.get(f"{RUNS_URL}1/?csv=recall")) == [
        ["Iteration", "water", "shelter", "medical"],
        ["0", "0.1", "0.2", "0.3"],
        ["1", "0.2", "0.3", "0.4"],
        ["2", "0.3", "0.4", "0.5"],
    ]
    assert read_csv_rows(client.get(f"{RUNS_URL}1/?csv=make-up"))[-1] == ["2", "48", "12"]
    assert get_chart(client.get(f"{RUNS_URL}1/"), "macro-f1").marks == [(1, "Best"), (2, "Stopped: no gain")]


def test_a_class_with_zero_support_has_no_recall(project, login_as):
    iteration = create_recorded_run(project, (0.5,)).iterations.get()
    iteration.rows.filter(tweet_class__name="water").update(support=0)

    assert read_csv_rows(login_as("analyst").get(f"{RUNS_URL}1/?csv=recall"))[1] == ["0", "", "0.2", "0.3"]


def test_polling_sends_charts_only_after_a_new_iteration_or_completion(project, login_as):
    run, client = create_recorded_run(project, (0.5,), stop_reason=""), login_as("analyst")

    def poll_run():
        page = client.get(f"{RUNS_URL}1/?seen=1", headers=HTMX_HEADERS).text
        return "recall-json" in page, "?seen=" in page

    assert poll_run() == (False, True)
    add_iteration(run, 0.6)
    assert poll_run() == (True, True)
    project.jobs.update(status="done")
    assert poll_run() == (True, False)


def test_an_iteration_counts_its_overturned_self_labels(project, login_as):
    iteration = create_recorded_run(project).iterations.get(number=2)
    water = ClassSet(project).find_by_name("water")
    groups = builders.add_tweets(project, ["right", "wrong", "of no class", "unchecked"])
    for score, group in enumerate(groups):
        iteration.self_labels.create(
            group=group, tweet_class=water, score=score / 4, threshold=0, in_best_model=False
        )
    builders.label_groups(project, groups[:1], "water")
    builders.label_groups(project, groups[1:2], "shelter")
    builders.label_groups(project, groups[2:3])
    client, iteration_url = login_as("analyst"), f"{RUNS_URL}1/iterations/2/?class={water.id}"

    def get_review_outcomes(query=""):
        return [
            (summary.text, outcome)
            for _, _, outcome, summary in client.get(iteration_url + query).context["tweets"]
        ]

    assert "People have since checked 3 and overturned 2." in client.get(iteration_url).text
    assert [outcome for _, outcome in get_review_outcomes()] == ["confirmed", "overturned", "overturned", ""]
    assert get_review_outcomes("&verdict=overturned") == [
        ("wrong", "overturned"),
        ("of no class", "overturned"),
    ]
    assert client.get(f"{iteration_url}9999").status_code == 404
    iteration.self_labels.all().delete()
    assert "no longer stored" in client.get(iteration_url).text


def test_a_run_comparison_marks_the_settings_that_differ(project, login_as):
    create_recorded_run(project)
    create_recorded_run(project, (0.8,), seed=3)
    client = login_as("analyst")

    settings = client.get(f"{RUNS_URL}compare/?run=2&run=1").context["settings"]

    assert [(name, cells) for name, cells, is_different in settings if is_different] == [("Seed", ["0", "3"])]
    assert read_csv_rows(client.get(f"{RUNS_URL}compare/?run=1&run=2&csv=f1"))[1] == ["water", "0.7", "0.8"]
    assert "Tick 2 to 6 runs" in client.get(f"{RUNS_URL}compare/?run=1&run=x", follow=True).text


def test_the_history_marks_changes_of_classes(project, login_as):
    create_recorded_run(project)
    create_recorded_run(project, (0.8,))
    class_set.create_class(project, "food")
    editing.archive_class(project, None, ClassSet(project).find_by_name("water"))
    create_recorded_run(project, (0.4,))
    create_recorded_run(project, (0.9,), stop_reason="")

    chart = get_chart(login_as("analyst").get(f"{RUNS_URL}history/"), "f1")

    assert chart.marks == [(3, "+1 −1")]
    assert chart.to_table() == (
        ["Run", "water", "shelter", "medical", "food"],
        [[1, 0.7, 0.7, 0.7, None], [2, 0.8, 0.8, 0.8, None], [3, None, 0.4, 0.4, 0.4]],
    )


@pytest.mark.parametrize("page", ["", "history/", "1/"])
def test_queries_do_not_grow_with_runs_or_iterations(populated_project, login_as, page):
    run, client = create_recorded_run(populated_project), login_as("administrator")

    def count_queries():
        with CaptureQueriesContext(connection) as queries:
            client.get(RUNS_URL + page)
        return len(queries)

    count_before = count_queries()
    for _ in range(3):
        create_recorded_run(populated_project)
        add_iteration(run, 0.1)

    assert count_queries() == count_before


def test_a_run_can_be_continued_and_its_model_reactivated_until_their_blobs_are_deleted(
    populated_project, login_as
):
    disable_encoder(populated_project)
    first_run, client = builders.train_project(populated_project, seed=5), login_as("administrator")
    old_model = first_run.trained_models.get()

    client.post(f"{RUNS_URL}1/continue/")
    second_run = populated_project.runs.get(number=2)
    scheduler.run_job_to_completion(second_run.job)
    new_model = second_run.trained_models.get()
    assert (second_run.continues, second_run.options["seed"]) == (first_run, 5)
    assert (first_run.iterations.count(), "Continued") in get_chart(
        client.get(f"{RUNS_URL}2/"), "recall"
    ).marks
    assert client.get(RUNS_URL).context["form"]["seed"].value() == 5

    client.post(f"{RUNS_URL}models/{old_model.id}/live/")
    populated_project.trained_models.filter(id=new_model.id).update(rejection_reason="It finds fewer.")
    assert "held back.</strong> It finds fewer." in client.get(f"{RUNS_URL}2/").text

    blobs.delete_blobs(
        populated_project, model_registry.get_model_key(new_model.id), runs.get_state_key(second_run)
    )
    assert "No longer stored" in client.get(f"{RUNS_URL}models/").text
    assert "Continue on newer" not in client.get(f"{RUNS_URL}2/").text
    assert "no longer stored" in client.post(f"{RUNS_URL}models/{new_model.id}/live/", follow=True).text
    populated_project.refresh_from_db()
    assert populated_project.live_model == old_model
