"""The map of a situation report, drawn from the report's own values so that an issued one does not change."""

from annotator.models.places import Place
from annotator.models.projects import Project
from annotator.services.indexes.rollups import get_time_bucket
from annotator.services.reports.place_counts import PlaceCount, PlaceRanking
from annotator.services.reports.report_content import PlaceReference, SituationReport
from annotator.services.tweets.periods import Period
from annotator.views.charts.base import Chart
from annotator.views.charts.place_map import build_place_map


def build_report_map(project: Project, report: SituationReport) -> Chart | None:
    """Return the map of the report's places, or None if it has no tweets or no place with coordinates."""
    section = report.places
    if not report.tweet_count:
        return None
    references = [*(row.place for row in section.rows), *section.unmentioned_places]
    places = {reference: _build_unsaved_place(id, reference) for id, reference in enumerate(references, 1)}
    ranking = PlaceRanking(
        rows=[PlaceCount(places[row.place], row.tweet_count, dict(row.class_counts)) for row in section.rows],
        far_rows=[],
        mentioned_count=section.mentioned_count,
        unmentioned_places=[places[reference] for reference in section.unmentioned_places],
        unmentioned_count=section.unmentioned_count,
        listed_count=section.listed_count,
    )
    start, stop = (get_time_bucket(time) if time else 0 for time in (report.since, report.until))
    return build_place_map(project, Period(start, stop, project.zone, "all" * report.is_all_time), ranking)


def _build_unsaved_place(id: int, reference: PlaceReference) -> Place:
    """Return a place with the filter value of `reference`. It needs an `id` only to be hashable."""
    return Place(
        id=id,
        name=reference.name,
        code=reference.filter_value,
        listed=True,
        kind=reference.kind,
        latitude=reference.latitude,
        longitude=reference.longitude,
    )
