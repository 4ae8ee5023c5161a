"""Select, lease and count the items of the annotation queues."""

import random
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from django.contrib.auth.models import User
from django.db.models import Count, Exists, OuterRef, QuerySet

from annotator.models.classes import TweetClass
from annotator.models.projects import Project
from annotator.models.queues import Queue, ReviewRequest
from annotator.models.runs import SelfLabel
from annotator.models.tweets import Group
from annotator.services.annotation import queue_jobs, ranking
from annotator.services.annotation.suggestions import Suggestion
from annotator.services.db import queue_queries
from annotator.services.db.transactions import require_project_transaction
from annotator.services.labels import leases
from annotator.services.projects.class_set import ClassSet
from classifier.text import OTHER_SCRIPT, SCRIPTS

ALL_SCRIPTS = (*SCRIPTS, OTHER_SCRIPT)
RANKED_QUEUES = (Queue.INFORMATIVE, Queue.SELF_LABELS, Queue.ONE_CLASS)
# Queues of unlabelled groups, into which random samples and second opinions are interleaved.
UNLABELLED_QUEUES = (*RANKED_QUEUES, Queue.RANDOM)
# Queue counts are capped at this value.
MAX_QUEUE_COUNT = 1000
# Random sampling scans about this many unlabelled groups for one that is available to the user.
RANDOM_SCAN_SIZE = 5000
MIN_TEXT_HASH, MAX_TEXT_HASH = -(2**63), 2**63 - 1


@dataclass(frozen=True)
class QueueSelection:
    """The queue that a user has selected, with its filters. Empty `scripts` means all scripts."""

    queue: str = Queue.INFORMATIVE
    class_id: int | None = None
    scripts: tuple[str, ...] = ()


class QueueItem(NamedTuple):
    """A group leased to a user. `queue` is its source, which may be an interleaved queue."""

    queue: str
    group_id: int
    text: str
    duplicate_count: int
    suggestion: Suggestion | None


def _build_scope(project: Project, user_id: int, selection: QueueSelection) -> queue_queries.QueueScope:
    is_ranked = selection.queue in RANKED_QUEUES
    return queue_queries.QueueScope(
        project.id, user_id, selection.queue, is_ranked, selection.class_id, selection.scripts
    )


def _get_next_items(
    project: Project, user: User, selection: QueueSelection, limit: int, excluded_ids: Collection[int]
) -> list[QueueItem]:
    if selection.queue == Queue.RANDOM:
        start_hash = random.randrange(MIN_TEXT_HASH, MAX_TEXT_HASH)
        return _sample_random_items(project, user, selection, limit, excluded_ids, start_hash)
    rows = queue_queries.select_next_entries(_build_scope(project, user.id, selection), excluded_ids, limit)
    # A group with several review requests has a row for each.
    rows_by_group = {row[0]: row for row in rows}
    return [QueueItem(selection.queue, *row) for row in rows_by_group.values()]


def filter_available_groups(
    groups: QuerySet[Group], user_id: int, scripts: tuple[str, ...]
) -> QuerySet[Group]:
    """Return the unlabelled, unflagged originals among `groups` and `scripts` that no lease blocks."""
    open_flags = ReviewRequest.objects.filter(group_id=OuterRef("id"), queue=Queue.FLAGGED, closed_by=None)
    is_unavailable = leases.build_blocked_condition(user_id, "id") | Exists(open_flags)
    groups = groups.filter(labelled=False, original=None).exclude(is_unavailable)
    return groups.filter(script__in=scripts) if scripts else groups


def _sample_random_items(
    project: Project,
    user: User,
    selection: QueueSelection,
    limit: int,
    excluded_ids: Collection[int],
    start_hash: int,
) -> list[QueueItem]:
    """Return available groups in the pseudo-random text hash order, cyclically from `start_hash`."""
    # Hashes are uniform, so a fraction of their range holds that fraction of the groups.
    hash_range_width = 2**64 * RANDOM_SCAN_SIZE // max(project.group_count - project.labelled_count, 1)
    end_hash = min(start_hash + hash_range_width, MAX_TEXT_HASH)
    scope = _build_scope(project, user.id, selection)
    rows = queue_queries.select_groups_by_hash(scope, start_hash, end_hash, excluded_ids, limit)
    items = [QueueItem(Queue.RANDOM, *row, suggestion=None) for row in rows]
    if len(items) < limit and start_hash != MIN_TEXT_HASH:
        excluded_ids = {*excluded_ids, *(item.group_id for item in items)}
        items += _sample_random_items(
            project, user, selection, limit - len(items), excluded_ids, MIN_TEXT_HASH
        )
    return items


def lease_queue_items(
    project: Project,
    user: User,
    selection: QueueSelection,
    limit: int,
    excluded_ids: Collection[int] = (),
    screen_id: str = "",
) -> list[QueueItem]:
    """Lease and return up to `limit` next items of the queue, other than `excluded_ids`."""
    require_project_transaction(project.id)
    items = _get_next_items(project, user, selection, limit, excluded_ids)
    if len(items) < limit and selection.queue in RANKED_QUEUES:
        queue_jobs.request_queue_refill(project)
    leases.acquire_leases(project, user, [item.group_id for item in items], screen_id)
    return items


def lease_items(
    project: Project,
    user: User,
    selection: QueueSelection,
    limit: int,
    excluded_ids: Collection[int] = (),
    screen_id: str = "",
) -> list[QueueItem]:
    """Like `lease_queue_items`, but interleave random samples and second opinions at the project's rates."""
    if selection.queue not in UNLABELLED_QUEUES:
        return lease_queue_items(project, user, selection, limit, excluded_ids, screen_id)
    items: list[QueueItem] = []
    excluded_ids = set(excluded_ids)
    random_selection = QueueSelection(Queue.RANDOM, scripts=selection.scripts)
    for _ in range(limit):
        # The selected queue is read first, so that an exhausted queue yields no interleaved items.
        primary_items = _get_next_items(project, user, selection, 1, excluded_ids)
        if not primary_items and selection.queue in RANKED_QUEUES:
            queue_jobs.request_queue_refill(project)
        if not primary_items and selection.queue == Queue.INFORMATIVE:
            random_items = _get_next_items(project, user, random_selection, 1, excluded_ids)
            primary_items = [item._replace(queue=Queue.INFORMATIVE) for item in random_items]
        if not primary_items:
            break
        interleaved_items = []
        if interleaved_queue := _sample_interleaved_queue(project):
            interleaved_selection = QueueSelection(interleaved_queue, scripts=selection.scripts)
            interleaved_items = _get_next_items(project, user, interleaved_selection, 1, excluded_ids)
        item = (interleaved_items or primary_items)[0]
        items.append(item)
        excluded_ids.add(item.group_id)
    leases.acquire_leases(project, user, [item.group_id for item in items], screen_id)
    return items


def renew_leases(project: Project, user: User, group_ids: Collection[int], screen_id: str) -> set[int]:
    """Renew the screen's leases on `group_ids`, and return the ids that it has lost.

    An expired lease is acquired again if its group is still available.
    """
    screen_leases = leases.get_screen_leases(project, user, screen_id).filter(group_id__among=group_ids)
    retained_ids = set(screen_leases.values_list("group_id", flat=True))
    if expired_ids := set(group_ids) - retained_ids:
        available_groups = filter_available_groups(Group.objects.filter(id__among=expired_ids), user.id, ())
        # The project is compared here, because SQLite would use its index instead of looking up the ids.
        rows = available_groups.values_list("id", "project_id")
        retained_ids.update(group_id for group_id, project_id in rows if project_id == project.id)
    leases.acquire_leases(project, user, retained_ids, screen_id)
    return set(group_ids) - retained_ids


def _sample_interleaved_queue(project: Project) -> str:
    """Return the queue that supplies the next item in place of the selected one, or "" for none."""
    if random.random() < project.random_share:
        return Queue.RANDOM
    # Second opinions are served at twice the rate at which they are requested, to clear any backlog.
    opinion_rate = project.second_opinion_share / (1 + project.second_opinion_share)
    return Queue.SECOND_OPINIONS if random.random() < 2 * opinion_rate else ""


def count_queue_items(project: Project, user: User, selection: QueueSelection) -> int:
    """Return the number of groups in the queue, leased or not, up to `MAX_QUEUE_COUNT`."""
    if selection.queue in (Queue.INFORMATIVE, Queue.RANDOM):
        if not selection.scripts:
            return min(project.group_count - project.labelled_count, MAX_QUEUE_COUNT)
        sample = project.groups.order_by("text_hash").values_list("labelled", "script")[:RANDOM_SCAN_SIZE]
        matching_count = sum(
            not is_labelled and script in selection.scripts for is_labelled, script in sample
        )
        estimate = matching_count * max(project.group_count, RANDOM_SCAN_SIZE) // RANDOM_SCAN_SIZE
        return min(estimate, MAX_QUEUE_COUNT)
    if selection.queue == Queue.SELF_LABELS:
        self_labels = _get_unreviewed_self_labels(project, selection.scripts)
        return self_labels.values("group_id").distinct()[:MAX_QUEUE_COUNT].count()
    return queue_queries.count_queue_groups(_build_scope(project, user.id, selection), MAX_QUEUE_COUNT)


def _get_unreviewed_self_labels(project: Project, scripts: tuple[str, ...]) -> QuerySet[SelfLabel]:
    self_labels = ranking.get_unreviewed_self_labels(project).order_by()
    return self_labels.filter(group__script__in=scripts) if scripts else self_labels


def count_items_by_queue(project: Project, user: User, scripts: tuple[str, ...] = ()) -> dict[str, int]:
    """Return `count_queue_items` by queue name, for every queue except the per-class one."""
    queue_names = [queue.value for queue in Queue if queue != Queue.ONE_CLASS]
    return {
        queue: count_queue_items(project, user, QueueSelection(queue, None, scripts)) for queue in queue_names
    }


class ClassQueueCounts(NamedTuple):
    tweet_class: TweetClass
    self_label_count: int
    second_look_count: int


def count_items_by_class(
    project: Project, classes: ClassSet, scripts: tuple[str, ...] = ()
) -> list[ClassQueueCounts]:
    """Return the number of unreviewed self-labels and of pending rechecks for each active class."""
    self_label_class_ids = _get_unreviewed_self_labels(project, scripts).values_list("tweet_class_id")
    self_label_counts = dict(self_label_class_ids.annotate(Count("group_id", distinct=True)))
    # The recheck queue is the same for every user.
    recheck_scope = _build_scope(project, 0, QueueSelection(Queue.RECHECKS, scripts=scripts))
    recheck_counts = queue_queries.count_queue_groups_by_class(recheck_scope)

    def sum_counts(counts: dict[int, int], tweet_class: TweetClass) -> int:
        return sum(counts.get(class_id, 0) for class_id in classes.constituent_ids[tweet_class.id])

    return [
        ClassQueueCounts(c, sum_counts(self_label_counts, c), sum_counts(recheck_counts, c)) for c in classes
    ]


def get_project_scripts(project: Project) -> list[str]:
    """Return the writing scripts that occur in a pseudo-random sample of the project's groups."""
    sampled_scripts = set(
        project.groups.order_by("text_hash").values_list("script", flat=True)[:RANDOM_SCAN_SIZE]
    )
    return [script for script in ALL_SCRIPTS if script in sampled_scripts]


def count_leased_and_skipped(project: Project, user: User, selection: QueueSelection) -> tuple[int, int]:
    """Return how many of the queue's groups are leased to other users, and how many `user` has skipped."""
    active_leases = leases.get_active_leases(project)
    if selection.queue in (Queue.INFORMATIVE, Queue.RANDOM):
        active_leases = active_leases.filter(group__labelled=False)
        if selection.scripts:
            active_leases = active_leases.filter(group__script__in=selection.scripts)
    else:
        leased_ids = active_leases.values_list("group_id", flat=True)
        queued_ids = queue_queries.select_queued_group_ids(
            _build_scope(project, user.id, selection), leased_ids
        )
        active_leases = active_leases.filter(group_id__among=queued_ids)
    leased_count = (
        active_leases.filter(skipped=False).exclude(user=user).values("group_id").distinct().count()
    )
    return leased_count, active_leases.filter(skipped=True, user=user).count()
