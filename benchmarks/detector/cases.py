"""Test cases that hide one class of a labelled data set for the detector to find."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from benchmarks import datasets
from classifier.arrays import BoolArray
from classifier.encoder import Vectors
from classifier.problem import Labelled, Tweets
from classifier.text import compute_text_hash
from detector.types import Corpus, IndexArray

DATASET_GROUPS = {
    "StackOverflow": ("stackoverflow",),
    "Banking": ("banking",),
    "Reuters places": ("reuters_places",),
    "HumAID": tuple(f"humaid/{event}" for event in datasets.HUMAID_EVENTS),
}
RESIDUAL_CLASSES = ("not_humanitarian", "other_relevant_information")
MAX_TWEETS = 3_500
MIN_CLASS_SIZE = 60
LABELLED_FRACTION = 0.3
_TWITTER_EPOCH = 1_288_834_974.657


@dataclass(frozen=True)
class DetectionDataset:
    """A data set without its exact duplicates. A tweet's id is its row."""

    classes: list[str]
    texts: list[str]
    vectors: Vectors
    true_labels: BoolArray
    times: NDArray[np.float64] | None

    def select_tweets(self, rows: IndexArray) -> Tweets:
        return Tweets(rows.astype(np.int64), [self.texts[row] for row in rows], self.vectors[rows])

    def get_times(self, rows: IndexArray) -> NDArray[np.float64]:
        assert self.times is not None, "Only HumAID's tweets have times."
        return self.times[rows]

    def find_hideable_classes(self, rows: IndexArray, min_size: int) -> list[int]:
        large_classes = np.flatnonzero(self.true_labels[rows].sum(axis=0) >= min_size)
        return [
            int(class_index)
            for class_index in large_classes
            if self.classes[class_index] not in RESIDUAL_CLASSES
        ]

    def build_corpus(
        self, labelled_rows: IndexArray, pool_rows: IndexArray, hidden_class: int, with_times: bool = True
    ) -> Corpus:
        known_classes = np.delete(np.arange(len(self.classes)), hidden_class)
        tweets = self.select_tweets(labelled_rows)
        labels = self.true_labels[labelled_rows][:, known_classes].astype(np.int8)
        times = (
            (self.times[labelled_rows], self.times[pool_rows])
            if with_times and self.times is not None
            else (None, None)
        )
        class_names = [self.classes[class_index] for class_index in known_classes]
        return Corpus(
            class_names,
            Labelled(tweets.ids, tweets.texts, tweets.vectors, labels),
            self.select_tweets(pool_rows),
            *times,
        )


@dataclass(frozen=True)
class HiddenClassCase:
    """`positive_corpus` has the hidden class in its pool; `negative_corpus` is the same without it."""

    dataset: DetectionDataset
    hidden_class: int
    positive_corpus: Corpus
    negative_corpus: Corpus

    def compute_precision(self, ids: tuple[int, ...] | IndexArray) -> float:
        """Return the precision at 20 of the ranked `ids`."""
        return float(self.dataset.true_labels[list(ids[:20]), self.hidden_class].sum() / 20)


@cache
def load_dataset(name: str) -> DetectionDataset:
    """Return the data set `name`, or the union of several names joined by "+"."""
    tables = [datasets.read_table(f"{dataset_name}/tweets.csv") for dataset_name in name.split("+")]
    vectors = np.concatenate([datasets.load_vectors([row["text"] for row in table]) for table in tables])
    table = list(chain.from_iterable(tables))
    unique_indices = np.sort(
        np.unique([compute_text_hash(row["text"]) for row in table], return_index=True)[1]
    )
    table = [table[row] for row in unique_indices]
    labels = [row["labels"].split(";") for row in table]
    classes = sorted({name for names in labels for name in names} - {"none", ""})
    true_labels = np.array([[name in names for name in classes] for names in labels])
    times = (
        np.array([(int(row["id"]) >> 22) / 1000 + _TWITTER_EPOCH for row in table])
        if "humaid" in name
        else None
    )
    return DetectionDataset(
        classes, [row["text"] for row in table], vectors[unique_indices], true_labels, times
    )


def generate_cases(
    dataset_group: str, strategy: str, seed: int, stride: int = 1
) -> Iterator[HiddenClassCase]:
    """Yield a case for every `stride`-th hideable class, each with its own sample of labels."""
    case_arguments = []
    for dataset in map(load_dataset, DATASET_GROUPS[dataset_group]):
        sample_rows = np.random.default_rng(seed).permutation(len(dataset.texts))[:MAX_TWEETS]
        case_arguments += [
            (dataset, sample_rows, hidden_class)
            for hidden_class in dataset.find_hideable_classes(sample_rows, MIN_CLASS_SIZE)
        ]
    for dataset, sample_rows, hidden_class in case_arguments[::stride]:
        yield build_case(
            dataset, sample_rows, hidden_class, strategy, np.random.default_rng([seed, hidden_class])
        )


def generate_all_cases(seed: int, stride: int) -> Iterator[HiddenClassCase]:
    """Yield the cases of every data set group, with random labels."""
    return chain.from_iterable(
        generate_cases(dataset_group, "random", seed, stride) for dataset_group in DATASET_GROUPS
    )


def build_case(
    dataset: DetectionDataset,
    sample_rows: IndexArray,
    hidden_class: int,
    strategy: str,
    rng: np.random.Generator,
) -> HiddenClassCase:
    sample_rows = rng.permutation(sample_rows)
    hidden_mask = dataset.true_labels[:, hidden_class]
    labelled_rows = LABELLING_STRATEGIES[strategy](dataset, sample_rows, hidden_mask, rng)
    pool_rows = sample_rows[~np.isin(sample_rows, labelled_rows)]
    if strategy.startswith("later"):
        pool_rows = pool_rows[dataset.get_times(pool_rows) > dataset.get_times(labelled_rows).max()]
    known_class_rows = labelled_rows[~hidden_mask[labelled_rows]]
    with_times = strategy != "untimed"
    positive_corpus = dataset.build_corpus(labelled_rows, pool_rows, hidden_class, with_times)
    return HiddenClassCase(
        dataset,
        hidden_class,
        positive_corpus,
        dataset.build_corpus(known_class_rows, pool_rows[~hidden_mask[pool_rows]], hidden_class, with_times),
    )


def _sample_random(
    dataset: DetectionDataset, sample_rows: IndexArray, hidden_mask: BoolArray, rng: np.random.Generator
) -> IndexArray:
    selected_rows = sample_rows[: int(LABELLED_FRACTION * len(sample_rows))]
    return selected_rows[~hidden_mask[selected_rows]]


def _sample_balanced(
    dataset: DetectionDataset, sample_rows: IndexArray, hidden_mask: BoolArray, rng: np.random.Generator
) -> IndexArray:
    """Return up to 100 rows of each known class."""
    known_class_rows = sample_rows[~hidden_mask[sample_rows]]
    return np.unique(
        np.concatenate(
            [known_class_rows[member_mask][:100] for member_mask in dataset.true_labels[known_class_rows].T]
        )
    )


def _sample_by_margin(
    dataset: DetectionDataset, sample_rows: IndexArray, hidden_mask: BoolArray, rng: np.random.Generator
) -> IndexArray:
    """Return a tenth of the labelled rows at random, and the rest by rounds of margin sampling."""
    known_class_rows = sample_rows[~hidden_mask[sample_rows]]
    vectors = dataset.vectors[known_class_rows]
    class_indices = dataset.true_labels[known_class_rows].argmax(axis=1)
    batch_size = int(LABELLED_FRACTION * len(known_class_rows) / 10)
    selected_mask = np.arange(len(known_class_rows)) < batch_size
    for _ in range(9):
        model = LogisticRegression(alpha=0.1, tol=1e-3).fit(
            vectors[selected_mask], class_indices[selected_mask]
        )
        second_probabilities, top_probabilities = np.sort(model.predict_proba(vectors))[:, -2:].T
        margins = np.where(selected_mask, np.inf, top_probabilities - second_probabilities)
        selected_mask[np.argsort(margins)[:batch_size]] = True
    return known_class_rows[selected_mask]


def _sample_earliest(
    dataset: DetectionDataset,
    sample_rows: IndexArray,
    hidden_mask: BoolArray,
    rng: np.random.Generator,
    fraction: float = LABELLED_FRACTION,
) -> IndexArray:
    chronological_rows = sample_rows[np.argsort(dataset.get_times(sample_rows))]
    selected_rows = chronological_rows[: int(fraction * len(sample_rows))]
    return selected_rows[~hidden_mask[selected_rows]]


def _sample_with_hidden_class(
    dataset: DetectionDataset, sample_rows: IndexArray, hidden_mask: BoolArray, rng: np.random.Generator
) -> IndexArray:
    """Return random rows, including the hidden class's, which keep only their other classes."""
    return sample_rows[: int(LABELLED_FRACTION * len(sample_rows))]


LABELLING_STRATEGIES: dict[
    str, Callable[[DetectionDataset, IndexArray, BoolArray, np.random.Generator], IndexArray]
] = {
    "random": _sample_random,
    "balanced": _sample_balanced,
    "margin": _sample_by_margin,
    "earliest": _sample_earliest,
    "later": _sample_earliest,  # The pool holds only tweets that are newer than every label.
    "later 20%": partial(_sample_earliest, fraction=0.2),
    "later 45%": partial(_sample_earliest, fraction=0.45),
    "untimed": _sample_earliest,  # The corpus has no times.
    "unnoticed": _sample_with_hidden_class,
}
