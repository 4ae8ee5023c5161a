from django.conf import settings
from django.db import models
from django.utils import timezone

from annotator.models.projects import Project
from annotator.models.tweets import Group, Tweet


class TweetVersion(models.Model):
    """A text that `tweet` had until its author edited it."""

    tweet = models.ForeignKey(Tweet, models.CASCADE, related_name="versions")
    text = models.TextField()
    replaced_at = models.DateTimeField()


class SupersededId(models.Model):
    """A source id that must not create a tweet: it is a version of `tweet` or, if that is null, deleted."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="superseded_ids", db_index=False)
    source_id = models.CharField(max_length=300)
    tweet = models.ForeignKey(Tweet, models.CASCADE, null=True, related_name="superseded_ids")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "source_id"], name="unique_superseded_id")]


class AuthorChange(models.Model):
    """A notice that an author edited or deleted a triaged post. It retains a deleted post's triage."""

    class Kind(models.TextChoices):
        EDITED = "edited"
        DELETED = "deleted"

    project = models.ForeignKey(Project, models.CASCADE, related_name="author_changes")
    kind = models.CharField(max_length=10, choices=Kind)
    source_id = models.CharField(max_length=300)
    # The group that has the triage state, or null if it was deleted with the post.
    group = models.ForeignKey(Group, models.CASCADE, null=True, related_name="author_changes")
    # The post's owner, or else the user who last triaged it.
    recipient = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    # If `group` is null: the triage state as words, and the notes as {"user", "text"} objects.
    marks = models.JSONField(default=list)
    notes = models.JSONField(default=list)
    created_at = models.DateTimeField(default=timezone.now)
    dismissed = models.BooleanField(default=False)
