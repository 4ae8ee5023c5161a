from django.conf import settings
from django.db import models

from annotator.models.classes import TweetClass
from annotator.models.jobs import Job
from annotator.models.projects import Project
from annotator.models.tweets import Group


class Run(models.Model):
    """One execution of self-training. `job` holds its status, progress and error."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="runs", db_index=False)
    number = models.PositiveIntegerField()
    job = models.OneToOneField(Job, models.RESTRICT, related_name="run")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
    # The fields of `classifier.problem.Settings`.
    options = models.JSONField()
    # [{"project": id, "name": name, "mapping": {source class id: target class id}}]
    source_projects = models.JSONField(default=list, db_column="earlier")
    continues = models.ForeignKey("self", models.SET_NULL, null=True, related_name="+")
    # True if auto-training started the run, after new tweets or classes.
    automatic = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)

    # Set when the run takes its snapshot of the project.
    class_ids = models.JSONField(default=list)
    class_set_version = models.PositiveIntegerField(default=0)
    encoder = models.CharField(max_length=500, blank=True)
    group_count = models.PositiveBigIntegerField(default=0)
    train_count = models.PositiveIntegerField(default=0)
    validation_count = models.PositiveIntegerField(default=0)
    pool_count = models.PositiveIntegerField(default=0)

    best_iteration = models.PositiveIntegerField(null=True)
    stop_reason = models.CharField(max_length=40, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "number"], name="one_run_a_number")]


class Iteration(models.Model):
    run = models.ForeignKey(Run, models.CASCADE, related_name="iterations", db_index=False)
    number = models.PositiveIntegerField()
    macro_f1 = models.FloatField()
    cross_validated = models.BooleanField()
    vocabulary = models.PositiveIntegerField()
    # The numbers of human-labelled and self-labelled tweets in the training set.
    human = models.PositiveIntegerField()
    machine = models.PositiveIntegerField()

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(fields=["run", "number"], name="one_iteration_a_number")]


class ClassRow(models.Model):
    """The self-labelling parameters and validation metrics of one class in one iteration."""

    iteration = models.ForeignKey(Iteration, models.CASCADE, related_name="rows")
    tweet_class = models.ForeignKey(TweetClass, models.CASCADE, related_name="+")
    threshold = models.FloatField()
    capacity = models.PositiveIntegerField()
    added = models.PositiveIntegerField()
    precision = models.FloatField()
    recall = models.FloatField()
    f1 = models.FloatField()
    support = models.PositiveIntegerField()
    provisional = models.BooleanField()

    class Meta:
        ordering = ["tweet_class_id"]


class SelfLabel(models.Model):
    iteration = models.ForeignKey(Iteration, models.CASCADE, related_name="self_labels")
    group = models.ForeignKey(Group, models.CASCADE, related_name="self_labels")
    tweet_class = models.ForeignKey(TweetClass, models.CASCADE, related_name="+")
    score = models.FloatField()
    threshold = models.FloatField()
    # True if in the training set of the run's best iteration, and therefore eligible for review.
    in_best_model = models.BooleanField(db_column="kept")


class TrainedModel(models.Model):
    """The model of a run, or a refit of it on newer labels. Its weights are in the blob `model/<id>`."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="trained_models")
    run = models.ForeignKey(Run, models.CASCADE, related_name="trained_models")
    refit = models.BooleanField()
    # The class id of each score column.
    class_ids = models.JSONField()
    macro_f1 = models.FloatField()
    # The labelled group count and the highest decision id when the training snapshot was taken.
    labelled_count = models.PositiveIntegerField()
    last_decision = models.PositiveBigIntegerField()
    # The number of distinct texts with a training or validation label: no repeats and no test tweets.
    learnt_count = models.PositiveIntegerField(default=0)
    # Why the model was not activated automatically, or was deactivated. Empty otherwise.
    rejection_reason = models.TextField(blank=True, db_column="held_back")
    created_at = models.DateTimeField(auto_now_add=True)
