"""Metrics of the live model against human labels, separately on the validation and test sets."""

from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from annotator.models.classes import TweetClass
from annotator.models.labels import Label
from annotator.models.projects import Project
from annotator.models.runs import ClassRow, Run, TrainedModel
from annotator.models.tweets import Split
from annotator.services.common.exceptions import ServiceError
from annotator.services.indexes import embedding
from annotator.services.projects.class_set import ClassSet
from annotator.services.training import datasets, model_registry, runs, scoring
from classifier import metrics
from classifier.arrays import BoolArray, Float64Array, FloatArray, LabelArray
from classifier.metrics import HeldOutPredictions
from classifier.model import Model
from classifier.problem import NO, YES

# Below this support, one tweet changes a class's recall by more than 0.1.
MIN_SUPPORT = 10
# Larger sets are subsampled, since the confidence intervals are already narrow at this size.
MAX_EVALUATION_TWEETS = 10_000
MAX_CURVE_POINTS = 50


class Estimate(NamedTuple):
    """A point estimate and its 95% bootstrap confidence interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class ClassMetrics:
    tweet_class: TweetClass
    precision: Estimate
    recall: Estimate
    f1: Estimate
    support: int
    true_positive_count: int
    false_positive_count: int

    @property
    def has_low_support(self) -> bool:
        return self.support < MIN_SUPPORT

    @property
    def predicted_positive_count(self) -> int:
        return self.true_positive_count + self.false_positive_count

    @property
    def false_negative_count(self) -> int:
        return self.support - self.true_positive_count


class CurvePoint(NamedTuple):
    decision_threshold: float
    precision: float
    recall: float


@dataclass(frozen=True, eq=False)
class EvaluationSet:
    """Held-out labels, scores and predictions, each of shape (tweets, len(`classes`))."""

    classes: list[TweetClass]
    held_out: HeldOutPredictions

    @property
    def tweet_count(self) -> int:
        return len(self.held_out.ids)

    @cached_property
    def _intervals(self) -> metrics.ConfidenceIntervals:
        return _compute_bootstrap_intervals(
            self.held_out.labels.tobytes(), self.held_out.predicted.tobytes(), self.held_out.labels.shape
        )

    @cached_property
    def macro_f1(self) -> Estimate:
        return Estimate(
            metrics.macro_f1(self.held_out.labels, self.held_out.predicted),
            *self._intervals.macro_f1.tolist(),
        )

    @cached_property
    def class_metrics(self) -> list[ClassMetrics]:
        labels, predicted = self.held_out.labels, self.held_out.predicted
        point_estimates = metrics.per_class(labels, predicted)
        estimates = []
        for metric_name in ("precision", "recall", "f1"):
            values, bounds = getattr(point_estimates, metric_name), getattr(self._intervals, metric_name)
            estimates.append([Estimate(*row) for row in np.c_[values, bounds.T].tolist()])
        counts = [(predicted & (labels == label_value)).sum(axis=0).tolist() for label_value in (YES, NO)]
        columns = (self.classes, *estimates, point_estimates.support.tolist(), *counts)
        return [ClassMetrics(*row) for row in zip(*columns, strict=True)]

    def get_class_metrics(self, tweet_class: TweetClass) -> ClassMetrics:
        return self.class_metrics[self.classes.index(tweet_class)]

    def compute_precision_recall_curve(self, tweet_class: TweetClass) -> list[CurvePoint]:
        """Return up to `MAX_CURVE_POINTS` evenly spaced recall steps, by descending threshold."""
        class_index = self.classes.index(tweet_class)
        curve = metrics.precision_recall_curve(
            self.held_out.labels[:, class_index], self.held_out.scores[:, class_index]
        )
        recall_step_indices = np.flatnonzero(np.diff(curve.recall, prepend=0))
        step_count = len(recall_step_indices)
        offsets = np.linspace(0, step_count - 1, min(step_count, MAX_CURVE_POINTS))
        sampled_indices = recall_step_indices[offsets.round().astype(int)]
        return [
            CurvePoint(*row)
            for row in np.c_[curve.thresholds, curve.precision, curve.recall][sampled_indices].tolist()
        ]

    def compute_confusion_matrix(self) -> list[list[int]]:
        """Return tweet counts by true class (rows) and predicted class (columns), with "no class" last."""
        return metrics.confusions(self.held_out.labels, self.held_out.predicted).tolist()

    def get_confused_group_ids(
        self, true_class: TweetClass | None, predicted_class: TweetClass | None
    ) -> list[int]:
        """Return the group ids in an off-diagonal cell of the confusion matrix. None means "no class"."""
        true_class_mask, predicted_class_mask = metrics.compute_error_masks(
            self.held_out.labels, self.held_out.predicted
        )
        row_index, column_index = (
            [*self.classes, None].index(tweet_class) for tweet_class in (true_class, predicted_class)
        )
        cell_mask = true_class_mask[:, row_index] & predicted_class_mask[:, column_index]
        return list(dict.fromkeys(self.held_out.ids[cell_mask].tolist()))


@lru_cache(maxsize=16)
def _compute_bootstrap_intervals(
    labels: bytes, predicted: bytes, shape: tuple[int, ...]
) -> metrics.ConfidenceIntervals:
    # The cache key is the array contents, so a change of labels, classes or thresholds cannot leave it stale.
    return metrics.bootstrap(
        np.frombuffer(labels, np.int8).reshape(shape), np.frombuffer(predicted, bool).reshape(shape)
    )


@dataclass(frozen=True)
class SelfTrainingGain:
    """A run's first and best iterations on the same tweets, and their paired macro-F1 difference."""

    supervised: EvaluationSet
    self_trained: EvaluationSet
    macro_f1_difference: Estimate


@dataclass(frozen=True)
class HeldOutTestResult:
    """Test set results. `train_duplicate_count` counts test tweets with a duplicate in the training set."""

    evaluation_set: EvaluationSet
    train_duplicate_count: int
    is_lexical_only: bool


@dataclass(frozen=True, eq=False)
class LiveModelEvaluator:
    """Evaluates a project's live model on the currently active classes."""

    project: Project
    trained_model: TrainedModel
    model: Model
    class_set: ClassSet

    @cached_property
    def classes(self) -> list[TweetClass]:
        return [self.class_set.active[id] for id in self.model.class_ids if id in self.class_set.active]

    @property
    def untrained_classes(self) -> list[TweetClass]:
        return [tweet_class for tweet_class in self.class_set if tweet_class.id not in self.model.class_ids]

    @cached_property
    def is_cross_validated(self) -> bool:
        run = self.trained_model.run
        return run.iterations.filter(number=run.best_iteration or 0, cross_validated=True).exists()

    @cached_property
    def provisional_class_ids(self) -> set[int]:
        """The ids of the classes whose metrics the run could not compute on ordinary validation tweets."""
        run = self.trained_model.run
        rows = ClassRow.objects.filter(iteration__run=run, iteration__number=run.best_iteration or 0)
        return set(rows.filter(provisional=True).values_list("tweet_class_id", flat=True))

    @cached_property
    def decision_thresholds(self) -> FloatArray:
        return model_registry.get_decision_thresholds(self.model, self.class_set)

    def get_class_index(self, tweet_class: TweetClass) -> int:
        if tweet_class not in self.classes:
            raise ServiceError(f"The live model has not learnt {tweet_class.name!r}. Start a run first.")
        return self.model.class_ids.index(tweet_class.id)

    def get_merged_class_mask(self, tweet_class: TweetClass) -> BoolArray:
        """Return a mask of the model's columns for the class and for classes since merged into it."""
        return np.isin(self.model.class_ids, list(self.class_set.constituent_ids[tweet_class.id]))

    def get_decision_threshold(self, tweet_class: TweetClass) -> float:
        return float(self.decision_thresholds[self.get_class_index(tweet_class)])

    def get_default_threshold(self, tweet_class: TweetClass) -> float:
        return float(self.model.decision_thresholds[self.get_class_index(tweet_class)])

    def get_top_terms(self, tweet_class: TweetClass, limit: int) -> list[str]:
        return self.model.telling_terms(self.get_class_index(tweet_class), limit)

    def _build_evaluation_set(self, held_out: HeldOutPredictions) -> EvaluationSet:
        class_indices = [self.get_class_index(tweet_class) for tweet_class in self.classes]
        labels, scores, predicted = (
            held_out.labels[:, class_indices],
            held_out.scores[:, class_indices],
            held_out.predicted[:, class_indices],
        )
        return EvaluationSet(self.classes, HeldOutPredictions(held_out.ids, labels, scores, predicted))

    @cached_property
    def held_out(self) -> HeldOutPredictions:
        return _subsample_held_out(self.model.held_out)

    @cached_property
    def validation_set(self) -> EvaluationSet:
        return self.evaluate_thresholds(self.decision_thresholds)

    def evaluate_thresholds(self, decision_thresholds: FloatArray) -> EvaluationSet:
        """Return the validation set with predictions made at `decision_thresholds`, one per model class."""
        held_out, changed_mask = self.held_out, decision_thresholds != self.model.decision_thresholds
        # Only in a single-label model can one class's threshold change the predictions of the others.
        affected_mask = changed_mask if self.model.multi_label else changed_mask.any()
        predicted = np.where(
            affected_mask, self.model.decide(held_out.scores, decision_thresholds), held_out.predicted
        )
        return self._build_evaluation_set(replace(held_out, predicted=predicted))

    def compute_self_training_gain(self) -> SelfTrainingGain | None:
        """Return the gain, or None if the run's state is not stored or has no held-out tweets."""
        run = self.trained_model.run
        held_out_pair = _load_first_and_best_predictions(run, run.created_at)
        if not held_out_pair or not len(held_out_pair[0].ids):
            return None
        supervised_set, self_trained_set = map(self._build_evaluation_set, held_out_pair)
        held_out = self_trained_set.held_out
        interval = _compute_difference_interval(
            held_out.labels.tobytes(),
            supervised_set.held_out.predicted.tobytes(),
            held_out.predicted.tobytes(),
            held_out.labels.shape,
        )
        return SelfTrainingGain(
            supervised_set,
            self_trained_set,
            Estimate(self_trained_set.macro_f1.value - supervised_set.macro_f1.value, *interval),
        )

    def evaluate_test_set(self) -> HeldOutTestResult | None:
        """Return the results on the test set, or None if the project has no labelled test tweets."""
        test_labels = self.project.labels.filter(split=Split.TEST).order_by("group__text_hash")
        sampled_ids = test_labels.values("id")[:MAX_EVALUATION_TWEETS]
        class_indices = {class_id: class_index for class_index, class_id in enumerate(self.model.class_ids)}
        label_matrix = datasets.build_label_matrix(
            Label.objects.filter(id__in=sampled_ids), class_indices, len(class_indices)
        )
        if not len(label_matrix.ids):
            return None
        uses_vectors = scoring.can_use_vectors(self.project, self.model)
        embedded_count = len(embedding.filter_embedded_ids(label_matrix.ids)) if uses_vectors else 0
        is_lexical_only = embedded_count < len(label_matrix.ids)
        scores = _compute_test_scores(
            self.trained_model,
            self.trained_model.created_at,
            tuple(label_matrix.ids.tolist()),
            is_lexical_only,
        )
        held_out = HeldOutPredictions(
            label_matrix.ids,
            label_matrix.labels,
            scores,
            self.model.decide(scores, self.decision_thresholds, is_lexical_only),
        )
        train_duplicate_count = int(np.isin(label_matrix.ids, self.model.train_ids).sum())
        return HeldOutTestResult(
            self._build_evaluation_set(held_out),
            train_duplicate_count,
            is_lexical_only and bool(self.model.encoder),
        )


def get_live_evaluator(project: Project) -> LiveModelEvaluator | None:
    live_model = model_registry.load_live_model(project)
    return LiveModelEvaluator(project, *live_model, ClassSet(project)) if live_model else None


def _subsample_held_out(held_out: HeldOutPredictions) -> HeldOutPredictions:
    if len(held_out.ids) <= MAX_EVALUATION_TWEETS:
        return held_out
    return held_out.select_rows(
        np.random.default_rng(0).choice(len(held_out.ids), MAX_EVALUATION_TWEETS, replace=False)
    )


# `created_at` is part of the cache keys because ids can be reused after a backup is restored.
@lru_cache(maxsize=8)
def _load_first_and_best_predictions(
    run: Run, created_at: datetime
) -> tuple[HeldOutPredictions, HeldOutPredictions] | None:
    try:
        state = runs.load_run_state(run)
    except ServiceError:
        return None
    if not state:
        return None
    first, best = state.get_held_out_predictions(0), state.get_held_out_predictions(state.best_iteration)
    if not np.array_equal(first.ids, best.ids):
        # A continued run has newer labels: compare on the tweets that both iterations scored.
        _, first_indices, best_indices = np.intersect1d(first.ids, best.ids, return_indices=True)
        first, best = first.select_rows(first_indices), best.select_rows(best_indices)
    return _subsample_held_out(replace(first, labels=best.labels)), _subsample_held_out(best)


@lru_cache(maxsize=8)
def _compute_difference_interval(
    labels: bytes, baseline_predictions: bytes, final_predictions: bytes, shape: tuple[int, ...]
) -> tuple[float, float]:
    """Return the 95% paired bootstrap interval of the final minus the baseline macro-F1."""
    true_labels: LabelArray = np.frombuffer(labels, np.int8).reshape(shape)
    resamples = metrics.draw_bootstrap_weights(len(true_labels))

    def compute_resampled_f1(predicted: bytes) -> Float64Array:
        predicted_mask: BoolArray = np.frombuffer(predicted, bool).reshape(shape)
        return metrics.per_class(true_labels, predicted_mask, resamples).macro_f1

    differences = compute_resampled_f1(final_predictions) - compute_resampled_f1(baseline_predictions)
    low, high = np.quantile(differences, [0.025, 0.975]).tolist()
    return low, high


@lru_cache(maxsize=4)
def _compute_test_scores(
    trained_model: TrainedModel, created_at: datetime, group_ids: tuple[int, ...], is_lexical_only: bool
) -> FloatArray:
    tweets = datasets.load_tweets(group_ids, with_vectors=not is_lexical_only)
    return model_registry.load_model(trained_model).scores(tweets.texts, tweets.vectors)
