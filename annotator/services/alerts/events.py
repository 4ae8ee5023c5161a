"""The periodic check for new proposals, spikes, and live sources that are down or silent."""

from collections.abc import Iterator
from datetime import timedelta

from django.urls import reverse
from django.utils import timezone

from annotator.models.alerts import Destination, Notification
from annotator.models.projects import Project
from annotator.services.alerts import delivery, transport
from annotator.services.common.formatting import format_count
from annotator.services.detection import proposals
from annotator.services.indexes.rollups import ANY, get_time_bucket
from annotator.services.jobs import runner
from annotator.services.projects.class_set import ClassSet
from annotator.services.reports import time_series
from annotator.services.sources import health
from annotator.services.tweets.periods import Period

CHECK_INTERVAL = timedelta(seconds=15)
# Spikes are found in this recent period, which is long enough for `build_time_series` to count by the hour.
SPIKE_PERIOD = timedelta(hours=12)


def schedule_event_checks() -> None:
    """Enqueue `check_events` for each project with an allowed destination that is due."""
    now = timezone.now()
    due_destinations = Destination.objects.filter(allowed_at__isnull=False, project__deleting=False).exclude(
        checked_at__range=(now - CHECK_INTERVAL, now + CHECK_INTERVAL)
    )
    for project in Project.objects.filter(id__in=due_destinations.values("project_id")):
        check_events.enqueue_unique(project)
        project.destinations.update(checked_at=now)


@runner.define_job("alerts.check", "Checking for alerts", priority=3, hidden=True)
def check_events(step: runner.JobStep) -> None:
    """Queue each current event for the destinations that subscribe to it. This restarts a failed delivery."""
    project = step.project
    transport.load_services()
    spike_events = list(_find_spikes(project)) if project.destinations.filter(notify_spikes=True) else []
    with step.commit(finish=True):
        source_events = list(_find_source_alerts(project))
        events_by_option = {
            "notify_proposals": list(_find_proposals(project)),
            "notify_spikes": spike_events,
            "notify_sources": source_events,
        }
        # A source that has recovered is forgotten, so that its next outage is notified.
        sent_notifications = Notification.objects.filter(destination__project=project, pending=False)
        active_keys = [event["key"] for event in source_events]
        sent_notifications.filter(key__startswith="source/").exclude(key__in=active_keys).delete()
        for destination in project.destinations.all():
            subscriptions = (
                events for name, events in events_by_option.items() if getattr(destination, name)
            )
            notifications = (Notification(**event) for events in subscriptions for event in events)
            delivery.enqueue_notifications(destination, notifications)


# The fields of a `Notification`.
type Event = dict[str, object]


def _find_proposals(project: Project) -> Iterator[Event]:
    for id, size in proposals.get_alert_proposals(project).values_list("id", "size"):
        yield {
            "key": f"proposal/{id}",
            "text": f"A new class may be forming, with about {format_count(size)}",
            "proposal_id": id,
            "path": reverse("proposal", args=[project.slug, id]),
        }


def _find_source_alerts(project: Project) -> Iterator[Event]:
    for status in health.get_source_alerts(project):
        yield {
            "key": f"source/{status.source.id}/{status.label}",
            "text": f"The source {status.source.name} is {status.label}. {status.explanation}",
            "path": reverse("sources", args=[project.slug]),
        }


def _find_spikes(project: Project) -> Iterator[Event]:
    """Yield the spikes of this hour and the last by the clock, so that an import of old tweets has none."""
    now = timezone.now()
    period = Period(get_time_bucket(now - SPIKE_PERIOD), get_time_bucket(now) + 1, project.zone)
    series = time_series.build_time_series(project, period, tweet_count=0)
    subjects = {ANY: "all tweets"} | {item.id: f"the class “{item.name}”" for item in ClassSet(project)}
    for class_id, subject in subjects.items():
        for spike in series.spikes.get(class_id, ()):
            if spike.interval_index >= len(series.intervals) - 2:
                interval = series.intervals[spike.interval_index]
                yield {
                    "key": f"spike/{class_id}/{interval.start}",
                    "text": f"A spike in {subject}: {spike.tweet_count:,} in the {series.interval_name} from "
                    f"{interval.since:%H:%M %Z}, where {spike.baseline_mean:,.0f} is usual.",
                    "path": reverse("stream", args=[project.slug]),
                }
