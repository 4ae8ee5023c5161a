from django.conf import settings
from django.db import models

from annotator.models.projects import Project, Role


class Invitation(models.Model):
    """A link that adds users to a project. Only the hash of its secret is stored."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="invitations")
    digest = models.CharField(max_length=64, unique=True)
    role = models.CharField(max_length=16, choices=Role)
    # Free text that identifies the recipients.
    note = models.CharField(max_length=100, blank=True)
    max_uses = models.PositiveSmallIntegerField(db_column="places")
    use_count = models.PositiveSmallIntegerField(default=0, db_column="used")
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    # Revocation sets this to the current time.
    expires_at = models.DateTimeField()
