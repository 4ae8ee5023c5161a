"""Conversion of scikit-learn's targets, `y`, to label matrices."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import sparray, spmatrix

from classifier.arrays import BoolArray, LabelArray
from classifier.problem import NO, UNKNOWN, YES, Labelled, Tweets
from classifier.validation import is_missing

type ClassLabel = str | int | float

# numpy converts -1 to "-1" in an array of strings, and so does a CSV reader in a column of strings.
_UNLABELLED_MARKERS = (-1, "-1", "")


@dataclass(frozen=True, eq=False)
class Targets:
    """`labels` is (rows, classes) of YES, NO and UNKNOWN. An unlabelled row is UNKNOWN throughout."""

    classes: list[ClassLabel]
    labels: LabelArray
    multi_label: bool

    @classmethod
    def from_array(cls, y: ArrayLike, row_count: int, extra_classes: Iterable[ClassLabel] = ()) -> Targets:
        """Parse `y`: one class per row, or an indicator matrix. -1 and missing values mean unlabelled.

        A matrix's classes are its column names, or else its column indices. Otherwise the classes are the
        sorted values of `y` and `extra_classes`.
        """
        values = np.asarray(y.toarray() if isinstance(y, sparray | spmatrix) else y, dtype=object)
        if values.ndim not in (1, 2):
            raise ValueError(f"y must be a 1-D or 2-D array-like, but has shape {values.shape}.")
        if len(values) != row_count:
            raise ValueError(f"y has {len(values)} rows, but there are {row_count} texts.")
        cells = [_parse_label(value) for value in values.flat]
        if values.ndim == 2 and values.shape[1] != 1:
            classes = list(getattr(y, "columns", range(values.shape[1])))
            return cls(classes, _parse_indicators(cells).reshape(values.shape), multi_label=True)
        classes = _sort_classes([*cells, *map(_parse_label, extra_classes)])
        index_by_class = {label: index for index, label in enumerate(classes)}
        class_indices = np.array([-1 if cell is None else index_by_class[cell] for cell in cells], np.int64)
        labels = (class_indices[:, None] == np.arange(len(classes))).astype(np.int8)
        labels[class_indices < 0] = UNKNOWN
        return cls(classes, labels, multi_label=False)

    @property
    def labelled_mask(self) -> BoolArray:
        """A mask of the rows with at least one known label."""
        return np.count_nonzero(self.labels != UNKNOWN, axis=1) > 0

    def split_tweets(self, tweets: Tweets) -> tuple[Labelled, Tweets]:
        """Return the labelled and the unlabelled rows of `tweets`, which is parallel to `labels`."""
        labelled_mask = self.labelled_mask
        labelled = Labelled(tweets.ids, tweets.texts, tweets.vectors, self.labels).take(labelled_mask)
        return labelled, tweets.take(~labelled_mask)


def _parse_label(value: Any) -> ClassLabel | None:
    """Return `value` as a built-in scalar, or None if it marks an unlabelled row."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, Iterable) and not isinstance(value, str):
        raise ValueError(
            f"y contains {value!r:.50}, which is not a class label. For several classes per row, pass an "
            "indicator matrix, such as the output of MultiLabelBinarizer."
        )
    if is_missing(value) or value in _UNLABELLED_MARKERS:
        return None
    if isinstance(value, str | int) or (isinstance(value, float) and value.is_integer()):
        return value
    raise ValueError(f"y contains {value!r:.50}, but a class label must be a string or an integer.")


def _parse_indicators(cells: list[ClassLabel | None]) -> LabelArray:
    for cell in cells:
        if cell not in (YES, NO, None):
            raise ValueError(
                f"A 2-D y must contain only 1, 0 and -1, but contains {cell!r:.50}. To convert lists of "
                "classes, use MultiLabelBinarizer."
            )
    return np.array([UNKNOWN if cell is None else cell for cell in cells], np.int8)


def _sort_classes(labels: list[ClassLabel | None]) -> list[ClassLabel]:
    classes = list(dict.fromkeys(label for label in labels if label is not None))
    if len({isinstance(label, str) for label in classes}) > 1:
        raise ValueError(f"Class labels must be all strings or all integers, but are {classes!r:.200}.")
    return sorted(classes)
