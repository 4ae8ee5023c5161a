"""The paper's MT and MV triggers, which compare a candidate class with fake copies of the known ones."""

from dataclasses import dataclass

import numpy as np

from classifier.arrays import BoolArray
from classifier.problem import ProgressCallback
from detector.paper.selectors import SelectorInput, find_gensupp_clusters
from detector.paper.support import compute_tweet_support, estimate_term_support
from detector.parameters import MIN_UNLABELLED_COUNT
from detector.types import IndexArray

TRIGGERS = ("mt", "mv")
SPLIT_COUNT = 5
_VALIDATION_STRIDE = 5


@dataclass(frozen=True)
class TriggerStatistics:
    """MT is an added class's support for its own tweets, and MV for held-out tweets of known classes.

    Both are divided by the size of the added class. Each field is a median over the splits.
    """

    mt: float
    mv: float
    max_fake_mt: float
    min_fake_mv: float

    def is_triggered(self, trigger: str) -> bool:
        return self.mt > self.max_fake_mt if trigger == "mt" else self.mv < self.min_fake_mv


class TriggerTest:
    """Holds out a fifth of the labelled tweets as V, and compares a selector's candidate with fake classes.

    The selector must rank `selector_input`, which lacks V: a candidate chosen with V's labels avoids V's
    terms, which biases MV. `rows` maps the rows of `selector_input` to those of `full_input`.
    """

    def __init__(self, full_input: SelectorInput, rng: np.random.Generator) -> None:
        validation_rows = _shuffle_by_class(full_input, rng)[_VALIDATION_STRIDE - 1 :: _VALIDATION_STRIDE]
        self.rows = np.delete(np.arange(len(full_input.unlabelled_mask)), validation_rows)
        self.selector_input = full_input.select_rows(self.rows, full_input.unlabelled_mask[self.rows])
        self._validation_terms = full_input.terms.matrix[validation_rows]
        self._rng = rng

    def compare_candidate(
        self, ranked_rows: IndexArray, progress_callback: ProgressCallback
    ) -> TriggerStatistics | None:
        """Return MT and MV for the top of `ranked_rows` and for the fakes, or None with too few tweets."""
        split_statistics = []
        for split_number in range(1, SPLIT_COUNT + 1):
            progress_callback(f"Adding fake classes, round {split_number} of {SPLIT_COUNT}")
            labelled_rows = _shuffle_by_class(self.selector_input, self._rng)
            train_rows, reserved_rows = labelled_rows[::2], labelled_rows[1::2]
            fake_classes = find_fake_classes(self.selector_input, train_rows, reserved_rows)
            if not fake_classes:
                continue
            # The best of a larger set is more extreme, so the candidate is the best of as many tweets as U.
            sample_mask = self._rng.permutation(len(ranked_rows)) < len(reserved_rows)
            class_size = int(np.median([len(rows) for rows in fake_classes]))
            mt, mv = self._measure_support(train_rows, ranked_rows[sample_mask][:class_size])
            fake_mt, fake_mv = zip(
                *(self._measure_support(train_rows, rows) for rows in fake_classes), strict=True
            )
            split_statistics.append((mt, mv, max(fake_mt), min(fake_mv)))
        return TriggerStatistics(*np.median(split_statistics, axis=0).tolist()) if split_statistics else None

    def _measure_support(self, train_rows: IndexArray, added_rows: IndexArray) -> tuple[float, float]:
        """Return MT and MV after refitting on `train_rows` and an added class of `added_rows`."""
        terms = self.selector_input.terms.matrix
        memberships = np.repeat([[0.0], [1.0]], [len(train_rows), len(added_rows)], axis=0)
        term_support = estimate_term_support(terms[np.r_[train_rows, added_rows]], memberships)
        mt = compute_tweet_support(terms[added_rows], term_support).sum()
        mv = compute_tweet_support(self._validation_terms, term_support).sum()
        return float(mt / len(added_rows)), float(mv / len(added_rows))


def find_fake_classes(
    selector_input: SelectorInput, train_rows: IndexArray, reserved_rows: IndexArray
) -> list[IndexArray]:
    """Return, for each class that has one, the first GenSupp cluster in which its tweets predominate.

    GenSupp runs on T (`train_rows`) and U (`reserved_rows`), with the labels of U hidden. Tweets that are
    labelled with no class count as one more class.
    """
    if len(reserved_rows) < MIN_UNLABELLED_COUNT or not selector_input.class_masks[train_rows].any():
        return []
    rows = np.r_[train_rows, reserved_rows]
    group_masks = _append_no_class_column(selector_input.class_masks)
    fake_by_group: dict[int, IndexArray] = {}
    for cluster in find_gensupp_clusters(selector_input.select_rows(rows, np.isin(rows, reserved_rows))):
        if len(cluster) >= MIN_UNLABELLED_COUNT:
            fake_by_group.setdefault(int(group_masks[rows[cluster]].sum(axis=0).argmax()), rows[cluster])
    return list(fake_by_group.values())


def _append_no_class_column(class_masks: BoolArray) -> BoolArray:
    return np.column_stack([class_masks, ~class_masks.any(axis=1)])


def _shuffle_by_class(selector_input: SelectorInput, rng: np.random.Generator) -> IndexArray:
    """Return the labelled rows, shuffled within each class, so that a strided slice is stratified."""
    rows = rng.permutation(np.flatnonzero(~selector_input.unlabelled_mask))
    group_indices = _append_no_class_column(selector_input.class_masks[rows]).argmax(axis=1)
    return rows[np.argsort(group_indices, kind="stable")]
