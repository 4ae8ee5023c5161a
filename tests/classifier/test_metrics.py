import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from classifier import metrics

LABELS = np.array([[1, 0], [1, -1], [0, 1], [0, 0], [-1, 1], [0, 0]], np.int8)
PREDICTED = np.array([[1, 0], [0, 1], [1, 0], [0, 1], [1, 1], [0, 0]], bool)


def test_unknown_labels_are_ignored():
    class_metrics = metrics.per_class(LABELS, PREDICTED)
    assert (
        np.array([class_metrics.precision, class_metrics.recall, class_metrics.f1]).tolist()
        == [[0.5, 0.5]] * 3
    )
    assert class_metrics.support.tolist() == [2, 2]


def test_macro_f1_excludes_a_class_with_zero_support():
    assert metrics.macro_f1(np.array([[1, 0]], np.int8), np.array([[True, False]])) == 1
    assert metrics.macro_f1(LABELS[:0], PREDICTED[:0]) == 0


def test_confusions_count_none_as_the_last_class():
    assert metrics.confusions(LABELS, PREDICTED).tolist() == [[1, 0, 1], [1, 1, 0], [0, 1, 1]]


def test_the_curve_has_one_point_for_each_distinct_score():
    labels, scores = np.array([1, 0, 1, -1, 0], np.int8), np.array([0.75, 0.5, 0.5, 0.4, 0.25], np.float32)
    curve = metrics.precision_recall_curve(labels, scores)
    assert curve.thresholds.tolist() == [0.75, 0.5, 0.25]
    assert curve.precision == pytest.approx([1, 2 / 3, 0.5])
    assert curve.recall.tolist() == [0.5, 1, 1]


def test_a_bootstrap_interval_matches_the_binomial_one():
    intervals = metrics.bootstrap(np.ones((400, 1), np.int8), np.arange(400)[:, None] < 200)
    assert intervals.recall[:, 0] == pytest.approx([0.451, 0.549], abs=0.01)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(arrays(np.float32, (8, 3), elements=st.floats(0, 1, width=32)), st.floats(0.05, 0.5))
def test_lowering_a_single_label_threshold_only_moves_tweets_into_that_class(scores, lowered_threshold):
    before = metrics.apply_thresholds(scores, [0.5, 0.3, 0.4], multi_label=False)
    after = metrics.apply_thresholds(scores, [lowered_threshold, 0.3, 0.4], multi_label=False)
    assert after.sum(axis=1).max() <= 1
    assert (after[:, 0] >= before[:, 0]).all()
    assert (after[:, 1:] <= before[:, 1:]).all()
