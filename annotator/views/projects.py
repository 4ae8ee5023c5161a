"""Views for the project list, project creation and a project's overview."""

from typing import Any

from django.contrib.auth.decorators import login_required
from django.core.exceptions import PermissionDenied
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from annotator.forms.errors import capture_form_errors
from annotator.forms.projects import ProjectForm
from annotator.models.projects import Project
from annotator.models.queues import Queue
from annotator.services.annotation import queues
from annotator.services.classes import presets
from annotator.services.common.id_parsing import parse_id
from annotator.services.detection import proposals
from annotator.services.evaluation import onboarding, recommendations
from annotator.services.jobs import workers
from annotator.services.projects import lifecycle, permissions
from annotator.services.projects.class_set import ClassSet
from annotator.services.sources import health
from annotator.services.training import runs
from annotator.services.tweets import author_changes, summaries, triage, urgency
from annotator.views.decorators import ProjectRequest, require_permission

MAX_DISPLAYED_TWEETS = 20
MAX_DISPLAYED_SUGGESTIONS = 6
MAX_DISPLAYED_PROPOSALS = 3
MAX_DISPLAYED_RECOMMENDATIONS = 3
REVIEW_QUEUES = (Queue.SELF_LABELS, Queue.RECHECKS, Queue.LABEL_ERRORS, Queue.FLAGGED)


@login_required
def list_projects(request: ProjectRequest) -> HttpResponse:
    context = {
        "projects": permissions.get_accessible_projects(request.user).order_by("-id"),
        "can_create": permissions.can_create_projects(request.user),
    }
    return render(request, "projects/list.html", context)


@login_required
def create_project(request: ProjectRequest) -> HttpResponse:
    if not permissions.can_create_projects(request.user):
        raise PermissionDenied
    form = ProjectForm(request.POST or None)
    if form.is_valid():
        with capture_form_errors(form):
            add_presets = form.cleaned_data.pop("ready_classes")
            project = lifecycle.create_project(user=request.user, **form.cleaned_data)
            if add_presets:
                presets.add_preset_classes(project, request.user)
            return redirect(project)
    return render(request, "projects/new.html", {"form": form})


@require_permission("read")
def show_overview(request: ProjectRequest, project: Project) -> HttpResponse:
    """Show urgent tweets, alerts and jobs, then the dashboard, or onboarding if there is no live model."""
    classes = ClassSet(project)
    if request.htmx and "seen" in request.GET:
        return _refresh_triage_lists(request, project, classes)
    can_manage = request.permissions.manage
    context: dict[str, Any] = {
        "classes": classes,
        "jobs": onboarding.get_visible_jobs(project),
        "is_stalled": not workers.get_live_workers().exists(),
        **_build_triage_context(request, project, classes),
        "proposals": proposals.get_alert_proposals(project)[:MAX_DISPLAYED_PROPOSALS] if can_manage else (),
        "onboarding_steps": (),
        "is_only_member": can_manage and project.members.count() < 2,
    }
    if project.live_model_id:
        project_recommendations = recommendations.get_project_recommendations(project)
        context |= {
            "queue_counts": _count_review_queues(request, project),
            "max_queue_count": queues.MAX_QUEUE_COUNT,
            "low_label_warning": onboarding.get_low_label_warning(project, classes),
            "recommendations": project_recommendations[:MAX_DISPLAYED_RECOMMENDATIONS],
        }
    else:
        steps = onboarding.get_onboarding_steps(project, classes)
        context |= {
            "onboarding_steps": [(step, getattr(request.permissions, step.permission)) for step in steps],
            "next_step": onboarding.get_next_onboarding_step(project),
            "active_run": runs.get_active_run(project),
        }
    return render(request, "projects/overview.html", context)


def _build_triage_context(request: ProjectRequest, project: Project, classes: ClassSet) -> dict[str, Any]:
    """Return the alerts, the urgent, suggested and owned tweets, and a token that changes when they do."""
    revision = triage.get_triage_revision(project)
    urgent_ids = triage.get_unclaimed_urgent_ids(project)
    owned_ids = triage.get_owned_group_ids(project, request.user)
    pinned_id = parse_id(request.GET.get("pinned", ""))
    suggested_ids = urgency.get_suggested_ids(project, MAX_DISPLAYED_SUGGESTIONS, pinned_id)
    source_alerts = health.get_source_alerts(project)
    unread_changes = author_changes.get_unread_changes(project, request.user)[:MAX_DISPLAYED_TWEETS]
    alert_token = "".join(f"-{alert.source.id}{alert.severity}" for alert in source_alerts)
    alert_token += "".join(f"-{id}" for id in suggested_ids)
    return {
        "source_alerts": source_alerts,
        "author_changes": unread_changes.select_related("recipient"),
        # Deleting a tweet changes a count but not the revision.
        "triage_token": f"{revision}-{len(urgent_ids)}-{len(owned_ids)}{alert_token}",
        "urgent_count": len(urgent_ids),
        "urgent_summaries": summaries.get_tweet_summaries(
            project, urgent_ids[:MAX_DISPLAYED_TWEETS], classes
        ),
        "suggested_summaries": summaries.get_tweet_summaries(project, suggested_ids, classes),
        "owned_count": len(owned_ids),
        "owned_summaries": summaries.get_tweet_summaries(project, owned_ids[:MAX_DISPLAYED_TWEETS], classes),
    }


def _refresh_triage_lists(request: ProjectRequest, project: Project, classes: ClassSet) -> HttpResponse:
    """Return the triage lists for an htmx poll, or 204 if its `seen` parameter is the current token."""
    context = _build_triage_context(request, project, classes)
    if request.GET["seen"] == context["triage_token"]:
        return HttpResponse(status=204)
    return render(request, "projects/triage_lists.html", context)


def _count_review_queues(request: ProjectRequest, project: Project) -> list[tuple[Queue, int]]:
    """Return each non-empty review queue that the user can open, with its size."""
    if not request.permissions.label:
        return []
    available_queues = (*REVIEW_QUEUES, Queue.DISAGREEMENTS) if request.permissions.manage else REVIEW_QUEUES
    return [
        (queue, item_count)
        for queue in available_queues
        if (item_count := queues.count_queue_items(project, request.user, queues.QueueSelection(queue)))
    ]


site_urls = [path("", list_projects, name="projects"), path("new/", create_project, name="project-new")]
project_urls = [path("", show_overview, name="overview")]
