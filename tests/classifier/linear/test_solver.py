import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from classifier.features import FeatureMatrix, TokenizedTexts, Vocabulary
from classifier.linear import solver
from tests.classifier import corpus


def test_each_regression_agrees_with_scikit_learn():
    tweets = corpus.make_tweets(40, 1)
    tokenized = TokenizedTexts.from_texts(tweets.texts)
    features = Vocabulary.from_tokenized_texts(tokenized, 40).build_features(tokenized, tweets.vectors)
    matrix = features.sum_weighted_rows(np.eye(40)).T
    sample_weight = np.random.default_rng(0).choice([0, 0.5, 2], size=(40, 2, 3))
    prior_mean = np.zeros((matrix.shape[1], 2, 3), np.float32)

    weights = solver.fit_logistic_regressions(
        features, tweets.labels[:, None], sample_weight, prior_mean, prior_mean + 1
    )

    for fit_index, class_index in np.ndindex(2, 3):
        reference = LogisticRegression(fit_intercept=False, tol=1e-8)
        reference.fit(matrix, tweets.labels[:, class_index], sample_weight[:, fit_index, class_index])
        assert weights[:, fit_index, class_index] == pytest.approx(reference.coef_[0], abs=0.01)


def fit_dense_regressions(matrix, targets, sample_weight):
    prior_mean = np.zeros((1 + matrix.shape[1], *sample_weight.shape[1:]), np.float32)
    features = FeatureMatrix.from_dense(matrix.astype(np.float32))
    return solver.fit_logistic_regressions(features, targets, sample_weight, prior_mean, prior_mean + 1)


def test_converged_regressions_and_those_without_samples_log_no_warning(caplog):
    matrix = np.random.default_rng(0).normal(size=(50, 4))
    sample_weight = np.tile([1.0, 0.0], (50, 1, 1))
    weights = fit_dense_regressions(matrix, matrix[:, None, :2] > 0, sample_weight)
    assert weights[1, 0, 0] > 1
    assert not weights[..., 1].any()
    assert caplog.messages == []


def test_a_regression_that_stops_far_from_its_optimum_logs_a_warning(caplog, monkeypatch):
    monkeypatch.setattr(solver, "SOLVER_ITERATIONS", 2)
    # The first step fits the large-scale feature, and leaves the small-scale one's gradient as it was.
    matrix = np.array([[100, 1], [-100, 1], [100, -1], [-100, -1]])
    targets = np.array([[0.91, 0.6], [0.9, 0.4], [0.1, 0.6], [0.09, 0.4]])[:, None]
    fit_dense_regressions(matrix, targets, np.ones((4, 1, 2)))
    (record,) = caplog.records
    assert record.levelname == "WARNING"
    assert record.getMessage().startswith("1 of 2 logistic regressions did not converge in 2 iterations")
