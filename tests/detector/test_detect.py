from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from classifier.encoder import load_encoder
from classifier.problem import Labelled, Tweets, concatenate_tweets
from detector.detect import METHODS, Corpus, DetectionError, RejectedProposal, detect
from tests.detector.corpora import (
    KNOWN_CLASSES,
    TOPIC_WORDS,
    accept_new_class,
    get_topic,
    get_topics,
    make_corpus,
    make_labelled_tweets,
    make_tweets,
)


def get_triggered_topics(result):
    return [get_topics(proposal.ids[:20]) for proposal in result.proposals if proposal.triggered]


@pytest.fixture(scope="module")
def cholera_corpus():
    return make_corpus(cholera=70)


@pytest.fixture(scope="module")
def proposal(cholera_corpus):
    return detect(cholera_corpus).proposals[0]


def test_a_topic_without_labels_is_proposed_with_its_size_and_terms(proposal):
    assert (proposal.kind, proposal.triggered) == ("new", True)
    assert get_topics(proposal.ids[:60]) == {"cholera"}
    assert proposal.size == pytest.approx(70, abs=7)
    assert proposal.p_value < 0.001
    assert len(proposal.terms) == 8
    assert set(proposal.terms) <= set(TOPIC_WORDS["cholera"].split())
    assert proposal.name.lower().startswith(proposal.terms[0])
    assert list(proposal.scores) == sorted(proposal.scores, reverse=True)
    assert len(proposal.scores) == len(set(proposal.ids)) == round(1.5 * proposal.size)


def test_contrasts_are_labelled_tweets_of_the_nearest_class(cholera_corpus, proposal):
    assert get_topics(proposal.contrast_ids) == {KNOWN_CLASSES[proposal.nearest_class]}
    assert set(proposal.contrast_ids) <= set(cholera_corpus.labelled.ids)


def test_sentence_vectors_find_the_same_topic():
    pool = make_tweets({"water": 40, "roads": 40, "cholera": 50})
    labelled = make_labelled_tweets({"water": 40, "roads": 40})
    labelled, pool = (replace(part, vectors=load_encoder().encode(part.texts)) for part in (labelled, pool))
    assert get_triggered_topics(detect(Corpus(KNOWN_CLASSES, labelled, pool))) == [{"cholera"}]


def test_two_new_topics_make_two_proposals():
    assert get_triggered_topics(detect(make_corpus(cholera=120, looting=70))) == [{"cholera"}, {"looting"}]


def test_with_no_new_topic_the_best_candidate_is_listed_untriggered():
    result = detect(make_corpus())
    assert not result.triggered
    assert len(result.proposals[0].ids) >= 20
    assert "Only 160 of the labelled tweets have a class" in result.note


def test_equal_labels_for_unequal_classes_do_not_trigger():
    assert not detect(make_corpus(water=600, roads=15)).triggered


@pytest.mark.parametrize("length", [80, 22])
def test_near_duplicates_of_one_tweet_count_once(length):
    headline = (
        "Ferry captain rescues stranded giraffe from flooded harbour during storm witnesses tell reporters"
    )
    texts = [f"RT @user{n}: {headline[: length + n % (length // 8)]}… #tag{n}" for n in range(500)]
    corpus = make_corpus()
    result = detect(
        replace(corpus, pool=concatenate_tweets(corpus.pool, Tweets(90_000 + np.arange(500), texts, None)))
    )
    assert not result.triggered
    assert all(
        sum(tweet_id >= 90_000 for tweet_id in proposal.ids[:20]) <= 1 for proposal in result.proposals
    )


def test_later_detections_need_stronger_evidence():
    corpus = make_corpus(cholera=40)
    first, late = detect(corpus), detect(corpus, test_index=1000)
    assert (first.triggered, late.triggered) == (True, False)
    assert first.proposals[0].p_value == late.proposals[0].p_value


def test_a_known_class_that_spikes_after_labelling_stopped_is_not_new_but_a_new_topic_is():
    def make_timed_corpus(**late_topic_counts):
        early, late = (
            make_tweets(dict.fromkeys(KNOWN_CLASSES, 30)),
            make_tweets(dict.fromkeys(KNOWN_CLASSES, 60) | late_topic_counts, id_offset=1_000),
        )
        labelled, rng = make_labelled_tweets(dict.fromkeys(KNOWN_CLASSES, 60)), np.random.default_rng(0)
        pool_times = 1.7e9 + np.r_[rng.random(len(early)), 1 + rng.random(len(late))] * 60
        return Corpus(
            KNOWN_CLASSES,
            labelled,
            concatenate_tweets(early, late),
            1.7e9 + rng.random(len(labelled)) * 60,
            pool_times,
        )

    assert get_triggered_topics(detect(make_timed_corpus(water=400))) == []
    assert get_triggered_topics(detect(make_timed_corpus(cholera=100))) == [{"cholera"}]


def test_in_a_mostly_irrelevant_stream_topics_keep_their_size_and_the_event_name_is_no_topic():
    corpus, rng = make_corpus(cholera=400, looting=300), np.random.default_rng(0)
    irrelevant_texts = [f"#Quake Nepal {' '.join(map(str, rng.integers(10, 3_000, 6)))}" for _ in range(700)]
    stream = replace(
        corpus, pool=concatenate_tweets(corpus.pool, Tweets(60_000 + np.arange(700), irrelevant_texts, None))
    )
    proposals = [proposal for proposal in detect(stream).proposals if proposal.triggered]
    sizes = {tuple(get_topics(proposal.ids[:20])): proposal.size for proposal in proposals}
    assert sizes == pytest.approx({("cholera",): 400, ("looting",): 300}, rel=0.15)
    rejected = [RejectedProposal(proposals[0].ids, proposals[0].size)]
    assert get_triggered_topics(detect(stream, rejected_proposals=rejected)) == [
        get_topics(proposals[1].ids[:20])
    ]


def test_a_name_holds_one_spelling_of_a_word():
    corpus = make_corpus(cholera=70)
    texts = [
        f"{text} {('rumours', 'rumors')[tweet_id % 2]}" if get_topic(tweet_id) == "cholera" else text
        for tweet_id, text in zip(corpus.pool.ids, corpus.pool.texts, strict=True)
    ]
    proposal = detect(replace(corpus, pool=replace(corpus.pool, texts=texts))).proposals[0]
    assert {"rumours", "rumors"} <= set(proposal.terms)
    assert proposal.description.count("rumo") == 1


def test_a_rejected_topic_returns_only_when_it_has_grown(cholera_corpus, proposal):
    rejected = [RejectedProposal(proposal.ids, proposal.size)]
    result = detect(make_corpus(cholera=90), rejected_proposals=rejected)
    assert {"cholera"} not in [get_topics(proposal.ids[:20]) for proposal in result.proposals]
    assert get_triggered_topics(detect(make_corpus(cholera=200), rejected_proposals=rejected)) == [
        {"cholera"}
    ]


def test_rejecting_one_topic_does_not_exclude_another(proposal):
    result = detect(
        make_corpus(cholera=70, looting=70),
        rejected_proposals=[RejectedProposal(proposal.ids, proposal.size)],
    )
    assert get_triggered_topics(result) == [{"looting"}]


def test_the_rest_of_an_accepted_class_is_not_proposed(proposal):
    corpus = accept_new_class(make_corpus(cholera=250, looting=90), proposal.ids[:20], "cholera")
    assert get_triggered_topics(detect(corpus)) == [{"looting"}]


def test_a_topic_labelled_none_is_found_but_irrelevant_tweets_labelled_none_are_not():
    def make_corpus_with_none(topic):
        return replace(
            make_corpus(**{topic: 80}),
            labelled=make_labelled_tweets(dict.fromkeys((*KNOWN_CLASSES, topic), 40)),
        )

    result = detect(make_corpus_with_none("cholera"))
    assert get_triggered_topics(result) == [{"cholera"}]
    assert result.proposals[0].kind == "hidden"
    assert not detect(make_corpus_with_none("irrelevant")).triggered


def test_irrelevant_tweets_labelled_none_do_not_mask_a_new_topic():
    labelled = make_labelled_tweets(dict.fromkeys(KNOWN_CLASSES, 40) | {"irrelevant": 200})
    assert get_triggered_topics(
        detect(replace(make_corpus(irrelevant=400, cholera=70), labelled=labelled))
    ) == [{"cholera"}]


def test_a_topic_labelled_as_another_class_is_found():
    labelled = make_labelled_tweets(
        dict.fromkeys(KNOWN_CLASSES, 60) | {"cholera": 30}, class_by_topic={"cholera": "water"}
    )
    result = detect(replace(make_corpus(cholera=60), labelled=labelled))
    assert get_triggered_topics(result) == [{"cholera"}]
    assert (result.proposals[0].kind, result.proposals[0].nearest_class) == ("hidden", 0)


def test_a_project_with_no_labels_gets_a_first_set_of_classes():
    result = detect(
        Corpus([], make_labelled_tweets({}, classes=()), make_tweets(dict.fromkeys(TOPIC_WORDS, 60)))
    )
    assert {proposal.kind for proposal in result.proposals} == {"first"}
    assert sorted(map(sorted, get_triggered_topics(result))) == [[topic] for topic in sorted(TOPIC_WORDS)]


@pytest.mark.parametrize("latin", ["", " bhookamp" * 10])
def test_a_script_that_nobody_labelled_is_reported_and_not_proposed(latin):
    devanagari = str.maketrans("abcdefghijklmnopqrstuvwxyz", "अआइईउऊकखगघचछजझटठडढतथदधनपफब")
    foreign_tweets = make_tweets({"looting": 90})
    foreign_tweets = replace(
        foreign_tweets, texts=[text.translate(devanagari) + latin for text in foreign_tweets.texts]
    )
    result = detect(replace(make_corpus(), pool=concatenate_tweets(make_corpus().pool, foreign_tweets)))
    assert not result.triggered
    assert "90 tweets in the Devanagari script were left out" in result.note


def test_results_do_not_depend_on_the_values_of_ids(cholera_corpus, proposal):
    labelled, pool = (
        replace(part, ids=-7 * part.ids) for part in (cholera_corpus.labelled, cholera_corpus.pool)
    )
    renumbered = detect(Corpus(KNOWN_CLASSES, labelled, pool)).proposals[0]
    assert renumbered.ids == tuple(-7 * tweet_id for tweet_id in proposal.ids)


def test_the_scan_sees_only_the_chosen_abstraction():
    words = {"Needs": [word for topic in (*KNOWN_CLASSES, "looting") for word in TOPIC_WORDS[topic].split()]}
    result = detect(replace(make_corpus(cholera=120, looting=70), word_lists=words), abstraction="Needs")
    assert get_triggered_topics(result) == [{"looting"}]
    assert get_topic(result.proposals[0].ids[0]) == "looting"


def test_the_progress_callback_can_cancel(cholera_corpus):
    def cancel_search(message):
        if "Looking for" in message:
            raise KeyboardInterrupt(message)

    with pytest.raises(KeyboardInterrupt, match="Looking for theme 1"):
        detect(cholera_corpus, progress_callback=cancel_search)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "guess"}, "no method guess. Choose from: scan, gensupp"),
        ({"trigger": "mx"}, "no trigger mx"),
        ({"abstraction": "colours"}, "no abstraction colours. Choose from: all, places"),
    ],
)
def test_an_unknown_option_names_the_choices(cholera_corpus, options, message):
    with pytest.raises(DetectionError, match=message):
        detect(cholera_corpus, **options)


@settings(max_examples=50)
@given(
    seed=st.integers(0, 2**32 - 1),
    labelled_count=st.sampled_from([0, 1, 5, 25, 60]),
    pool_count=st.sampled_from([0, 1, 7, 25, 60]),
    class_count=st.integers(0, 3),
    vocabulary_size=st.sampled_from([1, 3, 40]),
    method=st.sampled_from([*METHODS, *["scan"] * 6]),
    has_vectors=st.booleans(),
)
def test_any_small_corpus_gives_a_result_or_a_message(
    seed, labelled_count, pool_count, class_count, vocabulary_size, method, has_vectors
):
    rng, tweet_count = np.random.default_rng(seed), labelled_count + pool_count
    words = ["#Tag", "पानी", "🙏", *(f"w{number}" for number in range(37))][:vocabulary_size]
    texts = [" ".join(rng.choice(words, rng.integers(7))) for _ in range(tweet_count)]
    tweets = Tweets(
        np.arange(tweet_count),
        texts,
        rng.normal(size=(tweet_count, 4)).astype(np.float32) if has_vectors else None,
    )
    labelled_tweets, pool = (
        tweets.take(np.arange(labelled_count)),
        tweets.take(np.arange(labelled_count, tweet_count)),
    )
    labels = rng.integers(-1, 2, (labelled_count, class_count)).astype(np.int8)
    times = np.where(rng.random(tweet_count) < 0.1, np.nan, np.arange(tweet_count))
    labelled = Labelled(labelled_tweets.ids, labelled_tweets.texts, labelled_tweets.vectors, labels)
    corpus = Corpus(
        KNOWN_CLASSES[:class_count], labelled, pool, times[:labelled_count], times[labelled_count:]
    )
    try:
        result = detect(
            corpus, method, rejected_proposals=[RejectedProposal([0, 999], 1), RejectedProposal([], 0)]
        )
    except DetectionError:
        assert method != "scan"
        return
    assert result.triggered or result.note
    for proposal in result.proposals:
        assert len(set(proposal.ids)) == len(proposal.scores) > 0
        assert np.isfinite(proposal.scores).all()
        assert proposal.p_value is None or 0 <= proposal.p_value <= 1
