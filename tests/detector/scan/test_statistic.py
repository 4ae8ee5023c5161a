import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from detector.corpus import PreparedCorpus
from detector.scan.drift import compute_drift_tolerance
from detector.scan.propensity import PropensityModel
from detector.scan.regions import Regions
from detector.scan.statistic import NullDistribution, RegionCounts
from tests.detector.corpora import make_corpus


@pytest.fixture(scope="module")
def corpus():
    return PreparedCorpus.from_corpus(make_corpus())


@pytest.fixture(scope="module")
def regions(corpus):
    return Regions.from_corpus(corpus, np.arange(len(corpus)), np.random.default_rng(0), lambda message: None)


def test_an_empty_region_scores_the_log_probability_of_drawing_no_label():
    counts = RegionCounts(*np.array([[60], [0], [18], [12.6]]))
    assert counts.compute_statistics() == pytest.approx([-60 * np.log(0.7)])


def test_a_surplus_or_a_deficit_within_the_tolerance_scores_zero():
    counts = RegionCounts(*np.array([[100, 100], [60, 30], [50, 50], [25, 25]]))
    assert counts.compute_statistics(tolerance=1).tolist() == [0, 0]


def test_p_values_are_calibrated_when_labels_are_random(corpus, regions):
    rng, all_mask = np.random.default_rng(1), np.ones(len(corpus), bool)
    null_distribution = NullDistribution.from_permutations(regions, corpus.labelled_mask, all_mask, rng)
    uniform_model = PropensityModel.fit(np.zeros((len(corpus), 0)), corpus.labelled_mask, all_mask)
    max_statistics = [
        RegionCounts.from_regions(regions, uniform_model, rng.permutation(corpus.labelled_mask), all_mask)
        .compute_statistics()
        .max()
        for _ in range(800)
    ]
    p_values = np.array([null_distribution.compute_p_value(statistic) for statistic in max_statistics])
    assert (p_values < 0.05).mean() == pytest.approx(0.05, abs=0.03)
    assert (p_values < 0.01).mean() <= 0.02


@settings(max_examples=10)
@given(seed=st.integers(0, 1000))
def test_sum_by_tweet_is_the_transpose_of_sum_by_region(corpus, regions, seed):
    rng = np.random.default_rng(seed)
    values = rng.random(len(corpus))
    sums = regions.sum_by_region(values[:, None])[:, 0]
    weights = rng.random(len(sums)) ** 9
    assert regions.sum_by_tweet(weights) @ values == pytest.approx(weights @ sums, rel=1e-4)


def test_drift_tolerance_is_lowest_for_an_unfamiliar_persistent_region(corpus, regions):
    def compute_tolerances(familiarity, times, other_familiarity=0.4):
        tweet_familiarity = np.where(water_mask, familiarity, other_familiarity)
        return compute_drift_tolerance(regions, tweet_familiarity, times, all_mask, all_mask)[
            water_region_mask
        ]

    all_mask, uniform_times = np.ones(len(corpus), bool), np.random.default_rng(0).random(len(corpus))
    water_mask = corpus.ids // 10_000 == 0
    water_counts, sizes = regions.sum_by_region(np.column_stack([water_mask, all_mask])).T
    water_region_mask = (water_counts == sizes) & (sizes > 70)
    assert compute_tolerances(-1.2, uniform_times) == pytest.approx(
        0.5 * sizes[water_region_mask] / sizes.max()
    )
    assert set(compute_tolerances(-1.2, uniform_times + water_mask)) == {0.5}
    assert set(compute_tolerances(-1.2, uniform_times, other_familiarity=-0.5)) == {0.5}
    assert compute_tolerances(0.4, uniform_times) == pytest.approx(3.5)
