"""Snapshots of a run's training data, so that every step of the run uses the same ids and labels."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from django.contrib.auth.models import User
from django.db.models import Max

from annotator.models.labels import Decision
from annotator.models.projects import Project
from annotator.models.tweets import Split
from annotator.services.common.exceptions import ServiceError
from annotator.services.indexes import embedding
from annotator.services.jobs import runner
from annotator.services.projects.class_set import ClassSet
from annotator.services.training import datasets, source_access
from annotator.services.training.datasets import LabelMatrix
from classifier import serialization
from classifier.arrays import IntArray
from classifier.problem import Problem, Tweets
from classifier.serialization import stored_as

MAX_SOURCE_LABELS = 40_000


@stored_as(
    "Snapshot",
    pool_ids="pool",
    source_project_ids="earlier_projects",
    source_labels="earlier",
    last_decision_id="last_decision",
)
@dataclass(frozen=True, eq=False)
class Snapshot:
    """The classes, labels and pool ids of a project and its source projects at one point in time."""

    class_ids: tuple[int, ...]
    class_texts: tuple[str, ...]
    train: LabelMatrix
    validation: LabelMatrix
    pool_ids: IntArray
    source_project_ids: tuple[int, ...]
    source_labels: tuple[LabelMatrix, ...]
    labelled_count: int
    last_decision_id: int

    def to_bytes(self) -> bytes:
        return serialization.serialize(self)

    @classmethod
    def from_bytes(cls, data: bytes) -> Snapshot:
        return serialization.deserialize(data, cls, (LabelMatrix,))


def build_source_project_entry(
    project: Project, source_project: Project, mapping: dict[int, int] | None = None, user: User | None = None
) -> dict[str, Any]:
    """Validate `source_project` and return its entry for `Run.source_projects`.

    `mapping` maps its class ids to those of `project`. By default, classes are matched by name. `user` is who
    selected it, or None for the command line; see `source_access`.
    """
    target_classes, source_classes = ClassSet(project), ClassSet(source_project)
    if mapping is None:
        mapping = {c.id: match.id for c in source_classes if (match := target_classes.find_by_name(c.name))}
    mapping = {
        source_id: target_id
        for source_id, target_id in mapping.items()
        if source_id in source_classes.active and target_id in target_classes.active
    }
    if source_project == project:
        raise ServiceError("A project cannot be its own earlier event.", "earlier")
    if not mapping:
        raise ServiceError(f"No class of {source_project.name!r} matches one of this project's.", "earlier")
    if source_project.encoder != project.encoder:
        raise ServiceError(f"{source_project.name!r} uses another encoder than this project.", "earlier")
    return {
        "project": source_project.id,
        "name": source_project.name,
        "user": user.id if user else None,
        "mapping": {str(k): v for k, v in mapping.items()},
    }


def create_snapshot(project: Project, source_projects: list[dict[str, Any]]) -> Snapshot:
    # Read this before the labels, so that a concurrent decision counts as new rather than as trained on.
    last_decision_id = Decision.objects.aggregate(last=Max("id"))["last"] or 0
    classes = ClassSet(project)
    source_projects = source_access.filter_authorized_entries(project, source_projects)
    return Snapshot(
        class_ids=tuple(classes.ids),
        class_texts=tuple(f"{c.name}: {c.description}" if c.description else c.name for c in classes),
        train=datasets.load_label_matrix(project, classes.ids, Split.TRAIN),
        validation=datasets.load_label_matrix(project, classes.ids, Split.VALIDATION),
        pool_ids=datasets.sample_pool_ids(project),
        source_project_ids=tuple(entry["project"] for entry in source_projects),
        source_labels=tuple(
            _load_source_labels(project, classes, entry, MAX_SOURCE_LABELS // len(source_projects))
            for entry in source_projects
        ),
        labelled_count=project.labelled_count,
        last_decision_id=last_decision_id,
    )


def _load_source_labels(
    project: Project, classes: ClassSet, entry: dict[str, Any], limit: int
) -> LabelMatrix:
    target_ids = {
        int(source_id): classes.resolve_merged_id(target) for source_id, target in entry["mapping"].items()
    }
    column_by_class = {
        source_id: classes.ids.index(id) for source_id, id in target_ids.items() if id in classes.active
    }
    source_labels = Project(id=entry["project"]).labels.exclude(split=Split.TEST)
    # Prevent leakage: exclude duplicates of the tweets that `project` holds out.
    source_labels = source_labels.exclude(
        group__text_hash__in=project.groups.exclude(held_out="").values("text_hash")
    )
    sample_ids = list(source_labels.order_by("group__text_hash").values_list("id", flat=True)[:limit])
    return datasets.build_label_matrix(
        source_labels.model.objects.filter(id__among=sample_ids), column_by_class, len(classes)
    )


def defer_until_snapshot_embedded(step: runner.JobStep, snapshot: Snapshot) -> bool:
    """Apply `embedding.defer_until_embedded` to all groups of `snapshot`, including source projects."""
    group_ids = np.concatenate([snapshot.train.ids, snapshot.validation.ids, snapshot.pool_ids])
    if embedding.defer_until_embedded(step, step.project, np.unique(group_ids).tolist()):
        return True
    source_projects = Project.objects.in_bulk(snapshot.source_project_ids)
    return any(
        embedding.defer_until_embedded(step, source_projects[id], label_matrix.ids.tolist())
        for id, label_matrix in zip(snapshot.source_project_ids, snapshot.source_labels, strict=True)
        if id in source_projects
    )


def drop_unembedded_pool(snapshot: Snapshot) -> Snapshot:
    """Return `snapshot` without the pool groups that lack a vector, for jobs that cannot wait for them."""
    return replace(snapshot, pool_ids=embedding.filter_embedded_ids(snapshot.pool_ids))


def build_problem(project: Project, snapshot: Snapshot, *, with_vectors: bool = True) -> Problem:
    """Load the texts and vectors of `snapshot` into a `Problem`.

    The problem is lexical unless `with_vectors` is true, the encoder is available and every tweet has a
    vector.
    """
    encoder = embedding.get_encoder(project) if with_vectors else None
    source_ids = [matrix.ids for matrix in snapshot.source_labels]
    source_rows = [matrix.labels for matrix in snapshot.source_labels]
    # The empty slices provide the shape and dtype when there is no source project.
    source_labels = LabelMatrix(
        np.concatenate([snapshot.train.ids[:0], *source_ids]),
        np.concatenate([snapshot.train.labels[:0], *source_rows]),
    )
    train, validation, source_tweets = (
        datasets.load_labelled_tweets(label_matrix, with_vectors=bool(encoder))
        for label_matrix in (snapshot.train, snapshot.validation, source_labels)
    )
    pool = datasets.load_tweets(snapshot.pool_ids, with_vectors=bool(encoder))
    class_vectors = None
    if encoder:
        if any(len(subset) and subset.vectors is None for subset in (train, validation, source_tweets, pool)):
            return build_problem(project, snapshot, with_vectors=False)
        class_vectors = encoder.encode(snapshot.class_texts)
        train, validation = (
            subset if len(subset) else replace(subset, vectors=class_vectors[:0])
            for subset in (train, validation)
        )
        pool = pool if len(pool) else replace(pool, vectors=class_vectors[:0])
    return Problem(
        classes=Tweets(np.array(snapshot.class_ids, np.int64), snapshot.class_texts, class_vectors),
        multi_label=project.multi_label,
        train=train,
        validation=validation,
        pool=pool,
        source_tweets=source_tweets if len(source_tweets) else None,
        encoder=encoder.name if encoder else "",
    )
