from enum import StrEnum
from zoneinfo import ZoneInfo

from django.conf import settings
from django.db import models
from django.urls import reverse


class Project(models.Model):
    """One event or topic. Always save it with `update_fields`: workers update its counters concurrently."""

    slug = models.SlugField(max_length=80, unique=True, allow_unicode=True)
    name = models.CharField(max_length=120)
    multi_label = models.BooleanField(default=True)
    time_zone = models.CharField(max_length=64, default="UTC")
    created_at = models.DateTimeField(auto_now_add=True)
    # True for the sample project that `upwell demo` creates.
    sample = models.BooleanField(default=False)
    # True while a job deletes the project, which is then inaccessible.
    deleting = models.BooleanField(default=False)

    random_share = models.FloatField(default=0.1)
    second_opinion_share = models.FloatField(default=0.05)

    encoder = models.CharField(max_length=500, blank=True)
    encoder_error = models.TextField(blank=True)
    encoder_tried_at = models.DateTimeField(null=True)
    live_model = models.ForeignKey("TrainedModel", models.SET_NULL, null=True, related_name="+")

    class_set_version = models.PositiveIntegerField(default=0)
    # Incremented to invalidate the stored predictions; see `Prediction.prediction_version`.
    prediction_version = models.PositiveIntegerField(default=2, db_column="edition")
    # Incremented by every change to tweets, labels or predictions. Reconciliation is due while it exceeds
    # `reconciled_revision`.
    revision = models.PositiveBigIntegerField(default=0)
    reconciled_revision = models.PositiveBigIntegerField(default=0, db_column="kept_revision")
    # Backpressure: most reconciliation jobs are deferred until this time.
    throttled_until = models.DateTimeField(null=True, db_column="burst_until")

    # Denormalised counts. `labelled_count` and `embedded_count` count groups.
    tweet_count = models.PositiveBigIntegerField(default=0)
    group_count = models.PositiveBigIntegerField(default=0)
    labelled_count = models.PositiveBigIntegerField(default=0)
    embedded_count = models.PositiveBigIntegerField(default=0)
    mute_count = models.PositiveIntegerField(default=0, db_default=0)

    def get_absolute_url(self) -> str:
        return reverse("overview", args=[self.slug])

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.time_zone)


class Role(models.TextChoices):
    ANNOTATOR = "annotator"
    ANALYST = "analyst"
    ADMINISTRATOR = "administrator"


class Member(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="members", db_index=False)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="memberships")
    role = models.CharField(max_length=16, choices=Role)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "user"], name="one_role_a_project")]


class ActionKind(StrEnum):
    """The values of `Action.kind`. They are stored, and the log's `kind` query parameter takes them."""

    ALERT = "alert"
    CLASS = "class"
    DELETE = "delete"
    DETECTION = "detection"
    EXPORT = "export"
    FLAG = "flag"
    IMPORT = "import"
    LABEL = "label"
    MODEL = "model"
    MUTE = "mute"
    PLACES = "places"
    PROJECT = "project"
    REMOVAL = "removal"
    REPORT = "report"
    RUN = "run"
    SETTINGS = "settings"
    SOURCE = "source"
    TEAM = "team"
    THRESHOLD = "cutoff"
    TOKEN = "token"
    TRIAGE = "mark"
    VERDICT = "verdict"
    WORD_LIST = "word-list"


class Action(models.Model):
    """An entry in the project's audit log, and the unit of undo."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="actions")
    # Null for command-line and automatic actions.
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="actions")
    # An `ActionKind`.
    kind = models.CharField(max_length=24)
    summary = models.TextField()
    detail = models.JSONField(default=dict)
    # Supplied by the client, so that a retried request takes effect only once.
    idempotency_key = models.CharField(max_length=64, blank=True, db_column="token")
    created_at = models.DateTimeField(auto_now_add=True)
    undone_at = models.DateTimeField(null=True)
    undone_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["project", "idempotency_key"],
                condition=models.Q(idempotency_key__gt=""),
                name="one_action_a_token",
            )
        ]
        indexes = [
            models.Index(fields=["project", "kind", "id"], name="action_by_kind"),
            models.Index(
                fields=["project", "undone_at"],
                condition=models.Q(undone_at__isnull=False),
                name="action_undone",
            ),
        ]


class Blob(models.Model):
    """Binary data shared by the workers on all hosts, such as a model or a run's state."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="blobs", db_index=False)
    key = models.CharField(max_length=100)
    data = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "key"], name="one_blob_a_key")]
