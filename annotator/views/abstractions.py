"""Views that compare abstractions on the labelled tweets and edit word lists (custom abstractions)."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path

from annotator.forms.errors import capture_form_errors
from annotator.forms.proposals import WordListForm
from annotator.models.projects import ActionKind, Project
from annotator.services.detection import abstraction_views, word_lists
from annotator.services.projects.class_set import ClassSet
from annotator.views.decorators import ProjectRequest, require_permission


@require_permission("manage", "GET", "POST")
def show_abstractions(request: ProjectRequest, project: Project) -> HttpResponse:
    """Show the cached comparison. Enqueue its computation on POST, or if no result is cached."""
    if request.method == "POST":
        abstraction_views.compute_abstraction_views.enqueue_unique(project)
        return redirect("abstractions", project.slug)
    classes = ClassSet(project)
    comparison = abstraction_views.load_cached_views(project)
    job = abstraction_views.get_unfinished_views_job(project)
    if classes and project.labelled_count and not comparison and not job:
        job = abstraction_views.compute_abstraction_views.enqueue_unique(project)
    context: dict[str, Any] = {"cached_views": comparison, "job": job, "covered_views": ()}
    if comparison:
        columns = [view for view in comparison.views if any(view["terms"])]
        context |= {
            "covered_views": [view for view in comparison.views if view["coverage"]],
            "unused_titles": [view["title"] for view in comparison.views if not view["coverage"]],
            "columns": columns,
            "rows": [
                (tweet_class, [view["terms"][class_index] for view in columns])
                for class_index, tweet_class in enumerate(classes)
            ],
        }
    return render(request, "proposals/abstractions.html", context)


@require_permission("manage", "GET", "POST")
def edit_word_lists(request: ProjectRequest, project: Project, list_id: int | None = None) -> HttpResponse:
    """List the word lists, with a form that edits `list_id` or, if it is None, creates a list."""
    word_list = get_object_or_404(project.word_lists, id=list_id) if list_id else None
    initial = {"name": word_list.name, "words": ", ".join(word_list.words)} if word_list else None
    form = WordListForm(request.POST or None, initial=initial)
    if form.is_valid():
        with capture_form_errors(form):
            word_lists.save_word_list(
                project, request.user, form.cleaned_data["name"], form.cleaned_data["words"], word_list
            )
            return redirect("word-lists", project.slug)
    last_action = project.actions.filter(kind=ActionKind.WORD_LIST).order_by("id").last()
    is_undoable_removal = last_action and "words" in last_action.detail and not last_action.undone_at
    removal = last_action if is_undoable_removal else None
    context = {
        "form": form,
        "edited_list": word_list,
        "word_lists": project.word_lists.all(),
        "removal": removal,
    }
    return render(request, "proposals/word_lists.html", context)


@require_permission("manage", "POST")
def remove_word_list(request: ProjectRequest, project: Project, list_id: int) -> HttpResponse:
    if word_list := project.word_lists.filter(id=list_id).first():
        word_lists.delete_word_list(project, request.user, word_list)
    return redirect("word-lists", project.slug)


@require_permission("manage", "POST")
def undo_word_list_removal(request: ProjectRequest, project: Project, action_id: int) -> HttpResponse:
    action = get_object_or_404(project.actions, id=action_id)
    word_lists.undo_word_list_deletion(project, action, request.user)
    return redirect("word-lists", project.slug)


project_urls = [
    path("proposals/abstractions/", show_abstractions, name="abstractions"),
    path("proposals/word-lists/", edit_word_lists, name="word-lists"),
    path("proposals/word-lists/<int:list_id>/", edit_word_lists, name="word-list"),
    path("proposals/word-lists/<int:list_id>/remove/", remove_word_list, name="word-list-remove"),
    path(
        "proposals/word-lists/removals/<int:action_id>/undo/", undo_word_list_removal, name="word-list-undo"
    ),
]
