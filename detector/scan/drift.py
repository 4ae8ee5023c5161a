"""The tolerance for label deficits that topic drift causes after labelling stops."""

import numpy as np
from scipy.stats import rankdata

from classifier.arrays import BoolArray
from detector.parameters import (
    BASE_DRIFT_TOLERANCE,
    DRIFT_FAMILIARITY_SLOPE,
    DRIFT_GLOBAL_SHIFT_SLOPE,
    DRIFT_NOVELTY_SLOPE,
    DRIFT_REGION_SIZE_SLOPE,
    DRIFT_TRANSIENCE_SLOPE,
    FAMILIARITY_THRESHOLD,
    GLOBAL_SHIFT_THRESHOLD,
    LABELLING_END_QUANTILE,
    MIN_PERSISTENT_RANK_STD,
    NOVELTY_THRESHOLD,
    WINDOW_END_QUANTILE,
)
from detector.scan.regions import Regions
from detector.types import FloatArray


def select_last_label_window(
    times: FloatArray, outcome_mask: BoolArray, included_mask: BoolArray
) -> BoolArray:
    """Return the mask of tweets from the median labelled time to `WINDOW_END_QUANTILE` of the later pool."""
    has_time_mask = included_mask & ~np.isnan(times)
    labelled_times = times[has_time_mask & outcome_mask]
    if not len(labelled_times):
        return np.zeros(len(times), bool)
    labelling_end = np.quantile(labelled_times, LABELLING_END_QUANTILE)
    later_pool_times = times[has_time_mask & ~outcome_mask & (times > labelling_end)]
    if not len(later_pool_times):
        return np.zeros(len(times), bool)
    window_end = np.quantile(later_pool_times, WINDOW_END_QUANTILE)
    return has_time_mask & (times >= np.median(labelled_times)) & (times <= window_end)


def compute_drift_tolerance(
    regions: Regions, familiarity: FloatArray, times: FloatArray, pool_mask: BoolArray, window_mask: BoolArray
) -> FloatArray:
    """Return each region's tolerance in log-odds. `window_mask` selects the tweets around the last label.

    Drift within a known class is familiar or transient, and a global shift affects every region. The
    tolerance is therefore lower for a region that is unfamiliar, persistent and small.
    """
    has_time_mask = pool_mask & ~np.isnan(times)
    time_ranks = np.zeros(len(times))
    time_ranks[has_time_mask] = rankdata(times[has_time_mask]) / has_time_mask.sum()
    rank_mean, rank_mean_square = regions.average_by_region(
        np.column_stack([time_ranks, time_ranks**2]), has_time_mask
    ).T
    rank_std = np.sqrt(np.maximum(rank_mean_square - rank_mean**2, 0))
    window_counts = regions.sum_by_region(window_mask[:, None])[:, 0]
    region_familiarity = regions.average_by_region(familiarity[:, None], pool_mask)[:, 0]
    default_tolerance = BASE_DRIFT_TOLERANCE + DRIFT_FAMILIARITY_SLOPE * np.maximum(
        region_familiarity - FAMILIARITY_THRESHOLD, 0
    )
    new_class_tolerance = (
        DRIFT_NOVELTY_SLOPE * np.maximum(region_familiarity - NOVELTY_THRESHOLD, 0)
        + DRIFT_TRANSIENCE_SLOPE * np.maximum(MIN_PERSISTENT_RANK_STD - rank_std, 0)
        + DRIFT_REGION_SIZE_SLOPE * window_counts / np.maximum(window_counts.max(), 1)
        + DRIFT_GLOBAL_SHIFT_SLOPE
        * np.maximum(GLOBAL_SHIFT_THRESHOLD - familiarity[window_mask & pool_mask].mean(), 0)
    )
    return np.minimum(default_tolerance, new_class_tolerance)
