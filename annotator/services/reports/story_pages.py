"""The stream read by story, and each user's position in it."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from django.contrib.auth.models import User
from django.db.models import Q

from annotator.models.projects import Project
from annotator.models.stories import StoryMember, StoryReadMarker
from annotator.models.tweets import Group
from annotator.services.db.transactions import project_transaction
from annotator.services.reports import stories
from annotator.services.tweets import queries, story_triage, summaries
from annotator.services.tweets.filters import Filters
from annotator.services.tweets.summaries import TweetSummary

VIEW_CHOICES = {
    "latest": "Latest",
    "new": "New since I last looked",
    "top": "Most reported",
    "closed": "Closed",
}
PAGE_SIZE = 30
# The number of groups from which one page is built, and of earlier ones that are tested for a repeated story.
SCAN_SIZE, TOP_SCAN_SIZE = 1000, 5000


@dataclass(frozen=True)
class StorySummary:
    id: int
    # The member that represents it.
    tweet: TweetSummary
    group_count: int
    author_count: int
    first_seen: datetime
    last_seen: datetime
    last_group_id: int
    truth: str
    # Closed, and without a later member. It is listed as open all the same while `urgent_count` is not 0.
    is_closed: bool
    is_reopened: bool
    urgent_count: int
    # True if its group awaits grouping, so that it has no `Story` row.
    is_pending: bool


class StoryPage(NamedTuple):
    stories: list[StorySummary]
    # Empty on the last page.
    next_cursor: str


def get_read_marker(project: Project, user: User) -> StoryReadMarker | None:
    return project.story_read_markers.filter(user=user).first()


def get_newest_group_id(project: Project) -> int:
    return project.groups.order_by("-id").values_list("id", flat=True).first() or 0


def mark_stories_read(project: Project, user: User, last_seen_group_id: int) -> None:
    """Record that `user` has read the groups up to `last_seen_group_id`. The marker never moves back."""
    with project_transaction(project):
        marker = get_read_marker(project, user) or StoryReadMarker(
            project=project, user=user, last_group_id=0
        )
        marker.last_group_id = max(
            marker.last_group_id, min(last_seen_group_id, get_newest_group_id(project))
        )
        marker.save()


def get_story_page(
    project: Project, filters: Filters, view: str, cursor: str = "", read_group_id: int = 0
) -> StoryPage:
    """Return the stories of the groups that match `filters`, for a key `view` of `VIEW_CHOICES`.

    A story is represented by its newest matching group. The view "new" has the groups after `read_group_id`,
    in order of arrival. The view "top" is one page, ranked by matches among the `TOP_SCAN_SIZE` newest.
    """
    if view == "new":
        groups = project.groups.filter(id__gt=read_group_id).order_by("-id")
        if cursor:
            groups = groups.filter(id__lt=queries.parse_time_cursor(cursor)[1])
        scanned_ids = list(groups.values_list("id", flat=True)[:SCAN_SIZE])
        matching_ids = queries.filter_matching_ids(project, filters, scanned_ids)
    else:
        scanned_ids = queries.get_newest_ids(
            project, filters, cursor, TOP_SCAN_SIZE if view == "top" else SCAN_SIZE
        )
        matching_ids = set(scanned_ids)
    members = StoryMember.objects.filter(group_id__among=matching_ids)
    stored_story_ids = dict(members.values_list("group_id", "story_id"))
    story_ids = {id: stored_story_ids.get(id, id) for id in scanned_ids if id in matching_ids}
    group_ids = {story_id: id for id, story_id in reversed(story_ids.items())}

    urgent_counts = _count_urgent_members(project)
    closed_ids = stories.filter_closed_ids(group_ids)
    listed_ids = set(
        closed_ids if view == "closed" else group_ids.keys() - (closed_ids - urgent_counts.keys())
    )
    if cursor:
        earlier_members = _build_earlier_filter(cursor, view)
        listed_ids -= _find_repeated_stories(project, filters, listed_ids, earlier_members)
    match_counts = Counter(id for id in story_ids.values() if id in listed_ids)
    page_ids = [id for id, _ in match_counts.most_common()] if view == "top" else list(match_counts)

    last_id = group_ids[page_ids[PAGE_SIZE - 1]] if len(page_ids) > PAGE_SIZE else None
    if not last_id and len(scanned_ids) == SCAN_SIZE:
        last_id = scanned_ids[-1]
    last_group = Group.objects.filter(id=last_id).first() if last_id and view != "top" else None
    return StoryPage(
        _summarize_stories(project, {id: group_ids[id] for id in page_ids[:PAGE_SIZE]}, urgent_counts),
        queries.format_cursor(last_group.posted_at, last_group.id) if last_group else "",
    )


def get_story_summary(project: Project, story_id: int) -> StorySummary | None:
    """Return the story `story_id`, or that of the group with this id, represented by its earliest member."""
    story_id = (
        StoryMember.objects.filter(group_id=story_id).values_list("story_id", flat=True).first() or story_id
    )
    members = StoryMember.objects.filter(story_id=story_id).order_by("posted_at", "group_id")
    group_id = members.values_list("group_id", flat=True).first() or story_id
    return next(iter(_summarize_stories(project, {story_id: group_id}, _count_urgent_members(project))), None)


def get_member_ids(story_id: int, offset: int, limit: int) -> list[int]:
    """Return the ids of up to `limit` groups of the story, newest first from `offset`."""
    members = StoryMember.objects.filter(story_id=story_id).order_by("-posted_at", "-group_id")
    return list(members.values_list("group_id", flat=True)[offset : offset + limit])


def get_urgent_member_ids(project: Project, story_id: int) -> list[int]:
    states = story_triage.get_open_urgent_states(project).filter(group__story_member__story_id=story_id)
    return list(states.order_by("group_id").values_list("group_id", flat=True))


def _count_urgent_members(project: Project) -> Counter[int]:
    rows = story_triage.get_open_urgent_states(project).values_list(
        "group__story_member__story_id", "group_id"
    )
    return Counter(story_id or group_id for story_id, group_id in rows)


def _build_earlier_filter(cursor: str, view: str) -> Q:
    """Return the condition on a `StoryMember` that it precedes the page at `cursor`."""
    posted_at, group_id = queries.parse_time_cursor(cursor)
    if view == "new":
        return Q(group_id__gte=group_id)
    return Q(posted_at__gte=posted_at) & (Q(posted_at__gt=posted_at) | Q(group_id__gte=group_id))


def _find_repeated_stories(
    project: Project, filters: Filters, story_ids: Collection[int], earlier_members: Q
) -> set[int]:
    """Return those of `story_ids` that an earlier page has listed. Beyond its limit, a story may recur."""
    members = StoryMember.objects.filter(earlier_members, story_id__among=story_ids)
    stories_by_group = dict(members.values_list("group_id", "story_id")[:TOP_SCAN_SIZE])
    return {stories_by_group[id] for id in queries.filter_matching_ids(project, filters, stories_by_group)}


def _summarize_stories(
    project: Project, group_ids: dict[int, int], urgent_counts: Counter[int]
) -> list[StorySummary]:
    """Return a summary of each key of `group_ids`, which maps a story id to the group that represents it."""
    tweets = {tweet.id: tweet for tweet in summaries.get_tweet_summaries(project, group_ids.values())}
    stories_by_id, story_summaries = stories.get_stories(group_ids), []
    for id, group_id in group_ids.items():
        if not (tweet := tweets.get(group_id)):
            continue
        story = stories_by_id.get(id)
        story_summaries.append(
            StorySummary(
                id=id,
                tweet=tweet,
                group_count=story.group_count if story else 1,
                author_count=story.author_count if story else 0,
                first_seen=story.first_seen if story else tweet.posted_at,
                last_seen=story.last_seen if story else tweet.posted_at,
                last_group_id=story.last_group_id if story else group_id,
                truth=story.truth if story else "",
                is_closed=bool(story and story.closed_through_group_id >= story.last_group_id),
                is_reopened=bool(story and 0 < story.closed_through_group_id < story.last_group_id),
                urgent_count=urgent_counts[id],
                is_pending=not story,
            )
        )
    return story_summaries
