"""Counts of each user's decisions in a project."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from django.contrib.auth.models import User
from django.core.cache import cache
from django.db.models import Count, Max, Q
from django.utils import timezone

from annotator.models.labels import Decision
from annotator.models.projects import Action, ActionKind, Member, Project


@dataclass
class AnnotatorStatistics:
    user: User
    # None for a former member, and for a site administrator who never joined.
    member: Member | None = None
    removal_action: Action | None = None
    decision_count: int = 0
    today_count: int = 0
    opinion_count: int = 0
    last_decision_at: datetime | None = None


class _DecisionTotals(NamedTuple):
    decision_count: int
    opinion_count: int
    last_decision_at: datetime


def get_annotator_statistics(project: Project) -> list[AnnotatorStatistics]:
    """Return statistics of the members by name, then of other users who labelled or were removed."""
    statistics_by_user = {
        member.user_id: AnnotatorStatistics(member.user, member)
        for member in project.members.select_related("user")
    }
    midnight = timezone.localtime(timezone=project.zone).replace(hour=0, minute=0, second=0, microsecond=0)
    past_actions = project.actions.filter(kind=ActionKind.LABEL, created_at__lt=midnight)
    last_past_action_id = past_actions.order_by("id").values_list("id", flat=True).last() or 0
    today_totals = _aggregate_decisions(project, action_id__gt=last_past_action_id)
    totals_by_user = _merge_totals(_get_cached_totals(project, last_past_action_id), today_totals)
    removals = {
        action.detail["member"]: action
        for action in project.actions.filter(kind=ActionKind.REMOVAL, undone_at=None).order_by("id")
    }
    non_member_ids = (totals_by_user.keys() | removals.keys()) - statistics_by_user.keys()
    for user in User.objects.filter(id__among=non_member_ids):
        statistics_by_user[user.id] = AnnotatorStatistics(user, removal_action=removals.get(user.id))
    for user_id, totals in totals_by_user.items():
        statistics = statistics_by_user[user_id]
        statistics.decision_count, statistics.opinion_count, statistics.last_decision_at = totals
        statistics.today_count = today_totals[user_id].decision_count if user_id in today_totals else 0
    return sorted(
        statistics_by_user.values(),
        key=lambda statistics: (not statistics.member, statistics.user.username.casefold()),
    )


def _aggregate_decisions(project: Project, **action_lookups: int) -> dict[int, _DecisionTotals]:
    """Return totals by user id of the decisions that match `action_lookups` and are not undone."""
    active_decisions = Decision.objects.filter(
        action__project=project,
        action__kind=ActionKind.LABEL,
        action__undone_at=None,
        action__user__isnull=False,
        **action_lookups,
    )
    rows = active_decisions.values_list("action__user").annotate(
        Count("id"), opinions=Count("id", filter=Q(opinion=True)), latest=Max("action__created_at")
    )
    return {user_id: _DecisionTotals(*values) for user_id, *values in rows}


def _get_cached_totals(project: Project, last_action_id: int) -> dict[int, _DecisionTotals]:
    """Return totals by user id of the actions up to `last_action_id`.

    The cached totals are extended incrementally. Only an undo or a deletion invalidates them.
    """
    undone_ids = list(project.actions.filter(undone_at__isnull=False).values_list("id", flat=True))
    deletion_count = project.actions.filter(kind=ActionKind.DELETE).count()

    def get_invalidation_stamp(max_action_id: int) -> tuple[int, int]:
        return sum(id <= max_action_id for id in undone_ids), deletion_count

    cache_key = f"progress/{project.id}/{project.created_at.timestamp()}"
    cached_action_id, cached_stamp, totals = cache.get(cache_key, (0, None, {}))
    if cached_action_id > last_action_id or cached_stamp != get_invalidation_stamp(cached_action_id):
        cached_action_id, totals = 0, {}
    if cached_action_id < last_action_id:
        totals = _merge_totals(
            totals,
            _aggregate_decisions(project, action_id__gt=cached_action_id, action_id__lte=last_action_id),
        )
        cache.set(cache_key, (last_action_id, get_invalidation_stamp(last_action_id), totals), timeout=None)
    return totals


def _merge_totals(
    previous_totals: dict[int, _DecisionTotals], new_totals: dict[int, _DecisionTotals]
) -> dict[int, _DecisionTotals]:
    merged_totals = previous_totals | new_totals
    for user_id in previous_totals.keys() & new_totals.keys():
        old, new = previous_totals[user_id], new_totals[user_id]
        merged_totals[user_id] = _DecisionTotals(
            old.decision_count + new.decision_count,
            old.opinion_count + new.opinion_count,
            new.last_decision_at,
        )
    return merged_totals
