"""Authorization of a run's source projects, which is checked again whenever they are read."""

from collections.abc import Iterable
from typing import Any

from django.contrib.auth.models import User

from annotator.models.projects import Project
from annotator.services.projects import permissions


def filter_authorized_entries(project: Project, entries: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    """Return the `Run.source_projects` entries that `project` may still train on."""
    return [entry for entry in entries if _is_authorized(project, entry)]


def _is_authorized(project: Project, entry: dict[str, Any]) -> bool:
    """Return whether the user who selected the source project can still read both it and `project`.

    An entry without a user comes from the command line, which can read every project.
    """
    if entry["user"] is None:
        return True
    if not (user := User.objects.filter(id=entry["user"], is_active=True).first()):
        return False
    return (
        permissions.get_accessible_projects(user).filter(id__in=(project.id, entry["project"])).count() == 2
    )
