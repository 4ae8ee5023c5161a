"""The classifier as a scikit-learn estimator, and a cross-validator for partly labelled data."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.model_selection import BaseCrossValidator, check_cv
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from classifier.arrays import Float64Array, IntArray
from classifier.encoder import DEFAULT_ENCODER, load_encoder
from classifier.loop import train
from classifier.problem import UNKNOWN, Problem, Settings, Tweets
from classifier.targets import ClassLabel, Targets
from classifier.text import compute_text_hash
from classifier.validation import validate_texts

__all__ = ["LabelledSplit", "TweetClassifier"]


class TweetClassifier(ClassifierMixin, BaseEstimator):
    """A self-training classifier of raw texts.

    `class_descriptions` maps every class to a description, which may be empty. `encoder` is a hub name or a
    directory, or None for lexical features only. `method`, `base` and `baseline` are those of `Settings`.

    `fit` sets `classes_`, `multi_label_`, `model_` (a `Model`) and `state_` (the run's `State`).
    """

    def __init__(
        self,
        class_descriptions: Mapping[Any, str] | None = None,
        *,
        encoder: str | None = DEFAULT_ENCODER,
        method: str = Settings.method,
        base: str = Settings.base,
        baseline: str = Settings.baseline,
        random_state: int | np.random.RandomState | None = Settings.seed,
    ) -> None:
        self.class_descriptions = class_descriptions
        self.encoder = encoder
        self.method = method
        self.base = base
        self.baseline = baseline
        self.random_state = random_state

    def fit(self, X: Iterable[str], y: ArrayLike) -> Self:
        """Fit to the texts `X`. `y` is one class per row or an indicator matrix, with -1 for unlabelled."""
        settings = Settings(self.method, self._draw_seed(), base=self.base, baseline=self.baseline)
        texts, descriptions = validate_texts(X, "X"), self._validate_descriptions()
        targets = Targets.from_array(y, len(texts), descriptions)
        _validate_classes(targets, descriptions)
        # The paper's method ignores vectors.
        encoder_name = str(self.encoder) if self.encoder and self.method != "paper" else ""

        def build_tweets(ids: list[int], texts: list[str]) -> Tweets:
            vectors = load_encoder(encoder_name).encode(texts) if encoder_name else None
            return Tweets(np.array(ids, np.int64), texts, vectors)

        # Duplicates share an id, which keeps them in one internal cross-validation fold.
        labelled, pool = targets.split_tweets(build_tweets(list(map(compute_text_hash, texts)), texts))
        pool = pool.take(np.unique(pool.ids, return_index=True)[1])
        class_texts = [_format_class_text(label, descriptions.get(label, "")) for label in targets.classes]
        problem = Problem(
            classes=build_tweets(list(range(len(class_texts))), class_texts),
            multi_label=targets.multi_label,
            train=labelled,
            validation=labelled.take(np.arange(0)),
            pool=pool.take(~np.isin(pool.ids, labelled.ids)),
            encoder=encoder_name,
        )
        model, self.state_ = train(problem, settings)
        self.model_ = replace(model, class_names=tuple(map(str, targets.classes)))
        self.classes_, self.multi_label_ = np.array(targets.classes), targets.multi_label
        return self

    def predict_proba(self, X: Iterable[str]) -> Float64Array:
        """Return probabilities of shape (texts, classes). Rows sum to 1 unless `multi_label_`."""
        check_is_fitted(self)
        scores = self.model_.scores(validate_texts(X, "X")).astype(np.float64)
        if self.multi_label_:
            return scores
        # The paper's one-vs-rest scores are not normalised, and can all be 0.
        scores += np.finfo(np.float64).eps
        return scores / scores.sum(axis=1, keepdims=True)

    def predict(self, X: Iterable[str]) -> NDArray:
        """Return each text's class, or an indicator matrix if `multi_label_`.

        The tuned decision thresholds apply, so a rare class can be returned over a more probable one.
        """
        probabilities = self.predict_proba(X)
        if self.multi_label_:
            return self.model_.decide(probabilities.astype(np.float32)).astype(np.int64)
        return self.classes_[(probabilities / self.model_.decision_thresholds).argmax(axis=1)]

    def score(self, X: Iterable[str], y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the accuracy on the labelled rows. A multi-label row must match all its known labels."""
        predicted = self.predict(X)
        targets = Targets.from_array(y, len(predicted), self.classes_)
        labelled_mask = targets.labelled_mask
        if not labelled_mask.any():
            raise ValueError("y has no labelled row to score. In cross-validation, use cv=LabelledSplit().")
        if not self.multi_label_:
            predicted = predicted[:, None] == np.array(targets.classes)
        has_other_columns = self.multi_label_ and targets.classes not in (
            self.classes_.tolist(),
            list(range(len(self.classes_))),
        )
        if targets.multi_label != self.multi_label_ or has_other_columns:
            raise ValueError(
                f"y, of shape {np.shape(y)} with classes {targets.classes}, does not match the fitted y."
            )
        correct_mask = ((targets.labels == predicted) | (targets.labels == UNKNOWN)).all(axis=1)
        weights = None if sample_weight is None else np.asarray(sample_weight)[labelled_mask]
        return float(np.average(correct_mask[labelled_mask], weights=weights))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        tags.classifier_tags.multi_label = True
        return tags

    def _draw_seed(self) -> int:
        if isinstance(self.random_state, Integral):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def _validate_descriptions(self) -> dict[Any, str]:
        if self.class_descriptions is None:
            return {}
        # A Series has `keys` too, but is not a Mapping.
        if not hasattr(self.class_descriptions, "keys"):
            raise ValueError(
                "class_descriptions must map each class to its description, "
                f"but is {type(self.class_descriptions).__name__}."
            )
        descriptions = dict(self.class_descriptions)
        validate_texts(list(descriptions.values()), "class_descriptions")
        return descriptions


class LabelledSplit(BaseCrossValidator):
    """Splits the fully labelled rows with `cv`, and adds all other rows to every training set.

    Test sets then contain no -1, which scikit-learn's metrics would count as a class. `cv` is a fold count
    or a cross-validator, as in `cross_val_score`.
    """

    def __init__(self, cv: int | BaseCrossValidator = 5) -> None:
        self.cv = cv

    def split(
        self, X: Any, y: ArrayLike, groups: ArrayLike | None = None
    ) -> Iterator[tuple[IntArray, IntArray]]:
        """Yield the training and test indices of each split."""
        splitter, arguments, labelled_rows, other_rows = self._prepare_split(X, y, groups)
        for train_indices, test_indices in splitter.split(*arguments):
            yield np.union1d(labelled_rows[train_indices], other_rows), labelled_rows[test_indices]

    def get_n_splits(self, X: Any = None, y: ArrayLike | None = None, groups: ArrayLike | None = None) -> int:
        if y is None:
            return check_cv(self.cv).get_n_splits()
        splitter, arguments, _, _ = self._prepare_split(X, y, groups)
        return splitter.get_n_splits(*arguments)

    def _prepare_split(
        self, X: Any, y: ArrayLike, groups: ArrayLike | None
    ) -> tuple[BaseCrossValidator, tuple[Any, ...], IntArray, IntArray]:
        """Return the inner cross-validator, its arguments, and the fully labelled and the other rows."""
        targets = Targets.from_array(y, X.shape[0] if hasattr(X, "shape") else len(X))
        complete_mask = targets.labelled_mask & (targets.labels != UNKNOWN).all(axis=1)
        if not complete_mask.any():
            raise ValueError("y has no fully labelled row to test on.")
        rows, labels = np.flatnonzero(complete_mask), targets.labels[complete_mask]
        labelled_y = labels if targets.multi_label else labels.argmax(axis=1)
        arguments = rows, labelled_y, None if groups is None else np.asarray(groups)[rows]
        return check_cv(self.cv, labelled_y, classifier=True), arguments, rows, np.flatnonzero(~complete_mask)


def _validate_classes(targets: Targets, descriptions: Mapping[Any, str]) -> None:
    """Raise `ValueError` unless there are two classes, and `descriptions` is empty or has exactly them."""
    if len(targets.classes) < 2:
        raise ValueError(
            f"At least 2 classes are required, but y and class_descriptions have {targets.classes}. "
            "The label -1 marks an unlabelled row."
        )
    if descriptions and set(descriptions) != set(targets.classes):
        mismatched_labels = sorted(set(descriptions) ^ set(targets.classes), key=str)
        raise ValueError(
            f"The keys of class_descriptions and the classes of y differ in {mismatched_labels}."
        )


def _format_class_text(label: ClassLabel, description: str) -> str:
    """Return the text of a class's prior. A numeric label says nothing about the class, so it is omitted."""
    return ": ".join(filter(None, (label if isinstance(label, str) else "", description)))
