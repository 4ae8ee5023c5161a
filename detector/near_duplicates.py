"""Near-duplicate grouping, for truncated retweets and for one headline under different hashtags."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from detector.parameters import (
    HASHES_PER_BAND,
    MIN_IDENTICAL_GROUP_SIZE,
    MIN_JACCARD,
    MIN_OVERLAP_OF_LONGER,
    MIN_OVERLAP_OF_SHORTER,
    MIN_SHARED_WORDS,
    MINHASH_BANDS,
)
from detector.terms import TermMatrix
from detector.types import IndexArray


def group_near_duplicates(words: TermMatrix) -> IndexArray:
    """Return a group index for each tweet.

    MinHash locality-sensitive hashing (Broder 1997) generates candidate pairs in linear time. Pairs with
    enough word overlap are edges, and the groups are the connected components.
    """
    tweet_count = words.matrix.shape[0]
    # A word that occurs once, such as a truncated one, cannot be shared.
    recurring_words = words.filter_by_frequency(2).matrix
    pairs = _find_minhash_pairs(recurring_words)
    shared_words = words.matrix[pairs[0]].multiply(words.matrix[pairs[1]])
    shared_count = shared_words.sum(axis=1)
    jaccard = shared_count / (recurring_words.sum(axis=1)[pairs].sum(axis=0) - shared_count)
    # IDF weighting keeps a short tweet of common words from matching every tweet that contains them.
    idf_weights = np.log1p(tweet_count / np.maximum(words.compute_frequencies(), 1))
    overlap, total_weights = shared_words @ idf_weights, (words.matrix @ idf_weights)[pairs]
    containment_mask = (overlap >= MIN_OVERLAP_OF_SHORTER * total_weights.min(axis=0)) & (
        overlap >= MIN_OVERLAP_OF_LONGER * total_weights.max(axis=0)
    )
    similar_mask = (containment_mask & (shared_count >= MIN_SHARED_WORDS)) | (
        (jaccard >= MIN_JACCARD) & (shared_count > MIN_SHARED_WORDS)
    )
    # Two short tweets can have identical words by chance, so only large groups of them are merged.
    identical_groups = _label_connected_components(pairs[:, jaccard == 1], tweet_count)
    group_sizes: IndexArray = np.bincount(identical_groups)
    pair_group_sizes = group_sizes[identical_groups[pairs[0]]]
    large_group_mask = (jaccard == 1) & (shared_count > 1) & (pair_group_sizes >= MIN_IDENTICAL_GROUP_SIZE)
    return _label_connected_components(pairs[:, similar_mask | large_group_mask], tweet_count)


def _label_connected_components(pairs: IndexArray, tweet_count: int) -> IndexArray:
    adjacency = sparse.coo_array((np.ones(pairs.shape[1]), tuple(pairs)), shape=(tweet_count, tweet_count))
    return connected_components(adjacency, directed=False)[1]


def _find_minhash_pairs(matrix: sparse.csr_array) -> IndexArray:
    """Return candidate pairs of shape (2, pairs): each tweet and its predecessor in each bucket."""
    tweet_count, term_count = matrix.shape
    rows = np.flatnonzero(np.diff(matrix.indptr))
    if len(rows) < 2:
        return np.zeros((2, 0), np.intp)
    rng = np.random.default_rng(0)
    pair_codes = []
    for _ in range(MINHASH_BANDS):
        hashes = rng.integers(2**60, size=(HASHES_PER_BAND, term_count))
        buckets = sum(
            np.minimum.reduceat(term_hashes[matrix.indices], matrix.indptr[rows]) for term_hashes in hashes
        )
        order = np.argsort(buckets, kind="stable")
        collision_indices = np.flatnonzero(np.diff(np.take(buckets, order)) == 0)
        pair_codes.append(rows[order[collision_indices]] * tweet_count + rows[order[collision_indices + 1]])
    all_codes: IndexArray = np.concatenate(pair_codes)
    unique_codes: IndexArray = np.unique(all_codes)
    return np.stack([unique_codes // tweet_count, unique_codes % tweet_count])
