import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline

from classifier.estimator import LabelledSplit, TweetClassifier
from tests.classifier import corpus

TWEETS = corpus.make_tweets(48, 1, class_cycle=(0, 1, 2))
TEXTS = TWEETS.texts
CLASSES = [corpus.CLASS_NAMES[index] for index in TWEETS.labels.argmax(axis=1)]
LABELLED_COUNT = 30
Y = CLASSES[:LABELLED_COUNT] + [-1] * (len(TEXTS) - LABELLED_COUNT)
# The index is reversed and has gaps, as after sorting and filtering.
TABLE = pd.DataFrame({"text": TEXTS, "label": Y}, index=np.arange(len(TEXTS))[::-1] * 2 + 1)


@pytest.fixture(scope="module")
def estimator():
    return TweetClassifier(encoder=None).fit(TEXTS, Y)


def test_unlabelled_rows_are_self_labelled_and_are_not_a_class(estimator):
    assert estimator.classes_.tolist() == ["medical", "shelter", "water"]
    assert estimator.state_.get_self_labels()
    assert estimator.predict(TEXTS).tolist() == CLASSES


def test_probabilities_sum_to_one_in_the_order_of_classes(estimator):
    probabilities = estimator.predict_proba([*TEXTS, "", "guitar concert"])
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert estimator.classes_[probabilities[:-2].argmax(axis=1)].tolist() == CLASSES
    assert (estimator.predict([]).shape, estimator.predict_proba([]).shape) == ((0,), (0, 3))


def test_a_clone_fitted_to_series_and_a_pickled_copy_give_the_same_probabilities(estimator):
    unfitted = clone(estimator)
    assert is_classifier(unfitted)
    with pytest.raises(NotFittedError):
        unfitted.predict(TEXTS)
    for copy in (unfitted.fit(TABLE.text, TABLE.label), pickle.loads(pickle.dumps(estimator))):
        assert (copy.predict_proba(TABLE.text) == estimator.predict_proba(TEXTS)).all()


def test_score_ignores_unlabelled_rows_and_counts_an_unseen_class_as_wrong(estimator):
    y = ["water", "roads", -1, "water"]
    assert estimator.score(TEXTS[:4], y) == pytest.approx(2 / 3)
    assert estimator.score(TEXTS[:4], y, sample_weight=[1, 2, 50, 1]) == 0.5
    with pytest.raises(ValueError, match="no labelled row"):
        estimator.score(TEXTS[:1], [-1])
    with pytest.raises(ValueError, match="does not match"):
        estimator.score(TEXTS, TWEETS.labels)


def test_a_multi_label_table_gives_an_indicator_matrix():
    tweets = corpus.make_tweets(48, 1)
    y = pd.DataFrame(tweets.labels, columns=corpus.CLASS_NAMES)
    y.iloc[40:], y.iloc[:4, 2] = -1, -1
    estimator = TweetClassifier(encoder=None).fit(tweets.texts, y)
    assert estimator.classes_.tolist() == corpus.CLASS_NAMES
    texts = ["thirsty drinking water tanker, injured doctor nurse clinic", "guitar concert"]
    assert estimator.predict(texts).tolist() == [[1, 1, 0], [0, 0, 0]]
    assert estimator.score(tweets.texts, y) == 1
    assert estimator.score(texts, [[1, -1, 0], [0, 0, 1]]) == 0.5
    with pytest.raises(ValueError, match="does not match"):
        estimator.score(tweets.texts, y[["shelter", "medical", "water"]])


def test_descriptions_define_classes_that_have_no_label():
    descriptions = pd.Series({4: "drinking water is needed", 2: "doctors or medicines are needed"})
    estimator = TweetClassifier(descriptions).fit(["The wells are dry", "Send a nurse"], [-1, -1])
    assert estimator.predict(["dehydration and thirst", "surgeon"]).tolist() == [4, 2]
    assert estimator.model_.predict(["surgeon"]) == [["2"]]


def test_cross_validation_scores_only_the_labelled_rows():
    estimator, y = TweetClassifier(encoder=None), np.r_[TWEETS.labels.argmax(axis=1)[:-6], [-1] * 6]
    assert cross_val_score(estimator, TEXTS, y, cv=2).tolist() == [1, 1]


def test_grid_search_tunes_a_pipeline_over_a_data_frame():
    pipeline = make_pipeline(
        ColumnTransformer([("text", "passthrough", ["text"])]), TweetClassifier(encoder=None, base="logistic")
    )
    search = GridSearchCV(
        pipeline,
        {"tweetclassifier__method": ["standard", "paper"]},
        scoring={"f1": "f1_macro", "log_loss": "neg_log_loss"},
        refit="f1",
        cv=LabelledSplit(2),
        error_score="raise",
    ).fit(TABLE.assign(author="unused"), TABLE.label)
    assert search.best_score_ == 1
    assert len(set(search.cv_results_["mean_test_log_loss"])) == 2
    assert search.predict(TABLE.assign(author="unused")).tolist() == CLASSES


def test_cross_val_predict_returns_a_probability_for_each_label():
    probabilities = cross_val_predict(
        TweetClassifier(encoder=None), TEXTS, TWEETS.labels, cv=2, method="predict_proba"
    )
    assert ((probabilities > 0.5) == TWEETS.labels).all()


def test_labelled_split_tests_each_fully_labelled_row_once_and_trains_on_all_others():
    y, groups = [[1, 0], [-1, -1], [0, 1], [1, -1], [0, 0]], ["a", "b", "c", "d", "a"]
    splitter = LabelledSplit(LeaveOneGroupOut())
    splits = [(train.tolist(), test.tolist()) for train, test in splitter.split(TEXTS[:5], y, groups)]
    assert splits == [([1, 2, 3], [0, 4]), ([0, 1, 3, 4], [2])]
    assert (splitter.get_n_splits(TEXTS[:5], y, groups), LabelledSplit().get_n_splits()) == (2, 5)
    with pytest.raises(ValueError, match="no fully labelled row"):
        next(splitter.split(TEXTS[:1], [-1]))


@pytest.mark.parametrize(
    ("parameters", "texts", "y", "message"),
    [
        ({}, "ab", [0, 1], "X must be a sequence of strings"),
        ({}, TEXTS[:2], [1, -1], "At least 2 classes are required"),
        ({}, [], [], "At least 2 classes are required"),
        ({"method": "magic"}, TEXTS, Y, "The method must be one of"),
        ({"class_descriptions": ["wells", "tents"]}, TEXTS, Y, "must map each class"),
        ({"class_descriptions": {"watr": "", "medical": "", "shelter": ""}}, TEXTS, Y, r"\['water'\]"),
    ],
)
def test_fit_rejects_invalid_input_with_the_cause(parameters, texts, y, message):
    with pytest.raises(ValueError, match=message):
        TweetClassifier(encoder=None, **parameters).fit(texts, y)
