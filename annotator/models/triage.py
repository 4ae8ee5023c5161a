from django.conf import settings
from django.db import models
from django.utils import timezone

from annotator.models.projects import Project
from annotator.models.tweets import Group


class Veracity(models.TextChoices):
    VERIFIED = "verified"
    FALSE = "false"


class TriageStatus(models.TextChoices):
    OPEN = "open"
    REFERRED = "referred"
    CLOSED = "closed"


class TriageState(models.Model):
    """A group's urgency, veracity, status and owner. Only the urgency model learns from it."""

    group = models.OneToOneField(Group, models.CASCADE, primary_key=True, related_name="triage_state")
    project = models.ForeignKey(Project, models.CASCADE, related_name="triage_states")
    urgent = models.BooleanField(default=False)
    # True while a rule's `urgent` stands. The urgency model learns only from users.
    marked_by_rule = models.BooleanField(db_default=False, default=False)
    # True if a user has said that the group is not urgent, by dismissing it or by clearing `urgent`.
    dismissed = models.BooleanField(db_default=False, default=False)
    # Set while the group is urgent, unassigned and not marked false.
    waiting_since = models.DateTimeField(null=True)
    truth = models.CharField(max_length=10, choices=Veracity, blank=True)
    status = models.CharField(max_length=10, choices=TriageStatus, blank=True)
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
    # The text of the latest note, denormalised from `TriageEvent` for lists.
    note = models.TextField(blank=True)
    changed_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
    changed_at = models.DateTimeField(auto_now=True)

    class Meta:
        db_table = "annotator_mark"


class TriageEvent(models.Model):
    """An entry in a group's triage history: either a change of its state or a note."""

    group = models.ForeignKey(Group, models.CASCADE, related_name="triage_events")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    # Displayed after the user's name, as in "took it". Empty for a note.
    description = models.TextField(blank=True)
    note = models.TextField(blank=True)
