"""The fields of a tweet that every list displays."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from django.db.models import F, QuerySet
from django.urls import reverse

from annotator.models.classes import TweetClass
from annotator.models.labels import Source
from annotator.models.projects import Project
from annotator.models.runs import Iteration, SelfLabel, TrainedModel
from annotator.services.db import label_queries, tweet_queries
from annotator.services.projects.class_set import ClassSet


class ClassBadge(NamedTuple):
    tweet_class: TweetClass
    source: str
    # None for a human label.
    score: float | None


@dataclass(slots=True)
class TweetSummary:
    id: int
    href: str
    text: str
    # In the project's time zone. For an undated tweet it is the import time.
    posted_at: datetime
    dated: bool
    duplicate_count: int
    labelled: bool
    author: str
    urgent: bool
    # True if urgent and without an owner.
    is_unclaimed: bool
    truth: str
    status: str
    owner: str
    note: str
    # The negative classes of the human label, and whether they include every active class.
    negative_classes: list[TweetClass]
    has_no_class: bool
    badges: list[ClassBadge] = field(default_factory=list)


def get_tweet_summaries(
    project: Project, group_ids: Iterable[int], classes: ClassSet | None = None
) -> list[TweetSummary]:
    """Return the summaries of the project's groups in `group_ids` order, in at most four queries."""
    if not (ids := [int(id) for id in group_ids]):
        return []
    classes = ClassSet(project) if classes is None else classes
    url_prefix, zone = reverse("tweet", args=[project.slug, 0]).removesuffix("0/"), project.zone
    summaries_by_id = {}
    for row in tweet_queries.select_summary_rows(ids):
        if row.project_id != project.id:
            continue
        negative_classes = [classes.active[id] for id in row.negative_ids if id in classes.active]
        summaries_by_id[row.id] = TweetSummary(
            id=row.id,
            href=f"{url_prefix}{row.id}/",
            text=row.text,
            posted_at=row.posted_at.astimezone(zone),
            dated=row.dated,
            duplicate_count=row.duplicate_count,
            labelled=row.labelled,
            author=row.author,
            urgent=row.urgent,
            is_unclaimed=row.is_unclaimed,
            truth=row.truth,
            status=row.status,
            owner=row.owner,
            note=row.note,
            negative_classes=negative_classes,
            has_no_class=row.labelled and len(negative_classes) == len(classes),
        )

    badges: dict[tuple[int, int], tuple[str, float | None]] = {}
    for id, class_id, score, source in label_queries.select_effective_labels(summaries_by_id):
        badges[id, class_id] = source, score if source == Source.PREDICTION else None
    if project.live_model_id:
        unlabelled_ids = [id for id, summary in summaries_by_id.items() if not summary.labelled]
        # A self-label is only the source of an effective label, so that badges agree with counts and filters.
        for id, class_id in label_queries.select_learnt_self_labels(unlabelled_ids, project.live_model_id):
            if (key := (id, classes.resolve_merged_id(class_id))) in badges:
                badges[key] = Source.SELF_LABEL.value, badges[key][1]
    for (id, class_id), (source, badge_score) in sorted(badges.items()):
        if class_id in classes.active:
            summaries_by_id[id].badges.append(ClassBadge(classes.active[class_id], source, badge_score))
    return [summaries_by_id[id] for id in ids if id in summaries_by_id]


def get_live_self_labels(project: Project) -> QuerySet[SelfLabel]:
    """Return the self-labels of the live model's run that are offered for review on unlabelled groups.

    They are those of its best iteration or, if that has none, its first batch.
    """
    run_ids = TrainedModel.objects.filter(id=project.live_model_id or 0).values("run_id")
    return SelfLabel.objects.filter(in_best_model=True, iteration__run__in=run_ids)


def get_learnt_self_labels(project: Project) -> QuerySet[SelfLabel]:
    """Return the self-labels that trained the live model: none if its run's best iteration had none."""
    best_iterations = Iteration.objects.filter(
        run__trained_models=project.live_model_id or 0, number=F("run__best_iteration"), machine__gt=0
    )
    return SelfLabel.objects.filter(in_best_model=True, iteration__run__in=best_iterations.values("run_id"))
