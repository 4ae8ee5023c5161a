from collections.abc import Collection

from django.db import models
from django.db.models.functions import Coalesce

from annotator.models.projects import Action, Project


class Split(models.TextChoices):
    TRAIN = "train"
    VALIDATION = "validation"
    TEST = "test"


class VectorBlock(models.Model):
    """The embeddings of a batch of groups, quantised to one byte per dimension, in `group_ids` order."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="vector_blocks")
    format = models.PositiveSmallIntegerField(default=1)
    group_ids = models.BinaryField()
    codes = models.BinaryField()


class Group(models.Model):
    """A post with its retweets and copies: one entry of the stream, with one time and one triage state.

    The first group of a text is the unit of labelling, training and detection. Texts are equal if they differ
    only in case, whitespace, links and a retweet prefix. Each further post of that text is a repeat: a group
    that has no decisions or labels of its own, and takes `labelled` and its human classes from `original`.
    """

    project = models.ForeignKey(Project, models.CASCADE, related_name="groups", db_index=False)
    # A hash of the normalised text. Ordering by it gives a deterministic pseudo-random order.
    # A repeat has a random value, so that a lookup by text finds only the original.
    text_hash = models.BigIntegerField(db_column="key")
    original = models.ForeignKey(
        "self", models.DO_NOTHING, null=True, db_index=False, db_constraint=False, related_name="repeats"
    )
    # The author of its post. If null, as in a group of only retweets, its first tweet's author is displayed.
    author = models.TextField(null=True)  # noqa: DJ001
    text = models.TextField()
    script = models.CharField(max_length=12)
    # If no tweet in the group has a timestamp, `dated` is false and this is the first import time.
    posted_at = models.DateTimeField()
    dated = models.BooleanField()
    size = models.PositiveIntegerField()
    # Set on an original if a tweet of its text is in the validation or test split.
    held_out = models.CharField(max_length=10, choices=Split, blank=True)
    labelled = models.BooleanField(db_default=False)
    block = models.ForeignKey(
        VectorBlock, models.DO_NOTHING, null=True, db_index=False, db_constraint=False, related_name="+"
    )
    # True if a run or a detection needs its embedding, which raises its priority.
    embedding_requested = models.BooleanField(db_default=False, db_column="wanted")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "text_hash"], name="one_group_a_key")]
        indexes = [
            models.Index(fields=["project", "posted_at", "id"], name="group_by_time"),
            models.Index(fields=["project", "id"], name="group_by_arrival"),
            models.Index(
                fields=["project", "-labelled", "-embedding_requested", "id"],
                condition=models.Q(block=None),
                name="group_to_embed",
            ),
            models.Index(
                fields=["original"], condition=models.Q(original__isnull=False), name="group_by_original"
            ),
        ]

    @property
    def label_group_id(self) -> int:
        """The id of the group that holds this group's decisions and labels."""
        return self.original_id or self.id


class Tweet(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="tweets", db_index=False)
    # The original group of its text. The tweet is displayed there, unless `repeat` is set.
    group = models.ForeignKey(Group, models.CASCADE, related_name="tweets")
    repeat = models.ForeignKey(
        Group, models.DO_NOTHING, null=True, db_index=False, db_constraint=False, related_name="+"
    )
    # The import action that created the tweet, if that can be undone.
    action = models.ForeignKey(Action, models.RESTRICT, null=True, related_name="tweets")
    source_id = models.CharField(max_length=300)
    text = models.TextField()
    posted_at = models.DateTimeField(null=True)
    author = models.TextField(blank=True)
    split = models.CharField(max_length=10, choices=Split, blank=True)
    metadata = models.JSONField(null=True)
    # When its author last edited it, if the platform says.
    edited_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "source_id"], name="one_tweet_an_id")]
        indexes = [
            models.Index(fields=["repeat"], condition=models.Q(repeat__isnull=False), name="tweet_by_repeat")
        ]


# For a tweet, the id of the group under which it is displayed and triaged.
DISPLAY_GROUP_ID = Coalesce("repeat_id", "group_id", output_field=models.BigIntegerField())


def get_displayed_tweets(groups: Collection[int] | models.QuerySet[Group]) -> models.QuerySet[Tweet]:
    """Return the tweets whose `DISPLAY_GROUP_ID` is in `groups`, a queryset or a collection of ids."""
    lookup = "in" if isinstance(groups, models.QuerySet) else "among"
    own_ids = Tweet.objects.filter(repeat=None, **{f"group_id__{lookup}": groups}).values("id")
    repeated_ids = Tweet.objects.filter(**{f"repeat_id__{lookup}": groups}).values("id")
    # With `OR`, PostgreSQL would scan every tweet.
    return Tweet.objects.filter(id__in=own_ids.union(repeated_ids, all=True))
