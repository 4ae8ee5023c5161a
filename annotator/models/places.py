from django.db import models

from annotator.models.projects import Project
from annotator.models.tweets import Group


class Place(models.Model):
    """A place from the project's place list, or another place that a tweet mentions."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="places", db_index=False)
    name = models.CharField(max_length=200)
    # `name` with case and whitespace normalised.
    normalized_name = models.CharField(max_length=800, db_column="plain_name")
    aliases = models.JSONField(default=list)
    # An identifier from the place list, such as a P-code.
    code = models.CharField(max_length=60, blank=True)
    country = models.CharField(max_length=2, blank=True)
    listed = models.BooleanField()
    # One of country, province, district, town and locality.
    kind = models.CharField(max_length=10, db_default="locality")
    latitude = models.FloatField(null=True)
    longitude = models.FloatField(null=True)
    # The listed place that contains this listed place.
    parent = models.ForeignKey(
        "self", models.DO_NOTHING, null=True, db_index=False, db_constraint=False, related_name="+"
    )
    # The world gazetteer's code. A listed place has one if its coordinates come from that entry.
    gazetteer_id = models.CharField(max_length=20, blank=True, db_default="")
    is_in_area = models.BooleanField(db_default=True)
    # The normalized names and codes that the place filter accepts, each between line feeds.
    search_keys = models.TextField(blank=True, db_default="")
    # True once a new list has replaced this place, until a job deletes it and its mentions.
    retired = models.BooleanField(db_default=False)

    class Meta:
        indexes = [models.Index(fields=["project", "retired", "normalized_name"], name="place_by_name")]

    @property
    def filter_value(self) -> str:
        """The value of the `place` query parameter that selects this place."""
        if self.listed or not self.gazetteer_id or self.kind == "country":
            return self.code or self.name
        return f"{self.name} ({self.gazetteer_id})"

    @property
    def point(self) -> tuple[float, float] | None:
        return None if self.latitude is None or self.longitude is None else (self.latitude, self.longitude)


class Mention(models.Model):
    group = models.ForeignKey(Group, models.CASCADE, related_name="mentions", db_index=False)
    place = models.ForeignKey(Place, models.CASCADE, related_name="mentions", db_index=False)
    # Denormalised from the group, so that one index scan returns a place's newest tweets.
    posted_at = models.DateTimeField()
    # As in the text. Empty if only the metadata gives the place; null for a parent of a named place.
    spelling = models.TextField(null=True)  # noqa: DJ001

    class Meta:
        constraints = [models.UniqueConstraint(fields=["group", "place"], name="one_mention_a_place")]
        indexes = [models.Index(fields=["place", "posted_at", "group"], name="mention_by_time")]


class PlaceScanState(models.Model):
    """The progress of the job that extracts place mentions from a project's groups."""

    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="+")
    # Incremented whenever the place list, a correction or the profile changes.
    list_version = models.PositiveIntegerField(default=0, db_column="edition")
    last_group_id = models.PositiveBigIntegerField(default=0, db_column="last_group")
    # The gazetteer ids of the affected area that a person set. If empty, the area is inferred.
    chosen_area = models.JSONField(default=list)
    # The fields of `place_profiles.PlaceProfile`.
    profile = models.JSONField(default=dict)

    class Meta:
        db_table = "annotator_placesearch"


class PlaceNameRule(models.Model):
    """A person's decision about a name, which takes precedence over the world gazetteer."""

    class Action(models.TextChoices):
        ADD = "add", "Added"
        MERGE = "merge", "Merged"
        DISMISS = "dismiss", "Not a place"

    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    name = models.CharField(max_length=200)
    # `name`, normalized.
    key = models.TextField()
    action = models.CharField(max_length=10, choices=Action)
    country = models.CharField(max_length=2, blank=True)
    # The place that a merged name means. Without a gazetteer id, it is the listed place of that name.
    target_name = models.CharField(max_length=200, blank=True)
    target_id = models.CharField(max_length=20, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "key"], name="unique_place_name_rule")]
