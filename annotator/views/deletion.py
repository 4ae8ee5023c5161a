"""Views that permanently delete a tweet or a project."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path

from annotator.models.projects import Project
from annotator.services.operations import deletion
from annotator.views.decorators import ProjectRequest, require_permission


@require_permission("manage", "GET", "POST")
def delete_tweet(request: ProjectRequest, project: Project, group_id: int) -> HttpResponse:
    """Delete the tweet after a confirmation page, because deletion cannot be undone."""
    group = get_object_or_404(project.groups, id=group_id)
    if "sure" not in request.POST:
        return render(request, "deletion/tweet.html", {"group": group})
    messages.success(request, "The tweet has been deleted.")
    if deletion.delete_tweet(project, group, request.user):
        messages.warning(request, "The live model held its text, and went with it. Start a new run.")
    return redirect("tweets", project.slug)


@require_permission("manage", "GET", "POST")
def delete_project(request: ProjectRequest, project: Project) -> HttpResponse:
    if request.method == "GET":
        return render(request, "deletion/project.html")
    name = project.name
    deletion.delete_project(project, request.POST.get("name", ""))
    messages.success(request, f"{name} has been deleted.")
    return redirect("projects")


project_urls = [
    path("tweets/<int:group_id>/delete/", delete_tweet, name="tweet-delete"),
    path("settings/delete/", delete_project, name="project-delete"),
]
