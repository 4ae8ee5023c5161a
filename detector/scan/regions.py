"""The regions that the scan searches. They ignore which tweets are labelled, as a permutation test needs."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from classifier.arrays import BoolArray
from classifier.problem import ProgressCallback
from detector.corpus import PreparedCorpus, sample_rows
from detector.feature_space import FeatureSpace
from detector.parameters import (
    BALL_GROWTH_FACTOR,
    BALL_SIZE_COUNT,
    BALL_SIZE_DIVISOR,
    FIRST_BALL_LABEL_COUNT,
    MAX_FIRST_BALL_SIZE,
    MAX_TERM_CENTROIDS,
    MAX_TWEET_CENTROIDS,
    MEAN_SHIFT_NEIGHBOUR_COUNTS,
    MEAN_SHIFT_SAMPLE_SIZE,
    MEAN_SHIFT_SIZE_DIVISOR,
    MIN_BALL_SIZE,
    MIN_REGION_TERM_FREQUENCY,
)
from detector.types import FloatArray, IndexArray

_MAX_BLOCK_ELEMENTS = 6_000_000


@dataclass(frozen=True)
class Regions:
    """Nested balls around each centroid, followed by one region for the tweets of each term.

    A row of `shells` holds the tweets that a ball adds to the next smaller one, so summing over all sizes
    costs as much as summing over the largest.
    """

    shells: sparse.csr_array
    shell_count: int
    term_regions: sparse.csr_array

    @staticmethod
    def from_corpus(
        corpus: PreparedCorpus,
        rows: IndexArray,
        rng: np.random.Generator,
        progress_callback: ProgressCallback,
    ) -> Regions:
        """Build the regions from `rows` of `corpus`."""
        space = corpus.space.select_rows(rows)
        frequent_terms = corpus.terms.select_rows(rows).filter_by_frequency(MIN_REGION_TERM_FREQUENCY)
        term_membership = frequent_terms.matrix.T.tocsr()
        centroid_sets = _sample_centroid_sets(space, rng, progress_callback)
        topicality = np.square(term_membership @ space.embeddings).sum(axis=1) / term_membership.sum(axis=1)
        centroid_sets = sparse.vstack(
            [centroid_sets, term_membership[np.argsort(-topicality, kind="stable")[:MAX_TERM_CENTROIDS]]],
            "csr",
        )

        # With sparse labels, only a large ball can have a significant deficit.
        labelled_rate = max(corpus.labelled_mask[rows].mean(), 1e-3)
        min_size = np.clip(FIRST_BALL_LABEL_COUNT / labelled_rate, MIN_BALL_SIZE, MAX_FIRST_BALL_SIZE)
        sizes = min_size * BALL_GROWTH_FACTOR ** np.arange(BALL_SIZE_COUNT)
        sizes = np.unique(np.minimum(sizes, len(rows) // BALL_SIZE_DIVISOR).astype(int))
        neighbour_rows = rows[_find_nearest_neighbours(space, centroid_sets, sizes[-1], progress_callback)]
        shells = [
            _build_membership_matrix(shell, len(corpus))
            for shell in np.split(neighbour_rows, sizes[:-1], axis=1)
        ]
        return Regions(
            sparse.vstack(shells, "csr"),
            len(sizes),
            term_membership @ _build_membership_matrix(rows[:, None], len(corpus)),
        )

    def sum_by_region(self, values: FloatArray | BoolArray) -> FloatArray:
        """Return the sums of `values`, of shape (tweets, k), over each region: shape (regions, k)."""
        columns = np.ascontiguousarray(values, np.float32)
        ball_sums = (self.shells @ columns).reshape(self.shell_count, -1, values.shape[1]).cumsum(axis=0)
        return np.concatenate([ball_sums.reshape(-1, values.shape[1]), self.term_regions @ columns])

    def average_by_region(self, values: FloatArray, included_mask: BoolArray) -> FloatArray:
        """Return the means of `values` over each region's tweets in `included_mask`, or 0 if it has none."""
        sums = self.sum_by_region(np.column_stack([included_mask, values * included_mask[:, None]]))
        return sums[:, 1:] / np.maximum(sums[:, :1], 1)

    def sum_by_tweet(self, region_weights: FloatArray | BoolArray) -> FloatArray:
        """Return for each tweet the sum of `region_weights` over the regions that contain it."""
        ball_weights, term_weights = np.split(region_weights.astype(np.float32), [self.shells.shape[0]])
        shell_weights = ball_weights.reshape(self.shell_count, -1)[::-1].cumsum(axis=0)[::-1]
        return shell_weights.ravel() @ self.shells + term_weights @ self.term_regions


def _sample_centroid_sets(
    space: FeatureSpace, rng: np.random.Generator, progress_callback: ProgressCallback
) -> sparse.csr_array:
    """Return a sets × tweets matrix of dense neighbourhoods, found by mean shift from random tweets."""
    rows = sample_rows(np.arange(len(space)), MEAN_SHIFT_SAMPLE_SIZE, rng)
    sample_space = space.select_rows(rows)
    neighbour_indices = sample_rows(np.arange(len(rows)), MAX_TWEET_CENTROIDS, rng)[:, None]
    for neighbour_count in MEAN_SHIFT_NEIGHBOUR_COUNTS:
        neighbour_indices = _find_nearest_neighbours(
            sample_space,
            _build_membership_matrix(neighbour_indices, len(rows)),
            min(neighbour_count, len(rows) // MEAN_SHIFT_SIZE_DIVISOR),
            progress_callback,
        )
    return _build_membership_matrix(rows[neighbour_indices], len(space))


def _build_membership_matrix(rows: IndexArray, tweet_count: int) -> sparse.csr_array:
    """Return a binary sets × tweets matrix from `rows`, of shape (sets, set size)."""
    indptr = np.arange(len(rows) + 1, dtype=np.int32) * rows.shape[1]
    ones = np.ones(rows.size, np.float32)
    return sparse.csr_array((ones, rows.ravel().astype(np.int32), indptr), shape=(len(rows), tweet_count))


def _find_nearest_neighbours(
    space: FeatureSpace,
    membership: sparse.csr_array,
    neighbour_count: int,
    progress_callback: ProgressCallback,
) -> IndexArray:
    """Return the `neighbour_count` rows nearest to the mean of each set in `membership`, nearest first."""
    neighbour_blocks = []
    block_size = max(1, _MAX_BLOCK_ELEMENTS // len(space))
    for start in range(0, membership.shape[0], block_size):
        progress_callback("Finding neighbourhoods")
        block_membership = membership[start : start + block_size]
        distances = (-block_membership @ space.embeddings) @ space.embeddings.T
        distances -= (space.tfidf @ (block_membership @ space.tfidf).T.toarray(order="C")).T
        neighbour_indices = np.argpartition(distances, neighbour_count - 1, axis=1)[:, :neighbour_count]
        order = np.take_along_axis(distances, neighbour_indices, 1).argsort(axis=1)
        neighbour_blocks.append(np.take_along_axis(neighbour_indices, order, 1))
    return np.concatenate(neighbour_blocks)
