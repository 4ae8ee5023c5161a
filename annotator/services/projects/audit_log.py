"""A project's audit log."""

from typing import Any

from django.contrib.auth.models import User
from django.utils import timezone

from annotator.models.projects import Action, ActionKind, Project
from annotator.services.db import project_queries
from annotator.services.db.transactions import require_project_transaction


def log_action(
    project: Project,
    user: User | None,
    kind: ActionKind,
    summary: str,
    idempotency_key: str = "",
    **detail: Any,
) -> Action:
    """Create an audit log entry.

    `summary` is displayed after the user's name, as in "renamed Food to Meals". It must not quote a tweet.
    """
    return Action.objects.create(
        project=project, user=user, kind=kind, summary=summary, idempotency_key=idempotency_key, detail=detail
    )


def find_by_idempotency_key(project: Project, idempotency_key: str) -> Action | None:
    """Return the action of an earlier request with `idempotency_key`, or None. An empty key matches none."""
    require_project_transaction(project.id)
    return project_queries.select_action_by_key(project.id, idempotency_key) if idempotency_key else None


def mark_undone(action: Action, user: User | None) -> bool:
    """Mark `action` as undone by `user`. Return False if it was already undone."""
    active_action = Action.objects.filter(id=action.id, undone_at=None)
    return bool(active_action.update(undone_at=timezone.now(), undone_by=user))
