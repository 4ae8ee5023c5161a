"""Validation of the array-likes that callers pass to the library."""

from collections.abc import Iterable, Mapping, Set
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from classifier.arrays import FloatArray


def is_missing(value: Any) -> bool:
    """Return whether the scalar `value` is None, NaN, NaT or pandas.NA."""
    # NaN and NaT are unequal to themselves, and a comparison with pandas.NA returns pandas.NA.
    equals_itself = value == value
    return value is None or not (isinstance(equals_itself, bool | np.bool_) and equals_itself)


def validate_texts(texts: Iterable[str], parameter_name: str = "texts") -> list[str]:
    """Return `texts` as a list in iteration order, so a pandas index has no effect.

    A table must have exactly one column. Raises `ValueError` for a single string, an unordered collection
    or an element that is not a string.
    """
    if isinstance(texts, str | bytes):
        raise ValueError(f"{parameter_name} must be a sequence of strings, not one string. Pass [text].")
    if isinstance(texts, Mapping | Set) or not isinstance(texts, Iterable):
        raise ValueError(f"{parameter_name} must be a sequence of strings, not {type(texts).__name__}.")
    # Iterating over a DataFrame would yield its column names.
    if len(shape := getattr(texts, "shape", ())) > 1:
        if shape[1:] != (1,):
            raise ValueError(f"{parameter_name} must be one column of strings, but has shape {shape}.")
        texts = np.asarray(texts, dtype=object)[:, 0]
    text_list = list(texts)
    if not all(issubclass(element_type, str) for element_type in set(map(type, text_list))):
        index, value = next(pair for pair in enumerate(text_list) if not isinstance(pair[1], str))
        raise ValueError(
            f"{parameter_name} must contain only strings, but the element at index {index} is {value!r:.50}."
        )
    return text_list


def validate_vectors(vectors: ArrayLike | None, text_count: int) -> FloatArray | None:
    """Return `vectors` as an array, or None for None. Raises `ValueError` unless it has `text_count` rows."""
    if vectors is None:
        return None
    matrix = np.asarray(vectors)
    if matrix.shape[:1] != (text_count,) or (text_count and matrix.ndim != 2):
        raise ValueError(f"vectors must have shape ({text_count}, dimension), but has shape {matrix.shape}.")
    return matrix
