"""The prior mean of the standard model's weights, from class descriptions and self-labels."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from classifier.arrays import FloatArray
from classifier.features import FeatureMatrix
from classifier.hyperparameters import (
    DESCRIPTION_PRIOR_NORMS,
    SELF_LABEL_PRIOR_NORMS,
    SELF_LABEL_PSEUDOCOUNT,
    SHARED_DIRECTION_SHRINKAGE,
    TERM_VARIANCE_SMOOTHING,
    VECTOR_COVARIANCE_RIDGE,
)
from classifier.metrics import divide_or_zero


class PriorEstimator:
    """Estimates weights as directions from the stream's relevance-weighted mean to a class's examples."""

    def __init__(self, stream_features: FeatureMatrix, relevance: FloatArray) -> None:
        self._stream_features = stream_features
        self.mean_features = stream_features.sum_weighted_rows(relevance / relevance.sum())

    def estimate_from_descriptions(self, description_features: FloatArray) -> FloatArray:
        """Return a prior mean of the same shape as `description_features`: (features, classes)."""
        return self._rescale_blocks(self._centre_class_means(description_features), DESCRIPTION_PRIOR_NORMS)

    def estimate_from_self_labels(self, features: FeatureMatrix, self_label_mask: NDArray) -> FloatArray:
        """Return Fisher's linear discriminant for each column of `self_label_mask`, (tweets, fits, classes).

        Scaling by the stream's variance favours class-specific features. The result is (features, fits,
        classes).
        """
        self_label_counts = self_label_mask.sum(axis=0)
        directions = self._centre_class_means(
            features.sum_weighted_rows(divide_or_zero(self_label_mask, self_label_counts))
        )
        *term_blocks, vector_block = self._stream_features.column_blocks
        for block in term_blocks:
            term_means = self.mean_features[block, None, None]
            directions[block] /= np.sqrt(
                term_means + TERM_VARIANCE_SMOOTHING * term_means.sum() / max(len(term_means), 1) + 1e-9
            )
        directions[vector_block] = np.tensordot(self._precision_matrix, directions[vector_block], 1)
        return self._rescale_blocks(
            directions,
            SELF_LABEL_PRIOR_NORMS,
            self_label_counts / (self_label_counts + SELF_LABEL_PSEUDOCOUNT),
        )

    @cached_property
    def _precision_matrix(self) -> FloatArray:
        vectors = self._stream_features.vectors
        scatter_matrix, identity = vectors.T @ vectors, np.eye(vectors.shape[1], dtype=np.float32)
        ridge = VECTOR_COVARIANCE_RIDGE * scatter_matrix.trace() / max(len(scatter_matrix), 1) + 1e-6
        return np.linalg.inv(scatter_matrix + ridge * identity)

    def _centre_class_means(self, class_means: FloatArray) -> FloatArray:
        """Return `class_means` minus the stream's mean and part of the classes' common direction.

        The common direction separates relevant tweets from irrelevant ones, but no class from another.
        """
        directions = class_means - self.mean_features.reshape(-1, *[1] * (class_means.ndim - 1))
        if directions.shape[-1] > 1:
            directions -= SHARED_DIRECTION_SHRINKAGE * directions.mean(axis=-1, keepdims=True)
        return directions

    def _rescale_blocks(
        self, directions: FloatArray, prior_norms: tuple[float, float], shrinkage_factor: NDArray | float = 1
    ) -> FloatArray:
        """Scale each block of `directions` in place to its entry in `prior_norms`: (terms, vectors)."""
        for block, prior_norm in zip(
            self._stream_features.column_blocks, (prior_norms[0], *prior_norms), strict=True
        ):
            block_weights = directions[block]
            block_weights *= divide_or_zero(
                prior_norm * shrinkage_factor,
                np.sqrt(np.einsum("i...,i...->...", block_weights, block_weights)),
            ).astype(np.float32)
        return directions
