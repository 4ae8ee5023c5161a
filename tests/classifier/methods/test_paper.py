from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from classifier.loop import Trainer, train
from classifier.methods import criteria
from classifier.metrics import per_class
from classifier.model import Model
from classifier.problem import BASE_CLASSIFIERS, NotTrainable, Settings
from tests.classifier import corpus

PAPER_SETTINGS = Settings("paper", base="logistic", batch=60)
PROBLEM = corpus.make_problem(train_count=40, validation_count=20, pool_count=400)


@pytest.fixture(scope="module")
def state():
    return train(PROBLEM, PAPER_SETTINGS)[1]


def test_the_run_stops_three_iterations_after_its_best(state):
    macro_f1_history = [iteration.macro_f1 for iteration in state.iterations]
    assert state.stop_reason == "no_improvement"
    assert state.best_iteration == macro_f1_history.index(max(macro_f1_history)) == len(macro_f1_history) - 4


def test_capacity_counts_self_labelled_tweets_too(state):
    first, second = state.iterations[1:3]
    assert (
        [row.capacity for row in first.classes] == criteria.compute_capacity([10] * 3, 40).tolist() == [3] * 3
    )
    sizes = [10 + row.added for row in first.classes]
    assert [row.capacity for row in second.classes] == criteria.compute_capacity(
        sizes, 40 + first.self_labelled_count
    ).tolist()


def test_thresholds_follow_the_latest_validation_metrics():
    trainer = Trainer(PROBLEM, PAPER_SETTINGS)
    first = trainer.step(trainer.step(None))
    second = trainer.step(first)
    held_out, epsilon = first.get_held_out_predictions(1), second.latest_result.checkpoint.hyperparameters[1]
    expected = 0.5 - criteria.compute_threshold_delta(
        per_class(held_out.labels, held_out.predicted), 2, epsilon
    )
    assert [row.threshold for row in first.iterations[1].classes] == [0.5] * 3
    assert [row.threshold for row in second.iterations[2].classes] == pytest.approx(expected)


def test_no_tweet_is_selected_twice_and_the_run_ends_with_the_pool():
    state = train(
        corpus.make_problem(validation_count=20, pool_count=100), replace(PAPER_SETTINGS, baseline="add-75")
    )[1]
    selected_ids = [{label.tweet_id for label in iteration.self_labels} for iteration in state.iterations]
    assert state.stop_reason == "pool_exhausted"
    assert [len(ids) for ids in selected_ids] == [0, 60, 40]
    assert not selected_ids[1] & selected_ids[2]


def count_self_labels(baseline):
    trainer = Trainer(PROBLEM, replace(PAPER_SETTINGS, baseline=baseline, batch=400))
    return Counter(label.class_index for label in trainer.step(trainer.step(None)).get_self_labels())


def test_baselines_select_as_the_paper_describes():
    above_threshold_counts = count_self_labels("sample-1.0")
    assert count_self_labels("supervised") == {}
    assert count_self_labels("add-25") == {0: 25, 1: 25, 2: 25}
    assert min(above_threshold_counts.values()) > 25
    assert count_self_labels("sample-0.4") == {
        index: round(0.4 * count) for index, count in above_threshold_counts.items()
    }


@pytest.mark.parametrize("base", BASE_CLASSIFIERS)
def test_every_base_learns_and_scores_the_same_once_reloaded(base):
    problem = corpus.make_problem(60, 20, 0, classes=corpus.make_classes("water"))
    problem = corpus.map_splits(problem, lambda split: replace(split, labels=split.labels[:, :1]))
    model = train(problem, Settings("paper", base=base))[0]
    texts = ["thirsty people near the water tanker well", "guitar concert movie"]
    assert model.predict(texts) == [["water"], []]
    assert (Model.from_bytes(model.to_bytes()).scores(texts) == model.scores(texts)).all()


def test_without_validation_labels_two_sevenths_are_held_out():
    state = train(corpus.make_problem(train_count=70, pool_count=0), PAPER_SETTINGS)[1]
    assert (state.iterations[0].human_labelled_count, len(state.get_held_out_predictions(0).ids)) == (50, 20)


def test_a_single_label_tweet_always_gets_its_best_class():
    model = train(corpus.make_problem(30, 12, 0, multi_label=False, class_cycle=(0, 1, 2)), PAPER_SETTINGS)[0]
    assert model.decide(model.scores(["doctor", "unheard of"])).sum(axis=1).tolist() == [1, 1]
    assert np.argmax(model.scores(["doctor"])) == 1


def test_a_problem_without_labels_is_not_trainable():
    with pytest.raises(NotTrainable, match="use the standard method"):
        train(corpus.make_problem(train_count=0), PAPER_SETTINGS)
