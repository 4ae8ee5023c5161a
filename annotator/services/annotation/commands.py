"""The desk's commands. Each is idempotent, so a client may retry it."""

from collections.abc import Collection

from django.contrib.auth.models import User
from django.db.models import Q

from annotator.models.projects import Action, ActionKind, Project
from annotator.models.queues import Queue
from annotator.models.tweets import Group
from annotator.services.annotation import queues
from annotator.services.common.exceptions import ServiceError, TweetNotFoundError
from annotator.services.db import tweet_queries
from annotator.services.db.transactions import project_transaction
from annotator.services.labels import decisions, leases, merging, review_requests
from annotator.services.labels.decisions import DecisionInput
from annotator.services.projects import audit_log
from annotator.services.tweets import triage

# Any complete decision closes these review requests. Only an adjudicator's closes a disagreement.
QUEUES_CLOSED_BY_DECISION = (Queue.FLAGGED, Queue.LABEL_ERRORS, Queue.RECHECKS)


def _get_group_state(project: Project, group_id: int) -> tweet_queries.GroupState:
    """Return the state of the group, or raise `TweetNotFoundError` if it is not in `project`."""
    for group in tweet_queries.select_group_states([group_id]):
        if group.project_id == project.id:
            return group
    raise TweetNotFoundError


def label_tweet(
    project: Project,
    user: User,
    group_id: int,
    positive_ids: Collection[int],
    displayed_ids: Collection[int],
    *,
    idempotency_key: str = "",
    queue: str = "",
    suggested_ids: Collection[int] | None = None,
    label_version: int | None = None,
    can_adjudicate: bool = False,
) -> Action:
    """Record `positive_ids` as positive and the rest of `displayed_ids` as negative, and return the action.

    `queue` is the queue that served the group, and `label_version` the version that was displayed with it.
    None means the current version, except in a queue that displays no label. If the answer conflicts with a
    value that it may not replace, the action's detail has the key "conflict".
    """
    if not displayed_ids:
        raise ServiceError("A decision must name the classes that were shown.", "labels")
    if not {*positive_ids, *(suggested_ids or ())} <= set(displayed_ids):
        raise ServiceError("A class that is ticked or suggested must be among those shown.", "labels")
    if queue == Queue.DISAGREEMENTS and not can_adjudicate:
        raise ServiceError("Only an administrator can settle a disagreement.", "queue")
    with project_transaction(project):
        if action := audit_log.find_by_idempotency_key(project, idempotency_key):
            return action
        group = _get_group_state(project, group_id)
        # A repeat shares the label and the disagreements of its original.
        label_group_id = group.original_id or group_id
        answer = DecisionInput(
            label_group_id,
            yes=positive_ids,
            no=set(displayed_ids) - set(positive_ids),
            suggested=suggested_ids,
            random=queue == Queue.RANDOM and not group.labelled,
            opinion=queue == Queue.SECOND_OPINIONS and group.labelled,
        )
        plan = merging.MergePlan([answer])
        if group.labelled and not answer.opinion:
            if queue in queues.UNLABELLED_QUEUES:
                label_version, can_adjudicate = 0, False
            elif label_version is None:
                label_version = merging.get_label_versions([label_group_id])[label_group_id]
            (plan,) = merging.plan_merges(
                project, user, [answer], label_version=label_version, can_adjudicate=can_adjudicate
            )
        action = audit_log.log_action(
            project,
            user,
            ActionKind.LABEL,
            _describe_decision(queue, plan),
            idempotency_key,
            group=group_id,
            **({"conflict": True} if plan.has_conflict else {}),
        )
        merging.apply_merge_plans(project, action, [plan])
        if plan.is_second_opinion:
            review_requests.close_review_requests(action, [label_group_id], [Queue.SECOND_OPINIONS], ())
        if answer.opinion:
            review_requests.flag_disagreement(project, action, answer)
        elif queue not in queues.UNLABELLED_QUEUES or (group.labelled and not plan.is_second_opinion):
            is_adjudicated = can_adjudicate and not (plan.is_stale or plan.has_conflict)
            closed_queues = [*QUEUES_CLOSED_BY_DECISION, *([Queue.DISAGREEMENTS] if is_adjudicated else [])]
            review_requests.close_review_requests(
                action, {group_id, label_group_id}, closed_queues, displayed_ids
            )
        if not group.labelled:
            review_requests.sample_second_opinions(project, action, {label_group_id: group.text_hash})
        leases.release_leases(user, [group_id])
        return action


def _describe_decision(queue: str, plan: merging.MergePlan) -> str:
    if plan.is_second_opinion:
        return "gave a second opinion"
    if plan.has_conflict:
        return "disputed a label"
    is_adjudicated = queue == Queue.DISAGREEMENTS and not plan.is_stale
    return "settled a disagreement" if is_adjudicated else "labelled a tweet"


def skip_tweet(project: Project, user: User, group_id: int) -> None:
    with project_transaction(project):
        _get_group_state(project, group_id)
        leases.skip_groups(project, user, [group_id])


def flag_tweet(
    project: Project, user: User, group_id: int, note: str, *, idempotency_key: str = "", queue: str = ""
) -> None:
    """Flag the group, which removes it from the other queues until a decision closes the flag."""
    note = triage.clean_note(note)
    with project_transaction(project):
        if audit_log.find_by_idempotency_key(project, idempotency_key):
            return
        _get_group_state(project, group_id)
        action = audit_log.log_action(
            project, user, ActionKind.FLAG, "flagged a tweet", idempotency_key, group=group_id
        )
        project.review_requests.create(queue=Queue.FLAGGED, group_id=group_id, note=note, opened_by=action)
        if queue in (Queue.FLAGGED, Queue.DISAGREEMENTS):
            # These queues include flagged groups, so they would serve this one again at once.
            leases.skip_groups(project, user, [group_id])
        else:
            leases.release_leases(user, [group_id])


def set_urgency(
    project: Project,
    user: User,
    group_id: int,
    *,
    is_urgent: bool,
    idempotency_key: str = "",
    queue: str = "",
) -> None:
    """Set whether the group is urgent. If that changes nothing, there is no action to undo.

    Every `queue` but Flagged serves a text and not one post of it, so its latest post is the one to mark.
    """
    with project_transaction(project):
        if audit_log.find_by_idempotency_key(project, idempotency_key):
            return
        if queue not in ("", Queue.FLAGGED):
            posts = Group.objects.filter(Q(id=group_id) | Q(original_id=group_id))
            posts = posts if is_urgent else posts.filter(triage_state__urgent=True)
            group_id = posts.order_by("posted_at", "id").values_list("id", flat=True).last() or group_id
        revision = triage.get_triage_revision(project)
        triage.update_triage_state(project, user, group_id, urgent=is_urgent)
        project.actions.filter(kind=ActionKind.TRIAGE, id__gt=revision).update(
            idempotency_key=idempotency_key
        )


def undo_command(project: Project, user: User, group_id: int, idempotency_key: str, screen_id: str) -> bool:
    """Undo the command of `user` that has `idempotency_key`, and return whether its group is leased again.

    A skipped or flagged group that another user has since leased stays with that user.
    """
    with project_transaction(project):
        _get_group_state(project, group_id)
        if action := audit_log.find_by_idempotency_key(project, idempotency_key):
            # `set_urgency` may have marked a repeat of the group.
            is_marked_post = action.kind == ActionKind.TRIAGE and "urgent" in action.detail
            if action.user_id != user.id or not (is_marked_post or action.detail.get("group") == group_id):
                raise ServiceError("You can undo only your own decisions here.")
            if action.kind != ActionKind.TRIAGE:
                decisions.undo_decisions(project, action, user)
            elif audit_log.mark_undone(action, user):
                triage.update_triage_state(
                    project, user, action.detail["group"], urgent=not action.detail["urgent"]
                )
        leases.clear_skips(project, user, group_id)
        was_released = not action or action.kind == ActionKind.FLAG
        if was_released and leases.is_leased_to_others(project, user, group_id):
            return False
        leases.acquire_leases(project, user, [group_id], screen_id)
        return True
