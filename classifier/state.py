"""The serializable state of a run: the inputs of its next step, and the history of its iterations."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from classifier.arrays import BoolArray, Float64Array, IntArray
from classifier.metrics import HeldOutPredictions
from classifier.problem import find_id_indices
from classifier.serialization import deserialize, serialize, stored_as

STOP_REASONS = {
    "no_improvement": "Macro-F1 had not beaten its best for three iterations.",
    "pool_exhausted": "There were no more unlabelled tweets to learn from.",
    "supervised": "This baseline uses no self-labels.",
    "too_few_labels": "There were too few labels to compare iterations, so the last one was kept.",
    "iteration_limit": "The run reached its limit of iterations.",
}


@stored_as("SelfLabel")
@dataclass(frozen=True)
class SelfLabel:
    """A class assigned to a pool tweet, with the score, threshold and iteration of its selection."""

    tweet_id: int
    class_index: int
    score: float
    threshold: float
    iteration: int


@stored_as("ClassRow")
@dataclass(frozen=True)
class ClassStatistics:
    """One class's criteria and metrics in one iteration.

    `provisional` metrics have low support, or count UNKNOWN labels as negatives.
    """

    threshold: float
    capacity: int
    added: int
    precision: float
    recall: float
    f1: float
    support: int
    provisional: bool


@stored_as(
    "Iteration", vocabulary_size="vocabulary", human_labelled_count="human", self_labelled_count="machine"
)
@dataclass(frozen=True)
class Iteration:
    """A summary of one iteration. The counts are of training tweets; `self_labels` holds only new ones."""

    number: int
    macro_f1: float
    vocabulary_size: int
    human_labelled_count: int
    self_labelled_count: int
    cross_validated: bool
    classes: tuple[ClassStatistics, ...]
    self_labels: tuple[SelfLabel, ...]


@stored_as("Folding", fold_indices="fold", fold_count="count")
@dataclass(frozen=True, eq=False)
class FoldAssignment:
    """Each labelled tweet's fold, stored so that later fits hold it out of the same fold."""

    ids: IntArray
    fold_indices: IntArray
    fold_count: int


@stored_as("Lesson", probabilities="verdicts")
@dataclass(frozen=True, eq=False)
class SoftTargets:
    """A teacher's probabilities for unlabelled tweets, of shape (tweets, fits, classes)."""

    ids: IntArray
    probabilities: NDArray[np.float16]


@stored_as(
    "Recipe",
    hyperparameters="choices",
    self_label_thresholds="thresholds",
    self_label_mask="chosen",
    fold_assignment="folding",
    soft_targets="lesson",
)
@dataclass(frozen=True, eq=False)
class Checkpoint:
    """What a method needs, besides the problem, to refit an iteration's model or continue from it.

    `self_label_thresholds` are unclipped. `pool_ids` are the unlabelled tweets that it has used. The standard
    method adds `self_label_mask`, (pool_ids, fits, classes), and the deep method adds `soft_targets`.
    """

    hyperparameters: Float64Array
    self_label_thresholds: Float64Array
    self_labels: tuple[SelfLabel, ...]
    pool_ids: IntArray
    self_label_mask: BoolArray | None = None
    fold_assignment: FoldAssignment | None = None
    soft_targets: SoftTargets | None = None


@stored_as(
    "Outcome",
    checkpoint="recipe",
    provisional_mask="provisional",
    vocabulary_size="vocabulary",
    human_labelled_count="human",
    selection_score="merit",
)
@dataclass(frozen=True, eq=False)
class IterationResult:
    """A method's result for one iteration. `selection_score` ranks it; a `stop_reason` ends the run."""

    checkpoint: Checkpoint
    held_out: HeldOutPredictions
    capacities: IntArray
    provisional_mask: BoolArray
    vocabulary_size: int
    human_labelled_count: int
    cross_validated: bool
    selection_score: float
    stop_reason: str = ""


@stored_as(
    "State",
    best_iteration="best",
    start_iteration="start",
    selection_scores="merits",
    supervised_held_out="supervised",
    best_result="kept",
    latest_result="latest",
)
@dataclass(frozen=True, eq=False)
class State:
    """The progress of a run. `start_iteration` is the iteration at which it began or was last resumed."""

    iterations: tuple[Iteration, ...]
    best_iteration: int
    stop_reason: str
    start_iteration: int
    selection_scores: tuple[float, ...]
    supervised_held_out: HeldOutPredictions
    best_result: IterationResult
    latest_result: IterationResult

    def get_self_labels(self) -> tuple[SelfLabel, ...]:
        """Return the best iteration's self-labels or, if it has none, those of the first that has any."""
        self_label_batches = (iteration.self_labels for iteration in self.iterations if iteration.self_labels)
        return self.best_result.checkpoint.self_labels or next(self_label_batches, ())

    def get_held_out_predictions(self, iteration: int) -> HeldOutPredictions:
        """Return the predictions of iteration 0, the best or the latest. Raises KeyError for any other."""
        last_iteration = len(self.iterations) - 1
        return {
            0: self.supervised_held_out,
            last_iteration: self.latest_result.held_out,
            self.best_iteration: self.best_result.held_out,
        }[iteration]

    def to_bytes(self) -> bytes:
        return serialize(self)

    @classmethod
    def from_bytes(cls, data: bytes) -> State:
        return deserialize(
            data,
            cls,
            (
                Iteration,
                ClassStatistics,
                SelfLabel,
                HeldOutPredictions,
                IterationResult,
                Checkpoint,
                FoldAssignment,
                SoftTargets,
            ),
        )


def build_self_label_mask(self_labels: tuple[SelfLabel, ...], ids: IntArray, class_count: int) -> BoolArray:
    """Return `self_labels` as a mask of shape (ids, classes), ignoring tweets that are not in `ids`."""
    rows, present_mask = find_id_indices(np.array([label.tweet_id for label in self_labels], np.int64), ids)
    self_label_mask = np.zeros((len(ids), class_count), bool)
    class_indices = np.array([label.class_index for label in self_labels], np.int64)
    self_label_mask[rows, class_indices[present_mask]] = True
    return self_label_mask
