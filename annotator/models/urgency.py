from django.db import models

from annotator.models.projects import Project
from annotator.models.tweets import Group


class UrgencyCandidate(models.Model):
    """A group that is more likely urgent than not. Lower scores are computed on demand, and not stored."""

    group = models.OneToOneField(Group, models.CASCADE, primary_key=True, related_name="urgency_candidate")
    project = models.ForeignKey(Project, models.CASCADE, related_name="urgency_candidates", db_index=False)
    score = models.FloatField()

    class Meta:
        indexes = [
            models.Index(fields=["project", "-score", "-group"], name="candidate_by_urgency"),
            models.Index(fields=["project", "-group"], name="candidate_by_arrival"),
        ]


class UrgencyScanState(models.Model):
    """The progress of a project's urgency scoring."""

    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="+")
    last_group_id = models.BigIntegerField(default=0)
    # The last vector block whose groups were rescored, and the project's `embedded_count` once none was left.
    last_block_id = models.BigIntegerField(default=0)
    embedded_count = models.BigIntegerField(default=0)
    # Incremented by each change to the feedback. A rescoring is due while it exceeds `scored_version`.
    feedback_version = models.PositiveIntegerField(default=0)
    scored_version = models.PositiveIntegerField(default=0)
