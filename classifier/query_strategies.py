"""Active learning query strategies. The `select_*` functions return row indices in labelling order."""

from collections.abc import Iterable, Iterator

import numpy as np

from classifier.arrays import FloatArray, IntArray, LabelArray
from classifier.hyperparameters import (
    COLD_START_SAMPLE_SIZE,
    MARGIN_WEIGHT_DECAY,
    MAX_MULTI_LABEL_MARGIN,
    SHORTLIST_SIZE,
)
from classifier.problem import NO, YES, normalize_rows


def compute_decision_margins(
    scores: FloatArray, decision_thresholds: FloatArray, multi_label: bool
) -> FloatArray:
    """Return margins of shape (tweets, classes): 0 on the decision boundary, and growing with confidence.

    A multi-label margin is the scaled distance from the threshold. A single-label margin is the top class's
    lead over the second (breaking ties). The other classes rank after all top classes, by their deficit.
    """
    decision_thresholds = np.clip(decision_thresholds, 0.001, 0.999)
    if multi_label or scores.shape[1] == 1:
        return MAX_MULTI_LABEL_MARGIN * np.where(
            scores < decision_thresholds,
            1 - scores / decision_thresholds,
            (scores - decision_thresholds) / (1 - decision_thresholds),
        )
    # The predicted class has the largest ratio of score to threshold.
    scores = scores / decision_thresholds
    scores /= np.maximum(scores.sum(axis=1, keepdims=True), 1e-9)
    sorted_scores = np.sort(scores, axis=1)
    top_score, second_score = sorted_scores[:, -1:], sorted_scores[:, -2:-1]
    return np.where(scores == top_score, top_score - second_score, 2 + top_score - scores)


def interleave_rankings(rankings: Iterable[Iterable[int]], count: int) -> IntArray:
    """Merge `rankings` round-robin, skipping duplicates, until there are `count` rows or none remain."""
    selected_rows: dict[int, None] = {}
    iterators = [iter(ranking) for ranking in rankings]
    while iterators and len(selected_rows) < count:
        ranking = iterators.pop(0)
        if (row := next((row for row in ranking if row not in selected_rows), None)) is not None:
            selected_rows[row] = None
            iterators.append(ranking)
    return np.fromiter(selected_rows, np.int64)


def select_smallest_margin(margins: FloatArray, count: int) -> IntArray:
    """Select rows by margin sampling, round-robin over the classes in column order."""
    return interleave_rankings(np.argsort(margins, axis=0, kind="stable").T, count)


class _FacilityLocation:
    """Tracks each tweet's largest similarity to a labelled or selected tweet."""

    def __init__(self, vectors: FloatArray, labelled_vectors: FloatArray) -> None:
        mean_vector = vectors.mean(axis=0)
        self.vectors = normalize_rows(vectors - mean_vector)
        self.max_similarity = np.zeros(len(vectors), np.float32)
        if len(labelled_vectors):
            self.max_similarity = _compute_similarity(
                self.vectors, normalize_rows(labelled_vectors - mean_vector)
            ).max(axis=1)
        self.available_mask = np.ones(len(vectors), bool)

    def iter_greedy_rows(self, rows: IntArray, weights: FloatArray) -> Iterator[int]:
        """Yield `rows` in greedy order of their gain in weighted coverage."""
        similarity = _compute_similarity(self.vectors[rows], self.vectors[rows])
        while self.available_mask[rows].any():
            gains = np.maximum(similarity - self.max_similarity[rows], 0) @ weights
            row = int(rows[np.where(self.available_mask[rows], gains, -1).argmax()])
            self.available_mask[row] = False
            np.maximum(
                self.max_similarity,
                _compute_similarity(self.vectors, self.vectors[row]),
                out=self.max_similarity,
            )
            yield row


def _compute_similarity(left: FloatArray, right: FloatArray) -> FloatArray:
    return np.maximum(left @ right.T, 0) ** 2


def select_diverse(vectors: FloatArray, labelled_vectors: FloatArray, count: int) -> IntArray:
    """Select representative rows without a model, by greedy facility location given `labelled_vectors`.

    Only the first COLD_START_SAMPLE_SIZE rows (or `count`, if larger) are candidates, so shuffle `vectors`.
    """
    rows = np.arange(min(len(vectors), max(COLD_START_SAMPLE_SIZE, count)))
    facility_location = _FacilityLocation(vectors[rows], labelled_vectors)
    ranking = facility_location.iter_greedy_rows(rows, np.ones(len(rows), np.float32))
    return interleave_rankings([ranking], count)


def select_uncertain_diverse(
    margins: FloatArray, vectors: FloatArray, labelled_vectors: FloatArray, count: int
) -> IntArray:
    """Select rows by uncertainty-weighted facility location, round-robin over the classes.

    A tweet's contribution falls with its margin and with its similarity to a labelled or selected tweet.
    """
    shortlist_size = max(SHORTLIST_SIZE, 2 * count // margins.shape[1])
    shortlists = np.argsort(margins, axis=0, kind="stable")[:shortlist_size].T
    candidate_rows, candidate_indices = np.unique(shortlists, return_inverse=True)
    facility_location = _FacilityLocation(vectors[candidate_rows], labelled_vectors)
    rankings = (
        facility_location.iter_greedy_rows(
            rows, np.exp(-MARGIN_WEIGHT_DECAY * class_margins[candidate_rows[rows]])
        )
        for rows, class_margins in zip(candidate_indices.reshape(shortlists.shape), margins.T, strict=True)
    )
    return candidate_rows[interleave_rankings(rankings, count)]


def select_least_confident_by_class(
    class_indices: IntArray, scores: FloatArray, label_counts: IntArray, count: int
) -> IntArray:
    """Select self-labels in ascending order of score, round-robin over the classes.

    `class_indices` and `scores` are (self-labels,). Classes are visited in ascending order of `label_counts`.
    """
    ascending_order = np.argsort(scores, kind="stable")
    return interleave_rankings(
        (
            ascending_order[class_indices[ascending_order] == class_index]
            for class_index in np.argsort(label_counts, kind="stable")
        ),
        count,
    )


def find_label_errors(labels: LabelArray, scores: FloatArray) -> tuple[IntArray, IntArray]:
    """Return the rows and class indices of probable label errors, largest residual first.

    A NO is flagged if its out-of-fold score exceeds the class's mean for YES, and a YES if its score is below
    the mean for NO.
    """
    positive_mask, negative_mask = labels == YES, labels == NO
    mean_positive_score, mean_negative_score = (
        (scores * label_mask).sum(axis=0) / np.maximum(label_mask.sum(axis=0), 1)
        for label_mask in (positive_mask, negative_mask)
    )
    separable_mask = (
        positive_mask.any(axis=0) & negative_mask.any(axis=0) & (mean_positive_score > mean_negative_score)
    )
    error_mask = separable_mask & (
        (negative_mask & (scores > mean_positive_score)) | (positive_mask & (scores < mean_negative_score))
    )
    residuals = np.where(error_mask, np.abs(scores - positive_mask), 0)
    rows = np.argsort(-residuals.max(axis=1), kind="stable")[: error_mask.any(axis=1).sum()]
    return rows, residuals[rows].argmax(axis=1)
