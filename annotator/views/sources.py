"""Views that list, add, change, pause and remove live sources."""

from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path, reverse
from django.views.decorators.cache import never_cache

from annotator.forms.errors import capture_form_errors
from annotator.forms.sources import SourceForm
from annotator.models.projects import Project
from annotator.models.sources import SourceKind
from annotator.services.sources import health, lifecycle
from annotator.views.decorators import ProjectRequest, require_permission


@require_permission("manage", "GET", "POST")
@never_cache
def manage_sources(request: ProjectRequest, project: Project) -> HttpResponse:
    """List the sources. A POST adds one of the `kind` in the query, and shows a webhook's secret once."""
    context: dict[str, object] = {"statuses": health.get_source_statuses(project)}
    if request.htmx:
        return render(request, "sources/list.html#statuses", context)
    if (kind := request.GET.get("kind", SourceKind.MASTODON)) not in SourceKind.values:
        raise Http404
    form = SourceForm(request.POST or None, kind, None, is_superuser=request.user.is_superuser)
    if form.is_valid():
        with capture_form_errors(form):
            source, secret = lifecycle.create_source(project, request.user, kind, **form.cleaned_data)
            if not secret:
                return redirect("sources", project.slug)
            context = {
                "source": source,
                "secret": request.build_absolute_uri(reverse("webhook", args=[secret])),
            }
            return render(request, "sources/webhook.html", context)
    return render(
        request, "sources/list.html", context | {"form": form, "kind": kind, "kinds": SourceKind.choices}
    )


@require_permission("manage", "GET", "POST")
@never_cache
def edit_source(request: ProjectRequest, project: Project, source_id: int) -> HttpResponse:
    source = get_object_or_404(project.live_sources, id=source_id)
    form = SourceForm(request.POST or None, source.kind, source, is_superuser=request.user.is_superuser)
    if form.is_valid():
        with capture_form_errors(form):
            lifecycle.update_source(source, request.user, **form.cleaned_data)
            return redirect("sources", project.slug)
    return render(request, "sources/edit.html", {"source": source, "form": form})


@require_permission("manage", "POST")
def pause_source(request: ProjectRequest, project: Project, source_id: int) -> HttpResponse:
    source = get_object_or_404(project.live_sources, id=source_id)
    lifecycle.set_source_paused(source, request.user, "resume" not in request.POST)
    return redirect("sources", project.slug)


@require_permission("manage", "POST")
def remove_source(request: ProjectRequest, project: Project, source_id: int) -> HttpResponse:
    source = get_object_or_404(project.live_sources, id=source_id)
    lifecycle.delete_source(source, request.user)
    messages.success(request, f"The source {source.name} has been removed. Its tweets stay.")
    return redirect("sources", project.slug)


project_urls = [
    path("sources/", manage_sources, name="sources"),
    path("sources/<int:source_id>/", edit_source, name="source"),
    path("sources/<int:source_id>/pause/", pause_source, name="source-pause"),
    path("sources/<int:source_id>/remove/", remove_source, name="source-remove"),
]
