"""The background job that assigns new groups to stories."""

from datetime import datetime
from functools import lru_cache
from typing import TYPE_CHECKING

from django.db.models import QuerySet

from annotator.models.projects import Project
from annotator.models.stories import StoryScanState
from annotator.models.tweets import Group
from annotator.services.indexes import story_members
from annotator.services.jobs import backpressure, runner
from annotator.services.tweets import grouping
from classifier.text import compute_text_hash

if TYPE_CHECKING:
    from detector.stories import StoryIndex

CHUNK_SIZE = 2000
# A group is compared with the stories of at least this many preceding groups, and at most twice as many.
WINDOW_SIZE = 15_000


def get_grouping_cursor(project: Project) -> int:
    """Return the id of the last group that has been assigned to a story, or 0."""
    return StoryScanState.objects.filter(project=project).values_list("last_group_id", flat=True).first() or 0


def get_pending_groups(project: Project) -> QuerySet[Group]:
    """Return the groups that have no story yet, in order of arrival."""
    return project.groups.filter(id__gt=get_grouping_cursor(project)).order_by("id")


def schedule_story_jobs(project: Project) -> None:
    if get_pending_groups(project).exists():
        assign_stories.enqueue_unique(project)


@runner.define_job("stories.assign", "Grouping tweets into stories", priority=6, hidden=True)
def assign_stories(step: runner.JobStep) -> None:
    """Assign the next chunk of groups to stories."""
    from detector.story_features import extract_features

    project = step.project
    groups = list(get_pending_groups(project).values_list("id", "text", "posted_at", "author")[:CHUNK_SIZE])
    if not groups:
        return step.finish_job()
    index = _acquire_index(project, get_grouping_cursor(project))
    features = {id: extract_features(text, posted_at.timestamp()) for id, text, posted_at, _ in groups}
    for group_features in features.values():
        index.count_terms(group_features)
    assignments = {}
    for id, text, _, author in groups:
        handle = grouping.get_post_author(text, author)
        assignments[id] = index.assign_story(features[id], id), compute_text_hash(handle) if handle else None
    step.delay = backpressure.THROTTLE_DELAY_SECONDS if backpressure.is_throttled(project) else 0
    with step.commit(finish=len(groups) < CHUNK_SIZE):
        story_members.add_members(project, assignments)
        StoryScanState(project=project, last_group_id=max(assignments)).save()
    _get_index_cache(project.id, project.created_at)[max(assignments)] = index
    return None


@lru_cache(maxsize=2)
def _get_index_cache(project_id: int, created_at: datetime) -> dict[int, StoryIndex]:
    """Return this process's index of a project, keyed by the id of its last group. It has at most one."""
    # `created_at` is part of the cache key because ids can be reused after a restore.
    return {}


def _acquire_index(project: Project, cursor: int) -> StoryIndex:
    """Return an index of the groups up to `cursor`, and remove it from the cache in case the step fails."""
    from detector.stories import StoryIndex
    from detector.story_features import extract_features

    cache = _get_index_cache(project.id, project.created_at)
    last_group_id, index = cache.popitem() if cache else (0, StoryIndex())
    if last_group_id > cursor or index.tweet_count > 2 * WINDOW_SIZE:
        last_group_id, index = 0, StoryIndex()
    # Other worker processes may have assigned groups since this one did.
    groups = project.groups.filter(id__gt=last_group_id, id__lte=cursor).order_by("-id")
    rows = groups.values_list("text", "posted_at", "story_member__story_id")[:WINDOW_SIZE]
    members = [
        (extract_features(text, posted_at.timestamp()), story_id) for text, posted_at, story_id in rows
    ]
    for features, _ in members:
        index.count_terms(features)
    for features, story_id in reversed(members):
        index.add_member(features, story_id)
    return index
