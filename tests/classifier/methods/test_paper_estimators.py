import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

from classifier.features import tokenize_text
from classifier.hyperparameters import HYPERPARAMETER_GRID
from classifier.methods.paper_estimators import PaperScorer
from classifier.problem import NO, YES


@pytest.mark.parametrize("inverse_alpha", HYPERPARAMETER_GRID["logistic"])
def test_the_logistic_base_minimises_the_liblinear_objective(inverse_alpha):
    texts = ["need water", "water tanker", "road closed", "bridge closed", "need tents", "send doctors"]
    targets = np.array([1, 1, 0, 0, 0, 0])
    labels = np.where(targets, YES, NO).astype(np.int8)[:, None]

    scores = PaperScorer(texts, labels, "logistic", inverse_alpha, 0, False).predict_scores(texts)[:, 0]

    # At the minimum, w = C Xᵀ(y − p), where X includes a constant column for the penalised intercept.
    features = TfidfVectorizer(analyzer=tokenize_text).fit_transform(texts).toarray()
    expected_log_odds = inverse_alpha * (features @ features.T + 1) @ (targets - scores)
    assert np.log(scores / (1 - scores)) == pytest.approx(expected_log_odds, abs=1e-3)
