"""The retention policy that bounds the storage of models and runs."""

from django.db.models import Q

from annotator.models.jobs import Job
from annotator.models.projects import Project
from annotator.models.runs import SelfLabel
from annotator.services.jobs import runner
from annotator.services.training import model_registry, runs, scoring

# The number of models of each type that are retained for reactivation, besides the live model.
MAX_MANUAL_MODELS, MAX_AUTOMATIC_MODELS, MAX_REFIT_MODELS = 10, 3, 3
# The number of runs whose iteration metrics are retained.
MAX_RETAINED_RUNS = 200


def schedule_retention_jobs(project: Project) -> None:
    if (
        project.blobs.filter(key__startswith="run/").count() > MAX_AUTOMATIC_MODELS
        or project.trained_models.count() > MAX_REFIT_MODELS
    ):
        apply_retention_policy.enqueue_unique(project, delay=10)


@runner.define_job("pruning.prune", "Clearing out old models", priority=9, hidden=True)
def apply_retention_policy(step: runner.JobStep) -> None:
    """Delete the blobs, self-labels, refit models and runs that exceed the retention limits."""
    project = step.project
    with step.commit(finish=True):
        models = project.trained_models.order_by("-id")
        retained_models = [
            *models.filter(id=project.live_model_id or 0),
            *models.filter(refit=False, run__automatic=False)[:MAX_MANUAL_MODELS],
            *models.filter(refit=False, run__automatic=True)[:MAX_AUTOMATIC_MODELS],
            *models.filter(refit=True)[:MAX_REFIT_MODELS],
        ]
        newest_run_ids = list(
            project.runs.order_by("-number").values_list("id", flat=True)[:MAX_RETAINED_RUNS]
        )
        # Retain the state of the newest runs, which may be active or be resumed.
        retained_runs = project.runs.filter(
            id__in=[*newest_run_ids[:MAX_AUTOMATIC_MODELS], *(model.run_id for model in retained_models)]
        )
        retained_keys = [model_registry.get_model_key(model.id) for model in retained_models]
        retained_keys += [
            get_key(run) for run in retained_runs for get_key in (runs.get_state_key, runs.get_snapshot_key)
        ]
        project.blobs.filter(Q(key__startswith="model/") | Q(key__startswith="run/")).exclude(
            key__in=retained_keys
        ).delete()
        SelfLabel.objects.filter(iteration__run__in=project.runs.exclude(id__in=retained_runs)).delete()

        # A stale prediction needs its model's row to map its scores to class ids.
        if not scoring.get_stale_predictions(project).filter(model__isnull=False).exists():
            models.filter(refit=True).exclude(id__in=[model.id for model in retained_models]).delete()
            expired_runs = project.runs.exclude(id__in=newest_run_ids).exclude(id__in=retained_runs)
            expired_job_ids = list(expired_runs.values_list("job_id", flat=True))
            expired_runs.delete()
            Job.objects.filter(id__among=expired_job_ids).delete()
