"""Views that list and undo audit log actions."""

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path

from annotator.forms.team import AuditLogFilterForm
from annotator.models.projects import ActionKind, Project
from annotator.services.classes import usage
from annotator.services.common.exceptions import ServiceError
from annotator.services.operations import undo
from annotator.views.decorators import ProjectRequest, redirect_back, require_permission


@require_permission("read")
def show_audit_log(request: ProjectRequest, project: Project) -> HttpResponse:
    """Show one page of actions. Label actions are excluded unless the `kind` parameter selects them."""
    form = AuditLogFilterForm(request.GET)
    if not form.is_valid():
        raise ServiceError("The address names a person or a page of the log that cannot exist.")
    filters, kinds = form.cleaned_data, undo.get_action_kinds(project)
    if filters["kind"] == "all":
        selected_kinds = kinds
    elif filters["kind"]:
        selected_kinds = [filters["kind"]]
    else:
        selected_kinds = [kind for kind in kinds if kind != ActionKind.LABEL]
    actions = undo.get_action_page(
        project, selected_kinds, user_id=filters["person"], before_id=filters["before"]
    )
    context = {
        "actions": actions[: undo.PAGE_SIZE],
        "next_before_id": actions[undo.PAGE_SIZE - 1].id if len(actions) > undo.PAGE_SIZE else None,
        "kinds": kinds,
        "members": project.members.select_related("user").order_by("user__username"),
        "filters": filters,
    }
    return render(request, "team/audit_log.html", context)


@require_permission("label", "GET", "POST")
def undo_action(request: ProjectRequest, project: Project, action_id: int) -> HttpResponse:
    """Undo the action (POST). An import or a classes file first gets a confirmation page (GET)."""
    action = get_object_or_404(project.actions, id=action_id)
    if not undo.has_undo_permission(action, request.user, request.permissions):
        raise PermissionDenied
    if action.kind == ActionKind.IMPORT:
        return redirect("import-undo", project.slug, get_object_or_404(project.imports, action=action).id)
    imported_classes = undo.get_imported_classes(action)
    if imported_classes and not action.undone_at and "sure" not in request.POST:
        positive_counts, is_truncated = usage.count_positive_labels(project)
        context = {
            "action": action,
            "rows": [(tweet_class, positive_counts[tweet_class.id]) for tweet_class in imported_classes],
            "is_truncated": is_truncated,
        }
        return render(request, "classes/undo_file.html", context)
    if request.method == "GET":
        return redirect("log", project.slug)
    if undo.undo_action(project, action, request.user):
        messages.success(request, f"Undone: {action.summary}.")
    else:
        messages.info(request, f"That had been undone already: {action.summary}.")
    return redirect("classes", project.slug) if imported_classes else redirect_back(request)


project_urls = [
    path("log/", show_audit_log, name="log"),
    path("log/<int:action_id>/undo/", undo_action, name="log-undo"),
]
