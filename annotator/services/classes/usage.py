"""Label counts for a class, and the impact of a merge."""

from collections import Counter
from dataclasses import dataclass

from django.db.models import Count, Exists, OuterRef, QuerySet

from annotator.models.classes import TweetClass
from annotator.models.labels import Label, Source
from annotator.models.predictions import EffectiveLabel
from annotator.models.projects import Project
from annotator.services.projects.class_set import ClassSet
from annotator.services.tweets import summaries

# A page reads at most this many of the most recent labels. A count that hits the limit is truncated.
MAX_RECENT_LABELS = 20_000
MAX_COUNTED_PREDICTIONS = 10_000


@dataclass(frozen=True)
class ClassUsage:
    """Tweet counts for one class.

    If `is_truncated`, `negative_count` and `unknown_count` cover only the most recent labels.
    `prediction_count` is at most `MAX_COUNTED_PREDICTIONS`.
    """

    positive_count: int
    negative_count: int
    unknown_count: int
    self_label_count: int
    prediction_count: int
    is_truncated: bool = False

    @property
    def is_prediction_count_truncated(self) -> bool:
        return self.prediction_count == MAX_COUNTED_PREDICTIONS


@dataclass(frozen=True)
class MergeImpact:
    """Counts of the labelled tweets that a merge affects. Only `newly_unknown_count` can be truncated."""

    source_only_count: int
    overlap_count: int
    total_count: int
    # Negative for one class and unknown for the other, so unknown for the merged class.
    newly_unknown_count: int
    is_truncated: bool = False


def count_positive_labels(project: Project) -> tuple[Counter[int], bool]:
    """Return the positive tweet count by class id, and whether older labels were excluded."""
    labels, is_truncated = get_recent_labels(project)
    counts: Counter[int] = Counter()
    for positive_ids, group_count in _count_groups_by(labels, "yes"):
        counts.update(dict.fromkeys(positive_ids, group_count))
    return counts, is_truncated


def get_class_usage(project: Project, tweet_class: TweetClass) -> ClassUsage:
    labels, is_truncated = get_recent_labels(project)
    value_counts = _count_label_values(labels, tweet_class)
    self_labels = summaries.get_live_self_labels(project).filter(
        tweet_class__in=ClassSet(project).constituent_ids[tweet_class.id]
    )
    return ClassUsage(
        positive_count=_get_human_labels(tweet_class).count(),
        negative_count=value_counts[False,],
        unknown_count=value_counts[None,],
        self_label_count=self_labels.filter(group__labelled=False).count(),
        prediction_count=tweet_class.effective_labels.filter(source=Source.PREDICTION)[
            :MAX_COUNTED_PREDICTIONS
        ].count(),
        is_truncated=is_truncated,
    )


def get_merge_impact(project: Project, source: TweetClass, target: TweetClass) -> MergeImpact:
    labels, is_truncated = get_recent_labels(project)
    value_counts = _count_label_values(labels, source, target)
    positive_counts = {
        tweet_class: _get_human_labels(tweet_class).count() for tweet_class in (source, target)
    }
    classes_by_size = sorted(positive_counts, key=lambda tweet_class: positive_counts[tweet_class])
    smaller_labels, larger_labels = map(_get_human_labels, classes_by_size)
    overlap_count = smaller_labels.filter(Exists(larger_labels.filter(group_id=OuterRef("group_id")))).count()
    return MergeImpact(
        source_only_count=positive_counts[source] - overlap_count,
        overlap_count=overlap_count,
        total_count=sum(positive_counts.values()) - overlap_count,
        newly_unknown_count=value_counts[False, None] + value_counts[None, False],
        is_truncated=is_truncated,
    )


def get_recent_labels(project: Project) -> tuple[QuerySet[Label], bool]:
    """Return the `MAX_RECENT_LABELS` most recent labels, and whether older ones exist."""
    newest_excluded_id = (
        project.labels.order_by("-id").values_list("id", flat=True)[MAX_RECENT_LABELS:].first()
    )
    return project.labels.filter(id__gt=newest_excluded_id or 0), bool(newest_excluded_id)


def _get_human_labels(tweet_class: TweetClass) -> QuerySet[EffectiveLabel]:
    return tweet_class.effective_labels.filter(group__original=None).exclude(source=Source.PREDICTION)


def _count_label_values(labels: QuerySet[Label], *classes: TweetClass) -> Counter[tuple[bool | None, ...]]:
    """Count labelled tweets by their tuple of values for `classes`: True, False or None (unknown)."""
    value_counts: Counter[tuple[bool | None, ...]] = Counter()
    for positive_ids, negative_ids, group_count in _count_groups_by(labels, "yes", "no"):
        values = dict.fromkeys(negative_ids, False) | dict.fromkeys(positive_ids, True)
        value_counts[tuple(values.get(tweet_class.id) for tweet_class in classes)] += group_count
    return value_counts


def _count_groups_by(labels: QuerySet[Label], *columns: str) -> QuerySet:
    return labels.values_list(*columns).annotate(Count("group", distinct=True))
