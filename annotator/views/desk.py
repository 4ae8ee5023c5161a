"""The desk: its page, and the endpoint that executes a command and leases the next tweets."""

import secrets
from typing import Any

import orjson
from django.http import HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, render
from django.urls import path, reverse
from django.views.decorators.cache import never_cache

from annotator.forms import desk as forms
from annotator.models.projects import Project
from annotator.models.queues import Queue
from annotator.services.annotation import desk_requests, serializers
from annotator.services.projects.class_set import ClassSet
from annotator.views.decorators import ProjectRequest, require_permission
from annotator.views.queues import get_queue_selection, get_queue_summaries


# A cached copy of the page would share its screen id, and so its leases.
@require_permission("label")
@never_cache
def show_desk(request: ProjectRequest, project: Project) -> HttpResponse:
    selection, tweet_id = get_queue_selection(request), forms.parse_id_param(request.GET, "tweet")
    tweet_class = get_object_or_404(project.classes, id=selection.class_id) if selection.class_id else None
    initial_items, screen_id = [], secrets.token_hex(16)
    if tweet_id:
        get_object_or_404(project.groups, id=tweet_id)
        initial_items.append(serializers.lease_item_by_id(project, request.user, tweet_id, screen_id))
    client_config = {
        "url": f"{reverse('desk-next', args=[project.slug])}?{request.GET.urlencode()}",
        "home": project.get_absolute_url(),
        "user": request.user.id,
        "screen": screen_id,
        "multiLabel": project.multi_label,
        "first": serializers.serialize_items(project, initial_items),
        **serializers.serialize_class_set(project),
    }
    context = {
        "setup": client_config,
        "choice": selection,
        "tweet_class": tweet_class,
        "title": Queue(selection.queue).label,
    }
    return render(
        request,
        "desk/desk.html",
        context | {"queues": get_queue_summaries(request, selection.scripts), "classes": ClassSet(project)},
    )


@require_permission("label", "POST")
def save_and_lease_next(request: ProjectRequest, project: Project) -> HttpResponse:
    payload = forms.parse_annotation_request(request.body)
    user, selection = request.user, get_queue_selection(request)
    if payload.user_id not in (None, user.id):
        return HttpResponse("Someone else has logged in here.", content_type="text/plain", status=401)
    leased_items, lost_ids, has_conflict = desk_requests.process_request(
        project, user, selection, payload, can_adjudicate=request.permissions.manage
    )
    response_data: dict[str, Any] = {"tweets": serializers.serialize_items(project, leased_items)}
    if lost_ids:
        response_data["lost"] = sorted(lost_ids)
    if has_conflict:
        response_data["conflict"] = True
    if payload.item_count and not leased_items:
        response_data["empty"] = serializers.explain_empty_queue(project, user, selection)
    if payload.class_set_version not in (None, project.class_set_version):
        response_data |= serializers.serialize_class_set(project)
    return HttpResponse(orjson.dumps(response_data), content_type="application/json")


@require_permission("label")
def list_class_examples(request: ProjectRequest, project: Project, class_id: int) -> HttpResponse:
    tweet_class = get_object_or_404(project.classes, id=class_id)
    return JsonResponse({"examples": serializers.get_class_examples(tweet_class.id)})


project_urls = [
    path("desk/", show_desk, name="desk"),
    path("desk/next/", save_and_lease_next, name="desk-next"),
    path("desk/examples/<int:class_id>/", list_class_examples, name="desk-examples"),
]
