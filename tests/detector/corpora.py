"""Small generated corpora. A tweet's id encodes its topic, and the detector ignores the values of ids."""

import numpy as np

from classifier.problem import UNKNOWN, YES, Labelled, Tweets
from detector.detect import Corpus

TOPIC_WORDS = {
    "water": "water drinking bottles thirsty tanker wells purifier taps litres pump jerrycans chlorine",
    "shelter": "shelter tents tarpaulin blankets sleeping camp roof homeless mats poles canvas bedding",
    "roads": "road bridge landslide blocked highway detour trucks bulldozer tunnel traffic lane asphalt",
    "power": "power outage electricity generator blackout cables grid diesel pylons voltage fuses solar",
    "cholera": "cholera outbreak diarrhoea vomiting clinic infection vaccine fever nurses saline ward cases",
    "looting": "looting thieves stolen curfew robbery arrested gangs patrol burglary shops guards crime",
}
KNOWN_CLASSES = ("water", "shelter", "roads", "power")
_FILLER_WORDS = [f"{a}{b}{c}o" for a in "bdfgkmpz" for b in "aeiu" for c in "lnrtvx"]
_TOPIC_NAMES = (*TOPIC_WORDS, "irrelevant")


def get_topic(tweet_id):
    return _TOPIC_NAMES[tweet_id // 10_000]


def get_topics(ids):
    return {get_topic(tweet_id) for tweet_id in ids}


def make_tweets(topic_counts, id_offset=0, seed=0):
    """Return `topic_counts` tweets of each topic; "irrelevant" is filler. `id_offset` keeps ids distinct."""
    rng = np.random.default_rng([seed, id_offset])
    ids, texts = [], []
    for topic, count in topic_counts.items():
        for index in range(count):
            topic_words = (
                rng.choice(TOPIC_WORDS[topic].split(), 4, replace=False) if topic in TOPIC_WORDS else []
            )
            texts.append(
                " ".join([*topic_words, *rng.choice(_FILLER_WORDS, 9 - len(topic_words), replace=False)])
            )
            ids.append(_TOPIC_NAMES.index(topic) * 10_000 + id_offset + index)
    return Tweets(np.array(ids, np.int64), texts, None)


def make_labelled_tweets(topic_counts, classes=KNOWN_CLASSES, class_by_topic=None, seed=0):
    """Return labelled tweets. Topics outside `classes` get no class, unless `class_by_topic` maps them."""
    tweets = make_tweets(topic_counts, id_offset=5_000, seed=seed)
    topics = [(class_by_topic or {}).get(get_topic(tweet_id), get_topic(tweet_id)) for tweet_id in tweets.ids]
    labels = np.array([[topic == class_name for class_name in classes] for topic in topics], np.int8)
    return Labelled(tweets.ids, tweets.texts, None, labels.reshape(len(tweets), len(classes)))


def make_corpus(seed=0, **extra_topic_counts):
    """Return 40 labelled and 80 unlabelled tweets per known class, with `extra_topic_counts` in the pool."""
    pool = make_tweets(dict.fromkeys(KNOWN_CLASSES, 80) | extra_topic_counts, seed=seed)
    return Corpus(KNOWN_CLASSES, make_labelled_tweets(dict.fromkeys(KNOWN_CLASSES, 40), seed=seed), pool)


def accept_new_class(corpus, ids, class_name):
    """Return `corpus` after the pool tweets `ids` are accepted as the class `class_name`."""
    selected_mask = np.isin(corpus.pool.ids, ids)
    selected_tweets = corpus.pool.take(selected_mask)
    labels = np.full((len(corpus.labelled) + len(selected_tweets), len(corpus.classes) + 1), UNKNOWN, np.int8)
    labels[: len(corpus.labelled), :-1] = corpus.labelled.labels
    labels[len(corpus.labelled) :, -1] = YES
    labelled = Labelled(
        np.r_[corpus.labelled.ids, selected_tweets.ids],
        [*corpus.labelled.texts, *selected_tweets.texts],
        None,
        labels,
    )
    return Corpus([*corpus.classes, class_name], labelled, corpus.pool.take(~selected_mask))
