"""The propensity model: each tweet's probability of being labelled, given its covariates.

Labelled tweets are seldom a random sample: they are selected by class, by model uncertainty or by arrival
time. Logistic regression on those covariates gives the expected label count of any region.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, softmax
from sklearn.tree import DecisionTreeClassifier

from classifier.arrays import BoolArray
from detector.corpus import PreparedCorpus
from detector.feature_space import compute_out_of_fold_scores, standardize_values
from detector.parameters import (
    CLASS_MIXTURE_SHARPNESS,
    CLASS_SCORE_FLOOR,
    CLASS_SCORE_RANGE,
    INTERCEPT_L2_PENALTY,
    MAX_NEWTON_ITERATIONS,
    MAX_NEWTON_STEP,
    MAX_PERIODS,
    MIN_PERIOD_LIKELIHOOD_GAIN,
    MIN_PERIOD_SIZE,
    MIN_REFERENCE_CLASS_LABELS,
    NEWTON_TOLERANCE,
    PROPENSITY_FLOOR_RATIO,
    PROPENSITY_L2_PENALTY,
)
from detector.types import FloatArray


@dataclass(frozen=True)
class Covariates:
    """Predictors of which tweets were labelled. `margin` and `familiarity` are in standard deviations."""

    matrix: FloatArray  # A weight for each class and for no class, and the log of the duplicate count.
    margin: FloatArray  # Between the two likeliest classes.
    familiarity: FloatArray  # How well the best known class fits the tweet.
    # Tweets × reference classes: the tweet scores at least the median of the class's labelled tweets.
    confident_mask: BoolArray

    @staticmethod
    def from_corpus(corpus: PreparedCorpus, rng: np.random.Generator) -> Covariates:
        space, class_masks = corpus.space, np.column_stack([corpus.class_masks, corpus.no_class_mask])
        scores = compute_out_of_fold_scores(space, class_masks, corpus.labelled_mask, rng)
        second_scores, top_scores = np.sort(scores)[:, -2:].T
        class_sums = space.select_rows(np.flatnonzero(corpus.labelled_mask)).compute_weighted_sum(
            class_masks[corpus.labelled_mask]
        )
        # Leave-one-out: a labelled tweet's similarity to its class excludes the tweet itself.
        self_similarities = class_masks * space.compute_squared_norms()[:, None]
        similarities = (space.project_onto(class_sums) - self_similarities) / np.maximum(
            np.linalg.norm(class_sums, axis=0), 1
        )
        familiarity = (standardize_values(top_scores) + standardize_values(similarities.max(axis=1))) / 2
        # Centre on the labelled tweets, because the pool may be mostly irrelevant.
        familiarity -= np.maximum(familiarity[corpus.labelled_mask].mean(), 0)
        # A tweet that fits no class gets a mixture of classes; otherwise fitting no class would explain
        # having no label.
        class_weights = np.clip(scores - CLASS_SCORE_FLOOR, 0, CLASS_SCORE_RANGE) / CLASS_SCORE_RANGE
        class_mixture = softmax(
            CLASS_MIXTURE_SHARPNESS * scores + np.log(class_masks.sum(axis=0) + 1e-9), axis=1
        )
        class_weights += class_mixture * np.maximum(1 - class_weights.sum(axis=1, keepdims=True), 0)
        # A group of near-duplicates is labelled if any member is, which favours large groups.
        matrix = np.column_stack([class_weights, np.log(corpus.duplicate_count)])
        reference_classes = np.flatnonzero(class_masks.sum(axis=0) >= MIN_REFERENCE_CLASS_LABELS)
        confident_mask = scores[:, reference_classes] >= [
            np.median(scores[class_masks[:, column], column]) for column in reference_classes
        ]
        return Covariates(matrix, standardize_values(top_scores - second_scores), familiarity, confident_mask)

    def compute_min_propensity(self, outcome_mask: BoolArray, included_mask: BoolArray) -> float:
        """Return the propensity floor, from the lowest labelled rate among any class's confident tweets.

        In a mostly irrelevant stream the model learns that unfamiliar tweets are not labelled, and without a
        floor it would find no deficit.
        """
        labelled_counts = self.confident_mask[outcome_mask & included_mask].sum(axis=0)
        labelled_rates = labelled_counts / np.maximum(self.confident_mask[included_mask].sum(axis=0), 1)
        return float(labelled_rates.min()) * PROPENSITY_FLOOR_RATIO if len(labelled_rates) else 0.0


@dataclass(frozen=True)
class PropensityModel:
    """A fitted model. `propensities` holds each tweet's probability of a positive outcome.

    For a set of tweets, the squared norm of the sum of its `leverage` rows is the part of the variance of its
    outcome count that the fit absorbs.
    """

    propensities: FloatArray
    leverage: FloatArray
    coefficients: FloatArray

    @staticmethod
    def fit(covariates: FloatArray, outcome_mask: BoolArray, included_mask: BoolArray) -> PropensityModel:
        """Fit logistic regression with an intercept to the tweets of `included_mask`, by Newton's method."""
        design_matrix = np.column_stack([np.ones(len(outcome_mask)), covariates])
        x, y = design_matrix[included_mask], outcome_mask[included_mask]
        penalty = np.diag([INTERCEPT_L2_PENALTY, *[PROPENSITY_L2_PENALTY] * covariates.shape[1]])
        coefficients = np.zeros(len(penalty))
        coefficients[0] = logit((y.sum() + 0.5) / (len(y) + 1))
        for _ in range(MAX_NEWTON_ITERATIONS):
            propensities = expit(x @ coefficients)
            fisher_information = x.T @ (x * (propensities * (1 - propensities))[:, None]) + penalty
            step = np.linalg.solve(fisher_information, x.T @ (y - propensities) - penalty @ coefficients)
            coefficients += step / max(1, np.abs(step).max() / MAX_NEWTON_STEP)
            if np.abs(step).max() < NEWTON_TOLERANCE:
                break
        propensities = expit(design_matrix @ coefficients)
        covariance_factor = np.linalg.cholesky(np.linalg.inv(fisher_information))
        leverage = (design_matrix * (propensities * (1 - propensities))[:, None]) @ covariance_factor
        return PropensityModel(propensities, leverage, coefficients[1:])

    def clip_propensities(self, min_propensity: float) -> PropensityModel:
        unclipped_mask = self.propensities >= min_propensity
        return PropensityModel(
            np.maximum(self.propensities, min_propensity),
            self.leverage * unclipped_mask[:, None],
            self.coefficients,
        )


def segment_periods(times: FloatArray, outcome_mask: BoolArray, included_mask: BoolArray) -> BoolArray:
    """Return a tweets × periods mask of periods with a constant labelled rate, found by a decision tree.

    Tweets without a time count as the oldest.
    """
    # Ranks, because the tree works in single precision, which cannot tell epoch seconds apart.
    time_ranks = np.unique(np.nan_to_num(times, nan=-np.inf), return_inverse=True)[1][:, None]
    tree = DecisionTreeClassifier(
        criterion="entropy",
        max_leaf_nodes=MAX_PERIODS,
        min_samples_leaf=MIN_PERIOD_SIZE,
        min_impurity_decrease=MIN_PERIOD_LIKELIHOOD_GAIN / np.log(2) / included_mask.sum(),
        random_state=0,
    )
    leaf_indices = tree.fit(time_ranks[included_mask], outcome_mask[included_mask]).apply(time_ranks)
    return leaf_indices[:, None] == np.unique(leaf_indices)
