"""The scan's search: a new class is a region with a significant deficit of labelled tweets."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from classifier.arrays import BoolArray
from classifier.problem import ProgressCallback
from detector.corpus import PreparedCorpus, sample_rows
from detector.expansion import (
    ExcludedCandidate,
    compute_cohesion,
    expand_core,
    find_core_neighbours,
    is_excluded_candidate,
    rank_tweets,
    refine_scores,
    score_from_seeds,
)
from detector.feature_space import standardize_values
from detector.parameters import (
    CORE_SIZE,
    DEFICIT_PENALTY,
    EXPANSION_RIDGE_ITERATIONS,
    MAX_INCOHERENT_REGIONS,
    MAX_LISTED_P_VALUE,
    MAX_PRIOR_SCORE,
    MAX_PROPOSALS,
    MAX_REPORTED_P_VALUE,
    MAX_SCAN_ATTEMPTS,
    MAX_SEED_REGIONS,
    MIN_CORE_SEED_WEIGHT,
    MIN_HIDDEN_FAMILIARITY,
    MIN_LISTED_PROPOSALS,
    MIN_POOL_SAMPLE_SIZE,
    MIN_PURITY,
    MIN_REGION_OVERLAP,
    MIN_REGION_STATISTIC,
    MIN_RELATIVE_COHESION,
    MIN_RELATIVE_PROPENSITY,
    MIN_REPORTED_P_VALUE,
    MIN_REPORTED_TOLERANCE,
    MIN_SEED_TEMPERATURE,
    MIN_SHARED_TERM_LIFT,
    MIN_SHARED_TERM_RATE,
    POOL_TWEETS_PER_LABEL,
    SEED_TEMPERATURE_RATIO,
)
from detector.scan.comparisons import ScanTest, ScanTestKind, build_scan_tests
from detector.scan.propensity import Covariates, PropensityModel
from detector.scan.regions import Regions
from detector.scan.statistic import NullDistribution
from detector.types import TOP_TWEET_COUNT, Candidate, FloatArray, IndexArray

_BASELINE_DESCRIPTIONS = {
    ScanTestKind.GLOBAL: "elsewhere",
    ScanTestKind.SAME_PERIOD: "elsewhere in the same period",
    ScanTestKind.LAST_LABEL_WINDOW: "elsewhere around the time when labelling stopped",
}


@dataclass(frozen=True)
class BestRegion:
    """The most significant region under `scan_test`, with the statistics of all regions."""

    scan_test: ScanTest
    statistics: FloatArray
    p_value: float
    evidence: str
    adjusted_statistic: float


class RegionScan:
    """Repeatedly expands the most significant region into a candidate and excludes its tweets."""

    def __init__(
        self,
        corpus: PreparedCorpus,
        excluded: Sequence[ExcludedCandidate],
        rng: np.random.Generator,
        progress_callback: ProgressCallback,
    ) -> None:
        self._corpus, self._excluded, self._progress_callback = corpus, list(excluded), progress_callback
        self._excluded_mask = np.any([~corpus.has_terms, *corpus.unlabelled_script_masks.values()], axis=0)
        # Tweets labelled through a proposal were selected by topic, so they are not a sample.
        for candidate in excluded:
            self._excluded_mask[candidate.rows] |= corpus.labelled_mask[candidate.rows]
        labelled_rows = np.flatnonzero(corpus.labelled_mask & ~self._excluded_mask)
        pool_rows = np.flatnonzero(~corpus.labelled_mask & ~self._excluded_mask)
        pool_sample_size = max(MIN_POOL_SAMPLE_SIZE, POOL_TWEETS_PER_LABEL * len(labelled_rows))
        rows = np.union1d(labelled_rows, sample_rows(pool_rows, pool_sample_size, rng))
        included_mask = np.isin(np.arange(len(corpus)), rows)
        self._regions = Regions.from_corpus(corpus, rows, rng, progress_callback)
        progress_callback("Working out how the labelled tweets were chosen")
        self._covariates = Covariates.from_corpus(corpus, rng)
        self._scan_tests = build_scan_tests(corpus, self._covariates, self._regions, included_mask)
        self._min_propensity = max((scan_test.min_propensity for scan_test in self._scan_tests), default=0.0)
        self._is_mostly_irrelevant = self._min_propensity > corpus.labelled_mask[rows].mean()
        progress_callback("Shuffling the labels to see what chance gives")
        self._null_distributions = {
            scan_test.kind: NullDistribution.from_permutations(
                self._regions, scan_test.outcome_mask, scan_test.included_mask, rng
            )
            for scan_test in self._scan_tests
        }
        self._region_familiarity = self._regions.average_by_region(
            self._covariates.familiarity[:, None], ~corpus.labelled_mask
        )[:, 0]

    def find_candidates(self, significance_level: float) -> list[Candidate]:
        """Return the candidates. `significance_level` decides which trigger, but not which are listed."""
        candidates: list[Candidate] = []
        incoherent_count = 0
        for _ in range(MAX_SCAN_ATTEMPTS + len(self._excluded)):
            self._progress_callback(f"Looking for theme {len(candidates) + 1}")
            active_tests = (
                scan_test
                for scan_test in self._scan_tests
                if scan_test.kind is not ScanTestKind.NO_CLASS or incoherent_count < MAX_INCOHERENT_REGIONS
            )
            best_region = max(
                map(self._find_best_region, active_tests),
                key=lambda best_region: best_region.adjusted_statistic,
                default=None,
            )
            if best_region is None or best_region.statistics.max() < MIN_REGION_STATISTIC:
                break
            candidate, member_rows = self._expand_region(best_region, significance_level)
            if best_region.scan_test.kind is ScanTestKind.NO_CLASS and not self._is_cohesive(member_rows):
                # Exclude these tweets from this test only, because another test may find a class among them.
                reduced_test = replace(
                    best_region.scan_test, included_mask=best_region.scan_test.included_mask.copy()
                )
                reduced_test.included_mask[member_rows] = False
                self._scan_tests = [
                    reduced_test if scan_test is best_region.scan_test else scan_test
                    for scan_test in self._scan_tests
                ]
                incoherent_count += 1
                continue
            self._excluded_mask[member_rows] = True
            if self._is_unbounded(best_region.scan_test) and not self._is_distinct_topic(
                candidate, member_rows
            ):
                continue
            if not is_excluded_candidate(self._corpus.space, candidate.rows, candidate.size, self._excluded):
                candidates.append(candidate)
                core_size = min(CORE_SIZE, max(candidate.size, TOP_TWEET_COUNT))
                self._excluded.append(ExcludedCandidate(candidate.rows[:core_size], np.inf))
            if len(candidates) == MAX_PROPOSALS or (
                best_region.p_value > MAX_LISTED_P_VALUE and len(candidates) >= MIN_LISTED_PROPOSALS
            ):
                break
        return candidates

    def _find_best_region(self, scan_test: ScanTest) -> BestRegion:
        counts = scan_test.compute_region_counts(self._regions, self._excluded_mask)
        statistics = scan_test.compute_statistics(counts, self._region_familiarity)
        best_index = statistics.argmax()
        null_distribution = self._null_distributions[scan_test.kind]
        p_value = min(1.0, null_distribution.compute_p_value(statistics[best_index]) / scan_test.weight)
        tweet_count, observed_count, expected_count = (
            round(values[best_index])
            for values in (counts.tweet_count, counts.observed_count, counts.expected_count)
        )
        scope_phrase = "in the wider talk around" if self._is_unbounded(scan_test) else "in and around"
        evidence = (
            f"Of the {tweet_count:,} labelled tweets in and around this theme, "
            f"{tweet_count - observed_count:,} were given no class. At the rate seen elsewhere, "
            f"that would be about {tweet_count - expected_count:,}."
            if scan_test.kind is ScanTestKind.NO_CLASS
            else f"Of the {tweet_count:,} different tweets {scope_phrase} this theme, {observed_count:,} "
            f"{'is' if observed_count == 1 else 'are'} labelled. Going by how tweets were labelled "
            f"{_BASELINE_DESCRIPTIONS[scan_test.kind]}, about {expected_count:,} would be."
        )
        adjusted_statistic = statistics[best_index] - null_distribution.location + np.log(scan_test.weight)
        return BestRegion(
            scan_test,
            statistics,
            p_value,
            f"{evidence} {_describe_p_value(p_value, scan_test)}",
            adjusted_statistic,
        )

    def _expand_region(
        self, best_region: BestRegion, significance_level: float
    ) -> tuple[Candidate, IndexArray]:
        """Return the candidate for `best_region`, and the rows to exclude from the rest of the search."""
        corpus, scan_test = self._corpus, best_region.scan_test
        outcome_mask, is_no_class_test = scan_test.outcome_mask, scan_test.kind is ScanTestKind.NO_CLASS
        eligible_mask = ~outcome_mask & ~self._excluded_mask
        seed_weights = self._compute_seed_weights(best_region.statistics) * eligible_mask
        prior = np.zeros(len(corpus))
        if not is_no_class_test:
            included_mask = scan_test.included_mask & ~self._excluded_mask
            propensities = scan_test.fit_propensity(self._excluded_mask).propensities
            residuals = (propensities - outcome_mask) * included_mask
            direction = corpus.space.fit_ridge(
                residuals, included_mask, DEFICIT_PENALTY, EXPANSION_RIDGE_ITERATIONS
            )
            deficit_scores = standardize_values(corpus.space.project_onto(direction))
            prior = np.minimum((deficit_scores - self._covariates.familiarity) / 2, MAX_PRIOR_SCORE)
        rows, scores = rank_tweets(
            corpus.space, score_from_seeds(corpus.space, seed_weights, outcome_mask, prior), eligible_mask
        )
        if self._is_unbounded(scan_test):
            rows, scores = rank_tweets(
                corpus.space,
                refine_scores(corpus.space, rows[:TOP_TWEET_COUNT], eligible_mask),
                eligible_mask,
            )
            covered_rows = member_rows = find_core_neighbours(
                corpus.space, rows[:TOP_TWEET_COUNT], ~self._excluded_mask
            )
            purity = float(eligible_mask[member_rows].mean())
        else:
            seed_mask = seed_weights > MIN_CORE_SEED_WEIGHT
            member_rows, purity = self._estimate_extent(scan_test, rows, seed_mask)
            covered_rows = np.union1d(member_rows, np.flatnonzero(seed_mask))
        is_hidden = (
            is_no_class_test
            or self._covariates.familiarity[rows[:TOP_TWEET_COUNT]].mean() > MIN_HIDDEN_FAMILIARITY
        )
        size = max(1, round(purity * corpus.duplicate_count[member_rows].sum()))
        triggered = best_region.p_value <= significance_level
        candidate = Candidate(
            "hidden" if is_hidden else "new",
            rows,
            scores,
            size,
            triggered,
            best_region.evidence,
            best_region.p_value,
        )
        return candidate, covered_rows

    def _is_unbounded(self, scan_test: ScanTest) -> bool:
        """Return whether labels cannot bound a candidate, because the stream is mostly irrelevant."""
        return bool(self._is_mostly_irrelevant) and scan_test.kind is not ScanTestKind.NO_CLASS

    def _compute_seed_weights(self, statistics: FloatArray) -> FloatArray:
        """Return each tweet's weight, 0 to 1, in a softmax average of the regions that overlap the best."""
        best_index = statistics.argmax()
        best_membership = self._regions.sum_by_tweet(np.arange(len(statistics)) == best_index)
        overlap_counts, sizes = self._regions.sum_by_region(
            np.column_stack([best_membership, np.ones(len(best_membership))])
        ).T
        overlap_mask = overlap_counts >= MIN_REGION_OVERLAP * np.minimum(sizes, sizes[best_index])
        temperature = max(MIN_SEED_TEMPERATURE, SEED_TEMPERATURE_RATIO * statistics[best_index])
        region_weights = np.exp((statistics - statistics[best_index]) / temperature) * overlap_mask
        region_weights[np.argsort(-region_weights)[MAX_SEED_REGIONS:]] = 0
        seed_weights = self._regions.sum_by_tweet(region_weights)
        return seed_weights / seed_weights.max()

    def _estimate_extent(
        self, scan_test: ScanTest, ranked_rows: IndexArray, seed_mask: BoolArray
    ) -> tuple[IndexArray, float]:
        """Return the rows around the core up to where known classes dominate, and the candidate's purity.

        By inverse-propensity weighting, a positive outcome with propensity p represents 1/p tweets that do
        not belong to the candidate.
        """
        corpus, outcome_mask = self._corpus, scan_test.outcome_mask
        # Use all tweets, because the test's `included_mask` may be a sample or a single period.
        is_no_class_test = scan_test.kind is ScanTestKind.NO_CLASS
        included_mask = (
            corpus.labelled_mask if is_no_class_test else corpus.has_terms
        ) & ~self._excluded_mask
        covariates = scan_test.covariates if is_no_class_test else self._covariates.matrix
        propensities = PropensityModel.fit(covariates, outcome_mask, included_mask & ~seed_mask).propensities
        min_propensity = outcome_mask[included_mask].mean() * MIN_RELATIVE_PROPENSITY + 1e-9
        membership_estimates = included_mask * (1 - outcome_mask / np.maximum(propensities, min_propensity))
        core_rows = np.union1d(np.flatnonzero(seed_mask), ranked_rows[:TOP_TWEET_COUNT])
        rows = expand_core(
            corpus.space, core_rows, membership_estimates - MIN_PURITY * included_mask, ~self._excluded_mask
        )
        purity = membership_estimates[rows].sum() / max(included_mask[rows].sum(), 1)
        return rows, float(np.clip(purity, MIN_PURITY, 1))

    def _is_distinct_topic(self, candidate: Candidate, member_rows: IndexArray) -> bool:
        """Return whether an unbounded candidate lacks labels itself and has a distinctive shared term."""
        if self._corpus.labelled_mask[member_rows].mean() >= self._min_propensity:
            return False
        terms, rows = self._corpus.terms, candidate.rows[:TOP_TWEET_COUNT]
        term_rates = terms.select_rows(rows).compute_frequencies() / len(rows)
        background_rates = terms.compute_frequencies() / len(self._corpus)
        min_rates = np.maximum(MIN_SHARED_TERM_LIFT * background_rates, MIN_SHARED_TERM_RATE)
        return not all(map(str.isdigit, terms.names[term_rates >= min_rates]))

    def _is_cohesive(self, rows: IndexArray) -> bool:
        """Return whether `rows` are nearly as cohesive as the known classes, unlike irrelevant tweets."""
        space = self._corpus.space
        class_cohesions = [
            compute_cohesion(space, np.flatnonzero(member_mask))
            for member_mask in self._corpus.class_masks.T
            if member_mask.sum() > 1
        ]
        return not class_cohesions or compute_cohesion(space, rows) >= MIN_RELATIVE_COHESION * float(
            np.median(class_cohesions)
        )


def _describe_p_value(p_value: float, scan_test: ScanTest) -> str:
    has_tolerance = (
        scan_test.tolerance.sum() > MIN_REPORTED_TOLERANCE or scan_test.kind is ScanTestKind.LAST_LABEL_WINDOW
    )
    cause = "Chance and the uneven labelling seen here" if has_tolerance else "Chance alone"
    if p_value > MAX_REPORTED_P_VALUE:
        return f"{cause} could well leave such a gap somewhere."
    frequency_phrase = (
        f"fewer than 1 search in {1 / MIN_REPORTED_P_VALUE:,.0f}"
        if p_value < MIN_REPORTED_P_VALUE
        else f"about 1 search in {1 / p_value:,.0f}"
    )
    return f"{cause} would leave such a gap somewhere in {frequency_phrase}."
