"""Views that upload, preview, start, report on and undo imports."""

from typing import Any

from django.contrib import messages
from django.core.files.uploadedfile import UploadedFile
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path

from annotator.formats import limits
from annotator.formats.rows import FormatError, Notice
from annotator.formats.spreadsheets import stream_csv_with_bom
from annotator.forms.imports import ImportOptionsForm
from annotator.models.imports import Import
from annotator.models.projects import Project
from annotator.services.common import id_parsing
from annotator.services.common.exceptions import ServiceError
from annotator.services.common.formatting import format_count
from annotator.services.evaluation import onboarding
from annotator.services.imports import importer, previews, reports, undo, uploads
from annotator.services.projects.class_set import ClassSet
from annotator.views.decorators import ProjectRequest, require_permission
from annotator.views.downloads import build_attachment_response

PAGE_SIZE = 30
MAX_DISPLAYED_PROBLEMS = 50


@require_permission("manage", "GET", "POST")
def list_imports(request: ProjectRequest, project: Project) -> HttpResponse:
    """List the imports (GET), or create a draft import from the uploaded file (POST)."""
    if request.method == "POST":
        file = _get_uploaded_file(request)
        draft = importer.create_draft_import(project, file.name or "", file, file.size or 0)
        return redirect("import", project.slug, draft.id)
    records = project.imports.select_related("action__user", "job").order_by("-id")
    if before_id := id_parsing.parse_id(request.GET.get("before", "")):
        records = records.filter(id__lt=before_id)
    page_records = list(records[: PAGE_SIZE + 1])
    context = {
        "records": page_records[:PAGE_SIZE],
        "has_more": len(page_records) > PAGE_SIZE,
        "max_file_bytes": limits.MAX_FILE_BYTES,
    }
    return render(request, "imports/index.html", context)


def _get_uploaded_file(request: ProjectRequest) -> UploadedFile:
    if not (file := request.FILES.get("file")):
        raise ServiceError("Choose a file first.")
    return file


@require_permission("manage", "POST")
def import_classes(request: ProjectRequest, project: Project) -> HttpResponse:
    file = _get_uploaded_file(request)
    notices: list[Notice] = []
    added_count = importer.import_classes_file(project, request.user, file.name or "", file, notices)
    for notice in notices:
        messages.warning(request, notice.text)
    messages.success(request, f"{format_count(added_count, 'class', 'classes')} added.")
    return redirect("classes", project.slug)


def _get_import_or_404(project: Project, import_id: int) -> Import:
    return get_object_or_404(
        project.imports.select_related("action__user", "action__undone_by", "job"), id=import_id
    )


@require_permission("manage", "GET", "POST")
def show_import(request: ProjectRequest, project: Project, import_id: int) -> HttpResponse:
    """Show a started import's result, or preview a draft with the read options in the query string.

    A POST to the preview's URL starts the import with those options.
    """
    record = _get_import_or_404(project, import_id)
    if record.action:
        return redirect(request.path) if request.method == "POST" else _render_import_result(request, record)
    form = ImportOptionsForm(request.GET)
    reader = importer.create_reader(project, uploads.get_upload_source(record), form.get_options())
    context: dict[str, Any] = {
        "record": record,
        "form": form,
        "reader": reader,
        "file_summary": None,
        "format_error": None,
    }
    try:
        if request.method == "POST" and form.is_valid():
            # An unreadable file starts no job. The job itself reports the rejected rows.
            importer.summarize_file(reader, previews.MAX_PREVIEW_ROWS)
            importer.start_import(project, request.user, record, form.get_options())
            return redirect(request.path)
        preview = previews.preview_import(project, reader)
    except FormatError as error:
        context["format_error"] = error.notice
    else:
        classes = ClassSet(project)
        context |= {
            "file_summary": preview.file_summary,
            "preview": preview,
            "classes": [
                (name, classes.find_by_name(name), count)
                for name, count in preview.file_summary.class_counts.most_common()
            ],
        }
    form.populate_choices(reader.layouts, project.time_zone)
    context |= form.get_fieldsets(context["format_error"].option if context["format_error"] else "")
    relevant_options = {*(notice.option for notice in reader.notices), *form.changed_data}
    context["is_advanced_open"] = bool(relevant_options - {"", *form.COLUMN_FIELDS})
    return render(request, "imports/preview.html", context)


def _render_import_result(request: ProjectRequest, record: Import) -> HttpResponse:
    problems = record.problems.order_by("id")
    context = {
        "record": record,
        "rejected_rows": problems.filter(tweet=None)[:MAX_DISPLAYED_PROBLEMS],
        "conflicts": problems.exclude(tweet=None).select_related("tweet")[:MAX_DISPLAYED_PROBLEMS],
        "classes": request.project.classes.filter(id__in=record.class_ids),
        "next_step": onboarding.get_next_onboarding_step(request.project),
    }
    return render(request, "imports/result.html", context)


@require_permission("manage")
def download_problems(request: ProjectRequest, project: Project, import_id: int) -> HttpResponseBase:
    rows = reports.iter_problem_rows(_get_import_or_404(project, import_id))
    return build_attachment_response(
        stream_csv_with_bom(("line", "problem", "reason", "row"), rows), f"import-{import_id}-problems.csv"
    )


@require_permission("manage", "POST")
def discard_import(request: ProjectRequest, project: Project, import_id: int) -> HttpResponse:
    importer.delete_draft_import(project, _get_import_or_404(project, import_id))
    return redirect("imports", project.slug)


@require_permission("manage", "GET", "POST")
def undo_import(request: ProjectRequest, project: Project, import_id: int) -> HttpResponse:
    """Undo the import after a confirmation page, because only the original file can redo it."""
    record = _get_import_or_404(project, import_id)
    if "sure" in request.POST:
        undo.undo_import(project, record, request.user)
    elif record.action and not record.action.undone_at:
        context = {"record": record, "impact": undo.get_undo_impact(project, record)}
        return render(request, "imports/undo.html", context)
    return redirect("import", project.slug, import_id)


project_urls = [
    path("imports/", list_imports, name="imports"),
    path("imports/classes/", import_classes, name="import-classes"),
    path("imports/<int:import_id>/", show_import, name="import"),
    path("imports/<int:import_id>/problems.csv", download_problems, name="import-problems"),
    path("imports/<int:import_id>/discard/", discard_import, name="import-discard"),
    path("imports/<int:import_id>/undo/", undo_import, name="import-undo"),
]
