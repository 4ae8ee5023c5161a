"""Views that show one tweet and update its triage state."""

from django.contrib import messages
from django.forms import model_to_dict
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import path, reverse
from django.utils.html import format_html

from annotator.formats.cells import to_text
from annotator.forms.triage import TriageForm
from annotator.models.projects import Project
from annotator.models.tweets import Group, get_displayed_tweets
from annotator.services.common.exceptions import ServiceError
from annotator.services.common.id_parsing import parse_id
from annotator.services.db.transactions import project_transaction
from annotator.services.indexes import place_mentions, stored_scores
from annotator.services.labels import history
from annotator.services.projects.class_set import ClassSet
from annotator.services.reports import report_editing
from annotator.services.tweets import author_changes, summaries, triage
from annotator.views.decorators import ProjectRequest, redirect_back, require_permission

MAX_DISPLAYED_DUPLICATES = 50
MAX_DISPLAYED_REPEATS = 10
MAX_DISPLAYED_SCORES = 10
MAX_DISPLAYED_VERSIONS = 20


@require_permission("read")
def show_tweet(request: ProjectRequest, project: Project, group_id: int) -> HttpResponse:
    group, classes = get_object_or_404(project.groups, id=group_id), ClassSet(project)
    triage_state = triage.get_triage_states([group_id]).get(group_id)
    prediction = stored_scores.load_scores([group_id], classes).get(group_id)
    ranked_scores = sorted(prediction.scores.items(), key=lambda pair: -pair[1]) if prediction else []
    context = {
        "label_group_id": group.label_group_id,
        "repeats": summaries.get_tweet_summaries(project, _get_same_text_ids(group), classes),
        "notes": triage.get_note_threads([group_id])[group_id],
        "summary": summaries.get_tweet_summaries(project, [group_id], classes)[0],
        "duplicates": [
            (duplicate, [(name, to_text(value)) for name, value in (duplicate.metadata or {}).items()])
            for duplicate in get_displayed_tweets([group_id]).order_by("id")[:MAX_DISPLAYED_DUPLICATES]
        ],
        "versions": author_changes.get_earlier_versions(group)[:MAX_DISPLAYED_VERSIONS],
        "places": place_mentions.get_active_places(project).filter(mentions__group=group),
        "quote_override": report_editing.get_quote_overrides(project).get(group_id),
        "prediction": prediction,
        "scores": [
            (classes.active[class_id], score) for class_id, score in ranked_scores[:MAX_DISPLAYED_SCORES]
        ],
        "triage_state": triage_state,
        "form": TriageForm(
            project, initial=model_to_dict(triage_state, exclude=["note"]) if triage_state else {}
        ),
        "history": history.get_history(project, group),
    }
    return render(request, "tweets/tweet.html", context)


def _get_same_text_ids(group: Group) -> list[int]:
    """Return the ids of the other groups with the text of `group`: the latest repeats, then the original."""
    repeat_ids = Group.objects.filter(original_id=group.label_group_id).values_list("id", flat=True)
    group_ids = [*repeat_ids.order_by("-id")[:MAX_DISPLAYED_REPEATS], group.label_group_id]
    return [id for id in group_ids if id != group.id]


@require_permission("read", "POST")
def update_triage_state(request: ProjectRequest, project: Project, group_id: int) -> HttpResponse:
    """Update the submitted triage fields and leave the others unchanged.

    `take` also claims the tweet. Instead, `delete_note` deletes the note with that id, and `dismiss` records
    that the tweet is not urgent.
    """
    get_object_or_404(project.groups.only("id", "project_id"), id=group_id)
    if note_id := parse_id(request.POST.get("delete_note", "")):
        triage.delete_note(project, request.user, group_id, note_id, can_manage=request.permissions.manage)
        messages.success(request, "The note is deleted.")
        return redirect_back(request)
    if request.POST.get("dismiss"):
        triage.dismiss_suggestion(project, request.user, group_id)
        message = format_html(
            '<a href="{}">The tweet</a> is dismissed. Open it to mark it urgent after all.',
            reverse("tweet", args=[project.slug, group_id]),
        )
        messages.success(request, message)
        return redirect_back(request)
    form = TriageForm(project, request.POST)
    form.full_clean()
    # The note is stored separately, so that it survives a refused change.
    if note := form.cleaned_data.get("note"):
        triage.update_triage_state(project, request.user, group_id, note=note)
    for name, errors in form.errors.items():
        raise ServiceError(f"The {name} was not saved. {errors[0]}", name)
    changes, expected = form.get_changes(), form.get_expected_state()
    changes.pop("note", None)
    with project_transaction(project):
        if request.POST.get("take"):
            state = triage.claim_tweet(project, request.user, group_id, expected)
            expected |= {"status": state.status, "owner": request.user.username}
        triage.update_triage_state(project, request.user, group_id, expected=expected, **changes)
    if request.headers.get("Accept") == "application/json":
        return HttpResponse(status=204)
    assignment_message = "It is with you now, and on your first page until you close it."
    messages.success(request, assignment_message if request.POST.get("take") else "The marks are saved.")
    return redirect_back(request)


project_urls = [
    path("tweets/<int:group_id>/", show_tweet, name="tweet"),
    path("tweets/<int:group_id>/mark/", update_triage_state, name="mark"),
]
