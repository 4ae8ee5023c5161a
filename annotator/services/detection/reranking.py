"""Reviewing a proposal's ranked tweets: relevance feedback, pagination and their time series."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from annotator.models.projects import Project
from annotator.models.proposals import Proposal
from annotator.models.tweets import Group
from annotator.services.detection import corpora, proposals
from annotator.services.detection.proposals import TOP_TWEET_COUNT
from annotator.services.indexes.rollups import get_bucket_start, get_time_bucket
from annotator.services.training import datasets
from annotator.services.tweets import periods
from annotator.services.tweets.periods import Period

MIN_UNREVIEWED_COUNT = 5
MIN_BUCKET_WIDTH = timedelta(hours=1)


@dataclass(frozen=True)
class ReviewState:
    """The displayed group ids, in order. `rejected_ids` were deselected; unlisted ones are unreviewed."""

    displayed_ids: Sequence[int]
    selected_ids: Collection[int]
    rejected_ids: Collection[int] = ()


def create_review_state(proposal: Proposal) -> ReviewState:
    """Return the initial state, with the top `TOP_TWEET_COUNT` tweets displayed and selected."""
    top_group_ids = proposals.get_ranked_group_ids(proposal)[:TOP_TWEET_COUNT]
    return ReviewState(top_group_ids, top_group_ids)


def _rerank_group_ids(project: Project, proposal: Proposal, review_state: ReviewState) -> list[int]:
    from detector.detect import rerank

    candidates = datasets.load_tweets(
        list(dict.fromkeys([*review_state.displayed_ids, *proposals.get_ranked_group_ids(proposal)]))
    )
    return rerank(
        candidates,
        review_state.selected_ids,
        review_state.rejected_ids,
        corpora.sample_background_tweets(project),
    )


def append_next_tweets(project: Project, proposal: Proposal, review_state: ReviewState) -> ReviewState:
    """Return the state with the next page appended, unselected because precision falls with rank."""
    undisplayed_ids = [
        group_id
        for group_id in _rerank_group_ids(project, proposal, review_state)
        if group_id not in review_state.displayed_ids
    ]
    return replace(
        review_state, displayed_ids=[*review_state.displayed_ids, *undisplayed_ids[:TOP_TWEET_COUNT]]
    )


def rerank_tweets(project: Project, proposal: Proposal, review_state: ReviewState) -> ReviewState:
    """Return the state reranked: selected tweets, then those most similar to them, then rejected ones."""
    ranked_ids = _rerank_group_ids(project, proposal, review_state)
    unreviewed_count = max(
        len(review_state.displayed_ids) - len(review_state.selected_ids) - len(review_state.rejected_ids),
        len(review_state.rejected_ids),
        MIN_UNREVIEWED_COUNT,
    )
    top_group_ids = ranked_ids[: len(review_state.selected_ids) + unreviewed_count]
    return replace(
        review_state,
        displayed_ids=[
            group_id
            for group_id in ranked_ids
            if group_id in top_group_ids or group_id in review_state.rejected_ids
        ],
    )


@dataclass(frozen=True)
class ProposalTimeSeries:
    """Tweet counts per bucket, in the project's time zone. `bucket_name` is from `periods.INTERVAL_NAMES`."""

    bucket_name: str
    bucket_starts: list[datetime]
    counts: list[int]


def get_proposal_time_series(project: Project, proposal: Proposal) -> ProposalTimeSeries | None:
    """Return the time series of the proposal's core tweets, or None if none has a timestamp."""
    core_ids = proposals.select_core_ids(proposals.get_ranked_group_ids(proposal), proposal.size)
    posted_times = Group.objects.filter(id__among=core_ids, dated=True).values_list("posted_at", flat=True)
    if not (time_buckets := sorted(map(get_time_bucket, posted_times))):
        return None
    period = Period(time_buckets[0], time_buckets[-1] + 1, project.zone)
    bucket_width = max(periods.choose_interval(period, len(time_buckets)), MIN_BUCKET_WIDTH)
    # An empty bucket on each side lets the chart infer the width of a single bar.
    edges = periods.compute_interval_edges(period, bucket_width, lookback_count=1)
    counts = Counter(bisect_right(edges, time_bucket) - 1 for time_bucket in time_buckets)
    starts = [get_bucket_start(edge).astimezone(project.zone).replace(tzinfo=None) for edge in edges]
    return ProposalTimeSeries(
        periods.INTERVAL_NAMES[bucket_width],
        starts,
        [counts[bucket_index] for bucket_index in range(len(edges))],
    )
