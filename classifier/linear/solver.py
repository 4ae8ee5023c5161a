"""A batched solver for logistic regressions that share a feature matrix: one for each class and fit."""

import logging

import numpy as np
from numpy.typing import NDArray

from classifier.arrays import FloatArray
from classifier.features import FeatureMatrix
from classifier.hyperparameters import (
    LINE_SEARCH_ITERATIONS,
    NEWTON_DAMPING,
    RELATIVE_GRADIENT_TOLERANCE,
    SOLVER_ITERATIONS,
)

logger = logging.getLogger(__name__)


def sigmoid(margins: NDArray) -> NDArray:
    return 0.5 + 0.5 * np.tanh(0.5 * margins)


def fit_logistic_regressions(
    features: FeatureMatrix,
    targets: NDArray,
    sample_weight: NDArray,
    prior_mean: FloatArray,
    prior_variance: FloatArray,
    offsets: FloatArray | None = None,
) -> FloatArray:
    """Return the weights w, of shape (features, fits, classes), that minimise the penalised log loss.

    The objective is Σ sample_weight · log_loss(targets, offsets + Xw) + ½ Σ (w − prior_mean)² /
    prior_variance. `sample_weight` is (tweets, fits, classes) and `prior_mean` is (features, fits, classes);
    the other arrays broadcast to those.

    Each regression takes SOLVER_ITERATIONS steps of nonlinear conjugate gradients (Polak–Ribière). w −
    prior_mean is held in dual form, so one pass over the features serves all regressions. A warning is logged
    if any of them has not converged.
    """
    rows = np.flatnonzero(sample_weight.any(axis=(1, 2)))
    targets, sample_weight = targets[rows].astype(np.float32), sample_weight[rows].astype(np.float32)
    features, columns = features.select_rows(rows).drop_empty_columns()
    prior_variance = prior_variance[columns]
    margins = features.compute_margins(prior_mean[columns]) + (0 if offsets is None else offsets[rows])
    dual_coef, direction, margin_direction, previous_gradient = (
        np.zeros_like(sample_weight) for _ in range(4)
    )
    previous_squared_norm = np.ones(sample_weight.shape[1:], np.float32)
    squared_norms = []
    for _ in range(SOLVER_ITERATIONS):
        scores = sigmoid(margins)
        gradient = sample_weight * (scores - targets) + dual_coef
        kernel_gradient = features.compute_margins(prior_variance * features.sum_weighted_rows(gradient))
        squared_norm = _compute_column_dots(gradient, kernel_gradient)
        squared_norms.append(squared_norm)
        gradient_overlap = _compute_column_dots(previous_gradient, kernel_gradient)
        beta = np.maximum(squared_norm - gradient_overlap, 0) / previous_squared_norm
        direction = beta * direction - gradient
        margin_direction = beta * margin_direction - kernel_gradient
        step_size = _search_step_size(
            margins,
            margin_direction,
            targets,
            sample_weight,
            _compute_column_dots(dual_coef, margin_direction),
            _compute_column_dots(direction, margin_direction),
        )
        dual_coef += step_size * direction
        margins += step_size * margin_direction
        previous_gradient, previous_squared_norm = gradient, np.maximum(squared_norm, 1e-12)
    _check_convergence(squared_norms[0], np.abs(squared_norms).min(axis=0))
    weights = prior_mean.copy()
    weights[columns] += prior_variance * features.sum_weighted_rows(dual_coef)
    return weights


def _check_convergence(initial_squared_norm: FloatArray, min_squared_norm: FloatArray) -> None:
    """Log a warning if any regression's relative gradient norm exceeds the tolerance or is NaN.

    The arguments, (fits, classes), are the first and the smallest squared norm over the iterations. The norm
    oscillates under conjugate gradients, but the objective decreases and is strongly convex, so the smallest
    norm bounds the final suboptimality.
    """
    relative_norms = np.sqrt(min_squared_norm / initial_squared_norm.clip(min=1e-12))
    converged_mask = relative_norms <= RELATIVE_GRADIENT_TOLERANCE
    if not converged_mask.all():
        logger.warning(
            "%d of %d logistic regressions did not converge in %d iterations: "
            "the largest relative gradient norm is %.2g, and the tolerance is %g.",
            np.count_nonzero(~converged_mask),
            converged_mask.size,
            SOLVER_ITERATIONS,
            relative_norms.max(),
            RELATIVE_GRADIENT_TOLERANCE,
        )


def _search_step_size(
    margins: FloatArray,
    margin_direction: FloatArray,
    targets: FloatArray,
    sample_weight: FloatArray,
    penalty_slope: FloatArray,
    penalty_curvature: FloatArray,
) -> FloatArray:
    """Return each regression's step size, by a damped Newton line search along `margin_direction`.

    `penalty_slope` and `penalty_curvature` are the penalty's first and second derivatives at step size 0.
    """
    step_size = np.zeros_like(penalty_slope)
    weighted_direction = sample_weight * margin_direction
    for _ in range(LINE_SEARCH_ITERATIONS):
        scores = sigmoid(margins + step_size * margin_direction)
        first_derivative = (
            _compute_column_dots(weighted_direction, scores - targets)
            + penalty_slope
            + step_size * penalty_curvature
        )
        # Where the loss is nearly linear, an undamped Newton step would overshoot without bound.
        curvature = scores * (1 - scores) + NEWTON_DAMPING * np.abs(scores - targets)
        loss_curvature = _compute_column_dots(weighted_direction * margin_direction, curvature)
        second_derivative = loss_curvature + penalty_curvature
        step_size -= first_derivative / np.maximum(second_derivative, 1e-12)
    return step_size


def _compute_column_dots(left: FloatArray, right: FloatArray) -> FloatArray:
    return np.einsum("i...,i...->...", left, right)
