"""Views that list, create, edit, merge, archive and restore classes."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path, reverse

from annotator.forms.classes import ClassEditForm, ClassForm
from annotator.forms.errors import capture_form_errors
from annotator.models.projects import ActionKind, Project
from annotator.services.annotation import serializers
from annotator.services.classes import editing, presets, usage
from annotator.services.common.exceptions import ServiceError
from annotator.services.evaluation import onboarding
from annotator.services.operations import undo
from annotator.services.projects.class_set import COLOURS, ClassSet
from annotator.views.decorators import ProjectRequest, require_permission

MAX_RECENT_CHANGES = 5


@require_permission("read")
def list_classes(request: ProjectRequest, project: Project) -> HttpResponse:
    return _render_class_list(request, project, ClassForm())


@require_permission("manage", "POST")
def add_class(request: ProjectRequest, project: Project) -> HttpResponse:
    form = ClassForm(request.POST)
    if form.is_valid():
        with capture_form_errors(form):
            editing.create_class(project, request.user, **form.cleaned_data)
            return _redirect_after_change(project)
    return _render_class_list(request, project, form)


@require_permission("manage", "POST")
def add_preset_classes(request: ProjectRequest, project: Project) -> HttpResponse:
    if not presets.add_preset_classes(project, request.user, request.POST.getlist("ready")):
        raise ServiceError("Tick at least one class that the project does not have yet.")
    return _redirect_after_change(project)


@require_permission("manage", "GET", "POST")
def edit_class(request: ProjectRequest, project: Project, class_id: int) -> HttpResponse:
    tweet_class = get_object_or_404(project.classes, id=class_id, archived=False, merged_into=None)
    classes = ClassSet(project)
    form = ClassEditForm(request.POST or None, tweet_class, classes)
    if form.is_valid():
        with capture_form_errors(form):
            action = editing.update_class(project, request.user, tweet_class, **form.cleaned_data)
            return _redirect_after_change(project) if action else redirect("classes", project.slug)
    context = {
        "class": tweet_class,
        "form": form,
        "colours": COLOURS,
        "other_classes": [other_class for other_class in classes if other_class != tweet_class],
        "usage": usage.get_class_usage(project, tweet_class),
        "examples": serializers.get_class_examples(tweet_class.id),
    }
    return render(request, "classes/edit.html", context)


@require_permission("manage", "GET", "POST")
def merge_classes(request: ProjectRequest, project: Project, class_id: int) -> HttpResponse:
    """Preview (GET) or apply (POST) the merge of `class_id` into the class in the `into` parameter."""
    source = get_object_or_404(project.classes, id=class_id, archived=False, merged_into=None)
    targets_by_id = {
        str(other_class.id): other_class for other_class in ClassSet(project) if other_class != source
    }
    if not (target := targets_by_id.get(request.GET.get("into", ""))):
        raise ServiceError("Choose another class that is in use to merge it into.")
    if request.method == "POST":
        editing.merge_classes(project, request.user, source, target)
        return _redirect_after_change(project)
    context = {
        "source": source,
        "target": target,
        "impact": usage.get_merge_impact(project, source, target),
        "class_examples": [
            (tweet_class, serializers.get_class_examples(tweet_class.id)) for tweet_class in (source, target)
        ],
    }
    return render(request, "classes/merge.html", context)


@require_permission("manage", "POST")
def archive_class(request: ProjectRequest, project: Project, class_id: int) -> HttpResponse:
    tweet_class = get_object_or_404(project.classes, id=class_id)
    editing.archive_class(project, request.user, tweet_class)
    return _redirect_after_change(project)


@require_permission("manage", "POST")
def restore_class(request: ProjectRequest, project: Project, class_id: int) -> HttpResponse:
    tweet_class = get_object_or_404(project.classes, id=class_id)
    editing.restore_class(project, request.user, tweet_class)
    return _redirect_after_change(project)


def _redirect_after_change(project: Project) -> HttpResponse:
    """Redirect to the class list with `?done=1`, which shows the user's last change and its undo button."""
    return redirect(reverse("classes", args=[project.slug], query={"done": 1}))


def _render_class_list(request: ProjectRequest, project: Project, form: ClassForm) -> HttpResponse:
    classes = ClassSet(project)
    positive_counts, is_capped = usage.count_positive_labels(project)
    inactive_classes = [
        tweet_class for tweet_class in classes.by_id.values() if tweet_class.id not in classes.active
    ]
    recent_actions = undo.get_action_page(project, [ActionKind.CLASS])[:MAX_RECENT_CHANGES]
    user_action = next((action for action in recent_actions if action.user == request.user), None)
    has_undo_notice = user_action and "done" in request.GET and not user_action.undone_at
    has_next_step = classes and request.permissions.manage
    context = {
        "last_action": user_action if has_undo_notice else None,
        "rows": [(tweet_class, positive_counts[tweet_class.id]) for tweet_class in classes],
        "is_truncated": is_capped,
        "inactive_classes": [
            (
                tweet_class,
                tweet_class.merged_into_id and classes.by_id[classes.resolve_merged_id(tweet_class.id)],
            )
            for tweet_class in inactive_classes
        ],
        "form": form,
        "presets": presets.get_missing_presets(project),
        "next_step": onboarding.get_next_onboarding_step(project) if has_next_step else None,
        "job": editing.get_unfinished_relabel_job(project),
        "actions": recent_actions,
    }
    return render(request, "classes/list.html", context)


project_urls = [
    path("classes/", list_classes, name="classes"),
    path("classes/add/", add_class, name="class-add"),
    path("classes/ready/", add_preset_classes, name="class-ready"),
    path("classes/<int:class_id>/", edit_class, name="class-edit"),
    path("classes/<int:class_id>/merge/", merge_classes, name="class-merge"),
    path("classes/<int:class_id>/archive/", archive_class, name="class-archive"),
    path("classes/<int:class_id>/restore/", restore_class, name="class-restore"),
]
