"""SQL that reads a project, its classes, and its actions and jobs by key."""

from annotator.models.classes import TweetClass
from annotator.models.jobs import Job
from annotator.models.projects import Action, Project
from annotator.services.db import sql


def select_project(project_id: int, *, for_update: bool = False) -> Project | None:
    """Return the project, or None. `for_update` locks its row, and requires PostgreSQL."""
    clauses = "WHERE id = %(id)s FOR NO KEY UPDATE" if for_update else "WHERE id = %(id)s"
    return next(iter(sql.fetch_instances(Project, clauses, id=project_id)), None)


def select_classes(project_id: int) -> list[TweetClass]:
    """Return all of the project's classes in id order, including merged and archived ones."""
    return sql.fetch_instances(TweetClass, "WHERE project_id = %(id)s ORDER BY id", id=project_id)


def select_action_by_key(project_id: int, idempotency_key: str) -> Action | None:
    # The last condition lets the database use the partial index.
    clauses = "WHERE project_id = %(id)s AND token = %(key)s AND token > ''"
    return next(iter(sql.fetch_instances(Action, clauses, id=project_id, key=idempotency_key)), None)


def select_job_by_key(project_id: int, key: str) -> Job | None:
    # The last condition lets the database use the partial index.
    clauses = """WHERE project_id = %(id)s AND "key" = %(key)s AND "key" > ''"""
    return next(iter(sql.fetch_instances(Job, clauses, id=project_id, key=key)), None)
