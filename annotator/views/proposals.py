"""Views that list proposals and start a detection."""

from typing import Any

from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from annotator.forms.proposals import DetectionForm
from annotator.models.projects import Project
from annotator.services.detection import proposals, runs
from annotator.views.decorators import ProjectRequest, require_permission

PAGE_SIZE = 30


@require_permission("manage")
def list_proposals(request: ProjectRequest, project: Project) -> HttpResponse:
    latest_detection, form = runs.get_latest_detection(project), DetectionForm(project)
    resolved_proposals = proposals.get_resolved_proposals(project).select_related(
        "action__user", "tweet_class"
    )
    context: dict[str, Any] = {
        "form": form,
        "last_started_detection": project.detections.select_related("job").order_by("id").last(),
        "latest_detection": latest_detection,
        "latest_settings": runs.describe_detection_settings(latest_detection) if latest_detection else "",
        "alert_proposals": proposals.annotate_example_text(proposals.get_alert_proposals(project)),
        "initial_class_proposals": proposals.annotate_example_text(
            proposals.get_initial_class_proposals(project)
        ),
        "postponed_proposals": proposals.annotate_example_text(proposals.get_postponed_proposals(project)),
        "untriggered_proposals": (),
        "resolved_page": Paginator(resolved_proposals, PAGE_SIZE).get_page(request.GET.get("page")),
    }
    if latest_detection:
        untriggered_proposals = proposals.get_untriggered_proposals(latest_detection)
        context["untriggered_proposals"] = proposals.annotate_example_text(untriggered_proposals)
    return render(request, "proposals/list.html", context)


@require_permission("manage", "POST")
def start_detection(request: ProjectRequest, project: Project) -> HttpResponse:
    settings: dict[str, Any] = {
        name: request.POST[name] for name in DetectionForm.base_fields if name in request.POST
    }
    runs.start_detection(project, request.user, **settings)
    return redirect("proposals", project.slug)


project_urls = [
    path("proposals/", list_proposals, name="proposals"),
    path("proposals/detect/", start_detection, name="detect"),
]
