from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from detector.corpus import PreparedCorpus
from detector.detect import DetectionError, RejectedProposal, detect
from detector.paper.method import sample_selector_input
from detector.paper.selectors import SELECTORS, SelectorInput, rank_by_gensupp
from detector.paper.support import compute_joint_support
from detector.paper.triggers import TriggerStatistics, TriggerTest, find_fake_classes
from tests.detector.corpora import get_topics, make_corpus, make_labelled_tweets


@pytest.mark.parametrize("method", SELECTORS)
def test_each_selector_ranks_the_new_topic_first(method):
    (proposal,) = detect(make_corpus(cholera=60), method).proposals
    assert get_topics(proposal.ids[:10]) == {"cholera"}


@pytest.mark.parametrize("trigger", ["mt", "mv"])
def test_each_trigger_fires_for_a_new_topic(trigger):
    result = detect(make_corpus(cholera=60), "prdnewclass", trigger=trigger)
    assert result.triggered
    assert f"({trigger.upper()}). A new class should be" in result.proposals[0].evidence


@pytest.mark.parametrize("trigger", ["mt", "mv"])
def test_false_alarms_are_a_minority_without_a_new_topic(trigger):
    assert sum(detect(make_corpus(seed), "gensupp", trigger=trigger).triggered for seed in range(6)) <= 2


def test_too_few_labels_for_a_fake_class_do_not_trigger():
    corpus = replace(make_corpus(cholera=60), labelled=make_labelled_tweets({"water": 4, "roads": 1}))
    (proposal,) = detect(corpus, "notasvm").proposals
    assert not proposal.triggered
    assert "too few tweets to compare" in proposal.evidence


def build_selector_input():
    return sample_selector_input(PreparedCorpus.from_corpus(make_corpus()), (), np.random.default_rng(0))[1]


def test_the_selector_input_lacks_a_fifth_of_each_class():
    selector_input = TriggerTest(build_selector_input(), np.random.default_rng(0)).selector_input
    assert selector_input.class_masks.sum(axis=0).tolist() == [32] * 4
    assert selector_input.unlabelled_mask.sum() == 320


def test_each_fake_class_holds_reserved_tweets_of_a_different_class():
    selector_input = build_selector_input()
    labelled_rows = np.flatnonzero(~selector_input.unlabelled_mask)
    fake_classes = find_fake_classes(selector_input, labelled_rows[::2], labelled_rows[1::2])
    assert set(np.concatenate(fake_classes)) <= set(labelled_rows[1::2])
    class_counts = [selector_input.class_masks[rows].sum(axis=0) for rows in fake_classes]
    assert sorted(counts.argmax() for counts in class_counts) == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("mt", "mv", "expected"), [(4, 2, (True, False)), (3, 0.5, (False, True)), (2, 1, (False, False))]
)
def test_a_candidate_must_pass_every_fake(mt, mv, expected):
    statistics = TriggerStatistics(mt, mv, max_fake_mt=3, min_fake_mv=1)
    assert (statistics.is_triggered("mt"), statistics.is_triggered("mv")) == expected


def test_gensupp_ranks_small_or_well_labelled_clusters_last():
    selector_input = SelectorInput(
        None, None, unlabelled_mask=np.array([True] * 4 + [True] * 6 + [False] * 4 + [True] * 12)
    )
    small, mixed, low, high = [[1, 0]] * 4, [[0, 2]] * 10, [[2, 2]] * 6, [[8, 1]] * 6
    vars(selector_input)["joint"] = np.array(small + mixed + high + low, float)
    assert rank_by_gensupp(selector_input)[:12].tolist() == [*range(20, 26), *range(14, 20)]


def test_a_tweet_is_supported_by_the_class_that_shares_its_words():
    terms = sparse.csr_array([[1, 1, 0, 0], [0, 0, 1, 0], [1, 0, 0, 0], [0, 0, 0, 1]])
    joint = compute_joint_support(terms, np.array([[1, 0], [0, 1], [0, 0], [0, 0]], bool))
    assert joint[:3].argmax(axis=1).tolist() == [0, 1, 0]
    assert joint.sum(axis=1).argmin() == 3


def test_a_frequent_unseen_term_has_less_support_than_a_rare_one():
    terms = sparse.csr_array(np.eye(4)[[0, 1, 2, 3, 3, 3]])
    marginal = compute_joint_support(terms, np.eye(6, 2, dtype=bool)).sum(axis=1)
    assert 0 < marginal[3] < marginal[2] < marginal[0]


def test_classes_share_the_support_of_a_common_term():
    terms = sparse.csr_array(np.eye(2)[[0, 0, 1]])
    joint = compute_joint_support(terms, np.eye(3, dtype=bool))
    assert joint[0, 0] == pytest.approx(joint[0, 1])
    assert joint[0, 0] < joint[2, 2]


@given(st.integers(0, 1000))
def test_support_is_a_joint_distribution(seed):
    rng = np.random.default_rng(seed)
    terms = sparse.csr_array((rng.random((12, 9)) < 0.3) | np.eye(12, 9, dtype=bool)).astype(float)
    joint = compute_joint_support(terms, np.eye(12, 3, dtype=bool))
    assert joint.min() >= 0
    assert joint.sum() == pytest.approx(1)


def test_a_rejected_topic_is_excluded():
    corpus = make_corpus(cholera=60, looting=60)
    rejected_ids = [
        tweet_id for tweet_id in corpus.pool.ids.tolist() if get_topics([tweet_id]) == {"cholera"}
    ]
    (proposal,) = detect(corpus, "sortprd", rejected_proposals=[RejectedProposal(rejected_ids, 60)]).proposals
    assert get_topics(proposal.ids[:20]) == {"looting"}


def test_one_labelled_class_raises_a_detection_error():
    with pytest.raises(DetectionError, match="needs labelled tweets of two classes"):
        detect(replace(make_corpus(), labelled=make_labelled_tweets({"water": 30})), "gensupp")
