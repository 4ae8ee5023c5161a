"""Queries on runs: learning curves, best iterations and the review outcomes of self-labels."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from django.db.models import F

from annotator.models.classes import TweetClass
from annotator.models.projects import Blob
from annotator.models.runs import ClassRow, Iteration, Run, TrainedModel
from annotator.services.labels.conflicts import LabelValues, has_conflict
from annotator.services.projects.class_set import ClassSet
from annotator.services.training.model_registry import get_model_key
from annotator.services.training.runs import get_state_key

CONFIRMED, OVERTURNED = "confirmed", "overturned"


@dataclass(frozen=True)
class LearningCurves:
    """A run's metrics. `class_rows` has, for each class, one row for each of `iterations`."""

    iterations: list[Iteration]
    class_rows: dict[TweetClass, list[ClassRow]]


def get_learning_curves(run: Run, classes: ClassSet) -> LearningCurves:
    iterations = list(run.iterations.all())
    class_rows: dict[TweetClass, list[ClassRow]] = {
        classes.by_id[id]: [] for id in run.class_ids or classes.ids
    }
    # Filter by the loaded iterations, because an active run may store another between the two queries.
    for row in ClassRow.objects.filter(iteration__in=iterations).order_by("iteration__number"):
        class_rows.setdefault(classes.by_id[row.tweet_class_id], []).append(row)
    return LearningCurves(iterations, class_rows)


def find_resume_index(run: Run, iterations: Sequence[Iteration]) -> int | None:
    """Return the index of the first iteration that `run` did not inherit, or None if it inherited none."""
    if not run.continues:
        return None
    parent_metrics = list(run.continues.iterations.values_list("macro_f1", "machine"))
    run_metrics = [(iteration.macro_f1, iteration.machine) for iteration in iterations]
    parent_count = len(parent_metrics)
    is_inherited = 0 < parent_count < len(run_metrics) and run_metrics[:parent_count] == parent_metrics
    return parent_count if is_inherited else None


def can_continue_run(run: Run, classes: ClassSet) -> bool:
    """Return whether `run` is finished, has the current classes and still has its stored state."""
    state_blob = Blob.objects.filter(project_id=run.project_id, key=get_state_key(run))
    return bool(run.stop_reason) and run.class_ids == classes.ids and state_blob.exists()


def get_loadable_model_ids(models: Sequence[TrainedModel]) -> set[int]:
    """Return the ids of the `models` whose weights are still stored."""
    ids_by_key = {get_model_key(model.id): model.id for model in models}
    stored_blobs = Blob.objects.filter(
        project_id__in={model.project_id for model in models}, key__in=ids_by_key
    )
    return {ids_by_key[key] for key in stored_blobs.values_list("key", flat=True)}


def get_best_iterations(runs: Sequence[Run]) -> dict[int, Iteration]:
    """Return each run's best iteration so far, by run id."""
    iterations = Iteration.objects.filter(run__in=runs, number=F("run__best_iteration"))
    return {iteration.run_id: iteration for iteration in iterations}


def get_best_f1_by_class(runs: Sequence[Run]) -> dict[int, dict[int, tuple[float, int]]]:
    """Return (F1, support) at the best iteration by class id, then run id. Omit rows with no support."""
    rows = ClassRow.objects.filter(iteration__in=get_best_iterations(runs).values(), support__gt=0)
    f1_by_class: defaultdict[int, dict[int, tuple[float, int]]] = defaultdict(dict)
    for class_id, run_id, f1, support in rows.values_list(
        "tweet_class_id", "iteration__run_id", "f1", "support"
    ):
        f1_by_class[class_id][run_id] = f1, support
    return dict(f1_by_class)


def iter_class_changes(
    runs: Sequence[Run], classes: ClassSet
) -> Iterator[tuple[Run, list[TweetClass], list[TweetClass]]]:
    """Yield (run, added classes, removed classes) wherever consecutive `runs` have different classes."""
    for previous_run, current_run in pairwise(runs):
        old_ids, new_ids = set(previous_run.class_ids), set(current_run.class_ids)
        if old_ids != new_ids:
            yield (
                current_run,
                [classes.by_id[id] for id in sorted(new_ids - old_ids)],
                [classes.by_id[id] for id in sorted(old_ids - new_ids)],
            )


def get_review_outcomes(
    iteration: Iteration, classes: ClassSet, multi_label: bool
) -> dict[int, tuple[int, str]]:
    """Return (class id, `CONFIRMED` or `OVERTURNED`) by self-label id, for those a human label decides."""
    reviewed_labels: Any = iteration.self_labels.filter(group__labelled=True)
    outcomes: dict[int, tuple[int, str]] = {}
    rows = reviewed_labels.values_list("id", "tweet_class_id", "group__labels__yes", "group__labels__no")
    for self_label_id, class_id, positive_ids, negative_ids in rows:
        resolved_id, label = classes.resolve_merged_id(class_id), LabelValues(positive_ids, negative_ids)
        if resolved_id in label.yes:
            outcomes[self_label_id] = class_id, CONFIRMED
        elif has_conflict(LabelValues(yes=[resolved_id]), label, multi_label=multi_label):
            outcomes.setdefault(self_label_id, (class_id, OVERTURNED))
    return outcomes
