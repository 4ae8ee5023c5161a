"""Construction of a `Corpus` from parallel array-likes of texts, targets and times."""

from collections.abc import Iterable
from datetime import UTC, datetime
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from classifier.arrays import Float64Array
from classifier.encoder import load_encoder
from classifier.problem import Tweets
from classifier.targets import Targets
from classifier.validation import is_missing, validate_texts
from detector.types import Corpus


def build_corpus(
    texts: Iterable[str], y: ArrayLike | None, times: ArrayLike | None, encoder: str | None
) -> Corpus:
    """Return the corpus for the arguments of `find_new_classes`. A tweet's id is its index in `texts`."""
    texts = validate_texts(texts)
    targets = Targets.from_array(np.full(len(texts), -1) if y is None else y, len(texts))
    timestamps = np.full(len(texts), np.nan) if times is None else _parse_times(times, len(texts))
    vectors = load_encoder(encoder).encode(texts) if encoder else None
    labelled, pool = targets.split_tweets(Tweets(np.arange(len(texts)), texts, vectors))
    class_names = [str(label) for label in targets.classes]
    return Corpus(class_names, labelled, pool, timestamps[labelled.ids], timestamps[pool.ids])


def _parse_times(times: ArrayLike, text_count: int) -> Float64Array:
    """Return `times` as epoch seconds, with NaN for missing values."""
    values = np.asarray(times)
    if values.shape != (text_count,):
        raise ValueError(f"times has shape {values.shape}, but there are {text_count} texts.")
    if values.dtype.kind == "M":
        # `tolist` returns datetimes at this resolution, and integers at nanosecond resolution.
        values = values.astype("datetime64[us]")
    return np.array([_parse_time(value) for value in values.tolist()], np.float64)


def _parse_time(value: Any) -> float:
    if is_missing(value):
        return np.nan
    if isinstance(value, datetime):
        return value.replace(tzinfo=value.tzinfo or UTC).timestamp()
    if isinstance(value, Real):
        return float(value)
    raise ValueError(f"times must contain datetimes or epoch seconds, but contains {value!r:.50}.")
