"""Views for bulk labelling, in the grid or over search results."""

import secrets
from typing import Any

from django.http import HttpResponse, JsonResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path, reverse
from django.views.decorators.cache import never_cache

from annotator.forms import desk as forms
from annotator.models.classes import TweetClass
from annotator.models.projects import Action, ActionKind, Project
from annotator.models.queues import Queue
from annotator.services.annotation import bulk_labelling, queues, serializers
from annotator.services.common.exceptions import ServiceError
from annotator.services.projects.class_set import ClassSet
from annotator.services.tweets import summaries
from annotator.services.tweets.filters import Filters
from annotator.views.decorators import ProjectRequest, require_permission
from annotator.views.queues import get_queue_selection

PREVIEW_SIZE = 10
CLOSEST_COUNT_CHOICES = (5, 10, 20, 50, 100, 200)


def _get_class_param(request: ProjectRequest, classes: ClassSet, param_name: str) -> TweetClass | None:
    """Return the active class whose id is in `param_name`, following merges, or None if it is absent."""
    if (class_id := forms.parse_id_param(request.GET, param_name)) is None:
        return None
    if class_id not in classes.by_id or not (active_classes := classes.resolve_active_classes([class_id])):
        raise ServiceError(f"This project has no class in use with the id {class_id}.", param_name)
    return active_classes[0]


def _get_action_param(request: ProjectRequest, param_name: str) -> Action | None:
    """Return the user's bulk label action whose id is in `param_name`, or None."""
    user_actions = request.project.actions.filter(
        user=request.user, kind=ActionKind.LABEL, detail__has_key="together"
    )
    return user_actions.filter(id=forms.parse_id_param(request.GET, param_name) or 0).first()


def _build_url(request: ProjectRequest, url_name: str, **params: int) -> str:
    """Return the URL of `url_name` with the current query string, minus `done` and `again`, plus `params`."""
    query = request.GET.copy()
    for stale_key in ("done", "again"):
        query.pop(stale_key, None)
    query.update({key: str(value) for key, value in params.items()})
    return f"{reverse(url_name, args=[request.project.slug])}?{query.urlencode()}"


# A cached copy of the page would share its screen id, and so its leases and its idempotency key.
@require_permission("label")
@never_cache
def show_grid(request: ProjectRequest, project: Project) -> HttpResponse:
    """Lease and show a batch of tweets to label for the class in the `class` parameter.

    `like` selects tweets similar to a reference tweet, and `again` those of an undone action.
    """
    classes, user, scripts = ClassSet(project), request.user, get_queue_selection(request).scripts
    tweet_class = _get_class_param(request, classes, "class")
    reference_id = forms.parse_id_param(request.GET, "like")
    reference_group = get_object_or_404(project.groups, id=reference_id) if reference_id else None
    class_queues = queues.count_items_by_class(project, classes, scripts)
    if not tweet_class and (default_class := _get_default_class(project, reference_id, class_queues)):
        return redirect(_build_url(request, "grid", **{"class": default_class.id}))
    context: dict[str, Any] = {
        "classes": class_queues,
        "tweet_class": tweet_class,
        "reference_group": reference_group,
    }
    if tweet_class:
        undone_action, screen_id = _get_action_param(request, "again"), secrets.token_hex(16)
        tiles = (
            bulk_labelling.lease_undone_items(project, user, undone_action, screen_id)
            if undone_action
            else []
        )
        if not tiles and reference_group:
            tiles = bulk_labelling.lease_similar_items(project, user, reference_group, scripts, screen_id)
        elif not tiles:
            tiles = bulk_labelling.lease_class_items(project, user, tweet_class, scripts, screen_id)
        if not tiles and not reference_group:
            context["empty_state"] = serializers.explain_empty_queue(
                project, user, queues.QueueSelection(Queue.ONE_CLASS, tweet_class.id, scripts)
            )
        context |= {
            "tiles": tiles,
            "setup": {"url": reverse("desk-next", args=[project.slug]), "screen": screen_id, "user": user.id},
            "last_action": _get_action_param(request, "done"),
        }
    return render(request, "desk/grid.html", context)


def _get_default_class(
    project: Project, reference_id: int | None, class_queues: list[queues.ClassQueueCounts]
) -> TweetClass | None:
    """Return the reference tweet's first class, or without a reference the class with most self-labels."""
    if reference_id:
        badges = summaries.get_tweet_summaries(project, [reference_id])[0].badges
        return badges[0].tweet_class if badges else None
    if not class_queues:
        return None
    return max(class_queues, key=lambda class_queue: class_queue.self_label_count).tweet_class


@require_permission("label", "POST")
def confirm_grid(request: ProjectRequest, project: Project) -> HttpResponse:
    data = forms.GridForm(request.POST).get_validated_data()
    if not (tweet_class := _get_class_param(request, ClassSet(project), "class")):
        raise ServiceError("Choose a class first.", "class")
    positive_ids, skipped_ids = set(data["yes"]), set(data["skipped"])
    action = bulk_labelling.confirm_grid(
        project,
        request.user,
        tweet_class,
        {group_id: group_id in positive_ids for group_id in data["tweets"] if group_id not in skipped_ids},
        suggested_group_ids=data["suggested"] if data["machine"] else None,
        skipped_group_ids=skipped_ids,
        idempotency_key=data["token"],
    )
    next_url = _build_url(request, "grid", done=action.id) if action else _build_url(request, "grid")
    if request.headers.get("Accept") == "application/json":
        return JsonResponse({"next": next_url})
    return redirect(next_url)


@require_permission("label", "POST")
def undo_bulk_labels(request: ProjectRequest, project: Project, action_id: int) -> HttpResponse:
    bulk_labelling.undo_bulk_action(project, request.user, get_object_or_404(project.actions, id=action_id))
    return redirect(_build_url(request, "label-many" if "label" in request.GET else "grid", again=action_id))


@require_permission("label", "GET", "POST")
def label_search_results(request: ProjectRequest, project: Project) -> HttpResponse:
    """Preview or apply one label for all search results.

    The query string holds the filters, the class and the answer. Only a POST with `tweets` applies the label.
    """
    classes, filters = ClassSet(project), Filters.from_query(request.GET)
    tweet_class = _get_class_param(request, classes, "label")
    is_positive, overwrite = request.GET.get("answer") != "no", "overwrite" in request.GET
    if tweet_class and "tweets" in request.POST:
        data = forms.BulkLabelForm(request.POST).get_validated_data()
        action = bulk_labelling.apply_bulk_label(
            project,
            request.user,
            tweet_class,
            data["tweets"],
            is_positive=is_positive,
            overwrite=overwrite,
            idempotency_key=data["token"],
        )
        return redirect(_build_url(request, "label-many", done=action.id))
    closest_count = forms.parse_closest_count(request.GET)
    preview = bulk_labelling.preview_bulk_label(
        project, filters, tweet_class, overwrite=overwrite, closest_count=closest_count
    )
    stride = len(preview.group_ids) // PREVIEW_SIZE or 1
    # Every result of a semantic search is listed, so that the user can choose where the list ends.
    listed_ids = preview.group_ids if filters.mode else preview.group_ids[::stride][:PREVIEW_SIZE]
    listed_summaries = summaries.get_tweet_summaries(project, listed_ids, classes)
    context = {
        "query_string": filters.to_query_string(),
        "search_fields": QueryDict(filters.to_query_string()).lists(),
        "filters": filters,
        "classes": classes,
        "tweet_class": tweet_class,
        "is_positive": is_positive,
        "overwrite": overwrite,
        "preview": preview,
        "group_ids": ",".join(map(str, preview.group_ids)),
        "results": [(summary, preview.ranks.get(summary.id)) for summary in listed_summaries],
        "closest_count": closest_count,
        "closest_count_choices": sorted({*CLOSEST_COUNT_CHOICES, closest_count}),
        "idempotency_key": secrets.token_hex(16),
        "last_action": _get_action_param(request, "done"),
        "undone_action": _get_action_param(request, "again"),
    }
    return render(request, "desk/bulk_label.html", context)


project_urls = [
    path("grid/", show_grid, name="grid"),
    path("grid/confirm/", confirm_grid, name="grid-confirm"),
    path("grid/undo/<int:action_id>/", undo_bulk_labels, name="grid-undo"),
    path("tweets/label/", label_search_results, name="label-many"),
]
