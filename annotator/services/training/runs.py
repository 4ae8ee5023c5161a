"""Self-training runs, each executed by a job that performs one iteration per step."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from datetime import datetime
from typing import Any

from django.contrib.auth.models import User
from django.db.models import Max

from annotator.models.jobs import Job
from annotator.models.projects import ActionKind, Project
from annotator.models.runs import ClassRow, Run, SelfLabel
from annotator.models.tweets import Group
from annotator.services.common.exceptions import ServiceError
from annotator.services.db import blobs
from annotator.services.db.bulk import insert_rows
from annotator.services.db.transactions import project_transaction
from annotator.services.jobs import runner
from annotator.services.projects import audit_log
from annotator.services.projects.class_set import ClassSet
from annotator.services.training import model_registry, snapshots, source_access, undone_labels
from annotator.services.training.snapshots import Snapshot
from classifier.loop import Trainer
from classifier.problem import (
    BASE_CLASSIFIERS,
    BASELINES,
    DEEP_EXTRA_MISSING_MESSAGE,
    METHODS,
    NotTrainable,
    Settings,
    is_deep_available,
)
from classifier.serialization import DamagedModel
from classifier.state import STOP_REASONS, Iteration, State

__all__ = [
    "BASELINES",
    "BASE_CLASSIFIERS",
    "DEEP_EXTRA_MISSING_MESSAGE",
    "METHODS",
    "STOP_REASONS",
    "is_deep_available",
]

# The latest run's trainer, cached so that its features are not recomputed at each step.
_trainer_cache: dict[tuple[int, datetime], Trainer] = {}


def get_active_run(project: Project) -> Run | None:
    return project.runs.filter(job__status__in=Job.ACTIVE).select_related("job").first()


def start_run(
    project: Project,
    user: User | None,
    *,
    source_projects: Sequence[dict[str, Any]] = (),
    parent_run: Run | None = None,
    automatic: bool = False,
    **options: Any,
) -> Run:
    """Create a run and enqueue its job, cancelling any active automatic run.

    `options` are the fields of `Settings`. `source_projects` are entries from
    `snapshots.build_source_project_entry`; those that are no longer authorized are dropped. `parent_run` is a
    finished run to continue.
    """
    try:
        settings = Settings(**options)
    except ValueError as error:
        raise ServiceError(str(error), "method") from error
    if settings.method == "deep" and not is_deep_available():
        raise ServiceError(DEEP_EXTRA_MISSING_MESSAGE, "method")
    with project_transaction(project):
        if not (classes := ClassSet(project)):
            raise ServiceError(
                "There are no classes to learn yet. Add classes, or import tweets with labels."
            )
        if not project.tweet_count:
            raise ServiceError("There are no tweets to learn from yet. Import some first.")
        if parent_run and (parent_run.class_ids != classes.ids or not parent_run.stop_reason):
            raise ServiceError(
                "Only a finished run of the present classes can be continued. Start a new one."
            )
        if parent_run and undone_labels.is_run_outdated(parent_run):
            raise ServiceError(
                f"Run {parent_run.number} learnt from labels that have been undone. Start a new one."
            )
        if active_run := get_active_run(project):
            if not active_run.automatic:
                raise ServiceError(f"Run {active_run.number} is still going. Wait for it, or cancel it.")
            runner.cancel_job(active_run.job)
        number = (project.runs.aggregate(last=Max("number"))["last"] or 0) + 1
        audit_log.log_action(project, user, ActionKind.RUN, f"started run {number}")
        return project.runs.create(
            number=number,
            job=advance_run.enqueue(project, title=f"Run {number}"),
            user=user,
            options=asdict(settings),
            source_projects=source_access.filter_authorized_entries(project, source_projects),
            continues=parent_run,
            automatic=automatic,
        )


def start_retraining(
    project: Project, user: User | None, *, parent_run: Run | None = None, automatic: bool = False
) -> Run:
    """Start a run with the options of `parent_run`, the active run or the live model's run, in that order.

    An active run is cancelled, because its classes may be out of date.
    """
    with project_transaction(project):
        active_run = get_active_run(project)
        if active_run:
            runner.cancel_job(active_run.job)
        template_run = parent_run or active_run or (project.live_model and project.live_model.run)
        run_options = (
            {"source_projects": template_run.source_projects, **template_run.options} if template_run else {}
        )
        return start_run(project, user, parent_run=parent_run, automatic=automatic, **run_options)


def get_state_key(run: Run) -> str:
    return f"run/{run.id}/state"


def get_snapshot_key(run: Run) -> str:
    return f"run/{run.id}/snapshot"


def load_run_state(run: Run) -> State | None:
    """Return the state of `run`, or None before its first iteration and after retention has deleted it."""
    data = blobs.load_blob(run.project_id, get_state_key(run))
    with translate_errors():
        return State.from_bytes(data) if data else None


@contextmanager
def translate_errors() -> Iterator[None]:
    """Re-raise the classifier's `NotTrainable` and `DamagedModel` as `ServiceError`."""
    try:
        yield
    except (NotTrainable, DamagedModel) as error:
        raise ServiceError(str(error)) from error


@runner.define_job("runs.advance", "Run", priority=5, long_running=True)
def advance_run(step: runner.JobStep) -> None:
    """Run the next iteration or, after the last one, fit and register the final model."""
    run = step.job.run
    # A superseded run must not resume: it could replace the later run's model by one with outdated labels.
    if later_run := step.project.runs.filter(number__gt=run.number).order_by("number").last():
        raise ServiceError(f"Run {later_run.number} has taken its place.")
    if source_access.filter_authorized_entries(step.project, run.source_projects) != run.source_projects:
        with project_transaction(step.project):
            step.report_progress("Access to an earlier event has ended")
            start_retraining(step.project, run.user, automatic=run.automatic)
        return
    with translate_errors():
        snapshot = _get_or_create_snapshot(step, run)
        if not run.iterations.exists() and snapshots.defer_until_snapshot_embedded(step, snapshot):
            return
        state = load_run_state(run)
        if state and state.stop_reason:
            step.report_progress("Fitting the best iteration's model")
            _finish_run(step, run, snapshot, state)
        else:
            step.report_progress(f"Iteration {len(state.iterations) if state else 0}")
            _run_iteration(step, run, snapshot, state)


def _get_or_create_snapshot(step: runner.JobStep, run: Run) -> Snapshot:
    if data := blobs.load_blob(run.project_id, get_snapshot_key(run)):
        return Snapshot.from_bytes(data)
    project = step.project
    run.class_set_version, run.group_count = project.class_set_version, project.group_count
    snapshot = snapshots.create_snapshot(project, run.source_projects)
    run.class_ids, run.pool_count = list(snapshot.class_ids), len(snapshot.pool_ids)
    run.train_count, run.validation_count = len(snapshot.train.ids), len(snapshot.validation.ids)
    with step.commit():
        blobs.save_blob(project, get_snapshot_key(run), snapshot.to_bytes())
        run.save()
    return snapshot


def _get_trainer(step: runner.JobStep, run: Run, snapshot: Snapshot, state: State | None) -> Trainer:
    cache_key = (run.id, run.created_at)
    trainer = _trainer_cache.get(cache_key)
    if not trainer or (state and trainer.problem.encoder != run.encoder):
        _trainer_cache.clear()
        problem = snapshots.build_problem(step.project, snapshot, with_vectors=not state or bool(run.encoder))
        if state and problem.encoder != run.encoder:
            raise ServiceError("The encoder changed or went missing during the run. Start a new one.")
        trainer = _trainer_cache[cache_key] = Trainer(problem, Settings(**run.options))
    trainer.progress_callback = step.report_progress
    return trainer


def _run_iteration(step: runner.JobStep, run: Run, snapshot: Snapshot, state: State | None) -> None:
    trainer = _get_trainer(step, run, snapshot, state)
    stored_count = len(state.iterations) if state else 0
    parent_run = run.continues
    # The parent run's checkpoint is valid only for the same classes and the same encoder.
    signature = (run.class_ids, trainer.problem.encoder)
    is_compatible = parent_run and (parent_run.class_ids, parent_run.encoder) == signature
    parent_state = load_run_state(parent_run) if parent_run and is_compatible and not state else None
    state = trainer.resume(parent_state) if parent_state else trainer.step(state)
    data = state.to_bytes()
    with step.commit():
        blobs.save_blob(step.project, get_state_key(run), data)
        for iteration in state.iterations[stored_count:]:
            _store_iteration(run, iteration)
        run.best_iteration, run.encoder = state.best_iteration, trainer.problem.encoder
        run.save(update_fields=["best_iteration", "encoder"])


def _store_iteration(run: Run, iteration: Iteration) -> None:
    iteration_row = run.iterations.create(
        number=iteration.number,
        macro_f1=iteration.macro_f1,
        cross_validated=iteration.cross_validated,
        vocabulary=iteration.vocabulary_size,
        human=iteration.human_labelled_count,
        machine=iteration.self_labelled_count,
    )
    ClassRow.objects.bulk_create(
        ClassRow(iteration=iteration_row, tweet_class_id=class_id, **asdict(row))
        for class_id, row in zip(run.class_ids, iteration.classes, strict=True)
    )
    self_labelled_groups = Group.objects.filter(id__among=[label.tweet_id for label in iteration.self_labels])
    existing_ids = set(self_labelled_groups.values_list("id", flat=True))
    insert_rows(
        SelfLabel,
        ("iteration_id", "group_id", "tweet_class_id", "score", "threshold", "kept"),
        [
            (
                iteration_row.id,
                label.tweet_id,
                run.class_ids[label.class_index],
                label.score,
                label.threshold,
                False,
            )
            for label in iteration.self_labels
            if label.tweet_id in existing_ids
        ],
    )


def _finish_run(step: runner.JobStep, run: Run, snapshot: Snapshot, state: State) -> None:
    project, trainer = step.project, _get_trainer(step, run, snapshot, state)
    model = trainer.finish(state)
    rejection_reason = model_registry.get_rejection_reason(
        project, model, trainer.problem, trainer.settings.method
    )
    retained_keys = {
        (label.iteration, label.tweet_id, run.class_ids[label.class_index])
        for label in state.get_self_labels()
    }
    rows = SelfLabel.objects.filter(iteration__run=run).values_list(
        "id", "iteration__number", "group_id", "tweet_class_id"
    )
    retained_ids = [row[0] for row in rows if row[1:] in retained_keys]
    with step.commit(finish=True):
        SelfLabel.objects.filter(id__among=retained_ids).update(in_best_model=True)
        run.stop_reason = state.stop_reason
        run.save(update_fields=["stop_reason"])
        blobs.delete_blobs(project, get_snapshot_key(run))
        model_registry.register_model(project, run, model, snapshot, rejection_reason, refit=False)
    _trainer_cache.clear()


def serialize_run(run: Run) -> dict[str, Any]:
    """Return `run` and its iterations as a JSON object, for the `train` command and the API."""
    classes = ClassSet(run.project)
    model = run.trained_models.filter(refit=False).first()
    class_fields = ("threshold", "capacity", "added", "precision", "recall", "f1", "support", "provisional")
    iteration_fields = ("number", "macro_f1", "cross_validated", "vocabulary", "human", "machine")
    return {
        "run": run.number,
        "status": run.job.status,
        "error": run.job.error,
        "options": run.options,
        "encoder": run.encoder,
        "best_iteration": run.best_iteration,
        "stop_reason": run.stop_reason,
        "live": run.trained_models.filter(id=run.project.live_model_id or 0).exists(),
        "held_back": model.rejection_reason if model else "",
        "iterations": [
            {name: getattr(iteration, name) for name in iteration_fields}
            | {
                "classes": {
                    classes.by_id[row.tweet_class_id].name: {
                        name: getattr(row, name) for name in class_fields
                    }
                    for row in iteration.rows.all()
                }
            }
            for iteration in run.iterations.prefetch_related("rows")
        ],
    }
