"""Views that export tweets, the live model and the class set."""

from itertools import chain

from django.http import HttpResponseBase
from django.shortcuts import render
from django.urls import path

from annotator.formats.spreadsheets import BYTE_ORDER_MARK
from annotator.forms.exports import ExportForm
from annotator.models.projects import Project
from annotator.services.exports import exporter
from annotator.services.tweets import queries
from annotator.services.tweets.filters import MAX_RESULT_COUNT, Filters
from annotator.views.decorators import ProjectRequest, require_permission
from annotator.views.downloads import build_attachment_response


@require_permission("export", "GET", "POST")
def export_tweets(request: ProjectRequest, project: Project) -> HttpResponseBase:
    """Show the export form, or stream the tweets that match the query string's filters.

    The download requires POST because it writes to the audit log.
    """
    filters = Filters.from_query(request.GET)
    is_view = "view" in request.GET
    form = ExportForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        options = exporter.ExportOptions(**form.cleaned_data, filters=filters, in_view_order=is_view)
        export = exporter.TweetExport(project, request.user, options)
        bom_chunks = [BYTE_ORDER_MARK] if export.format.content_type.startswith("text/") else []
        return build_attachment_response(
            chain(bom_chunks, export), export.file_name, export.format.content_type
        )
    context = {
        "form": form,
        "query_string": filters.to_query_string(),
        "match_count": queries.count_matching_groups(project, filters, MAX_RESULT_COUNT) if filters else None,
        "has_period": bool(filters.since or filters.until),
        "max_match_count": MAX_RESULT_COUNT,
        "recent_exports": exporter.get_recent_exports(project),
        "model_filename": _get_model_filename(project),
    }
    return render(request, "exports/index.html", context)


def _get_model_filename(project: Project) -> str:
    return project.slug + exporter.MODEL_SUFFIX


@require_permission("export", "POST")
def export_model(request: ProjectRequest, project: Project) -> HttpResponseBase:
    return build_attachment_response(
        [exporter.export_model(project, request.user)],
        _get_model_filename(project),
        "application/octet-stream",
    )


@require_permission("export")
def export_classes(request: ProjectRequest, project: Project) -> HttpResponseBase:
    return build_attachment_response(exporter.export_classes(project), f"{project.slug}-classes.csv")


project_urls = [
    path("exports/", export_tweets, name="exports"),
    path("exports/model/", export_model, name="export-model"),
    path("exports/classes.csv", export_classes, name="export-classes"),
]
