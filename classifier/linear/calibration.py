"""Calibration of margins to probabilities, and selection of each class's decision threshold."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from classifier.arrays import BoolArray, FloatArray, LabelArray
from classifier.hyperparameters import (
    BOUNDARY_INTERPOLATION,
    BOUNDARY_Z_SCORE_RANGE,
    CHI_SQUARED_SLACK,
    CONFIDENCE_SLOPE,
    EXCLUSIVE_THRESHOLD_SUM,
    LABEL_FRACTION_EXPONENT,
    MIN_CONFIDENT_LOG_ODDS,
    MIN_MARGIN_STANDARD_DEVIATION,
    MIN_POSITIVES_FOR_MEDIAN,
    MIN_PREDICTED_POSITIVE_RATIO,
    MIN_SLOPE,
    NEWTON_DAMPING,
    OFFSET_PRIOR_PRECISION,
    PLATT_ITERATIONS,
    PREVALENCE_EXPONENT,
    PREVALENCE_PSEUDOCOUNT,
    PRIOR_SLOPE,
    RANDOM_SAMPLE_PSEUDOCOUNT,
    SLOPE_PRIOR_PRECISION,
    SOFT_LABEL_WEIGHT,
    THRESHOLD_GRID_SIZE,
    THRESHOLD_LOG_ODDS_RANGE,
    THRESHOLD_TEMPERATURE,
    UNCALIBRATED_SLOPE,
)
from classifier.linear.solver import sigmoid
from classifier.metrics import divide_or_zero
from classifier.problem import UNKNOWN, YES
from classifier.serialization import stored_as

_THRESHOLD_LOG_ODDS_GRID = np.linspace(*THRESHOLD_LOG_ODDS_RANGE, THRESHOLD_GRID_SIZE, dtype=np.float32)


@stored_as(
    "Calibration", uncalibrated_mask="unproven", min_normalizer="least_total", confident_log_odds="sure"
)
@dataclass(frozen=True, eq=False)
class Calibration:
    """Platt scaling coefficients for each class, and the normalisation of single-label scores.

    Single-label scores are divided by the larger of their sum and `min_normalizer`, which is 0 if every tweet
    has a class and 1 if it may have none. It is None for multi-label scores.

    `uncalibrated_mask` marks the classes with too few labels to calibrate. They take precedence over the
    relevance filter and the other classes, which were not trained to exclude their tweets.
    `confident_log_odds` holds the log-odds above which each class overrides the filter.
    """

    slopes: FloatArray
    offsets: FloatArray
    uncalibrated_mask: BoolArray
    min_normalizer: float | None
    confident_log_odds: FloatArray | float = np.inf

    def compute_log_odds(self, margins: FloatArray) -> FloatArray:
        return self.slopes * margins + self.offsets

    def compute_confidence_margin(self, log_odds: FloatArray) -> FloatArray:
        """Return each tweet's largest excess of `log_odds` over `confident_log_odds`."""
        return (log_odds - self.confident_log_odds).max(axis=-1)

    def compute_relevance(self, log_odds: FloatArray, filter_relevance: FloatArray) -> FloatArray:
        """Return `filter_relevance`, raised for confidently classified tweets.

        The filter penalises any unseen term, such as a new place name, so a confident class overrides it.
        """
        return np.maximum(
            filter_relevance, sigmoid(CONFIDENCE_SLOPE * self.compute_confidence_margin(log_odds))
        )

    def compute_scores(self, log_odds: FloatArray, relevance: FloatArray) -> FloatArray:
        """Return probabilities of shape (..., classes), given `relevance` of shape (...)."""
        scores = np.clip(sigmoid(log_odds), 1e-7, 1 - 1e-6)
        scores *= np.where(self.uncalibrated_mask, 1, relevance[..., None])
        if self.min_normalizer is not None:
            max_uncalibrated_score = (scores * self.uncalibrated_mask).max(axis=-1, keepdims=True)
            scores *= np.where(self.uncalibrated_mask, 1, 1 - max_uncalibrated_score)
            scores /= np.maximum(scores.sum(axis=-1, keepdims=True), self.min_normalizer)
        return scores.astype(np.float32, copy=False)


def fit_platt_scaling(
    margins: FloatArray, labels: LabelArray, importance_weights: FloatArray
) -> tuple[NDArray, NDArray]:
    """Return each class's slope and offset (Platt, 1999), from arguments of shape (tweets, classes).

    The slopes have a hierarchical prior, so a class with few labels is shrunk toward their mean.
    """
    positive_mask, class_count = labels == YES, margins.shape[1]
    design_matrix = np.stack([margins, np.ones_like(margins)], axis=-1).astype(np.float64)
    prior_precision = np.array([SLOPE_PRIOR_PRECISION, OFFSET_PRIOR_PRECISION])
    prior_mean = np.tile([PRIOR_SLOPE, 0.0], (class_count, 1))
    coefficients = prior_mean.copy()
    for _ in range(PLATT_ITERATIONS):
        scores = sigmoid(coefficients[:, 0] * margins + coefficients[:, 1])
        residuals: NDArray = scores - positive_mask
        gradient = np.einsum("tc,tci->ci", importance_weights * residuals, design_matrix)
        gradient += prior_precision * (coefficients - prior_mean)
        damping: NDArray = NEWTON_DAMPING * np.abs(residuals)
        curvature: NDArray = importance_weights * (scores * (1 - scores) + damping)
        hessian = np.einsum("tci,tcj->cij", curvature[..., None] * design_matrix, design_matrix)
        hessian += np.diag(prior_precision)
        coefficients -= np.linalg.solve(hessian, gradient[..., None])[..., 0]
        coefficients[:, 0] = coefficients[:, 0].clip(min=MIN_SLOPE)
        prior_mean[:, 0] = (coefficients[:, 0].sum() + PRIOR_SLOPE) / (class_count + 1)
    return coefficients[:, 0], coefficients[:, 1]


def compute_importance_weights(
    margins: FloatArray, labels: LabelArray, random_sample_mask: BoolArray
) -> FloatArray:
    """Return label weights, (tweets, classes), that match class prevalence to that of the random sample.

    This label shift correction is right for tweets that were selected by class. A queue selects by features,
    which changes prevalence but not calibration. The correction is therefore shrunk (James–Stein) unless the
    residuals of the two groups differ by more than chance.
    """
    positive_mask, known_label_weights = labels == YES, (labels != UNKNOWN).astype(np.float32)
    if random_sample_mask.all() or not random_sample_mask.any():
        return known_label_weights
    slopes, offsets = fit_platt_scaling(margins, labels, known_label_weights)
    scores = sigmoid(slopes * margins + offsets)
    # Row 0 of each array is for the selected tweets, and row 1 for the random sample.
    positive_counts, label_counts, residual_sums, variance_sums = (
        np.stack([~random_sample_mask, random_sample_mask]) @ (known_label_weights * values)
        for values in (positive_mask, 1, positive_mask - scores, scores * (1 - scores))
    )
    smoothed_variances = variance_sums + 0.5
    residual_differences = np.diff(residual_sums / smoothed_variances, axis=0)
    chi_squared = residual_differences**2 / (1 / smoothed_variances).sum(axis=0)
    shrinkage_factor = max(0, 1 - (chi_squared.size + CHI_SQUARED_SLACK) / max(chi_squared.sum(), 1e-9))
    selected_prevalence = (positive_counts[0] + 0.5) / (label_counts[0] + 1)
    smoothed_positive_count = positive_counts[1] + PREVALENCE_PSEUDOCOUNT * selected_prevalence
    random_prevalence = smoothed_positive_count / (label_counts[1] + PREVALENCE_PSEUDOCOUNT)
    target_prevalence = selected_prevalence + shrinkage_factor * (random_prevalence - selected_prevalence)
    likelihood_ratios = np.where(
        positive_mask,
        target_prevalence / selected_prevalence,
        (1 - target_prevalence) / (1 - selected_prevalence),
    )
    importance_weights = np.where(random_sample_mask[:, None], 1, likelihood_ratios) * known_label_weights
    return importance_weights.astype(np.float32)


def compute_confident_log_odds(
    log_odds: FloatArray, labels: LabelArray, uncalibrated_mask: BoolArray
) -> FloatArray:
    """Return the median log-odds of each class's positives, and at least MIN_CONFIDENT_LOG_ODDS.

    A fixed level would be too low for a common class. An uncalibrated class gets infinity.
    """
    confident_log_odds = np.full(len(uncalibrated_mask), np.inf, np.float32)
    for class_index in np.flatnonzero(~uncalibrated_mask & (labels == YES).any(axis=0)):
        positive_log_odds = log_odds[labels[:, class_index] == YES, class_index]
        confident_log_odds[class_index] = max(float(np.median(positive_log_odds)), MIN_CONFIDENT_LOG_ODDS)
    return confident_log_odds


def calibrate_from_pool(
    pool_margins: FloatArray, labelled_margins: FloatArray, positive_mask: BoolArray
) -> tuple[NDArray, NDArray]:
    """Return slopes and offsets for classes that lack negatives, from margins of shape (tweets, classes).

    The boundary is interpolated between the median margins of the pool and of the class's positives, within
    BOUNDARY_Z_SCORE_RANGE. The standard deviation is estimated from the pool's 16th percentile, which the
    positives do not affect.
    """
    lower_quantile, median = np.quantile(pool_margins, [0.16, 0.5], axis=0)
    standard_deviation = np.maximum(median - lower_quantile, MIN_MARGIN_STANDARD_DEVIATION)
    positive_medians = [
        np.median(labelled_margins[class_mask, class_index])
        if class_mask.sum() >= MIN_POSITIVES_FOR_MEDIAN
        else -np.inf
        for class_index, class_mask in enumerate(positive_mask.T)
    ]
    z_scores = BOUNDARY_INTERPOLATION * (positive_medians - median) / standard_deviation
    boundary = median + standard_deviation * z_scores.clip(*BOUNDARY_Z_SCORE_RANGE)
    slopes = UNCALIBRATED_SLOPE / standard_deviation
    return slopes, -slopes * boundary


def tune_f1_thresholds(scores: FloatArray, labels: LabelArray, importance_weights: FloatArray) -> FloatArray:
    """Return the decision threshold that maximises each class's smoothed F1.

    Labels are averaged with their calibrated scores and predictions are softened with a sigmoid, so that a
    small class's threshold does not overfit single tweets.
    """
    soft_targets = importance_weights * (
        (1 - SOFT_LABEL_WEIGHT) * (labels == YES) + SOFT_LABEL_WEIGHT * scores
    )
    clipped_scores = np.clip(scores, 1e-6, 1 - 1e-6)
    log_odds = np.log(clipped_scores / (1 - clipped_scores))
    f1_scores = []
    for threshold_log_odds in _THRESHOLD_LOG_ODDS_GRID:
        soft_predictions = sigmoid((log_odds - threshold_log_odds) / THRESHOLD_TEMPERATURE)
        true_positives = (soft_predictions * soft_targets).sum(axis=0)
        denominator = (soft_predictions * importance_weights + soft_targets).sum(axis=0)
        f1_scores.append(divide_or_zero(2 * true_positives, denominator))
    return sigmoid(_THRESHOLD_LOG_ODDS_GRID[np.argmax(f1_scores, axis=0)])


def compute_max_thresholds(pool_scores: FloatArray) -> FloatArray:
    """Return the thresholds that predict MIN_PREDICTED_POSITIVE_RATIO of each class's expected pool count."""
    ranks = (MIN_PREDICTED_POSITIVE_RATIO * pool_scores.sum(axis=0)).astype(np.int64)
    descending_scores: FloatArray = -np.sort(-pool_scores, axis=0)
    thresholds: FloatArray = descending_scores[ranks, np.arange(len(ranks))]
    return thresholds.clip(min=sigmoid(_THRESHOLD_LOG_ODDS_GRID[:1]))


def estimate_class_prevalence(
    labels: LabelArray,
    importance_weights: FloatArray,
    pool_scores: FloatArray | None,
    random_sample_count: int,
) -> FloatArray:
    """Return each class's prevalence: a weighted geometric mean of the labels' and the pool's estimates.

    Labels that were selected by class also bias `pool_scores`, unless a random sample has corrected the
    calibration. The pool's weight therefore grows with `random_sample_count`.
    """
    positive_counts = (importance_weights * (labels == YES)).sum(axis=0)
    label_prevalence = (positive_counts + 0.5) / (importance_weights.sum(axis=0) + 1)
    if pool_scores is None:
        return label_prevalence
    pool_weight = random_sample_count / (random_sample_count + RANDOM_SAMPLE_PSEUDOCOUNT)
    pool_prevalence = (pool_scores.sum(axis=0) + 0.5) / (len(pool_scores) + 1)
    return label_prevalence ** (1 - pool_weight) * pool_prevalence**pool_weight


def compute_exclusive_thresholds(
    prevalence: FloatArray, train_labels: LabelArray, uncalibrated_mask: BoolArray
) -> FloatArray:
    """Return thresholds that sum to under 1, so that scores that sum to 1 always reach one of them.

    A rare class gets a lower threshold because macro-F1 weights its tweets more. So does a class with few
    positives in `train_labels`, because the model underestimates its scores.
    """
    positive_frequencies = (train_labels == YES).sum(axis=0) + 0.5
    prevalence, positive_frequencies = (
        np.where(uncalibrated_mask, 1 / len(prevalence), fractions)
        for fractions in (prevalence, positive_frequencies / positive_frequencies.sum())
    )
    decision_thresholds = prevalence**PREVALENCE_EXPONENT * positive_frequencies**LABEL_FRACTION_EXPONENT
    return (EXCLUSIVE_THRESHOLD_SUM * decision_thresholds / decision_thresholds.sum()).astype(np.float32)
