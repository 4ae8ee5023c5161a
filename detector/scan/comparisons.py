"""The hypothesis tests that the scan applies to every region, and their tolerances for labelling bias."""

import math
from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np

from classifier.arrays import BoolArray
from detector.corpus import PreparedCorpus
from detector.parameters import (
    ACTIVE_PERIOD_DIVISOR,
    CLASS_BIAS_TOLERANCE,
    FAMILIARITY_THRESHOLD,
    GLOBAL_TEST_WEIGHT,
    LAST_LABEL_TEST_WEIGHT,
    MARGIN_BIAS_TOLERANCE,
    MAX_BIAS_TOLERANCE,
    MIN_OUTCOME_COUNT,
    MIN_UNCERTAINTY_BIAS,
    NO_CLASS_TEST_WEIGHT,
    OUTLIER_MAX_LABEL_RATIO,
    OUTLIER_MIN_STATISTIC,
    PERIOD_COVARIATE_SCALE,
    SAME_PERIOD_TEST_WEIGHT,
    UNEXPLAINED_BIAS_DAMPING,
    UNEXPLAINED_BIAS_TOLERANCE,
)
from detector.scan.drift import compute_drift_tolerance, select_last_label_window
from detector.scan.propensity import Covariates, PropensityModel, segment_periods
from detector.scan.regions import Regions
from detector.scan.statistic import RegionCounts
from detector.types import FloatArray


class ScanTestKind(Enum):
    GLOBAL = auto()  # A deficit of labels, compared with all tweets.
    SAME_PERIOD = auto()  # The same, compared with tweets of the same period.
    LAST_LABEL_WINDOW = auto()  # The same, among tweets around the time of the last label.
    NO_CLASS = auto()  # A deficit of classes among the labelled tweets.


@dataclass(frozen=True)
class ScanTest:
    """A test for a regional deficit of `outcome_mask` among `included_mask`, given `covariates`."""

    kind: ScanTestKind
    outcome_mask: BoolArray
    included_mask: BoolArray
    covariates: FloatArray
    tolerance: FloatArray
    weight: float = 1.0  # The test's share of the significance level.
    min_propensity: float = 0.0  # A lower bound on every tweet's propensity.
    drift_tolerance: FloatArray | float = 0.0  # A lower bound on each region's tolerance.

    def fit_propensity(self, excluded_mask: BoolArray) -> PropensityModel:
        return PropensityModel.fit(
            self.covariates, self.outcome_mask, self.included_mask & ~excluded_mask
        ).clip_propensities(self.min_propensity)

    def compute_region_counts(self, regions: Regions, excluded_mask: BoolArray) -> RegionCounts:
        return RegionCounts.from_regions(
            regions,
            self.fit_propensity(excluded_mask),
            self.outcome_mask,
            self.included_mask & ~excluded_mask,
        )

    def compute_statistics(self, counts: RegionCounts, familiarity: FloatArray) -> FloatArray:
        excess_familiarity = np.maximum(familiarity - FAMILIARITY_THRESHOLD, 0)
        bias_tolerance = self.tolerance[0] + self.tolerance[1] * excess_familiarity
        return counts.compute_statistics(np.maximum(bias_tolerance, self.drift_tolerance))


def build_scan_tests(
    corpus: PreparedCorpus, tweet_covariates: Covariates, regions: Regions, included_mask: BoolArray
) -> list[ScanTest]:
    """Return the tests that `corpus` has enough labels for, with weights that sum to 1."""
    outcome_mask = corpus.labelled_mask
    scan_tests = (
        _build_labelled_rate_tests(corpus, tweet_covariates, regions, included_mask)
        if _is_testable(outcome_mask, included_mask)
        else []
    )
    if _is_testable(corpus.has_class, included_mask & outcome_mask):
        no_covariates = np.zeros((len(corpus), 0))
        scan_tests.append(
            ScanTest(
                ScanTestKind.NO_CLASS,
                corpus.has_class,
                included_mask & outcome_mask,
                no_covariates,
                np.zeros(2),
                NO_CLASS_TEST_WEIGHT,
            )
        )
    total_weight = sum(scan_test.weight for scan_test in scan_tests)
    return [replace(scan_test, weight=scan_test.weight / total_weight) for scan_test in scan_tests]


def _is_testable(outcome_mask: BoolArray, included_mask: BoolArray) -> bool:
    return bool(
        min((included_mask & outcome_mask).sum(), (included_mask & ~outcome_mask).sum()) >= MIN_OUTCOME_COUNT
    )


def _build_labelled_rate_tests(
    corpus: PreparedCorpus, tweet_covariates: Covariates, regions: Regions, included_mask: BoolArray
) -> list[ScanTest]:
    outcome_mask = corpus.labelled_mask
    period_masks = segment_periods(corpus.times, outcome_mask, included_mask)
    global_test = ScanTest(
        ScanTestKind.GLOBAL, outcome_mask, included_mask, tweet_covariates.matrix, np.zeros(2)
    )
    propensity_model = PropensityModel.fit(
        np.column_stack(
            [tweet_covariates.margin, tweet_covariates.matrix, PERIOD_COVARIATE_SCALE * period_masks]
        ),
        outcome_mask,
        included_mask,
    )
    # A new class is itself uncertain and unlabelled, so only a bias towards uncertain tweets is modelled.
    if (uncertainty_bias := -propensity_model.coefficients[0]) > MIN_UNCERTAINTY_BIAS:
        covariates = np.column_stack([tweet_covariates.matrix, tweet_covariates.margin])
        global_test = replace(
            global_test, covariates=covariates, tolerance=uncertainty_bias * MARGIN_BIAS_TOLERANCE
        )
        min_propensity = 0.0
    else:
        min_propensity = tweet_covariates.compute_min_propensity(outcome_mask, included_mask)
    if period_masks.shape[1] == 1:
        return [replace(_add_bias_tolerance(global_test, regions), min_propensity=min_propensity)]

    # Topics drift, so the comparison within a period gets the largest weight.
    scan_tests = [
        replace(
            _add_bias_tolerance(global_test, regions),
            weight=GLOBAL_TEST_WEIGHT,
            min_propensity=min_propensity,
        )
    ]
    labelled_counts = period_masks[outcome_mask & included_mask].sum(axis=0)
    labelled_rates = labelled_counts / period_masks[included_mask].sum(axis=0)
    active_periods = labelled_rates > labelled_rates.max() / ACTIVE_PERIOD_DIVISOR
    active_period_mask = included_mask & period_masks[:, active_periods].any(axis=1)
    if _is_testable(outcome_mask, active_period_mask):
        covariates = np.column_stack([global_test.covariates, PERIOD_COVARIATE_SCALE * period_masks])
        same_period_test = ScanTest(
            ScanTestKind.SAME_PERIOD,
            outcome_mask,
            active_period_mask,
            covariates,
            global_test.tolerance,
            SAME_PERIOD_TEST_WEIGHT,
        )
        scan_tests.append(_add_bias_tolerance(same_period_test, regions))
    window_mask = select_last_label_window(corpus.times, outcome_mask, included_mask)
    if _is_testable(outcome_mask, window_mask):
        drift_tolerance = compute_drift_tolerance(
            regions, tweet_covariates.familiarity, corpus.times, included_mask & ~outcome_mask, window_mask
        )
        scan_tests.append(
            replace(
                global_test,
                kind=ScanTestKind.LAST_LABEL_WINDOW,
                included_mask=window_mask,
                drift_tolerance=drift_tolerance,
                weight=LAST_LABEL_TEST_WEIGHT,
            )
        )
    return scan_tests


def _add_bias_tolerance(scan_test: ScanTest, regions: Regions) -> ScanTest:
    """Return `scan_test` with tolerances for class-dependent and unexplained labelling bias."""
    empty_mask = np.zeros(len(scan_test.outcome_mask), bool)
    counts = scan_test.compute_region_counts(regions, empty_mask)
    # Missing classes lower the mean rate, which would make every other region a surplus.
    deficit_region_mask = (counts.compute_statistics() > OUTLIER_MIN_STATISTIC) & (
        counts.observed_count < OUTLIER_MAX_LABEL_RATIO * counts.expected_count
    )
    # A single surplus, such as similar tweets labelled in bulk, is no evidence of general bias.
    max_surplus_region_mask = np.arange(len(deficit_region_mask)) == counts.compute_z_scores().argmax()
    outlier_mask = regions.sum_by_tweet(deficit_region_mask | max_surplus_region_mask) > 0
    if not _is_testable(scan_test.outcome_mask, scan_test.included_mask & ~outlier_mask):
        outlier_mask = empty_mask
    inlier_mask = scan_test.included_mask & ~outlier_mask
    propensities = scan_test.fit_propensity(outlier_mask).propensities[inlier_mask]
    mean_rate = float(propensities.mean())
    estimation_variance = scan_test.covariates.shape[1] * mean_rate * (1 - mean_rate) / len(propensities)
    class_bias = math.sqrt(max(float(propensities.var()) - estimation_variance, 0)) / mean_rate
    # The surplus is damped at high labelled rates, where a few tweets change the odds greatly.
    surplus = scan_test.compute_region_counts(regions, outlier_mask).estimate_surplus()
    unexplained_bias = surplus * min(1, UNEXPLAINED_BIAS_DAMPING * (1 - mean_rate))
    class_tolerance: FloatArray = class_bias * CLASS_BIAS_TOLERANCE
    unexplained_tolerance: FloatArray = unexplained_bias * UNEXPLAINED_BIAS_TOLERANCE
    bias_tolerance: FloatArray = np.maximum(class_tolerance, unexplained_tolerance)
    bias_tolerance = np.minimum(bias_tolerance, MAX_BIAS_TOLERANCE)
    return replace(scan_test, tolerance=np.maximum(scan_test.tolerance, bias_tolerance))
