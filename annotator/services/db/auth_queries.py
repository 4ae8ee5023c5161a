"""SQL that every request runs: its session, its user and the user's role in a project."""

from django.contrib.auth.models import User
from django.utils import timezone

from annotator.models.projects import Project
from annotator.services.db import sql
from annotator.services.db.bulk import encode_datetime


def select_session_data(session_key: str) -> str | None:
    """Return the encoded data of the session, or None if it is missing or expired."""
    rows = sql.fetch_rows(
        "SELECT session_data FROM django_session WHERE session_key = %(key)s AND expire_date > %(now)s",
        key=session_key,
        now=encode_datetime(timezone.now()),
    )
    return rows[0][0] if rows else None


def select_active_user(user_id: int) -> User | None:
    return next(iter(sql.fetch_instances(User, "WHERE id = %(id)s AND is_active", id=user_id)), None)


def select_project_and_role(slug: str, user_id: int) -> tuple[Project, str | None] | None:
    """Return the project and the user's role, which is None for a non-member.

    Return None if the project is missing or is being deleted.
    """
    rows = sql.fetch_rows(
        f"""SELECT membership.role, {sql.format_columns(Project)} FROM annotator_project
        LEFT JOIN annotator_member membership
            ON membership.project_id = annotator_project.id AND membership.user_id = %(user_id)s
        WHERE slug = %(slug)s AND NOT deleting""",
        slug=slug,
        user_id=user_id,
    )
    return (sql.build_instance(Project, rows[0][1:]), rows[0][0]) if rows else None
