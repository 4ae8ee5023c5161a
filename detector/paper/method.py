"""Detection by one selector and one trigger (Godbole, Ramakrishnan and Sarawagi)."""

from collections.abc import Sequence

import numpy as np

from classifier.arrays import BoolArray
from classifier.problem import ProgressCallback
from detector.corpus import PreparedCorpus, sample_rows
from detector.expansion import ExcludedCandidate
from detector.paper.selectors import SELECTORS, SelectorInput
from detector.paper.triggers import TriggerTest
from detector.parameters import MAX_LABELLED_SAMPLE, MAX_UNLABELLED_SAMPLE, MIN_UNLABELLED_COUNT
from detector.types import MAX_RANKED_TWEETS, TOP_TWEET_COUNT, Candidate, DetectionError, IndexArray


def sample_selector_input(
    corpus: PreparedCorpus, excluded: Sequence[ExcludedCandidate], rng: np.random.Generator
) -> tuple[IndexArray, SelectorInput]:
    """Return a sample of rows of `corpus`, and the selectors' input for those rows."""
    excluded_mask = _build_excluded_mask(corpus, excluded)
    labelled_rows = sample_rows(
        np.flatnonzero(corpus.has_terms & corpus.labelled_mask), MAX_LABELLED_SAMPLE, rng
    )
    pool_rows = sample_rows(
        np.flatnonzero(corpus.has_terms & ~corpus.labelled_mask & ~excluded_mask), MAX_UNLABELLED_SAMPLE, rng
    )
    used_class_mask = corpus.class_masks[labelled_rows].any(axis=0)
    if used_class_mask.sum() < 2:
        raise DetectionError(
            "This method needs labelled tweets of two classes that hold terms of the chosen abstraction. "
            "Label more tweets, or use scan with all words."
        )
    if len(pool_rows) < MIN_UNLABELLED_COUNT:
        raise DetectionError(
            f"Fewer than {MIN_UNLABELLED_COUNT} unlabelled tweets hold terms of this abstraction."
        )
    rows = np.concatenate([labelled_rows, pool_rows])
    return rows, SelectorInput(
        corpus.terms.select_rows(rows),
        corpus.class_masks[rows][:, used_class_mask],
        ~corpus.labelled_mask[rows],
    )


def _build_excluded_mask(corpus: PreparedCorpus, excluded: Sequence[ExcludedCandidate]) -> BoolArray:
    """Return the mask of each excluded candidate's tweets and neighbours, unless it has grown enough."""
    excluded_mask = np.zeros(len(corpus), bool)
    for candidate in excluded:
        similarities = corpus.space.project_onto(corpus.space.compute_centroid(candidate.rows))
        member_mask = similarities >= np.median(similarities[candidate.rows])
        member_mask[candidate.rows] = True
        if (
            corpus.duplicate_count[member_mask].sum() - corpus.duplicate_count[candidate.rows].sum()
            < candidate.reproposal_size
        ):
            excluded_mask |= member_mask
    return excluded_mask


def find_selector_candidate(
    corpus: PreparedCorpus,
    selector: str,
    trigger: str,
    excluded: Sequence[ExcludedCandidate],
    rng: np.random.Generator,
    progress_callback: ProgressCallback,
) -> Candidate:
    """Return the candidate that `selector` ranks first, triggered according to `trigger`."""
    rows, full_input = sample_selector_input(corpus, excluded, rng)
    trigger_test = TriggerTest(full_input, rng)
    rows = rows[trigger_test.rows]
    progress_callback("Ranking the unlabelled tweets")
    ranked_indices = SELECTORS[selector](trigger_test.selector_input)
    evidence = f"These fit the known classes worst, of {len(ranked_indices):,} unlabelled tweets examined. "
    triggered = False
    if statistics := trigger_test.compare_candidate(ranked_indices, progress_callback):
        triggered = statistics.is_triggered(trigger)
        support_target, candidate_support, fake_support, direction = (
            ("itself", statistics.mt, statistics.max_fake_mt, "above")
            if trigger == "mt"
            else ("held-out labelled tweets", statistics.mv, statistics.min_fake_mv, "below")
        )
        evidence += (
            f"As a class, a sample of them gives {support_target} a support of "
            f"{candidate_support:.2g} ({trigger.upper()}). A new class should be {direction} "
            f"every fake copy of a known class, which means {direction} {fake_support:.2g}."
        )
    else:
        evidence += "There are too few tweets to compare them with fake copies of the known classes."
    ranked_indices = ranked_indices[:MAX_RANKED_TWEETS]
    # A selector gives a ranking without a boundary, so the size counts only the top tweets.
    size = int(corpus.duplicate_count[rows[ranked_indices[:TOP_TWEET_COUNT]]].sum())
    return Candidate(
        "new",
        rows[ranked_indices],
        np.linspace(1, 0, len(ranked_indices), endpoint=False),
        size,
        triggered,
        evidence,
    )
