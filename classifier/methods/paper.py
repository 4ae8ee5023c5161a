"""The method of Ghosh and Desarkar (WebSci 2020) as published, with its baselines."""

from dataclasses import replace

import numpy as np

from classifier.arrays import BoolArray, Float64Array, FloatArray, IntArray
from classifier.features import tokenize_text
from classifier.hyperparameters import (
    EXCLUSIVE_THRESHOLD_SUM,
    HYPERPARAMETER_GRID,
    MIN_PAPER_VALIDATION_SIZE,
    MIN_RELIABLE_SUPPORT,
)
from classifier.methods import criteria
from classifier.methods.paper_estimators import PaperScorer
from classifier.metrics import HeldOutPredictions, apply_thresholds, macro_f1, per_class
from classifier.model import Model
from classifier.problem import NO, YES, NotTrainable, Problem, Settings, assign_stratified_folds
from classifier.state import Checkpoint, IterationResult, SelfLabel, build_self_label_mask


class PaperMethod:
    """Implements `TrainingMethod`. A checkpoint's hyperparameters are the base classifier's, then ε."""

    def __init__(self, problem: Problem, settings: Settings) -> None:
        self.problem, self.settings = problem, settings
        self.train, self.validation = problem.train, problem.validation
        if len(self.validation) < MIN_PAPER_VALIDATION_SIZE <= len(self.train):
            # The paper has 20 validation tweets to every 50 for training.
            validation_mask = np.isin(assign_stratified_folds(self.train, 7, settings.create_rng(0)), (0, 3))
            self.train, self.validation = self.train.take(~validation_mask), self.train.take(validation_mask)
        has_class = (self.train.labels == YES).any()
        if not (has_class and len(self.validation) and any(map(tokenize_text, self.train.texts))):
            raise NotTrainable(
                f"The paper's method needs at least {MIN_PAPER_VALIDATION_SIZE} labelled tweets, "
                "some with a class. "
                "Label more tweets, or use the standard method, which can start from class descriptions."
            )
        class_count = len(problem.classes)
        all_tweets_have_class = bool((self.train.labels == YES).any(axis=1).all())
        self.is_exclusive = not problem.multi_label and class_count > 1 and all_tweets_have_class
        self.decision_thresholds = np.full(
            class_count, EXCLUSIVE_THRESHOLD_SUM / class_count if self.is_exclusive else 0.5, np.float32
        )
        self._cached_scorer: tuple[Checkpoint, PaperScorer] | None = None

    def start_run(self, checkpoint: Checkpoint | None) -> IterationResult:
        zero_capacities = np.zeros(len(self.decision_thresholds), np.int64)
        if checkpoint:
            return self._evaluate_checkpoint(checkpoint, zero_capacities)
        initial_thresholds = np.full(len(self.decision_thresholds), criteria.INITIAL_THRESHOLD)
        checkpoints = (
            Checkpoint(
                np.array([hyperparameter, criteria.EPSILONS[0]]),
                initial_thresholds,
                (),
                np.empty(0, np.int64),
            )
            for hyperparameter in HYPERPARAMETER_GRID.get(self.settings.base, (1,))
        )
        return max(
            (self._evaluate_checkpoint(candidate, zero_capacities) for candidate in checkpoints),
            key=lambda result: result.selection_score,
        )

    def run_iteration(
        self, previous_result: IterationResult, iteration: int, iterations_since_start: int
    ) -> IterationResult:
        checkpoint, rng = previous_result.checkpoint, self.settings.create_rng(1, iteration)
        scorer = self._get_scorer(checkpoint)
        batch = self.problem.pool.take(
            rng.permutation(self._get_unused_pool_rows(checkpoint))[: self.settings.batch]
        )
        scores = scorer.predict_scores(batch.texts)
        if not self.problem.multi_label:
            scores = np.where(apply_thresholds(scores, 0, multi_label=False), scores, -np.inf)
        class_metrics = per_class(previous_result.held_out.labels, previous_result.held_out.predicted)
        hyperparameter, epsilon = checkpoint.hyperparameters
        # ε first has an effect in iteration 2, where it is selected on the validation set and then fixed.
        tunes_epsilon = iterations_since_start == 2 and self.settings.baseline == "self-learning"
        results = []
        for candidate_epsilon in criteria.EPSILONS if tunes_epsilon else (epsilon,):
            thresholds = criteria.update_thresholds(
                checkpoint.self_label_thresholds, class_metrics, iterations_since_start, candidate_epsilon
            )
            selected_mask, capacities = self._select_self_labels(scores, thresholds, scorer, rng)
            new_self_labels = (
                SelfLabel(
                    int(batch.ids[row]),
                    class_index,
                    float(scores[row, class_index]),
                    max(float(thresholds[class_index]), 0),
                    iteration,
                )
                for row, class_index in np.argwhere(selected_mask).tolist()
            )
            candidate = Checkpoint(
                np.array([hyperparameter, candidate_epsilon]),
                thresholds,
                (*checkpoint.self_labels, *new_self_labels),
                np.r_[checkpoint.pool_ids, batch.ids],
            )
            results.append(self._evaluate_checkpoint(candidate, capacities))
        return max(results, key=lambda result: result.selection_score)

    def build_model(self, checkpoint: Checkpoint) -> Model:
        held_out = self._predict_held_out(checkpoint)
        decision_thresholds = self.decision_thresholds, self.decision_thresholds
        return Model.from_scorer(
            self.problem, self._get_scorer(checkpoint), decision_thresholds, held_out, held_out, self.train
        )

    def _select_self_labels(
        self, scores: FloatArray, thresholds: Float64Array, scorer: PaperScorer, rng: np.random.Generator
    ) -> tuple[BoolArray, IntArray]:
        """Return a mask of the selected self-labels, (batch, classes), and each class's capacity."""
        rule, _, rule_parameter = self.settings.baseline.partition("-")
        if rule == "add":
            capacities = np.full(len(thresholds), int(rule_parameter))
            return criteria.select_most_confident(scores, 0, capacities), capacities
        if rule == "sample":
            above_threshold_mask = scores >= thresholds
            capacities = np.rint(float(rule_parameter) * above_threshold_mask.sum(axis=0)).astype(np.int64)
            random_priorities = np.where(above_threshold_mask, rng.random(scores.shape, np.float32), -1)
            return criteria.select_most_confident(random_priorities, 0, capacities), capacities
        capacities = criteria.compute_capacity((scorer.labels == YES).sum(axis=0), len(scorer.labels))
        return criteria.select_most_confident(scores, thresholds, capacities), capacities

    def _get_unused_pool_rows(self, checkpoint: Checkpoint) -> IntArray:
        return np.flatnonzero(~np.isin(self.problem.pool.ids, checkpoint.pool_ids))

    def _get_scorer(self, checkpoint: Checkpoint) -> PaperScorer:
        if self._cached_scorer is None or self._cached_scorer[0] is not checkpoint:
            pool = self.problem.pool
            self_label_mask = build_self_label_mask(
                checkpoint.self_labels, pool.ids, len(self.decision_thresholds)
            )
            rows = np.flatnonzero(self_label_mask.any(axis=1))
            texts = (*self.train.texts, *pool.take(rows).texts)
            labels = np.r_[self.train.labels, np.where(self_label_mask[rows], YES, NO)].astype(np.int8)
            base, seed = self.settings.base, self.settings.seed % 2**32
            self._cached_scorer = (
                checkpoint,
                PaperScorer(texts, labels, base, checkpoint.hyperparameters[0], seed, self.is_exclusive),
            )
        return self._cached_scorer[1]

    def _predict_held_out(self, checkpoint: Checkpoint) -> HeldOutPredictions:
        scores = self._get_scorer(checkpoint).predict_scores(self.validation.texts)
        predicted = apply_thresholds(scores, self.decision_thresholds, self.problem.multi_label)
        return HeldOutPredictions(self.validation.ids, self.validation.labels, scores, predicted)

    def _evaluate_checkpoint(self, checkpoint: Checkpoint, capacities: IntArray) -> IterationResult:
        held_out = self._predict_held_out(checkpoint)
        result = IterationResult(
            checkpoint=checkpoint,
            held_out=held_out,
            capacities=capacities,
            provisional_mask=(held_out.labels == YES).sum(axis=0) < MIN_RELIABLE_SUPPORT,
            vocabulary_size=self._get_scorer(checkpoint).vocabulary_size,
            human_labelled_count=len(self.train),
            cross_validated=False,
            selection_score=macro_f1(held_out.labels, held_out.predicted),
        )
        if self.settings.baseline == "supervised":
            return replace(result, stop_reason="supervised")
        if not len(self._get_unused_pool_rows(checkpoint)):
            return replace(result, stop_reason="pool_exhausted")
        return result
