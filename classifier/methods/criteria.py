"""The capacity, threshold and stopping criteria of Ghosh and Desarkar (WebSci 2020)."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from classifier.arrays import BoolArray, Float64Array, FloatArray, IntArray
from classifier.metrics import PerClassMetrics

INITIAL_THRESHOLD = 0.5
MAX_THRESHOLD = 0.9999
PATIENCE = 3
EPSILONS = (math.exp(-2), math.exp(-3), math.exp(-4))


def compute_capacity(class_size: ArrayLike, tweet_count: ArrayLike) -> IntArray:
    """Return the capacity of equation 1, rounded down: k = (1 − log n_c / log n) · n_c."""
    n_c, n = np.asarray(class_size), np.maximum(tweet_count, 2)
    k = (1 - np.log(np.maximum(n_c, 1)) / np.log(n)) * n_c
    # An exact whole number, such as 5 for 10 tweets in 100, must not be lost to rounding error.
    return np.maximum(np.floor(k + 1e-9), 0).astype(np.int64)


def compute_threshold_delta(class_metrics: PerClassMetrics, iteration: int, epsilon: float) -> Float64Array:
    """Return the threshold change of equation 4: Δ = (P − R) / 2 − i · ε · F1."""
    return (class_metrics.precision - class_metrics.recall) / 2 - iteration * epsilon * class_metrics.f1


def update_thresholds(
    previous_thresholds: NDArray, class_metrics: PerClassMetrics, iteration: int, epsilon: float
) -> Float64Array:
    """Return the thresholds of equation 6. Its case for iteration 1 never exceeds 0.5, so it is constant."""
    if iteration <= 1:
        return np.full(len(previous_thresholds), INITIAL_THRESHOLD)
    delta = compute_threshold_delta(class_metrics, iteration, epsilon)
    return np.minimum(previous_thresholds - delta, MAX_THRESHOLD)


def select_most_confident(scores: FloatArray, thresholds: ArrayLike, capacities: ArrayLike) -> BoolArray:
    """Return a mask of each column's top `capacities` scores that reach `thresholds` (equation 7)."""
    selected_mask = scores >= np.asarray(thresholds)
    for column, capacity in np.ndenumerate(np.broadcast_to(capacities, scores.shape[1:])):
        rows = np.flatnonzero(selected_mask[:, *column])
        selected_mask[rows[np.argsort(-scores[rows, *column], kind="stable")[capacity:]], *column] = False
    return selected_mask


def has_plateaued(macro_f1_history: Sequence[float]) -> bool:
    """Return whether the best macro-F1 is at least PATIENCE iterations old (section 3.2)."""
    return len(macro_f1_history) - 1 - int(np.argmax(macro_f1_history)) >= PATIENCE
