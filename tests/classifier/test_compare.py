from dataclasses import replace

import numpy as np
import pytest

from classifier.compare import worse
from classifier.loop import train
from classifier.problem import Settings
from tests.classifier import corpus

PROBLEM = corpus.make_problem(train_count=60, pool_count=0)


@pytest.fixture(scope="module")
def model():
    return train(PROBLEM)[0]


def test_a_clearly_worse_model_is_rejected_and_an_equal_one_is_not(model):
    shuffled_train = replace(PROBLEM.train, labels=np.random.default_rng(0).permutation(PROBLEM.train.labels))
    noise_model = train(replace(PROBLEM, train=shuffled_train))[0]
    assert worse(noise_model, model, PROBLEM).startswith(
        "On the same 60 labelled tweets, the new model's macro-F1 is 0."
    )
    assert worse(model, noise_model, PROBLEM) == ""
    assert worse(train(PROBLEM, Settings(seed=1))[0], model, PROBLEM) == ""


@pytest.mark.parametrize(
    ("false_negative_count", "ranked_last", "is_rejected"),
    [(2, True, False), (5, False, False), (5, True, True), (13, False, True)],
)
def test_a_small_f1_drop_counts_only_if_average_precision_confirms_it(
    model, false_negative_count, ranked_last, is_rejected
):
    labels = model.out_of_fold.labels
    perfect = replace(model.out_of_fold, scores=labels.astype(np.float32), predicted=labels == 1)
    false_negative_mask = (labels == 1) & (labels.any(axis=1).cumsum() <= false_negative_count)[:, None]
    scores = np.where(false_negative_mask, 0 if ranked_last else 0.1, perfect.scores)
    degraded = replace(perfect, scores=scores, predicted=perfect.predicted & ~false_negative_mask)
    candidate, live = (replace(model, out_of_fold=predictions) for predictions in (degraded, perfect))
    assert bool(worse(candidate, live, PROBLEM)) == is_rejected


def test_a_model_is_not_evaluated_on_its_training_tweets():
    shuffled_train = replace(PROBLEM.train, labels=np.random.default_rng(0).permutation(PROBLEM.train.labels))
    problem = replace(PROBLEM, train=shuffled_train)
    overfitted_model = train(problem, Settings("paper", base="tree"))[0]
    assert corpus.compute_accuracy(overfitted_model, shuffled_train) > 0.7
    assert worse(train(problem)[0], overfitted_model, problem) == ""
