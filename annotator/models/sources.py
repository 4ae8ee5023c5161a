from urllib.parse import urlsplit

from django.db import models
from django.utils import timezone

from annotator.models.projects import Project
from annotator.models.tweets import Tweet


class SourceKind(models.TextChoices):
    MASTODON = "mastodon", "Mastodon hashtag"
    BLUESKY = "bluesky", "Bluesky keywords"
    FEED = "feed", "RSS or Atom feed"
    WEBHOOK = "webhook", "Webhook"


class LiveSource(models.Model):
    """A service that a job polls for new posts, or a webhook that receives them."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="live_sources")
    kind = models.CharField(max_length=10, choices=SourceKind)
    name = models.CharField(max_length=100)
    # Never displayed or logged, except for its host: its other parts may hold a credential.
    url = models.TextField(blank=True)
    # Never displayed or logged.
    access_token = models.TextField(blank=True)
    # The hash of a webhook's secret.
    secret_digest = models.CharField(max_length=64, blank=True)
    # The hashtag, the comma-separated keywords, or the name of a webhook's text field.
    query = models.TextField(blank=True)
    # Only a site administrator sets it.
    allow_private_address = models.BooleanField(default=False)
    # The source alerts after this many hours without a new message. 0 disables that alert.
    silence_hours = models.PositiveIntegerField(default=6)
    paused = models.BooleanField(default=False)
    # When it was added or last resumed.
    started_at = models.DateTimeField(default=timezone.now)

    # The position from which polling resumes. Its keys depend on `kind`.
    cursor = models.JSONField(default=dict)
    next_poll_at = models.DateTimeField(default=timezone.now)
    rate_limited_until = models.DateTimeField(null=True)
    # The time of the last poll or delivery, and its error, if any.
    contacted_at = models.DateTimeField(null=True)
    error = models.TextField(blank=True)
    # Consecutive failures.
    failure_count = models.PositiveIntegerField(default=0)
    # A limitation that the service reported, such as a gap in its history.
    notice = models.TextField(blank=True)
    added_count = models.PositiveBigIntegerField(default=0)
    last_message_at = models.DateTimeField(null=True)
    last_tweet = models.ForeignKey(Tweet, models.SET_NULL, null=True, related_name="+")

    @property
    def hostname(self) -> str:
        return urlsplit(self.url).hostname or ""

    @property
    def is_polled(self) -> bool:
        return self.kind != SourceKind.WEBHOOK
