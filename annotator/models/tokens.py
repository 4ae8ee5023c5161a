from django.conf import settings
from django.db import models

from annotator.models.projects import Project, Role

# A role that only a token can have: it posts tweets, and reads nothing.
COLLECTOR_ROLE = "collector"
TOKEN_ROLE_CHOICES = [*Role.choices, (COLLECTOR_ROLE, "Collector")]


class Token(models.Model):
    """An API token for one project. Only the hash of its secret is stored."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="tokens")
    # The token's actions are logged as this user, whose permissions also limit the token's.
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100)
    role = models.CharField(max_length=16, choices=TOKEN_ROLE_CHOICES)
    digest = models.CharField(max_length=64, unique=True)
    # The last characters of the secret, shown to identify the token.
    secret_suffix = models.CharField(max_length=4, db_column="ending")
    created_at = models.DateTimeField(auto_now_add=True)
    used_at = models.DateTimeField(null=True)
