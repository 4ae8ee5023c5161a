"""Generate any number of tweets: real CrisisLex tweets first, then synthetic ones joined from two halves."""

import csv
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks import datasets
from benchmarks.peers.tweets import Tweet, load_tweet_sample
from classifier.encoder import quantize_vectors
from classifier.text import extract_body

SOURCE_COUNT = 15_000
FIRST_ID = 10**17
STREAM_START, STREAM_DURATION = datetime(2026, 3, 1, tzinfo=UTC), timedelta(days=14)
NOISE_STD = 0.01
SPLITS = ("test", "validation", *["train"] * 5)


@cache
def load_source_tweets() -> list[Tweet]:
    """Return the real tweets, labelled ones first, so that every project size has the same labels."""
    return sorted(load_tweet_sample()[:SOURCE_COUNT], key=lambda tweet: not tweet.label)


@cache
def _split_source_texts() -> list[tuple[str, str]]:
    tokenized_texts = (extract_body(tweet.text).split() for tweet in load_source_tweets())
    return [
        (" ".join(words[: len(words) // 2]), " ".join(words[len(words) // 2 :])) for words in tokenized_texts
    ]


def _get_source_indices(tweet_index: int) -> tuple[int, int]:
    """Return the source index of each half of a tweet. Pairs are unique below `SOURCE_COUNT ** 2` tweets."""
    cycle, first_index = divmod(tweet_index, SOURCE_COUNT)
    return first_index, (first_index + cycle * 7919) % SOURCE_COUNT


def generate_text(tweet_index: int) -> str:
    if tweet_index < SOURCE_COUNT:
        return load_source_tweets()[tweet_index].text
    first_index, second_index = _get_source_indices(tweet_index)
    # Handles and links keep the vocabulary growing, as it does in a real stream.
    handle = f"@user{tweet_index * 7919 % 250_007} " * (tweet_index % 3 == 0)
    link = f" http://t.co/{tweet_index * 2654435761 % 2**40:x}" * (tweet_index % 2)
    return f"{handle}{_split_source_texts()[first_index][0]} {_split_source_texts()[second_index][1]}{link}"


def generate_rows(tweet_indices: range, tweet_count: int) -> Iterator[dict[str, str]]:
    """Yield a row for each of `tweet_indices`. The first `tweet_count` are spread over `STREAM_DURATION`."""
    for tweet_index in tweet_indices:
        timestamp = (STREAM_START + STREAM_DURATION * tweet_index / tweet_count).isoformat(timespec="seconds")
        yield {"id": str(FIRST_ID + tweet_index), "text": generate_text(tweet_index), "time": timestamp}


def write_csv(path: Path, tweet_count: int) -> None:
    labels = [tweet.label for tweet in load_source_tweets() if tweet.label]
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, ["id", "text", "time", "labels", "split"])
        writer.writeheader()
        for tweet_index, row in enumerate(generate_rows(range(tweet_count), tweet_count)):
            if tweet_index < len(labels):
                row |= {"labels": labels[tweet_index], "split": SPLITS[tweet_index % len(SPLITS)]}
            writer.writerow(row)


@cache
def _load_source_vectors() -> np.ndarray:
    return datasets.load_vectors([tweet.text for tweet in load_source_tweets()])


def generate_quantized_vectors(tweet_indices: Sequence[int]) -> np.ndarray:
    """Return the (len(tweet_indices), dimension) quantized embeddings.

    A real tweet gets the encoder's embedding. A synthetic one gets the sum of its two sources' embeddings,
    plus Gaussian noise.
    """
    first_indices, second_indices = np.array(
        [_get_source_indices(tweet_index) for tweet_index in tweet_indices]
    ).T
    vectors = _load_source_vectors()[first_indices] + _load_source_vectors()[second_indices]
    noise = np.random.default_rng(tweet_indices[0]).standard_normal(vectors.shape, np.float32)
    return quantize_vectors(vectors + NOISE_STD * noise * (first_indices != second_indices)[:, None])
