"""Background jobs, executed one bounded step at a time.

A step is claimed with a conditional UPDATE and holds a lease, which a heartbeat renews. Its attempt number is
a fencing token, so a step that was cancelled or whose lease expired cannot commit.
"""

import logging
import pkgutil
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from importlib import import_module
from typing import Any

from django.conf import settings
from django.db import DatabaseError, InterfaceError, connection
from django.db.models import F, QuerySet
from django.db.models.functions import Least
from django.utils import timezone

from annotator import services
from annotator.models.jobs import Job
from annotator.models.projects import Project
from annotator.services.common.exceptions import ServiceError
from annotator.services.db import project_queries
from annotator.services.db.transactions import project_transaction
from annotator.services.jobs.workers import MAX_CLOCK_SKEW

logger = logging.getLogger(__name__)
Status = Job.Status
MAX_CRASHES = 3


def _filter_by_key(project_id: int, key: str) -> QuerySet[Job]:
    # The last condition lets the database use the partial index.
    return Job.objects.filter(project_id=project_id, key=key, key__gt="")


class StepSuperseded(BaseException):
    """Raised when a step no longer owns its job. Like an interrupt, it bypasses `except Exception`."""


class JobStep:
    """The argument of a job function. A function that returns without finishing is called again."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.project = job.project
        self.params: dict[str, Any] = job.params
        # The position from which the job resumes. Only `commit` saves it.
        self.cursor: dict[str, Any] = job.cursor
        self.finished = False
        # Seconds to wait before the next step.
        self.delay = 0.0

    def get_fenced_queryset(self) -> QuerySet[Job]:
        """Return a queryset of the job's row, which is empty once this step no longer owns the job."""
        return Job.objects.filter(id=self.job.id, attempt=self.job.attempt, status=Status.RUNNING)

    def update_job(self, **fields: Any) -> None:
        """Update `fields` of the job, or raise `StepSuperseded` if this step no longer owns it."""
        if not self.get_fenced_queryset().update(**fields):
            raise StepSuperseded

    def report_progress(self, message: str, done_count: int = 0, total_count: int = 0) -> None:
        """Store the job's progress, or raise `StepSuperseded` if the job has been cancelled."""
        self.update_job(message=message, done=done_count, total=total_count)

    @contextmanager
    def commit(self, *, finish: bool = False) -> Iterator[None]:
        """Open a `project_transaction` that also saves the cursor. A step may commit many times.

        `finish` completes the job, or restarts it if a rerun has been requested.
        """
        with project_transaction(self.project):
            self.update_job(lease_until=_compute_lease_expiry())
            yield
            self.update_job(cursor=self.cursor, crashes=0)
            if finish:
                pending_rerun = self.get_fenced_queryset().filter(rerun_requested=True)
                if not pending_rerun.update(**_build_reset_fields()):
                    self.update_job(status=Status.DONE, finished_at=timezone.now(), message="")
        self.finished = finish

    def finish_job(self) -> None:
        with self.commit(finish=True):
            pass


@dataclass(frozen=True)
class JobType:
    """A job function, which takes a `JobStep`, with its scheduling options."""

    # Stored in `Job.kind` and `Job.key`, so it must not change when the function is renamed or moved.
    name: str
    function: Callable[[JobStep], None]
    title: str
    priority: int
    long_running: bool
    hidden: bool
    network: bool

    def enqueue(self, project: Project, *, title: str = "", key: str = "", **params: Any) -> Job:
        return project.jobs.create(
            kind=self.name,
            title=title or self.title,
            key=key,
            params=params,
            priority=self.priority,
            long=self.long_running,
            hidden=self.hidden,
            network=self.network,
        )

    def _build_key(self, shard: int) -> str:
        return f"{self.name}/{shard}"

    def find_unique_job(self, project: Project, shard: int = 0) -> Job | None:
        """Return the job that `enqueue_unique` reuses for `shard`, or None if it was never enqueued."""
        return project_queries.select_job_by_key(project.id, self._build_key(shard))

    def enqueue_unique(self, project: Project, *, shard: int = 0, delay: float = 0, **params: Any) -> Job:
        """Ensure that the project's single job of this type and `shard` starts after this call."""
        # In a transaction the row must be locked, or the job could start before the caller commits.
        job = None if connection.in_atomic_block else self.find_unique_job(project, shard)
        if job and job.due_to_start and job.params == params:
            return job
        key, not_before = self._build_key(shard), timezone.now() + timedelta(seconds=delay)
        queryset = _filter_by_key(project.id, key)
        with project_transaction(project):
            if not queryset.exists():
                self.enqueue(project, key=key)
            elif queryset.filter(status__in=Job.ACTIVE).update(params=params):
                queryset.exclude(status=Status.QUEUED, cursor={}).update(rerun_requested=True)
                return queryset.get()
            queryset.update(**_build_reset_fields() | {"params": params, "not_before": not_before})
            return queryset.get()


_JOB_TYPES: dict[str, JobType] = {}


def define_job(
    name: str,
    title: str,
    priority: int,
    *,
    long_running: bool = False,
    hidden: bool = False,
    network: bool = False,
) -> Callable[..., JobType]:
    """Return a decorator that registers a job function under the stored `name`.

    A lower `priority` runs first. `long_running` jobs always leave capacity for the others, and
    `network` jobs run in separate slots.
    """

    def register(function: Callable[[JobStep], None]) -> JobType:
        if name in _JOB_TYPES:
            raise ValueError(f"The job type {name!r} is already registered.")
        _JOB_TYPES[name] = JobType(name, function, title, priority, long_running, hidden, network)
        return _JOB_TYPES[name]

    return register


def _build_reset_fields() -> dict[str, Any]:
    return _build_queued_fields() | {
        "rerun_requested": False,
        "cursor": {},
        "done": 0,
        "total": 0,
        "created_at": timezone.now(),
    }


def _build_queued_fields() -> dict[str, Any]:
    return {
        "status": Status.QUEUED,
        "queued_at": timezone.now(),
        "not_before": timezone.now(),
        "sent_at": None,
        "finished_at": None,
        "crashes": 0,
        "error": "",
    }


def _compute_lease_expiry() -> datetime:
    return timezone.now() + timedelta(seconds=settings.UPWELL_LEASE_SECONDS)


def get_ready_jobs() -> QuerySet[Job]:
    """Return the jobs that may start now, in scheduling order."""
    return Job.objects.filter(status=Status.QUEUED, not_before__lte=timezone.now()).order_by(
        "priority", "not_before"
    )


def _claim_job(job_id: int) -> Job | None:
    for attempt in get_ready_jobs().filter(id=job_id).values_list("attempt", flat=True):
        unclaimed = Job.objects.filter(id=job_id, status=Status.QUEUED, attempt=attempt)
        if unclaimed.update(status=Status.RUNNING, attempt=attempt + 1, lease_until=_compute_lease_expiry()):
            return Job.objects.select_related("project").filter(id=job_id, attempt=attempt + 1).first()
    return None


def run_step(job_id: int) -> bool:
    """Claim the job and execute its next step. Return False if it could not be claimed."""
    if not (job := _claim_job(job_id)):
        return False
    step = JobStep(job)
    start_time = time.monotonic()
    try:
        with _run_heartbeat(step):
            _resolve_job_type(job.kind).function(step)
        elapsed_seconds = time.monotonic() - start_time
        logger.info("Job %s (%s) did step %s in %.2f s", job.id, job.kind, job.attempt, elapsed_seconds)
        if not step.finished:
            not_before = timezone.now() + timedelta(seconds=step.delay)
            step.update_job(**_build_queued_fields() | {"not_before": not_before})
    except StepSuperseded:
        pass
    except KeyboardInterrupt:
        step.get_fenced_queryset().update(**_build_queued_fields())
        raise
    except ServiceError as service_error:
        logger.info("Job %s (%s) failed: %r", job.id, job.kind, str(service_error))
        _mark_failed(step.get_fenced_queryset(), str(service_error))
    except Exception as error:
        logger.exception("Job %s (%s) crashed", job.id, job.kind)
        _record_crash(step.get_fenced_queryset(), " ".join(f"{type(error).__name__}: {error}".split())[:500])
    return True


def register_job_types() -> None:
    """Import all services, which registers their job types."""
    for module in pkgutil.walk_packages(services.__path__, f"{services.__name__}."):
        import_module(module.name)


def _resolve_job_type(name: str) -> JobType:
    """Return the job type with this stored name, importing the services to register it if necessary."""
    if name not in _JOB_TYPES:
        register_job_types()
    if name not in _JOB_TYPES:
        raise ServiceError(f"Unknown job type {name!r}.")
    return _JOB_TYPES[name]


@contextmanager
def _run_heartbeat(step: JobStep) -> Iterator[None]:
    stop_event = threading.Event()

    def renew_lease() -> None:
        while not stop_event.wait(settings.UPWELL_LEASE_SECONDS / 4):
            try:
                step.get_fenced_queryset().update(lease_until=_compute_lease_expiry())
            except (DatabaseError, InterfaceError) as error:
                logger.warning("Job %s could not renew its lease: %s", step.job.id, error)
            finally:
                connection.close()

    threading.Thread(target=renew_lease, daemon=True).start()
    try:
        yield
    finally:
        stop_event.set()


def _mark_failed(queryset: QuerySet[Job], error: str) -> None:
    queryset.update(status=Status.FAILED, error=error, finished_at=timezone.now())


def _record_crash(queryset: QuerySet[Job], error: str) -> None:
    _mark_failed(queryset.filter(crashes__gte=MAX_CRASHES - 1), error)
    retry_at = timezone.now() + timedelta(seconds=1)
    queryset.update(**_build_queued_fields() | {"crashes": F("crashes") + 1, "not_before": retry_at})


def reset_future_timestamps() -> None:
    """Reset the delays and leases of active jobs that were queued before the clock was set back."""
    now = timezone.now()
    future_jobs = Job.objects.filter(status__in=Job.ACTIVE, queued_at__gt=now + MAX_CLOCK_SKEW)
    if future_jobs.exists():
        future_jobs.update(
            queued_at=now,
            not_before=now,
            created_at=Least("created_at", now),
            sent_at=None,
            lease_until=_compute_lease_expiry(),
        )


def requeue_expired_jobs() -> None:
    """Record a crash for each running job whose lease has expired, which requeues it or fails it."""
    reset_future_timestamps()
    expired_jobs = Job.objects.filter(status=Status.RUNNING, lease_until__lt=timezone.now())
    if expired_jobs.exists():
        _record_crash(
            expired_jobs, f"Its worker stopped {MAX_CRASHES} times in the same step; memory may have run out."
        )


def cancel_job(job: Job) -> None:
    Job.objects.filter(id=job.id, status__in=Job.ACTIVE).update(
        status=Status.CANCELLED, finished_at=timezone.now()
    )


def retry_job(job: Job) -> None:
    """Requeue a failed or cancelled job. It resumes from its last committed cursor."""
    Job.objects.filter(id=job.id, status__in=(Status.FAILED, Status.CANCELLED)).update(
        **_build_queued_fields()
    )


def restart_running_steps(jobs: QuerySet[Job]) -> None:
    """Requeue those of `jobs` that are running, so that their steps cannot commit and are repeated."""
    jobs.filter(status=Status.RUNNING).update(**_build_queued_fields())
