"""Adding, allowing, testing and removing the destinations of notifications."""

from secrets import token_hex
from typing import Any

from django.contrib.auth.models import User
from django.utils import timezone

from annotator.models.alerts import Destination, Notification
from annotator.models.projects import ActionKind, Project
from annotator.services.alerts import delivery, events, transport
from annotator.services.common.exceptions import ServiceError
from annotator.services.db.transactions import project_transaction
from annotator.services.jobs import runner
from annotator.services.projects import audit_log

MAX_DESTINATIONS = 20


def create_destination(project: Project, user: User, name: str, url: str, **options: Any) -> Destination:
    """Add a destination, which receives nothing until `allow_destination`."""
    name, description = " ".join(name.split()), transport.describe_url(url)
    with project_transaction(project):
        if project.destinations.count() >= MAX_DESTINATIONS:
            raise ServiceError(f"A project can have at most {MAX_DESTINATIONS} destinations.")
        if project.destinations.filter(name=name).exists():
            raise ServiceError("Another destination has that name.", "name")
        destination = project.destinations.create(
            name=name, url=url, description=description, created_by=user, **options
        )
        _log_change(destination, user, "added")
    return destination


def allow_destination(destination: Destination, user: User, *, allow_private_address: bool = False) -> None:
    if not user.is_superuser:
        raise ServiceError("Only a site administrator can allow a destination.")
    with project_transaction(destination.project):
        destination.allowed_at = destination.next_send_at = timezone.now()
        destination.allow_private_address = allow_private_address
        destination.save(update_fields=["allowed_at", "next_send_at", "allow_private_address"])
        events.check_events.enqueue_unique(destination.project)
        _log_change(destination, user, "allowed")


def block_destination(destination: Destination, user: User) -> None:
    """Withdraw the destination's approval, and drop what has not been sent."""
    with project_transaction(destination.project):
        destination.allowed_at, destination.failure_count = None, 0
        destination.save(update_fields=["allowed_at", "failure_count"])
        destination.notifications.filter(pending=True).delete()
        _cancel_delivery(destination)
        _log_change(destination, user, "blocked")


def send_test_message(destination: Destination, user: User) -> None:
    """Queue a test message. After a failure, this also retries at once."""
    if not destination.allowed_at:
        raise ServiceError("Nothing is sent until a site administrator allows this destination.")
    project = destination.project
    with project_transaction(project):
        if project.destinations.filter(id=destination.id, failure_count__gt=0).update(
            next_send_at=timezone.now()
        ):
            _cancel_delivery(destination)
        text, path = f"A test message from {user.username}.", project.get_absolute_url()
        delivery.enqueue_notifications(destination, [Notification(key=token_hex(), text=text, path=path)])


def delete_destination(destination: Destination, user: User) -> None:
    """Delete the destination with its credentials, its queue and its delivery log."""
    with project_transaction(destination.project):
        _cancel_delivery(destination)
        _log_change(destination, user, "removed")
        destination.delete()


def _cancel_delivery(destination: Destination) -> None:
    if job := delivery.send_notifications.find_unique_job(destination.project, destination.id):
        runner.cancel_job(job)


def _log_change(destination: Destination, user: User, verb: str) -> None:
    summary = f"{verb} the destination {destination.name}"
    audit_log.log_action(destination.project, user, ActionKind.ALERT, summary)
