from django.db import models

from annotator.models.projects import Action, Project
from annotator.models.tweets import Group, Split, Tweet


class Source(models.TextChoices):
    HUMAN = "human"
    CONFIRMED = "confirmed"
    CORRECTED = "corrected"
    SELF_LABEL = "self-label", "Self-label"
    PREDICTION = "prediction"


class Decision(models.Model):
    """A user's annotation of a group, or an imported annotation of one tweet. The table is append-only.

    `yes` and `no` hold class ids; a class in neither is unknown. `action` holds the user and the time.
    """

    # A key of `Action.detail`. The action's opinions were not blind, so they do not measure agreement.
    NOT_BLIND_KEY = "not_blind"

    action = models.ForeignKey(Action, models.CASCADE, related_name="decisions")
    group = models.ForeignKey(Group, models.CASCADE, related_name="decisions")
    tweet = models.ForeignKey(Tweet, models.CASCADE, null=True, related_name="decisions")
    yes = models.JSONField()
    no = models.JSONField()
    # Ids of the preselected classes, or null if no suggestion was shown.
    suggested = models.JSONField(null=True)
    class_set_version = models.PositiveIntegerField()
    # True if the group was sampled at random, which makes it eligible for validation.
    random = models.BooleanField()
    # True for an answer that does not change the label: a second opinion, or one that conflicts with it.
    opinion = models.BooleanField()

    class Meta:
        indexes = [models.Index(fields=["id"], condition=models.Q(opinion=True), name="decision_opinions")]


class Label(models.Model):
    """The reduction of the decisions that are not undone, with class merges applied. It can be rebuilt.

    A tweet labelled by an import has its own row. The row whose `tweet` is null covers the rest of the group.
    """

    project = models.ForeignKey(Project, models.CASCADE, related_name="labels")
    group = models.ForeignKey(Group, models.CASCADE, related_name="labels")
    tweet = models.OneToOneField(Tweet, models.CASCADE, null=True, related_name="label")
    yes = models.JSONField()
    no = models.JSONField()
    source = models.CharField(max_length=10, choices=Source)
    split = models.CharField(max_length=10, choices=Split)
