"""Proposal review: reranking, finding labelled tweets that may belong, and matching repeated proposals."""

from collections.abc import Collection, Iterable

import numpy as np

from classifier.arrays import BoolArray
from classifier.problem import Tweets, concatenate_tweets
from detector.feature_space import FeatureSpace
from detector.parameters import (
    FOLD_COUNT,
    MEMBERSHIP_PENALTY,
    MEMBERSHIP_THRESHOLD,
    MIN_PROPOSAL_OVERLAP,
    NEGATIVE_WEIGHT_RATIO,
    RERANK_PENALTY,
    REVIEW_BACKGROUND_SIZE,
)
from detector.terms import TermMatrix, extract_content_words
from detector.types import MAX_RANKED_TWEETS, FloatArray


def rerank(
    candidates: Tweets, ticked_ids: Collection[int], unticked_ids: Collection[int], background: Tweets
) -> list[int]:
    """Return the candidates' ids: ticked, undecided, then unticked, each by similarity to the ticked.

    `background` is a sample of the project's other tweets. If no candidate is decided, the order is kept.
    """
    selected_mask = np.isin(candidates.ids, list(ticked_ids))
    deselected_mask = np.isin(candidates.ids, list(unticked_ids)) & ~selected_mask
    if not (selected_mask | deselected_mask).any():
        return [int(tweet_id) for tweet_id in candidates.ids]
    background_sample = _subsample_tweets(background, candidates.ids)
    space = _build_feature_space(candidates, background_sample)
    # If nothing is ticked, the undecided candidates are the positives.
    positive_mask = selected_mask if selected_mask.any() else ~deselected_mask
    negative_mask = np.concatenate([deselected_mask, np.ones(len(background_sample), bool)])
    positive_mask = np.concatenate([positive_mask, np.zeros(len(background_sample), bool)])
    weights = _compute_balanced_weights(positive_mask, negative_mask)
    weights[: len(deselected_mask)][deselected_mask] = 1
    direction = space.fit_ridge(np.where(positive_mask, 1.0, -1.0), weights, RERANK_PENALTY)
    scores = space.project_onto(direction)[: len(selected_mask)]
    order = np.lexsort((-scores, deselected_mask, ~selected_mask))
    return [int(tweet_id) for tweet_id in candidates.ids[order]]


def probably_belong(ticked: Tweets, labelled: Tweets, background: Tweets) -> list[int]:
    """Return the ids of the `labelled` tweets that resemble `ticked`, most similar first."""
    other_labelled = _subsample_tweets(labelled, ticked.ids, limit=None)
    background_sample = _subsample_tweets(background, ticked.ids)
    if not len(ticked) or not len(other_labelled):
        return []
    space = _build_feature_space(ticked, other_labelled, background_sample)
    source_indices = np.repeat([0, 1, 2], [len(ticked), len(other_labelled), len(background_sample)])
    positive_mask, negative_mask = source_indices == 0, source_indices > 0
    # Each tweet is scored out of fold.
    fold_indices = np.arange(len(source_indices)) % FOLD_COUNT
    weights = _compute_balanced_weights(positive_mask, negative_mask)[:, None] * (
        fold_indices[:, None] != np.arange(FOLD_COUNT)
    )
    directions = space.fit_ridge(
        np.where(positive_mask, 1.0, -1.0)[:, None], weights, penalty=MEMBERSHIP_PENALTY
    )
    scores = space.project_onto(directions)[np.arange(len(source_indices)), fold_indices]
    # Ticked tweets are the clearest positives, so the threshold is well below their median score.
    negative_median, positive_median = np.median(scores[negative_mask]), np.median(scores[positive_mask])
    if positive_median <= negative_median:
        return []
    scores = scores[source_indices == 1]
    order = np.argsort(-scores, kind="stable")[:MAX_RANKED_TWEETS]
    threshold = negative_median + MEMBERSHIP_THRESHOLD * (positive_median - negative_median)
    return [int(tweet_id) for tweet_id in other_labelled.ids[order[scores[order] > threshold]]]


def same_theme(ids_a: Iterable[int], ids_b: Iterable[int]) -> bool:
    """Return whether two proposals share at least `MIN_PROPOSAL_OVERLAP` of the shorter list of ids."""
    a, b = set(ids_a), set(ids_b)
    return bool(a and b) and len(a & b) >= MIN_PROPOSAL_OVERLAP * min(len(a), len(b))


def _compute_balanced_weights(positive_mask: BoolArray, negative_mask: BoolArray) -> FloatArray:
    """Return sample weights that cap the negatives' total at `NEGATIVE_WEIGHT_RATIO` times the positives'."""
    negative_weight = NEGATIVE_WEIGHT_RATIO * positive_mask.sum() / max(int(negative_mask.sum()), 1)
    return positive_mask + negative_mask.astype(float) * min(1.0, negative_weight)


def _subsample_tweets(
    tweets: Tweets, excluded_ids: Collection[int], limit: int | None = REVIEW_BACKGROUND_SIZE
) -> Tweets:
    rows = np.flatnonzero(~np.isin(tweets.ids, np.asarray(excluded_ids)))
    return tweets.take(rows[:: len(rows) // limit + 1] if limit else rows)


def _build_feature_space(*tweet_sets: Tweets) -> FeatureSpace:
    tweets = concatenate_tweets(*tweet_sets)
    return FeatureSpace.from_terms(
        TermMatrix.from_documents(map(extract_content_words, tweets.texts)).merge_stems(), tweets.vectors
    )
