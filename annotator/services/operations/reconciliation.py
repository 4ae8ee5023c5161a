"""Reconciliation: after a project changes, enqueue the jobs that update its stale derived data."""

from annotator.models.projects import Project
from annotator.services.alerts import matching
from annotator.services.annotation import queue_jobs
from annotator.services.detection import auto_detection
from annotator.services.indexes import embedding, place_mentions, rollups
from annotator.services.jobs import backpressure, runner
from annotator.services.training import auto_training, retention, scoring
from annotator.services.tweets import muting, story_grouping, urgency

# Scoring and rules are scheduled immediately. These are debounced, so that one pass covers many decisions,
# and deferred during an ingestion burst, whose throughput they would halve.
JOB_SCHEDULERS = (
    embedding.schedule_embedding_jobs,
    auto_training.schedule_training_jobs,
    queue_jobs.schedule_queue_jobs,
    place_mentions.schedule_place_jobs,
    muting.schedule_mute_jobs,
    story_grouping.schedule_story_jobs,
    rollups.schedule_rollup_jobs,
    auto_detection.schedule_detection_jobs,
    retention.schedule_retention_jobs,
)
DEBOUNCE_SECONDS = 0.5


def request_reconciliation(project: Project) -> None:
    """Schedule scoring and rules, and enqueue `reconcile_project`.

    `reconciled_revision` is updated last, so that the request is repeated after a crash.
    """
    revision = project.revision
    scoring.schedule_scoring_jobs(project)
    urgency.schedule_urgency_jobs(project)
    matching.schedule_rule_jobs(project)
    reconcile_project.enqueue_unique(project, delay=DEBOUNCE_SECONDS)
    Project.objects.filter(id=project.id).update(reconciled_revision=revision)


@runner.define_job("upkeep.keep_up", "Checking what has changed", priority=0, hidden=True)
def reconcile_project(step: runner.JobStep) -> None:
    """Call every job scheduler, unless an ingestion burst defers this."""
    if backpressure.should_defer(step.job):
        step.delay = DEBOUNCE_SECONDS
        return
    for schedule_jobs in JOB_SCHEDULERS:
        schedule_jobs(step.project)
    step.finish_job()
