"""Views that read the stream by story, and verify or close one."""

from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.defaultfilters import pluralize
from django.urls import path

from annotator.models.projects import Project
from annotator.services.common.exceptions import ServiceError
from annotator.services.common.id_parsing import parse_id
from annotator.services.projects.class_set import ClassSet
from annotator.services.reports import story_pages
from annotator.services.tweets import story_grouping, story_triage, summaries
from annotator.services.tweets.filters import Filters, parse_choice
from annotator.views.decorators import ProjectRequest, redirect_back, require_permission

MEMBERS_PER_PAGE = 50


@require_permission("read")
def list_stories(request: ProjectRequest, project: Project) -> HttpResponse:
    filters = Filters.from_query(request.GET)
    view = parse_choice(request.GET, "view", story_pages.VIEW_CHOICES) or "latest"
    # Read before the page, so that a group that arrives meanwhile is not marked as read unseen.
    newest_group_id = story_pages.get_newest_group_id(project)
    marker = story_pages.get_read_marker(project, request.user)
    context = {
        "page": story_pages.get_story_page(
            project, filters, view, request.GET.get("after", ""), marker.last_group_id if marker else 0
        ),
        "view": view,
        "views": story_pages.VIEW_CHOICES,
        "top_scan_size": story_pages.TOP_SCAN_SIZE,
        "filters": filters,
        "query_string": filters.to_query_string(),
        "classes": ClassSet(project),
        "marker": marker,
        "newest_group_id": newest_group_id,
        "is_grouping": story_grouping.get_grouping_cursor(project) < newest_group_id,
    }
    return render(request, "stories/list.html", context)


@require_permission("read", "POST")
def mark_stories_read(request: ProjectRequest, project: Project) -> HttpResponse:
    story_pages.mark_stories_read(project, request.user, _parse_last_seen_id(request))
    return redirect_back(request)


@require_permission("read")
def show_story(request: ProjectRequest, project: Project, group_id: int) -> HttpResponse:
    """Show the story with the id `group_id`, or redirect to the story that has this group."""
    if not (story := story_pages.get_story_summary(project, group_id)):
        raise Http404
    if story.id != group_id:
        return redirect("story", project.slug, story.id)
    offset = min(parse_id(request.GET.get("offset", "")) or 0, story.group_count)
    member_ids = story_pages.get_member_ids(story.id, offset, MEMBERS_PER_PAGE)
    context = {
        "story": story,
        "urgent_members": summaries.get_tweet_summaries(
            project, story_pages.get_urgent_member_ids(project, story.id)[:MEMBERS_PER_PAGE]
        ),
        "members": summaries.get_tweet_summaries(project, member_ids),
        "next_offset": offset + MEMBERS_PER_PAGE if offset + MEMBERS_PER_PAGE < story.group_count else None,
    }
    return render(request, "stories/story.html", context)


@require_permission("read", "POST")
def update_story(request: ProjectRequest, project: Project, group_id: int) -> HttpResponse:
    """Set the `truth` of the story with the id `group_id`, or its `status`: "closed" or "open"."""
    get_object_or_404(project.groups, id=group_id)
    last_seen_id = _parse_last_seen_id(request)
    if "truth" in request.POST:
        truth = request.POST["truth"]
        count = story_triage.set_story_truth(project, request.user, group_id, truth, last_seen_id)
        message = f"The story is marked {truth or 'unverified'}. {count:,} tweet{pluralize(count)} changed."
    elif parse_choice(request.POST, "status", {"closed": "", "open": ""}) == "closed":
        story_triage.set_story_closed(project, request.user, group_id, last_seen_id)
        message = "The story is closed. It comes back with any new or urgent tweet."
    else:
        story_triage.set_story_closed(project, request.user, group_id, 0)
        message = "The story is open."
    messages.success(request, message)
    return redirect_back(request)


def _parse_last_seen_id(request: ProjectRequest) -> int:
    if not (group_id := parse_id(request.POST.get("seen", ""))):
        raise ServiceError("The form is incomplete. Reload the page and try again.", "seen")
    return group_id


project_urls = [
    path("stories/", list_stories, name="stories"),
    path("stories/read/", mark_stories_read, name="stories-read"),
    path("stories/<int:group_id>/", show_story, name="story"),
    path("stories/<int:group_id>/mark/", update_story, name="story-mark"),
]
