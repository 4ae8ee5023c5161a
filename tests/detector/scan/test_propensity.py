import numpy as np

from detector.scan.propensity import segment_periods


def test_periods_split_where_labelling_stopped_and_nowhere_else():
    times, all_mask = 1.7e9 + np.arange(600.0), np.ones(600, bool)
    assert segment_periods(times, np.arange(600) < 200, all_mask).sum(axis=0).tolist() == [200, 400]
    assert segment_periods(times, np.random.default_rng(0).random(600) < 0.3, all_mask).shape == (600, 1)
