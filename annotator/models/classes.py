from django.db import models

from annotator.models.projects import Project


class TweetClass(models.Model):
    """A class that tweets are labelled with.

    Rows are never deleted: merging and archiving only change how the class's labels are resolved.
    """

    class Origin(models.TextChoices):
        MANUAL = "typed", "Added by hand"
        IMPORTED = "imported", "From a file"
        PRESET = "ready", "From the ready set"
        PROPOSED = "proposed", "From a proposal"

    project = models.ForeignKey(Project, models.CASCADE, related_name="classes", db_index=False)
    name = models.CharField(max_length=100)
    # `name` with case and whitespace normalised.
    normalized_name = models.CharField(max_length=400, db_column="plain_name")
    # Previous values of `normalized_name`, which imports and the API still resolve to this class.
    former_names = models.JSONField(default=list)
    description = models.TextField(blank=True)
    colour = models.CharField(max_length=7)
    key = models.CharField(max_length=1, blank=True)
    origin = models.CharField(max_length=10, choices=Origin)
    # Set by an administrator to override the model's decision threshold.
    decision_threshold = models.FloatField(null=True, db_column="cutoff")
    archived = models.BooleanField(default=False)
    merged_into = models.ForeignKey("self", models.CASCADE, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(fields=["project", "normalized_name"], name="one_class_a_name")
        ]
