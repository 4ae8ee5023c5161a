"""The printable situation report, an analyst's edits of it, and its issued versions."""

import secrets
from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path, reverse
from django.utils import timezone

from annotator.formats.cells import sanitize_text
from annotator.formats.spreadsheets import stream_csv_with_bom
from annotator.models.places import Place
from annotator.models.projects import Project
from annotator.models.reports import IssuedReport
from annotator.services.common.exceptions import ServiceError
from annotator.services.evaluation import onboarding
from annotator.services.projects.class_set import ClassSet
from annotator.services.reports import issued_reports, quotes, report_editing, situation_report
from annotator.services.reports.report_content import SituationReport
from annotator.services.tweets import periods
from annotator.services.tweets.filters import Filters
from annotator.views.charts.base import get_csv_response
from annotator.views.charts.place_map import CHART_ID
from annotator.views.charts.report_map import build_report_map
from annotator.views.decorators import ProjectRequest, redirect_back, require_permission
from annotator.views.downloads import build_attachment_response

ISSUED_REPORTS_PER_PAGE = 50


def _should_mask(request: ProjectRequest) -> bool:
    return request.GET.get("contacts") != "shown"


def _parse_place(request: ProjectRequest, project: Project) -> Place | None:
    name = Filters.from_query(request.GET).place
    return situation_report.find_place(project, name) if name else None


def _build_report(request: ProjectRequest, project: Project, period: periods.Period) -> SituationReport:
    warning = onboarding.get_low_label_warning(project, ClassSet(project))
    place, class_ids = _parse_place(request, project), Filters.from_query(request.GET).classes
    return situation_report.build_report(
        project, period, place, class_ids=class_ids, masked=_should_mask(request), warning=warning
    )


def _render_report(
    request: ProjectRequest, template_name: str, report: SituationReport, context: dict[str, Any]
) -> HttpResponseBase:
    chart = build_report_map(request.project, report)
    csv_response = get_csv_response(request, [chart] if chart else [])
    return csv_response or render(request, template_name, {"report": report, "chart": chart} | context)


@require_permission("read")
def show_situation_report(request: ProjectRequest, project: Project) -> HttpResponseBase:
    """Show the report, with contact details masked by default. With `?csv`, download its counts."""
    period = periods.parse_period(project, request.GET, "24h")
    if "csv" in request.GET and request.GET["csv"] != CHART_ID:
        rows = list(situation_report.iter_table_rows(project, period, _parse_place(request, project)))
        return build_attachment_response(
            stream_csv_with_bom(situation_report.TABLE_HEADER, rows), f"counts-{period.until:%Y-%m-%d}.csv"
        )
    report, can_edit = _build_report(request, project, period), request.permissions.export
    context = {
        "period": period,
        "presets": periods.PRESETS,
        "filters": Filters.from_query(request.GET),
        "classes": ClassSet(project),
        "can_edit": can_edit,
        "issued_report": None,
        "is_stored_masked": False,
        "dropped_quotes": quotes.get_dropped_quotes(project, masked=report.is_masked) if can_edit else [],
        "max_message_length": report_editing.MAX_MESSAGE_LENGTH,
        "idempotency_key": secrets.token_hex(16),
    }
    return _render_report(request, "report/report.html", report, context)


@require_permission("export", "POST")
def add_key_message(request: ProjectRequest, project: Project) -> HttpResponse:
    place = _parse_place(request, project)
    text = request.POST.get("text", "")
    report_editing.add_key_message(project, request.user, text, place.filter_value if place else "")
    return redirect_back(request)


@require_permission("export", "POST")
def change_key_message(request: ProjectRequest, project: Project, message_id: int) -> HttpResponse:
    """Replace the message's text, or delete the message if `remove` is posted."""
    message = get_object_or_404(project.key_messages, id=message_id)
    if "remove" in request.POST:
        report_editing.delete_key_message(message, request.user)
    else:
        report_editing.update_key_message(message, request.user, request.POST.get("text", ""))
    return redirect_back(request)


@require_permission("export", "POST")
def override_quote(request: ProjectRequest, project: Project, group_id: int) -> HttpResponse:
    group = get_object_or_404(project.groups, id=group_id)
    report_editing.set_quote_override(project, request.user, group.id, request.POST.get("kind", ""))
    return redirect_back(request)


@require_permission("export", "POST")
def issue_report(request: ProjectRequest, project: Project) -> HttpResponse:
    """Save the report that the query string selects, and redirect to the saved version."""
    report = _build_report(request, project, periods.parse_period(project, request.GET, "24h"))
    idempotency_key = sanitize_text(request.POST.get("token", ""))[:32]
    issued_report = issued_reports.issue_report(project, request.user, report, idempotency_key)
    url = reverse("issued-report", args=[project.slug, issued_report.id])
    return redirect(url if report.is_masked else f"{url}?contacts=shown")


@require_permission("read")
def list_issued_reports(request: ProjectRequest, project: Project) -> HttpResponse:
    rows = project.issued_reports.select_related("user").defer("content").order_by("-id")
    page = Paginator(rows, ISSUED_REPORTS_PER_PAGE).get_page(request.GET.get("page"))
    return render(request, "report/issued_list.html", {"page": page})


@require_permission("read")
def show_issued_report(request: ProjectRequest, project: Project, report_id: int) -> HttpResponseBase:
    """Show an issued report. If it was issued with contact details, `?contacts=shown` shows them."""
    issued_report = get_object_or_404(project.issued_reports, id=report_id)
    report = issued_reports.load_report(issued_report)
    context = {
        "issued_report": issued_report,
        "is_stored_masked": report.is_masked,
        "can_delete": _can_delete(request, issued_report),
    }
    report = report.mask_contacts() if _should_mask(request) else report
    with timezone.override(report.time_zone):
        return _render_report(request, "report/issued.html", report, context)


def _can_delete(request: ProjectRequest, issued_report: IssuedReport) -> bool:
    permissions = request.permissions
    return permissions.manage or (permissions.export and issued_report.user_id == request.user.id)


@require_permission("export", "POST")
def delete_issued_report(request: ProjectRequest, project: Project, report_id: int) -> HttpResponse:
    issued_report = get_object_or_404(project.issued_reports, id=report_id)
    if not _can_delete(request, issued_report):
        raise ServiceError("Only an administrator, or whoever issued a report, can delete it.")
    issued_reports.delete_issued_report(issued_report, request.user)
    messages.success(request, "The issued report has been deleted.")
    return redirect("issued-reports", project.slug)


project_urls = [
    path("report/", show_situation_report, name="report"),
    path("report/messages/", add_key_message, name="key-message-add"),
    path("report/messages/<int:message_id>/", change_key_message, name="key-message"),
    path("report/quotes/<int:group_id>/", override_quote, name="report-quote"),
    path("report/issue/", issue_report, name="report-issue"),
    path("report/issued/", list_issued_reports, name="issued-reports"),
    path("report/issued/<int:report_id>/", show_issued_report, name="issued-report"),
    path("report/issued/<int:report_id>/delete/", delete_issued_report, name="issued-report-delete"),
]
