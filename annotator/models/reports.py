from django.conf import settings
from django.db import models
from django.utils import timezone

from annotator.models.projects import Project
from annotator.models.tweets import Tweet


class KeyMessage(models.Model):
    """An analyst's statement at the top of the situation report."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="key_messages")
    # The `Place.filter_value` of the report that shows it, or empty for the whole project's report.
    # It is not a foreign key, because place rows are rebuilt when the place list changes.
    place = models.CharField(max_length=250, blank=True)
    text = models.TextField()
    changed_at = models.DateTimeField(auto_now=True)


class QuoteOverride(models.Model):
    """An analyst's decision to always quote a tweet in the report, or never.

    It refers to a tweet rather than its group, because an edited tweet moves to another group.
    """

    class Kind(models.TextChoices):
        PINNED = "pinned"
        DROPPED = "dropped"

    tweet = models.OneToOneField(Tweet, models.CASCADE, primary_key=True, related_name="+")
    project = models.ForeignKey(Project, models.CASCADE, related_name="quote_overrides")
    kind = models.CharField(max_length=10, choices=Kind)


class IssuedReport(models.Model):
    """A snapshot of a situation report."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="issued_reports")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    # The period and place, for the list of issued reports.
    title = models.TextField()
    # A serialized `SituationReport`, with null in place of each quote.
    content = models.JSONField()


class IssuedQuote(models.Model):
    """A quote of an issued report. It is a separate row so that deleting its tweet cascades to it."""

    report = models.ForeignKey(IssuedReport, models.CASCADE, related_name="quotes")
    tweet = models.ForeignKey(Tweet, models.CASCADE, related_name="+")
    # The number of earlier versions that the tweet had when it was quoted.
    version_count = models.PositiveIntegerField()
    # Its position is `SituationReport.quote_lists[list_index][item_index]`.
    list_index = models.PositiveSmallIntegerField()
    item_index = models.PositiveSmallIntegerField()
    # A serialized `Quote`.
    content = models.JSONField()
