"""Classification metrics. UNKNOWN labels are ignored. Arrays are (tweets, classes) unless stated."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from classifier.arrays import BoolArray, Float64Array, FloatArray, IntArray, LabelArray
from classifier.problem import NO, UNKNOWN, YES
from classifier.serialization import stored_as


@stored_as("HeldOut")
@dataclass(frozen=True, eq=False)
class HeldOutPredictions:
    """Human-labelled tweets, each scored by a model that was not fitted to it. Shapes (tweets, classes)."""

    ids: IntArray
    labels: LabelArray
    scores: FloatArray
    predicted: BoolArray

    def select_rows(self, rows: IntArray | BoolArray) -> HeldOutPredictions:
        return HeldOutPredictions(self.ids[rows], self.labels[rows], self.scores[rows], self.predicted[rows])


@dataclass(frozen=True, eq=False)
class PerClassMetrics:
    """Arrays of shape (classes,), or (draws, classes) for bootstrap samples."""

    precision: Float64Array
    recall: Float64Array
    f1: Float64Array
    support: IntArray

    @property
    def macro_f1(self) -> Float64Array:
        """The mean F1 of the classes with non-zero support."""
        return divide_or_zero(self.f1.sum(axis=-1), (self.support > 0).sum(axis=-1))


@dataclass(frozen=True, eq=False)
class ConfidenceIntervals:
    """Lower and upper bounds: (2, classes), and (2,) for `macro_f1`."""

    precision: Float64Array
    recall: Float64Array
    f1: Float64Array
    macro_f1: Float64Array


@dataclass(frozen=True, eq=False)
class PrecisionRecallCurve:
    """Precision and recall at each threshold, in descending order of threshold."""

    thresholds: FloatArray
    precision: Float64Array
    recall: Float64Array


def divide_or_zero(numerator: ArrayLike, denominator: ArrayLike) -> Float64Array:
    """Return `numerator / denominator`, with 0 where `denominator` is 0."""
    return np.divide(numerator, np.where(np.asarray(denominator) == 0, np.inf, denominator))


def per_class(labels: LabelArray, predicted: BoolArray, weights: NDArray | None = None) -> PerClassMetrics:
    """Return each class's metrics. With `weights` of shape (draws, tweets), there is a row for each draw."""
    weights = np.ones(len(labels)) if weights is None else weights
    positive_mask = labels == YES
    true_positives = weights @ (predicted & positive_mask)
    false_positives = weights @ (predicted & (labels == NO))
    support = weights @ positive_mask
    f1 = divide_or_zero(2 * true_positives, true_positives + false_positives + support)
    return PerClassMetrics(
        divide_or_zero(true_positives, true_positives + false_positives),
        divide_or_zero(true_positives, support),
        f1,
        support.astype(np.int64),
    )


def macro_f1(labels: LabelArray, predicted: BoolArray) -> float:
    return float(per_class(labels, predicted).macro_f1)


def draw_bootstrap_weights(tweet_count: int, draw_count: int = 500, seed: int = 0) -> FloatArray:
    """Return each tweet's multiplicity in each bootstrap sample, of shape (draws, tweets)."""
    rng = np.random.default_rng(seed)
    samples = (rng.integers(max(tweet_count, 1), size=tweet_count) for _ in range(draw_count))
    return np.array(
        [np.bincount(sample_indices, minlength=tweet_count) for sample_indices in samples], dtype=np.float32
    )


def bootstrap(
    labels: LabelArray, predicted: BoolArray, level: float = 0.95, seed: int = 0
) -> ConfidenceIntervals:
    """Return percentile bootstrap intervals at confidence `level`, resampling tweets."""
    resampled = per_class(labels, predicted, draw_bootstrap_weights(len(labels), seed=seed))
    metric_samples = (resampled.precision, resampled.recall, resampled.f1, resampled.macro_f1)
    return ConfidenceIntervals(
        *(np.quantile(samples, [(1 - level) / 2, (1 + level) / 2], axis=0) for samples in metric_samples)
    )


def precision_recall_curve(labels: LabelArray, scores: FloatArray) -> PrecisionRecallCurve:
    """Return one class's curve. Both arguments have shape (tweets,)."""
    known_mask = labels != UNKNOWN
    negated_scores, threshold_indices = np.unique(-scores[known_mask], return_inverse=True)
    true_positives = np.bincount(threshold_indices, weights=labels[known_mask] == YES).cumsum()
    return PrecisionRecallCurve(
        -negated_scores,
        divide_or_zero(true_positives, np.bincount(threshold_indices).cumsum()),
        divide_or_zero(true_positives, (labels == YES).sum()),
    )


def average_precision(held_out: HeldOutPredictions) -> float:
    """Return the mean area under the precision-recall curves of the classes with non-zero support."""
    curves = map(precision_recall_curve, held_out.labels.T, held_out.scores.T, strict=True)
    areas = [np.diff(curve.recall, prepend=0) @ curve.precision for curve in curves if curve.recall.any()]
    return float(divide_or_zero(sum(areas), len(areas)))


def compute_error_masks(labels: LabelArray, predicted: BoolArray) -> tuple[BoolArray, BoolArray]:
    """Return false negative and false positive masks, (tweets, classes + 1). The last column is "none".

    A tweet counts in the confusion of class a with class b if `false_negatives[:, a] & false_positives[:,
    b]`.
    """
    false_negative_mask, false_positive_mask = (labels == YES) & ~predicted, (labels == NO) & predicted
    has_false_negative, has_false_positive = false_negative_mask.any(axis=1), false_positive_mask.any(axis=1)
    return (
        np.c_[false_negative_mask, has_false_positive & ~has_false_negative],
        np.c_[false_positive_mask, has_false_negative & ~has_false_positive],
    )


def confusions(labels: LabelArray, predicted: BoolArray) -> IntArray:
    """Return the confusion matrix: true classes in rows, predicted classes in columns, and "none" last."""
    false_negative_mask, false_positive_mask = compute_error_masks(labels, predicted)
    correct_mask = np.c_[(labels == YES) & predicted, (labels == NO).all(axis=1) & ~predicted.any(axis=1)]
    return false_negative_mask.T.astype(np.int64) @ false_positive_mask + np.diag(correct_mask.sum(axis=0))


def apply_thresholds(
    scores: FloatArray,
    decision_thresholds: ArrayLike,
    multi_label: bool,
    tuned_thresholds: ArrayLike | None = None,
) -> BoolArray:
    """Return a mask of the scores that reach their decision thresholds.

    Unless `multi_label`, only the class with the largest ratio of score to threshold is kept. The ratio's
    divisor is capped at `tuned_thresholds`, so raising a threshold only rejects the scores below it.
    """
    above_threshold_mask = scores >= np.asarray(decision_thresholds, dtype=np.float32)
    if multi_label:
        return above_threshold_mask
    divisors: NDArray = np.asarray(decision_thresholds)
    if tuned_thresholds is not None:
        divisors = divisors.clip(max=np.asarray(tuned_thresholds))
    score_ratios = scores / divisors.clip(min=1e-9)
    top_class_indices = np.where(above_threshold_mask, score_ratios, -np.inf).argmax(axis=-1)
    return above_threshold_mask & (top_class_indices[..., None] == np.arange(scores.shape[-1]))
