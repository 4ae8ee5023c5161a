"""The deep method: knowledge distillation from fine-tuned encoders into the standard model."""

from dataclasses import replace

import numpy as np
from scipy.special import softmax

from classifier.arrays import FloatArray
from classifier.encoder import DEFAULT_ENCODER
from classifier.hyperparameters import MAX_DISTILLATION_TWEETS, MAX_TEACHER_SOURCE_TWEETS, MIN_TEACHER_LABELS
from classifier.linear.solver import sigmoid
from classifier.methods.standard import StandardMethod
from classifier.methods.teacher import Teacher
from classifier.problem import (
    NO,
    UNKNOWN,
    Labelled,
    NotTrainable,
    Problem,
    ProgressCallback,
    Settings,
    Tweets,
    concatenate_labelled,
)
from classifier.state import Checkpoint, IterationResult, SoftTargets

# An ONNX export has no weights that torch can train; these are the checkpoints that they were made from.
TEACHER_CHECKPOINTS = dict.fromkeys((DEFAULT_ENCODER, ""), "sentence-transformers/all-MiniLM-L6-v2")


class DeepMethod(StandardMethod):
    """Trains a teacher for each fold, so that no held-out label leaks into the fit that scores it."""

    def __init__(self, problem: Problem, settings: Settings, progress_callback: ProgressCallback) -> None:
        super().__init__(problem, settings)
        self.settings, self.progress_callback = settings, progress_callback
        if self.training_data.fit_mask.sum() + len(self.training_data.source_rows) < MIN_TEACHER_LABELS:
            raise NotTrainable(
                f"The deep method needs at least {MIN_TEACHER_LABELS} labelled tweets. "
                "Label more tweets, or use the standard method, which can start from class descriptions."
            )

    def run_iteration(
        self, previous_result: IterationResult, iteration: int, iterations_since_start: int
    ) -> IterationResult:
        if iterations_since_start == 1:
            soft_targets = self._compute_soft_targets(previous_result.checkpoint)
            checkpoint = replace(previous_result.checkpoint, soft_targets=soft_targets)
            previous_result = replace(previous_result, checkpoint=checkpoint)
        return super().run_iteration(previous_result, iteration, iterations_since_start)

    def _compute_soft_targets(self, checkpoint: Checkpoint) -> SoftTargets:
        """Return the teachers' probabilities for the most relevant pool tweets.

        The final fit gets the mean of the teachers, whose training sets together cover every label.
        """
        training_data, learner = self.training_data, self._get_learner(checkpoint)
        relevance = learner.predict_relevance(training_data.pool_features)
        tie_breakers = self.settings.create_rng(3).random(len(relevance))
        tweets = self.problem.pool.take(np.lexsort((tie_breakers, -relevance))[:MAX_DISTILLATION_TWEETS])
        train_mask = training_data.build_train_mask(learner.fold_indices)
        fold_probabilities = [
            self._predict_with_teacher(training_data.labelled_tweets.take(train_mask[:, fold]), tweets, fold)
            for fold in range(training_data.fold_count)
        ]
        return SoftTargets(
            tweets.ids,
            np.stack([*fold_probabilities, np.mean(fold_probabilities, axis=0)], axis=1).astype(np.float16),
        )

    def _predict_with_teacher(self, labelled: Labelled, tweets: Tweets, fold: int) -> FloatArray:
        training_data, classes, encoder = self.training_data, self.problem.classes, self.problem.encoder
        description_examples = Labelled(classes.ids, classes.texts, None, np.eye(len(classes), dtype=np.int8))
        examples = concatenate_labelled(
            labelled,
            description_examples,
            training_data.source_tweets.take(
                np.arange(len(training_data.source_rows))[:MAX_TEACHER_SOURCE_TWEETS]
            ),
        )
        labels = np.where(
            training_data.lacks_negatives & (examples.labels == UNKNOWN), NO, examples.labels
        ).astype(np.int8)
        teacher = Teacher(
            self.settings.teacher or TEACHER_CHECKPOINTS.get(encoder, encoder),
            len(classes),
            training_data.is_exclusive,
            lambda message: self.progress_callback(
                f"Teacher {fold + 1} of {training_data.fold_count}: {message}"
            ),
        )
        teacher.fit(examples.texts, labels, self.settings.create_rng(4, fold))
        margins = teacher.predict_logits(tweets.texts)
        return softmax(margins, axis=1) if training_data.is_exclusive else sigmoid(margins)
