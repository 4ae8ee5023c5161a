"""Charts and tables for the live model's evaluation pages."""

from django.urls import reverse

from annotator.models.classes import TweetClass
from annotator.services.evaluation import thresholds
from annotator.services.evaluation.metrics import EvaluationSet, LiveModelEvaluator, SelfTrainingGain
from annotator.views.charts.base import Chart, Series, build_class_series
from annotator.views.charts.runs import PERCENT_AXIS, SCORE_AXIS

# The captions of two thresholds overlap at or below this distance.
MIN_CAPTION_DISTANCE = 0.08


def _describe_gain(live_model: LiveModelEvaluator, gain: SelfTrainingGain) -> str:
    run, change = live_model.trained_model.run, gain.macro_f1_difference
    if not run.best_iteration:
        return (
            "No iteration beat the first, which learnt from people's labels alone, so the two are the same."
        )
    significance = (
        "a clear gain" if change.low > 0 else "a clear loss" if change.high < 0 else "possibly chance"
    )
    description = (
        f"Macro-F1 went from {gain.supervised.macro_f1.value:.3f} to {gain.self_trained.macro_f1.value:.3f} "
        f"on {gain.supervised.tweet_count:,} tweets: {significance} "
        f"(95% interval {change.low:+.3f} to {change.high:+.3f})."
    )
    if run.continues_id:
        description += " The run continues another, so this includes what newer labels brought."
    if live_model.trained_model.refit:
        description += " These figures are from before the refit."
    return description


def build_gain_chart(live_model: LiveModelEvaluator, gain: SelfTrainingGain) -> Chart:
    """Return per-class validation F1, with 95% intervals, before and after self-training."""
    pairs = [
        pair
        for pair in zip(gain.supervised.class_metrics, gain.self_trained.class_metrics, strict=True)
        if pair[1].support
    ]
    series = [
        Series(
            name,
            [f"{row.tweet_class.name} ({row.support:,})" for row in rows],
            [row.f1.value for row in rows],
            "points",
            colour,
            style_index,
            notes=[f"95% interval {row.f1.low:.2f} to {row.f1.high:.2f}" for row in rows],
            intervals=[row.f1[1:] for row in rows],
        )
        for name, colour, style_index, rows in (
            ("Supervised", "--line-strong", 1, [supervised for supervised, _ in pairs]),
            ("Self-learned", "--accent", 0, [self_trained for _, self_trained in pairs]),
        )
    ]
    header = [
        "Class",
        "Support",
        *(f"{line.name} {suffix}" for line in series for suffix in ("F1", "low", "high")),
    ]
    table_rows = [
        [self_trained.tweet_class.name, self_trained.support, *supervised.f1, *self_trained.f1]
        for supervised, self_trained in pairs
    ]
    note = f"{_describe_gain(live_model, gain)} Lines are 95% intervals; brackets give the tweets to find."
    return Chart(
        "gain",
        "Supervised against self-learned",
        "Class",
        "Validation F1",
        series,
        note,
        horizontal=True,
        fit=True,
        height=360,
        table=(header, table_rows),
        **SCORE_AXIS,
    )


def build_precision_recall_chart(
    live_model: LiveModelEvaluator, evaluation_set: EvaluationSet, split: str
) -> Chart:
    """Return each class's precision-recall curve on `split`, with its current operating point.

    Only validation points link to the threshold preview, because nothing may be tuned on the test set.
    """
    series, rows = [], []
    note = "A lower cut-off finds more and is right less often. The marker is where each class stands."
    if not live_model.model.multi_label:
        note += " Curves take each class alone, so a marker may lie off its curve."
    has_links = split == "validation" and live_model.model.multi_label
    for class_metrics in evaluation_set.class_metrics:
        tweet_class = class_metrics.tweet_class
        if not (points := evaluation_set.compute_precision_recall_curve(tweet_class)):
            continue
        point_thresholds = [point.decision_threshold for point in points]
        links = _build_preview_urls(live_model, tweet_class, point_thresholds) if has_links else []
        notes = [f"Cut-off {point.decision_threshold:.3f}" for point in points]
        recalls, precisions = [point.recall for point in points], [point.precision for point in points]
        series += [
            build_class_series(tweet_class, recalls, precisions, kind="curve", notes=notes, links=links),
            build_class_series(
                tweet_class,
                [class_metrics.recall.value],
                [class_metrics.precision.value],
                kind="points",
                notes=[f"As it stands, with {class_metrics.support:,} to find"],
                listed=False,
            ),
        ]
        rows += [[tweet_class.name, *point] for point in points]
    return Chart(
        f"{split}-curves",
        "Precision against recall",
        "Recall",
        f"{split.capitalize()} precision",
        series,
        note,
        height=360 if len(evaluation_set.classes) < 15 else 560,
        x_format=".0%",
        x_range=(0, 1.02),
        table=(["Class", "Cut-off", "Precision", "Recall"], rows),
        **PERCENT_AXIS,
    )


def build_threshold_chart(
    live_model: LiveModelEvaluator,
    tweet_class: TweetClass,
    trials: list[thresholds.SweepPoint],
    proposed_threshold: float,
) -> Chart:
    """Return precision and recall by decision threshold, marking the current and proposed thresholds."""
    trial_thresholds = [trial.decision_threshold for trial in trials]
    current_threshold = live_model.get_decision_threshold(tweet_class)
    links = _build_preview_urls(live_model, tweet_class, trial_thresholds)
    recalls = [_compute_rate(trial.true_positive_count, trial.false_negative_count) for trial in trials]
    precisions = [_compute_rate(trial.true_positive_count, trial.false_positive_count) for trial in trials]
    series = [
        Series("Finds (recall)", trial_thresholds, recalls, "line", tweet_class.colour, links=links),
        Series("Is right (precision)", trial_thresholds, precisions, "dashed", "--muted", 1, links=links),
    ]
    note = "Choose a point to try its cut-off."
    vertical_lines = [(current_threshold, "Now")]
    if proposed_threshold != current_threshold:
        has_caption = abs(proposed_threshold - current_threshold) > MIN_CAPTION_DISTANCE
        vertical_lines.append((proposed_threshold, "New" if has_caption else ""))
    return Chart(
        "cutoff-curves",
        "The trade at each cut-off",
        "Cut-off",
        "Validation",
        series,
        note,
        vertical_lines,
        x_format=".2f",
        x_range=(0, 1),
        **PERCENT_AXIS,
    )


def _compute_rate(true_positive_count: int, error_count: int) -> float | None:
    """Return TP / (TP + errors), or None if both are 0: recall for false negatives, else precision."""
    total_count = true_positive_count + error_count
    return true_positive_count / total_count if total_count else None


def _build_preview_urls(
    live_model: LiveModelEvaluator, tweet_class: TweetClass, scores: list[float]
) -> list[str]:
    page_url = reverse("quality-class", args=[live_model.project.slug, tweet_class.id])
    return [f"{page_url}?cutoff={thresholds.round_down_threshold(score)}" for score in scores]


def build_metrics_table(evaluation_set: EvaluationSet, split: str) -> Chart:
    """Return the per-class metrics as a table-only `Chart`, for CSV download."""
    metric_columns = [
        f"{name}{suffix}" for name in ("Recall", "Precision", "F1") for suffix in ("", " low", " high")
    ]
    rows = [
        [row.tweet_class.name, row.support, *row.recall, *row.precision, *row.f1]
        for row in evaluation_set.class_metrics
    ]
    return Chart(f"{split}-figures", "", "", "", [], table=(["Class", "Support", *metric_columns], rows))


def build_confusion_table(evaluation_set: EvaluationSet) -> Chart:
    """Return the confusion matrix as a table-only `Chart`, for CSV download."""
    names = [*(tweet_class.name for tweet_class in evaluation_set.classes), "none"]
    rows = [
        [name, *counts] for name, counts in zip(names, evaluation_set.compute_confusion_matrix(), strict=True)
    ]
    return Chart("confusions", "", "", "", [], table=(["Labelled, by predicted", *names], rows))
