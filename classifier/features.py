"""Lexical features: word unigrams and bigrams, and the character n-grams of each word.

Character n-grams are computed once for each distinct word, and the tweets × n-grams matrix stays factorised
as (tweets × words) @ (words × n-grams), so they cost little more than words.
"""

import html
import math
import unicodedata
import zlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, count

import numpy as np
import regex
from numpy.typing import NDArray
from scipy.sparse import block_diag, csr_array, vstack

from classifier.arrays import FloatArray, IntArray
from classifier.serialization import stored_as
from classifier.text import LINK_PATTERN, RETWEET_PREFIX_PATTERN, UNSPACED_SCRIPTS

type TermHashes = NDArray[np.uint32]

CHAR_NGRAM_SIZES = (3, 4, 5)
MIN_DOCUMENT_FREQUENCY = 3  # For terms that occur in no labelled tweet.
LINK_TOKEN = "🔗"
# An unspaced script gives one token per character, so token bigrams approximate its words.
_TOKEN_PATTERN = regex.compile(
    rf"[[\p{{L}}\p{{M}}\p{{N}}]--[{UNSPACED_SCRIPTS}]]+|[{UNSPACED_SCRIPTS}]\p{{M}}*|[?!$\p{{So}}]",
    regex.V1,
)
_ASCII_SEPARATOR_TABLE = {code: " " for code in range(128) if not chr(code).isalnum()} | {
    ord(c): f" {c} " for c in "?!$"
}
_DIGIT_PATTERN = regex.compile(r"\d")
# Latin accents, the Arabic tatweel and Arabic vowel marks are optional in writing.
_DIACRITIC_PATTERN = regex.compile("[\u0300-\u036f\u0640\u064b-\u065f\u0670]")
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def tokenize_text(text: str) -> list[str]:
    """Return the lower-case tokens of `text` in order, then one `LINK_TOKEN` if it has any link."""
    cleaned_text, link_count = LINK_PATTERN.subn(" ", html.unescape(RETWEET_PREFIX_PATTERN.sub("", text)))
    if cleaned_text.isascii():
        tokens = cleaned_text.lower().translate(_ASCII_SEPARATOR_TABLE).split()
    else:
        tokens = _TOKEN_PATTERN.findall(unicodedata.normalize("NFKC", cleaned_text).lower())
    return [*tokens, LINK_TOKEN] if link_count else tokens


def _normalize_word(word: str) -> str:
    """Return `word` without diacritics and with every digit as 0, so that "66" and "72" are equal."""
    if not word.isascii():
        word = _DIACRITIC_PATTERN.sub("", unicodedata.normalize("NFD", word))
    return word if word.isalpha() else _DIGIT_PATTERN.sub("0", word)


@dataclass(frozen=True, eq=False)
class TermOccurrences:
    """Distinct (row, term key) pairs, sorted by row and then by key."""

    rows: IntArray
    keys: TermHashes
    row_count: int

    @classmethod
    def from_pairs(cls, rows: IntArray, keys: NDArray, row_count: int) -> TermOccurrences:
        packed = np.sort(rows << 32 | keys.astype(np.int64))
        packed = packed[np.diff(packed, prepend=-1) != 0]
        return cls(packed >> 32, packed.astype(np.uint32), row_count)

    def to_sparse_matrix(self, values: NDArray, columns: NDArray, column_count: int) -> csr_array:
        """Return `values` as a (row_count, column_count) matrix, omitting `columns` outside that range."""
        in_vocabulary_mask = columns < column_count
        row_lengths = np.bincount(self.rows[in_vocabulary_mask], minlength=self.row_count)
        indptr = np.r_[0, row_lengths.cumsum()].astype(np.int32)
        csr_components = (
            values[in_vocabulary_mask].astype(np.float32),
            columns[in_vocabulary_mask].astype(np.int32),
            indptr,
        )
        return csr_array(csr_components, shape=(self.row_count, column_count))

    def compute_row_norms(self, values: NDArray) -> NDArray:
        """Return the Euclidean norm of each row, given one value for each occurrence."""
        return np.sqrt(np.maximum(np.bincount(self.rows, values**2, self.row_count), 1e-12))


@dataclass(frozen=True, eq=False)
class TokenizedTexts:
    """Tokenised tweets. The keys of `word_occurrences` and the rows of `char_ngrams` index `words`."""

    words: list[str]
    word_occurrences: TermOccurrences
    word_ngrams: TermOccurrences
    char_ngrams: TermOccurrences

    @classmethod
    def from_texts(cls, texts: Sequence[str]) -> TokenizedTexts:
        tokens = [tokenize_text(text) for text in texts]
        index_by_word: dict[str, int] = defaultdict(count().__next__)
        word_indices = np.fromiter(map(index_by_word.__getitem__, chain.from_iterable(tokens)), np.int64)
        rows = np.repeat(np.arange(len(texts)), np.fromiter(map(len, tokens), np.int64))
        normalized_words = [_normalize_word(word) for word in index_by_word]
        word_hashes = np.array([zlib.crc32(word.encode()) for word in normalized_words], np.uint64)
        unigram_hashes = word_hashes[word_indices]
        same_row_mask = rows[1:] == rows[:-1]
        pair_hashes = (unigram_hashes[:-1] * _HASH_MULTIPLIER + unigram_hashes[1:]) * _HASH_MULTIPLIER
        bigram_hashes = pair_hashes[same_row_mask] >> 32
        word_ngrams = TermOccurrences.from_pairs(
            np.r_[rows, rows[1:][same_row_mask]], np.r_[unigram_hashes, bigram_hashes], len(texts)
        )
        return cls(
            list(index_by_word),
            TermOccurrences.from_pairs(rows, word_indices, len(texts)),
            word_ngrams,
            _extract_char_ngrams(normalized_words),
        )


def _extract_char_ngrams(words: list[str]) -> TermOccurrences:
    """Return the rolling hashes of each space-padded word's character n-grams, one row per word."""
    padded_text = "".join(f" {word} " for word in words)
    code_points = np.frombuffer(padded_text.encode("utf-32-le"), np.uint32).astype(np.uint64)
    word_indices = np.repeat(np.arange(len(words)), np.fromiter(map(len, words), np.int64) + 2)
    hashes, rows, keys = code_points * _HASH_MULTIPLIER, [], []
    for size in range(2, max(CHAR_NGRAM_SIZES) + 1):
        hashes = (hashes[:-1] + code_points[size - 1 :]) * _HASH_MULTIPLIER
        if size in CHAR_NGRAM_SIZES:
            within_word_mask = word_indices[: len(hashes)] == word_indices[size - 1 :]
            rows.append(word_indices[size - 1 :][within_word_mask])
            keys.append(hashes[within_word_mask] >> 32)
    return TermOccurrences.from_pairs(np.concatenate(rows), np.concatenate(keys), len(words))


@stored_as("Index")
@dataclass(frozen=True, eq=False)
class TermIndex:
    """The sorted keys of the terms that have a column. `idf` has one extra entry, for unknown terms."""

    keys: TermHashes
    idf: FloatArray

    @classmethod
    def from_frequencies(
        cls, keys: TermHashes, document_counts: NDArray, labelled_counts: NDArray, tweet_count: int
    ) -> TermIndex:
        """Index the terms that occur in a labelled tweet or in `MIN_DOCUMENT_FREQUENCY` tweets."""
        unique_keys, inverse_indices = np.unique(keys, return_inverse=True)
        document_frequency = np.minimum(np.bincount(inverse_indices, document_counts), tweet_count)
        retained_mask = (np.bincount(inverse_indices, labelled_counts) > 0) | (
            document_frequency >= MIN_DOCUMENT_FREQUENCY
        )
        idf = 1 + np.log((1 + tweet_count) / (1 + np.r_[document_frequency[retained_mask], 1]))
        return cls(unique_keys[retained_mask], idf.astype(np.float32))

    def __len__(self) -> int:
        return len(self.keys)

    def compute_tfidf(self, occurrences: TermOccurrences) -> tuple[csr_array, NDArray]:
        """Return the L2-normalised TF-IDF rows, and their norms before normalisation."""
        unique_keys, inverse_indices = np.unique(occurrences.keys, return_inverse=True)
        columns = np.searchsorted(self.keys, unique_keys)
        columns[np.append(self.keys, np.uint32(0))[columns] != unique_keys] = len(self)
        idf = self.idf[columns][inverse_indices]
        row_norms = occurrences.compute_row_norms(idf)
        values = idf / row_norms[occurrences.rows]
        return occurrences.to_sparse_matrix(values, columns[inverse_indices], len(self)), row_norms


@dataclass(frozen=True, eq=False)
class FeatureMatrix:
    """A factorised feature matrix: [1 | word_ngrams | word_occurrences @ char_ngrams | vectors]."""

    word_ngrams: csr_array
    word_occurrences: csr_array
    char_ngrams: csr_array
    vectors: FloatArray

    @classmethod
    def from_dense(cls, matrix: FloatArray) -> FeatureMatrix:
        empty_block = csr_array((len(matrix), 0), dtype=np.float32)
        return cls(empty_block, empty_block, empty_block[:0], matrix)

    def __len__(self) -> int:
        return len(self.vectors)

    @property
    def column_blocks(self) -> tuple[slice, slice, slice]:
        """The column slices of word n-grams, character n-grams and vectors. Column 0 is the intercept."""
        char_ngram_start = 1 + self.word_ngrams.shape[1]
        vector_start = char_ngram_start + self.char_ngrams.shape[1]
        return (
            slice(1, char_ngram_start),
            slice(char_ngram_start, vector_start),
            slice(vector_start, vector_start + self.vectors.shape[1]),
        )

    def compute_margins(self, weights: FloatArray) -> FloatArray:
        """Return X @ `weights`, of shape (tweets, ...) for `weights` of shape (features, ...)."""
        flat_weights = weights.reshape(len(weights), -1)
        word_ngram_weights, char_ngram_weights, vector_weights = (
            flat_weights[block] for block in self.column_blocks
        )
        margins = (
            flat_weights[0]
            + self.word_ngrams @ word_ngram_weights
            + self.word_occurrences @ (self.char_ngrams @ char_ngram_weights)
            + self.vectors @ vector_weights
        )
        return margins.reshape(len(self), *weights.shape[1:])

    def sum_weighted_rows(self, row_weights: NDArray) -> FloatArray:
        """Return Xᵀ @ `row_weights`, of shape (features, ...) for `row_weights` of shape (tweets, ...)."""
        column_count = math.prod(row_weights.shape[1:])
        flat_weights = row_weights.reshape(len(self), column_count).astype(np.float32, copy=False)
        char_ngram_sums = self.char_ngrams.T @ (self.word_occurrences.T @ flat_weights)
        block_sums = (
            flat_weights.sum(axis=0, keepdims=True),
            self.word_ngrams.T @ flat_weights,
            char_ngram_sums,
            self.vectors.T @ flat_weights,
        )
        return np.concatenate(block_sums).reshape(-1, *row_weights.shape[1:])

    def select_rows(self, rows: IntArray) -> FeatureMatrix:
        word_occurrences, word_indices = _drop_empty_columns(self.word_occurrences[rows])
        return FeatureMatrix(
            self.word_ngrams[rows], word_occurrences, self.char_ngrams[word_indices], self.vectors[rows]
        )

    def drop_empty_columns(self) -> tuple[FeatureMatrix, IntArray]:
        """Return the matrix without its empty n-gram columns, and the indices of the remaining columns."""
        word_ngrams, word_ngram_columns = _drop_empty_columns(self.word_ngrams)
        char_ngrams, char_ngram_columns = _drop_empty_columns(self.char_ngrams)
        word_ngram_block, char_ngram_block, vector_block = self.column_blocks
        columns = np.r_[
            0,
            word_ngram_block.start + word_ngram_columns,
            char_ngram_block.start + char_ngram_columns,
            vector_block,
        ]
        return FeatureMatrix(word_ngrams, self.word_occurrences, char_ngrams, self.vectors), columns

    def concatenate_rows(self, other: FeatureMatrix) -> FeatureMatrix:
        return FeatureMatrix(
            vstack([self.word_ngrams, other.word_ngrams], format="csr"),
            block_diag([self.word_occurrences, other.word_occurrences], format="csr"),
            vstack([self.char_ngrams, other.char_ngrams], format="csr"),
            np.r_[self.vectors, other.vectors],
        )

    def drop_vectors(self) -> FeatureMatrix:
        return replace(self, vectors=self.vectors[:, :0])


def _drop_empty_columns(matrix: csr_array) -> tuple[csr_array, IntArray]:
    nonempty_mask = np.bincount(matrix.indices, minlength=matrix.shape[1]) > 0
    indices = (np.cumsum(nonempty_mask, dtype=np.int32) - 1)[matrix.indices]
    shape = (matrix.shape[0], nonempty_mask.sum())
    return csr_array((matrix.data, indices, matrix.indptr), shape), np.flatnonzero(nonempty_mask)


@stored_as("Vocabulary", word_ngrams="phrases", char_ngrams="grams")
@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The word and character n-grams that have a feature column, with their IDF weights."""

    word_ngrams: TermIndex
    char_ngrams: TermIndex

    @classmethod
    def from_tokenized_texts(cls, tokenized: TokenizedTexts, labelled_count: int) -> Vocabulary:
        """Build the vocabulary. The first `labelled_count` tweets contribute even their rarest terms."""
        word_occurrences = tokenized.word_occurrences
        word_ngrams, char_ngrams = tokenized.word_ngrams, tokenized.char_ngrams
        tweet_count = word_occurrences.row_count
        document_counts = np.bincount(word_occurrences.keys, minlength=len(tokenized.words))
        labelled_counts = np.bincount(
            word_occurrences.keys[word_occurrences.rows < labelled_count], minlength=len(tokenized.words)
        )
        return cls(
            TermIndex.from_frequencies(
                word_ngrams.keys,
                np.ones(len(word_ngrams.keys)),
                word_ngrams.rows < labelled_count,
                tweet_count,
            ),
            TermIndex.from_frequencies(
                char_ngrams.keys,
                document_counts[char_ngrams.rows],
                labelled_counts[char_ngrams.rows],
                tweet_count,
            ),
        )

    def build_features(self, tokenized: TokenizedTexts, vectors: FloatArray | None = None) -> FeatureMatrix:
        word_ngrams, _ = self.word_ngrams.compute_tfidf(tokenized.word_ngrams)
        char_ngrams, word_norms = self.char_ngrams.compute_tfidf(tokenized.char_ngrams)
        occurrences = tokenized.word_occurrences
        word_weights = word_norms[occurrences.keys]
        word_weights /= occurrences.compute_row_norms(word_weights)[occurrences.rows]
        word_occurrences = occurrences.to_sparse_matrix(word_weights, occurrences.keys, len(tokenized.words))
        return FeatureMatrix(
            word_ngrams,
            word_occurrences,
            char_ngrams,
            np.empty((word_occurrences.shape[0], 0), np.float32) if vectors is None else vectors,
        )
