"""Views that compare runs, chart the run history, and list and activate trained models."""

from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path

from annotator.models.projects import Project
from annotator.models.runs import Iteration, Run
from annotator.services.common import id_parsing
from annotator.services.projects.class_set import ClassSet
from annotator.services.training import model_registry, run_queries, runs
from annotator.views.charts import base
from annotator.views.charts import runs as run_charts
from annotator.views.decorators import ProjectRequest, redirect_back, require_permission

MAX_HISTORY_RUNS = 100
MODELS_PER_PAGE = 30


def _format_settings(run: Run) -> dict[str, Any]:
    options, is_paper_method = run.options, run.options["method"] == "paper"
    return {
        "Method": runs.METHODS[options["method"]],
        "Base classifier": runs.BASE_CLASSIFIERS[options["base"]] if is_paper_method else "",
        "Rule for self-labels": runs.BASELINES[options["baseline"]] if is_paper_method else "",
        "Seed": str(options["seed"]),
        "Tune only": "Yes" if options["tune_only"] else "No",
        "Earlier events": ", ".join(entry["name"] for entry in run.source_projects),
        "Continues": f"Run {run.continues.number}" if run.continues else "",
        "Encoder": "None: words alone" if is_paper_method or not run.encoder else run.encoder,
        "Classes": str(len(run.class_ids)),
        "Training tweets": f"{run.train_count:,}",
        "Validation tweets": f"{run.validation_count:,}",
        "Unlabelled tweets": f"{run.pool_count:,}",
    }


def _format_results(run: Run, best_iteration: Iteration | None) -> dict[str, Any]:
    return {
        "Macro-F1": best_iteration
        and f"{best_iteration.macro_f1:.3f}, {run_charts.get_validation_label(best_iteration)}",
        "Best iteration": best_iteration and str(best_iteration.number),
        "Self-labelled tweets": best_iteration and f"{best_iteration.machine:,}",
        "Stopped": runs.STOP_REASONS.get(run.stop_reason) or run.job.get_status_display(),
    }


def _get_evaluation_key(run: Run, best_iteration: Iteration | None) -> tuple[int, ...]:
    """Return a key that approximates the run's evaluation set by its tweet counts and class ids."""
    cross_validated_count = run.train_count if best_iteration and best_iteration.cross_validated else 0
    return (cross_validated_count, run.validation_count, *run.class_ids)


def _build_comparison_rows(columns: list[dict[str, Any]]) -> list[tuple[str, list[str], bool]]:
    """Transpose `columns` into (name, cells, whether the cells differ) rows, omitting empty rows."""
    rows = [(name, [column[name] for column in columns]) for name in columns[0]]
    return [(name, cells, len(set(cells)) > 1) for name, cells in rows if any(cells)]


@require_permission("read")
def compare_runs(request: ProjectRequest, project: Project) -> HttpResponseBase:
    max_runs = len(run_charts.RUN_COLOURS)
    numbers = filter(None, map(id_parsing.parse_id, request.GET.getlist("run")))
    selected_runs = list(
        project.runs.filter(number__among=numbers).select_related("job", "continues").order_by("number")
    )
    if not 2 <= len(selected_runs) <= max_runs:
        messages.error(request, f"Tick 2 to {max_runs} runs to compare.")
        return redirect("runs", project.slug)
    best_iterations = run_queries.get_best_iterations(selected_runs)
    comparison_charts = run_charts.build_comparison_charts(project, selected_runs, ClassSet(project))
    evaluation_keys = {_get_evaluation_key(run, best_iterations.get(run.id)) for run in selected_runs}
    context = {
        "runs": selected_runs,
        "results": _build_comparison_rows(
            [_format_results(run, best_iterations.get(run.id)) for run in selected_runs]
        ),
        "settings": _build_comparison_rows([_format_settings(run) for run in selected_runs]),
        "has_different_evaluation_sets": len(evaluation_keys) > 1,
        "charts": comparison_charts,
    }
    return base.get_csv_response(request, comparison_charts) or render(request, "runs/compare.html", context)


@require_permission("read")
def show_run_history(request: ProjectRequest, project: Project) -> HttpResponseBase:
    finished_runs = list(project.runs.exclude(stop_reason="").order_by("-number")[:MAX_HISTORY_RUNS])[::-1]
    classes = ClassSet(project)
    history_charts = run_charts.build_history_charts(project, finished_runs, classes)
    context = {
        "runs": finished_runs,
        "charts": history_charts,
        "class_changes": list(run_queries.iter_class_changes(finished_runs, classes)),
    }
    return base.get_csv_response(request, history_charts) or render(request, "runs/history.html", context)


@require_permission("read")
def list_models(request: ProjectRequest, project: Project) -> HttpResponse:
    trained_models = project.trained_models.select_related("run").order_by("-id")
    page = Paginator(trained_models, MODELS_PER_PAGE).get_page(request.GET.get("page"))
    context = {
        "page": page,
        "loadable_ids": run_queries.get_loadable_model_ids(list(page)),
        "class_ids": ClassSet(project).ids,
    }
    return render(request, "runs/models.html", context)


@require_permission("manage", "POST")
def activate_model(request: ProjectRequest, project: Project, model_id: int) -> HttpResponse:
    trained_model = get_object_or_404(project.trained_models, id=model_id)
    model_registry.activate_model(project, trained_model, request.user)
    messages.success(
        request, f"A model of run {trained_model.run.number} is now live. Tweets are being scored again."
    )
    return redirect_back(request)


project_urls = [
    path("runs/compare/", compare_runs, name="run-compare"),
    path("runs/history/", show_run_history, name="run-history"),
    path("runs/models/", list_models, name="models"),
    path("runs/models/<int:model_id>/live/", activate_model, name="model-live"),
]
