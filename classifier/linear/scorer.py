"""The standard method's fitted weights. Scoring with them needs only numpy and scipy."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from classifier.arrays import FloatArray
from classifier.features import FeatureMatrix, TermIndex, TokenizedTexts, Vocabulary
from classifier.linear.calibration import Calibration
from classifier.linear.solver import sigmoid
from classifier.linear.stacking import LabelStacker, attenuate_correction
from classifier.serialization import stored_as


@stored_as("Head", half_precision_weights="stored", stacker="interplay")
@dataclass(frozen=True, eq=False)
class LinearHead:
    """A calibrated linear model.

    `half_precision_weights` is (features, classes + 1). The last column gives the log-odds of relevance.
    """

    half_precision_weights: NDArray[np.float16]
    calibration: Calibration
    stacker: LabelStacker | None

    @cached_property
    def weights(self) -> FloatArray:
        return self.half_precision_weights.astype(np.float32)

    def predict_scores(self, features: FeatureMatrix) -> FloatArray:
        margins = features.compute_margins(self.weights)
        log_odds = self.calibration.compute_log_odds(margins[:, :-1])
        filter_relevance = sigmoid(margins[:, -1])
        relevance = self.calibration.compute_relevance(log_odds, filter_relevance)
        if self.stacker:
            log_odds += attenuate_correction(self.stacker.predict_correction(log_odds), filter_relevance)
        return self.calibration.compute_scores(log_odds, relevance)


@stored_as("LinearScorer", mean_vector="centre", lexical_head="lexical", full_head="full")
@dataclass(frozen=True, eq=False)
class LinearScorer:
    """`full_head` scores terms and vectors centred on `mean_vector`; `lexical_head` scores terms alone."""

    vocabulary: Vocabulary
    mean_vector: FloatArray
    lexical_head: LinearHead
    full_head: LinearHead | None

    @property
    def uses_vectors(self) -> bool:
        return self.full_head is not None

    def predict_scores(self, texts: Sequence[str], vectors: FloatArray | None) -> FloatArray:
        tokenized = TokenizedTexts.from_texts(texts)
        if vectors is None or self.full_head is None:
            return self.lexical_head.predict_scores(self.vocabulary.build_features(tokenized))
        features = self.vocabulary.build_features(tokenized, vectors - self.mean_vector)
        return self.full_head.predict_scores(features)

    def compute_word_weights(self, words: Sequence[str]) -> FloatArray:
        """Return each word's contribution to the lexical margins, (words, classes), up to a common factor."""
        tokenized, weights = TokenizedTexts.from_texts(words), self.lexical_head.weights
        word_margins = self.vocabulary.build_features(tokenized).compute_margins(weights) - weights[0]
        _, idf = self.vocabulary.word_ngrams.compute_tfidf(tokenized.word_ngrams)
        return word_margins[:, :-1] * idf[:, None]


SERIALIZED_TYPES = (LinearScorer, LinearHead, Calibration, LabelStacker, Vocabulary, TermIndex)
