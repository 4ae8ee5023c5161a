"""Finding the runs and models that were trained on particular groups, or on a source project."""

from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple

import numpy as np
from django.db.models import Q, QuerySet

from annotator.models.projects import Project
from annotator.models.runs import Run, TrainedModel
from annotator.services.common.exceptions import ServiceError
from annotator.services.db import blobs
from annotator.services.training import model_registry, runs
from annotator.services.training.snapshots import Snapshot
from classifier.arrays import IntArray

# Returns whether any of the given group ids is affected.
type GroupPredicate = Callable[[IntArray], bool]


class DependentTraining(NamedTuple):
    """Affected runs and models. `model_ids` has every model of `runs`, and refits of other runs."""

    runs: list[Run]
    model_ids: list[int]


def get_training_since(
    project: Project, start_time: datetime
) -> tuple[QuerySet[Run], QuerySet[TrainedModel]]:
    """Return the runs that had not finished by `start_time`, and the models stored since."""
    return (
        project.runs.filter(Q(job__finished_at__gte=start_time) | Q(job__finished_at=None)),
        project.trained_models.filter(created_at__gte=start_time),
    )


def find_training_on_groups(
    candidate_runs: QuerySet[Run], candidate_models: QuerySet[TrainedModel], is_affected: GroupPredicate
) -> DependentTraining:
    """Return the candidates that used a label or a self-label of an affected group.

    An unfinished run also depends on its whole pool, from which it may yet take self-labels.
    """
    models = [model for model in candidate_models if is_affected(_load_model_group_ids(model))]
    run_ids = {model.run_id for model in models if not model.refit}
    affected_runs = [
        run for run in candidate_runs if run.id in run_ids or is_affected(_load_run_group_ids(run))
    ]
    run_models = candidate_models.filter(run__in=affected_runs)
    return DependentTraining(affected_runs, sorted({model.id for model in (*models, *run_models)}))


def _load_model_group_ids(model_row: TrainedModel) -> IntArray:
    try:
        model = model_registry.load_model(model_row)
    except ServiceError:  # A pruned or unreadable model can be neither used nor downloaded.
        return np.empty(0, np.int64)
    return np.concatenate([model.train_ids, model.held_out.ids, model.out_of_fold.ids])


def _load_run_group_ids(run: Run) -> IntArray:
    if data := blobs.load_blob(run.project_id, runs.get_snapshot_key(run)):
        snapshot = Snapshot.from_bytes(data)
        return np.concatenate([snapshot.train.ids, snapshot.validation.ids, snapshot.pool_ids])
    if not (state := runs.load_run_state(run)):
        return np.empty(0, np.int64)
    checkpoint = state.best_result.checkpoint
    id_arrays = [np.array([label.tweet_id for label in checkpoint.self_labels], np.int64)]
    if checkpoint.self_label_mask is not None:
        id_arrays.append(checkpoint.pool_ids)
    if checkpoint.soft_targets:
        id_arrays.append(checkpoint.soft_targets.ids)
    return np.concatenate(id_arrays)


def find_training_on_source(project: Project, source_id: int, start_time: datetime) -> DependentTraining:
    """Return the runs and models of `project` that read project `source_id` since `start_time`."""
    candidate_runs, candidate_models = get_training_since(project, start_time)
    return DependentTraining(
        # `class_ids` is empty until a run has taken its snapshot.
        [run for run in candidate_runs if run.class_ids and _uses_source(run, source_id)],
        [model.id for model in candidate_models.select_related("run") if _uses_source(model.run, source_id)],
    )


def find_dependent_projects(source_project: Project, start_time: datetime) -> list[Project]:
    """Return the projects that have trained on `source_project` since `start_time`."""
    source_runs = Run.objects.exclude(source_projects=[]).select_related("project")
    projects = {run.project for run in source_runs if _uses_source(run, source_project.id)}
    return [
        project
        for project in projects
        if not project.deleting and any(find_training_on_source(project, source_project.id, start_time))
    ]


def _uses_source(run: Run, source_id: int) -> bool:
    # The paper's method ignores source projects.
    is_selected = any(entry["project"] == source_id for entry in run.source_projects)
    return is_selected and run.options["method"] != "paper"
