"""The standard method's model: cross-validated, calibrated logistic regression with an informative prior.

Class descriptions, source events and self-labels determine the prior mean, and human labels the likelihood. A
wrong self-label can therefore shift the weights, but is never fitted as a target.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from classifier.arrays import BoolArray, FloatArray, IntArray
from classifier.features import FeatureMatrix
from classifier.hyperparameters import (
    DEFAULT_SAMPLE_WEIGHT,
    DEFAULT_SOURCE_PRIOR_WEIGHT,
    DEFAULT_VECTOR_PRIOR_VARIANCE,
    DESCRIPTION_PRIOR_VARIANCE,
    DESCRIPTION_SAMPLE_WEIGHT,
    MAX_WEAK_NEGATIVES,
    MIN_POOL_SIZE,
    PRIOR_SLOPE,
    SOFT_TARGET_SAMPLE_WEIGHT,
    SOURCE_SAMPLE_WEIGHT,
    SOURCE_VECTOR_PRIOR_VARIANCE,
    WEAK_NEGATIVE_SAMPLE_WEIGHT,
)
from classifier.linear import calibration, solver
from classifier.linear.calibration import Calibration
from classifier.linear.prior import PriorEstimator
from classifier.linear.relevance import RelevanceFilter, fit_relevance_filter
from classifier.linear.scorer import LinearHead
from classifier.linear.stacking import LabelStacker, attenuate_correction, fit_label_stacker
from classifier.linear.training_data import TrainingData
from classifier.metrics import HeldOutPredictions, apply_thresholds
from classifier.problem import NO, UNKNOWN, YES


@dataclass(frozen=True)
class Hyperparameters:
    """The values that cross-validation selects. `Checkpoint` stores them in the order of the fields."""

    sample_weight: float = DEFAULT_SAMPLE_WEIGHT
    vector_prior_variance: float = DEFAULT_VECTOR_PRIOR_VARIANCE
    source_prior_weight: float = DEFAULT_SOURCE_PRIOR_WEIGHT


@dataclass(frozen=True, eq=False)
class PseudoLabels:
    """Unlabelled tweets with machine-assigned `targets` of shape (tweets, fits, classes)."""

    features: FeatureMatrix
    targets: NDArray


@dataclass(frozen=True, eq=False)
class FitResult:
    """A calibrated fit. `weights` is (features, fits, classes): a fit for each fold, then the final fit."""

    weights: FloatArray
    calibration: Calibration
    stacker: LabelStacker | None
    decision_thresholds: FloatArray
    out_of_fold: HeldOutPredictions


class LinearLearner:
    """Fits the model to `training_data`. With `lexical`, it uses no sentence vectors."""

    def __init__(self, training_data: TrainingData, fold_indices: IntArray, lexical: bool = False) -> None:
        self.training_data, self.fold_indices, self._is_lexical = training_data, fold_indices, lexical
        self.features = self._select_feature_blocks(training_data.features)
        self._labelled_features = self.features.select_rows(training_data.labelled_rows)
        self._stream_features = self.features.select_rows(training_data.stream_rows)
        self._background_features = self.features.select_rows(training_data.background_rows)
        self._class_count = len(training_data.description_rows)
        self._description_features = self.features.select_rows(
            training_data.description_rows
        ).sum_weighted_rows(np.eye(self._class_count))
        self._set_relevance_filter(fit_relevance_filter(training_data, self.features, fold_indices))
        # Confidence margins cost a fit, and an inactive filter rejects no tweet for them to recover.
        if self.relevance_filter.is_active:
            margins = self._compute_confidence_margins()
            self._set_relevance_filter(
                fit_relevance_filter(training_data, self.features, fold_indices, margins)
            )

    def _set_relevance_filter(self, relevance_filter: RelevanceFilter) -> None:
        training_data = self.training_data
        self.relevance_filter = relevance_filter
        self._is_exclusive = training_data.is_exclusive and not relevance_filter.is_active
        # With exclusive classes, one that has negatives but no positives is normalised like the others.
        self._uncalibrated_mask = (
            training_data.lacks_negatives if self._is_exclusive else training_data.uncalibrated_mask
        )
        self._prior_estimator = PriorEstimator(
            self._stream_features, relevance_filter.out_of_fold_relevance[training_data.stream_rows]
        )

    def _compute_confidence_margins(self) -> FloatArray:
        """Return every row's out-of-fold confidence margin, without the relevance filter."""
        fit_result, rows = self.fit(Hyperparameters()), np.arange(len(self.features))
        scoring_folds = self.training_data.get_scoring_folds(self.fold_indices)
        margins = self.features.compute_margins(fit_result.weights)[rows, scoring_folds]
        log_odds = fit_result.calibration.compute_log_odds(margins)
        return fit_result.calibration.compute_confidence_margin(log_odds)

    def fit(
        self,
        hyperparameters: Hyperparameters,
        self_labels: PseudoLabels | None = None,
        soft_targets: PseudoLabels | None = None,
    ) -> FitResult:
        """Fit and calibrate all folds and the final model.

        `self_labels` come from this model, so they only shift the prior mean. A teacher's `soft_targets`
        carry new information, so they are fitted as targets.
        """
        features, (targets, sample_weight) = self.features, self._targets_and_weights
        if soft_targets:
            features = features.concatenate_rows(self._select_feature_blocks(soft_targets.features))
            targets = np.r_[np.broadcast_to(targets, sample_weight.shape), soft_targets.targets]
            sample_weight = np.r_[
                sample_weight, np.full(soft_targets.targets.shape, SOFT_TARGET_SAMPLE_WEIGHT, np.float32)
            ]
        prior_mean = self._compute_prior_mean(hyperparameters, self_labels)
        prior_variance = self._compute_prior_variance(hyperparameters.vector_prior_variance)
        weights = solver.fit_logistic_regressions(
            features, targets, hyperparameters.sample_weight * sample_weight, prior_mean, prior_variance
        )
        return self._calibrate_weights(weights)

    def predict_relevance(self, features: FeatureMatrix) -> FloatArray:
        return solver.sigmoid(features.compute_margins(self.relevance_filter.weights))

    def _select_feature_blocks(self, features: FeatureMatrix) -> FeatureMatrix:
        return features.drop_vectors() if self._is_lexical else features

    def build_head(self, fit_result: FitResult) -> LinearHead:
        """Return the final fit and the relevance filter in the form that a model stores."""
        return self._assemble_head(fit_result.weights, fit_result.calibration, fit_result.stacker)

    def _assemble_head(
        self, weights: FloatArray, fitted_calibration: Calibration, stacker: LabelStacker | None
    ) -> LinearHead:
        return LinearHead(
            np.c_[weights[:, -1], self.relevance_filter.weights].astype(np.float16),
            fitted_calibration,
            stacker,
        )

    @cached_property
    def _targets_and_weights(self) -> tuple[BoolArray, FloatArray]:
        """Targets, (rows, 1, classes), and sample weights, (rows, fits, classes).

        UNKNOWN counts as a weak negative for a class that lacks negatives.
        """
        training_data, description_targets = self.training_data, np.eye(self._class_count, dtype=bool)
        targets = np.zeros((len(self.features), 1, self._class_count), bool)
        sample_weight = np.zeros(
            (len(self.features), training_data.fold_count + 1, self._class_count), np.float32
        )
        weak_negative_weight = (
            WEAK_NEGATIVE_SAMPLE_WEIGHT
            * training_data.lacks_negatives
            * (training_data.labels[training_data.fit_mask] == YES).any(axis=0)
        )
        targets[training_data.labelled_rows, 0] = training_data.labels == YES
        targets[training_data.description_rows, 0] = description_targets
        label_weights = np.where(training_data.labels == UNKNOWN, weak_negative_weight, 1)
        sample_weight[training_data.labelled_rows] = (
            label_weights[:, None] * training_data.build_train_mask(self.fold_indices)[..., None]
        )
        sample_weight[training_data.description_rows] = DESCRIPTION_SAMPLE_WEIGHT
        background_count = max(MAX_WEAK_NEGATIVES - len(training_data.labelled_rows), 0)
        sample_weight[training_data.background_rows[:background_count]] = weak_negative_weight
        return targets, _balance_sample_weight(targets, sample_weight)

    def _compute_prior_variance(self, vector_prior_variance: float) -> FloatArray:
        """Return prior variances, (features, 1, classes), which are larger for a description's terms."""
        prior_variance = np.where(
            self._description_features > 0, np.float32(DESCRIPTION_PRIOR_VARIANCE), np.float32(1)
        )
        prior_variance[0], prior_variance[self.features.column_blocks[-1]] = 1, vector_prior_variance
        return prior_variance[:, None]

    def _compute_prior_mean(
        self, hyperparameters: Hyperparameters, self_labels: PseudoLabels | None
    ) -> FloatArray:
        prior_mean = (
            self._prior_estimator.estimate_from_descriptions(self._description_features)
            + float(hyperparameters.source_prior_weight) * self._source_weights
        )
        prior_mean = np.repeat(prior_mean[:, None], self.training_data.fold_count + 1, axis=1)
        if self_labels:
            prior_mean += self._prior_estimator.estimate_from_self_labels(
                self._select_feature_blocks(self_labels.features), self_labels.targets
            )
        # Set the intercept so that the mean tweet has the log-odds of the weighted labels.
        targets, sample_weight = self._targets_and_weights
        positive_weight, negative_weight = (
            (sample_weight * target_mask).sum(axis=0) + 0.5 for target_mask in (targets, ~targets)
        )
        mean_margin = np.tensordot(self._prior_estimator.mean_features[1:], prior_mean[1:], 1)
        prior_mean[0] = np.log(positive_weight / negative_weight) - mean_margin
        return prior_mean

    @cached_property
    def _source_weights(self) -> FloatArray:
        """The weights fitted to the source events alone, of shape (features, classes)."""
        labels = self.training_data.source_tweets.labels[:, None]
        weights = np.zeros_like(self._description_features[:, None])
        if len(labels):
            sample_weight = SOURCE_SAMPLE_WEIGHT * _balance_sample_weight(
                labels == YES, (labels != UNKNOWN) * (labels == YES).any(axis=0)
            )
            features = self.features.select_rows(self.training_data.source_rows)
            weights = solver.fit_logistic_regressions(
                features,
                labels == YES,
                sample_weight,
                weights,
                self._compute_prior_variance(SOURCE_VECTOR_PRIOR_VARIANCE),
            )
        return weights[:, 0]

    def _calibrate_weights(self, weights: FloatArray) -> FitResult:
        """Fit the calibration, the stacker and the decision thresholds to the out-of-fold margins."""
        training_data, labels = self.training_data, self.training_data.labels
        multi_label, uncalibrated_mask = training_data.problem.multi_label, self._uncalibrated_mask
        fold_margins = self._labelled_features.compute_margins(weights)
        margins = fold_margins[training_data.labelled_rows, self.fold_indices]
        importance_weights = calibration.compute_importance_weights(
            margins, labels, training_data.validation_mask
        )
        platt_coefficients = np.array(calibration.fit_platt_scaling(margins, labels, importance_weights))
        if uncalibrated_mask.any():
            platt_coefficients = np.where(
                uncalibrated_mask,
                self._estimate_uncalibrated_coefficients(weights[:, -1], margins),
                platt_coefficients,
            )
        slopes, offsets = platt_coefficients.astype(np.float32)
        log_odds, stacker = slopes * margins + offsets, None
        min_normalizer = None if multi_label else float(not self._is_exclusive)
        confident_log_odds = calibration.compute_confident_log_odds(log_odds, labels, uncalibrated_mask)
        fitted_calibration = Calibration(
            slopes, offsets, uncalibrated_mask, min_normalizer, confident_log_odds
        )

        filter_relevance = self.relevance_filter.out_of_fold_relevance[training_data.labelled_rows]
        relevance = fitted_calibration.compute_relevance(log_odds, filter_relevance)
        if multi_label and self._class_count > 1 and (labels[:, ~uncalibrated_mask] == YES).any():
            train_mask = self.fold_indices[:, None] != np.arange(training_data.fold_count + 1)
            stacker, out_of_fold_correction = fit_label_stacker(
                log_odds, labels, importance_weights * ~uncalibrated_mask, train_mask, self.fold_indices
            )
            log_odds += attenuate_correction(out_of_fold_correction, filter_relevance)
        scores = fitted_calibration.compute_scores(log_odds, relevance)

        decision_thresholds = self._compute_decision_thresholds(
            scores, importance_weights, self._assemble_head(weights, fitted_calibration, stacker)
        )
        # Without negatives, precision would always be 1.
        imputed_labels = np.where(training_data.lacks_negatives & (labels == UNKNOWN), NO, labels)
        out_of_fold = HeldOutPredictions(
            training_data.labelled_tweets.ids,
            imputed_labels,
            scores,
            apply_thresholds(scores, decision_thresholds, multi_label),
        )
        return FitResult(weights, fitted_calibration, stacker, decision_thresholds, out_of_fold)

    def _compute_decision_thresholds(
        self, scores: FloatArray, importance_weights: FloatArray, head: LinearHead
    ) -> FloatArray:
        """Return each class's decision threshold.

        Labels selected by a queue misstate class prevalence, so the pool's scores are used too.
        """
        training_data, labels = self.training_data, self.training_data.labels
        has_pool = len(self._background_features) >= MIN_POOL_SIZE and not self.relevance_filter.is_active
        pool_scores = head.predict_scores(self._background_features) if has_pool else None
        if self._is_exclusive:
            prevalence = calibration.estimate_class_prevalence(
                labels, importance_weights, pool_scores, len(training_data.problem.validation)
            )
            return calibration.compute_exclusive_thresholds(
                prevalence, labels[training_data.fit_mask], self._uncalibrated_mask
            )
        decision_thresholds = calibration.tune_f1_thresholds(scores, labels, importance_weights)
        if pool_scores is not None:
            decision_thresholds = np.minimum(
                decision_thresholds, calibration.compute_max_thresholds(pool_scores)
            )
        return np.where(self._uncalibrated_mask, 0.5, decision_thresholds)

    def _estimate_uncalibrated_coefficients(
        self, weights: FloatArray, labelled_margins: FloatArray
    ) -> NDArray:
        """Return slopes and offsets for uncalibrated classes, from the stream without their positives."""
        training_data = self.training_data
        positive_rows = np.flatnonzero((training_data.labels[:, self._uncalibrated_mask] == YES).any(axis=1))
        stream_margins = self._stream_features.compute_margins(weights)[
            ~np.isin(training_data.stream_rows, positive_rows)
        ]
        if len(stream_margins) < MIN_POOL_SIZE or (self._is_exclusive and self._uncalibrated_mask.all()):
            return np.array([[PRIOR_SLOPE], [0]])
        return np.array(
            calibration.calibrate_from_pool(stream_margins, labelled_margins, training_data.labels == YES)
        )


def _balance_sample_weight(targets: BoolArray, sample_weight: NDArray) -> FloatArray:
    """Return `sample_weight` with positives scaled by the square root of the negative-to-positive ratio."""
    positive_weight, negative_weight = (
        (sample_weight * target_mask).sum(axis=0) + 1 for target_mask in (targets, ~targets)
    )
    class_weight = np.where(targets, np.sqrt(negative_weight / positive_weight), 1)
    return (sample_weight * class_weight).astype(np.float32)
