"""The self-training loop that every method shares, one iteration at a time."""

from dataclasses import replace
from functools import cached_property
from typing import Protocol

import numpy as np

from classifier.methods.criteria import has_plateaued
from classifier.metrics import per_class
from classifier.model import Model
from classifier.problem import (
    DEEP_EXTRA_MISSING_MESSAGE,
    NotTrainable,
    Problem,
    ProgressCallback,
    Settings,
    is_deep_available,
)
from classifier.state import (
    STOP_REASONS,
    Checkpoint,
    ClassStatistics,
    Iteration,
    IterationResult,
    SelfLabel,
    State,
)

__all__ = ["STOP_REASONS", "ClassStatistics", "Iteration", "SelfLabel", "State", "Trainer", "train"]


class TrainingMethod(Protocol):
    """The operations that `Trainer` needs from a self-training method."""

    def start_run(self, checkpoint: Checkpoint | None) -> IterationResult:
        """Fit to the human labels, and to the still applicable part of an earlier run's `checkpoint`."""

    def run_iteration(
        self, previous_result: IterationResult, iteration: int, iterations_since_start: int
    ) -> IterationResult:
        """Select self-labels and refit. `iterations_since_start` counts from the last start or resume."""

    def build_model(self, checkpoint: Checkpoint) -> Model:
        """Return the model of `checkpoint`, which may come from an older problem with the same classes."""


class Trainer:
    """Runs one method on one problem. All progress is in `State`, so any instance can take any step."""

    def __init__(
        self, problem: Problem, settings: Settings, progress_callback: ProgressCallback | None = None
    ) -> None:
        if not len(problem.classes):
            raise NotTrainable("There are no classes to learn. Add a class first.")
        if settings.method == "deep" and not is_deep_available():
            raise NotTrainable(DEEP_EXTRA_MISSING_MESSAGE)
        self.problem = problem
        self.settings = settings
        self.progress_callback = progress_callback or (lambda message: None)

    @cached_property
    def _method(self) -> TrainingMethod:
        # Imported late: scikit-learn and torch take seconds to load.
        if self.settings.method == "paper":
            from classifier.methods.paper import PaperMethod

            return PaperMethod(self.problem, self.settings)
        if self.settings.method == "deep":
            from classifier.methods.deep import DeepMethod

            return DeepMethod(self.problem, self.settings, lambda message: self.progress_callback(message))
        from classifier.methods.standard import StandardMethod

        return StandardMethod(self.problem, self.settings)

    def step(self, state: State | None) -> State:
        """Return `state` after one more iteration, or iteration 0 for None. A stopped run is unchanged."""
        if state is None:
            return _create_initial_state((), self._method.start_run(None))
        if state.stop_reason:
            return state
        iteration = len(state.iterations)
        result = self._method.run_iteration(state.latest_result, iteration, iteration - state.start_iteration)
        selection_scores = (*state.selection_scores, result.selection_score)
        best_iteration = state.start_iteration + int(np.argmax(selection_scores))
        return replace(
            state,
            iterations=(*state.iterations, _summarize_iteration(iteration, result)),
            best_iteration=best_iteration,
            stop_reason="no_improvement" if has_plateaued(selection_scores) else result.stop_reason,
            selection_scores=selection_scores,
            best_result=result if best_iteration == iteration else state.best_result,
            latest_result=result,
        )

    def resume(self, state: State) -> State:
        """Return a state that continues a finished run of the same classes on this trainer's problem.

        The best checkpoint is evaluated again as a new iteration, because its metrics were for other labels.
        """
        return replace(
            _create_initial_state(state.iterations, self._method.start_run(state.best_result.checkpoint)),
            supervised_held_out=state.supervised_held_out,
        )

    def finish(self, state: State) -> Model:
        """Return the best iteration's model. An older run's `state` is refitted to the current labels."""
        return self._method.build_model(state.best_result.checkpoint)


def train(problem: Problem, settings: Settings | None = None) -> tuple[Model, State]:
    """Run self-training until it stops, and return the best model and the final state."""
    trainer = Trainer(problem, settings or Settings())
    state = trainer.step(None)
    while not state.stop_reason:
        state = trainer.step(state)
    return trainer.finish(state), state


def _create_initial_state(previous_iterations: tuple[Iteration, ...], result: IterationResult) -> State:
    iteration = len(previous_iterations)
    return State(
        iterations=(*previous_iterations, _summarize_iteration(iteration, result)),
        best_iteration=iteration,
        stop_reason=result.stop_reason,
        start_iteration=iteration,
        selection_scores=(result.selection_score,),
        supervised_held_out=result.held_out,
        best_result=result,
        latest_result=result,
    )


def _summarize_iteration(iteration: int, result: IterationResult) -> Iteration:
    class_metrics = per_class(result.held_out.labels, result.held_out.predicted)
    new_self_labels = tuple(label for label in result.checkpoint.self_labels if label.iteration == iteration)
    columns = (
        np.maximum(result.checkpoint.self_label_thresholds, 0),
        result.capacities,
        np.bincount([label.class_index for label in new_self_labels], minlength=len(class_metrics.f1)),
        class_metrics.precision,
        class_metrics.recall,
        class_metrics.f1,
        class_metrics.support,
        result.provisional_mask,
    )
    return Iteration(
        number=iteration,
        macro_f1=float(class_metrics.macro_f1),
        vocabulary_size=result.vocabulary_size,
        human_labelled_count=result.human_labelled_count,
        self_labelled_count=len({label.tweet_id for label in result.checkpoint.self_labels}),
        cross_validated=result.cross_validated,
        classes=tuple(
            ClassStatistics(*row) for row in zip(*(column.tolist() for column in columns), strict=True)
        ),
        self_labels=new_self_labels,
    )
