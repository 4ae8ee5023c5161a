"""Urgency scores, and the job that keeps the likeliest urgent groups stored."""

from collections.abc import Collection, Iterable
from datetime import datetime
from functools import lru_cache

import numpy as np
from django.db.models import Exists, F, Max, OuterRef, Q, QuerySet

from annotator.models.mutes import MutedGroup
from annotator.models.projects import Project
from annotator.models.triage import TriageState, TriageStatus, Veracity
from annotator.models.tweets import Group, Split
from annotator.models.urgency import UrgencyCandidate, UrgencyScanState
from annotator.services.db.bulk import insert_rows
from annotator.services.db.transactions import increment_revision, require_project_transaction
from annotator.services.indexes import embedding, vector_store
from annotator.services.jobs import backpressure, runner
from classifier.encoder import Encoder
from classifier.urgency.model import UrgencyModel

MIN_CANDIDATE_SCORE = 0.5
CHUNK_SIZE, THROTTLED_CHUNK_SIZE = 2048, 256
# The model learns from this many of the latest confirmations and dismissals.
MAX_FEEDBACK_COUNT = 1000
# Feedback rescores this many of the newest groups, and as many of the best candidates.
RESCORE_COUNT = 2000
# Half of the suggestions come from this many of the newest candidates, so that old ones cannot hide them.
RECENT_CANDIDATE_COUNT = 100
# Triples of a group's id, its urgency according to the team, and whether it has a vector.
type Feedback = tuple[tuple[int, bool, bool], ...]


class UrgencyScorer:
    """Scores groups with the project's current feedback, and with their vectors where they have them."""

    def __init__(self, project: Project) -> None:
        self.encoder = embedding.get_encoder(project) if project.embedded_count else None
        self.model = _fit_model(project.created_at, self.encoder, _load_feedback(project))

    def score_groups(self, group_ids: Iterable[int]) -> dict[int, float]:
        """Return the score of each of `group_ids` that exists."""
        texts = _load_texts(group_ids)
        scores = self.model.predict(list(texts.values()), *vector_store.load_vectors(list(texts)))
        return dict(zip(texts, scores.tolist(), strict=True))


def _load_texts(group_ids: Iterable[int]) -> dict[int, str]:
    return dict(Group.objects.filter(id__among=list(group_ids)).values_list("id", "text"))


def _load_feedback(project: Project) -> Feedback:
    states = project.triage_states.filter(Q(urgent=True, marked_by_rule=False) | Q(dismissed=True))
    states = states.exclude(group__held_out=Split.TEST).exclude(group__original__held_out=Split.TEST)
    rows = states.order_by("-changed_at").values_list("group_id", "urgent", "group__block_id")
    return tuple(sorted((id, urgent, bool(block_id)) for id, urgent, block_id in rows[:MAX_FEEDBACK_COUNT]))


@lru_cache(maxsize=8)
def _fit_model(created_at: datetime, encoder: Encoder | None, feedback: Feedback) -> UrgencyModel:
    # The project's `created_at` is part of the cache key because ids can be reused after a restore.
    urgent_by_id = {id: urgent for id, urgent, _ in feedback}
    texts = _load_texts(urgent_by_id)
    urgent_mask = np.array([urgent_by_id[id] for id in texts], bool)
    vector_mask, vectors = vector_store.load_vectors(list(texts))
    return UrgencyModel(encoder).fit(list(texts.values()), vector_mask, vectors, urgent_mask)


def get_suggested_ids(project: Project, limit: int, pinned_id: int | None = None) -> list[int]:
    """Return up to `limit` candidates on which the team has not acted: `pinned_id`, then by score."""
    decided_states = TriageState.objects.filter(
        Q(urgent=True) | Q(dismissed=True) | Q(truth=Veracity.FALSE) | Q(status__in=TriageStatus.values),
        group_id=OuterRef("group_id"),
    )
    muted_groups = MutedGroup.objects.filter(group_id=OuterRef("group_id"))
    candidates = project.urgency_candidates.filter(~Exists(decided_states), ~Exists(muted_groups))
    rows = candidates.values_list("score", "group_id")
    recent_rows = sorted(rows.order_by("-group_id")[:RECENT_CANDIDATE_COUNT], reverse=True)[: limit // 2]
    best_rows = [row for row in rows.order_by("-score", "-group_id")[:limit] if row not in recent_rows]
    pinned_rows = list(rows.filter(group_id=pinned_id)) if pinned_id else []
    ranked_rows = sorted([*recent_rows, *best_rows][:limit], reverse=True)
    return list(dict.fromkeys(id for _, id in [*pinned_rows, *ranked_rows]))[:limit]


def record_feedback_change(project: Project) -> None:
    """Make a rescoring due at the next reconciliation, after a user has confirmed or dismissed a group."""
    require_project_transaction(project.id)
    UrgencyScanState.objects.get_or_create(project=project)
    UrgencyScanState.objects.filter(project=project).update(feedback_version=F("feedback_version") + 1)


def get_scan_state(project: Project) -> UrgencyScanState:
    return UrgencyScanState.objects.filter(project=project).first() or UrgencyScanState(project=project)


def _get_unscored_ids(project: Project, state: UrgencyScanState) -> QuerySet[Group, int]:
    return project.groups.filter(id__gt=state.last_group_id).order_by("id").values_list("id", flat=True)


def _is_stale(project: Project, state: UrgencyScanState) -> bool:
    return (
        state.scored_version != state.feedback_version
        or state.embedded_count != project.embedded_count
        or _get_unscored_ids(project, state).exists()
    )


def schedule_urgency_jobs(project: Project) -> None:
    if _is_stale(project, get_scan_state(project)):
        update_candidates.enqueue_unique(project)


@runner.define_job("urgency.score", "Looking for urgent tweets", priority=4, hidden=True)
def update_candidates(step: runner.JobStep) -> None:
    """Score the next chunk of new groups and of newly embedded ones, and those that feedback may reorder.

    Writes to a project are serialized, so its group ids increase monotonically and the cursor skips none.
    """
    if backpressure.should_defer(step.job):
        step.delay = backpressure.THROTTLE_DELAY_SECONDS
        return
    project, state = step.project, get_scan_state(step.project)
    is_throttled = backpressure.is_throttled(project)
    chunk_size = THROTTLED_CHUNK_SIZE if is_throttled else CHUNK_SIZE
    ids = set(_get_unscored_ids(project, state)[:chunk_size])
    state.last_group_id = max(ids, default=state.last_group_id)
    if state.embedded_count != project.embedded_count:
        ids.update(_advance_block_cursor(project, state, chunk_size // vector_store.BLOCK_SIZE))
    if state.scored_version != state.feedback_version:
        ids.update(project.groups.order_by("-id").values_list("id", flat=True)[:RESCORE_COUNT])
        best_candidates = project.urgency_candidates.order_by("-score", "-group_id")
        ids.update(best_candidates.values_list("group_id", flat=True)[:RESCORE_COUNT])
    scores = UrgencyScorer(project).score_groups(ids)
    progress = {name: getattr(state, name) for name in ("last_group_id", "last_block_id", "embedded_count")}
    state.scored_version = progress["scored_version"] = state.feedback_version
    step.delay = backpressure.THROTTLE_DELAY_SECONDS if is_throttled else 0
    with step.commit(finish=not _is_stale(project, state)):
        _store_candidates(project, ids, scores)
        UrgencyScanState.objects.update_or_create(project=project, defaults=progress)


def _advance_block_cursor(project: Project, state: UrgencyScanState, block_count: int) -> list[int]:
    """Return the group ids of the next `block_count` vector blocks, and advance `state` past them."""
    # The last block is read again, since vectors are appended to it. It may also have been deleted.
    max_block_id = project.vector_blocks.aggregate(id=Max("id"))["id"] or 0
    blocks = project.vector_blocks.filter(id__gte=min(state.last_block_id, max_block_id)).order_by("id")
    block_ids = list(blocks.values_list("id", flat=True)[:block_count])
    state.last_block_id = max(block_ids, default=0)
    if len(block_ids) < block_count:
        state.embedded_count = project.embedded_count
    return [id for ids, _ in vector_store.iter_blocks(block_ids) for id in ids.tolist()]


def _store_candidates(project: Project, group_ids: Collection[int], scores: dict[int, float]) -> None:
    UrgencyCandidate.objects.filter(group_id__among=group_ids).delete()
    likely_ids = [id for id, score in scores.items() if score >= MIN_CANDIDATE_SCORE]
    # A group may have been deleted since it was scored.
    existing_ids = list(Group.objects.filter(id__among=likely_ids).values_list("id", flat=True))
    rows = [(project.id, id, scores[id]) for id in existing_ids]
    insert_rows(UrgencyCandidate, ("project_id", "group_id", "score"), rows)
    if rows:
        increment_revision(project)
