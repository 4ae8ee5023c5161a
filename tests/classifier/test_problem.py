import json
from dataclasses import asdict, replace

import numpy as np
import pytest

from classifier.problem import Settings, assign_stratified_folds, find_id_indices
from tests.classifier import corpus


def test_settings_round_trip_through_json():
    settings = Settings("paper", seed=3, base="forest", baseline="sample-0.4")
    assert Settings(**json.loads(json.dumps(asdict(settings)))) == settings


def test_an_unknown_method_is_rejected_with_the_choices():
    with pytest.raises(ValueError, match="The method must be one of: standard, paper, deep"):
        Settings("magic")


def test_folds_spread_each_class_and_keep_duplicates_together():
    tweets = corpus.make_tweets(20, 1)
    doubled = tweets.take(np.tile(np.arange(20), 2))
    fold_indices = assign_stratified_folds(replace(doubled, ids=-doubled.ids), 5, np.random.default_rng(0))
    assert (fold_indices[:20] == fold_indices[20:]).all()
    assert [sorted(fold_indices[class_index:20:4]) for class_index in range(4)] == [[0, 1, 2, 3, 4]] * 4


def test_find_id_indices_returns_the_rows_of_present_ids():
    rows, present_mask = find_id_indices(np.array([9, 4, -2]), np.array([-2, 5, 9]))
    assert (rows.tolist(), present_mask.tolist()) == ([2, 0], [True, False, True])
