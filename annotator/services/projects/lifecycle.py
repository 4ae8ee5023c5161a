"""Create and look up projects."""

import hashlib
from zoneinfo import available_timezones

from django.conf import settings
from django.contrib.auth.models import User
from django.db import IntegrityError, transaction
from django.utils.text import slugify

from annotator.formats.cells import sanitize_text
from annotator.models.projects import ActionKind, Member, Project, Role
from annotator.services.common.exceptions import ServiceError
from annotator.services.projects import audit_log

MAX_NAME_LENGTH = 120


def build_slug(name: str) -> str:
    """Return the slug of `name`. Two names share a slug only if they differ only in case or spacing."""
    normalized_name = "-".join(sanitize_text(name).casefold().split())
    slug = slugify(normalized_name)
    if slug == normalized_name and len(slug) <= 80:
        return slug
    return f"{slug[:70]}-{hashlib.sha256(normalized_name.encode()).hexdigest()[:6]}".lstrip("-")


def create_project(
    name: str, user: User | None = None, *, multi_label: bool = True, time_zone: str = "UTC"
) -> Project:
    name = " ".join(sanitize_text(name).split())
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise ServiceError(f"A project's name needs 1 to {MAX_NAME_LENGTH} characters.", "name")
    if time_zone != "UTC" and time_zone not in available_timezones():
        raise ServiceError(f"{time_zone!r} is not a time zone; one looks like Asia/Kathmandu.", "time_zone")
    duplicate_error = ServiceError(f"There is already a project called {name!r}.", "name")
    if find_project(name):
        raise duplicate_error
    try:
        with transaction.atomic():
            project = Project.objects.create(
                slug=build_slug(name),
                name=name,
                multi_label=multi_label,
                time_zone=time_zone,
                encoder=settings.UPWELL_ENCODER,
            )
            if user:
                Member.objects.create(project=project, user=user, role=Role.ADMINISTRATOR)
            audit_log.log_action(project, user, ActionKind.PROJECT, "created the project")
    except IntegrityError:
        raise duplicate_error from None
    return project


def find_project(name: str) -> Project | None:
    """Return the project whose name or slug is `name`, or None."""
    projects, slug = Project.objects.filter(deleting=False), build_slug(name)
    # A project keeps its slug when it is renamed.
    renamed_projects = (project for project in projects if build_slug(project.name) == slug)
    return projects.filter(slug=slug).first() or next(renamed_projects, None)


def get_project(name: str) -> Project:
    """Return the project whose name or slug is `name`, or raise a `ServiceError` that lists projects."""
    if project := find_project(name):
        return project
    project_names = ", ".join(
        Project.objects.filter(deleting=False).order_by("-id").values_list("name", flat=True)[:10]
    )
    hint = f"The projects are: {project_names}." if project_names else "`upwell import` creates one."
    raise ServiceError(f"There is no project called {name!r}. {hint}")
