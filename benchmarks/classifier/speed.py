"""How long runs, refits and scoring take, once the vectors are stored."""

import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from benchmarks.classifier import tasks
from benchmarks.classifier.report import print_metric_row
from benchmarks.datasets import HUMAID_EVENTS
from benchmarks.tables import print_table_header
from classifier.loop import Trainer, train
from classifier.model import Model
from classifier.problem import Settings, concatenate_tweets

LABEL_COUNT, VALIDATION_SIZE, POOL_SIZE = 2000, 500, 50_000


def time_operation[Result](name: str, operation: Callable[[], Result]) -> tuple[Result, float]:
    """Run `operation`, print its timings as a table row, and return its result and CPU seconds."""
    wall_seconds, cpu_seconds = time.perf_counter(), time.process_time()
    result = operation()
    wall_seconds, cpu_seconds = time.perf_counter() - wall_seconds, time.process_time() - cpu_seconds
    print_metric_row(name, f"{cpu_seconds:.3f}", f"{wall_seconds:.3f}")
    return result, cpu_seconds


def benchmark_speed(seed_count: int) -> None:
    """Time the classifier on `messages` (13 classes), with the other data sets' tweets added to the pool."""
    problem = tasks.load_messages_task(LABEL_COUNT).problem
    files = [
        "fire16/stream.csv",
        "kaggle/tweets.csv",
        *(f"humaid/{event}/tweets.csv" for event in HUMAID_EVENTS),
    ]
    pool = tasks.deduplicate_tweets(concatenate_tweets(problem.pool, *map(tasks.load_tweets, files))).take(
        np.arange(POOL_SIZE)
    )
    validation_mask = np.arange(LABEL_COUNT) % (LABEL_COUNT // VALIDATION_SIZE) == 0
    problem = replace(
        problem,
        train=problem.train.take(~validation_mask),
        validation=problem.train.take(validation_mask),
        pool=pool,
    )

    print_table_header(
        f"Seconds, with {LABEL_COUNT:,} labels and {POOL_SIZE:,} unlabelled tweets", "Work", "CPU", "Wall"
    )
    (model, state), standard_cpu_seconds = time_operation("A standard run", lambda: train(problem))
    time_operation("A refit in a new trainer", lambda: Trainer(problem, Settings()).finish(state))
    model_bytes = model.to_bytes()
    model, _ = time_operation(
        f"Loading the model ({len(model_bytes) / 1e6:.1f} MB)", lambda: Model.from_bytes(model_bytes)
    )
    time_operation(f"Scoring {POOL_SIZE:,} tweets by their words", lambda: model.scores(pool.texts, None))
    time_operation(
        f"Scoring {POOL_SIZE:,} tweets with their vectors", lambda: model.scores(pool.texts, pool.vectors)
    )
    time_operation("Explaining 100 tweets", lambda: [model.explain(text) for text in pool.texts[:100]])
    _, paper_cpu_seconds = time_operation(
        "A paper run with SVC", lambda: train(problem, Settings("paper", base="svm"))
    )
    print(f"\nThe standard run takes {paper_cpu_seconds / standard_cpu_seconds:.1f} times less CPU time.")
