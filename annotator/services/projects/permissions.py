"""Role-based permissions within a project."""

from dataclasses import dataclass
from typing import Literal

from django.contrib.auth.models import User
from django.db.models import F, QuerySet, Value

from annotator.models.projects import Project, Role
from annotator.services.db import auth_queries

Permission = Literal["read", "post", "label", "export", "manage"]


@dataclass(frozen=True)
class Permissions:
    role: str
    read: bool = True
    # Posting tweets to the API.
    post: bool = False
    label: bool = False
    export: bool = False
    manage: bool = False


ROLE_PERMISSIONS: dict[str, Permissions] = {
    Role.ANNOTATOR: Permissions(Role.ANNOTATOR, label=True),
    Role.ANALYST: Permissions(Role.ANALYST, export=True),
    Role.ADMINISTRATOR: Permissions(Role.ADMINISTRATOR, post=True, label=True, export=True, manage=True),
}


def get_accessible_projects(user: User) -> QuerySet[Project]:
    """Return the projects that `user` may read, annotated with `role`. A superuser administers all."""
    projects = Project.objects.filter(deleting=False)
    if user.is_superuser:
        return projects.annotate(role=Value(Role.ADMINISTRATOR.value))
    return projects.filter(members__user=user).annotate(role=F("members__role"))


def can_create_projects(user: User) -> bool:
    return user.is_superuser or user.memberships.filter(role=Role.ADMINISTRATOR).exists()


def get_project_access(user: User, slug: str) -> tuple[Project, Permissions] | None:
    """Return the project and the permissions of `user` in it, or None if it is missing or inaccessible."""
    if not (project_and_role := auth_queries.select_project_and_role(slug, user.id)):
        return None
    project, member_role = project_and_role
    role = Role.ADMINISTRATOR if user.is_superuser else member_role
    return (project, ROLE_PERMISSIONS[role]) if role else None
