"""Tokenisation, stemming and binary document-term matrices."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, count

import numpy as np
import regex
from numpy.typing import NDArray
from scipy import sparse

from classifier.text import LINK_PATTERN, split_hashtag
from detector.lexicon import STOP_WORDS
from detector.parameters import MAX_UNSTEMMED_LENGTH, STEM_LENGTH
from detector.places.tokens import WORD_PATTERN
from detector.types import FloatArray, IndexArray

HANDLE_PATTERN = re.compile(r"@\w+")
HASHTAG_PATTERN = regex.compile(r"#\w+")
_HTML_ENTITY = re.compile(r"&#?\w+;")
_PUNCTUATION = ".,:!?()\"'-"


def split_words(text: str) -> list[str]:
    """Return the words of `text` in their original case, without links and handles. Hashtags are split."""
    return list(chain.from_iterable(map(_split_chunk, text.split())))


def extract_content_words(text: str) -> Iterable[str]:
    """Return the lower-case words of `text`, without stop words and single ASCII characters."""
    return chain.from_iterable(map(_extract_chunk_content_words, text.split()))


# Whitespace-delimited chunks recur so often that caching makes tokenisation several times faster.
@lru_cache(maxsize=100_000)
def _split_chunk(chunk: str) -> tuple[str, ...]:
    if chunk.isascii():
        if (word := chunk.strip(_PUNCTUATION)).isalnum():
            return (word,)
        if chunk.startswith(("http://", "https://")) or HANDLE_PATTERN.fullmatch(word):
            return ()
    chunk = _HTML_ENTITY.sub(" ", HANDLE_PATTERN.sub(" ", LINK_PATTERN.sub(" ", chunk)))
    if "#" in chunk:
        chunk = split_hashtag(chunk)
    return tuple(WORD_PATTERN.findall(chunk))


@lru_cache(maxsize=100_000)
def _extract_chunk_content_words(chunk: str) -> tuple[str, ...]:
    words = map(str.lower, _split_chunk(chunk))
    return tuple([word for word in words if word not in STOP_WORDS and (len(word) > 1 or not word.isascii())])


def stem_word(word: str) -> str:
    """Return `word` truncated, which conflates inflections in most languages: evacuees, evacuated."""
    return word[:STEM_LENGTH].removesuffix("s") if len(word) > MAX_UNSTEMMED_LENGTH else word


@dataclass(frozen=True)
class TermMatrix:
    """A binary document-term matrix. `matrix` is tweets × terms, and `names` has each column's term."""

    names: NDArray[np.object_]
    matrix: sparse.csr_array

    @staticmethod
    def from_documents(documents: Iterable[Iterable[str]]) -> TermMatrix:
        column_by_term: dict[str, int] = defaultdict(count().__next__)
        indices: list[int] = []
        indptr = [0]
        for terms in documents:
            indices.extend(map(column_by_term.__getitem__, dict.fromkeys(terms)))
            indptr.append(len(indices))
        csr_arrays = (
            np.ones(len(indices), np.float32),
            np.array(indices, np.int32),
            np.array(indptr, np.int32),
        )
        names = np.array(list(column_by_term), dtype=object)
        return TermMatrix(names, sparse.csr_array(csr_arrays, shape=(len(indptr) - 1, len(column_by_term))))

    def select_rows(self, rows: IndexArray) -> TermMatrix:
        return TermMatrix(self.names, self.matrix[rows])

    def compute_frequencies(self) -> FloatArray:
        return self.matrix.sum(axis=0)

    def filter_by_frequency(self, min_frequency: int) -> TermMatrix:
        column_indices = np.flatnonzero(self.compute_frequencies() >= min_frequency)
        return TermMatrix(self.names[column_indices], self.matrix[:, column_indices])

    def merge_stems(self) -> TermMatrix:
        stems = TermMatrix.from_documents([stem_word(name)] for name in self.names)
        return TermMatrix(stems.names, (self.matrix @ stems.matrix).sign())

    def compute_tfidf(self) -> sparse.csr_array:
        """Return the TF-IDF matrix with smoothed IDF and L2-normalised rows."""
        idf = np.log((1 + self.matrix.shape[0]) / (1 + self.compute_frequencies())) + 1
        weights = self.matrix @ sparse.diags_array(idf.astype(np.float32))
        norms = np.sqrt(weights.power(2).sum(axis=1))
        return sparse.csr_array(sparse.diags_array(1 / np.maximum(norms, 1e-9)) @ weights)
