import numpy as np
import pandas as pd
import pytest

from classifier.encoder import load_encoder
from classifier.problem import Labelled, Tweets
from classifier.validation import validate_texts

TEXTS = ["no water", "need tents"]
SERIES = pd.Series(TEXTS, index=[7, 0])


@pytest.mark.parametrize(
    "convert",
    [tuple, iter, np.array, pd.Index, pd.Categorical, pd.DataFrame, lambda texts: np.array(texts)[:, None]],
)
def test_a_column_of_texts_becomes_a_list(convert):
    assert validate_texts(convert(TEXTS)) == TEXTS


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ("no water", "not one string"),
        (b"no water", "not one string"),
        (None, "not NoneType"),
        (set(TEXTS), "not set"),
        ({"text": TEXTS}, "not dict"),
        (pd.DataFrame({"text": TEXTS, "author": TEXTS}), r"one column of strings, but has shape \(2, 2\)"),
        (pd.Series(["no water", None]), "index 1 is nan"),
        ([TEXTS], r"index 0 is \['no water'"),
    ],
)
def test_invalid_texts_are_rejected_with_the_cause(texts, message):
    with pytest.raises(ValueError, match=message):
        validate_texts(texts)


def test_the_encoder_rejects_one_string():
    with pytest.raises(ValueError, match="not one string"):
        load_encoder().encode("no water")


def test_tweets_read_pandas_objects_by_position():
    table = pd.DataFrame([[True, False], [False, True]], index=SERIES.index)
    tweets = Labelled(pd.Series([10, 20], index=SERIES.index), SERIES, table * 0.5, table).take(np.array([0]))
    assert (tweets.ids.tolist(), tweets.texts, tweets.vectors.tolist()) == ([10], ["no water"], [[0.5, 0]])
    assert (tweets.labels.tolist(), tweets.labels.dtype) == ([[1, 0]], np.int8)


@pytest.mark.parametrize(
    ("tweets_type", "arguments", "message"),
    [
        (Tweets, ([1], TEXTS, None), r"ids has shape \(1,\), but there are 2 texts"),
        (Tweets, ([1, 2], TEXTS, np.ones((3, 4))), r"vectors must have shape \(2, dimension\)"),
        (Labelled, ([1, 2], TEXTS, None, [[1]]), r"labels has shape \(1, 1\)"),
        (Labelled, ([1, 2], TEXTS, None, [[1], [np.nan]]), "labels must contain only"),
    ],
)
def test_tweets_reject_inconsistent_fields(tweets_type, arguments, message):
    with pytest.raises(ValueError, match=message):
        tweets_type(*arguments)
