"""JSON serializers for the desk: queue items, the class set and the status of an empty queue."""

from collections import defaultdict
from typing import Any

from django.contrib.auth.models import User

from annotator.models.labels import Decision, Label, Source
from annotator.models.predictions import EffectiveLabel
from annotator.models.projects import Project
from annotator.models.queues import Queue, ReviewRequest
from annotator.models.tweets import Group
from annotator.services.annotation import queue_jobs, queues, suggestions
from annotator.services.annotation.queues import QueueItem, QueueSelection
from annotator.services.common.exceptions import TweetNotFoundError
from annotator.services.db.transactions import project_transaction
from annotator.services.jobs import workers
from annotator.services.labels import leases, merging
from annotator.services.projects.class_set import ClassSet

MAX_CLASS_EXAMPLES = 3
BLIND_QUEUES = (Queue.RANDOM, Queue.SECOND_OPINIONS)
REVIEW_QUEUES = (Queue.FLAGGED, Queue.DISAGREEMENTS, Queue.LABEL_ERRORS, Queue.RECHECKS)
EMPTY_QUEUE_MESSAGES: dict[str, str] = {
    Queue.INFORMATIVE: "Every tweet is labelled or flagged. More will be here after the next import.",
    Queue.RANDOM: "Every tweet is labelled or flagged. More will be here after the next import.",
    Queue.SELF_LABELS: "Every self-label of the live model has been reviewed. The next run makes new ones.",
    Queue.ONE_CLASS: "The live model has no more tweets to offer for this class.",
    Queue.LABEL_ERRORS: "The live model strongly doubts no label that has not been looked at twice.",
    Queue.RECHECKS: "No labelled tweet needs a second look. Some will when a class is added.",
    Queue.FLAGGED: "No tweet is flagged.",
    Queue.DISAGREEMENTS: "No second opinion contradicts a label.",
    Queue.SECOND_OPINIONS: "Nobody else's label is waiting for your second opinion.",
}


def lease_item_by_id(project: Project, user: User, group_id: int, screen_id: str) -> QueueItem:
    """Lease the group that the user requested by id, and return it as an item that belongs to no queue."""
    with project_transaction(project):
        for text, duplicate_count in project.groups.filter(id=group_id).values_list("text", "size"):
            leases.clear_skips(project, user, group_id)
            leases.acquire_leases(project, user, [group_id], screen_id)
            return QueueItem("", group_id, text, duplicate_count, None)
    raise TweetNotFoundError


def serialize_items(project: Project, items: list[QueueItem]) -> list[dict[str, Any]]:
    """Return `items` as JSON. Blind queues get no suggestion, and labelled items get their label instead."""
    review_group_ids = [item.group_id for item in items if item.queue in ("", *REVIEW_QUEUES)]
    review_fields = _serialize_review_fields(project, review_group_ids) if review_group_ids else {}
    labelled_ids = {group_id for group_id, fields in review_fields.items() if fields["label"] is not None}
    texts_without_suggestion = {
        item.group_id: item.text
        for item in items
        if not (item.suggestion or item.queue in BLIND_QUEUES or item.group_id in labelled_ids)
    }
    computed_suggestions = suggestions.compute_suggestions(project, texts_without_suggestion)
    return [
        {
            "id": item.group_id,
            "queue": item.queue,
            "text": item.text,
            "copies": item.duplicate_count,
            "hint": item.suggestion or computed_suggestions.get(item.group_id),
            **review_fields.get(item.group_id, {"label": None, "labelVersion": 0, "remarks": []}),
        }
        for item in items
    ]


def _serialize_review_fields(project: Project, group_ids: list[int]) -> dict[int, dict[str, Any]]:
    """Return the label, its version and the remarks by group id. A repeat has those of its original."""
    rows = Group.objects.filter(id__among=group_ids).values_list("id", "original_id")
    label_group_ids = {group_id: original_id or group_id for group_id, original_id in rows}
    all_ids = list({*group_ids, *label_group_ids.values()})
    # Read before the labels, so that a version never covers a decision that is not displayed.
    versions = merging.get_label_versions(all_ids)
    labels, remarks = _get_positive_class_ids(all_ids), _build_review_remarks(project, all_ids)
    if not project.multi_label:
        classes = ClassSet(project)
        for group_id, positive_ids in labels.items():
            remarks.setdefault(group_id, []).extend(
                f"Its class, “{classes.by_id[id].name}”, is archived. "
                "Only an administrator can replace it, in Disagreements."
                for id in positive_ids
                if id not in classes.active
            )
    return {
        group_id: {
            "label": labels.get(label_group_id),
            "labelVersion": versions.get(label_group_id, 0),
            "remarks": [text for id in sorted({group_id, label_group_id}) for text in remarks.get(id, [])],
        }
        for group_id, label_group_id in label_group_ids.items()
    }


def _get_positive_class_ids(group_ids: list[int]) -> dict[int, list[int]]:
    ids_by_group: defaultdict[int, set[int]] = defaultdict(set)
    for group_id, positive_ids in Label.objects.filter(group_id__among=group_ids).values_list(
        "group_id", "yes"
    ):
        ids_by_group[group_id].update(positive_ids)
    return {group_id: sorted(positive_ids) for group_id, positive_ids in ids_by_group.items()}


def _build_review_remarks(project: Project, group_ids: list[int]) -> dict[int, list[str]]:
    """Return, by group id, the messages that explain why the group is under review."""
    classes, remarks_by_group = ClassSet(project), defaultdict(list)
    open_requests = ReviewRequest.objects.filter(
        group_id__among=group_ids, queue__in=REVIEW_QUEUES, closed_by=None
    )
    columns = ("group_id", "queue", "tweet_class_id", "note", "opened_by__user__username")
    disputed_group_ids = set()
    for group_id, queue, class_id, note, username in open_requests.order_by("id").values_list(*columns):
        if queue == Queue.FLAGGED:
            remarks_by_group[group_id].append(
                f"{username or 'Upwell'} flagged it" + (f": {note}" if note else ".")
            )
        elif queue == Queue.DISAGREEMENTS:
            disputed_group_ids.add(group_id)
        elif tweet_class := classes.active.get(class_id):
            remarks_by_group[group_id].append(
                f"The model doubts the answer for “{tweet_class.name}”."
                if queue == Queue.LABEL_ERRORS
                else f"Does it belong to “{tweet_class.name}”?"
            )
    active_decisions = Decision.objects.filter(
        group_id__among=disputed_group_ids, action__undone_at=None
    ).order_by("id")
    opinion_keys = set()
    for group_id, action_id, is_opinion, username, positive_ids, negative_ids in active_decisions.values_list(
        "group_id", "action_id", "opinion", "action__user__username", "yes", "no"
    ):
        # The merged remainder of a conflicting answer follows the opinion that holds the whole answer.
        if (group_id, action_id) in opinion_keys:
            continue
        if is_opinion:
            opinion_keys.add((group_id, action_id))
        resolved_ids = sorted({classes.resolve_merged_id(id) for id in positive_ids})
        label_text = ", ".join(classes.by_id[id].name for id in resolved_ids)
        if not label_text:
            negative_classes = classes.resolve_active_classes(negative_ids)
            label_text = (
                f"not {negative_classes[0].name}" if len(negative_classes) == 1 < len(classes) else "no class"
            )
        remarks_by_group[group_id].append(f"{username or 'A file'} said: {label_text}")
    return {group_id: list(dict.fromkeys(remarks)) for group_id, remarks in remarks_by_group.items()}


def serialize_class_set(project: Project) -> dict[str, Any]:
    field_names = ("id", "name", "description", "colour", "key")
    serialized_classes = [
        {name: getattr(tweet_class, name) for name in field_names} for tweet_class in ClassSet(project)
    ]
    return {"version": project.class_set_version, "classes": serialized_classes}


def get_class_examples(tweet_class_id: int) -> list[str]:
    """Return the texts of up to `MAX_CLASS_EXAMPLES` recent tweets with a human label of the class."""
    human_labels = EffectiveLabel.objects.filter(tweet_class_id=tweet_class_id).exclude(
        source=Source.PREDICTION
    )
    group_ids = list(
        human_labels.order_by("-posted_at").values_list("group_id", flat=True)[: 10 * MAX_CLASS_EXAMPLES]
    )
    # A label under review may be wrong, and one that awaits a blind second opinion must stay hidden.
    open_requests = ReviewRequest.objects.filter(group_id__among=group_ids, closed_by=None)
    eligible_groups = Group.objects.filter(id__among=group_ids, original=None).exclude(
        id__in=open_requests.values("group_id")
    )
    return list(eligible_groups.order_by("-id").values_list("text", flat=True)[:MAX_CLASS_EXAMPLES])


def explain_empty_queue(project: Project, user: User, selection: QueueSelection) -> dict[str, Any]:
    """Return why the queue is empty (`reason`), and whether the client should poll again (`wait`)."""
    if not project.group_count:
        return {"reason": "This project has no tweets yet. An administrator can import some.", "wait": False}
    if (
        selection.queue in (Queue.SELF_LABELS, Queue.ONE_CLASS, Queue.LABEL_ERRORS)
        and not project.live_model_id
    ):
        reason = "This queue comes from a model, and there is none yet. An administrator can start a run."
        return {"reason": reason, "wait": False}
    if selection.queue in (Queue.SELF_LABELS, Queue.ONE_CLASS) and (
        job := queue_jobs.get_unfinished_refill_job(project)
    ):
        if not job.active:
            return {"reason": f"The queue could not be filled: {job.error}", "wait": False}
        if workers.get_live_workers().exists():
            return {"reason": "The queue is being filled…", "wait": True}
        reason = "The queue is being filled, but no worker is running. Start one: upwell worker"
        return {"reason": reason, "wait": True}
    leased_count, skipped_count = queues.count_leased_and_skipped(project, user, selection)
    reasons = []
    if leased_count:
        reasons.append(
            f"Other people have {leased_count:,} of its tweets; any that they leave come back in minutes."
        )
    if skipped_count:
        reasons.append(f"You skipped {skipped_count:,} in the last day.")
    if not reasons and selection.scripts:
        reasons.append("No tweet in it is in a script that you chose.")
    return {
        "reason": " ".join(reasons) or EMPTY_QUEUE_MESSAGES[selection.queue],
        "wait": bool(leased_count),
        "skipped": skipped_count,
    }
