from django.db import models

from annotator.models.jobs import Job
from annotator.models.projects import Action, Project
from annotator.models.tweets import Split, Tweet


class Import(models.Model):
    """The import of one file or pipe. An upload is a draft until it has an `action`, the unit of undo."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="imports")
    action = models.OneToOneField(Action, models.CASCADE, null=True, related_name="+")
    # The import or undo job. Null when a command imports a local file.
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    name = models.CharField(max_length=255)
    # True for the tweets of the API, a live source or a pipe, and False for those of a file.
    streamed = models.BooleanField(db_default=False, default=False)
    # The upload's size in bytes. Its content is stored in blobs until it has been imported.
    size = models.PositiveBigIntegerField(default=0)
    # The serialised import options.
    options = models.JSONField(default=dict)
    notices = models.JSONField(default=list)
    # Ids of the classes that this import created.
    class_ids = models.JSONField(default=list)
    created_at = models.DateTimeField(auto_now_add=True)
    finished_at = models.DateTimeField(null=True)

    added = models.PositiveBigIntegerField(default=0)
    present = models.PositiveBigIntegerField(default=0)
    labelled = models.PositiveBigIntegerField(default=0)
    edited = models.PositiveBigIntegerField(db_default=0, default=0)
    deleted = models.PositiveBigIntegerField(db_default=0, default=0)
    rejected = models.PositiveBigIntegerField(default=0)
    conflict_count = models.PositiveBigIntegerField(default=0, db_column="clashes")
    # Tweets that an undo did not delete, because users had annotated them or another import contains them.
    retained_count = models.PositiveBigIntegerField(default=0, db_column="kept")


class ImportProblem(models.Model):
    """A rejected row or, if `tweet` is set, a row that conflicts with that stored tweet."""

    source = models.ForeignKey(Import, models.CASCADE, related_name="problems")
    line = models.PositiveBigIntegerField()
    reason = models.TextField()
    raw = models.TextField(blank=True)
    tweet = models.ForeignKey(Tweet, models.CASCADE, null=True, related_name="+")


class SplitAssignment(models.Model):
    """Records that an import set the split of an existing tweet, so that an undo can clear it."""

    action = models.ForeignKey(Action, models.CASCADE, related_name="+")
    tweet = models.OneToOneField(Tweet, models.CASCADE, related_name="+")

    class Meta:
        db_table = "annotator_givensplit"


class ImportDuplicate(models.Model):
    """An imported row whose tweet already existed.

    If the import that created the tweet is undone, ownership passes to this row's `action`.
    """

    action = models.ForeignKey(Action, models.CASCADE, related_name="+")
    tweet = models.ForeignKey(Tweet, models.CASCADE, related_name="+", db_index=False)
    # True if the row's label covers everything in the tweet's stored label.
    labelled = models.BooleanField()
    split = models.CharField(max_length=10, choices=Split, blank=True)

    class Meta:
        db_table = "annotator_repeat"
        constraints = [models.UniqueConstraint(fields=["tweet", "action"], name="one_repeat_an_import")]
