"""A filter that rejects irrelevant tweets when the labelled set has too few examples of them."""

from dataclasses import dataclass

import numpy as np

from classifier.arrays import FloatArray, IntArray
from classifier.features import FeatureMatrix
from classifier.hyperparameters import (
    CONFIDENT_SAMPLE_WEIGHT,
    FILTER_SAMPLE_WEIGHT,
    FILTER_SLOPE,
    MAX_FALSE_REJECTION_RATE,
    MAX_NO_CLASS_FRACTION,
    MIN_CONFIDENT_FRACTION,
    MIN_FILTER_TWEETS,
    MIN_IRRELEVANCE_MARGIN,
    MIN_OOD_FRACTION,
    OOD_TEST_QUANTILE,
)
from classifier.linear import solver
from classifier.linear.training_data import TrainingData
from classifier.problem import YES

_INACTIVE_FILTER_LOG_ODDS = 20


@dataclass(frozen=True, eq=False)
class RelevanceFilter:
    """`weights`, (features,), give the log-odds of relevance. `out_of_fold_relevance` is (rows,)."""

    weights: FloatArray
    out_of_fold_relevance: FloatArray
    is_active: bool


def fit_relevance_filter(
    training_data: TrainingData,
    features: FeatureMatrix,
    fold_indices: IntArray,
    confidence_margin: FloatArray | None = None,
) -> RelevanceFilter:
    """Fit a logistic regression of tweets that have a class against the background sample.

    The boundary passes nearly all of the former. The filter is inactive unless most of the background is out
    of distribution. A stream whose vocabulary has drifted is out of distribution too, and only the class
    models can tell it from irrelevant tweets. Given their `confidence_margin` for each row, confident tweets
    become positive examples, and the filter passes the fraction of the stream that they imply.
    """
    feature_count = features.column_blocks[-1].stop
    fit_count = training_data.fold_count + 1
    background_rows = training_data.background_rows
    weights = np.zeros(feature_count, np.float32)
    weights[0] = _INACTIVE_FILTER_LOG_ODDS
    inactive_filter = RelevanceFilter(weights, np.ones(len(features), np.float32), is_active=False)
    relevant_rows = np.flatnonzero(
        (training_data.labels[:, ~training_data.uncalibrated_mask] == YES).any(axis=1)
    )
    if (
        min(len(relevant_rows), len(background_rows)) < MIN_FILTER_TWEETS
        or training_data.no_class_mask.mean() > MAX_NO_CLASS_FRACTION
    ):
        return inactive_filter
    confidence_margin = np.full(len(features), -np.inf) if confidence_margin is None else confidence_margin
    confident_rows = background_rows[confidence_margin[background_rows] > 0]
    low_confidence_rows = background_rows[confidence_margin[background_rows] < -MIN_IRRELEVANCE_MARGIN]
    # Assume that the confident fraction of relevant tweets is the same in the stream and the labelled set.
    confident_fraction = max(float(np.mean(confidence_margin[relevant_rows] > 0)), MIN_CONFIDENT_FRACTION)
    ood_fraction = 1 - len(confident_rows) / len(background_rows) / confident_fraction
    if ood_fraction < MIN_OOD_FRACTION or len(low_confidence_rows) < MIN_FILTER_TWEETS:
        return inactive_filter

    irrelevant_rows = np.r_[low_confidence_rows, np.flatnonzero(training_data.no_class_mask)]
    scoring_folds = training_data.get_scoring_folds(fold_indices)
    sample_weight = np.zeros((len(features), fit_count), np.float32)
    sample_weight[irrelevant_rows] = FILTER_SAMPLE_WEIGHT * len(relevant_rows) / len(irrelevant_rows)
    sample_weight[relevant_rows] = sample_weight[training_data.description_rows] = FILTER_SAMPLE_WEIGHT
    sample_weight[confident_rows] = (
        CONFIDENT_SAMPLE_WEIGHT * len(relevant_rows) / max(len(confident_rows), len(relevant_rows))
    )
    sample_weight[training_data.labelled_rows] *= training_data.build_train_mask(fold_indices)
    sample_weight[background_rows, scoring_folds[background_rows]] = 0
    targets = ~np.isin(np.arange(len(features)), irrelevant_rows)[:, None, None]
    prior_mean = np.zeros((feature_count, fit_count, 1), np.float32)
    fold_weights = solver.fit_logistic_regressions(
        features, targets, sample_weight[..., None], prior_mean, np.ones_like(prior_mean)
    )[..., 0]
    margins = features.compute_margins(fold_weights)[np.arange(len(features)), scoring_folds]

    # An in-distribution stream would have a fraction OOD_TEST_QUANTILE of its margins below this quantile.
    lower_quantile = np.quantile(margins[relevant_rows], OOD_TEST_QUANTILE)
    lower_tail_fraction = np.mean(margins[background_rows] < lower_quantile)
    if (lower_tail_fraction - OOD_TEST_QUANTILE) / (1 - OOD_TEST_QUANTILE) < MIN_OOD_FRACTION:
        return inactive_filter
    boundary = min(
        np.quantile(margins[relevant_rows], MAX_FALSE_REJECTION_RATE),
        np.quantile(margins[background_rows], ood_fraction),
    )
    weights = FILTER_SLOPE * fold_weights[:, -1]
    weights[0] -= FILTER_SLOPE * boundary
    return RelevanceFilter(
        weights, solver.sigmoid(FILTER_SLOPE * (margins - boundary)).astype(np.float32), is_active=True
    )
