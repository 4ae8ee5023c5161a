"""The classifier benchmark's data sets, as problems with a test split kept apart."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from benchmarks.datasets import DATA_DIRECTORY, HUMAID_EVENTS, load_vectors, read_table
from classifier.encoder import DEFAULT_ENCODER
from classifier.metrics import PerClassMetrics, per_class
from classifier.model import Model
from classifier.problem import (
    NO,
    UNKNOWN,
    YES,
    Labelled,
    Problem,
    Tweets,
    concatenate_labelled,
    concatenate_tweets,
)
from classifier.text import compute_text_hash

MULTI_LABEL_DATASETS = ("fire16", "smerp17", "messages")


@dataclass(frozen=True, eq=False)
class Task:
    problem: Problem
    test: Labelled

    def evaluate_model(self, model: Model) -> PerClassMetrics:
        return per_class(self.test.labels, model.decide(model.scores(self.test.texts, self.test.vectors)))

    def replace_problem_fields(self, **changes: Any) -> Task:
        return Task(replace(self.problem, **changes), self.test)

    def restrict_train_rows(self, rows: np.ndarray) -> Task:
        """Return a task in which only `rows` keep their labels. The other training rows join the pool."""
        train, retained_mask = self.problem.train, np.isin(np.arange(len(self.problem.train)), rows)
        return self.replace_problem_fields(
            train=train.take(retained_mask),
            pool=deduplicate_tweets(concatenate_tweets(train.take(~retained_mask), self.problem.pool)),
        )

    def drop_validation(self) -> Task:
        return self.replace_problem_fields(validation=self.problem.validation.take(np.arange(0)))


def deduplicate_tweets[T: Tweets](tweets: T) -> T:
    """Return the first tweet of each duplicate group, as the application does."""
    return tweets.take(np.sort(np.unique(tweets.ids, return_index=True)[1]))


def encode_class_descriptions(texts: list[str]) -> Tweets:
    return Tweets(np.arange(len(texts)), texts, load_vectors(texts))


@cache
def load_tweets(relative_path: str) -> Tweets:
    texts = [row["text"] for row in read_table(relative_path)]
    return Tweets(np.array([compute_text_hash(text) for text in texts]), texts, load_vectors(texts))


@cache
def load_task(dataset_directory: str) -> Task:
    """Load a data set with all its labels, and its stream as the pool if it has one."""
    class_rows = read_table(f"{dataset_directory}/classes.csv")
    class_names = [row["name"] for row in class_rows]
    classes = encode_class_descriptions([f"{row['name']}: {row['description']}" for row in class_rows])
    rows = read_table(f"{dataset_directory}/tweets.csv")
    tweets = load_tweets(f"{dataset_directory}/tweets.csv")
    labels = np.array([[name in row["labels"].split(";") for name in class_names] for row in rows], np.int8)
    labelled = Labelled(tweets.ids, tweets.texts, tweets.vectors, labels)
    split_names = np.array([row["split"] for row in rows])
    train, validation, test = (labelled.take(split_names == name) for name in ("train", "validation", "test"))
    stream_path = f"{dataset_directory}/stream.csv"
    pool = (
        deduplicate_tweets(load_tweets(stream_path))
        if (DATA_DIRECTORY / stream_path).exists()
        else tweets.take(np.arange(0))
    )
    pool = pool.take(~np.isin(pool.ids, tweets.ids))
    multi_label = dataset_directory in MULTI_LABEL_DATASETS
    return Task(Problem(classes, multi_label, train, validation, pool, encoder=DEFAULT_ENCODER), test)


@cache
def load_messages_task(label_count: int) -> Task:
    return load_task("messages").restrict_train_rows(np.arange(label_count))


@cache
def load_subsampled_task(dataset_directory: str, fraction: float, seed: int) -> Task:
    """Load a data set with a random `fraction` of its training and validation labels."""
    task, rng = load_task(dataset_directory), np.random.default_rng(seed)
    train, validation = (
        np.sort(rng.permutation(len(split))[: round(fraction * len(split))])
        for split in (task.problem.train, task.problem.validation)
    )
    return task.restrict_train_rows(train).replace_problem_fields(
        validation=task.problem.validation.take(validation)
    )


def load_few_shot_task(event: str, labels_per_class: int, draw_index: int) -> Task:
    """Load one of HumAID's published few-shot samples. `draw_index` is zero-based."""
    sample_key = (str(labels_per_class), str(draw_index + 1))
    labelled_ids = {
        row["id"]
        for row in read_table(f"humaid/{event}/few_shot.csv")
        if (row["labels_per_class"], row["draw"]) == sample_key
    }
    train_ids = [row["id"] for row in read_table(f"humaid/{event}/tweets.csv") if row["split"] == "train"]
    return load_task(f"humaid/{event}").restrict_train_rows(
        np.flatnonzero([tweet_id in labelled_ids for tweet_id in train_ids])
    )


@cache
def load_source_tweets(event: str) -> Labelled:
    """Load the other events' training and validation tweets, with labels mapped by class name."""
    class_texts, parts = load_task(f"humaid/{event}").problem.classes.texts, []
    for source_problem in (load_task(f"humaid/{name}").problem for name in HUMAID_EVENTS if name != event):
        tweets = concatenate_labelled(source_problem.train, source_problem.validation)
        class_match_matrix = np.equal.outer(
            *(
                [text.partition(":")[0] for text in texts]
                for texts in (source_problem.classes.texts, class_texts)
            )
        )
        labels = np.where(
            class_match_matrix.any(axis=0),
            np.where((tweets.labels == YES) @ class_match_matrix, YES, NO),
            UNKNOWN,
        )
        parts.append(replace(tweets, labels=labels.astype(np.int8)))
    return concatenate_labelled(*parts)
