import numpy as np
import pytest
from sklearn.linear_model import Ridge

from detector.corpus import PreparedCorpus
from tests.detector.corpora import make_corpus


def test_ridge_agrees_with_scikit_learn():
    corpus = PreparedCorpus.from_corpus(make_corpus())
    space, targets, weights = corpus.space, corpus.class_masks[:, 0], 1.0 + corpus.labelled_mask
    features = np.hstack([space.embeddings, space.tfidf.toarray()])
    expected = Ridge(2, fit_intercept=False).fit(features, targets, weights).coef_
    assert space.fit_ridge(targets, weights, penalty=2, iteration_count=40) == pytest.approx(
        expected, abs=1e-3
    )
