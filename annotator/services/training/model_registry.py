"""The model registry: storing and loading trained models, and selecting the live model."""

import logging
from collections.abc import Collection
from datetime import datetime
from functools import lru_cache

import numpy as np
from django.contrib.auth.models import User

from annotator.models.projects import ActionKind, Project
from annotator.models.runs import Run, TrainedModel
from annotator.services.common.exceptions import ServiceError
from annotator.services.db import blobs
from annotator.services.db.transactions import (
    increment_revision,
    project_transaction,
    require_project_transaction,
)
from annotator.services.projects import audit_log
from annotator.services.projects.class_set import ClassSet
from annotator.services.training import undone_labels
from annotator.services.training.snapshots import Snapshot
from classifier.arrays import FloatArray
from classifier.compare import worse
from classifier.model import Model
from classifier.problem import Problem
from classifier.serialization import DamagedModel

logger = logging.getLogger(__name__)
MISSING_MODEL_MESSAGE = "That model is no longer stored."


def get_model_key(model_id: int) -> str:
    return f"model/{model_id}"


def load_model(model_row: TrainedModel) -> Model:
    """Return the cached model of `model_row`. Raise `ServiceError` if its blob is missing or corrupt."""
    return _load_cached_model(model_row.project_id, model_row.id, model_row.created_at)


@lru_cache(maxsize=4)
def _load_cached_model(project_id: int, model_id: int, created_at: datetime) -> Model:
    # `created_at` is part of the cache key because ids can be reused after a restore.
    if (data := blobs.load_blob(project_id, get_model_key(model_id))) is None:
        raise ServiceError(MISSING_MODEL_MESSAGE)
    try:
        return Model.from_bytes(data)
    except DamagedModel as error:
        raise ServiceError(f"That model cannot be read. {error}") from error


def load_live_model(project: Project) -> tuple[TrainedModel, Model] | None:
    """Return the live model with its row, or None. An unreadable model is deactivated and replaced."""
    if not (model_row := project.live_model):
        return None
    try:
        return model_row, load_model(model_row)
    except ServiceError as error:
        logger.error("Project %s, model %s: %s", project.id, model_row.id, error)
        deactivate_models(project, [model_row.id], str(error))
        return load_live_model(project)


def deactivate_models(project: Project, model_ids: Collection[int], reason: str) -> None:
    """Reject `model_ids` with `reason`. If one is live, the newest unrejected model replaces it."""
    with project_transaction(project):
        project.trained_models.filter(id__in=model_ids).update(rejection_reason=reason)
        if project.live_model_id in model_ids:
            _set_live_model(project, project.trained_models.filter(rejection_reason="").order_by("id").last())
            audit_log.log_action(project, None, ActionKind.MODEL, f"set the live model aside. {reason}")


def get_rejection_reason(project: Project, model: Model, problem: Problem, method: str) -> str:
    """Return why `model` must not replace the live model automatically, or "" if it may."""
    if not (live_pair := load_live_model(project)):
        return ""
    # A model with new classes is accepted whatever its score, because the live model cannot predict them.
    if method != "paper" and set(model.class_ids) - set(live_pair[1].class_ids):
        return ""
    # The live model must not stay on the strength of labels that have been undone.
    if undone_labels.is_model_outdated(live_pair[0]) or undone_labels.is_run_outdated(live_pair[0].run):
        return ""
    return worse(model, live_pair[1], problem)


def register_model(
    project: Project, run: Run, model: Model, snapshot: Snapshot, rejection_reason: str, *, refit: bool
) -> None:
    """Store `model`, and make it live unless `rejection_reason` is set."""
    require_project_transaction(project.id)
    model_row = project.trained_models.create(
        run=run,
        refit=refit,
        class_ids=list(model.class_ids),
        macro_f1=model.macro_f1,
        labelled_count=snapshot.labelled_count,
        learnt_count=len(np.union1d(snapshot.train.ids, snapshot.validation.ids)),
        last_decision=snapshot.last_decision_id,
        rejection_reason=rejection_reason,
    )
    blobs.save_blob(project, get_model_key(model_row.id), model.to_bytes())
    if rejection_reason:
        increment_revision(project)
    else:
        _set_live_model(project, model_row)


def activate_model(project: Project, model_row: TrainedModel, user: User | None) -> None:
    """Make `model_row` live at an administrator's request, even if it is older or was rejected."""
    load_model(model_row)
    with project_transaction(project):
        # This process may still cache a model whose blob has been deleted.
        if not project.blobs.filter(key=get_model_key(model_row.id)).exists():
            raise ServiceError(MISSING_MODEL_MESSAGE)
        if project.live_model_id != model_row.id:
            TrainedModel.objects.filter(id=model_row.id).update(rejection_reason="")
            _set_live_model(project, model_row)
            audit_log.log_action(
                project, user, ActionKind.MODEL, f"made a model of run {model_row.run.number} the live one"
            )


def _set_live_model(project: Project, model_row: TrainedModel | None) -> None:
    project.live_model = model_row
    project.save(update_fields=["live_model"])
    increment_revision(project, prediction_version=1)


def get_decision_thresholds(model: Model, classes: ClassSet) -> FloatArray:
    """Return the thresholds of `model`, of shape (classes,), with the administrator's overrides.

    The threshold of an archived class is infinite, so that it is never predicted.
    """
    thresholds = model.decision_thresholds.copy()
    for column, class_id in enumerate(model.class_ids):
        if not (resolved_class := classes.active.get(classes.resolve_merged_id(class_id))):
            thresholds[column] = np.inf
        elif resolved_class.decision_threshold is not None:
            thresholds[column] = resolved_class.decision_threshold
    return thresholds
