from django.conf import settings
from django.db import models
from django.utils import timezone

from annotator.models.projects import Project
from annotator.models.proposals import Proposal
from annotator.models.tweets import Group


class Destination(models.Model):
    """A mailbox, chat or webhook that receives notifications, once a site administrator has allowed it."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="destinations")
    name = models.CharField(max_length=100)
    # An Apprise URL. It holds credentials, so it is never displayed or logged. It and `masked` are immutable.
    url = models.TextField()
    # The service, its host and any mail recipients, without credentials.
    description = models.TextField()
    masked = models.BooleanField(default=True)
    notify_proposals = models.BooleanField(default=False)
    notify_spikes = models.BooleanField(default=False)
    notify_sources = models.BooleanField(default=False)
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")

    # Only a site administrator sets these two.
    allowed_at = models.DateTimeField(null=True)
    allow_private_address = models.BooleanField(default=False)

    # When proposals, spikes and sources were last checked.
    checked_at = models.DateTimeField(default=timezone.now)
    # The rate limit's "theoretical arrival time", in the generic cell rate algorithm.
    rate_limit_time = models.DateTimeField(default=timezone.now)
    next_send_at = models.DateTimeField(default=timezone.now)
    # Consecutive failures.
    failure_count = models.PositiveIntegerField(default=0)


class Rule(models.Model):
    """A saved view of the tweets. Each new tweet that it shows is marked urgent, notified, or both."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="rules")
    name = models.CharField(max_length=100)
    # The query string of its `Filters`.
    query = models.TextField()
    marks_urgent = models.BooleanField()
    destinations = models.ManyToManyField(Destination, related_name="rules")
    paused = models.BooleanField(default=False)
    # It applies to groups with a higher id: those that arrived after it was added or resumed.
    start_group_id = models.BigIntegerField()
    # Groups up to this id were checked after they had been scored and searched for places.
    last_group_id = models.BigIntegerField()
    match_count = models.PositiveBigIntegerField(default=0)
    matched_at = models.DateTimeField(null=True)
    # Why the rule did not fully apply when it was last checked.
    error = models.TextField(blank=True)


class RuleMatch(models.Model):
    """Records that a rule has acted on a group, so that it does so once."""

    rule = models.ForeignKey(Rule, models.CASCADE, related_name="matches", db_index=False)
    group = models.ForeignKey(Group, models.CASCADE, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["rule", "group"], name="one_match_a_group")]
        indexes = [models.Index(fields=["rule", "created_at"], name="match_by_time")]


class Notification(models.Model):
    """An item of a destination's next message. It holds no text of a tweet, which is read when it is sent."""

    destination = models.ForeignKey(Destination, models.CASCADE, related_name="notifications", db_index=False)
    # Identifies the event, so that it is notified once.
    key = models.CharField(max_length=100)
    text = models.TextField()
    group = models.ForeignKey(Group, models.CASCADE, null=True, related_name="+")
    proposal = models.ForeignKey(Proposal, models.CASCADE, null=True, related_name="+")
    # A path on this site.
    path = models.TextField()
    pending = models.BooleanField(default=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["destination", "key"], name="one_notification_a_key")]
        indexes = [models.Index(fields=["destination", "pending", "id"], name="notification_by_turn")]


class Delivery(models.Model):
    """A log entry for one attempt to send a message."""

    destination = models.ForeignKey(Destination, models.CASCADE, related_name="deliveries")
    created_at = models.DateTimeField(default=timezone.now)
    notification_count = models.PositiveIntegerField()
    # Empty if the message was accepted.
    error = models.TextField(blank=True)
