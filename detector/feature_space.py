"""The feature space, in which similarity is the mean of the embedding cosine and the TF-IDF cosine."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from classifier.arrays import BoolArray
from classifier.problem import normalize_rows
from detector.parameters import (
    CLASS_SCORE_ITERATIONS,
    CLASS_SCORE_PENALTY,
    FOLD_COUNT,
    LSA_DIMENSIONS,
    LSA_ITERATIONS,
    MIN_DOCUMENT_FREQUENCY,
    RIDGE_ITERATIONS,
)
from detector.terms import TermMatrix
from detector.types import FloatArray, IndexArray

_SQRT_HALF = np.float32(np.sqrt(0.5))


@dataclass(frozen=True)
class FeatureSpace:
    """The matrix X = [embeddings | tfidf] with one row per tweet, kept as a dense and a sparse block.

    A direction is a dense vector with one entry for each column of X.
    """

    embeddings: FloatArray
    tfidf: sparse.csr_array

    @staticmethod
    def from_terms(terms: TermMatrix, vectors: FloatArray | None) -> FeatureSpace:
        """Build the space. If `vectors` is None, latent semantic analysis of `terms` gives the embeddings."""
        tfidf = terms.filter_by_frequency(MIN_DOCUMENT_FREQUENCY).compute_tfidf()
        embeddings = _compute_lsa(tfidf) if vectors is None else vectors
        return FeatureSpace(
            normalize_rows(embeddings - embeddings.mean(axis=0)) * _SQRT_HALF, tfidf * _SQRT_HALF
        )

    def __len__(self) -> int:
        return len(self.embeddings)

    def select_rows(self, rows: IndexArray) -> FeatureSpace:
        return FeatureSpace(self.embeddings[rows], self.tfidf[rows])

    def project_onto(self, directions: FloatArray) -> FloatArray:
        """Return X @ `directions`: shape (tweets,) for one direction, or (tweets, k) for k columns."""
        embedding_weights, tfidf_weights = np.split(
            directions.astype(np.float32, copy=False), [self.embeddings.shape[1]]
        )
        return self.embeddings @ embedding_weights + self.tfidf @ tfidf_weights

    def compute_weighted_sum(self, weights: FloatArray | BoolArray) -> FloatArray:
        """Return Xᵀ @ `weights`: one direction for each column of `weights`."""
        columns = weights.astype(np.float32, copy=False)
        return np.concatenate([self.embeddings.T @ columns, self.tfidf.T @ columns])

    def compute_squared_norms(self) -> FloatArray:
        return _compute_column_dots(self.embeddings.T, self.embeddings.T) + self.tfidf.power(2).sum(axis=1)

    def compute_centroid(self, rows: IndexArray) -> FloatArray:
        return self.select_rows(rows).compute_weighted_sum(np.full(len(rows), 1 / len(rows)))

    def compute_similarity(self, other: FeatureSpace) -> FloatArray:
        """Return the pairwise similarities, of shape (len(self), len(other))."""
        similarity = self.embeddings @ other.embeddings.T
        similarity += (self.tfidf @ other.tfidf.T).toarray()
        return similarity

    def fit_ridge(
        self,
        targets: FloatArray,
        weights: FloatArray,
        penalty: float,
        iteration_count: int = RIDGE_ITERATIONS,
    ) -> FloatArray:
        """Return the directions w that minimise Σ weight · (x·w − target)² + penalty · |w|².

        This is ridge regression by conjugate gradients. `targets` has a column for each problem, and
        `weights` broadcasts against it. Solving all classes and folds together costs little more than solving
        one.
        """
        weights = weights.astype(np.float32, copy=False)
        residual = self.compute_weighted_sum(weights * targets)
        solution, search_direction = np.zeros_like(residual), residual.copy()
        squared_residual = _compute_column_dots(residual, residual)
        for _ in range(iteration_count):
            hessian_product = (
                self.compute_weighted_sum(weights * self.project_onto(search_direction))
                + np.float32(penalty) * search_direction
            )
            step_size = squared_residual / _compute_column_dots(search_direction, hessian_product)
            solution += step_size * search_direction
            residual -= step_size * hessian_product
            previous_squared_residual = squared_residual
            squared_residual = _compute_column_dots(residual, residual)
            search_direction = residual + squared_residual / previous_squared_residual * search_direction
        return solution


def compute_out_of_fold_scores(
    space: FeatureSpace, class_masks: BoolArray, train_mask: BoolArray, rng: np.random.Generator
) -> FloatArray:
    """Return one-vs-rest ridge scores of about 0 to 1, of shape (tweets, classes), fitted on `train_mask`.

    Every tweet is scored by one fold's model that was not trained on it, so the scores of labelled and
    unlabelled tweets are comparable.
    """
    fold_indices = rng.permutation(len(space)) % FOLD_COUNT
    rows, class_count = np.flatnonzero(train_mask), class_masks.shape[1]
    fold_train_masks = fold_indices[rows, None] != np.arange(FOLD_COUNT)
    fold_weights = np.repeat(fold_train_masks, class_count, axis=1).astype(np.float32)
    directions = space.select_rows(rows).fit_ridge(
        np.tile(class_masks[rows], FOLD_COUNT),
        fold_weights,
        penalty=CLASS_SCORE_PENALTY,
        iteration_count=CLASS_SCORE_ITERATIONS,
    )
    fold_scores = space.project_onto(directions).reshape(len(space), FOLD_COUNT, class_count)
    return fold_scores[np.arange(len(space)), fold_indices]


def standardize_values(values: FloatArray) -> FloatArray:
    return (values - values.mean()) / (values.std() + 1e-9)


def _compute_column_dots(a: FloatArray, b: FloatArray) -> FloatArray:
    return np.einsum("i...,i...->...", a, b) + np.float32(1e-20)


def _compute_lsa(tfidf: sparse.csr_array) -> FloatArray:
    if not tfidf.nnz:
        return np.zeros((tfidf.shape[0], 1), np.float32)
    left_vectors, singular_values, _ = randomized_svd(
        tfidf, min(LSA_DIMENSIONS, *tfidf.shape), n_iter=LSA_ITERATIONS, random_state=0
    )
    return normalize_rows(left_vectors * singular_values)
