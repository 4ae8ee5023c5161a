"""Merge a user's answer into a label that changed after it was displayed, or that is disputed."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from django.contrib.auth.models import User
from django.db.models import Max

from annotator.models.labels import Decision, Label
from annotator.models.projects import Action, Project
from annotator.models.queues import Queue, ReviewRequest
from annotator.services.labels import decisions, review_requests
from annotator.services.labels.conflicts import LabelValues, has_conflict, is_class_decided
from annotator.services.labels.decisions import DecisionInput
from annotator.services.projects.class_set import ClassSet

# The `label_version` of an answer that may replace whatever has been decided so far.
LATEST_VERSION = 2**63 - 1


class MergePlan(NamedTuple):
    """The decisions that store one answer. The first is the whole answer."""

    decision_inputs: list[DecisionInput]
    has_conflict: bool = False
    # Whether the group has a decision or second opinion from another source that was not displayed.
    is_stale: bool = False
    # Whether the answer was given without sight of a label.
    is_blind: bool = True

    @property
    def is_second_opinion(self) -> bool:
        return self.is_blind and self.decision_inputs[0].opinion


def get_label_versions(group_ids: Collection[int]) -> dict[int, int]:
    """Return the id of the latest active decision by group id. A group without one has version 0."""
    active_decisions = Decision.objects.filter(group_id__among=group_ids, action__undone_at=None)
    return dict(active_decisions.values_list("group_id").annotate(Max("id")))


def find_disputed_groups(group_ids: Collection[int]) -> set[int]:
    """Return those of `group_ids` that have an open disagreement."""
    disagreements = ReviewRequest.objects.filter(
        group_id__among=group_ids, queue=Queue.DISAGREEMENTS, closed_by=None
    )
    return set(disagreements.values_list("group_id", flat=True))


def plan_merges(
    project: Project,
    user: User,
    answers: Sequence[DecisionInput],
    *,
    label_version: int = 0,
    can_adjudicate: bool = False,
) -> list[MergePlan]:
    """Return a plan for each of `answers`, given by `user` on a page that displayed `label_version`.

    An answer may replace the user's own values and those that were displayed. It may not replace values that
    another source gave after `label_version` or, unless `can_adjudicate`, any value of a disputed label.
    Nor may it replace a single label whose class is archived, and so not displayed, except by adjudication.
    """
    classes, group_ids = ClassSet(project), [answer.group_id for answer in answers]
    labels_by_group = defaultdict(list)
    for group_id, *values in Label.objects.filter(group_id__among=group_ids).values_list(
        "group_id", "yes", "no"
    ):
        labels_by_group[group_id].append(LabelValues(*values))
    unseen_ids_by_group = _get_unseen_class_ids(user, labels_by_group, label_version, classes)
    disputed_ids = find_disputed_groups(labels_by_group)
    hidden_ids = () if project.multi_label else classes.archived_ids
    merge_targets = {id: classes.resolve_merged_id(id) for id in classes.by_id}
    plans = []
    for answer in answers:
        group_id = answer.group_id
        protected_ids = unseen_ids_by_group.get(group_id, set())
        if group_id not in disputed_ids:
            protected_ids = protected_ids.union(hidden_ids)
        elif not can_adjudicate:
            protected_ids = set(classes.by_id)
        plan = plan_merge(
            answer,
            labels_by_group.get(group_id, []),
            protected_ids,
            merge_targets,
            multi_label=project.multi_label,
            is_blind=not label_version,
        )
        plans.append(plan._replace(is_stale=group_id in unseen_ids_by_group, is_blind=not label_version))
    return plans


def _get_unseen_class_ids(
    user: User, group_ids: Collection[int], label_version: int, classes: ClassSet
) -> dict[int, set[int]]:
    """Return, by group id, the classes that other users or imports decided after `label_version`.

    A second opinion decides no class, but its group has an entry.
    """
    unseen_decisions = Decision.objects.filter(
        group_id__among=group_ids, id__gt=label_version, action__undone_at=None
    ).exclude(action__user=user, tweet=None)
    ids_by_group: defaultdict[int, set[int]] = defaultdict(set)
    for group_id, is_opinion, yes, no in unseen_decisions.values_list("group_id", "opinion", "yes", "no"):
        ids_by_group[group_id].update(() if is_opinion else map(classes.resolve_merged_id, [*yes, *no]))
    return dict(ids_by_group)


def plan_merge(
    answer: DecisionInput,
    labels: Sequence[LabelValues],
    protected_ids: Collection[int],
    merge_targets: Mapping[int, int],
    *,
    multi_label: bool,
    is_blind: bool,
) -> MergePlan:
    """Return the plan that stores `answer` without changing the values of `protected_ids` in `labels`.

    `merge_targets` maps each class id to the class that it is merged into, or to itself.
    """
    if not (labels and protected_ids):
        return MergePlan([answer])
    protected_labels = [
        LabelValues(*([id for id in ids if id in protected_ids] for ids in label)) for label in labels
    ]

    def resolve_ids(class_ids: Collection[int]) -> set[int]:
        # An unknown id is kept, for `record_decisions` to reject.
        return {merge_targets.get(id, id) for id in class_ids}

    def conflicts_with(values: LabelValues, other_labels: Sequence[LabelValues]) -> bool:
        return any(has_conflict(values, label, multi_label=multi_label) for label in other_labels)

    positive_ids = resolve_ids(answer.yes)
    negative_ids = resolve_ids(answer.no) - positive_ids
    values, opinion = LabelValues(positive_ids, negative_ids), replace(answer, opinion=True)
    if not conflicts_with(values, protected_labels):
        is_redundant = not conflicts_with(values, labels) and all(
            is_class_decided(id, label, multi_label=multi_label)
            for id in positive_ids | negative_ids
            for label in labels
        )
        return MergePlan([opinion if is_blind and is_redundant else answer])
    remainder = DecisionInput(
        answer.group_id,
        yes={id for id in positive_ids if not conflicts_with(LabelValues(yes=[id]), protected_labels)},
        no={id for id in negative_ids if not conflicts_with(LabelValues(no=[id]), protected_labels)},
    )
    # Negatives alone could complete the label as "no class applies", which nobody answered.
    adds_positive = any(id not in label.yes for id in remainder.yes for label in labels)
    return MergePlan([opinion, remainder] if adds_positive else [opinion], has_conflict=True)


def apply_merge_plans(project: Project, action: Action, plans: Sequence[MergePlan]) -> None:
    """Record the decisions of `plans` under `action`, and open a disagreement for each conflict."""
    if any(plan.has_conflict and not plan.is_blind for plan in plans):
        action.detail[Decision.NOT_BLIND_KEY] = True
        action.save(update_fields=["detail"])
    decisions.record_decisions(project, action, [item for plan in plans for item in plan.decision_inputs])
    if pairs := [(plan.decision_inputs[0].group_id, None) for plan in plans if plan.has_conflict]:
        review_requests.create_review_requests(project, Queue.DISAGREEMENTS, pairs, action)
