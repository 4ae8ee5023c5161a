"""Charts for one run, for a comparison of runs, and for a project's run history."""

from collections.abc import Sequence
from typing import Any

from django.urls import reverse

from annotator.models.classes import TweetClass
from annotator.models.projects import Project
from annotator.models.runs import ClassRow, Iteration, Run
from annotator.services.projects.class_set import ClassSet
from annotator.services.training import run_queries
from annotator.services.training.run_queries import LearningCurves
from annotator.views.charts.base import Chart, Series, build_class_series

PERCENT_AXIS: dict[str, Any] = {"y_format": ".0%", "y_range": (0, 1.02)}
SCORE_AXIS: dict[str, Any] = {"y_format": ".2f", "y_range": (0, 1.02)}
PRECISE_SCORE_AXIS: dict[str, Any] = SCORE_AXIS | {"y_format": ".3f", "fit": True}
RUN_COLOURS = ("--accent", "--warn", "--good", "--bad", "--text", "--line-strong")
STOP_REASON_LABELS = {
    "no_improvement": "no gain",
    "pool_exhausted": "pool empty",
    "supervised": "supervised",
    "iteration_limit": "limit",
    "too_few_labels": "few labels",
}


def get_validation_label(iteration: Iteration | None) -> str:
    """Return the display name of the method that validated `iteration`."""
    return "cross-validated" if iteration and iteration.cross_validated else "validation"


def build_run_charts(project: Project, run: Run, curves: LearningCurves) -> list[Chart]:
    """Return the learning curves of `run`. Each point links to its iteration's page."""
    numbers = [iteration.number for iteration in curves.iterations]
    iteration_urls = [reverse("iteration", args=[project.slug, run.number, number]) for number in numbers]
    validation_label = get_validation_label(curves.iterations[-1] if numbers else None).capitalize()
    vertical_lines: list[tuple[float, str]] = []
    resume_iteration = run_queries.find_resume_index(run, curves.iterations)
    if resume_iteration and resume_iteration != run.best_iteration:
        vertical_lines.append((resume_iteration, "Continued"))
    if run.best_iteration in numbers:
        vertical_lines.append((run.best_iteration or 0, "Best"))

    def build_class_line(tweet_class: TweetClass, field_name: str, **overrides: Any) -> Series:
        rows = curves.class_rows[tweet_class]
        is_metric = field_name in ("precision", "recall", "f1")
        return build_class_series(
            tweet_class,
            numbers,
            # A metric is undefined, not 0, for a class without support.
            [getattr(row, field_name) if row.support or not is_metric else None for row in rows],
            links=[f"{url}?class={tweet_class.id}" for url in iteration_urls],
            notes=[
                _format_support(row) if is_metric else f"{row.added:,} of {row.capacity:,} added"
                for row in rows
            ],
            **overrides,
        )

    def build_total_series(name: str, field_name: str, **overrides: Any) -> Series:
        return Series(
            name,
            numbers,
            [getattr(iteration, field_name) for iteration in curves.iterations],
            links=iteration_urls,
            **overrides,
        )

    def build_chart(
        chart_id: str, title: str, y_title: str, note: str, series: Sequence[Series] = (), **overrides: Any
    ) -> Chart:
        series = series or [build_class_line(tweet_class, chart_id) for tweet_class in curves.class_rows]
        overrides = {"marks": vertical_lines, "legend": False, **overrides}
        return Chart(chart_id, title, "Iteration", y_title, series, note, **overrides)

    capacity_series = [
        build_class_line(tweet_class, field_name, name=f"{tweet_class.name}: {field_name}", kind=style)
        for tweet_class in curves.class_rows
        for field_name, style in (("added", "line"), ("capacity", "dashed"))
    ]
    composition_series = [
        build_total_series("Labelled by people", "human", kind="bars"),
        build_total_series("Self-labelled", "machine", kind="bars", colour="--line-strong", cue=1),
    ]
    stop_caption = f"Stopped: {STOP_REASON_LABELS.get(run.stop_reason, 'done')}"
    final_lines = [(x, caption) for x, caption in vertical_lines if x not in numbers[-1:]]
    final_lines += [
        (x, f"Best. {stop_caption}" if x == run.best_iteration else stop_caption) for x in numbers[-1:]
    ]
    percent_axis: dict[str, Any] = PERCENT_AXIS | {"fit": True}
    score_axis: dict[str, Any] = SCORE_AXIS | {"fit": True}
    vocabulary = [build_total_series("Vocabulary", "vocabulary")]
    macro_f1 = [build_total_series("Macro-F1", "macro_f1")]
    stacked_options: dict[str, Any] = {"stacked": True, "legend": True, "height": 250}
    macro_f1_options: dict[str, Any] = PRECISE_SCORE_AXIS | {
        "marks": final_lines if run.stop_reason else vertical_lines
    }
    return [
        build_chart("threshold", "Threshold", "Score", "The score that a self-label needs.", **score_axis),
        build_chart(
            "recall",
            "Recall",
            validation_label,
            "The share of a class's tweets that the model finds.",
            **percent_axis,
        ),
        build_chart(
            "precision",
            "Precision",
            validation_label,
            "The share of flagged tweets that are right.",
            **percent_axis,
        ),
        build_chart("f1", "F1", validation_label, "Precision and recall in one figure.", **score_axis),
        build_chart(
            "capacity",
            "Capacity and tweets added",
            "Tweets",
            "Dotted: capacity. Solid: added.",
            capacity_series,
        ),
        build_chart(
            "make-up",
            "Training set",
            "Tweets",
            "What each iteration learnt from.",
            composition_series,
            **stacked_options,
        ),
        build_chart(
            "vocabulary", "Vocabulary", "Terms", "The terms that the model has a weight for.", vocabulary
        ),
        build_chart(
            "macro-f1",
            "Macro-F1",
            validation_label,
            "The mean F1 of the classes.",
            macro_f1,
            **macro_f1_options,
        ),
    ]


def _format_support(row: ClassRow) -> str:
    return f"{row.support:,} to find" + (", provisional" if row.provisional else "")


def build_comparison_charts(project: Project, runs: Sequence[Run], classes: ClassSet) -> list[Chart]:
    """Return macro-F1 by iteration and per-class F1 for at most `len(RUN_COLOURS)` runs."""
    f1_by_class = run_queries.get_best_f1_by_class(runs)
    all_iterations = Iteration.objects.filter(run__in=runs)
    lines, points = [], []
    for run_index, run in enumerate(runs):
        style: dict[str, Any] = {
            "colour": RUN_COLOURS[run_index],
            "cue": run_index,
            "key": f"run-{run.number}",
        }
        run_iterations = [iteration for iteration in all_iterations if iteration.run_id == run.id]
        numbers = [iteration.number for iteration in run_iterations]
        iteration_urls = [reverse("iteration", args=[project.slug, run.number, number]) for number in numbers]
        lines.append(
            Series(
                f"Run {run.number}",
                numbers,
                [iteration.macro_f1 for iteration in run_iterations],
                links=iteration_urls,
                **style,
            )
        )
        class_results = [f1_by_class[class_id].get(run.id, (None, 0)) for class_id in sorted(f1_by_class)]
        names = [classes.by_id[class_id].name for class_id in sorted(f1_by_class)]
        notes = [f"{support:,} to find" for _, support in class_results]
        points.append(
            Series(
                f"Run {run.number}", names, [f1 for f1, _ in class_results], "points", notes=notes, **style
            )
        )
    return [
        Chart("macro-f1", "Macro-F1 by iteration", "Iteration", "Validation", lines, **PRECISE_SCORE_AXIS),
        Chart(
            "f1",
            "F1 by class, at each run's best",
            "Class",
            "Validation F1",
            points,
            horizontal=True,
            **SCORE_AXIS,
        ),
    ]


def _format_class_change(added_count: int, removed_count: int) -> str:
    return " ".join(f"{sign}{count}" for sign, count in (("+", added_count), ("−", removed_count)) if count)


def build_history_charts(project: Project, runs: Sequence[Run], classes: ClassSet) -> list[Chart]:
    """Return macro-F1 and per-class F1 by run. `runs` must be finished and ordered oldest first."""
    best_iterations = run_queries.get_best_iterations(runs)
    f1_by_class = run_queries.get_best_f1_by_class(runs)
    numbers = [run.number for run in runs]
    run_urls = [reverse("run", args=[project.slug, number]) for number in numbers]
    vertical_lines = [
        (run.number, _format_class_change(len(added_classes), len(removed_classes)))
        for run, added_classes, removed_classes in run_queries.iter_class_changes(runs, classes)
    ]
    notes = [f"{run.train_count + run.validation_count:,} labelled tweets" for run in runs]
    macro_f1_series = Series(
        "Macro-F1", numbers, [best_iterations[run.id].macro_f1 for run in runs], links=run_urls, notes=notes
    )
    lines = []
    for class_id in sorted(f1_by_class):
        class_results = [f1_by_class[class_id].get(run.id, (None, 0)) for run in runs]
        support_notes = [f"{support:,} to find" for _, support in class_results]
        links = [f"{url}?focus={class_id}" for url in run_urls]
        lines.append(
            build_class_series(
                classes.by_id[class_id],
                numbers,
                [f1 for f1, _ in class_results],
                links=links,
                notes=support_notes,
            )
        )
    note = "At each run's best iteration."
    if vertical_lines:
        note += " A dashed line marks classes added (+) or taken out (−)."
    return [
        Chart(
            "macro-f1",
            "Macro-F1",
            "Run",
            "Validation",
            [macro_f1_series],
            note,
            vertical_lines,
            legend=False,
            **PRECISE_SCORE_AXIS,
        ),
        Chart(
            "f1",
            "F1 by class",
            "Run",
            "Validation",
            lines,
            marks=vertical_lines,
            height=340,
            fit=True,
            **SCORE_AXIS,
        ),
    ]
