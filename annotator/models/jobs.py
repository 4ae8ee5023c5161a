from django.db import models
from django.utils import timezone

from annotator.models.projects import Project


class Job(models.Model):
    """A background job. This row is the source of truth; the broker carries only its id."""

    class Status(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"
        CANCELLED = "cancelled"

    ACTIVE = (Status.QUEUED, Status.RUNNING)

    project = models.ForeignKey(Project, models.CASCADE, related_name="jobs")
    kind = models.CharField(max_length=60)
    title = models.CharField(max_length=200)
    # Deduplication key of a recurring job, which reuses one row. Empty for other jobs.
    key = models.CharField(max_length=80, blank=True)
    params = models.JSONField(default=dict)
    cursor = models.JSONField(default=dict)
    priority = models.PositiveSmallIntegerField()
    long = models.BooleanField()
    # True for a job that mostly waits for another server. Such jobs have worker slots of their own.
    network = models.BooleanField(db_default=False)
    # True for maintenance jobs, which pages show only on failure.
    hidden = models.BooleanField(db_column="quiet")

    status = models.CharField(max_length=10, choices=Status, default=Status.QUEUED)
    # Set when the job is enqueued again after it has started; it then restarts on completion.
    rerun_requested = models.BooleanField(default=False, db_column="again")
    # Fencing token, incremented by every claim. A step commits only if the value is unchanged.
    attempt = models.PositiveBigIntegerField(default=0)
    crashes = models.PositiveSmallIntegerField(default=0)
    # When `not_before` was last set. A time in the future shows that the clock has been set back since.
    queued_at = models.DateTimeField(default=timezone.now)
    not_before = models.DateTimeField(default=timezone.now)
    sent_at = models.DateTimeField(null=True)
    lease_until = models.DateTimeField(null=True)

    done = models.PositiveBigIntegerField(default=0)
    total = models.PositiveBigIntegerField(default=0)
    message = models.TextField(blank=True)
    error = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["project", "key"], condition=models.Q(key__gt=""), name="one_job_a_key"
            )
        ]
        indexes = [models.Index(fields=["status", "priority", "not_before"], name="job_by_turn")]

    @property
    def due_to_start(self) -> bool:
        """True if the job will start, or restart, with an empty cursor."""
        return self.active and (
            self.rerun_requested or (self.status == self.Status.QUEUED and not self.cursor)
        )

    @property
    def active(self) -> bool:
        return self.status in self.ACTIVE


class Worker(models.Model):
    name = models.CharField(max_length=300, unique=True)
    started_at = models.DateTimeField(auto_now_add=True)
    seen_at = models.DateTimeField()
