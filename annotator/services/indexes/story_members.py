"""Storage of story membership, and of each story's counts."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager

from django.db.models import Count, Exists, Max, OuterRef

from annotator.models.projects import Project
from annotator.models.stories import Story, StoryMember
from annotator.services.db import tweet_queries
from annotator.services.db.bulk import encode_datetime, insert_rows, update_rows
from annotator.services.db.transactions import require_project_transaction

_COUNT_COLUMNS = ("group_count", "author_count", "last_group_id")


def add_members(project: Project, assignments: Mapping[int, tuple[int, int | None]]) -> None:
    """Store `assignments`: a story id and an author hash by group id. Deleted groups are skipped."""
    require_project_transaction(project.id)
    times = {id: posted_at for id, posted_at, _ in tweet_queries.select_group_times(assignments)}
    rows = [(id, *assignments[id], encode_datetime(times[id])) for id in sorted(times)]
    insert_rows(StoryMember, ("group_id", "story_id", "author_hash", "posted_at"), rows)
    last_group_ids = {story_id: id for id, story_id, _, _ in rows}
    stored_stories = Story.objects.filter(id__among=last_group_ids).values_list("id", *_COUNT_COLUMNS[:2])
    stored_counts = {id: counts for id, *counts in stored_stories}
    earlier_members = StoryMember.objects.filter(
        story_id=OuterRef("story_id"), author_hash=OuterRef("author_hash"), group_id__lt=OuterRef("group_id")
    )
    first_posts = StoryMember.objects.filter(
        ~Exists(earlier_members), group_id__among=times, author_hash__isnull=False
    )
    new_author_counts = Counter(first_posts.values_list("story_id", flat=True))
    new_rows, updated_rows = [], []
    for id, new_group_count in Counter(row[1] for row in rows).items():
        group_count, author_count = stored_counts.get(id, (0, 0))
        row = (group_count + new_group_count, author_count + new_author_counts[id], last_group_ids[id], id)
        if id in stored_counts:
            updated_rows.append(row)
        else:
            new_rows.append((*row, project.id))
    insert_rows(Story, (*_COUNT_COLUMNS, "id", "project_id"), new_rows)
    update_rows(Story, _COUNT_COLUMNS, updated_rows)


def copy_author(source_group_id: int, target_group_id: int) -> None:
    """Give one member the author of another, whose post it takes over before that is deleted."""
    author_hashes = StoryMember.objects.filter(group_id=source_group_id).values_list("author_hash", flat=True)
    StoryMember.objects.filter(group_id=target_group_id).update(author_hash=author_hashes.first())


@contextmanager
def track_member_deletion(group_ids: Collection[int]) -> Iterator[None]:
    """Wrap the deletion of `group_ids`; recount their stories, and delete those that become empty."""
    story_ids = set(StoryMember.objects.filter(group_id__among=group_ids).values_list("story_id", flat=True))
    yield
    members = StoryMember.objects.filter(story_id__among=story_ids).values("story_id")
    counts = members.annotate(
        group_count=Count("*"),
        author_count=Count("author_hash", distinct=True),
        last_group_id=Max("group_id"),
    )
    rows = list(counts.values_list(*_COUNT_COLUMNS, "story_id"))
    update_rows(Story, _COUNT_COLUMNS, rows)
    Story.objects.filter(id__among=story_ids - {row[-1] for row in rows}).delete()
