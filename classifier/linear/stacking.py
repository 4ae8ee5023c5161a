"""Stacking: a second-stage model that corrects each class's log-odds from those of all classes.

A linear model cannot express a conjunction, such as "medical" and "needed" for a medical need. The second
stage is kernel logistic regression with an RBF kernel and the Nyström approximation.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from classifier.arrays import BoolArray, FloatArray, IntArray, LabelArray
from classifier.features import FeatureMatrix
from classifier.hyperparameters import (
    HALF_WEIGHT_POSITIVE_COUNT,
    LOG_ODDS_TANH_SCALE,
    MAX_LANDMARKS,
    MAX_STACKER_SAMPLE_WEIGHT,
    NYSTROM_RIDGE,
    RBF_GAMMA,
    RELEVANCE_EXPONENT,
    STACKER_TOTAL_SAMPLE_WEIGHT,
)
from classifier.linear import solver
from classifier.problem import YES
from classifier.serialization import stored_as


@stored_as("Interplay")
@dataclass(frozen=True, eq=False)
class LabelStacker:
    """`landmarks` holds the log-odds of some labelled tweets. Both arrays are (landmarks, classes)."""

    landmarks: FloatArray
    weights: FloatArray

    def predict_correction(self, log_odds: FloatArray) -> FloatArray:
        return _compute_rbf_kernel(log_odds, self.landmarks) @ self.weights


def attenuate_correction(correction: FloatArray, relevance: FloatArray) -> FloatArray:
    """Return `correction`, (tweets, classes), with positive values scaled down for low `relevance`.

    If every labelled tweet has a class, the stacker learns to raise some class whenever all scores are low.
    That is valid only for clearly relevant tweets. Negative corrections apply in full.
    """
    return np.minimum(correction, correction * relevance[:, None] ** RELEVANCE_EXPONENT)


def fit_label_stacker(
    log_odds: FloatArray,
    labels: LabelArray,
    sample_weight: NDArray,
    train_mask: BoolArray,
    fold_indices: IntArray,
) -> tuple[LabelStacker, FloatArray]:
    """Return the stacker and the out-of-fold correction of each labelled tweet.

    `train_mask` is (tweets, fits), `fold_indices` is (tweets,), and the other arrays are (tweets, classes).
    """
    positive_rows = np.flatnonzero((labels == YES).any(axis=1))
    landmarks = log_odds[positive_rows[:: len(positive_rows) // MAX_LANDMARKS + 1]]
    # On whitened Nyström features, an L2 penalty equals the kernel's RKHS penalty.
    eigenvalues, eigenvectors = np.linalg.eigh(_compute_rbf_kernel(landmarks, landmarks).astype(np.float64))
    whitening = (eigenvectors / np.sqrt(np.maximum(eigenvalues, 0) + NYSTROM_RIDGE)).astype(np.float32)
    features = FeatureMatrix.from_dense(_compute_rbf_kernel(log_odds, landmarks) @ whitening)
    prior_mean = np.zeros((1 + len(landmarks), train_mask.shape[1], labels.shape[1]), np.float32)
    prior_variance = (np.arange(len(prior_mean)) > 0).astype(np.float32)[:, None, None]
    squared_positive_counts = (labels == YES).sum(axis=0) ** 2
    class_weight = (
        min(MAX_STACKER_SAMPLE_WEIGHT, STACKER_TOTAL_SAMPLE_WEIGHT / labels.shape[1])
        * squared_positive_counts
        / (squared_positive_counts + HALF_WEIGHT_POSITIVE_COUNT**2)
    )
    sample_weight = class_weight * sample_weight[:, None] * train_mask[..., None]
    weights = solver.fit_logistic_regressions(
        features, (labels == YES)[:, None], sample_weight, prior_mean, prior_variance, log_odds[:, None]
    )
    out_of_fold_correction = features.compute_margins(weights)[np.arange(len(fold_indices)), fold_indices]
    return LabelStacker(landmarks, whitening @ weights[1:, -1]), out_of_fold_correction


def _compute_rbf_kernel(log_odds: FloatArray, landmarks: FloatArray) -> FloatArray:
    left, right = np.tanh(log_odds / LOG_ODDS_TANH_SCALE), np.tanh(landmarks / LOG_ODDS_TANH_SCALE)
    return np.exp(-RBF_GAMMA * ((left**2).sum(axis=1)[:, None] - 2 * left @ right.T + (right**2).sum(axis=1)))
