import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from classifier import serialization
from classifier.encoder import DEFAULT_ENCODER, load_encoder
from classifier.loop import train
from classifier.model import DamagedModel, Model
from classifier.problem import Problem
from tests.classifier import corpus

PROBLEM = corpus.make_problem(train_count=60, pool_count=0)
TEST_TWEETS = corpus.make_tweets(40, 9)


@pytest.fixture(scope="module")
def model():
    return train(PROBLEM)[0]


def test_a_saved_model_gives_the_same_scores(model, tmp_path):
    model.save(tmp_path / "model.npz")
    loaded = Model.load(tmp_path / "model.npz")
    assert (loaded.class_ids, loaded.class_names) == ((7, 8, 9), ("water", "medical", "shelter"))
    for vectors in (TEST_TWEETS.vectors, None):
        assert (loaded.scores(TEST_TWEETS.texts, vectors) == model.scores(TEST_TWEETS.texts, vectors)).all()


def test_scoring_needs_no_scikit_learn(model, tmp_path):
    model.save(tmp_path / "model.npz")
    script = (
        "import sys; from classifier.model import Model; "
        "print(Model.load(sys.argv[1]).predict(['clinic nurse']), 'sklearn' in sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", script, tmp_path / "model.npz"], text=True)
    assert output == "[['medical']] False\n"


@pytest.mark.parametrize(
    "corrupt_bytes",
    [lambda data: b"", lambda data: data[:-100], lambda data: data[:900] + bytes(50) + data[950:], bytes.hex],
)
def test_a_damaged_file_is_rejected(model, corrupt_bytes):
    damaged = corrupt_bytes(model.to_bytes())
    with pytest.raises(DamagedModel, match="damaged"):
        Model.from_bytes(damaged.encode() if isinstance(damaged, str) else damaged)


def test_a_newer_file_is_rejected(model, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(serialization, "FORMAT_VERSION", serialization.FORMAT_VERSION + 1)
        data = model.to_bytes()
    with pytest.raises(DamagedModel, match="newer version"):
        Model.from_bytes(data)


def test_tweets_without_vectors_are_scored_by_their_words(model):
    assert (model.decide(model.scores(TEST_TWEETS.texts, None), lexical=True) == TEST_TWEETS.labels).all()
    assert model.scores([]).shape == (0, 3)


def test_a_moved_threshold_applies_to_lexical_scores_and_leaves_the_other_classes(model):
    tuned = replace(
        model,
        decision_thresholds=np.float32([0.5, 0.5, 0.5]),
        lexical_decision_thresholds=np.float32([0.3, 0.3, 0.3]),
    )
    assert tuned.decide(np.float32([[0.4, 0.4, 0.2]]), [0.9, 0.5, 0.1], lexical=True).tolist() == [[0, 1, 1]]


@pytest.mark.parametrize("lexical", [False, True])
def test_a_raised_single_label_threshold_takes_only_the_tweets_scored_below_it(model, lexical):
    thresholds = np.float32([0.05, 0.05, 0.3])
    single_label_model = replace(
        model, multi_label=False, decision_thresholds=thresholds, lexical_decision_thresholds=thresholds
    )
    scores = np.float32([[0.85, 0.15, 0], [0.45, 0.15, 0], [0.45, 0.01, 0], [0, 0.3, 0.7]])
    assert single_label_model.decide(scores, lexical=lexical).argmax(axis=1).tolist() == [0, 0, 0, 1]
    raised = single_label_model.decide(scores, [0.5, 0.05, 0.3], lexical)
    assert raised.tolist() == [[1, 0, 0], [0, 1, 0], [0, 0, 0], [0, 1, 0]]
    assert single_label_model.decide(scores, [0.05, 0.05, 0.1], lexical).argmax(axis=1).tolist() == [
        0,
        0,
        0,
        2,
    ]


def test_explanations_are_the_highest_weighted_words_of_the_tweet(model):
    assert model.explain("Our TANKER is near the clinic") == [["tanker"], ["clinic"], []]
    assert model.explain_all(["", "clinic", "tanker clinic"]) == [
        [[], [], []],
        [[], ["clinic"], []],
        [["tanker"], ["clinic"], []],
    ]
    assert model.explain("") == [[], [], []]
    assert len(set(model.telling_terms(1, 5)) & {"medical", *corpus.TOPIC_WORDS["medical"]}) == 5


def test_explanations_exclude_stop_words():
    labelled = corpus.make_labelled(
        ["we have been thirsty"] * 6 + ["guitar concert"] * 6, [[1]] * 6 + [[0]] * 6
    )
    empty_split = labelled.take(np.arange(0))
    model = train(Problem(corpus.make_classes("thirsty"), True, labelled, empty_split, empty_split))[0]
    assert model.telling_terms(0) == model.explain("We have been thirsty")[0] == ["thirsty"]


@pytest.fixture(scope="module")
def encoder_model():
    def encode_split(split):
        return replace(split, vectors=load_encoder().encode(split.texts))

    problem = corpus.map_splits(
        corpus.make_problem(12, 0, 0, multi_label=False, class_cycle=(0, 1, 2)), encode_split
    )
    return train(replace(problem, classes=encode_split(problem.classes), encoder=DEFAULT_ENCODER))[0]


def test_predict_generalises_to_unseen_words_through_the_real_encoder(encoder_model):
    assert encoder_model.predict(["dehydration", "surgeon"]) == [["water"], ["medical"]]


def test_scores_use_the_encoder_unless_vectors_is_none(encoder_model):
    texts = ["dehydration", "surgeon"]
    scores = encoder_model.scores(texts)
    assert (scores == encoder_model.scores(texts, load_encoder().encode(texts))).all()
    assert not np.allclose(scores, encoder_model.scores(texts, None), atol=0.05)
    assert encoder_model.decide(scores).argmax(axis=1).tolist() == [0, 1]


def test_a_model_with_vectors_from_an_unnamed_encoder_warns_that_it_is_lexical(model):
    with pytest.warns(UserWarning, match="Problem.encoder was empty"):
        assert model.predict(["clinic nurse"]) == [["medical"]]
    with pytest.warns(UserWarning, match="Problem.encoder was empty"):
        assert (model.scores(["clinic nurse"]) == model.scores(["clinic nurse"], None)).all()


@pytest.mark.parametrize("method_name", ["predict", "scores", "explain_all"])
def test_methods_read_a_filtered_series_by_position_and_reject_one_string(encoder_model, method_name):
    method = getattr(encoder_model, method_name)
    texts = pd.Series(["tents", "clinic nurse", "tanker"]).iloc[[2, 1]]
    np.testing.assert_equal(method(texts), method(["tanker", "clinic nurse"]))
    with pytest.raises(ValueError, match="not one string"):
        method("clinic nurse")


def test_scores_reject_vectors_of_other_texts(model):
    with pytest.raises(ValueError, match=r"vectors must have shape \(1, dimension\)"):
        model.scores(["tanker"], TEST_TWEETS.vectors)
