"""Leases, which reserve a group for one annotator's screen or hide it from the annotator who skipped it."""

from collections.abc import Collection
from datetime import timedelta

from django.contrib.auth.models import User
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Now
from django.utils import timezone

from annotator.models.projects import Project
from annotator.models.queues import Lease
from annotator.services.db import queue_queries
from annotator.services.db.bulk import encode_datetime, insert_rows
from annotator.services.db.transactions import require_project_transaction

LEASE_DURATION = timedelta(minutes=10)
SKIP_DURATION = timedelta(days=1)

_COLUMNS = ("group_id", "user_id", "project_id", "screen_id", "until", "skipped")
_RENEW_ON_CONFLICT = (
    "ON CONFLICT (group_id, user_id, screen_id)"
    " DO UPDATE SET until = excluded.until, skipped = excluded.skipped"
)


def get_active_leases(project: Project) -> QuerySet[Lease]:
    return Lease.objects.filter(project=project, until__gt=Now())


def build_blocked_condition(user_id: int, group_id_column: str) -> Exists:
    """Return the condition that a row's group is leased to another user or was skipped by `user_id`."""
    blocking_filter = Q(skipped=True, user_id=user_id) | (Q(skipped=False) & ~Q(user_id=user_id))
    return Exists(Lease.objects.filter(blocking_filter, group_id=OuterRef(group_id_column), until__gt=Now()))


def get_screen_leases(project: Project, user: User, screen_id: str) -> QuerySet[Lease]:
    return get_active_leases(project).filter(user=user, screen_id=screen_id, skipped=False)


def is_leased_to_others(project: Project, user: User, group_id: int) -> bool:
    return get_active_leases(project).filter(group_id=group_id, skipped=False).exclude(user=user).exists()


def acquire_leases(project: Project, user: User, group_ids: Collection[int], screen_id: str = "") -> None:
    """Create or renew the screen's leases, in the transaction that found `group_ids` available."""
    _upsert_leases(project, user, group_ids, screen_id, skipped=False)


def skip_groups(project: Project, user: User, group_ids: Collection[int]) -> None:
    """Release the leases of `user` on `group_ids`, and exclude those from the user's queues."""
    release_leases(user, group_ids)
    _upsert_leases(project, user, group_ids, "", skipped=True)


def _upsert_leases(
    project: Project, user: User, group_ids: Collection[int], screen_id: str, *, skipped: bool
) -> None:
    require_project_transaction(project.id)
    expires_at = encode_datetime(timezone.now() + (SKIP_DURATION if skipped else LEASE_DURATION))
    rows = [(group_id, user.id, project.id, screen_id, expires_at, skipped) for group_id in set(group_ids)]
    insert_rows(Lease, _COLUMNS, rows, on_conflict=_RENEW_ON_CONFLICT)


def release_leases(user: User, group_ids: Collection[int]) -> None:
    """Delete the skips of `user` on `group_ids`, and the leases of all the user's screens."""
    queue_queries.delete_leases(user.id, group_ids)


def clear_skips(project: Project, user: User, group_id: int | None = None) -> None:
    """Delete the user's skip of `group_id` or, if it is None, of every group."""
    skips = Lease.objects.filter(project=project, user=user, skipped=True)
    (skips if group_id is None else skips.filter(group_id=group_id)).delete()


def delete_expired_leases() -> None:
    Lease.objects.filter(until__lt=timezone.now()).delete()
