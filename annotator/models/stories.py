from django.conf import settings
from django.db import models

from annotator.models.projects import Project
from annotator.models.triage import Veracity
from annotator.models.tweets import Group


class Story(models.Model):
    """Groups that report the same thing. It stores no text, so deleting a member leaves nothing of it."""

    # The id of the group that started it, so a group that awaits grouping can stand for its own story.
    id = models.BigIntegerField(primary_key=True)
    project = models.ForeignKey(Project, models.CASCADE, related_name="stories")
    group_count = models.PositiveIntegerField(db_default=0)
    # Distinct values of `StoryMember.author_hash`.
    author_count = models.PositiveIntegerField(db_default=0)
    # The highest group id among its members.
    last_group_id = models.PositiveBigIntegerField(db_default=0)
    truth = models.CharField(max_length=10, choices=Veracity, db_default="", blank=True)
    # The story is closed while this is at least `last_group_id`, so a new member reopens it.
    closed_through_group_id = models.PositiveBigIntegerField(db_default=0)


class StoryMember(models.Model):
    group = models.OneToOneField(Group, models.CASCADE, primary_key=True, related_name="story_member")
    story = models.ForeignKey(
        Story, models.DO_NOTHING, db_index=False, db_constraint=False, related_name="members"
    )
    # Denormalised from the group, so that one index lookup returns a story's first or last time.
    posted_at = models.DateTimeField()
    # A hash of the normalised author, or null if the author is unknown.
    author_hash = models.BigIntegerField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["story", "posted_at", "group"], name="story_member_by_time"),
            models.Index(fields=["story", "author_hash"], name="story_member_by_author"),
        ]


class StoryScanState(models.Model):
    """The progress of the job that assigns a project's groups to stories."""

    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="+")
    last_group_id = models.PositiveBigIntegerField(default=0)


class StoryReadMarker(models.Model):
    """The newest group that existed when a user last marked a project's stories as read."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="story_read_markers", db_index=False)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    last_group_id = models.PositiveBigIntegerField()
    read_at = models.DateTimeField(auto_now=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "user"], name="one_read_marker_a_user")]
