"""Comparison of a candidate model with the live model."""

from dataclasses import replace

import numpy as np

from classifier.arrays import BoolArray
from classifier.hyperparameters import (
    COMPARISON_DRAW_COUNT,
    MIN_AVERAGE_PRECISION_DROP,
    MIN_COMPARISON_TWEETS,
    MIN_F1_DROP,
    Z_SCORE_WITH_RANKING_DROP,
    Z_SCORE_WITHOUT_RANKING_DROP,
)
from classifier.metrics import (
    HeldOutPredictions,
    average_precision,
    draw_bootstrap_weights,
    macro_f1,
    per_class,
)
from classifier.model import Model
from classifier.problem import YES, Labelled, Problem, concatenate_labelled, find_id_indices


def worse(candidate: Model, live: Model, problem: Problem) -> str:
    """Return the reason why `candidate`, trained on `problem`, should not replace `live`, or "" if it may.

    Both are evaluated on their shared classes and the same tweets, with current labels and held-out scores.
    Selection bias favours the live model: it won every earlier comparison, and its thresholds were tuned on
    most of these tweets. A drop in macro-F1 therefore counts only if it is highly significant in a paired
    bootstrap, or if average precision, which is independent of thresholds, confirms it.
    """
    shared_class_ids = [class_id for class_id in candidate.class_ids if class_id in live.class_ids]
    labelled = concatenate_labelled(problem.train, problem.validation)
    labelled = replace(
        labelled,
        labels=labelled.labels[:, [candidate.class_ids.index(shared_id) for shared_id in shared_class_ids]],
    )
    candidate_mask, candidate_predictions = _get_held_out_predictions(
        candidate, labelled, shared_class_ids, problem.encoder
    )
    live_mask, live_predictions = _get_held_out_predictions(live, labelled, shared_class_ids, problem.encoder)
    candidate_predictions = candidate_predictions.select_rows(candidate_mask & live_mask)
    live_predictions = live_predictions.select_rows(candidate_mask & live_mask)
    labels = candidate_predictions.labels
    if len(labels) < MIN_COMPARISON_TWEETS or not (labels == YES).any():
        return ""
    candidate_f1 = macro_f1(labels, candidate_predictions.predicted)
    live_f1 = macro_f1(labels, live_predictions.predicted)
    bootstrap_weights = draw_bootstrap_weights(len(labels), COMPARISON_DRAW_COUNT)
    f1_drops = (
        per_class(labels, live_predictions.predicted, bootstrap_weights).macro_f1
        - per_class(labels, candidate_predictions.predicted, bootstrap_weights).macro_f1
    )
    ranking_drop = average_precision(live_predictions) - average_precision(candidate_predictions)
    has_ranking_drop = ranking_drop > MIN_AVERAGE_PRECISION_DROP
    z_score = Z_SCORE_WITH_RANKING_DROP if has_ranking_drop else Z_SCORE_WITHOUT_RANKING_DROP
    if live_f1 - candidate_f1 <= max(MIN_F1_DROP, z_score * f1_drops.std()):
        return ""
    return (
        f"On the same {len(labels):,} labelled tweets, the new model's macro-F1 is {candidate_f1:.2f} "
        f"and the live model's is {live_f1:.2f}."
    )


def _get_held_out_predictions(
    model: Model, labelled: Labelled, class_ids: list[int], encoder: str
) -> tuple[BoolArray, HeldOutPredictions]:
    """Return a mask of the tweets that have a held-out prediction from `model`, and the predictions."""
    scores = np.zeros((len(labelled), len(model.class_ids)), np.float32)
    predicted = np.zeros(scores.shape, bool)
    rows, out_of_fold_mask = find_id_indices(labelled.ids, model.out_of_fold.ids)
    scores[out_of_fold_mask] = model.out_of_fold.scores[rows]
    predicted[out_of_fold_mask] = model.out_of_fold.predicted[rows]
    unseen_mask = ~np.isin(labelled.ids, model.train_ids)
    unseen_tweets = labelled.take(unseen_mask)
    vectors = unseen_tweets.vectors if model.encoder == encoder else None
    scores[unseen_mask] = model.scores(unseen_tweets.texts, vectors)
    predicted[unseen_mask] = model.decide(scores[unseen_mask], lexical=vectors is None)
    columns = [model.class_ids.index(class_id) for class_id in class_ids]
    held_out = HeldOutPredictions(labelled.ids, labelled.labels, scores[:, columns], predicted[:, columns])
    return unseen_mask | out_of_fold_mask, held_out
