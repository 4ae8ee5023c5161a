"""Candidates from clustering: an initial set of classes, and classes that contain two topics."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.cluster import KMeans

from classifier.problem import ProgressCallback, normalize_rows
from detector.corpus import PreparedCorpus, sample_rows
from detector.expansion import ExcludedCandidate, compute_cohesion, is_excluded_candidate, rank_tweets
from detector.feature_space import FeatureSpace
from detector.parameters import (
    CLUSTER_COUNT_DIVISOR,
    KMEANS_INITIAL_ITERATIONS,
    KMEANS_ITERATIONS,
    KMEANS_RESTARTS,
    MAX_CLUSTER_COUNT,
    MAX_CLUSTERED_TWEETS,
    MAX_INITIAL_CLASSES,
    MAX_SPLIT_COSINE,
    MAX_SPLIT_PROPOSALS,
    MIN_CLUSTER_SIZE,
    MIN_HOMOGENEOUS_COSINE,
    MIN_OTHER_SPLIT_COSINE,
    MIN_OTHER_SPLIT_COUNT,
    MIN_SUBCLUSTER_COHESION,
    MIN_SUBCLUSTER_SIZE,
    SPLIT_MEMBER_QUANTILE,
)
from detector.types import TOP_TWEET_COUNT, Candidate, FloatArray, IndexArray, ProposalKind


def find_cluster_candidates(
    corpus: PreparedCorpus,
    excluded: Sequence[ExcludedCandidate],
    rng: np.random.Generator,
    progress_callback: ProgressCallback,
) -> list[Candidate]:
    """Return clusters of the tweets without a class, in descending order of cohesion × √size."""
    progress_callback("Grouping the tweets")
    eligible_mask = corpus.has_terms & ~corpus.has_class
    if eligible_mask.sum() < TOP_TWEET_COUNT:
        return []
    space, rows = corpus.space, sample_rows(np.flatnonzero(eligible_mask), MAX_CLUSTERED_TWEETS, rng)
    cluster_count = int(np.clip(np.sqrt(len(rows) / CLUSTER_COUNT_DIVISOR), 2, MAX_CLUSTER_COUNT))
    similarities = space.project_onto(_fit_spherical_kmeans(space.select_rows(rows), cluster_count, rng))
    cluster_masks = [
        eligible_mask & (similarities.argmax(axis=1) == cluster_index)
        for cluster_index in range(similarities.shape[1])
    ]
    qualities = [
        compute_cohesion(space, np.flatnonzero(mask)) * np.sqrt(mask.sum()) for mask in cluster_masks
    ]
    candidates: list[Candidate] = []
    excluded = list(excluded)
    for cluster_index in np.argsort(-np.array(qualities)):
        member_mask = cluster_masks[cluster_index]
        if member_mask.sum() < MIN_CLUSTER_SIZE or len(candidates) == MAX_INITIAL_CLASSES:
            continue
        ranked_rows, scores = rank_tweets(space, similarities[:, cluster_index], member_mask)
        size = int(corpus.duplicate_count[member_mask].sum())
        if not is_excluded_candidate(space, ranked_rows, size, excluded):
            excluded.append(ExcludedCandidate(ranked_rows, np.inf))
            evidence = (
                f"{member_mask.sum():,} of the {eligible_mask.sum():,} different tweets without a class "
                "are nearer to this theme than to any other. "
                "It comes from grouping alike tweets, not from a test."
            )
            kind: ProposalKind = "new" if corpus.has_class.any() else "first"
            candidates.append(Candidate(kind, ranked_rows, scores, size, kind == "first", evidence))
    return candidates


@dataclass(frozen=True)
class _ClassSplit:
    """A class's labelled tweets in two subclusters, and the noise-corrected cosine of their centroids."""

    class_name: str
    minor_rows: IndexArray
    major_rows: IndexArray
    cosine: float


def find_split_candidates(
    corpus: PreparedCorpus,
    excluded: Sequence[ExcludedCandidate],
    rng: np.random.Generator,
    progress_callback: ProgressCallback,
) -> list[Candidate]:
    """Return the smaller subcluster of the classes that split into two dissimilar subclusters.

    Broad classes often split, so a candidate triggers only if the other classes are homogeneous.
    """
    splits = []
    # Tweets with several classes are excluded, because their other class would explain a split.
    single_class_mask = (corpus.class_masks.sum(axis=1) == 1) & corpus.has_terms
    for class_name, member_mask in zip(corpus.classes, corpus.class_masks.T, strict=True):
        progress_callback(f"Looking inside {class_name}")
        rows = sample_rows(np.flatnonzero(member_mask & single_class_mask), MAX_CLUSTERED_TWEETS, rng)
        if split := _split_class(corpus.space, class_name, rows, rng):
            splits.append(split)
    splits.sort(key=lambda split: split.cosine)
    other_cosines = [split.cosine for split in splits[1:]]
    is_only_split = (
        len(other_cosines) >= MIN_OTHER_SPLIT_COUNT
        and other_cosines[0] > MIN_OTHER_SPLIT_COSINE
        and np.median(other_cosines) > MIN_HOMOGENEOUS_COSINE
    )
    candidates = [
        _build_split_candidate(corpus, split, bool(is_only_split))
        for split in splits[:MAX_SPLIT_PROPOSALS]
        if split.cosine < MAX_SPLIT_COSINE
    ]
    return [
        candidate
        for candidate in candidates
        if not is_excluded_candidate(corpus.space, candidate.rows, candidate.size, excluded)
    ]


def _split_class(
    space: FeatureSpace, class_name: str, rows: IndexArray, rng: np.random.Generator
) -> _ClassSplit | None:
    if len(rows) < 2 * MIN_SUBCLUSTER_SIZE:
        return None
    class_space = space.select_rows(rows)
    second_cluster_mask = (
        class_space.project_onto(_fit_spherical_kmeans(class_space, 2, rng)).argmax(axis=1) == 1
    )
    minor_rows, major_rows = sorted((rows[second_cluster_mask], rows[~second_cluster_mask]), key=len)
    # Noise inflates a sample centroid's norm; cohesion is an unbiased estimate of the squared norm.
    squared_norms = compute_cohesion(space, minor_rows), compute_cohesion(space, major_rows)
    if len(minor_rows) < MIN_SUBCLUSTER_SIZE or min(squared_norms) < MIN_SUBCLUSTER_COHESION:
        return None
    dot_product = space.compute_centroid(minor_rows) @ space.compute_centroid(major_rows)
    return _ClassSplit(class_name, minor_rows, major_rows, dot_product / np.sqrt(np.prod(squared_norms)))


def _build_split_candidate(corpus: PreparedCorpus, split: _ClassSplit, triggered: bool) -> Candidate:
    space = corpus.space
    scores = space.project_onto(
        space.compute_centroid(split.minor_rows) - space.compute_centroid(split.major_rows)
    )
    member_mask = ~corpus.labelled_mask & (
        scores >= np.quantile(scores[split.minor_rows], SPLIT_MEMBER_QUANTILE)
    )
    member_mask[split.minor_rows] = True
    evidence = (
        f"The labelled tweets of {split.class_name} fall into two groups, of {len(split.major_rows):,} and "
        f"{len(split.minor_rows):,}, that have no more in common than two different classes. "
        "This is the smaller."
    )
    return Candidate(
        "hidden",
        *rank_tweets(space, scores, member_mask),
        int(corpus.duplicate_count[member_mask].sum()),
        triggered,
        evidence,
    )


def _fit_spherical_kmeans(space: FeatureSpace, cluster_count: int, rng: np.random.Generator) -> FloatArray:
    """Return unit centroids of shape (features, cluster_count), by spherical k-means.

    Euclidean k-means on the embeddings gives the initial assignments.
    """
    distinct_count = len(np.unique(space.embeddings.sum(axis=1)))
    initial_kmeans = KMeans(
        min(cluster_count, distinct_count),
        n_init=KMEANS_RESTARTS,
        max_iter=KMEANS_INITIAL_ITERATIONS,
        random_state=int(rng.integers(2**31)),
    )
    assignments = initial_kmeans.fit_predict(space.embeddings)
    for _ in range(KMEANS_ITERATIONS):
        cluster_masks = assignments[:, None] == np.arange(cluster_count)
        centroids = normalize_rows(space.compute_weighted_sum(cluster_masks).T).T
        assignments = space.project_onto(centroids).argmax(axis=1)
    return centroids
