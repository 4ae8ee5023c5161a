"""The default method: self-training of `linear.learner`'s model, with the paper's criteria adapted."""

from dataclasses import astuple, replace

import numpy as np
from numpy.typing import NDArray

from classifier.arrays import BoolArray, Float64Array, FloatArray, IntArray
from classifier.features import tokenize_text
from classifier.hyperparameters import (
    FEW_SHOT_ITERATIONS,
    HYPERPARAMETER_CANDIDATES,
    MAX_EXPECTED_CLASS_SIZE,
    MAX_ITERATIONS,
    MIN_AVERAGE_PRECISION_GAIN,
    MIN_LABELS_FOR_SELECTION,
    MIN_RELIABLE_SUPPORT,
    MIN_THRESHOLD_RATIO,
    SOURCE_HYPERPARAMETER_CANDIDATES,
)
from classifier.linear.learner import FitResult, Hyperparameters, LinearLearner, PseudoLabels
from classifier.linear.scorer import LinearScorer
from classifier.linear.training_data import TrainingData
from classifier.methods import criteria
from classifier.metrics import HeldOutPredictions, apply_thresholds, average_precision, macro_f1, per_class
from classifier.model import Model
from classifier.problem import UNKNOWN, YES, Problem, Settings, find_id_indices
from classifier.state import Checkpoint, FoldAssignment, IterationResult, SelfLabel


class StandardMethod:
    """Implements `TrainingMethod`. A checkpoint's hyperparameters are the fields of `Hyperparameters`."""

    def __init__(self, problem: Problem, settings: Settings) -> None:
        self.problem, self.training_data = problem, TrainingData(problem, settings)
        self._can_select_model = len(self.training_data.labelled_tweets) >= MIN_LABELS_FOR_SELECTION
        self._learners: dict[tuple[bytes, bool], LinearLearner] = {}
        self._cached_fit: tuple[Checkpoint, bool, FitResult] | None = None

    def start_run(self, checkpoint: Checkpoint | None) -> IterationResult:
        checkpoint = (
            self._tune_hyperparameters() if checkpoint is None else self._adapt_checkpoint(checkpoint)
        )
        return self._evaluate_checkpoint(
            checkpoint, np.zeros(len(self.problem.classes), np.int64), iterations_since_start=0
        )

    def run_iteration(
        self, previous_result: IterationResult, iteration: int, iterations_since_start: int
    ) -> IterationResult:
        """Reselect all self-labels and refit, so that an earlier wrong self-label can be dropped."""
        previous_checkpoint = self._adapt_checkpoint(previous_result.checkpoint)
        fit_result, pool_ids = self._fit_checkpoint(previous_checkpoint), self.problem.pool.ids
        thresholds = _update_self_label_thresholds(previous_checkpoint, fit_result, iterations_since_start)
        scores = self._score_pool(previous_checkpoint, fit_result)
        # Equation 1 takes the class's size from the pool, or five labels would allow only two self-labels.
        previous_mask = previous_checkpoint.self_label_mask
        previous_counts = 0 if previous_mask is None else previous_mask.sum(axis=0)
        expected_counts: NDArray = scores.sum(axis=0).clip(max=MAX_EXPECTED_CLASS_SIZE)
        remaining_counts = (expected_counts - previous_counts).clip(min=0)
        capacities = previous_counts + criteria.compute_capacity(remaining_counts, len(scores))
        if not self.problem.multi_label:
            scores *= apply_thresholds(scores, fit_result.decision_thresholds, multi_label=False)
        selected_mask = criteria.select_most_confident(scores, thresholds, capacities)

        previous_self_labels = {
            (label.tweet_id, label.class_index): label for label in previous_checkpoint.self_labels
        }
        self_labels = tuple(
            previous_self_labels.get((pool_ids[row], class_index))
            or SelfLabel(
                int(pool_ids[row]),
                class_index,
                float(scores[row, -1, class_index]),
                float(thresholds[class_index]),
                iteration,
            )
            for row, class_index in np.argwhere(selected_mask[:, -1]).tolist()
        )
        retained_class_indices = [label.class_index for label in self_labels if label.iteration < iteration]
        used_mask = selected_mask.any(axis=(1, 2))
        checkpoint = Checkpoint(
            previous_checkpoint.hyperparameters,
            thresholds,
            self_labels,
            pool_ids[used_mask],
            selected_mask[used_mask],
            previous_checkpoint.fold_assignment,
            previous_checkpoint.soft_targets,
        )
        return self._evaluate_checkpoint(
            checkpoint,
            capacities[-1] - np.bincount(retained_class_indices, minlength=len(thresholds)),
            iterations_since_start,
        )

    def build_model(self, checkpoint: Checkpoint) -> Model:
        training_data = self.training_data
        checkpoint = self._adapt_checkpoint(checkpoint)
        fit_result, learner = self._fit_checkpoint(checkpoint), self._get_learner(checkpoint)
        lexical_fit, lexical_head, full_head = fit_result, learner.build_head(fit_result), None
        if len(training_data.mean_vector):
            lexical_learner = self._get_learner(checkpoint, lexical=True)
            lexical_fit = self._fit_checkpoint(checkpoint, lexical=True)
            lexical_head, full_head = lexical_learner.build_head(lexical_fit), lexical_head
        return Model.from_scorer(
            self.problem,
            LinearScorer(training_data.vocabulary, training_data.mean_vector, lexical_head, full_head),
            (fit_result.decision_thresholds, lexical_fit.decision_thresholds),
            self._get_held_out_predictions(fit_result),
            replace(fit_result.out_of_fold, labels=training_data.labels),
            training_data.labelled_tweets.take(training_data.fit_mask),
        )

    def _tune_hyperparameters(self) -> Checkpoint:
        """Return the initial checkpoint, with hyperparameters from a greedy search on average precision."""
        training_data = self.training_data
        fold_assignment = FoldAssignment(
            training_data.labelled_tweets.ids, training_data.create_fold_indices(), training_data.fold_count
        )
        initial_thresholds = np.full(len(self.problem.classes), criteria.INITIAL_THRESHOLD)
        checkpoint = Checkpoint(
            np.array(astuple(Hyperparameters())),
            initial_thresholds,
            (),
            np.empty(0, np.int64),
            None,
            fold_assignment,
        )
        learner, hyperparameters = self._get_learner(checkpoint), Hyperparameters()
        fit_result = self._fit_checkpoint(checkpoint)
        candidates = HYPERPARAMETER_CANDIDATES + (
            SOURCE_HYPERPARAMETER_CANDIDATES if len(training_data.source_rows) else ()
        )
        for overrides in candidates if self._can_select_model else ():
            candidate_fit = learner.fit(replace(hyperparameters, **overrides))
            if (
                average_precision(candidate_fit.out_of_fold)
                > average_precision(fit_result.out_of_fold) + MIN_AVERAGE_PRECISION_GAIN
            ):
                hyperparameters, fit_result = replace(hyperparameters, **overrides), candidate_fit
        checkpoint = replace(
            checkpoint,
            hyperparameters=np.array(astuple(hyperparameters)),
            self_label_thresholds=fit_result.decision_thresholds.astype(np.float64),
        )
        self._cached_fit = checkpoint, False, fit_result
        return checkpoint

    def _adapt_checkpoint(self, checkpoint: Checkpoint) -> Checkpoint:
        """Return `checkpoint` adapted to this problem, without the tweets that have left the pool.

        Labelled tweets stay in their folds, because each fold's self-labels were selected without them.
        """
        training_data, pool = self.training_data, self.problem.pool
        previous_assignment = checkpoint.fold_assignment
        assert previous_assignment is not None
        in_pool_mask = np.isin(checkpoint.pool_ids, pool.ids)
        if (
            in_pool_mask.all()
            and previous_assignment.fold_count == training_data.fold_count
            and np.array_equal(previous_assignment.ids, training_data.labelled_tweets.ids)
        ):
            return checkpoint
        fold_indices = training_data.create_fold_indices()
        rows, present_mask = find_id_indices(training_data.labelled_tweets.ids, previous_assignment.ids)
        previous_folds, new_folds = previous_assignment.fold_indices[rows], fold_indices[present_mask]
        shared_fold_count = min(previous_assignment.fold_count, training_data.fold_count)
        reusable_fold_mask = np.maximum(previous_folds, new_folds) < shared_fold_count
        fold_indices[present_mask] = np.where(reusable_fold_mask, previous_folds, new_folds)
        remaining_ids = set(checkpoint.pool_ids[in_pool_mask].tolist())
        return replace(
            checkpoint,
            self_labels=tuple(label for label in checkpoint.self_labels if label.tweet_id in remaining_ids),
            pool_ids=checkpoint.pool_ids[in_pool_mask],
            self_label_mask=None
            if checkpoint.self_label_mask is None
            else self._remap_fold_columns(checkpoint.self_label_mask[in_pool_mask]),
            fold_assignment=FoldAssignment(
                training_data.labelled_tweets.ids, fold_indices, training_data.fold_count
            ),
        )

    def _remap_fold_columns(self, targets: NDArray) -> NDArray:
        """Return `targets` with a column for each current fit. The fold count changes as labels are added."""
        return targets[:, [*np.arange(self.training_data.fold_count) % (targets.shape[1] - 1), -1]]

    def _get_learner(self, checkpoint: Checkpoint, lexical: bool = False) -> LinearLearner:
        assert checkpoint.fold_assignment is not None
        key = checkpoint.fold_assignment.fold_indices.tobytes(), lexical
        if key not in self._learners:
            self._learners[key] = LinearLearner(
                self.training_data, checkpoint.fold_assignment.fold_indices, lexical
            )
        return self._learners[key]

    def _build_pseudo_labels(self, ids: IntArray, targets: NDArray | None) -> PseudoLabels | None:
        """Return the pseudo-labels of the `ids` that are still in the pool, or None if there are none."""
        rows, present_mask = find_id_indices(ids, self.problem.pool.ids)
        if targets is None or not len(rows):
            return None
        return PseudoLabels(
            self.training_data.build_features(self.problem.pool.take(rows)),
            self._remap_fold_columns(targets[present_mask]),
        )

    def _fit_checkpoint(self, checkpoint: Checkpoint, lexical: bool = False) -> FitResult:
        if (
            self._cached_fit is None
            or self._cached_fit[0] is not checkpoint
            or self._cached_fit[1] != lexical
        ):
            self_labels = self._build_pseudo_labels(checkpoint.pool_ids, checkpoint.self_label_mask)
            soft_targets = (
                self._build_pseudo_labels(checkpoint.soft_targets.ids, checkpoint.soft_targets.probabilities)
                if checkpoint.soft_targets
                else None
            )
            fit_result = self._get_learner(checkpoint, lexical).fit(
                Hyperparameters(*checkpoint.hyperparameters), self_labels, soft_targets
            )
            self._cached_fit = checkpoint, lexical, fit_result
        return self._cached_fit[2]

    def _score_pool(self, checkpoint: Checkpoint, fit_result: FitResult) -> FloatArray:
        """Return the pool's scores from every fit, of shape (pool, fits, classes)."""
        pool_features = self.training_data.pool_features
        filter_relevance = self._get_learner(checkpoint).predict_relevance(pool_features)[:, None]
        log_odds = fit_result.calibration.compute_log_odds(pool_features.compute_margins(fit_result.weights))
        return fit_result.calibration.compute_scores(
            log_odds, fit_result.calibration.compute_relevance(log_odds, filter_relevance)
        )

    def _get_held_out_predictions(self, fit_result: FitResult) -> HeldOutPredictions:
        """Return the out-of-fold predictions that metrics are reported on.

        A new class has positives only in the training set, so it is evaluated on training tweets too.
        """
        evaluation_mask = self.training_data.evaluation_mask[:, None] | self._get_train_only_class_mask()
        labels = np.where(evaluation_mask, fit_result.out_of_fold.labels, UNKNOWN)
        return replace(fit_result.out_of_fold, labels=labels).select_rows(
            np.flatnonzero(evaluation_mask.any(axis=1))
        )

    def _get_train_only_class_mask(self) -> BoolArray:
        return (
            ~(self.training_data.labels[self.training_data.evaluation_mask] == YES).any(axis=0)
            | self.training_data.lacks_negatives
        )

    def _evaluate_checkpoint(
        self, checkpoint: Checkpoint, capacities: IntArray, iterations_since_start: int
    ) -> IterationResult:
        training_data, fit_result = self.training_data, self._fit_checkpoint(checkpoint)
        held_out = self._get_held_out_predictions(fit_result)
        if not len(self.problem.pool):
            stop_reason = "pool_exhausted"
        elif self._can_select_model:
            stop_reason = "iteration_limit" if iterations_since_start >= MAX_ITERATIONS else ""
        else:
            stop_reason = "too_few_labels" if iterations_since_start >= FEW_SHOT_ITERATIONS else ""
        pool = self.problem.pool
        self_labelled_tweets = pool.take(
            np.isin(pool.ids, [label.tweet_id for label in checkpoint.self_labels])
        )
        return IterationResult(
            checkpoint=checkpoint,
            held_out=held_out,
            capacities=capacities,
            provisional_mask=self._get_train_only_class_mask()
            | ((held_out.labels == YES).sum(axis=0) < MIN_RELIABLE_SUPPORT),
            vocabulary_size=len(
                training_data.train_words.union(*map(tokenize_text, self_labelled_tweets.texts))
            ),
            human_labelled_count=int(training_data.fit_mask.sum()),
            cross_validated=training_data.cross_validated,
            selection_score=macro_f1(held_out.labels, held_out.predicted)
            if self._can_select_model
            else iterations_since_start,
            stop_reason=stop_reason,
        )


def _update_self_label_thresholds(
    previous_checkpoint: Checkpoint, fit_result: FitResult, iterations_since_start: int
) -> Float64Array:
    """Return the thresholds of equation 6, initialised at the decision thresholds and bounded below.

    Precision and recall are measured at the previous self-label thresholds.
    """
    if iterations_since_start == 1:
        return fit_result.decision_thresholds.astype(np.float64)
    class_metrics = per_class(
        fit_result.out_of_fold.labels,
        fit_result.out_of_fold.scores >= previous_checkpoint.self_label_thresholds,
    )
    updated_thresholds = criteria.update_thresholds(
        previous_checkpoint.self_label_thresholds,
        class_metrics,
        iterations_since_start,
        criteria.EPSILONS[-1],
    )
    return np.maximum(updated_thresholds, MIN_THRESHOLD_RATIO * fit_result.decision_thresholds)
