import pytest
from django.db import transaction
from playwright.sync_api import expect

from annotator.models.runs import ClassRow
from annotator.services.evaluation import metrics
from annotator.services.jobs import runner
from annotator.services.operations import scheduler
from annotator.services.projects import class_set, lifecycle
from annotator.services.projects.class_set import ClassSet
from tests import builders
from tests.run_builders import add_iteration, create_recorded_run, disable_encoder, train_with_label_error


def get_plot_expression(chart_id):
    return f"document.querySelector('#{chart_id} .plot')"


def wait_for_series(page, chart_id, point_count, axis="y"):
    """Wait until the first series has `point_count` points. Return each series' values on `axis`."""
    page.wait_for_function(f"() => {get_plot_expression(chart_id)}.data?.[0].{axis}.length === {point_count}")
    return page.evaluate(f"{get_plot_expression(chart_id)}.data.map((series) => series.{axis})")


def hover_marker(page, marker):
    marker.scroll_into_view_if_needed()
    box = marker.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    expect(page.locator(".hovertext")).to_be_visible()


def test_a_run_started_on_the_page_updates_live_and_plots_the_stored_metrics(visit_as, populated_project):
    disable_encoder(populated_project)
    page = visit_as("administrator", "/p/flood/runs/")
    page.get_by_role("button", name="Start run").click()
    expect(page.get_by_text("No worker is running")).to_be_visible()
    run = populated_project.runs.get()

    for point_count in (1, 2):
        runner.run_step(run.job_id)
        assert len(wait_for_series(page, "threshold", point_count)) == 3
    scheduler.run_job_to_completion(run.job)

    expect(page.get_by_text("Why it stopped")).to_be_visible()
    iteration_count, rows = run.iterations.count(), ClassRow.objects.order_by("iteration__number")
    for metric in ("threshold", "recall", "precision", "f1"):
        stored_series = [
            rows.filter(tweet_class=tweet_class).values_list(metric, flat=True)
            for tweet_class in ClassSet(populated_project)
        ]
        assert wait_for_series(page, metric, iteration_count) == [
            [round(value, 4) for value in series] for series in stored_series
        ]
    assert wait_for_series(page, "make-up", iteration_count)[1] == [
        iteration.machine for iteration in run.iterations.all()
    ]
    assert wait_for_series(page, "vocabulary", iteration_count) == [
        [iteration.vocabulary for iteration in run.iterations.all()]
    ]
    assert wait_for_series(page, "macro-f1", iteration_count) == [
        [round(iteration.macro_f1, 4) for iteration in run.iterations.all()]
    ]


def test_zoom_and_series_selection_persist_across_updates_and_run_completion(visit_as, project):
    run = create_recorded_run(project, stop_reason="")
    page = visit_as("administrator", "/p/flood/runs/1/", viewport={"width": 1280, "height": 1000})
    wait_for_series(page, "macro-f1", 3)
    page.get_by_role("button", name="shelter").click()
    box = page.locator("#recall .nsewdrag").bounding_box()
    page.mouse.move(box["x"] + 60, box["y"] + 30)
    page.mouse.down()
    page.mouse.move(box["x"] + 220, box["y"] + 130, steps=4)
    page.mouse.up()
    expect(page.get_by_role("button", name="Reset zoom")).to_be_visible()
    layout = f"{get_plot_expression('recall')}.layout"
    ranges_expression = f"[{layout}.xaxis.range, {layout}.yaxis.range]"
    zoomed_ranges = page.evaluate(ranges_expression)

    with transaction.atomic():
        add_iteration(run, 0.65)
        project.jobs.update(status="done")
    wait_for_series(page, "macro-f1", 4)

    expect(page.get_by_role("button", name="Cancel")).to_be_hidden()
    assert page.evaluate(ranges_expression) == zoomed_ranges
    for chart_id, expected_names in (
        ("threshold", ["shelter"]),
        ("capacity", ["shelter: added", "shelter: capacity"]),
    ):
        opaque_traces = f"{get_plot_expression(chart_id)}.data.filter((trace) => trace.opacity === 1)"
        assert page.evaluate(f"{opaque_traces}.map((trace) => trace.name)") == expected_names
    page.get_by_role("button", name="Reset zoom").click()
    page.wait_for_function(f"() => {get_plot_expression('recall')}.layout?.xaxis.range[1] > 3")
    page.reload()
    expect(page.get_by_role("button", name="shelter")).to_have_attribute("aria-pressed", "true")


def test_a_point_shows_its_name_as_text_and_opens_its_self_labels(visit_as, project):
    name = "<b>food</b> &amp %{x} <a href='/'>now</a>"
    food = class_set.create_class(project, name)
    [group] = builders.add_tweets(project, ["Rice is running out"])
    iteration = create_recorded_run(project).iterations.get(number=1)
    iteration.self_labels.create(group=group, tweet_class=food, score=0.8, threshold=0.5, in_best_model=True)
    builders.label_groups(project, [group], "water")
    page = visit_as("analyst", "/p/flood/runs/1/")
    wait_for_series(page, "macro-f1", 3)

    page.locator("#recall").get_by_role("button", name="Table").click()
    expect(page.locator("#recall thead th").last).to_have_text(name)
    expect(page.locator("#recall tbody tr").last.get_by_role("link")).to_have_text(
        ["0.3", "0.4", "0.5", "0.6"]
    )
    hover_marker(page, page.locator("#recall .trace").last.locator(".point").nth(1))
    expect(page.locator(".hovertext")).to_contain_text(f"{name}: 50%")
    page.mouse.down()
    page.mouse.up()

    expect(page.locator("#tally")).to_contain_text("checked 1 and overturned 1")
    expect(page.locator("#self-labels")).to_contain_text("Rice is running out")


def test_selecting_a_source_project_shows_its_class_mapping(visit_as, populated_project, get_user):
    source_project = lifecycle.create_project("Quake")
    tents = class_set.create_class(source_project, "tents")
    builders.label_groups(source_project, builders.add_tweets(source_project, ["Tents wanted"]), "tents")
    source_project.members.create(user=get_user("administrator"), role="analyst")
    page = visit_as("administrator", "/p/flood/runs/")

    page.get_by_text("Learn from earlier events").click()
    page.get_by_label("Quake").check()
    page.get_by_label("tents").select_option(label="shelter")
    page.get_by_role("button", name="Start run").click()
    page.get_by_role("button", name="Cancel").click()

    expect(page.get_by_text("was cancelled")).to_be_visible()
    assert populated_project.runs.get().source_projects[0]["mapping"] == {
        str(tents.id): ClassSet(populated_project).find_by_name("shelter").id
    }


def test_an_administrator_previews_and_changes_a_decision_threshold(visit_as, project):
    train_with_label_error(project)
    run, water = project.runs.get(), ClassSet(project).find_by_name("water")
    page = visit_as("administrator", "/p/flood/quality/")

    for series, number in zip(wait_for_series(page, "gain", 3, "x"), (0, run.best_iteration), strict=True):
        assert series == pytest.approx(
            [row.f1 for row in run.iterations.get(number=number).rows.all()], abs=1e-4
        )
    page.locator("#figures").get_by_role("link", name="water").click()
    page.get_by_role("slider").fill("0.99")
    expect(page.locator("#trade")).to_contain_text("would miss")
    previewed_count = page.locator("#cost tbody tr").first.locator("td").last.inner_text()
    assert ClassSet(project).find_by_name("water").decision_threshold is None
    page.get_by_role("button", name="Move the cut-off to 0.99").click()

    expect(page.get_by_text("The cut-off of water is now 0.99.")).to_be_visible()
    class_metrics = metrics.get_live_evaluator(project).validation_set.get_class_metrics(water)
    assert previewed_count == f"{class_metrics.true_positive_count} of 12"
