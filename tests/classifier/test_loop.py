from contextlib import suppress
from dataclasses import replace

import hypothesis
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from classifier import loop
from classifier.loop import STOP_REASONS, State, Trainer, train
from classifier.problem import NotTrainable, Problem, Settings, concatenate_labelled, concatenate_tweets
from tests.classifier import corpus

PROBLEM = corpus.make_problem(train_count=100, validation_count=20, pool_count=150)
METHOD_SETTINGS = [Settings(), Settings("paper", base="logistic", batch=80)]


@pytest.fixture(scope="module", params=METHOD_SETTINGS, ids=lambda settings: settings.method)
def completed_run(request):
    return request.param, *train(PROBLEM, request.param)


def test_steps_give_the_same_run_on_any_worker(completed_run):
    settings, model, state = completed_run
    restored_state = Trainer(PROBLEM, settings).step(None)
    while not restored_state.stop_reason:
        restored_state = State.from_bytes(Trainer(PROBLEM, settings).step(restored_state).to_bytes())
    assert restored_state.iterations == state.iterations
    assert restored_state.get_self_labels() == state.get_self_labels()
    texts, vectors = PROBLEM.pool.texts, PROBLEM.pool.vectors
    assert (
        Trainer(PROBLEM, settings).finish(restored_state).scores(texts, vectors)
        == model.scores(texts, vectors)
    ).all()


def test_id_values_change_nothing(completed_run):
    settings, _, state = completed_run
    negated_id_state = train(
        corpus.map_splits(PROBLEM, lambda split: replace(split, ids=-split.ids)), settings
    )[1]
    assert [replace(label, tweet_id=-label.tweet_id) for label in negated_id_state.get_self_labels()] == [
        *state.get_self_labels()
    ]


def test_there_are_self_labels_to_review_even_when_iteration_0_is_best(completed_run):
    state = completed_run[2]
    true_class_by_id = dict(zip(PROBLEM.pool.ids, PROBLEM.pool.labels.argmax(axis=1), strict=True))
    assert state.best_iteration == 0
    assert state.get_self_labels() == state.iterations[1].self_labels != ()
    assert all(true_class_by_id[label.tweet_id] == label.class_index for label in state.get_self_labels())


def test_every_self_label_meets_both_criteria(completed_run):
    for iteration in completed_run[2].iterations:
        assert all(row.added <= row.capacity for row in iteration.classes)
        assert all(
            label.score >= iteration.classes[label.class_index].threshold for label in iteration.self_labels
        )


def test_a_finished_run_continues_on_later_tweets(completed_run):
    settings, _, state = completed_run
    later_tweets = corpus.make_tweets(300, 4)
    trainer = Trainer(replace(PROBLEM, pool=concatenate_tweets(PROBLEM.pool, later_tweets)), settings)
    resumed = trainer.step(trainer.resume(state))
    assert resumed.iterations[: len(state.iterations)] == state.iterations
    assert [iteration.number for iteration in resumed.iterations] == list(range(len(state.iterations) + 2))
    assert {label.tweet_id for label in resumed.iterations[-1].self_labels} & set(later_tweets.ids)
    assert resumed.best_iteration >= len(state.iterations)


def test_a_refit_follows_corrections(completed_run):
    settings, model, state = completed_run
    corrections = corpus.make_labelled(
        [f"{word} leaking" for word in corpus.FILLER_WORDS], [[1, 0, 0]] * 11, 900
    )
    corrected = replace(
        PROBLEM, train=concatenate_labelled(PROBLEM.train, corrections), pool=PROBLEM.pool.take(np.arange(50))
    )
    assert corpus.predict_lexical_classes(model, ["leaking"]) == [[]]
    refitted_model = Trainer(corrected, settings).finish(state)
    assert corpus.predict_lexical_classes(refitted_model, ["leaking"]) == [["water"]]


def test_a_problem_without_classes_is_not_trainable():
    with pytest.raises(NotTrainable, match="Add a class first"):
        Trainer(replace(PROBLEM, classes=corpus.make_classes()), Settings())


def test_deep_without_its_extra_raises_with_install_instructions(monkeypatch):
    monkeypatch.setattr(loop, "is_deep_available", lambda: False)
    with pytest.raises(NotTrainable, match=r"pip install '\.\[deep\]'"):
        Trainer(PROBLEM, Settings("deep"))


@st.composite
def generate_degenerate_problems(draw):
    classes = draw(st.lists(st.sampled_from(["water: thirsty", "x", "…"]), min_size=1, max_size=3))

    def draw_split(first_id, sizes):
        size = draw(st.sampled_from(sizes))
        texts = draw(
            st.lists(st.sampled_from(["", "water", "need water", "…", "水"]), min_size=size, max_size=size)
        )
        labels = draw(arrays(np.int8, (size, len(classes)), elements=st.integers(-1, 1)))
        return corpus.make_labelled(texts, labels, first_id)

    splits = draw_split(0, [0, 1, 2, 12]), draw_split(100, [0, 1, 11]), draw_split(200, [0, 1, 12])
    problem = Problem(corpus.make_classes(*classes), draw(st.booleans()), *splits)
    return problem if draw(st.booleans()) else corpus.drop_vectors(problem)


@pytest.mark.filterwarnings("error")
@hypothesis.settings(derandomize=True, max_examples=40, deadline=None)
@given(generate_degenerate_problems(), st.sampled_from(METHOD_SETTINGS), st.booleans())
def test_any_problem_gives_a_valid_model_or_raises_not_trainable(problem, settings, tune_only):
    with suppress(*[NotTrainable] * (settings.method == "paper")):
        model, state = train(problem, replace(settings, tune_only=tune_only))
        for vectors in (corpus.embed_texts(["water", ""]), None):
            scores = model.scores(["water", ""], vectors)
            assert ((scores >= 0) & (scores <= 1)).all()
        assert ((model.decision_thresholds > 0) & (model.decision_thresholds < 1)).all()
        assert state.stop_reason in STOP_REASONS
