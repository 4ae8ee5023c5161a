"""Automatic training: the first run, refits as corrections accumulate, and further runs as data grows."""

from datetime import timedelta

import numpy as np
from django.db.models import F, Max
from django.utils import timezone

from annotator.models.jobs import Job
from annotator.models.labels import Decision
from annotator.models.projects import ActionKind, Project
from annotator.models.runs import Run
from annotator.services.indexes import embedding
from annotator.services.jobs import runner
from annotator.services.projects.class_set import ClassSet
from annotator.services.training import model_registry, runs, snapshots, undone_labels
from classifier.loop import Trainer
from classifier.problem import Settings

# `(count, fraction)`: due once the new items reach both this count and this fraction of the previous total.
REFIT_THRESHOLD = (10, 0.02)
CONTINUE_THRESHOLD = (200, 0.1)
# The number of user decisions that starts the first run, whose model then suggests tweets of every class.
MIN_FIRST_RUN_DECISIONS = 10
MIN_RUN_INTERVAL = timedelta(minutes=2)
# A run with this many iterations is not continued, so that its learning curves stay readable.
MAX_CONTINUED_ITERATIONS = 30


def _compute_min_new_count(threshold: tuple[int, float], previous_count: int) -> int:
    return max(threshold[0], int(threshold[1] * previous_count))


def _is_refit_due(project: Project) -> bool:
    latest_model = project.trained_models.latest("id")
    # Adding 0 disables the project index, so the planner scans the new decisions rather than all groups.
    project_decisions = Decision.objects.alias(unindexed_project_id=F("group__project_id") + 0).filter(
        unindexed_project_id=project.id
    )
    new_decisions = project_decisions.filter(id__gt=latest_model.last_decision, opinion=False)
    min_change_count = _compute_min_new_count(REFIT_THRESHOLD, latest_model.labelled_count)
    # An undo or a deletion adds no decision, but still changes the training labels.
    if undone_labels.is_model_outdated(latest_model):
        return True
    removed_count = max(latest_model.labelled_count - project.labelled_count, 0)
    return removed_count + new_decisions[:min_change_count].count() >= min_change_count


def _is_first_run_due(project: Project) -> bool:
    """Return whether users have made `MIN_FIRST_RUN_DECISIONS` decisions and no run or active import exists.

    Imported labels do not count, because the importer may still add files or choose settings. Neither do
    runs from before the latest undo of an import, whose models were deleted with it.
    """
    last_undo_at = project.imports.aggregate(last=Max("action__undone_at"))["last"]
    current_runs = project.runs.filter(created_at__gte=last_undo_at) if last_undo_at else project.runs.all()
    if current_runs.exists() or project.imports.filter(job__status__in=Job.ACTIVE).exists():
        return False
    label_decisions = Decision.objects.filter(
        action__project=project, action__kind=ActionKind.LABEL, action__undone_at=None
    )
    user_decisions = label_decisions.exclude(action__user=None)
    return user_decisions[:MIN_FIRST_RUN_DECISIONS].count() == MIN_FIRST_RUN_DECISIONS


def _has_label_count_doubled(project: Project, latest_run: Run) -> bool:
    """Return whether the label count has doubled since `latest_run`.

    A refit reuses the run's self-labels and hyperparameters, which are then based on too few of the labels.
    """
    model = latest_run.trained_models.filter(refit=False).first()
    return bool(
        model and project.labelled_count >= max(2 * model.labelled_count, 2 * MIN_FIRST_RUN_DECISIONS)
    )


def _is_replacement_due(project: Project, latest_run: Run) -> bool:
    """Return whether a label of the live model's run has been undone since `latest_run` started.

    A refit is not enough, because it reuses the self-labels that the run derived from that label.
    """
    # An import's labels are reverted in batches, so a run must wait for the last one.
    undone_imports = project.imports.filter(action__undone_at__isnull=False)
    if not project.live_model or undone_imports.filter(job__status__in=Job.ACTIVE).exists():
        return False
    return undone_labels.is_run_outdated(project.live_model.run, latest_run.created_at)


def _is_run_due(project: Project, latest_run: Run) -> bool:
    min_new_count = _compute_min_new_count(CONTINUE_THRESHOLD, latest_run.group_count)
    if project.group_count - latest_run.group_count >= min_new_count:
        return True
    return latest_run.class_ids != ClassSet(project).ids or _has_label_count_doubled(project, latest_run)


def schedule_training_jobs(project: Project) -> None:
    """Enqueue the automatic run and the refit that are due, unless a run is active."""
    if runs.get_active_run(project) or not ClassSet(project):
        return
    if not project.live_model_id:
        if _is_first_run_due(project):
            start_automatic_run.enqueue_unique(project)
        return
    latest_run = project.runs.select_related("job").latest("number")
    if _is_replacement_due(project, latest_run):
        start_automatic_run.enqueue_unique(project)
    elif _is_run_due(project, latest_run):
        finished_at = latest_run.job.finished_at or latest_run.created_at
        remaining_delay = MIN_RUN_INTERVAL - abs(timezone.now() - finished_at)
        start_automatic_run.enqueue_unique(project, delay=max(remaining_delay.total_seconds(), 0))
    if _is_refit_due(project):
        refit_model.enqueue_unique(project)


@runner.define_job("refits.start_run", "Starting a run", priority=6, hidden=True)
def start_automatic_run(step: runner.JobStep) -> None:
    """Start a run if one is still due, continuing the live model's run where possible."""
    project = step.project
    with step.commit(finish=True):
        if runs.get_active_run(project) or not (classes := ClassSet(project)):
            return
        if not project.live_model:
            if _is_first_run_due(project):
                runs.start_run(project, None, automatic=True)
        elif _is_replacement_due(project, latest_run := project.runs.latest("number")):
            runs.start_retraining(project, None, automatic=True)
        elif _is_run_due(project, latest_run):
            run = project.live_model.run
            is_continuable = (
                run.class_ids == classes.ids
                and run.iterations.count() < MAX_CONTINUED_ITERATIONS
                and not undone_labels.is_run_outdated(run)
            )
            should_continue = is_continuable and not _has_label_count_doubled(project, latest_run)
            runs.start_retraining(project, None, parent_run=run if should_continue else None, automatic=True)


@runner.define_job("refits.refit", "Learning from corrections", priority=3)
def refit_model(step: runner.JobStep) -> None:
    """Refit the live model on the current labels, reusing its run's self-labels and hyperparameters."""
    project = step.project
    previous_model, start_time = project.live_model, timezone.now()
    state = runs.load_run_state(previous_model.run) if previous_model and _is_refit_due(project) else None
    if not previous_model or not state or previous_model.run.class_ids != ClassSet(project).ids:
        step.finish_job()
        return
    run, snapshot = previous_model.run, snapshots.create_snapshot(project, previous_model.run.source_projects)
    if run.encoder:
        labelled_ids = np.union1d(snapshot.train.ids, snapshot.validation.ids).tolist()
        if embedding.defer_until_embedded(step, project, labelled_ids):
            return
        snapshot = snapshots.drop_unembedded_pool(snapshot)
    problem = snapshots.build_problem(project, snapshot, with_vectors=bool(run.encoder))
    if (list(snapshot.class_ids), problem.encoder) != (run.class_ids, run.encoder):
        step.finish_job()
        return
    with runs.translate_errors():
        model = Trainer(problem, Settings(**run.options), step.report_progress).finish(state)
    rejection_reason = model_registry.get_rejection_reason(project, model, problem, run.options["method"])
    with step.commit(finish=True):
        # Discard the refit if a finished run or an administrator changed the live model meanwhile, or if
        # one of its labels was undone, after which reconciliation enqueues another.
        is_outdated = undone_labels.has_undone_decisions(run, snapshot.last_decision_id, start_time)
        if project.live_model_id == previous_model.id and not is_outdated:
            model_registry.register_model(project, run, model, snapshot, rejection_reason, refit=True)
