"""Backpressure: during heavy ingestion, other background jobs yield to storing and scoring tweets."""

from datetime import timedelta

from django.utils import timezone

from annotator.models.jobs import Job
from annotator.models.predictions import Prediction
from annotator.models.projects import Project
from annotator.services.db.transactions import require_project_transaction
from annotator.services.jobs.workers import MAX_CLOCK_SKEW

# A project is throttled above this many tweets per second, or this many tweets without a prediction.
MAX_INGESTION_RATE, MAX_UNSCORED_BACKLOG = 2000, 500
# Rate-based throttling ends at most this long after the last batch.
COOLDOWN = timedelta(seconds=2)
# Delay between the steps of a throttled job.
THROTTLE_DELAY_SECONDS = 3
MAX_THROTTLE_DELAY = timedelta(seconds=15)


def record_ingestion(project: Project, tweet_count: int) -> None:
    """Extend `project.throttled_until` by the time that `tweet_count` tweets take at the maximum rate."""
    require_project_transaction(project.id)
    now = timezone.now()
    duration = timedelta(seconds=tweet_count / MAX_INGESTION_RATE)
    throttled_until = max(project.throttled_until or now, now) + duration
    project.throttled_until = min(throttled_until, now + COOLDOWN)
    project.save(update_fields=["throttled_until"])


def is_throttled(project: Project) -> bool:
    """Return whether the ingestion rate or the backlog of unscored tweets exceeds its limit."""
    now = timezone.now()
    if project.throttled_until and now < project.throttled_until < now + COOLDOWN + MAX_CLOCK_SKEW:
        return True
    unscored = Prediction.objects.filter(project=project, prediction_version=Prediction.NEW)
    return bool(project.live_model_id) and unscored[MAX_UNSCORED_BACKLOG:].exists()


def should_defer(job: Job) -> bool:
    """Return whether `job` should wait for the end of a burst, which it does for `MAX_THROTTLE_DELAY`."""
    return is_throttled(job.project) and timezone.now() - job.created_at < MAX_THROTTLE_DELAY
