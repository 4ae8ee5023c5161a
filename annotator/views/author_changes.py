"""Views that list authors' edits and deletions of marked tweets, and dismiss or erase one."""

from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import path

from annotator.models.projects import Project
from annotator.services.tweets import author_changes
from annotator.views.decorators import ProjectRequest, redirect_back, require_permission

PAGE_SIZE = 50


@require_permission("read")
def list_author_changes(request: ProjectRequest, project: Project) -> HttpResponse:
    changes = project.author_changes.select_related("recipient").order_by("-id")
    page = Paginator(changes, PAGE_SIZE).get_page(request.GET.get("page"))
    return render(request, "tweets/author_changes.html", {"page": page})


@require_permission("read", "POST")
def dismiss_author_change(request: ProjectRequest, project: Project, change_id: int) -> HttpResponse:
    """Dismiss the user's own notice or, with `erase`, delete any notice with the notes that it retains."""
    change = get_object_or_404(project.author_changes, id=change_id)
    if "erase" not in request.POST:
        author_changes.dismiss_change(change, request.user)
    elif request.permissions.manage:
        author_changes.erase_change(change, request.user)
    else:
        raise PermissionDenied
    return redirect_back(request)


project_urls = [
    path("tweets/changes/", list_author_changes, name="author-changes"),
    path("tweets/changes/<int:change_id>/dismiss/", dismiss_author_change, name="author-change-dismiss"),
]
