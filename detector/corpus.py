"""Corpus preparation: labelled and unlabelled tweets in one table, with near-duplicates merged."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from classifier.arrays import BoolArray
from classifier.problem import NO, UNKNOWN, YES, concatenate_tweets
from classifier.text import detect_script
from detector.abstractions import ALL_WORDS, TermExtractor
from detector.feature_space import FeatureSpace
from detector.near_duplicates import group_near_duplicates
from detector.parameters import SCRIPT_RATE_DIVISOR
from detector.terms import TermMatrix, extract_content_words
from detector.types import Corpus, FloatArray, IndexArray

_NON_LATIN_SEQUENCE = re.compile("[\u0370-\u1fff\u3040-\ud7ff]{2,}")


@dataclass(frozen=True)
class PreparedCorpus:
    """One row for each group of near-duplicates: its first labelled member, or else its first member."""

    classes: Sequence[str]
    ids: NDArray[np.int64]
    texts: Sequence[str]
    labels: NDArray[np.int8]  # UNKNOWN throughout for an unlabelled tweet.
    times: FloatArray
    duplicate_count: IndexArray  # The number of tweets that each row represents.
    row_by_id: dict[int, int]  # Includes the ids of merged near-duplicates.
    words: TermMatrix
    terms: TermMatrix  # Under the chosen abstraction.
    vectors: FloatArray | None
    term_extractor: TermExtractor

    @staticmethod
    def from_corpus(corpus: Corpus, abstraction: str = ALL_WORDS) -> PreparedCorpus:
        labelled, pool = corpus.labelled, corpus.pool
        tweets = concatenate_tweets(labelled, pool)
        ids, texts = tweets.ids, tweets.texts
        labels = np.full((len(ids), len(corpus.classes)), UNKNOWN, np.int8)
        if len(labelled):
            labels[: len(labelled)] = labelled.labels
        times = np.concatenate(
            [
                _get_times_or_nan(corpus.labelled_times, len(labelled)),
                _get_times_or_nan(corpus.pool_times, len(pool)),
            ]
        )
        words = TermMatrix.from_documents(map(extract_content_words, texts))
        _, representative_rows, group_indices = np.unique(
            group_near_duplicates(words), return_index=True, return_inverse=True
        )
        words = words.select_rows(representative_rows)
        texts = [texts[row] for row in representative_rows.tolist()]

        term_extractor = TermExtractor(corpus.word_lists, corpus.places)
        if abstraction == ALL_WORDS:
            terms, vectors = words.merge_stems(), tweets.vectors
        else:
            # A sentence vector encodes the whole tweet, which would defeat the abstraction.
            terms, vectors = TermMatrix.from_documents(term_extractor.extract_terms(abstraction, texts)), None
        return PreparedCorpus(
            classes=corpus.classes,
            ids=ids[representative_rows],
            texts=texts,
            labels=labels[representative_rows],
            times=times[representative_rows],
            duplicate_count=np.bincount(group_indices),
            row_by_id=dict(zip(ids.tolist(), group_indices.tolist(), strict=True)),
            words=words,
            terms=terms,
            vectors=None if vectors is None else vectors[representative_rows],
            term_extractor=term_extractor,
        )

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def space(self) -> FeatureSpace:
        return FeatureSpace.from_terms(self.terms, self.vectors)

    @cached_property
    def class_masks(self) -> BoolArray:
        """The positive labels, of shape (tweets, classes)."""
        return self.labels == YES

    @cached_property
    def has_class(self) -> BoolArray:
        return self.class_masks.sum(axis=1) > 0

    @cached_property
    def no_class_mask(self) -> BoolArray:
        """The tweets labelled as having none of the classes that existed at the time."""
        return ~self.has_class & (self.labels == NO).any(axis=1)

    @cached_property
    def labelled_mask(self) -> BoolArray:
        return self.has_class | self.no_class_mask

    @cached_property
    def from_proposal(self) -> BoolArray:
        """Tweets that got their class from a proposal, which leaves their other classes unknown."""
        only_positive_mask = self.has_class & ~(self.labels == NO).any(axis=1)
        # With a single class every positive matches, but sampled labels would include some negatives.
        return only_positive_mask & ((self.labels == UNKNOWN).any(axis=1) | ~self.no_class_mask.any())

    @cached_property
    def has_terms(self) -> BoolArray:
        """The tweets that have at least one term under the abstraction."""
        return np.diff(self.terms.matrix.indptr) > 0

    @cached_property
    def unlabelled_script_masks(self) -> dict[str, BoolArray]:
        """A mask for each script that is rarely labelled. Such tweets form a language, not a class."""
        # Latin words are ignored; otherwise mixed-script tweets would form a candidate of their own.
        non_latin_texts = (" ".join(_NON_LATIN_SEQUENCE.findall(text)) for text in self.texts)
        scripts = np.array([detect_script(text) if text else "Latin" for text in non_latin_texts])
        script_masks = {str(script): scripts == script for script in np.unique(scripts)}
        min_labelled_rate = self.labelled_mask.mean() / SCRIPT_RATE_DIVISOR
        return {
            script: script_mask
            for script, script_mask in script_masks.items()
            if self.labelled_mask[script_mask].mean() < min_labelled_rate
        }

    def get_rows(self, ids: Sequence[int]) -> IndexArray:
        """Return the sorted, distinct rows of `ids`, ignoring ids that are not in the corpus."""
        return np.unique(
            np.array([self.row_by_id[tweet_id] for tweet_id in ids if tweet_id in self.row_by_id], np.intp)
        )


def sample_rows(rows: IndexArray, limit: int, rng: np.random.Generator) -> IndexArray:
    """Return `rows`, or a sorted random sample of `limit` of them if there are more."""
    return rows if len(rows) <= limit else np.sort(rng.choice(rows, limit, replace=False))


def _get_times_or_nan(times: FloatArray | None, tweet_count: int) -> FloatArray:
    return np.full(tweet_count, np.nan) if times is None else np.asarray(times, np.float64)
