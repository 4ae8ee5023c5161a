"""A trained model: scoring, decisions, explanations and serialization."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from classifier import metrics
from classifier.arrays import BoolArray, FloatArray, IntArray
from classifier.encoder import load_encoder
from classifier.features import LINK_TOKEN, TokenizedTexts, tokenize_text
from classifier.hyperparameters import MIN_RELATIVE_WORD_WEIGHT
from classifier.linear.scorer import SERIALIZED_TYPES, LinearScorer
from classifier.methods.paper_estimators import PaperScorer
from classifier.metrics import HeldOutPredictions
from classifier.problem import YES, Labelled, Problem
from classifier.serialization import DamagedModel, deserialize, serialize, stored_as
from classifier.stop_words import STOP_WORDS
from classifier.validation import validate_texts, validate_vectors

__all__ = ["DamagedModel", "Model"]

_SCORING_BATCH_SIZE = 20_000
_MAX_TOP_TERMS = 50
_EXCLUDED_TERMS = STOP_WORDS | {LINK_TOKEN}


@stored_as(
    "Model",
    decision_thresholds="cutoffs",
    lexical_decision_thresholds="lexical_cutoffs",
    train_ids="trained_on",
    top_terms="terms",
)
@dataclass(frozen=True, eq=False)
class Model:
    """A scorer with its classes, decision thresholds and evaluation data.

    `macro_f1` is computed from `held_out`. `out_of_fold` covers every labelled tweet that has a score from a
    fit that excluded it. `train_ids` holds the ids of the tweets whose human labels were fitted.
    """

    class_ids: tuple[int, ...]
    class_names: tuple[str, ...]
    multi_label: bool
    encoder: str
    decision_thresholds: FloatArray
    lexical_decision_thresholds: FloatArray
    held_out: HeldOutPredictions
    out_of_fold: HeldOutPredictions
    train_ids: IntArray
    top_terms: tuple[tuple[str, ...], ...]
    scorer: LinearScorer | PaperScorer

    @classmethod
    def from_scorer(
        cls,
        problem: Problem,
        scorer: LinearScorer | PaperScorer,
        decision_thresholds: tuple[FloatArray, FloatArray],
        held_out: HeldOutPredictions,
        out_of_fold: HeldOutPredictions,
        train_tweets: Labelled,
    ) -> Model:
        """Build a model. `decision_thresholds` is a pair: for scores with vectors, and for lexical scores."""
        return cls(
            class_ids=tuple(problem.classes.ids.tolist()),
            class_names=tuple(text.partition(": ")[0] for text in problem.classes.texts),
            multi_label=problem.multi_label,
            encoder=problem.encoder if scorer.uses_vectors else "",
            decision_thresholds=decision_thresholds[0],
            lexical_decision_thresholds=decision_thresholds[1],
            held_out=held_out,
            out_of_fold=out_of_fold,
            train_ids=train_tweets.ids,
            top_terms=_rank_top_terms(scorer, train_tweets, problem.classes.texts),
            scorer=scorer,
        )

    @property
    def macro_f1(self) -> float:
        return metrics.macro_f1(self.held_out.labels, self.held_out.predicted)

    def scores(
        self, texts: Iterable[str], vectors: FloatArray | Literal["auto"] | None = "auto"
    ) -> FloatArray:
        """Return probabilities of shape (texts, classes).

        By default `vectors` are computed with the model's encoder, which may raise `EncoderUnavailable`.
        `vectors=None` selects the lexical model.
        """
        texts = validate_texts(texts)
        is_auto = isinstance(vectors, str) and vectors == "auto"
        text_vectors = self._encode_texts(texts) if is_auto else validate_vectors(vectors, len(texts))
        scores = np.empty((len(texts), len(self.class_ids)), np.float32)
        for start in range(0, len(texts), _SCORING_BATCH_SIZE):
            rows = slice(start, start + _SCORING_BATCH_SIZE)
            batch_vectors = None if text_vectors is None else text_vectors[rows]
            scores[rows] = self.scorer.predict_scores(texts[rows], batch_vectors)
        return scores

    def _encode_texts(self, texts: list[str]) -> FloatArray | None:
        """Return the vectors of `texts`, or None if the model has no encoder."""
        if self.encoder and texts:
            return load_encoder(self.encoder).encode(texts)
        if self.scorer.uses_vectors and texts:
            warnings.warn(
                "The model was fitted with vectors but Problem.encoder was empty, so the lexical model is "
                "used. Set Problem.encoder, or call scores(texts, vectors).",
                stacklevel=3,
            )
        return None

    def decide(
        self, scores: FloatArray, decision_thresholds: ArrayLike | None = None, lexical: bool = False
    ) -> BoolArray:
        """Return a mask of the predicted classes. Set `lexical` if `scores` came from `vectors=None`.

        `decision_thresholds` override the model's. For lexical scores, only the entries that differ from
        `self.decision_thresholds` do.
        """
        tuned_thresholds = self.lexical_decision_thresholds if lexical else self.decision_thresholds
        requested_thresholds = (
            self.decision_thresholds
            if decision_thresholds is None
            else np.asarray(decision_thresholds, np.float32)
        )
        unchanged_mask = requested_thresholds == self.decision_thresholds
        thresholds = np.where(unchanged_mask, tuned_thresholds, requested_thresholds)
        return metrics.apply_thresholds(np.asarray(scores), thresholds, self.multi_label, tuned_thresholds)

    def predict(self, texts: Iterable[str]) -> list[list[str]]:
        """Return each text's class names. Loads the encoder, and may raise `EncoderUnavailable`."""
        texts = validate_texts(texts)
        vectors = self._encode_texts(texts)
        predicted = self.decide(self.scores(texts, vectors), lexical=vectors is None)
        return [[self.class_names[index] for index in np.flatnonzero(row)] for row in predicted]

    def explain(self, text: str, count: int = 3) -> list[list[str]]:
        """Return, for each class, up to `count` lower-case words of `text` with the largest weights."""
        return self.explain_all([text], count)[0]

    def explain_all(self, texts: Iterable[str], count: int = 3) -> list[list[list[str]]]:
        """Return `explain` for each text, computing each distinct word's weights once."""
        words_by_text = [
            [word for word in dict.fromkeys(tokenize_text(text)) if word not in _EXCLUDED_TERMS]
            for text in validate_texts(texts)
        ]
        row_by_word = {
            word: row for row, word in enumerate(dict.fromkeys(chain.from_iterable(words_by_text)))
        }
        all_weights, explanations = self.scorer.compute_word_weights(list(row_by_word)), []
        for words in words_by_text:
            weights = all_weights[[row_by_word[word] for word in words]].T
            max_weights = weights.max(axis=1, keepdims=True, initial=0)
            salient_mask = (weights > MIN_RELATIVE_WORD_WEIGHT * max_weights).tolist()
            top_indices = np.argsort(-weights)[:, :count].tolist()
            explanations.append(
                [
                    [words[index] for index in order if class_mask[index]]
                    for order, class_mask in zip(top_indices, salient_mask, strict=True)
                ]
            )
        return explanations

    def telling_terms(self, class_index: int, n: int = 10) -> list[str]:
        """Return the `n` words most indicative of a class. At most 50 are stored."""
        return list(self.top_terms[class_index][:n])

    def to_bytes(self) -> bytes:
        return serialize(self)

    @classmethod
    def from_bytes(cls, data: bytes) -> Model:
        """Deserialize a model. Raises `DamagedModel` if `data` is corrupt or in a newer format."""
        return deserialize(data, cls, (HeldOutPredictions, PaperScorer, *SERIALIZED_TYPES))

    def save(self, path: str | Path) -> None:
        """Write the model to `path` atomically."""
        temporary_path = Path(f"{path}.partial")
        temporary_path.write_bytes(self.to_bytes())
        temporary_path.replace(path)

    @classmethod
    def load(cls, path: str | Path) -> Model:
        return cls.from_bytes(Path(path).read_bytes())


def _rank_top_terms(
    scorer: LinearScorer | PaperScorer, train_tweets: Labelled, descriptions: Sequence[str]
) -> tuple[tuple[str, ...], ...]:
    """Return each class's words, ranked by weight times log document frequency among its positives."""
    tokenized = TokenizedTexts.from_texts([*train_tweets.texts, *descriptions])
    word_occurrences = tokenized.word_occurrences.to_sparse_matrix(
        np.ones(len(tokenized.word_occurrences.keys)), tokenized.word_occurrences.keys, len(tokenized.words)
    )
    document_counts = word_occurrences.T @ np.r_[train_tweets.labels == YES, np.eye(len(descriptions))]
    salience = scorer.compute_word_weights(tokenized.words) * np.log1p(document_counts)
    salience[[not word[0].isalpha() or word in _EXCLUDED_TERMS for word in tokenized.words]] = 0
    return tuple(
        tuple(tokenized.words[row] for row in np.argsort(-column)[:_MAX_TOP_TERMS] if column[row] > 0)
        for column in salience.T
    )
