from django.db import models

from annotator.models.projects import Project
from annotator.models.tweets import Group


class Mute(models.Model):
    """An author or a hashtag whose tweets are left out of a project's lists, unless they are urgent."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="mutes", db_index=False)
    # "@" and an author, or "#" and a hashtag, in lower case.
    term = models.CharField(max_length=200)
    # The groups up to this id have been tested against `term`.
    last_group_id = models.PositiveBigIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "term"], name="one_mute_a_term")]


class MutedGroup(models.Model):
    group = models.ForeignKey(Group, models.CASCADE, related_name="+", db_index=False)
    mute = models.ForeignKey(Mute, models.CASCADE, related_name="muted_groups")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["group", "mute"], name="one_match_a_mute")]
