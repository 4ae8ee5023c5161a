"""Updating a project's settings."""

from typing import Any

from django.contrib.auth.models import User

from annotator.models.projects import ActionKind, Project
from annotator.services.common.exceptions import ServiceError
from annotator.services.db.transactions import increment_revision, project_transaction
from annotator.services.indexes import embedding
from annotator.services.projects import audit_log, lifecycle

CHANGE_DESCRIPTIONS = {
    "name": "the project's name to {}",
    "time_zone": "the time zone to {}",
    "random_share": "the random share to {:.0%}",
    "second_opinion_share": "the second-opinion share to {:.0%}",
}


def update_project_settings(project: Project, user: User, **values: Any) -> None:
    """Update the fields in `CHANGE_DESCRIPTIONS`. The slug is kept, so links and scripts still work."""
    with project_transaction(project):
        values = {
            field_name: values[field_name]
            for field_name in CHANGE_DESCRIPTIONS
            if values[field_name] != getattr(project, field_name)
        }
        if "name" in values and lifecycle.find_project(values["name"]) not in (None, project):
            raise ServiceError(f"There is already a project called {values['name']!r}.", "name")
        if values:
            vars(project).update(values)
            project.save(update_fields=values)
            increment_revision(project)
            description = ", ".join(
                CHANGE_DESCRIPTIONS[field_name].format(value) for field_name, value in values.items()
            )
            audit_log.log_action(project, user, ActionKind.SETTINGS, f"set {description}")


def set_project_encoder(project: Project, user: User, encoder_name: str) -> None:
    """Set the encoder. Only a superuser may, since it names a download or a directory on the server."""
    if not user.is_superuser:
        raise ServiceError("Only a site administrator can change the encoder.", "encoder")
    with project_transaction(project):
        if encoder_name != project.encoder:
            audit_log.log_action(
                project, user, ActionKind.SETTINGS, f"set the encoder to {encoder_name or 'none'}"
            )
        embedding.set_encoder(project, encoder_name)
