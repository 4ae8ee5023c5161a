import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from classifier.methods import criteria
from classifier.metrics import PerClassMetrics


def make_class_metrics(precision, recall):
    p, r = np.array([precision]), np.array([recall])
    return PerClassMetrics(p, r, 2 * p * r / (p + r), np.array([1]))


@pytest.mark.parametrize(
    ("precision", "recall", "expected_delta"),
    [(0.9, 0.4, 0.1750), (0.4, 0.9, -0.3249), (0.9, 0.9, -0.1218), (0.4, 0.4, -0.0541)],
)
def test_threshold_change_reproduces_table_1(precision, recall, expected_delta):
    delta = criteria.compute_threshold_delta(make_class_metrics(precision, recall), 1, math.exp(-2))
    assert delta == pytest.approx([expected_delta], abs=1e-4)


def test_capacity_is_equation_1_rounded_down():
    assert criteria.compute_capacity([0, 1, 10, 100], 100).tolist() == [0, 1, 5, 0]
    assert criteria.compute_capacity([271, 52], 759).tolist() == [42, 21]


def test_threshold_starts_at_a_half_then_follows_equation_6():
    previous, epsilon = np.array([0.6]), 0.1
    assert criteria.update_thresholds(previous, make_class_metrics(0.9, 0.1), 1, epsilon).tolist() == [0.5]
    assert criteria.update_thresholds(previous, make_class_metrics(0.9, 0.1), 2, epsilon) == pytest.approx(
        [0.6 - 0.4 + 0.036]
    )
    assert criteria.update_thresholds(previous, make_class_metrics(0.1, 0.9), 2, epsilon).tolist() == [0.9999]


@pytest.mark.parametrize(
    ("history", "expected"),
    [
        ([0.5, 0.4, 0.4], False),
        ([0.5, 0.4, 0.45, 0.49], True),
        ([0.5, 0.5, 0.5, 0.5], True),
        ([0.5, 0.4, 0.4, 0.6], False),
        ([0.5, 0.6, 0.4, 0.5, 0.55], True),
    ],
)
def test_a_run_plateaus_after_three_iterations_without_a_new_best(history, expected):
    assert criteria.has_plateaued(history) == expected


@settings(derandomize=True, max_examples=40, deadline=None)
@given(arrays(np.float32, (12, 1), elements=st.floats(0, 1, width=32)), st.floats(0, 1), st.integers(0, 14))
def test_selection_takes_the_best_tweets_that_meet_both_criteria(scores, threshold, capacity):
    selected_mask = criteria.select_most_confident(scores, [threshold], [capacity])
    eligible = sorted(score for score in scores[:, 0].tolist() if score >= threshold)[::-1]
    assert sorted(scores[selected_mask].tolist())[::-1] == eligible[:capacity]
