from django.conf import settings
from django.db import models

from annotator.models.classes import TweetClass
from annotator.models.projects import Action, Project
from annotator.models.tweets import Group


class Queue(models.TextChoices):
    INFORMATIVE = "useful", "Most useful next"
    SELF_LABELS = "self-labels", "Self-labels"
    ONE_CLASS = "class", "One class"
    LABEL_ERRORS = "mistakes", "Likely mistakes"
    RECHECKS = "second-looks", "Second looks"
    FLAGGED = "flagged", "Flagged"
    DISAGREEMENTS = "disagreements", "Disagreements"
    RANDOM = "random", "Random order"
    SECOND_OPINIONS = "opinions", "Second opinions"


class QueueEntry(models.Model):
    """A group's entry in a ranked queue. A job recomputes and replaces all of a project's entries."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="queue_entries", db_index=False)
    queue = models.CharField(max_length=16, choices=Queue)
    # Entries are served in primary key order.
    group = models.ForeignKey(Group, models.CASCADE, related_name="queue_entries")
    # The class for which the group was selected, if any.
    tweet_class = models.ForeignKey(TweetClass, models.CASCADE, null=True, related_name="+", db_index=False)
    # The serialised suggestion, precomputed so that serving the entry needs no inference.
    suggestion = models.JSONField(null=True, db_column="hint")

    class Meta:
        db_table = "annotator_candidate"
        indexes = [models.Index(fields=["project", "queue", "id"], name="candidate_in_turn")]


class ReviewRequest(models.Model):
    """A request to review a group: a flag, disagreement, likely label error, recheck or second opinion."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="review_requests", db_index=False)
    queue = models.CharField(max_length=16, choices=Queue)
    group = models.ForeignKey(Group, models.CASCADE, related_name="review_requests")
    tweet_class = models.ForeignKey(TweetClass, models.CASCADE, null=True, related_name="+", db_index=False)
    note = models.TextField(db_default="")
    # True if generated from the live model; such rows are replaced when the model changes.
    automatic = models.BooleanField(db_default=False)
    # Undoing `opened_by` deletes the request; undoing `closed_by` reopens it.
    opened_by = models.ForeignKey(Action, models.CASCADE, null=True, related_name="opened_review_requests")
    closed_by = models.ForeignKey(
        Action, models.SET_NULL, null=True, related_name="closed_review_requests", db_index=False
    )

    class Meta:
        db_table = "annotator_referral"
        indexes = [
            models.Index(fields=["project", "queue", "closed_by", "id"], name="referral_in_turn"),
            # Partial, because SQLite would otherwise scan all open requests to find those of one group.
            models.Index(
                fields=["closed_by"], condition=models.Q(closed_by__isnull=False), name="referral_closed"
            ),
        ]


class Lease(models.Model):
    """Reserves a group for `user` until `until` or, if `skipped`, excludes it from that user's queues.

    Each open page of the user has its own row, so closing one page releases nothing that another displays.
    """

    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    group = models.ForeignKey(Group, models.CASCADE, related_name="leases", db_index=False)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+", db_index=False)
    # Identifies one load of the desk or the grid. Empty for a skip.
    screen_id = models.CharField(max_length=64, db_default="")
    until = models.DateTimeField()
    skipped = models.BooleanField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["group", "user", "screen_id"], name="one_lease_a_screen")
        ]
