"""Per-class decision thresholds: estimating the effect of a change, and applying it."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from django.contrib.auth.models import User

from annotator.models.classes import TweetClass
from annotator.models.predictions import Prediction
from annotator.models.projects import ActionKind, Project
from annotator.services.common.exceptions import ServiceError
from annotator.services.db.transactions import increment_revision, project_transaction
from annotator.services.evaluation.metrics import ClassMetrics, LiveModelEvaluator
from annotator.services.projects import audit_log
from annotator.services.projects.class_set import ClassSet
from classifier.arrays import BoolArray, FloatArray
from classifier.problem import NO, YES

MIN_DECISION_THRESHOLD, MAX_DECISION_THRESHOLD = 0.001, 0.999
POOL_SAMPLE_SIZE = 3000
MAX_EXAMPLES = 6
THRESHOLD_GRID = (0.005, 0.01, 0.02, 0.03, *(step / 20 for step in range(1, 20)), 0.97, 0.99)


class SweepPoint(NamedTuple):
    decision_threshold: float
    true_positive_count: int
    false_negative_count: int
    false_positive_count: int


@dataclass(frozen=True)
class OperatingPoint:
    """A class's metrics at one threshold, and its estimated number of positive unlabelled tweets."""

    decision_threshold: float
    class_metrics: ClassMetrics
    estimated_positive_count: int


@dataclass(frozen=True)
class ThresholdImpact:
    """The estimated effect of changing one class's decision threshold.

    `example_ids` are sampled groups whose prediction for the class would change. `lost_true_positive_count`
    is the decrease in the other classes' validation true positives; it is negative for an increase.
    """

    current: OperatingPoint
    proposed: OperatingPoint
    lost_true_positive_count: int
    sample_size: int
    unlabelled_count: int
    example_ids: list[int]


def _validate_threshold(decision_threshold: float) -> None:
    if not MIN_DECISION_THRESHOLD <= decision_threshold <= MAX_DECISION_THRESHOLD:
        raise ServiceError(
            f"A cut-off lies between {MIN_DECISION_THRESHOLD} and {MAX_DECISION_THRESHOLD}.", "cutoff"
        )


def round_down_threshold(score: float) -> float:
    """Return the highest valid three-decimal threshold that does not exceed `score`."""
    return min(max(math.floor(round(score * 1000, 6)) / 1000, MIN_DECISION_THRESHOLD), MAX_DECISION_THRESHOLD)


def _override_threshold(
    evaluator: LiveModelEvaluator, tweet_class: TweetClass, decision_threshold: float | None
) -> FloatArray:
    return np.where(
        evaluator.get_merged_class_mask(tweet_class),
        evaluator.model.decision_thresholds if decision_threshold is None else decision_threshold,
        evaluator.decision_thresholds,
    )


def sweep_thresholds(evaluator: LiveModelEvaluator, tweet_class: TweetClass) -> list[SweepPoint]:
    """Return the class's validation counts at each value of `THRESHOLD_GRID`, other thresholds fixed."""
    held_out, class_index = evaluator.held_out, evaluator.get_class_index(tweet_class)
    positive_mask, negative_mask = (
        held_out.labels[:, class_index] == label_value for label_value in (YES, NO)
    )
    sweep_points = []
    for decision_threshold in THRESHOLD_GRID:
        decision_thresholds = _override_threshold(evaluator, tweet_class, decision_threshold)
        predicted_mask = evaluator.model.decide(held_out.scores, decision_thresholds)[:, class_index]
        sweep_points.append(
            SweepPoint(
                decision_threshold,
                true_positive_count=int((predicted_mask & positive_mask).sum()),
                false_negative_count=int((~predicted_mask & positive_mask).sum()),
                false_positive_count=int((predicted_mask & negative_mask).sum()),
            )
        )
    return sweep_points


def suggest_thresholds(current: OperatingPoint, sweep_points: list[SweepPoint]) -> dict[str, float]:
    """Return, by title, the nearest thresholds that halve the false negatives or the false positives."""
    false_negative_count = current.class_metrics.false_negative_count
    false_positive_count = current.class_metrics.false_positive_count
    lower_thresholds = [
        point.decision_threshold
        for point in sweep_points
        if point.decision_threshold < current.decision_threshold
        and false_negative_count
        and 2 * point.false_negative_count <= false_negative_count
    ]
    higher_thresholds = [
        point.decision_threshold
        for point in sweep_points
        if point.decision_threshold > current.decision_threshold
        and false_positive_count
        and 2 * point.false_positive_count <= false_positive_count
    ]
    thresholds_by_title = {
        "Half the misses": max(lower_thresholds, default=0),
        "Half the false alarms": min(higher_thresholds, default=0),
    }
    return {
        title: decision_threshold
        for title, decision_threshold in thresholds_by_title.items()
        if decision_threshold
    }


def estimate_threshold_impact(
    evaluator: LiveModelEvaluator, tweet_class: TweetClass, decision_threshold: float | None
) -> ThresholdImpact:
    """Return the effect of `decision_threshold` without storing it. None means the model's default."""
    if decision_threshold is not None:
        _validate_threshold(decision_threshold)
    class_index = evaluator.get_class_index(tweet_class)
    merged_class_mask = evaluator.get_merged_class_mask(tweet_class)
    proposed_thresholds = _override_threshold(evaluator, tweet_class, decision_threshold)
    group_ids, scores, lexical_mask = _sample_pool_predictions(evaluator)
    unlabelled_count = evaluator.project.group_count - evaluator.project.labelled_count

    operating_points, class_masks, other_true_positive_counts = [], [], []
    for decision_thresholds in (evaluator.decision_thresholds, proposed_thresholds):
        predicted_mask = np.where(
            lexical_mask,
            evaluator.model.decide(scores, decision_thresholds, True),
            evaluator.model.decide(scores, decision_thresholds),
        )
        class_masks.append(predicted_mask[:, merged_class_mask].any(axis=1))
        evaluation_set = evaluator.evaluate_thresholds(decision_thresholds)
        estimated_positive_count = round(class_masks[-1].sum() * unlabelled_count / max(len(group_ids), 1))
        operating_points.append(
            OperatingPoint(
                float(decision_thresholds[class_index]),
                evaluation_set.get_class_metrics(tweet_class),
                estimated_positive_count,
            )
        )
        other_true_positive_counts.append(
            sum(
                row.true_positive_count
                for row in evaluation_set.class_metrics
                if row.tweet_class != tweet_class
            )
        )
    example_ids = [group_ids[row] for row in np.flatnonzero(class_masks[0] != class_masks[1])[:MAX_EXAMPLES]]
    return ThresholdImpact(
        operating_points[0],
        operating_points[1],
        other_true_positive_counts[0] - other_true_positive_counts[1],
        len(group_ids),
        unlabelled_count,
        example_ids,
    )


def _sample_pool_predictions(evaluator: LiveModelEvaluator) -> tuple[list[int], FloatArray, BoolArray]:
    """Return the stored predictions for a random sample of n unlabelled groups.

    The result is their ids, scores of shape (n, model classes), and a mask of shape (n, 1) of the groups that
    were scored without a vector.
    """
    sample = evaluator.project.groups.order_by("text_hash").values_list("id", "labelled")[:POOL_SAMPLE_SIZE]
    unlabelled_ids = [group_id for group_id, is_labelled in sample if not is_labelled]
    stored_predictions = Prediction.objects.filter(
        group_id__among=unlabelled_ids, model=evaluator.trained_model
    )
    rows_by_group: dict[int, list[Any]] = {
        group_id: values
        for group_id, *values in stored_predictions.values_list("group_id", "scores", "lexical")
    }
    group_ids = [group_id for group_id in unlabelled_ids if group_id in rows_by_group]
    score_bytes = b"".join(rows_by_group[group_id][0] for group_id in group_ids)
    scores = np.frombuffer(score_bytes, "<f2").reshape(-1, len(evaluator.model.class_ids))
    return (
        group_ids,
        scores.astype(np.float32),
        np.array([rows_by_group[group_id][1] for group_id in group_ids], bool)[:, None],
    )


def set_decision_threshold(
    project: Project, tweet_class: TweetClass, decision_threshold: float | None, user: User | None
) -> None:
    """Set the class's threshold, or with None restore the model's default. All tweets are then rescored."""
    if decision_threshold is not None:
        _validate_threshold(decision_threshold)
    with project_transaction(project):
        if not (active_class := ClassSet(project).active.get(tweet_class.id)):
            raise ServiceError(f"{tweet_class.name!r} is no longer in use.", "class")
        if active_class.decision_threshold == decision_threshold:
            return
        project.classes.filter(id=active_class.id).update(decision_threshold=decision_threshold)
        summary = f"the cut-off of {active_class.name}"
        summary = (
            f"reset {summary} to the model's own"
            if decision_threshold is None
            else f"moved {summary} to {decision_threshold:g}"
        )
        audit_log.log_action(
            project,
            user,
            ActionKind.THRESHOLD,
            summary,
            class_id=active_class.id,
            before=active_class.decision_threshold,
            after=decision_threshold,
        )
        increment_revision(project, prediction_version=1)
