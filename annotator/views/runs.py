"""Views that list, start, continue and monitor training runs."""

from collections import Counter
from typing import Any

from django.core.paginator import Paginator
from django.http import Http404, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path

from annotator.forms.runs import ClassMappingForm, RunForm, get_source_projects
from annotator.models.projects import Project
from annotator.models.runs import Run
from annotator.services.common import formatting
from annotator.services.projects.class_set import ClassSet
from annotator.services.training import preflight, run_queries, runs
from annotator.services.tweets import summaries
from annotator.views.charts import base
from annotator.views.charts import runs as run_charts
from annotator.views.decorators import ProjectRequest, require_permission

RUNS_PER_PAGE = 25
TWEETS_PER_PAGE = 25
METHOD_HELP = {
    "standard": "The most accurate for its speed. It tunes itself, and can start from class descriptions.",
    "paper": "The method of the paper, unchanged, for comparison.",
    "deep": "Takes minutes rather than seconds, and uses a GPU if there is one.",
}


def _render_run_list(
    request: ProjectRequest, project: Project, form: RunForm | None, status: int = 200
) -> HttpResponse:
    all_runs = project.runs.select_related("job", "user").order_by("-number")
    page = Paginator(all_runs, RUNS_PER_PAGE).get_page(request.GET.get("page"))
    best_iterations, classes = run_queries.get_best_iterations(list(page)), ClassSet(project)
    rejected_models = project.trained_models.filter(run__in=list(page), refit=False).exclude(
        rejection_reason=""
    )
    context: dict[str, Any] = {
        "page": page,
        "rows": [(run, best_iterations.get(run.id)) for run in page],
        "rejected_run_ids": set(rejected_models.values_list("run_id", flat=True)),
        "classes": classes,
        "active_run": runs.get_active_run(project),
        "form": None,
        "warnings": (),
        "live_run": project.live_model and project.live_model.run,
    }
    if form and classes and project.tweet_count:
        context |= {
            "form": form,
            "methods": [(key, title, METHOD_HELP[key]) for key, title in runs.METHODS.items()],
            "deep_unavailable_message": "" if runs.is_deep_available() else runs.DEEP_EXTRA_MISSING_MESSAGE,
            "warnings": preflight.get_preflight_warnings(project, classes),
        }
    return render(request, "runs/list.html", context, status=status)


def _build_run_form(request: ProjectRequest, project: Project, data: Any) -> RunForm:
    return RunForm(data, project, request.user, project.live_model.run if project.live_model else None)


@require_permission("read")
def list_runs(request: ProjectRequest, project: Project) -> HttpResponse:
    form = _build_run_form(request, project, None) if request.permissions.manage else None
    return _render_run_list(request, project, form)


@require_permission("manage", "POST")
def start_run(request: ProjectRequest, project: Project) -> HttpResponse:
    form = _build_run_form(request, project, request.POST)
    if run := form.start_run(request.user):
        return redirect("run", project.slug, run.number)
    if not project.tweet_count or not form.classes:
        return redirect("runs", project.slug)
    return _render_run_list(request, project, form, status=400)


@require_permission("manage")
def show_class_mapping(request: ProjectRequest, project: Project) -> HttpResponse:
    """Return the class mapping fields for the source project in `earlier`, as an htmx fragment."""
    if not (source_id := request.GET.get("earlier")):
        return HttpResponse()
    for source_project in get_source_projects(project, request.user):
        if str(source_project.id) == source_id:
            mapping_form = ClassMappingForm(None, ClassSet(project), source_project)
            return render(request, "runs/list.html#class_mapping", {"mapping_form": mapping_form})
    raise Http404


@require_permission("manage", "POST")
def continue_run(request: ProjectRequest, project: Project, number: int) -> HttpResponse:
    previous_run = get_object_or_404(project.runs, number=number)
    new_run = runs.start_run(
        project,
        request.user,
        parent_run=previous_run,
        source_projects=previous_run.source_projects,
        **previous_run.options,
    )
    return redirect("run", project.slug, new_run.number)


@require_permission("read")
def show_run(request: ProjectRequest, project: Project, number: int) -> HttpResponseBase:
    """Show the run's page, or its status fragment for an htmx poll.

    The fragment includes chart data only if the run has ended or its iteration count differs from `seen`.
    """
    run = get_object_or_404(project.runs.select_related("job", "user", "continues"), number=number)
    classes, iteration_count = ClassSet(project), run.iterations.count()
    context: dict[str, Any] = _get_status_context(project, run, classes) | {
        "iteration_count": iteration_count,
        "charts": (),
    }
    if not request.htmx or request.GET.get("seen") != str(iteration_count) or not run.job.active:
        curves = run_queries.get_learning_curves(run, classes)
        context["charts"] = run_charts.build_run_charts(project, run, curves)
    if request.htmx:
        return render(request, "runs/run.html#update", context)
    return base.get_csv_response(request, context["charts"]) or render(request, "runs/run.html", context)


def _get_status_context(project: Project, run: Run, classes: ClassSet) -> dict[str, Any]:
    best_iteration = run_queries.get_best_iterations([run]).get(run.id)
    rows = list(best_iteration.rows.all()) if best_iteration else []
    return {
        "run": run,
        "method": runs.METHODS[run.options["method"]],
        "best_iteration": best_iteration,
        "validation_label": run_charts.get_validation_label(best_iteration),
        "first_iteration": run.iterations.first(),
        "has_support": any(row.support for row in rows),
        "provisional_names": formatting.format_class_names(
            [classes.by_id[row.tweet_class_id] for row in rows if row.provisional]
        ),
        "stop_reason": runs.STOP_REASONS.get(run.stop_reason),
        "model": run.trained_models.filter(refit=False).first(),
        "is_live": bool(project.live_model and project.live_model.run_id == run.id),
        "can_continue": run_queries.can_continue_run(run, classes),
    }


@require_permission("read")
def show_iteration(request: ProjectRequest, project: Project, number: int, index: int) -> HttpResponse:
    """List the self-labels of iteration `index` with their review outcomes, lowest score first."""
    run = get_object_or_404(project.runs, number=number)
    iteration, classes = get_object_or_404(run.iterations, number=index), ClassSet(project)
    review_outcomes = run_queries.get_review_outcomes(iteration, classes, project.multi_label)
    outcome_counts = Counter(review_outcomes.values())
    rows: list[dict[str, Any]] = [
        {
            "tweet_class": classes.by_id[row.tweet_class_id],
            "row": row,
            "confirmed_count": outcome_counts[row.tweet_class_id, run_queries.CONFIRMED],
            "overturned_count": outcome_counts[row.tweet_class_id, run_queries.OVERTURNED],
        }
        for row in iteration.rows.all()
    ]
    selected_rows = rows
    self_labels = iteration.self_labels.order_by("score", "id")
    if requested_class_id := request.GET.get("class"):
        selected_rows = [row for row in rows if str(row["tweet_class"].id) == requested_class_id]
        if not selected_rows:
            raise Http404
        self_labels = self_labels.filter(tweet_class=selected_rows[0]["tweet_class"])
    has_self_labels = self_labels.exists()
    if requested_outcome := request.GET.get("verdict"):
        matching_ids = [
            self_label_id
            for self_label_id, (_, outcome) in review_outcomes.items()
            if outcome == requested_outcome
        ]
        self_labels = self_labels.filter(id__among=matching_ids)
    page = Paginator(self_labels, TWEETS_PER_PAGE).get_page(request.GET.get("page"))
    group_ids = list({self_label.group_id for self_label in page})
    summaries_by_id = {summary.id: summary for summary in summaries.get_tweet_summaries(project, group_ids)}
    context = {
        "run": run,
        "iteration": iteration,
        "has_next": run.iterations.filter(number=index + 1).exists(),
        "rows": rows,
        "selected_class": selected_rows[0]["tweet_class"] if requested_class_id else None,
        "added_count": sum(class_row["row"].added for class_row in selected_rows),
        "confirmed_count": sum(class_row["confirmed_count"] for class_row in selected_rows),
        "overturned_count": sum(class_row["overturned_count"] for class_row in selected_rows),
        "has_self_labels": has_self_labels,
        "selected_outcome": requested_outcome,
        "page": page,
        "tweets": [
            (
                self_label,
                classes.by_id[self_label.tweet_class_id],
                review_outcomes.get(self_label.id, (0, ""))[1],
                summaries_by_id[self_label.group_id],
            )
            for self_label in page
            if self_label.group_id in summaries_by_id
        ],
    }
    return render(request, "runs/iteration.html", context)


project_urls = [
    path("runs/", list_runs, name="runs"),
    path("runs/start/", start_run, name="run-start"),
    path("runs/mapping/", show_class_mapping, name="run-mapping"),
    path("runs/<int:number>/", show_run, name="run"),
    path("runs/<int:number>/continue/", continue_run, name="run-continue"),
    path("runs/<int:number>/iterations/<int:index>/", show_iteration, name="iteration"),
]
