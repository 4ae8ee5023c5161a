"""The Bernoulli scan statistic (Kulldorff 1997) for a deficit of labels, and its null distribution."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, rel_entr
from scipy.stats import gumbel_r

from classifier.arrays import BoolArray
from detector.parameters import (
    GUMBEL_SCALE,
    MIN_NULL_DEFICIT_Z,
    MIN_NULL_STATISTIC,
    MIN_RESIDUAL_VARIANCE_RATIO,
    MIN_SURPLUS_VARIANCE,
    PERMUTATION_COUNT,
    SURPLUS_BASELINE,
    SURPLUS_QUANTILE,
    SURPLUS_Z_MARGIN,
    VARIANCE_SMOOTHING,
)
from detector.scan.propensity import PropensityModel
from detector.scan.regions import Regions
from detector.types import FloatArray

_EPSILON = 1e-6


def compute_bernoulli_kl(rate: FloatArray | float, reference_rate: FloatArray | float) -> FloatArray:
    """Return the Kullback-Leibler divergence KL(Bernoulli(`rate`) ‖ Bernoulli(`reference_rate`))."""
    return rel_entr(rate, reference_rate) + rel_entr(1 - rate, 1 - reference_rate)


@dataclass(frozen=True)
class RegionCounts:
    """For each region: its tweets, its positive outcomes, and their mean and variance under the null."""

    tweet_count: FloatArray
    observed_count: FloatArray
    expected_count: FloatArray
    variance: FloatArray

    @staticmethod
    def from_regions(
        regions: Regions, propensity_model: PropensityModel, outcome_mask: BoolArray, included_mask: BoolArray
    ) -> RegionCounts:
        propensities = propensity_model.propensities
        columns = np.column_stack(
            [
                np.ones(len(propensities)),
                outcome_mask,
                propensities,
                propensities * (1 - propensities),
                propensity_model.leverage,
            ]
        )
        sums = regions.sum_by_region(columns * included_mask[:, None]).astype(np.float64)
        tweet_count, observed_count, expected_count, variance = sums[:, :4].T
        fitted_variance = np.square(sums[:, 4:]).sum(axis=1)
        residual_variance = np.maximum(variance - fitted_variance, MIN_RESIDUAL_VARIANCE_RATIO * variance)
        return RegionCounts(
            np.maximum(tweet_count, _EPSILON), observed_count, expected_count, residual_variance
        )

    def compute_statistics(self, tolerance: FloatArray | float = 0) -> FloatArray:
        """Return each region's binomial log-likelihood ratio for a deficit beyond `tolerance`, in log-odds.

        The ratio is rescaled from the binomial variance to the propensity model's residual variance.
        """
        expected_rate = np.clip(self.expected_count / self.tweet_count, _EPSILON, 1 - _EPSILON)
        null_rate = expit(logit(expected_rate) - tolerance)
        log_likelihood_ratio = self.tweet_count * compute_bernoulli_kl(
            np.minimum(self.observed_count / self.tweet_count, null_rate), null_rate
        )
        binomial_variance = self.tweet_count * expected_rate * (1 - expected_rate) + VARIANCE_SMOOTHING
        return log_likelihood_ratio * binomial_variance / (self.variance + VARIANCE_SMOOTHING)

    def compute_z_scores(self) -> FloatArray:
        """Return each region's observed minus expected count, in standard deviations."""
        return (self.observed_count - self.expected_count) / np.sqrt(self.variance + VARIANCE_SMOOTHING)

    def estimate_surplus(self) -> float:
        """Return a lower bound, in log-odds, on the surplus of labels in the most over-labelled regions.

        A missing class causes only deficits. A surplus shows labelling bias that the propensity model does
        not explain, so deficits of the same size must be tolerated.
        """
        large_region_mask = self.variance >= MIN_SURPLUS_VARIANCE
        if not large_region_mask.any():
            return 0.0
        excess_z_scores = self.compute_z_scores()[large_region_mask] - SURPLUS_Z_MARGIN
        excess_log_odds = excess_z_scores / np.sqrt(self.variance[large_region_mask])
        return max(0.0, float(np.quantile(excess_log_odds, SURPLUS_QUANTILE)) - SURPLUS_BASELINE)


@dataclass(frozen=True)
class NullDistribution:
    """The distribution of the maximum statistic over all regions when outcomes are permuted.

    A log-likelihood ratio has an exponential tail, so the maximum is approximately Gumbel with scale near 1.
    The permutations estimate its location, which gives p-values far below 1 / `PERMUTATION_COUNT`.
    """

    location: float

    @staticmethod
    def from_permutations(
        regions: Regions, outcome_mask: BoolArray, included_mask: BoolArray, rng: np.random.Generator
    ) -> NullDistribution:
        permuted_outcomes = np.zeros((len(outcome_mask), PERMUTATION_COUNT), bool)
        permuted_outcomes[included_mask] = rng.permuted(
            np.tile(outcome_mask[included_mask], (PERMUTATION_COUNT, 1)), axis=1
        ).T
        uniform_counts = RegionCounts.from_regions(
            regions,
            PropensityModel.fit(np.zeros((len(outcome_mask), 0)), outcome_mask, included_mask),
            outcome_mask,
            included_mask,
        )
        observed_counts = regions.sum_by_region(permuted_outcomes)
        # Only a large deficit can be a permutation's maximum, so the other regions are not scored.
        max_counts = uniform_counts.expected_count - MIN_NULL_DEFICIT_Z * np.sqrt(uniform_counts.variance)
        region_indices, permutation_indices = np.nonzero(observed_counts < max_counts[:, None])
        deficit_counts = RegionCounts(
            uniform_counts.tweet_count[region_indices],
            observed_counts[region_indices, permutation_indices],
            uniform_counts.expected_count[region_indices],
            uniform_counts.variance[region_indices],
        )
        max_statistics = np.full(PERMUTATION_COUNT, MIN_NULL_STATISTIC)
        np.maximum.at(max_statistics, permutation_indices, deficit_counts.compute_statistics())
        return NullDistribution(float(max_statistics.mean() - np.euler_gamma * GUMBEL_SCALE))

    def compute_p_value(self, statistic: float) -> float:
        return float(gumbel_r.sf(statistic, self.location, GUMBEL_SCALE))
