import pytest

from detector.detect import probably_belong, rerank, same_theme
from tests.detector.corpora import KNOWN_CLASSES, get_topic, make_tweets

BACKGROUND = make_tweets(dict.fromkeys(KNOWN_CLASSES, 50), id_offset=1_000)


def test_reranking_puts_tweets_similar_to_the_ticked_first_and_the_unticked_last():
    candidates = make_tweets({"looting": 15, "cholera": 15})
    unticked, ticked = candidates.ids[:2].tolist(), candidates.ids[-4:].tolist()
    ranked_ids = rerank(candidates, ticked, unticked, BACKGROUND)
    assert [get_topic(tweet_id) for tweet_id in ranked_ids] == ["cholera"] * 15 + ["looting"] * 15
    assert (set(ranked_ids[:4]), set(ranked_ids[-2:])) == (set(ticked), set(unticked))


def test_reranking_with_nothing_decided_keeps_the_order():
    candidates = make_tweets({"looting": 3, "cholera": 3})
    assert rerank(candidates, [], [], make_tweets({})) == candidates.ids.tolist()


def test_labelled_tweets_of_the_same_topic_probably_belong():
    labelled = make_tweets(dict.fromkeys(KNOWN_CLASSES, 30) | {"cholera": 12}, id_offset=2_000)
    matching_ids = probably_belong(make_tweets({"cholera": 20}), labelled, BACKGROUND)
    assert sorted(matching_ids) == labelled.ids[-12:].tolist()


def test_no_tweet_probably_belongs_when_nothing_is_ticked():
    assert probably_belong(make_tweets({}), BACKGROUND, BACKGROUND) == []


@pytest.mark.parametrize(
    ("ids_a", "ids_b", "expected"),
    [
        (range(200), range(20), True),
        (range(200), range(100, 300), True),
        (range(200), range(180, 380), False),
        ([], [], False),
    ],
)
def test_proposals_repeat_when_they_share_much_of_the_shorter_list(ids_a, ids_b, expected):
    assert same_theme(ids_a, ids_b) is same_theme(ids_b, ids_a) is expected
