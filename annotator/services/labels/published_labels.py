"""A label as exports and the API present it."""

from typing import NamedTuple

from annotator.services.labels.decisions import DecisionLike
from annotator.services.projects.class_set import ClassSet


class PublishedLabel(NamedTuple):
    """Active class ids. A class in neither field is negative."""

    # Empty only if every class is negative. None if no class is positive and some are unknown.
    positive_ids: list[int] | None
    unknown_ids: list[int]


def publish_label(label: DecisionLike, classes: ClassSet, *, multi_label: bool) -> PublishedLabel | None:
    """Return `label` in terms of the active classes, or None if it must be presented as no label.

    That is the case if it determines no active class, or if it is a single label whose class is archived.
    """
    positive_ids = [tweet_class.id for tweet_class in classes.resolve_active_classes(label.yes)]
    unknown_ids = [id for id in classes.ids if id not in positive_ids and id not in label.no]
    if positive_ids:
        return PublishedLabel(positive_ids, unknown_ids)
    if len(unknown_ids) == len(classes) > 0 or (label.yes and not multi_label):
        return None
    return PublishedLabel(None if unknown_ids else [], unknown_ids)
