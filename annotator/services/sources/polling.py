"""The job that polls a live source: one bounded poll in each step, with no slot held between polls."""

import random
from datetime import timedelta
from importlib import import_module

from django.utils import timezone

from annotator.models.jobs import Job
from annotator.models.sources import LiveSource
from annotator.services.imports import revisions
from annotator.services.jobs import runner
from annotator.services.sources import ingestion

INITIAL_BACKOFF_SECONDS = 10
MAX_BACKOFF_SECONDS = 15 * 60
MAX_RETRY_AFTER_SECONDS = 24 * 3600
# A polling job that has failed, for example in a database outage, is restarted after this delay.
RESTART_DELAY = timedelta(minutes=1)


@runner.define_job("sources.poll", "Reading a live source", priority=2, hidden=True, network=True)
def poll_live_source(step: runner.JobStep) -> None:
    """Poll the source if it is due, and commit its rows together with its cursor."""
    source = step.project.live_sources.filter(id=step.params["source"], paused=False).first()
    if not source:
        step.finish_job()
        return
    # A last poll in the future means that the clock has been set back.
    if source.next_poll_at <= timezone.now() or (
        source.contacted_at and source.contacted_at > timezone.now()
    ):
        _poll_and_commit(step, source)
    step.delay = (source.next_poll_at - timezone.now()).total_seconds()


def _poll_and_commit(step: runner.JobStep, source: LiveSource) -> None:
    # The HTTP client is imported on first use, to keep the start-up of commands fast.
    from annotator.services.common.outbound_http import OutboundError
    from annotator.services.sources.connectors.base import PollResult

    try:
        result = import_module(f"{__package__}.connectors.{source.kind}").poll_source(source)
    except OutboundError as poll_error:
        result = PollResult(source.cursor, error=poll_error)
    *earlier_batches, last_batch = revisions.split_batch(source.project, result.rows)
    # The cursor is committed with the last batch. Replaying the earlier ones after a crash changes nothing.
    for batch in earlier_batches:
        store_rows = ingestion.prepare_delivery(source, batch)
        with step.commit():
            store_rows()
    store_rows = ingestion.prepare_delivery(source, last_batch)
    error = result.error
    retry_after = min(error.retry_after if error else result.retry_after, MAX_RETRY_AFTER_SECONDS)
    with step.commit():
        store_rows()
        if result.cursor != source.cursor:
            source.failure_count = 0
        ingestion.record_contact(source, str(error or ""))
        delay = compute_backoff(source.failure_count) if error else result.interval
        now = timezone.now()
        source.cursor, source.notice = result.cursor, result.notice or source.notice
        source.next_poll_at = now + timedelta(seconds=max(delay, retry_after))
        source.rate_limited_until = now + timedelta(seconds=retry_after) if retry_after else None
        source.save(update_fields=["cursor", "notice", "next_poll_at", "rate_limited_until"])


def compute_backoff(failure_count: int) -> float:
    """Return the delay in seconds after consecutive failures: exponential and capped, with 20% jitter."""
    delay = min(INITIAL_BACKOFF_SECONDS << (failure_count - 1), MAX_BACKOFF_SECONDS)
    return delay * random.uniform(0.8, 1)


def restart_failed_polls() -> None:
    """Requeue the polling jobs that have been failed for `RESTART_DELAY`."""
    for job in Job.objects.filter(
        status=Job.Status.FAILED, kind=poll_live_source.name, finished_at__lt=timezone.now() - RESTART_DELAY
    ):
        runner.retry_job(job)
