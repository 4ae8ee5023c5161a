from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest

from classifier.encoder import DEFAULT_ENCODER, load_encoder
from detector.detect import find_new_classes
from detector.inputs import build_corpus
from tests.detector import corpora

TEXTS = ["no water", "need tents"]
TIMES = pd.Series(pd.to_datetime(["1970-01-02", None]), index=[5, 0])


def test_proposal_ids_are_positions_in_a_shuffled_data_frame():
    corpus = corpora.make_corpus(cholera=60)
    table = pd.DataFrame(
        {
            "text": [*corpus.labelled.texts, *corpus.pool.texts],
            "topic": [corpora.get_topic(tweet_id) for tweet_id in [*corpus.labelled.ids, *corpus.pool.ids]],
        }
    )
    table = table.assign(label=table.topic[: len(corpus.labelled)]).sample(frac=1, random_state=0)
    proposal = find_new_classes(table.text, table.label, encoder=None).proposals[0]
    assert proposal.triggered
    assert set(table.topic.iloc[list(proposal.ids[:20])]) == {"cholera"}


def test_texts_without_labels_get_first_classes():
    tweets = corpora.make_tweets({"water": 50, "looting": 50})
    assert {proposal.kind for proposal in find_new_classes(tweets.texts, encoder=None).proposals} == {"first"}


def test_the_corpus_has_the_encoder_vectors_of_each_part():
    corpus = build_corpus(TEXTS, [-1, 3], None, DEFAULT_ENCODER)
    assert (corpus.classes, corpus.labelled.ids.tolist(), corpus.pool.ids.tolist()) == (["3"], [1], [0])
    assert (np.r_[corpus.pool.vectors, corpus.labelled.vectors] == load_encoder().encode(TEXTS)).all()


@pytest.mark.parametrize(
    "times",
    [
        [86400, None],
        [datetime(1970, 1, 2, tzinfo=UTC), np.nan],
        TIMES,
        TIMES.dt.as_unit("ns"),
        TIMES.dt.tz_localize("UTC").dt.tz_convert("Asia/Kathmandu"),
    ],
)
def test_times_become_epoch_seconds(times):
    corpus = build_corpus(TEXTS, [-1, "shelter"], times, None)
    np.testing.assert_equal([corpus.pool_times, corpus.labelled_times], [[86400], [np.nan]])


@pytest.mark.parametrize(
    ("times", "message"), [([0], r"times has shape \(1,\)"), (["Monday", "Friday"], "contains 'Monday'")]
)
def test_invalid_times_are_rejected(times, message):
    with pytest.raises(ValueError, match=message):
        find_new_classes(TEXTS, times=times, encoder=None)


@pytest.mark.parametrize(
    "field", [{"classes": "water"}, {"places": "Ashby"}, {"word_lists": {"aid": "rice"}}]
)
def test_a_corpus_rejects_one_string_in_place_of_a_list(field):
    with pytest.raises(ValueError, match="not one string"):
        replace(build_corpus(TEXTS, None, None, None), **field)
