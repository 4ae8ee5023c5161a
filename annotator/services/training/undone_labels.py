"""Whether a run or a model was trained on decisions that have since been undone."""

from datetime import datetime

from annotator.models.labels import Decision
from annotator.models.projects import Action
from annotator.models.runs import Run, TrainedModel


def has_undone_decisions(run: Run, last_decision_id: int, start_time: datetime) -> bool:
    """Return whether a decision with an id up to `last_decision_id` has been undone since `start_time`.

    The decisions are those of the project of `run` and of its source projects.
    """
    project_ids = [run.project_id, *(entry["project"] for entry in run.source_projects)]
    undone_actions = Action.objects.filter(project_id__in=project_ids, undone_at__gte=start_time)
    undone_decisions = Decision.objects.filter(action__in=undone_actions.values("id"))
    return undone_decisions.filter(id__lte=last_decision_id, opinion=False).exists()


def is_run_outdated(run: Run, start_time: datetime | None = None) -> bool:
    """Return whether a label of the finished `run` was undone since `start_time`, by default its creation."""
    model_row = run.trained_models.filter(refit=False).first()
    return bool(
        model_row and has_undone_decisions(run, model_row.last_decision, start_time or run.created_at)
    )


def is_model_outdated(model_row: TrainedModel) -> bool:
    """Return whether a label that `model_row` was fitted on has been undone since it was stored."""
    return has_undone_decisions(model_row.run, model_row.last_decision, model_row.created_at)
