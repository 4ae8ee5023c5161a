"""Views that map and rank places, and manage the project's area, place names and place list."""

from dataclasses import replace
from pathlib import Path
from shutil import copyfileobj
from tempfile import TemporaryDirectory

from django.contrib import messages
from django.http import HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import path

from annotator.formats.rows import Notice
from annotator.formats.spreadsheets import stream_csv_with_bom
from annotator.models.projects import Project
from annotator.services.common.exceptions import ServiceError
from annotator.services.indexes import place_corrections, place_mentions, place_profiles
from annotator.services.indexes.rollups import ANY
from annotator.services.projects.class_set import ClassSet
from annotator.services.reports import counts, place_counts
from annotator.services.tweets import periods
from annotator.services.tweets.filters import Filters
from annotator.views.charts import place_map
from annotator.views.charts.base import get_csv_response
from annotator.views.decorators import ProjectRequest, require_permission
from annotator.views.downloads import build_attachment_response

MAX_DISPLAYED_PLACES = 100
MAX_CLASS_COLUMNS = 7


@require_permission("read")
def list_places(request: ProjectRequest, project: Project) -> HttpResponseBase:
    """Rank places by tweet count, overall or for the class in `class`. With `?csv`, download the ranking."""
    classes, period = ClassSet(project), periods.parse_period(project, request.GET, "all")
    if request.GET.get("csv") not in (None, place_map.CHART_ID):
        return _download_ranking(project, period, classes)
    requested_ids = Filters.from_query(request.GET).classes
    sort_class_id = next((class_id for class_id in requested_ids if class_id in classes.active), ANY)
    totals = counts.count_by_class(project, period)
    ranked_classes = sorted(
        classes, key=lambda tweet_class: (tweet_class.id != sort_class_id, -totals[tweet_class.id])
    )
    columns = sorted(ranked_classes[:MAX_CLASS_COLUMNS], key=lambda tweet_class: tweet_class.id)
    ranking = place_counts.rank_places(project, period, columns, MAX_DISPLAYED_PLACES, sort_class_id)
    chart = place_map.build_place_map(project, period, ranking, classes.by_id.get(sort_class_id))
    state = place_profiles.get_scan_state(project)
    context = {
        "chart": chart,
        "area": ", ".join(name for _, name in place_profiles.get_profile(state).area),
        "is_area_chosen": bool(state.chosen_area),
        "suggestions": place_corrections.get_suggestions(project, state),
        "rules": place_corrections.get_rules(project),
        "period": period,
        "presets": periods.PRESETS,
        "ranking": ranking,
        "far_ranking": replace(ranking, rows=ranking.far_rows),
        "columns": columns,
        "classes": classes,
        "sort_class_id": sort_class_id,
        "tweet_count": totals[ANY],
        "undated_count": counts.count_undated(project),
        "is_stale": place_counts.are_counts_stale(project),
    }
    return get_csv_response(request, [chart] if chart else []) or render(
        request, "places/places.html", context
    )


def _download_ranking(project: Project, period: periods.Period, classes: ClassSet) -> HttpResponseBase:
    """Return a CSV of all places and classes, including listed places that no tweet mentions."""
    ranking = place_counts.rank_places(project, period, list(classes), None)
    zero_counts = dict.fromkeys(classes.ids, 0)
    unmentioned_rows = [(place, 0, zero_counts) for place in ranking.unmentioned_places]
    header = ["name", "aliases", "pcode", "country", "tweets", *(tweet_class.name for tweet_class in classes)]
    rows = (
        [place.name, ";".join(place.aliases), place.code, place.country, tweet_count, *class_counts.values()]
        for place, tweet_count, class_counts in [*ranking.rows, *ranking.far_rows, *unmentioned_rows]
    )
    return build_attachment_response(stream_csv_with_bom(header, rows), "places.csv")


@require_permission("manage", "POST")
def update_place_list(request: ProjectRequest, project: Project) -> HttpResponseBase:
    """Replace the place list with the uploaded file, or delete the list if `drop` is posted."""
    if "drop" in request.POST:
        place_mentions.delete_place_list(project, request.user)
        messages.success(request, "Places now come from the gazetteer.")
    elif upload := request.FILES.get("file"):
        notices: list[Notice] = []
        with TemporaryDirectory() as directory:
            with (temporary_path := Path(directory) / "places").open("wb") as file:
                copyfileobj(upload, file)
            place_count = place_mentions.replace_place_list(project, request.user, temporary_path, notices)
        for notice in notices:
            messages.info(request, notice.text)
        messages.success(request, f"Your list, with {place_count:,} on it, is now in use.")
    else:
        raise ServiceError("Choose a file first.", "file")
    return redirect("places", project.slug)


@require_permission("export", "POST")
def update_area(request: ProjectRequest, project: Project) -> HttpResponseBase:
    """Set the affected area to the posted `area`, or infer it again if `infer` is posted."""
    place_corrections.set_area(
        project, request.user, "" if "infer" in request.POST else request.POST.get("area", "")
    )
    messages.success(request, "The area is saved. Tweets are being searched again.")
    return redirect("places", project.slug)


@require_permission("export", "POST")
def update_name_rule(request: ProjectRequest, project: Project) -> HttpResponseBase:
    """Apply the posted `action` to the posted `name`: add, merge, dismiss, or undo an earlier one."""
    name, action = request.POST.get("name", ""), request.POST.get("action", "")
    if action == "undo":
        place_corrections.delete_rule(project, request.user, name)
    else:
        place_corrections.save_rule(project, request.user, name, action)
    messages.success(request, "Saved. Tweets are being searched again.")
    return redirect("places", project.slug)


project_urls = [
    path("places/area/", update_area, name="places-area"),
    path("places/names/", update_name_rule, name="places-names"),
    path("places/", list_places, name="places"),
    path("places/list/", update_place_list, name="places-list"),
]
