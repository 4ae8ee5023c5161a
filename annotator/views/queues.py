"""Views that list annotation queues and store the user's script (writing system) filter."""

from typing import NamedTuple

from django.core.exceptions import PermissionDenied
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path

from annotator.forms import desk as forms
from annotator.models.projects import Project
from annotator.models.queues import Queue
from annotator.services.annotation import queues
from annotator.services.labels import leases
from annotator.services.projects.class_set import ClassSet
from annotator.views.decorators import ProjectRequest, redirect_back, require_permission

QUEUE_DESCRIPTIONS = {
    Queue.INFORMATIVE: "The tweets that the model learns most from, class by class. Start here.",
    Queue.SELF_LABELS: "Labels that the run gave itself, whether or not they helped: doubtful ones first.",
    Queue.RECHECKS: "Labelled tweets that nobody has been asked about for some class, such as a new one.",
    Queue.LABEL_ERRORS: "People's labels that the model strongly doubts.",
    Queue.FLAGGED: "Tweets that someone was unsure of, with their notes.",
    Queue.DISAGREEMENTS: "Labels that a second opinion contradicts, for an administrator to settle.",
    Queue.SECOND_OPINIONS: "Other people's tweets, shown without their answers, to measure agreement.",
    Queue.RANDOM: "Shown without a suggestion. They become validation tweets, which keep the figures honest.",
}


class QueueSummary(NamedTuple):
    name: str
    title: str
    description: str
    size: int
    is_capped: bool


def _get_scripts_session_key(project: Project) -> str:
    return f"scripts/{project.id}"


def get_queue_selection(request: ProjectRequest) -> queues.QueueSelection:
    """Return the queue selection in the query string, defaulting to the scripts stored in the session.

    Raises `PermissionDenied` for the disagreements queue unless the user has the manage permission.
    """
    default_scripts = request.session.get(_get_scripts_session_key(request.project), [])
    selection = forms.parse_queue_selection(request.GET, default_scripts)
    if selection.queue == Queue.DISAGREEMENTS and not request.permissions.manage:
        raise PermissionDenied
    return selection


def get_queue_summaries(request: ProjectRequest, scripts: tuple[str, ...]) -> list[QueueSummary]:
    """Return the queues that the user can open, with their sizes under the `scripts` filter."""
    queue_sizes = queues.count_items_by_queue(request.project, request.user, scripts)
    return [
        QueueSummary(
            queue.value,
            queue.label,
            description,
            queue_sizes[queue],
            queue_sizes[queue] == queues.MAX_QUEUE_COUNT,
        )
        for queue, description in QUEUE_DESCRIPTIONS.items()
        if queue != Queue.DISAGREEMENTS or request.permissions.manage
    ]


@require_permission("label")
def list_queues(request: ProjectRequest, project: Project) -> HttpResponse:
    scripts = get_queue_selection(request).scripts
    context = {
        "queues": get_queue_summaries(request, scripts),
        "classes": queues.count_items_by_class(project, ClassSet(project), scripts),
        "scripts": [
            (name, name in scripts)
            for name in dict.fromkeys([*queues.get_project_scripts(project), *scripts])
        ],
    }
    return render(request, "desk/queues.html", context)


@require_permission("label", "POST")
def set_scripts(request: ProjectRequest, project: Project) -> HttpResponse:
    request.session[_get_scripts_session_key(project)] = forms.parse_scripts(request.POST.getlist("script"))
    return redirect_back(request)


@require_permission("label", "POST")
def clear_skips(request: ProjectRequest, project: Project) -> HttpResponse:
    leases.clear_skips(project, request.user)
    return redirect_back(request)


project_urls = [
    path("queues/", list_queues, name="queues"),
    path("queues/scripts/", set_scripts, name="queue-scripts"),
    path("queues/unskip/", clear_skips, name="queue-unskip"),
]
