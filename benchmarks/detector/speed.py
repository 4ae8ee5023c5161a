"""Time and memory of detection in 50,000 embedded tweets, and time of the smaller operations."""

import resource
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np

from benchmarks import datasets
from benchmarks.detector.cases import DATASET_GROUPS, load_dataset
from benchmarks.tables import print_table_header, print_table_row
from classifier.problem import Tweets, concatenate_tweets
from detector.detect import Corpus, detect, label_set_views, probably_belong, rerank
from detector.places import Gazetteer

TWEET_COUNT = 50_000


def benchmark_speed(seed: int, stride: int) -> None:
    print_table_header("50,000 tweets", "Work", "Wall, s", "CPU, s", "Peak memory, MB")
    for title, label_count, method in (
        ("scan, 1,000 labelled", 1_000, "scan"),
        ("scan, no labels", 0, "scan"),
        ("scan, 15,000 labelled", 15_000, "scan"),
        ("gensupp, 5,000 labelled", 5_000, "gensupp"),
    )[::stride]:
        with ProcessPoolExecutor(1, get_context("spawn")) as executor:
            print_table_row(title, *executor.submit(_measure_detection, label_count, method, seed).result())
    corpus = _build_corpus(1_000, seed)
    candidates, background = corpus.pool.take(np.arange(200)), corpus.pool.take(np.arange(200, 700))
    Gazetteer.world.cache_clear()
    selected_tweets = candidates.take(np.arange(20))
    for title, operation in (
        ("Loading the world gazetteer", Gazetteer.world),
        ("Finding places in all of them", lambda: list(map(Gazetteer.world().find, corpus.pool.texts))),
        (
            "rerank, 200 candidates",
            partial(rerank, candidates, selected_tweets.ids, candidates.ids[20:25], background),
        ),
        (
            "probably_belong, 1,000 labelled",
            partial(probably_belong, selected_tweets, corpus.labelled, background),
        ),
        ("label_set_views, 1,000 labelled", partial(label_set_views, corpus)),
    ):
        print_table_row(title, *_measure_time(operation), "")


def _measure_detection(label_count: int, method: str, seed: int) -> tuple[str, str, int]:
    corpus = _build_corpus(label_count, seed)
    wall_time, cpu_time = _measure_time(partial(detect, corpus, method))
    return wall_time, cpu_time, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024


def _measure_time(operation: Callable[[], object]) -> tuple[str, str]:
    wall_start, cpu_start = time.perf_counter(), time.process_time()
    operation()
    return f"{time.perf_counter() - wall_start:.2f}", f"{time.process_time() - cpu_start:.2f}"


def _build_corpus(label_count: int, seed: int) -> Corpus:
    """Return the five HumAID events, with FIRE16 and Kaggle tweets added to the pool."""
    dataset = load_dataset("+".join(DATASET_GROUPS["HumAID"]))
    labelled_rows, pool_rows = np.split(
        np.random.default_rng(seed).permutation(len(dataset.texts)), [label_count]
    )
    corpus = dataset.build_corpus(labelled_rows, pool_rows, 0, with_times=False)
    pool_parts = [corpus.pool]
    for name in ("fire16/stream.csv", "kaggle/tweets.csv"):
        texts = [tweet["text"] for tweet in datasets.read_table(name)]
        pool_parts.append(
            Tweets(len(pool_parts) * 1_000_000 + np.arange(len(texts)), texts, datasets.load_vectors(texts))
        )
    return Corpus(
        corpus.classes,
        corpus.labelled,
        concatenate_tweets(*pool_parts).take(np.arange(TWEET_COUNT - label_count)),
    )
