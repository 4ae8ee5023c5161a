"""The rule for whether a decision contradicts a label."""

from collections.abc import Collection
from typing import NamedTuple

from annotator.services.labels.decisions import DecisionLike


class LabelValues(NamedTuple):
    """The class ids that are positive and negative for one tweet. Every other class is unknown."""

    yes: Collection[int] = ()
    no: Collection[int] = ()


def has_conflict(decision: DecisionLike, label: DecisionLike, *, multi_label: bool) -> bool:
    """Return whether no assignment of classes satisfies both `decision` and `label`.

    They conflict if a class is positive in one and negative in the other or, unless `multi_label`, if they
    have different positive classes. An unknown class conflicts with nothing. The relation is symmetric.
    Class ids are compared as given, so the caller resolves merged classes and drops any it wants ignored.
    """
    decision_ids, label_ids = set(decision.yes), set(label.yes)
    if not (decision_ids.isdisjoint(label.no) and label_ids.isdisjoint(decision.no)):
        return True
    return not multi_label and bool(decision_ids and label_ids) and decision_ids != label_ids


def is_class_decided(class_id: int, label: DecisionLike, *, multi_label: bool) -> bool:
    """Return whether `label` determines the class, so that either a yes or a no would conflict with it."""
    decisions = LabelValues(yes=[class_id]), LabelValues(no=[class_id])
    return any(has_conflict(decision, label, multi_label=multi_label) for decision in decisions)
