import numpy as np
import pytest

from classifier.linear import calibration
from classifier.linear.solver import sigmoid


def make_calibrated_margins(count, seed):
    """Return margins that are true log-odds, and labels with a prevalence of about 0.1."""
    rng = np.random.default_rng(seed)
    margins = rng.normal(-3, 2, (count, 1))
    return margins, (rng.random((count, 1)) < sigmoid(margins)).astype(np.int8)


def compute_selected_positive_weights(select_rows):
    (margins, labels), (random_margins, random_labels) = (
        make_calibrated_margins(5000, 0),
        make_calibrated_margins(400, 1),
    )
    rows = select_rows(margins[:, 0], labels[:, 0])
    random_sample_mask = np.arange(len(rows) + 400) >= len(rows)
    labels = np.r_[labels[rows], random_labels]
    importance_weights = calibration.compute_importance_weights(
        np.r_[margins[rows], random_margins], labels, random_sample_mask
    )
    return importance_weights[~random_sample_mask & (labels[:, 0] == 1)]


def test_labels_selected_by_margin_have_unit_importance_weight():
    assert (
        compute_selected_positive_weights(lambda margins, _: np.argsort(np.abs(margins))[:400]) == 1
    ).all()


def test_labels_selected_by_class_are_reweighted_to_its_prevalence():
    def select_balanced_rows(_, labels):
        return np.r_[np.flatnonzero(labels)[:200], np.flatnonzero(labels == 0)[:200]]

    assert compute_selected_positive_weights(select_balanced_rows) == pytest.approx(0.1 / 0.5, abs=0.05)


def test_max_thresholds_predict_most_of_the_expected_positive_count():
    pool_scores = np.linspace(0, [0.1, 0.4], 1000, dtype=np.float32)
    predicted_counts = (pool_scores >= calibration.compute_max_thresholds(pool_scores)).sum(axis=0)
    assert predicted_counts == pytest.approx(0.75 * pool_scores.sum(axis=0), abs=1.1)


@pytest.mark.parametrize(("random_sample_count", "expected"), [(0, [0.5, 0.5]), (200, [0.9, 0.1])])
def test_prevalence_comes_from_the_pool_given_a_random_sample(random_sample_count, expected):
    labels, pool_scores = np.tile(np.eye(2, dtype=np.int8), (50, 1)), np.tile([0.9, 0.1], (1000, 1))
    assert calibration.estimate_class_prevalence(
        labels, np.ones((100, 2)), pool_scores, random_sample_count
    ) == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize(
    ("positive_margin", "positive_count", "expected_boundary"),
    [(15, 20, 3), (7, 20, 2.45), (3, 20, 2.1), (15, 1, 2.1)],
)
def test_an_uncalibrated_boundary_rises_with_the_margins_of_the_positives(
    positive_margin, positive_count, expected_boundary
):
    pool_margins = np.random.default_rng(0).normal(size=(50_000, 1))
    slopes, offsets = calibration.calibrate_from_pool(
        pool_margins, np.full((positive_count, 1), positive_margin), np.ones((positive_count, 1), bool)
    )
    assert -offsets / slopes == pytest.approx(expected_boundary, abs=0.05)
