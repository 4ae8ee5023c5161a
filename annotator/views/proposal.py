"""Views that review one proposal and record or undo its verdict."""

from typing import Any

from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path

from annotator.forms.errors import capture_form_errors
from annotator.forms.proposals import TweetSelectionForm, VerdictForm
from annotator.models.projects import ActionKind, Project
from annotator.models.proposals import Proposal
from annotator.services.detection import proposals, reranking, resolution, runs
from annotator.services.detection.reranking import ReviewState
from annotator.services.projects.class_set import ClassSet
from annotator.services.tweets import summaries
from annotator.views.charts import base
from annotator.views.decorators import ProjectRequest, redirect_back, require_permission


@require_permission("manage", "GET", "POST")
def show_proposal(request: ProjectRequest, project: Project, proposal_id: int) -> HttpResponseBase:
    """Show the proposal with its evidence (GET), or resolve it with the submitted verdict (POST)."""
    related_fields = ("detection", "action__user", "tweet_class")
    proposal = get_object_or_404(project.proposals.select_related(*related_fields), id=proposal_id)
    classes = ClassSet(project)
    nearest_classes = classes.resolve_active_classes(
        [proposal.nearest_class_id] if proposal.nearest_class_id else []
    )
    if request.method == "POST":
        selection = TweetSelectionForm(request.POST).get_selection(project)
        form = VerdictForm(classes, request.POST)
        if form.is_valid():
            with capture_form_errors(form):
                resolution.resolve_proposal(
                    project, request.user, proposal, group_ids=selection.selected_ids, **form.cleaned_data
                )
                return redirect("proposal", project.slug, proposal.id)
    else:
        initial = {"name": proposal.name, "description": proposal.description}
        form = VerdictForm(
            classes, initial=initial | {"class_id": nearest_classes[0].id if nearest_classes else None}
        )
        if review_value := request.GET.get("review"):
            selection = TweetSelectionForm.from_query_value(review_value).get_selection(project)
        else:
            selection = reranking.create_review_state(proposal)
    if proposal.action and proposal.decided:
        selection = ReviewState(proposal.action.detail["labelled"] or selection.displayed_ids, ())

    time_charts = _build_time_charts(project, proposal)
    context = _get_selection_context(project, classes, proposal, selection) | {
        "form": form,
        "new_ids": (),
        "chart": time_charts[0] if time_charts else None,
        "nearest_class": nearest_classes[0] if nearest_classes else None,
        "contrast_summaries": summaries.get_tweet_summaries(project, proposal.contrast_ids, classes),
        "next_proposal": proposals.get_pending_proposals(project).exclude(id=proposal.id).first(),
        "run": resolution.get_retraining_run(proposal),
        "detection_settings": runs.describe_detection_settings(proposal.detection),
        "termless_titles": [title for title, terms in proposal.terms_by_abstraction if not terms],
    }
    return base.get_csv_response(request, time_charts) or render(request, "proposals/proposal.html", context)


def _get_selection_context(
    project: Project, classes: ClassSet, proposal: Proposal, selection: ReviewState
) -> dict[str, Any]:
    return {
        "proposal": proposal,
        "review_state": selection,
        "classes": classes,
        "summaries": summaries.get_tweet_summaries(project, selection.displayed_ids, classes),
        "has_labels": project.labels.filter(group_id__among=selection.displayed_ids).exists(),
        "remaining_count": proposal.ranked.exclude(group_id__among=selection.displayed_ids).count(),
    }


def _build_time_charts(project: Project, proposal: Proposal) -> list[base.Chart]:
    if not (histogram := reranking.get_proposal_time_series(project, proposal)):
        return []
    chart = base.Chart(
        id="volume",
        title="When they were posted",
        x_title="From",
        y_title="Tweets",
        series=[base.Series("Tweets", histogram.bucket_starts, histogram.counts, kind="bars")],
        note=f"Its {sum(histogram.counts):,} likeliest dated tweets. A bar for each {histogram.bucket_name}.",
        legend=False,
        height=200,
    )
    return [chart]


@require_permission("manage", "POST")
def update_proposal_tweets(request: ProjectRequest, project: Project, proposal_id: int) -> HttpResponse:
    """Return the tweet selection fragment, extended if `more` is posted and otherwise re-ranked."""
    proposal = get_object_or_404(project.proposals, id=proposal_id)
    previous_selection = TweetSelectionForm(request.POST).get_selection(project)
    update_selection = reranking.append_next_tweets if "more" in request.POST else reranking.rerank_tweets
    selection = update_selection(project, proposal, previous_selection)
    context = _get_selection_context(project, ClassSet(project), proposal, selection)
    context |= {
        "new_ids": set(selection.displayed_ids) - set(previous_selection.displayed_ids),
        "overwrite": "overwrite" in request.POST,
    }
    return render(request, "proposals/proposal.html#tweet_selection", context)


@require_permission("manage", "POST")
def undo_verdict(request: ProjectRequest, project: Project, action_id: int) -> HttpResponse:
    action = get_object_or_404(project.actions, id=action_id, kind=ActionKind.VERDICT)
    resolution.undo_verdict(project, action, request.user)
    return redirect_back(request)


project_urls = [
    path("proposals/<int:proposal_id>/", show_proposal, name="proposal"),
    path("proposals/<int:proposal_id>/tweets/", update_proposal_tweets, name="proposal-tweets"),
    path("proposals/verdicts/<int:action_id>/undo/", undo_verdict, name="verdict-undo"),
]
