from django.db import models

from annotator.models.classes import TweetClass
from annotator.models.labels import Source
from annotator.models.projects import Project
from annotator.models.runs import TrainedModel
from annotator.models.tweets import Group


class Prediction(models.Model):
    """A group's scores. The row is created with the group, and has no scores until a model is live."""

    NEW, URGENT = 0, 1

    group = models.OneToOneField(Group, models.CASCADE, primary_key=True, related_name="prediction")
    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    # The row is stale while this is below `Project.prediction_version`. The lowest values are scored first.
    prediction_version = models.PositiveIntegerField(db_default=NEW, db_column="edition")
    model = models.ForeignKey(
        TrainedModel, models.DO_NOTHING, null=True, db_index=False, db_constraint=False, related_name="+"
    )
    # float16, in the order of the model's `class_ids`.
    scores = models.BinaryField(null=True)
    # Ids of the predicted classes.
    classes = models.JSONField(null=True)
    # True if the group had no embedding and was scored from lexical features only.
    lexical = models.BooleanField(db_default=False)

    class Meta:
        indexes = [
            models.Index(fields=["project", "prediction_version", "-group"], name="prediction_by_edition")
        ]


class EffectiveLabel(models.Model):
    """A class assigned to a group: from its human label where there is one, otherwise from its prediction."""

    group = models.ForeignKey(Group, models.CASCADE, related_name="effective_labels", db_index=False)
    tweet_class = models.ForeignKey(
        TweetClass, models.CASCADE, related_name="effective_labels", db_index=False
    )
    source = models.CharField(max_length=10, choices=Source)
    # 1 for a human label.
    score = models.FloatField()
    # Denormalised from the group, so that one index scan returns a class's newest tweets.
    posted_at = models.DateTimeField()

    class Meta:
        db_table = "annotator_tag"
        constraints = [models.UniqueConstraint(fields=["group", "tweet_class"], name="one_tag_a_class")]
        indexes = [
            models.Index(fields=["tweet_class", "posted_at", "group", "score"], name="tag_by_time"),
            models.Index(
                fields=["tweet_class", "posted_at"],
                condition=~models.Q(source=Source.PREDICTION.value),
                name="tag_by_a_person",
            ),
        ]
