"""Removing the models that were trained on undone labels or on deleted tweets."""

from collections.abc import Collection
from datetime import datetime

import numpy as np

from annotator.models.predictions import Prediction
from annotator.models.projects import Project
from annotator.models.runs import SelfLabel
from annotator.models.tweets import Group
from annotator.services.db import blobs
from annotator.services.db.transactions import increment_revision, require_project_transaction
from annotator.services.indexes import effective_labels, purging
from annotator.services.jobs import runner
from annotator.services.projects.class_set import ClassSet
from annotator.services.training import auto_training, model_registry, provenance, runs
from classifier.arrays import IntArray

CLEAR_BATCH_SIZE = 2000


def delete_models(project: Project, model_ids: Collection[int], reason: str) -> None:
    """Delete the weights of `model_ids` and reject them with `reason`, and restart any refit.

    If no model is left to be live, the stored predictions are cleared.
    """
    require_project_transaction(project.id)
    blobs.delete_blobs(project, *map(model_registry.get_model_key, model_ids))
    model_registry.deactivate_models(project, model_ids, reason)
    # A running refit may have loaded the deleted data.
    runner.restart_running_steps(project.jobs.filter(kind=auto_training.refit_model.name))
    if model_ids and not project.live_model_id:
        clear_predictions.enqueue_unique(project)


def delete_training(project: Project, training: provenance.DependentTraining, reason: str) -> None:
    """Delete the models, run states and self-labels of `training`.

    If that interrupts a run or deletes the live model, a run with its options starts, if any labels are left.
    """
    require_project_transaction(project.id)
    previous_model, active_run = project.live_model, runs.get_active_run(project)
    SelfLabel.objects.filter(iteration__run__in=training.runs).delete()
    for run in training.runs:
        blobs.delete_blobs(project, runs.get_state_key(run), runs.get_snapshot_key(run))
        runner.cancel_job(run.job)
    delete_models(project, training.model_ids, reason)
    if any(training):
        purging.purge_deleted_data.enqueue_unique(project)

    if active_run:
        template_run = active_run if active_run in training.runs else None
    else:
        template_run = (
            previous_model.run if previous_model and previous_model.id in training.model_ids else None
        )
    if template_run and project.labelled_count and ClassSet(project):
        runs.start_run(
            project,
            None,
            source_projects=template_run.source_projects,
            automatic=True,
            **template_run.options,
        )


@runner.define_job("invalidation.source", "Removing models of an earlier event's undone import", priority=2)
def delete_source_training(step: runner.JobStep) -> None:
    """Delete what the project has learnt from the project `source` since the ISO time `since`."""
    project, start_time = step.project, datetime.fromisoformat(step.params["since"])
    with step.commit(finish=True):
        training = provenance.find_training_on_source(project, step.params["source"], start_time)
        delete_training(
            project, training, "It was trained on an earlier event's import that has been undone."
        )


def schedule_paper_model_purge(project: Project, delay: float) -> None:
    """Enqueue `purge_paper_models`, if the project has a run of the method whose models store texts."""
    if project.runs.filter(options__method="paper").exists():
        purge_paper_models.enqueue_unique(project, delay=delay)


@runner.define_job("invalidation.paper", "Erasing deleted posts from models", priority=7, hidden=True)
def purge_paper_models(step: runner.JobStep) -> None:
    """Delete the paper-method runs and models that used a group which no longer exists."""
    project = step.project
    with step.commit(finish=True):
        training = provenance.find_training_on_groups(
            project.runs.filter(options__method="paper"),
            project.trained_models.filter(run__options__method="paper"),
            _has_deleted_group,
        )
        delete_training(project, training, "It was trained on a post that its author has deleted.")


def _has_deleted_group(group_ids: IntArray) -> bool:
    unique_ids = np.unique(group_ids)
    return Group.objects.filter(id__among=unique_ids).count() < len(unique_ids)


@runner.define_job("predictions.clear", "Removing a deleted model's predictions", priority=4)
def clear_predictions(step: runner.JobStep) -> None:
    """Clear one batch of predictions per step. Stop once a model is live, since scoring replaces them."""
    project = step.project
    groups = project.groups.filter(id__gt=step.cursor.get("group", 0)).order_by("id")
    group_ids = list(groups.values_list("id", flat=True)[:CLEAR_BATCH_SIZE])
    if project.live_model_id or not group_ids:
        step.finish_job()
        return
    with step.commit():
        predictions = Prediction.objects.filter(
            group_id__among=group_ids, prediction_version__lt=project.prediction_version
        )
        predictions.update(model=None, scores=None, classes=None, lexical=False)
        effective_labels.refresh_effective_labels(project, group_ids, ClassSet(project))
        increment_revision(project)
        step.cursor["group"] = group_ids[-1]
