from django.conf import settings
from django.db import models

from annotator.models.classes import TweetClass
from annotator.models.jobs import Job
from annotator.models.projects import Action, Project
from annotator.models.tweets import Group


class Detection(models.Model):
    """One execution of the Class-Detector. `job` holds its status, progress and error."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="detections")
    job = models.OneToOneField(Job, models.RESTRICT, related_name="detection")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
    automatic = models.BooleanField(default=False)
    method = models.CharField(max_length=20)
    trigger = models.CharField(max_length=10)
    abstraction = models.CharField(max_length=100)
    group_count = models.PositiveBigIntegerField()
    created_at = models.DateTimeField(auto_now_add=True)

    # The remaining fields are set on completion. `test_index` counts the distinct data sets tested with this
    # method and abstraction (sequential testing), and `fingerprint` identifies the data set.
    test_index = models.PositiveIntegerField(default=0, db_column="look")
    fingerprint = models.CharField(max_length=32, blank=True)
    labelled_count = models.PositiveIntegerField(default=0)
    pool_count = models.PositiveIntegerField(default=0)
    with_vectors = models.BooleanField(default=False)
    note = models.TextField(blank=True)
    # A snapshot of the proposals in rank order, which later detections do not update.
    results = models.JSONField(default=list, db_column="found")

    @property
    def triggered(self) -> bool:
        return any(finding["triggered"] for finding in self.results)


class Verdict(models.TextChoices):
    ACCEPT = "accept", "Accepted"
    ADD = "add", "Added to a class"
    IRRELEVANT = "irrelevant", "Rejected as irrelevant"
    NOT_A_CLASS = "not-a-class", "Rejected as not a class"
    LATER = "later", "Left for later"


class Proposal(models.Model):
    """A cluster of tweets proposed as a new class; the stored form of the detector's `Proposal`."""

    # Verdicts under which the proposal stays open, and a later detection may update it.
    UNDECIDED = ("", Verdict.LATER)

    project = models.ForeignKey(Project, models.CASCADE, related_name="proposals", db_index=False)
    # The latest detection that updated this proposal.
    detection = models.ForeignKey(Detection, models.CASCADE, related_name="proposals")
    rank = models.PositiveSmallIntegerField()
    kind = models.CharField(max_length=10)
    name = models.TextField()
    description = models.TextField()
    triggered = models.BooleanField()
    p_value = models.FloatField(null=True)
    size = models.PositiveIntegerField()
    terms = models.JSONField()
    # [[abstraction title, terms], …]
    terms_by_abstraction = models.JSONField()
    evidence = models.TextField()
    nearest_class = models.ForeignKey(TweetClass, models.SET_NULL, null=True, related_name="+")
    contrast_ids = models.JSONField()
    created_at = models.DateTimeField(auto_now_add=True)

    verdict = models.CharField(max_length=12, choices=Verdict, blank=True)
    # The action that recorded the verdict and its decisions.
    action = models.OneToOneField(Action, models.RESTRICT, null=True, related_name="proposal")
    tweet_class = models.ForeignKey(TweetClass, models.SET_NULL, null=True, related_name="+")

    class Meta:
        indexes = [models.Index(fields=["project", "verdict", "triggered"], name="proposal_by_verdict")]

    @property
    def decided(self) -> bool:
        return self.verdict not in self.UNDECIDED


class RankedTweet(models.Model):
    proposal = models.ForeignKey(Proposal, models.CASCADE, related_name="ranked")
    group = models.ForeignKey(Group, models.CASCADE, related_name="+")
    rank = models.PositiveSmallIntegerField()

    class Meta:
        ordering = ["rank"]


class WordList(models.Model):
    """A custom abstraction, which reduces a tweet to the words and phrases in `words`."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="word_lists", db_index=False)
    name = models.CharField(max_length=60)
    words = models.JSONField()

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="one_word_list_a_name")]
