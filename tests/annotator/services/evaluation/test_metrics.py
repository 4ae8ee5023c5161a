import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from annotator.models.classes import TweetClass
from annotator.services.evaluation import thresholds
from annotator.services.evaluation.metrics import EvaluationSet
from annotator.templatetags.quality import format_difference, format_tenths
from classifier.metrics import HeldOutPredictions

WATER, SHELTER = CLASSES = [TweetClass(id=1, name="water"), TweetClass(id=2, name="shelter")]
CELL = st.tuples(st.sampled_from([1, 0, -1]), st.sampled_from([0.1, 0.4, 0.6, 0.9]))


def build_evaluation_set(rows):
    """Return a set with threshold 0.5. Each of `rows` has a (label, score) pair for water and for shelter."""
    cells = np.array(rows, np.float32).reshape(-1, 2, 2)
    labels, scores = cells[..., 0].astype(np.int8), cells[..., 1]
    return EvaluationSet(
        CLASSES, HeldOutPredictions(np.arange(len(rows)) + 100, labels, scores, scores >= 0.5)
    )


def test_metrics_count_known_labels_only():
    evaluation_set = build_evaluation_set(
        [
            [(1, 0.875), (0, 0.1)],
            [(1, 0.25), (0, 0.8)],
            [(0, 0.625), (0, 0.1)],
            [(-1, 0.9), (1, 0.9)],
            [(1, 0.75), (0, 0.1)],
        ]
    )
    water = evaluation_set.get_class_metrics(WATER)

    assert (
        water.support,
        water.true_positive_count,
        water.false_negative_count,
        water.false_positive_count,
        water.has_low_support,
    ) == (3, 2, 1, 1, True)
    assert (water.recall.value, water.precision.value) == pytest.approx((2 / 3, 2 / 3))
    assert evaluation_set.compute_precision_recall_curve(WATER) == [
        (0.875, 1, 1 / 3),
        (0.75, 1, 2 / 3),
        (0.25, 0.75, 1),
    ]
    assert (
        evaluation_set.get_confused_group_ids(WATER, SHELTER),
        evaluation_set.get_confused_group_ids(None, WATER),
    ) == ([101], [102])


def test_intervals_narrow_with_more_tweets():
    rows = [[(1, 0.9), (0, 0.1)], [(1, 0.1), (1, 0.9)]]

    small_sample, large_sample = (
        build_evaluation_set(rows * repeat_count).get_class_metrics(WATER).recall for repeat_count in (5, 200)
    )

    assert small_sample.low < large_sample.low < 0.5 < large_sample.high < small_sample.high
    assert (large_sample.low, large_sample.high) == pytest.approx((0.45, 0.55), abs=0.01)


@settings(max_examples=40)
@given(st.lists(st.tuples(CELL, CELL), max_size=12))
def test_each_confusion_cell_lists_as_many_groups_as_its_count(rows):
    evaluation_set = build_evaluation_set(rows)

    for true_class, counts in zip([*CLASSES, None], evaluation_set.compute_confusion_matrix(), strict=True):
        for predicted_class, count in zip([*CLASSES, None], counts, strict=True):
            assert len(evaluation_set.get_confused_group_ids(true_class, predicted_class)) == (
                count if true_class != predicted_class else 0
            )


@given(st.floats(0.0078125, 1, width=32))
def test_a_rounded_threshold_does_not_exceed_its_score(score):
    assert score - 0.0011 <= thresholds.round_down_threshold(score)
    assert np.float32(thresholds.round_down_threshold(score)) <= np.float32(score)


def test_formatted_fractions_never_round_to_none_or_all():
    assert [format_tenths(fraction) for fraction in (0, 0.01, 0.65, 0.96, 1)] == [
        "none",
        "under 1 in 10",
        "7 in 10",
        "over 9 in 10",
        "all",
    ]
    assert [format_difference(count, 5) for count in (2, 5, 1205)] == [
        "3 fewer",
        "just as many",
        "1,200 more",
    ]
