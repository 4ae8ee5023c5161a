"""The queue of each destination, and the job that sends it in batches, within a rate limit."""

from collections.abc import Iterable
from datetime import timedelta

from django.db.models import Count, F, Max, QuerySet
from django.utils import timezone

from annotator.models.alerts import Delivery, Destination, Notification
from annotator.models.projects import Project
from annotator.services.alerts import messages, transport
from annotator.services.common.exceptions import ServiceError
from annotator.services.db.transactions import require_project_transaction
from annotator.services.jobs import runner
from annotator.services.sources.polling import compute_backoff

# A destination gets up to `MAX_BURST_COUNT` messages at once, and then one in each `SEND_INTERVAL`.
MAX_BURST_COUNT, SEND_INTERVAL = 5, timedelta(minutes=1)
# A notification that has not been delivered in this time is dropped.
MAX_PENDING_AGE = timedelta(hours=24)
MAX_LOGGED_DELIVERIES = 1000


def enqueue_notifications(destination: Destination, notifications: Iterable[Notification]) -> None:
    """Queue those of `notifications` whose `key` is new to `destination`, if it is allowed."""
    require_project_transaction(destination.project_id)
    if not destination.allowed_at:
        return
    notifications = list(notifications)
    for notification in notifications:
        notification.destination = destination
    Notification.objects.bulk_create(notifications, ignore_conflicts=True)
    if destination.notifications.filter(pending=True).exists():
        project = Project.objects.get(id=destination.project_id)
        send_notifications.enqueue_unique(project, shard=destination.id, destination=destination.id)


def get_recent_deliveries(project: Project, limit: int) -> QuerySet[Delivery]:
    deliveries = Delivery.objects.filter(destination__project=project).select_related("destination")
    return deliveries.order_by("-id")[:limit]


@runner.define_job("alerts.send", "Sending notifications", priority=1, hidden=True, network=True)
def send_notifications(step: runner.JobStep) -> None:
    """Send all of the destination's pending notifications as one message, once its next one is due.

    Delivery is at least once: a worker that dies after sending has not recorded it, so it is sent again.
    """
    destination = (
        step.project.destinations.exclude(allowed_at=None).filter(id=step.params["destination"]).first()
    )
    if not destination:
        return step.finish_job()
    pending = destination.notifications.filter(pending=True)
    totals = pending.aggregate(count=Count("id"), max_id=Max("id"))
    if not totals["count"]:
        return step.finish_job()
    if destination.next_send_at <= timezone.now():
        _send_batch(step, destination, pending.filter(id__lte=totals["max_id"]), totals["count"])
    step.delay = (destination.next_send_at - timezone.now()).total_seconds()
    return None


def _send_batch(
    step: runner.JobStep, destination: Destination, batch: QuerySet[Notification], batch_size: int
) -> None:
    # Other events come before tweets, so that a broad rule cannot hide a source that is down.
    ordered_batch = batch.select_related("group", "proposal").order_by(F("group_id").desc(nulls_first=True))
    title, body = messages.format_message(
        destination, list(ordered_batch[: messages.MAX_LISTED_COUNT]), batch_size
    )
    error = ""
    try:
        transport.send_message(destination.url, title, body, allow_private=destination.allow_private_address)
    except ServiceError as send_error:
        error = str(send_error)
    now = timezone.now()
    if error:
        destination.failure_count += 1
        destination.next_send_at = now + timedelta(seconds=compute_backoff(destination.failure_count))
    else:
        destination.failure_count = 0
        destination.rate_limit_time = max(destination.rate_limit_time, now) + SEND_INTERVAL
        destination.next_send_at = destination.rate_limit_time - (MAX_BURST_COUNT - 1) * SEND_INTERVAL
    with step.commit():
        destination.save(update_fields=["failure_count", "rate_limit_time", "next_send_at"])
        finished = batch.filter(created_at__lt=now - MAX_PENDING_AGE) if error else batch
        # `RuleMatch` keeps a tweet from being notified again, and the row's key does so for another event.
        finished_count = finished.exclude(group=None).delete()[0] + finished.update(pending=False)
        if error and finished_count:
            error += f" Dropped {finished_count:,} that had waited for a day."
        destination.deliveries.create(notification_count=batch_size, error=error)
        old_ids = destination.deliveries.order_by("-id").values_list("id", flat=True)[MAX_LOGGED_DELIVERIES:]
        Delivery.objects.filter(id__in=list(old_ids)).delete()
