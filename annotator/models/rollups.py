from django.db import models

from annotator.models.projects import Project


class RollupCell(models.Model):
    """A count of groups by place, class and time. The id `ANY` is a wildcard, so ids are not foreign keys."""

    ANY = 0
    UNDATED = -(2**31)

    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    place_id = models.BigIntegerField()
    class_id = models.BigIntegerField()
    # In quarter hours since the Unix epoch; every time zone's hours and days start on such a boundary.
    start = models.IntegerField()
    count = models.IntegerField()

    class Meta:
        abstract = True


class Rollup(RollupCell):
    """A pre-aggregated count, which charts and reports query instead of the tweets."""

    class Span(models.IntegerChoices):
        QUARTER_HOUR = 1
        # A day in the project's time zone.
        DAY = 2
        # Includes undated tweets. `start` is 0.
        ALL_TIME = 3

    span = models.PositiveSmallIntegerField(choices=Span)
    # True if `place_id` is not `ANY`. It lets chart queries skip the many per-place rows in the index.
    has_place = models.BooleanField(db_column="placed")

    class Meta:
        db_table = "annotator_tally"
        constraints = [
            models.UniqueConstraint(
                fields=["project", "span", "has_place", "start", "place_id", "class_id"],
                name="one_tally_a_cell",
            )
        ]


class RollupDelta(RollupCell):
    """A pending change to a quarter hour's count, inserted in the transaction that caused it."""

    class Meta:
        db_table = "annotator_tallychange"
        indexes = [models.Index(fields=["project", "id"], name="tally_change_in_turn")]


class RollupTimeZone(models.Model):
    """The time zone in which a project's daily rollups were computed."""

    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="+")
    name = models.CharField(max_length=64)

    class Meta:
        db_table = "annotator_tallyzone"
