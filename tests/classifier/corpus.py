"""Small synthetic problems with known labels."""

import zlib
from dataclasses import replace

import numpy as np

from classifier.problem import Labelled, Problem, Tweets

TOPIC_WORDS = {
    "water": ["water", "thirsty", "well", "bottles", "tanker", "drinking"],
    "medical": ["doctor", "injured", "clinic", "bandages", "nurse", "insulin"],
    "shelter": ["tents", "roof", "homeless", "tarpaulin", "blankets", "camp"],
}
CLASS_NAMES = list(TOPIC_WORDS)
FILLER_WORDS = [
    "village",
    "north",
    "today",
    "people",
    "please",
    "river",
    "still",
    "morning",
    "road",
    "near",
    "our",
]
IRRELEVANT_WORDS = [
    "football",
    "concert",
    "recipe",
    "holiday",
    "movie",
    "guitar",
    "puppy",
    "fashion",
    "lottery",
]
NO_CLASS = -1


def embed_texts(texts):
    """Return synthetic sentence vectors, for tests that need many small problems.

    Each word has a random direction, and a topic's words share one more.
    """
    sums = np.zeros((len(texts), 24), np.float32)
    for row, text in enumerate(texts):
        for word in text.split():
            sums[row] += np.random.default_rng(zlib.crc32(word.encode())).normal(size=24)
            sums[row, :3] += [6 * (word in words) for words in TOPIC_WORDS.values()]
    return sums / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-6)


def make_labelled(texts, labels, first_id=0):
    return Labelled(
        np.arange(len(texts)) + first_id, list(texts), embed_texts(texts), np.array(labels, np.int8)
    )


def make_tweets(count, seed, class_cycle=(0, 1, 2, NO_CLASS)):
    """Return tweets whose classes follow `class_cycle`: two topic words and filler, or irrelevant words."""
    rng, class_indices = np.random.default_rng(seed), np.resize(class_cycle, count)
    texts = [
        " ".join(
            rng.choice(IRRELEVANT_WORDS, 4, replace=False)
            if class_index == NO_CLASS
            else [
                *rng.choice(TOPIC_WORDS[CLASS_NAMES[class_index]], 2, replace=False),
                *rng.choice(FILLER_WORDS, 3, replace=False),
            ]
        )
        for class_index in class_indices
    ]
    return make_labelled(texts, class_indices[:, None] == np.arange(3), first_id=10_000 * seed)


def make_classes(*texts):
    return Tweets(np.arange(len(texts)) + 7, list(texts), embed_texts(texts))


def make_problem(
    train_count=40,
    validation_count=0,
    pool_count=120,
    multi_label=True,
    class_cycle=(0, 1, 2, NO_CLASS),
    **overrides,
):
    classes = make_classes(*(f"{name}: {' '.join(words[:2])}" for name, words in TOPIC_WORDS.items()))
    problem = Problem(
        classes,
        multi_label,
        make_tweets(train_count, 1, class_cycle),
        make_tweets(validation_count, 2, class_cycle),
        make_tweets(pool_count, 3, class_cycle),
    )
    return replace(problem, **overrides)


def map_splits(problem, transform):
    return replace(
        problem, **{name: transform(getattr(problem, name)) for name in ("train", "validation", "pool")}
    )


def drop_vectors(problem):
    lexical_problem = map_splits(problem, lambda split: replace(split, vectors=None))
    return replace(lexical_problem, classes=replace(problem.classes, vectors=None))


def predict_labels(model, tweets):
    return model.decide(model.scores(tweets.texts, tweets.vectors))


def predict_lexical_classes(model, texts):
    """Return each text's class names from the lexical model, as `embed_texts` is not a loadable encoder."""
    predicted = model.decide(model.scores(texts, None), lexical=True)
    return [[model.class_names[index] for index in np.flatnonzero(row)] for row in predicted]


def compute_accuracy(model, tweets):
    return (predict_labels(model, tweets) == tweets.labels).all(axis=1).mean()
