"""Expansion of seed tweets into a candidate: its ranking, its extent, and matching to excluded ones."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from classifier.arrays import BoolArray
from classifier.problem import normalize_rows
from detector.feature_space import FeatureSpace, standardize_values
from detector.parameters import (
    BACKGROUND_SAMPLE_WEIGHT,
    CORE_SIZE,
    DIVERSITY_POOL_SIZE,
    DUPLICATE_CENTROID_COSINE,
    DUPLICATE_TOP_OVERLAP,
    EXPANSION_RIDGE_ITERATIONS,
    MAX_BOUNDED_FRACTION,
    MAX_TOP_TWEET_SIMILARITY,
    MIN_POSITIVE_SEED_WEIGHT,
    MIN_RELATIVE_SIMILARITY,
    MIN_SEED_COUNT,
    MIN_SEED_PENALTY,
    NEGATIVE_SAMPLE_WEIGHT,
    RECENTRING_ROUNDS,
    REFINEMENT_PENALTY,
    REFINEMENT_ROUNDS,
    SEED_ROUNDS,
    SEEDS_PER_PENALTY_UNIT,
    STRICT_MIN_RELATIVE_SIMILARITY,
)
from detector.types import MAX_RANKED_TWEETS, TOP_TWEET_COUNT, FloatArray, IndexArray


def score_from_seeds(
    space: FeatureSpace, seed_weights: FloatArray, negative_mask: BoolArray, prior: FloatArray
) -> FloatArray:
    """Return a score for each tweet, by self-training a ridge model on the seeds and adding `prior`.

    Each round fits the seeds against `negative_mask` and takes the top-scoring tweets as the next seeds.
    """
    seed_count = max(int(seed_weights.sum()), MIN_SEED_COUNT)
    for _ in range(SEED_ROUNDS):
        weights = np.where(seed_weights > MIN_POSITIVE_SEED_WEIGHT, 1, BACKGROUND_SAMPLE_WEIGHT)
        weights[negative_mask] = NEGATIVE_SAMPLE_WEIGHT
        penalty = max(MIN_SEED_PENALTY, seed_count / SEEDS_PER_PENALTY_UNIT)
        direction = space.fit_ridge(seed_weights, weights, penalty, EXPANSION_RIDGE_ITERATIONS)
        scores = standardize_values(space.project_onto(direction)) + prior
        seed_weights = np.zeros(len(seed_weights))
        seed_weights[np.argsort(np.where(negative_mask, np.inf, -scores))[:seed_count]] = 1
    return scores


def expand_core(
    space: FeatureSpace, core_rows: IndexArray, gains: FloatArray, eligible_mask: BoolArray
) -> IndexArray:
    """Return the eligible rows nearest to the core's centroid, up to the maximum of cumulative `gains`."""
    similarities = space.project_onto(space.compute_centroid(core_rows))
    relative_similarities = similarities / max(float(np.median(similarities[core_rows])), 1e-6)
    rows = np.flatnonzero(eligible_mask & (relative_similarities >= MIN_RELATIVE_SIMILARITY))
    rows = rows[np.argsort(-relative_similarities[rows], kind="stable")]
    if len(rows) <= TOP_TWEET_COUNT:
        return core_rows
    end = max(int(gains[rows].cumsum().argmax()) + 1, TOP_TWEET_COUNT)
    if end < MAX_BOUNDED_FRACTION * len(rows):
        return rows[:end]
    # The candidate borders on other unlabelled topics, so only similarity can bound it.
    return rows[relative_similarities[rows] >= STRICT_MIN_RELATIVE_SIMILARITY]


def refine_scores(space: FeatureSpace, core_rows: IndexArray, eligible_mask: BoolArray) -> FloatArray:
    """Return scores for the core's dominant topic, by refitting the core against all other tweets."""
    for _ in range(REFINEMENT_ROUNDS):
        targets = np.isin(np.arange(len(space)), core_rows).astype(np.float32)
        direction = space.fit_ridge(
            targets, np.ones(len(space)), REFINEMENT_PENALTY, EXPANSION_RIDGE_ITERATIONS
        )
        scores = space.project_onto(direction)
        core_rows = np.argsort(np.where(eligible_mask, -scores, np.inf))[:CORE_SIZE]
    return scores


def find_core_neighbours(space: FeatureSpace, core_rows: IndexArray, eligible_mask: BoolArray) -> IndexArray:
    """Return the core and the eligible rows near it, recentring because the core may be off-centre."""
    rows = core_rows
    for _ in range(RECENTRING_ROUNDS):
        similarities = space.project_onto(space.compute_centroid(rows))
        min_similarity = STRICT_MIN_RELATIVE_SIMILARITY * np.median(similarities[core_rows])
        rows = np.flatnonzero(eligible_mask & (similarities >= min_similarity))
    return np.union1d(core_rows, rows)


def rank_tweets(
    space: FeatureSpace, scores: FloatArray, eligible_mask: BoolArray
) -> tuple[IndexArray, FloatArray]:
    """Return the best eligible rows, and descending scores scaled from 1 to 0.

    A tweet that is too similar to a better one is moved behind the diverse top tweets.
    """
    rows = np.flatnonzero(eligible_mask)
    rows = rows[np.argsort(-scores[rows], kind="stable")[:MAX_RANKED_TWEETS]]
    top_space = space.select_rows(rows[:DIVERSITY_POOL_SIZE])
    similarity = top_space.compute_similarity(top_space)
    diverse_indices: list[int] = []
    for index in range(len(top_space)):
        if (
            len(diverse_indices) < TOP_TWEET_COUNT
            and not (similarity[index, diverse_indices] > MAX_TOP_TWEET_SIMILARITY).any()
        ):
            diverse_indices.append(index)
    shifted_scores = scores[rows] - scores[rows[-1]]
    ranked_rows = np.concatenate([rows[diverse_indices], np.delete(rows, diverse_indices)])
    return ranked_rows, shifted_scores / max(shifted_scores[0], 1e-9)


def compute_cohesion(space: FeatureSpace, rows: IndexArray) -> float:
    """Return the mean similarity over all pairs of distinct `rows`."""
    subset = space.select_rows(rows)
    vector_sum = subset.compute_weighted_sum(np.ones(len(rows)))
    pair_count = max(len(rows) * (len(rows) - 1), 1)
    return float(vector_sum @ vector_sum - subset.compute_squared_norms().sum()) / pair_count


@dataclass(frozen=True)
class ExcludedCandidate:
    """A candidate that is not proposed again until its size reaches `reproposal_size`."""

    rows: IndexArray
    reproposal_size: float


def is_excluded_candidate(
    space: FeatureSpace, rows: IndexArray, size: int, excluded: Sequence[ExcludedCandidate]
) -> bool:
    """Return whether the candidate with the ranked `rows` and `size` matches one of `excluded`."""
    core_rows = rows[:CORE_SIZE]
    centroid = normalize_rows(space.compute_centroid(core_rows))
    return any(
        size < candidate.reproposal_size
        and (
            np.isin(rows[:TOP_TWEET_COUNT], candidate.rows).mean() >= DUPLICATE_TOP_OVERLAP
            or centroid @ normalize_rows(space.compute_centroid(candidate.rows)) > DUPLICATE_CENTROID_COSINE
        )
        for candidate in excluded
    )
