"""The inputs of a run: tweets, labels and settings."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from importlib.util import find_spec
from typing import Self

import numpy as np
from numpy.typing import NDArray

from classifier.arrays import BoolArray, FloatArray, IntArray, LabelArray
from classifier.validation import validate_texts, validate_vectors

YES, NO, UNKNOWN = 1, 0, -1

# Called periodically with a progress message. It may raise to cancel the operation.
type ProgressCallback = Callable[[str], None]

METHODS = {
    "standard": "Standard",
    "paper": "As published (Ghosh and Desarkar, 2020)",
    "deep": "Deep: a fine-tuned encoder teaches the standard model",
}
BASE_CLASSIFIERS = {
    "svm": "Support vector machine",
    "liblinear": "Support vector machine, faster solver",
    "logistic": "Logistic regression",
    "bayes": "Gaussian naive Bayes",
    "tree": "Decision tree",
    "forest": "Random forest",
    "adaboost": "AdaBoost",
    "neighbours": "Nearest neighbours",
}
BASELINES = {
    "self-learning": "Capacity and threshold criteria",
    "supervised": "Supervised: no self-labels",
    **{f"add-{count}": f"Add the top {count} of each class" for count in (25, 50, 75)},
    **{f"sample-{rate}": f"Sample {rate:.0%} of those above the threshold" for rate in (0.4, 0.6, 0.8, 1.0)},
}
DEEP_EXTRA_MISSING_MESSAGE = (
    "The deep method needs the extra “deep”. In Upwell's source directory, run "
    "uv tool install --python 3.14 '.[deep]', or in a virtual environment pip install '.[deep]'"
)


class NotTrainable(Exception):
    """No model can be trained yet. The message tells the user what to do."""


def is_deep_available() -> bool:
    return all(find_spec(package) for package in ("torch", "safetensors"))


@dataclass(frozen=True, eq=False)
class Tweets:
    """`ids` are opaque ids of duplicate groups. `vectors` is (tweets, dimension), or None with no encoder.

    Fields may be given as any array-likes, and are matched by position.
    """

    ids: IntArray
    texts: Sequence[str]
    vectors: FloatArray | None

    def __post_init__(self) -> None:
        object.__setattr__(self, "ids", np.asarray(self.ids))
        object.__setattr__(self, "texts", validate_texts(self.texts))
        object.__setattr__(self, "vectors", validate_vectors(self.vectors, len(self.texts)))
        if self.ids.shape != (len(self.texts),):
            raise ValueError(f"ids has shape {self.ids.shape}, but there are {len(self.texts)} texts.")

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, rows: IntArray | BoolArray) -> Self:
        """Return the tweets at `rows`, which holds indices or a mask."""
        rows = np.arange(len(self))[rows]
        arrays = {
            field.name: value[rows]
            for field in fields(self)
            if isinstance(value := getattr(self, field.name), np.ndarray)
        }
        return replace(self, texts=[self.texts[row] for row in rows], **arrays)


@dataclass(frozen=True, eq=False)
class Labelled(Tweets):
    """`labels` is (tweets, classes) of YES, NO and UNKNOWN. A row of NO means that no class applies."""

    labels: LabelArray

    def __post_init__(self) -> None:
        super().__post_init__()
        labels = np.asarray(self.labels)
        if labels.shape[:1] != (len(self),):
            raise ValueError(f"labels has shape {labels.shape}, but there are {len(self)} texts.")
        if not np.isin(labels, (YES, NO, UNKNOWN)).all():
            raise ValueError(f"labels must contain only {YES} (yes), {NO} (no) and {UNKNOWN} (unknown).")
        object.__setattr__(self, "labels", labels.astype(np.int8, copy=False))


def normalize_rows(rows: NDArray) -> FloatArray:
    """Return `rows` scaled to unit L2 norm."""
    norms = np.maximum(np.linalg.norm(rows, axis=-1, keepdims=True), 1e-6)
    return (rows / norms).astype(np.float32, copy=False)


def find_id_indices(requested_ids: IntArray, ids: IntArray) -> tuple[IntArray, BoolArray]:
    """Return the indices in `ids` of the `requested_ids` that are present, and a mask of those present."""
    order, present_mask = np.argsort(ids, kind="stable"), np.isin(requested_ids, ids)
    return order[np.searchsorted(ids[order], requested_ids[present_mask])], present_mask


def concatenate_tweets(*parts: Tweets) -> Tweets:
    """Concatenate `parts`. The result has vectors only if every non-empty part has them."""
    nonempty_parts = [part for part in parts if len(part)] or [parts[0]]
    vectors = [part.vectors for part in nonempty_parts if part.vectors is not None]
    return Tweets(
        np.concatenate([part.ids for part in nonempty_parts]),
        [text for part in nonempty_parts for text in part.texts],
        np.concatenate(vectors) if len(vectors) == len(nonempty_parts) else None,
    )


def concatenate_labelled(*parts: Labelled) -> Labelled:
    tweets = concatenate_tweets(*parts)
    labels = [part.labels for part in parts if len(part)] or [parts[0].labels]
    return Labelled(tweets.ids, tweets.texts, tweets.vectors, np.concatenate(labels))


@dataclass(frozen=True, eq=False)
class Problem:
    """All data that a run may learn from, which excludes test tweets.

    `classes` holds class ids, and texts of the form "name: description". `source_tweets` holds other events'
    tweets, mapped onto these classes. `encoder` names the source of the vectors.
    """

    classes: Tweets
    multi_label: bool
    train: Labelled
    validation: Labelled
    pool: Tweets
    source_tweets: Labelled | None = None
    encoder: str = ""


@dataclass(frozen=True)
class Settings:
    """The options of a run. `tune_only` excludes validation labels from the fit.

    `base`, `baseline` and `batch` apply to the method `paper`. `teacher` applies to `deep`: a BERT checkpoint
    on the hub or in a directory, by default the encoder's own.
    """

    method: str = "standard"
    seed: int = 0
    tune_only: bool = False
    base: str = "svm"
    baseline: str = "self-learning"
    batch: int = 4000
    teacher: str = ""

    def __post_init__(self) -> None:
        for name, choices in (("method", METHODS), ("base", BASE_CLASSIFIERS), ("baseline", BASELINES)):
            if getattr(self, name) not in choices:
                raise ValueError(f"The {name} must be one of: {', '.join(choices)}.")
        if self.batch < 1:
            raise ValueError("A batch must hold at least one tweet.")

    def create_rng(self, *stream_key: int) -> np.random.Generator:
        """Return an independent generator for `stream_key`, so that no step depends on another's draws."""
        return np.random.default_rng([self.seed % 2**32, *stream_key])


def assign_stratified_folds(tweets: Labelled, fold_count: int, rng: np.random.Generator) -> IntArray:
    """Return each row's fold index, stratified by its rarest class. Duplicates share a fold."""
    _, first_indices, group_indices = np.unique(tweets.ids, return_index=True, return_inverse=True)
    positive_mask = tweets.labels == YES
    rarest_class = np.where(positive_mask, positive_mask.sum(axis=0), len(tweets) + 1).argmin(axis=1)
    strata = np.where(positive_mask.any(axis=1), rarest_class, -1)
    order = np.lexsort((rng.random(len(tweets))[first_indices], strata[first_indices]))
    return (np.argsort(order) % fold_count)[group_indices]
