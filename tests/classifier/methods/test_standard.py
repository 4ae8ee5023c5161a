from dataclasses import replace

import numpy as np
import pytest

from classifier.encoder import load_encoder
from classifier.loop import train
from classifier.metrics import per_class
from classifier.problem import NO, UNKNOWN, YES, Problem, Settings, concatenate_labelled, concatenate_tweets
from tests.builders import PHRASES, TOWNS
from tests.classifier import corpus

CLASS_NAMES = [topic for topic in PHRASES if topic != "none"]
TEST_TWEETS = corpus.make_tweets(120, 9)
RELEVANT_TWEETS = corpus.make_tweets(90, 9, class_cycle=(0, 1, 2))


@pytest.mark.parametrize("multi_label", [True, False])
def test_it_learns_classes_and_none(multi_label):
    model, state = train(corpus.make_problem(96, multi_label=multi_label))
    assert corpus.compute_accuracy(model, TEST_TWEETS) > 0.98
    assert state.iterations[0].cross_validated


def test_descriptions_and_the_pool_are_enough_to_start():
    model, state = train(corpus.make_problem(train_count=0, multi_label=False, class_cycle=(0, 1, 2)))
    assert corpus.compute_accuracy(model, RELEVANT_TWEETS) > 0.85
    assert (state.best_iteration, state.stop_reason) == (3, "too_few_labels")


def test_self_labels_extend_the_vocabulary():
    problem = corpus.drop_vectors(
        corpus.make_problem(train_count=0, multi_label=False, class_cycle=(0, 1, 2))
    )
    model, state = train(problem)
    class_names = corpus.predict_lexical_classes(model, ["tanker", "insulin", "tarpaulin"])
    assert class_names == [["water"], ["medical"], ["shelter"]]
    assert state.iterations[-1].vocabulary_size > state.iterations[0].vocabulary_size


def test_irrelevant_tweets_are_rejected_without_labelled_examples():
    stream = corpus.make_tweets(400, 3, class_cycle=(0, 1, 2, *[corpus.NO_CLASS] * 17))
    model = train(replace(corpus.make_problem(60, multi_label=False, class_cycle=(0, 1, 2)), pool=stream))[0]
    assert not corpus.predict_labels(model, corpus.make_tweets(30, 8, class_cycle=(corpus.NO_CLASS,))).any()
    assert corpus.compute_accuracy(model, RELEVANT_TWEETS) > 0.9


def make_encoded_tweets(towns, topics, first_id):
    examples = [
        (phrase.format(town), topic) for topic in topics for phrase in PHRASES[topic] for town in towns
    ]
    texts, labels = (
        [text for text, _ in examples],
        [[topic == name for name in CLASS_NAMES] for _, topic in examples],
    )
    return replace(corpus.make_labelled(texts, labels, first_id), vectors=load_encoder().encode(texts))


@pytest.mark.parametrize(
    ("multi_label", "labelled_topics", "extra_town_count"),
    [
        (True, list(PHRASES), 0),
        (True, CLASS_NAMES, 0),
        (False, CLASS_NAMES, 0),
        (True, CLASS_NAMES, 40),
        (False, CLASS_NAMES, 40),
    ],
)
def test_requests_from_new_places_are_not_rejected_as_irrelevant(
    multi_label, labelled_topics, extra_town_count
):
    labelled, drifted_tweets = (
        make_encoded_tweets(TOWNS[:4], labelled_topics, 0),
        make_encoded_tweets(TOWNS[4:], CLASS_NAMES, 100),
    )
    irrelevant_tweets = make_encoded_tweets(
        [*TOWNS[4:], *(f"{a}{b}ton" for a in "BCDFGHMNPW" for b in "aeio")][: 4 + extra_town_count],
        ["none"],
        200,
    )
    classes = replace(corpus.make_classes(*CLASS_NAMES), vectors=load_encoder().encode(CLASS_NAMES))
    model, state = train(
        Problem(
            classes,
            multi_label,
            labelled,
            labelled.take(np.arange(0)),
            concatenate_tweets(drifted_tweets, irrelevant_tweets),
        )
    )
    for requests in (drifted_tweets, make_encoded_tweets(["Zennor"], CLASS_NAMES, 900)):
        for vectors in (requests.vectors, None):
            assert model.scores(requests.texts, vectors)[requests.labels == YES].min() > 0.5
    assert {label.class_index for label in state.best_result.checkpoint.self_labels} == {0, 1, 2}
    if extra_town_count:
        assert not corpus.predict_labels(model, irrelevant_tweets).any()


def test_unknown_is_not_read_as_no():
    problem = corpus.make_problem(train_count=320, pool_count=0)
    labels = problem.train.labels.copy()
    labels[np.flatnonzero(labels[:, 0] == YES)[8:], 0] = UNKNOWN
    model = train(replace(problem, train=replace(problem.train, labels=labels)))[0]
    assert (corpus.predict_labels(model, TEST_TWEETS)[:, 0] == TEST_TWEETS.labels[:, 0]).all()


@pytest.mark.parametrize("multi_label", [True, False])
def test_a_new_class_trains_on_its_few_tweets_alone(multi_label):
    problem = corpus.make_problem(60, 200, 0, multi_label, class_cycle=(0, 1) * 5 + (2,))
    problem = corpus.map_splits(
        problem, lambda split: replace(split, labels=np.where([0, 0, 1], UNKNOWN, split.labels))
    )
    accepted = corpus.make_tweets(20, 5, class_cycle=(2,))
    accepted = replace(accepted, labels=np.where([1, 1, 0], UNKNOWN, accepted.labels))
    model, state = train(replace(problem, train=concatenate_labelled(problem.train, accepted)))
    class_statistics = state.iterations[0].classes
    class_metrics = per_class(RELEVANT_TWEETS.labels, corpus.predict_labels(model, RELEVANT_TWEETS))
    assert class_metrics.recall[2] == 1
    assert class_metrics.precision[2] > 0.8
    assert [row.provisional for row in class_statistics] == [False, False, True]
    assert class_statistics[2].support == 20
    assert class_statistics[2].recall > 0.9
    assert class_statistics[2].precision < 1


def test_source_events_train_a_project_with_no_labels():
    problem = corpus.make_problem(0, 0, 0, multi_label=False, classes=corpus.make_classes("a", "b", "c"))
    problem = corpus.drop_vectors(problem)
    assert corpus.compute_accuracy(train(problem)[0], RELEVANT_TWEETS) < 0.6
    model = train(replace(problem, source_tweets=corpus.make_tweets(90, 6, (0, 1, 2))))[0]
    assert corpus.compute_accuracy(model, RELEVANT_TWEETS) > 0.95


@pytest.mark.parametrize(("tune_only", "is_fitted"), [(False, True), (True, False)])
def test_validation_labels_are_fitted_unless_tune_only(tune_only, is_fitted):
    validation = corpus.make_labelled(
        [f"zzz {word}" for word in corpus.IRRELEVANT_WORDS], [[YES, NO, NO]] * 9, 500
    )
    model = train(
        replace(corpus.make_problem(pool_count=0), validation=validation), Settings(tune_only=tune_only)
    )[0]
    assert (model.explain("zzz")[0] == ["zzz"]) == is_fitted


def test_metrics_stay_at_chance_when_labels_are_noise():
    """The pool repeats the labelled tweets, so self-labels would leak them if the folds shared any."""
    rng = np.random.default_rng(0)
    texts = [" ".join(map("".join, rng.choice(list("abcdefghij"), (4, 6)))) for _ in range(200)]
    noise_tweets = corpus.make_labelled(texts, np.eye(2)[rng.integers(2, size=200)])
    pool = replace(noise_tweets, ids=noise_tweets.ids + 1000)
    state = train(
        Problem(corpus.make_classes("a", "b"), False, noise_tweets, noise_tweets.take(np.arange(0)), pool)
    )[1]
    assert max(iteration.macro_f1 for iteration in state.iterations) < 0.6


def test_scores_are_calibrated_to_the_validation_prevalence():
    def make_split(count, prevalence, first_id):
        return corpus.make_labelled(
            ["water"] * count, (np.arange(count) < prevalence * count)[:, None], first_id
        )

    problem = Problem(
        corpus.make_classes("rain"),
        True,
        make_split(100, 0.5, 0),
        make_split(200, 0.1, 100),
        make_split(0, 0, 0),
    )
    model = train(problem)[0]
    for vectors in (corpus.embed_texts(["water"]), None):
        assert model.scores(["water"], vectors)[0, 0] == pytest.approx(0.1, abs=0.03)


@pytest.mark.parametrize(
    ("water", "doctor", "test_texts"),
    [
        (["हमें पानी चाहिए", "पानी नहीं है"], ["डॉक्टर भेजो", "यहाँ डॉक्टर चाहिए"], ["गाँव में पानी", "डॉक्टरों की कमी"]),
        (["نحتاج ماء", "لا يوجد ماء"], ["نحتاج طبيب", "أين طبيب"], ["مَاء للقرية", "الطبيب غائب"]),
        (["我们需要饮用水", "没有饮用水了"], ["我们需要医生", "没有医生了"], ["村里缺饮用水", "请派医生来"]),
    ],
)
def test_it_learns_hindi_arabic_and_chinese(water, doctor, test_texts):
    labelled = corpus.make_labelled(water + doctor, [[1, 0]] * 2 + [[0, 1]] * 2)
    empty_split = labelled.take(np.arange(0))
    problem = corpus.drop_vectors(
        Problem(corpus.make_classes("water", "doctor"), False, labelled, empty_split, empty_split)
    )
    assert corpus.predict_lexical_classes(train(problem)[0], test_texts) == [["water"], ["doctor"]]


def test_a_class_without_positives_takes_no_precedence_over_exclusive_classes():
    problem = corpus.make_problem(20, multi_label=False, class_cycle=(0, 1))
    model = train(replace(problem, pool=corpus.make_tweets(120, 3, class_cycle=(0, 1, 2))))[0]
    assert not model.scorer.full_head.calibration.uncalibrated_mask.any()
    assert corpus.compute_accuracy(model, RELEVANT_TWEETS) > 0.9
