"""The Class-Detector's public interface."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from classifier.encoder import DEFAULT_ENCODER
from classifier.problem import ProgressCallback
from detector.abstraction_views import label_set_views
from detector.abstractions import ALL_WORDS, get_abstraction_titles, resolve_abstraction_key
from detector.clusters import find_cluster_candidates, find_split_candidates
from detector.corpus import PreparedCorpus
from detector.expansion import ExcludedCandidate
from detector.inputs import build_corpus
from detector.naming import build_proposal
from detector.paper.method import find_selector_candidate
from detector.paper.selectors import SELECTORS
from detector.paper.triggers import TRIGGERS
from detector.parameters import (
    CORE_SIZE,
    FAMILYWISE_ERROR_RATE,
    MIN_LABEL_COUNT,
    MIN_TWEET_COUNT,
    RECOMMENDED_LABEL_COUNT,
    REPROPOSAL_GROWTH_FACTOR,
    WEAK_P_VALUE,
)
from detector.review import probably_belong, rerank, same_theme
from detector.scan.search import RegionScan
from detector.types import (
    TOP_TWEET_COUNT,
    Candidate,
    Corpus,
    DetectionError,
    DetectionResult,
    LabelSetView,
    Proposal,
    RejectedProposal,
)

__all__ = [
    "METHODS",
    "TRIGGERS",
    "Corpus",
    "DetectionError",
    "DetectionResult",
    "LabelSetView",
    "Proposal",
    "RejectedProposal",
    "detect",
    "find_new_classes",
    "get_abstraction_titles",
    "label_set_views",
    "probably_belong",
    "rerank",
    "same_theme",
]

METHODS = ("scan", *SELECTORS)


def find_new_classes(
    texts: Iterable[str],
    y: ArrayLike | None = None,
    *,
    times: ArrayLike | None = None,
    encoder: str | None = DEFAULT_ENCODER,
    **options: Any,
) -> DetectionResult:
    """Return proposals for classes that `texts` contain and `y` lacks. Their `ids` are indices of `texts`.

    `y` is as in `TweetClassifier.fit`, or None if no text is labelled. `times` holds datetimes or epoch
    seconds. `encoder=None` uses lexical features only. `options` are passed to `detect`.
    """
    return detect(build_corpus(texts, y, times, encoder), **options)


def detect(
    corpus: Corpus,
    method: str = "scan",
    abstraction: str = ALL_WORDS,
    trigger: str = "mt",
    seed: int = 0,
    test_index: int = 1,
    rejected_proposals: Sequence[RejectedProposal] = (),
    progress_callback: ProgressCallback | None = None,
) -> DetectionResult:
    """Return proposals for classes that the label set of `corpus` lacks, or raise `DetectionError`.

    `trigger` applies only to the paper's selectors. `test_index` counts the project's detections, including
    this one, and lowers the significance level by alpha spending. `progress_callback` is called often with a
    message, and may raise to cancel.
    """
    if method not in METHODS:
        raise DetectionError(f"There is no method {method}. Choose from: {', '.join(METHODS)}.")
    if trigger not in TRIGGERS:
        raise DetectionError(f"There is no trigger {trigger}. Choose from: {', '.join(TRIGGERS)}.")
    abstraction = resolve_abstraction_key(abstraction, corpus.word_lists)
    progress_callback = progress_callback or (lambda message: None)
    rng = np.random.default_rng(seed)

    progress_callback("Reading the tweets")
    prepared_corpus = PreparedCorpus.from_corpus(corpus, abstraction)
    if prepared_corpus.has_terms.sum() < MIN_TWEET_COUNT:
        qualifier = "" if abstraction == ALL_WORDS else " that hold terms of this abstraction"
        return DetectionResult(
            False, (), f"Detection needs at least {MIN_TWEET_COUNT} different tweets{qualifier}."
        )
    excluded = _build_exclusions(prepared_corpus, rejected_proposals)
    if method == "scan":
        significance_level = FAMILYWISE_ERROR_RATE / (test_index * (test_index + 1))
        candidates = _find_scan_candidates(
            prepared_corpus, excluded, significance_level, rng, progress_callback
        )
    else:
        candidates = [
            find_selector_candidate(prepared_corpus, method, trigger, excluded, rng, progress_callback)
        ]
    proposals: list[Proposal] = []
    for candidate in candidates:
        progress_callback(f"Naming proposal {len(proposals) + 1} of {len(candidates)}")
        proposals.append(build_proposal(prepared_corpus, candidate, abstraction))
    triggered = any(proposal.triggered for proposal in proposals)
    notes = [] if triggered else [_explain_no_trigger(prepared_corpus, abstraction)]
    if method == "scan" and _count_sampled_labels(prepared_corpus) >= MIN_LABEL_COUNT:
        notes += [
            f"{script_mask.sum():,} tweets in the {script} script were left out: hardly any is labelled."
            for script, script_mask in prepared_corpus.unlabelled_script_masks.items()
            if script_mask.sum() >= MIN_TWEET_COUNT
        ]
    return DetectionResult(triggered, tuple(proposals), " ".join(notes))


def _find_scan_candidates(
    prepared_corpus: PreparedCorpus,
    excluded: list[ExcludedCandidate],
    significance_level: float,
    rng: np.random.Generator,
    progress_callback: ProgressCallback,
) -> list[Candidate]:
    if _count_sampled_labels(prepared_corpus) < MIN_LABEL_COUNT:
        return find_cluster_candidates(prepared_corpus, excluded, rng, progress_callback)
    scan = RegionScan(prepared_corpus, excluded, rng, progress_callback)
    candidates = scan.find_candidates(significance_level)
    excluded = excluded + [
        ExcludedCandidate(candidate.rows[:CORE_SIZE], np.inf)
        for candidate in candidates
        if candidate.triggered
    ]
    candidates += find_split_candidates(prepared_corpus, excluded, rng, progress_callback)
    if not candidates:
        return find_cluster_candidates(prepared_corpus, excluded, rng, progress_callback)
    return sorted(
        candidates,
        key=lambda candidate: (
            not candidate.triggered,
            candidate.p_value is not None and candidate.p_value > WEAK_P_VALUE,
        ),
    )


def _build_exclusions(
    prepared_corpus: PreparedCorpus, rejected_proposals: Sequence[RejectedProposal]
) -> list[ExcludedCandidate]:
    """Return exclusions for rejected proposals, and for accepted ones, whose remaining tweets are not new."""
    excluded = [
        ExcludedCandidate(
            prepared_corpus.get_rows(candidate.ids[: max(candidate.size, TOP_TWEET_COUNT)]),
            REPROPOSAL_GROWTH_FACTOR * max(candidate.size, TOP_TWEET_COUNT),
        )
        for candidate in rejected_proposals
    ]
    excluded += [
        ExcludedCandidate(np.flatnonzero(member_mask & prepared_corpus.from_proposal), np.inf)
        for member_mask in prepared_corpus.class_masks.T
    ]
    return [candidate for candidate in excluded if len(candidate.rows)]


def _count_sampled_labels(prepared_corpus: PreparedCorpus) -> int:
    return int((prepared_corpus.has_class & prepared_corpus.has_terms & ~prepared_corpus.from_proposal).sum())


def _explain_no_trigger(prepared_corpus: PreparedCorpus, abstraction: str) -> str:
    label_count = _count_sampled_labels(prepared_corpus)
    pool_count = int((prepared_corpus.has_terms & ~prepared_corpus.labelled_mask).sum())
    if pool_count < MIN_TWEET_COUNT:
        return "There are too few unlabelled tweets to hold a new class. Import more tweets."
    if label_count < RECOMMENDED_LABEL_COUNT:
        qualifier = "" if abstraction == ALL_WORDS else " and terms of this abstraction"
        return (
            f"Only {label_count} of the labelled tweets {'has' if label_count == 1 else 'have'} "
            f"a class{qualifier}, "
            "so a missing class is hard to tell from chance. Label more."
        )
    return (
        f"Nothing among {pool_count:,} unlabelled tweets stands out clearly "
        f"from the {label_count:,} that have a class."
    )
