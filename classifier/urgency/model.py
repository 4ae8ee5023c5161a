"""The urgency model: a prior from model-written examples, and a correction from a team's feedback.

    logit = prior(text) + w · words(text) + v · vector(text)

The prior is a logistic regression on words and cues. If the encoder can read the text, it is mostly the log
ratio of two kernel density estimates instead, of the urgent and of the routine examples' vectors.
"""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from importlib.resources import files
from itertools import compress, repeat
from typing import NamedTuple

import numpy as np

from classifier.arrays import BoolArray, Float64Array, FloatArray
from classifier.encoder import Encoder
from classifier.urgency.cues import CUE_PREFIX, extract_features

# The prior log odds of a text with no evidence. The examples are balanced, and a real stream is not.
BASE_LOGIT = -3.0
KERNEL_BANDWIDTH = 0.05
# The weight of the lexical logit beside the kernel's, and alone, where it needs the range of their sum.
LEXICAL_WEIGHT, SOLE_LEXICAL_WEIGHT = 0.5, 2.5
# The prior variances of the weights of a cue category, a word and a dimension of a vector.
CUE_VARIANCE, WORD_VARIANCE, VECTOR_VARIANCE = 1.0, 0.2, 4.0
# A text counts as English if this share of its words occurs in the English examples.
MIN_ENGLISH_SHARE = 0.1
# An encoder counts as multilingual if the English examples rank the others with at least this AUC.
MIN_CROSS_LINGUAL_AUC = 0.9


class _Examples(NamedTuple):
    texts: list[str]
    urgent_mask: BoolArray
    english_mask: BoolArray


@dataclass(frozen=True)
class _LinearModel:
    feature_weights: dict[str, float] = field(default_factory=dict)
    vector_weights: Float64Array | None = None

    def compute_feature_logits(self, feature_sets: Sequence[set[str]]) -> Float64Array:
        get_weight = self.feature_weights.get
        return np.array([sum(map(get_weight, features, repeat(0.0))) for features in feature_sets], float)


class _KernelClassifier:
    """A Parzen window classifier on the examples' vectors, which it centres because some lie in a cone."""

    def __init__(self, encoder: Encoder) -> None:
        texts, self.urgent_mask, english_mask = _load_examples()
        vectors = encoder.encode(texts)
        self.mean_vector = vectors[english_mask].mean(axis=0)
        self.example_vectors, self.example_mask = self.centre_vectors(vectors), english_mask
        logits, urgent_mask = self.compute_logits(vectors[~english_mask]), self.urgent_mask[~english_mask]
        is_ranked_correctly = logits[urgent_mask, None] > logits[~urgent_mask]
        self.is_multilingual = bool(is_ranked_correctly.mean() >= MIN_CROSS_LINGUAL_AUC)
        self.example_mask = english_mask | self.is_multilingual

    def centre_vectors(self, vectors: FloatArray) -> FloatArray:
        centred_vectors = vectors - self.mean_vector
        return centred_vectors / np.linalg.norm(centred_vectors, axis=1, keepdims=True)

    def compute_logits(self, vectors: FloatArray) -> FloatArray:
        similarities = self.centre_vectors(vectors) @ self.example_vectors.T
        kernel = np.exp(similarities / KERNEL_BANDWIDTH)
        urgent_density = kernel[:, self.example_mask & self.urgent_mask].mean(axis=1)
        routine_density = kernel[:, self.example_mask & ~self.urgent_mask].mean(axis=1)
        return np.log(urgent_density / routine_density)


@dataclass(frozen=True)
class UrgencyModel:
    """Scores texts. Its methods take one of `encoder`'s `vectors` for each true entry of `vector_mask`."""

    encoder: Encoder | None = None
    correction: _LinearModel = field(default_factory=_LinearModel)

    def fit(
        self, texts: Sequence[str], vector_mask: BoolArray, vectors: FloatArray, urgent_mask: BoolArray
    ) -> UrgencyModel:
        """Return a model that corrects the prior with the feedback `urgent_mask`."""
        if not texts:
            return UrgencyModel(self.encoder)
        feature_sets = list(map(extract_features, texts))
        offsets, readable_mask, centred_vectors = self._compute_prior(feature_sets, vector_mask, vectors)
        dense_features = np.zeros((len(texts), centred_vectors.shape[1]))
        dense_features[readable_mask] = centred_vectors
        return replace(self, correction=_fit_logistic(feature_sets, dense_features, urgent_mask, offsets))

    def predict(self, texts: Sequence[str], vector_mask: BoolArray, vectors: FloatArray) -> Float64Array:
        """Return a score from 0 to 1 for each of `texts`."""
        feature_sets = list(map(extract_features, texts))
        logits, readable_mask, centred_vectors = self._compute_prior(feature_sets, vector_mask, vectors)
        logits += self.correction.compute_feature_logits(feature_sets)
        if self.correction.vector_weights is not None and readable_mask.any():
            logits[readable_mask] += centred_vectors @ self.correction.vector_weights
        return _compute_sigmoid(logits)

    def _compute_prior(
        self, feature_sets: Sequence[set[str]], vector_mask: BoolArray, vectors: FloatArray
    ) -> tuple[Float64Array, BoolArray, FloatArray]:
        """Return the prior logits, a mask of the texts whose vectors are used, and those vectors centred."""
        lexical_logits = _fit_lexical_prior().compute_feature_logits(feature_sets)
        logits = SOLE_LEXICAL_WEIGHT * lexical_logits
        if not (self.encoder and vector_mask.any()):
            return logits + BASE_LOGIT, np.zeros(len(logits), bool), np.zeros((0, 0), np.float32)
        kernel, readable_mask = _fit_kernel(self.encoder), vector_mask.copy()
        if not kernel.is_multilingual:
            readable_mask[vector_mask] = list(map(_is_english, compress(feature_sets, vector_mask)))
        vectors = vectors[readable_mask[vector_mask]]
        logits[readable_mask] = LEXICAL_WEIGHT * lexical_logits[readable_mask] + kernel.compute_logits(
            vectors
        )
        return logits + BASE_LOGIT, readable_mask, kernel.centre_vectors(vectors)


_fit_kernel = lru_cache(maxsize=4)(_KernelClassifier)


@cache
def _load_examples() -> _Examples:
    tables = tomllib.loads(files(__package__).joinpath("examples.toml").read_text("utf-8"))
    rows = [
        (text, label == "urgent", language == "english")
        for label, table in tables.items()
        for language, lines in table.items()
        for text in lines.splitlines()
    ]
    texts, urgent_flags, english_flags = zip(*rows, strict=True)
    return _Examples(list(texts), np.array(urgent_flags), np.array(english_flags))


@cache
def _load_english_words() -> frozenset[str]:
    texts, _, english_mask = _load_examples()
    return frozenset[str]().union(*map(extract_features, compress(texts, english_mask)))


def _is_english(features: set[str]) -> bool:
    # Other languages share English words of one or two letters, such as "a", "no" and "in".
    words = [word for word in features if len(word) > 2 and not word.startswith(CUE_PREFIX)]
    english_words = _load_english_words().intersection(words)
    is_mostly_ascii = 2 * sum(map(str.isascii, words)) > len(words)
    return is_mostly_ascii and len(english_words) > MIN_ENGLISH_SHARE * len(words)


@cache
def _fit_lexical_prior() -> _LinearModel:
    texts, urgent_mask, _ = _load_examples()
    feature_sets = list(map(extract_features, texts))
    return _fit_logistic(feature_sets, np.zeros((len(texts), 0)), urgent_mask, np.zeros(len(texts)))


def _compute_sigmoid(logits: Float64Array) -> Float64Array:
    return 0.5 + 0.5 * np.tanh(logits / 2)


def _fit_logistic(
    feature_sets: Sequence[set[str]], vectors: Float64Array, targets: BoolArray, offsets: Float64Array
) -> _LinearModel:
    """Return the MAP logistic regression with `offsets`, which scikit-learn's estimators do not take."""
    # Imported on first use, to keep the start-up of commands fast.
    from scipy import optimize, sparse

    names = sorted(set[str]().union(*feature_sets))
    columns = {name: index for index, name in enumerate(names)}
    indicators = sparse.lil_array((len(feature_sets), len(names)))
    for row, features in enumerate(feature_sets):
        indicators[row, [columns[name] for name in features]] = 1
    design = sparse.hstack([indicators, sparse.csr_array(vectors)], format="csr")
    feature_variances = [CUE_VARIANCE if name.startswith(CUE_PREFIX) else WORD_VARIANCE for name in names]
    variances = np.array(feature_variances + [VECTOR_VARIANCE] * vectors.shape[1])
    if not len(variances):
        return _LinearModel()

    def compute_loss(weights: Float64Array) -> tuple[float, Float64Array]:
        logits, penalties = offsets + design @ weights, weights / variances
        log_losses = np.logaddexp(0, logits) - targets * logits
        gradient = design.T @ (_compute_sigmoid(logits) - targets) + penalties
        return log_losses.sum() + penalties @ weights / 2, gradient

    weights = optimize.minimize(compute_loss, np.zeros(len(variances)), jac=True, method="L-BFGS-B").x
    feature_weights = dict(zip(names, weights[: len(names)].tolist(), strict=True))
    return _LinearModel(feature_weights, weights[len(names) :] if vectors.shape[1] else None)
