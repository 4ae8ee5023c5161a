"""Views for the live model's metrics, confusions and decision thresholds."""

from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import Http404, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path

from annotator.forms.runs import DecisionThresholdForm
from annotator.models.classes import TweetClass
from annotator.models.projects import Project
from annotator.services.common.exceptions import ServiceError
from annotator.services.evaluation import metrics, recommendations, thresholds
from annotator.services.evaluation.metrics import EvaluationSet, LiveModelEvaluator
from annotator.services.tweets import summaries
from annotator.views.charts import base, quality
from annotator.views.decorators import ProjectRequest, require_permission
from annotator.views.runs import TWEETS_PER_PAGE

MAX_DISPLAYED_CONFUSIONS = 6
MAX_DISPLAYED_TERMS = 10

# The true class, the predicted class and the tweet count. None means no class.
type Confusion = tuple[TweetClass | None, TweetClass | None, int]


def _require_live_model(project: Project) -> LiveModelEvaluator:
    if not (live_model := metrics.get_live_evaluator(project)):
        raise ServiceError("There is no model to judge yet. Start a run first.")
    return live_model


def _rank_confusions(evaluation_set: EvaluationSet) -> list[Confusion]:
    """Return the confusion matrix's non-zero off-diagonal cells, by descending count."""
    classes = [*evaluation_set.classes, None]
    cells = [
        (true_class, predicted_class, count)
        for true_class, row in zip(classes, evaluation_set.compute_confusion_matrix(), strict=True)
        for predicted_class, count in zip(classes, row, strict=True)
        if count and true_class != predicted_class
    ]
    return sorted(cells, key=lambda cell: -cell[2])


@require_permission("read")
def show_validation_metrics(request: ProjectRequest, project: Project) -> HttpResponseBase:
    if not (live_model := metrics.get_live_evaluator(project)) or not live_model.classes:
        return render(request, "quality/empty.html")
    evaluation_set, gain = live_model.validation_set, live_model.compute_self_training_gain()
    charts_by_name = {
        "precision_recall_chart": quality.build_precision_recall_chart(
            live_model, evaluation_set, "validation"
        )
    }
    if gain:
        charts_by_name["gain_chart"] = quality.build_gain_chart(live_model, gain)
    tables = [
        quality.build_metrics_table(evaluation_set, "validation"),
        quality.build_confusion_table(evaluation_set),
    ]
    confusions = _rank_confusions(evaluation_set)
    class_confusions = [cell for cell in confusions if None not in cell]
    no_class_confusions = [cell for cell in confusions if None in cell]
    confusion_groups = [
        cells[:MAX_DISPLAYED_CONFUSIONS] for cells in (class_confusions, no_class_confusions) if cells
    ]
    context: dict[str, Any] = {
        "live_model": live_model,
        "evaluation_set": evaluation_set,
        "has_support": any(row.support for row in evaluation_set.class_metrics),
        "rows": [
            (row, live_model.get_decision_threshold(row.tweet_class)) for row in evaluation_set.class_metrics
        ],
        "terms": [
            (tweet_class, live_model.get_top_terms(tweet_class, MAX_DISPLAYED_TERMS))
            for tweet_class in live_model.classes
        ],
        "recommendations": recommendations.build_recommendations(live_model),
        "confusion_groups": confusion_groups or [[]],
        "gain_chart": None,
        **charts_by_name,
    }
    csv_response = base.get_csv_response(request, [*charts_by_name.values(), *tables])
    return csv_response or render(request, "quality/validation.html", context)


@require_permission("read")
def show_test_metrics(request: ProjectRequest, project: Project) -> HttpResponseBase:
    if not (live_model := metrics.get_live_evaluator(project)) or not live_model.classes:
        return render(request, "quality/empty.html")
    context: dict[str, Any] = {"live_model": live_model, "test_result": None}
    if test_result := live_model.evaluate_test_set():
        evaluation_set = test_result.evaluation_set
        curves = quality.build_precision_recall_chart(live_model, evaluation_set, "test")
        metrics_table = quality.build_metrics_table(evaluation_set, "test")
        if csv_response := base.get_csv_response(request, [curves, metrics_table]):
            return csv_response
        rows = [(row, None) for row in evaluation_set.class_metrics]
        context |= {
            "test_result": test_result,
            "evaluation_set": evaluation_set,
            "rows": rows,
            "precision_recall_chart": curves,
        }
    return render(request, "quality/test.html", context)


@require_permission("read")
def list_confused_tweets(
    request: ProjectRequest, project: Project, labelled_id: int, predicted_id: int
) -> HttpResponse:
    """List the validation tweets labelled `labelled_id` and predicted `predicted_id`. Id 0 means no class."""
    live_model = _require_live_model(project)
    classes_by_id = {0: None} | {tweet_class.id: tweet_class for tweet_class in live_model.classes}
    if not {labelled_id, predicted_id} <= classes_by_id.keys():
        raise Http404
    true_class, predicted_class = classes_by_id[labelled_id], classes_by_id[predicted_id]
    group_ids = live_model.validation_set.get_confused_group_ids(true_class, predicted_class)
    page = Paginator(group_ids, TWEETS_PER_PAGE).get_page(request.GET.get("page"))
    context = {
        "true_class": true_class,
        "predicted_class": predicted_class,
        "page": page,
        "summaries": summaries.get_tweet_summaries(project, list(page)),
        "terms": live_model.get_top_terms(predicted_class, MAX_DISPLAYED_TERMS) if predicted_class else [],
    }
    return render(request, "quality/confusion.html", context)


def _parse_threshold(data: Any) -> float | None:
    form = DecisionThresholdForm(data)
    if not form.is_valid():
        raise ServiceError(
            f"A cut-off is a number between {thresholds.MIN_DECISION_THRESHOLD} "
            f"and {thresholds.MAX_DECISION_THRESHOLD}."
        )
    return form.cleaned_data["cutoff"]


@require_permission("read")
def show_class_metrics(request: ProjectRequest, project: Project, class_id: int) -> HttpResponseBase:
    """Show one class's metrics and the estimated impact of the threshold in `cutoff`.

    The preview stores nothing, so it requires only read permission.
    """
    tweet_class, live_model = get_object_or_404(project.classes, id=class_id), _require_live_model(project)
    requested_threshold = (
        _parse_threshold(request.GET) if "cutoff" in request.GET else tweet_class.decision_threshold
    )
    impact = thresholds.estimate_threshold_impact(live_model, tweet_class, requested_threshold)
    trials = thresholds.sweep_thresholds(live_model, tweet_class)
    chart = quality.build_threshold_chart(live_model, tweet_class, trials, impact.proposed.decision_threshold)
    is_changed = requested_threshold != tweet_class.decision_threshold
    context = {
        "live_model": live_model,
        "tweet_class": tweet_class,
        "default_threshold": live_model.get_default_threshold(tweet_class),
        "requested_threshold": requested_threshold,
        "is_changed": is_changed,
        "impact": impact,
        "operating_points": [impact.current, impact.proposed] if is_changed else [impact.current],
        "example_summaries": summaries.get_tweet_summaries(project, impact.example_ids),
        "chart": chart,
        "terms": live_model.get_top_terms(tweet_class, MAX_DISPLAYED_TERMS),
        "top_terms": live_model.get_top_terms(tweet_class, 3 * MAX_DISPLAYED_TERMS),
    }
    if request.htmx:
        return render(request, "quality/class.html#threshold_update", context)
    confusions = _rank_confusions(live_model.validation_set)
    context |= {
        "confusions": [cell for cell in confusions if tweet_class in cell[:2]],
        "suggested_thresholds": thresholds.suggest_thresholds(impact.current, trials),
    }
    return base.get_csv_response(request, [chart]) or render(request, "quality/class.html", context)


@require_permission("manage", "POST")
def set_decision_threshold(request: ProjectRequest, project: Project, class_id: int) -> HttpResponse:
    tweet_class = get_object_or_404(project.classes, id=class_id)
    threshold = _parse_threshold(request.POST)
    thresholds.set_decision_threshold(project, tweet_class, threshold, request.user)
    description = "the model's own again" if threshold is None else f"now {threshold:g}"
    messages.success(
        request, f"The cut-off of {tweet_class.name} is {description}. Tweets are being scored again."
    )
    return redirect("quality-class", project.slug, class_id)


project_urls = [
    path("quality/", show_validation_metrics, name="quality"),
    path("quality/test/", show_test_metrics, name="quality-test"),
    path("quality/confusions/<int:labelled_id>/<int:predicted_id>/", list_confused_tweets, name="confusion"),
    path("quality/classes/<int:class_id>/", show_class_metrics, name="quality-class"),
    path("quality/classes/<int:class_id>/cutoff/", set_decision_threshold, name="cutoff"),
]
