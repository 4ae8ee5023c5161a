"""The state of each live source, and the alerts for those that are down or silent."""

from dataclasses import dataclass
from datetime import timedelta

from django.utils import timezone

from annotator.models.projects import Project
from annotator.models.sources import LiveSource
from annotator.services.common.formatting import format_count

# A polled source is down after this many consecutive failures, or if a poll is overdue by this long.
MAX_FAILURES = 3
MAX_POLL_DELAY = timedelta(minutes=5)


@dataclass(frozen=True)
class SourceStatus:
    source: LiveSource
    label: str
    # The class of its badge: "good", "warn", "bad" or "".
    severity: str
    explanation: str = ""
    is_alert: bool = False


def get_source_statuses(project: Project) -> list[SourceStatus]:
    return [
        _build_status(source) for source in project.live_sources.select_related("last_tweet").order_by("id")
    ]


def get_source_alerts(project: Project) -> list[SourceStatus]:
    return [status for status in get_source_statuses(project) if status.is_alert]


def _build_status(source: LiveSource) -> SourceStatus:
    now = timezone.now()
    if source.paused:
        return SourceStatus(source, "paused", "")
    if source.error and not source.is_polled:
        return SourceStatus(source, "rejecting messages", "bad", source.error, is_alert=True)
    if source.failure_count >= MAX_FAILURES:
        return SourceStatus(source, "down", "bad", source.error, is_alert=True)
    if source.is_polled and now - source.next_poll_at > MAX_POLL_DELAY:
        return SourceStatus(source, "down", "bad", "No worker is reading it.", is_alert=True)
    silence = now - max(source.last_message_at or source.started_at, source.started_at)
    if source.silence_hours and silence > timedelta(hours=source.silence_hours):
        explanation = f"It has had no new message for {format_count(silence // timedelta(hours=1), 'hour')}."
        return SourceStatus(source, "silent", "warn", explanation, is_alert=True)
    if source.rate_limited_until and source.rate_limited_until > now:
        return SourceStatus(source, "rate limited", "warn", "The server has asked Upwell to wait.")
    if source.error:
        return SourceStatus(source, "retrying", "warn", source.error)
    if not source.contacted_at:
        return SourceStatus(source, "starting" if source.is_polled else "waiting for a message", "")
    return SourceStatus(source, "working", "good")
