"""Views that list, add and remove a project's muted authors and hashtags."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from annotator.formats.cells import sanitize_text
from annotator.models.projects import Project
from annotator.services.tweets import muting
from annotator.views.decorators import ProjectRequest, require_permission


@require_permission("read")
def list_mutes(request: ProjectRequest, project: Project) -> HttpResponse:
    context = {"mutes": muting.count_muted_groups(project), "max_count": muting.MAX_COUNTED_GROUPS}
    return render(request, "stories/mutes.html", context)


@require_permission("export", "POST")
def add_mute(request: ProjectRequest, project: Project) -> HttpResponse:
    mute = muting.add_mute(project, request.user, request.POST.get("term", ""))
    messages.success(request, f"{mute.term} is muted for everyone in the project.")
    return redirect("mutes", project.slug)


@require_permission("export", "POST")
def remove_mute(request: ProjectRequest, project: Project) -> HttpResponse:
    muting.remove_mute(project, request.user, sanitize_text(request.POST.get("term", "")))
    messages.success(request, "It is no longer muted.")
    return redirect("mutes", project.slug)


project_urls = [
    path("muted/", list_mutes, name="mutes"),
    path("muted/add/", add_mute, name="mute-add"),
    path("muted/remove/", remove_mute, name="mute-remove"),
]
