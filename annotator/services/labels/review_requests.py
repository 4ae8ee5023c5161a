"""Review requests: creating, closing and deleting the queue entries that ask a person to check a tweet."""

from collections.abc import Collection, Iterable

from django.db.models import Q, QuerySet

from annotator.models.labels import Label
from annotator.models.projects import Action, Project
from annotator.models.queues import Queue, ReviewRequest
from annotator.services.db.bulk import insert_rows
from annotator.services.db.transactions import project_transaction, require_project_transaction
from annotator.services.labels.conflicts import LabelValues, has_conflict
from annotator.services.labels.decisions import DecisionInput
from annotator.services.projects.class_set import ClassSet


def get_open_requests(project: Project, *queues: str) -> QuerySet[ReviewRequest]:
    return ReviewRequest.objects.filter(project=project, queue__in=queues, closed_by=None)


def create_review_requests(
    project: Project,
    queue: str,
    group_class_pairs: Iterable[tuple[int, int | None]],
    action: Action | None = None,
    *,
    automatic: bool = False,
) -> None:
    """Insert a request in `queue` for each (group id, class id or None) pair, opened by `action`."""
    require_project_transaction(project.id)
    insert_rows(
        ReviewRequest,
        ("project_id", "queue", "opened_by_id", "automatic", "group_id", "tweet_class_id"),
        [(project.id, str(queue), action and action.id, automatic, *pair) for pair in group_class_pairs],
    )


def request_class_review(project: Project, class_id: int, group_ids: Collection[int]) -> None:
    """Queue the labelled groups for a recheck of `class_id`, in the order of `group_ids`."""
    with project_transaction(project):
        open_requests = get_open_requests(project, Queue.RECHECKS).filter(tweet_class_id=class_id)
        open_requests.filter(group_id__among=group_ids).delete()
        valid_ids = set(project.groups.filter(id__among=group_ids).values_list("id", flat=True))
        create_review_requests(
            project,
            Queue.RECHECKS,
            [(group_id, class_id) for group_id in dict.fromkeys(group_ids) if group_id in valid_ids],
        )


def delete_class_reviews(project: Project, class_id: int) -> None:
    """Delete the open recheck requests for `class_id`."""
    with project_transaction(project):
        get_open_requests(project, Queue.RECHECKS).filter(tweet_class_id=class_id).delete()


def close_review_requests(
    action: Action, group_ids: Collection[int], queues: Collection[str], class_ids: Collection[int]
) -> None:
    """Mark as closed by `action` the groups' open requests that concern one of `class_ids` or no class."""
    open_requests = ReviewRequest.objects.filter(group_id__among=group_ids, queue__in=queues, closed_by=None)
    resolved_requests = open_requests.filter(Q(tweet_class=None) | Q(tweet_class_id__among=class_ids))
    resolved_requests.update(closed_by=action)


def sample_second_opinions(project: Project, action: Action, text_hashes: dict[int, int]) -> None:
    """Request second opinions on `project.second_opinion_share` of newly labelled groups.

    `text_hashes` maps each group id to its text hash.
    """
    # The random order depends on the high digits of the hash, so the low digits are independent of it.
    if sampled_pairs := [
        (group_id, None)
        for group_id, text_hash in text_hashes.items()
        if text_hash % 1000 < project.second_opinion_share * 1000
    ]:
        create_review_requests(project, Queue.SECOND_OPINIONS, sampled_pairs, action)


def flag_disagreement(project: Project, action: Action, opinion: DecisionInput) -> None:
    """Add the group to the disagreements queue if `opinion` conflicts with one of its labels."""
    classes = ClassSet(project)
    positive_ids = {tweet_class.id for tweet_class in classes.resolve_active_classes(opinion.yes)}
    negative_ids = {tweet_class.id for tweet_class in classes.resolve_active_classes(opinion.no)}
    opinion_values = LabelValues(positive_ids, negative_ids - positive_ids)
    label_rows = Label.objects.filter(group_id=opinion.group_id).values_list("yes", "no")
    if any(
        has_conflict(opinion_values, LabelValues(*row), multi_label=project.multi_label) for row in label_rows
    ):
        create_review_requests(project, Queue.DISAGREEMENTS, [(opinion.group_id, None)], action)
