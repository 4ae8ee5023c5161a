"""Dispatching jobs to the broker, and running them inline for commands."""

import time
from collections.abc import Callable, Sequence
from datetime import timedelta

from django.db.models import F, Q, QuerySet
from django.db.models.functions import Now
from django.utils import timezone

from annotator.models.jobs import Job
from annotator.models.projects import Project
from annotator.services.alerts import events
from annotator.services.common.exceptions import ServiceError
from annotator.services.indexes import embedding
from annotator.services.jobs import runner, workers
from annotator.services.operations import reconciliation
from annotator.services.sources import polling

# A message unclaimed after this timeout is considered lost, for example after a broker restart.
RESEND_TIMEOUT = timedelta(seconds=10)


def run_periodic_checks() -> None:
    """Requeue the jobs of dead workers and failed polls, check for alerts, and reconcile changed projects."""
    runner.requeue_expired_jobs()
    polling.restart_failed_polls()
    events.schedule_event_checks()
    for project in Project.objects.filter(deleting=False, revision__gt=F("reconciled_revision")):
        reconciliation.request_reconciliation(project)


def dispatch_jobs(send_job: Callable[[int], object]) -> None:
    """Call `send_job` with the id of each ready job for which a worker slot is free.

    Sending no more than that keeps the priority order here instead of in the broker. Concurrent calls are
    safe.
    """
    now = timezone.now()
    in_flight_filter = Q(status=Job.Status.QUEUED, sent_at__gt=now - RESEND_TIMEOUT)
    ready_jobs = runner.get_ready_jobs().exclude(in_flight_filter)
    if not ready_jobs.exists():
        return
    worker_count = workers.get_live_workers().count()
    active_jobs = Job.objects.filter(Q(status=Job.Status.RUNNING) | in_flight_filter)
    slot_counts = {False: workers.SLOTS_PER_WORKER, True: workers.NETWORK_SLOTS_PER_WORKER}
    # By the value of `Job.network`, whether each occupied slot holds a long-running job.
    occupied_slots: dict[bool, list[bool]] = {False: [], True: []}
    for is_network, is_long in active_jobs.values_list("network", "long"):
        occupied_slots[is_network].append(is_long)
    for job_id, is_network, is_long in ready_jobs.values_list("id", "network", "long"):
        slots = occupied_slots[is_network]
        has_free_slot = len(slots) < worker_count * slot_counts[is_network] and (
            not is_long or sum(slots) < worker_count
        )
        if has_free_slot and ready_jobs.filter(id=job_id).update(sent_at=now):
            slots.append(is_long)
            send_job(job_id)


def run_jobs_inline(target_jobs: QuerySet[Job], dependency_jobs: QuerySet[Job] | None = None) -> None:
    """Run job steps in this process, alongside any workers, until none of `target_jobs` is active.

    While no target job is ready, run `dependency_jobs`, which the targets may be waiting for.
    """
    while target_jobs.filter(status__in=Job.ACTIVE).exists():
        job = runner.get_ready_jobs().filter(id__in=target_jobs).first()
        if not job and dependency_jobs is not None:
            job = runner.get_ready_jobs().filter(id__in=dependency_jobs, network=False).first()
        if not (job and runner.run_step(job.id)):
            runner.requeue_expired_jobs()
            time.sleep(0.05)


def run_job_to_completion(job: Job, source_projects: Sequence[Project] = ()) -> None:
    """Run `job` inline, with the embedding jobs of its project and of `source_projects`.

    Raise `ServiceError` if it fails or is cancelled.
    """
    try:
        run_jobs_inline(
            Job.objects.filter(id=job.id),
            Job.objects.filter(kind=embedding.embed_groups.name, project__in=[job.project, *source_projects]),
        )
    except KeyboardInterrupt:
        runner.cancel_job(job)
        raise
    finished_job = Job.objects.filter(id=job.id).first()
    if not finished_job or finished_job.status != Job.Status.DONE:
        raise ServiceError((finished_job and finished_job.error) or f"{job.title} was cancelled.")


def run_until_idle(project: Project) -> None:
    """Run the project's pending jobs and reconciliation, except network jobs and any due after 5 seconds."""
    runner.reset_future_timestamps()
    while True:
        due_jobs = project.jobs.filter(network=False, not_before__lt=Now() + timedelta(seconds=5))
        due_jobs.filter(status=Job.Status.QUEUED).update(not_before=timezone.now())
        run_jobs_inline(due_jobs)
        project.refresh_from_db()
        if project.revision == project.reconciled_revision:
            return
        reconciliation.request_reconciliation(project)
