"""Selection of human labels for review: likely label errors, and labels with an unknown class."""

import numpy as np

from annotator.models.projects import Project
from annotator.models.queues import Queue
from annotator.models.tweets import Split
from annotator.services.annotation import suggestions
from annotator.services.labels import archived_classes
from annotator.services.projects.class_set import ClassSet
from annotator.services.training import datasets, model_registry
from annotator.services.training.datasets import LabelMatrix
from classifier import query_strategies
from classifier.model import Model
from classifier.problem import UNKNOWN, YES

# Limits on the recent labels examined, the tweets scored and the review requests created.
MAX_LABELS = 50_000
MAX_SCORED_TWEETS = 10_000
MAX_REVIEW_REQUESTS = 2000

type GroupClassPairs = list[tuple[int, int]]


def find_labels_to_review(project: Project, classes: ClassSet) -> dict[str, GroupClassPairs]:
    """Return (group id, class id) pairs for the recheck and label error queues. Test tweets are excluded."""
    pairs_by_queue: dict[str, GroupClassPairs] = {Queue.RECHECKS: [], Queue.LABEL_ERRORS: []}
    if not classes:
        return pairs_by_queue
    validation_labels = _load_recent_labels(project, classes, Split.VALIDATION)
    # Validation tweets are rechecked regardless of the prediction: selecting by it would bias the metrics.
    missing_mask = _compute_missing_label_mask(project, validation_labels)
    recheck_pairs = _build_id_pairs(validation_labels, classes, *np.nonzero(missing_mask))
    if live_model := model_registry.load_live_model(project):
        _, model = live_model
        train_labels = _load_recent_labels(project, classes, Split.TRAIN)
        predicted_pairs = _find_predicted_missing_labels(project, model, classes, train_labels)
        recheck_pairs = predicted_pairs[:MAX_REVIEW_REQUESTS] + recheck_pairs
        error_pairs = _find_label_errors(model, classes, train_labels)
        pairs_by_queue[Queue.LABEL_ERRORS] = error_pairs[:MAX_REVIEW_REQUESTS]
    pairs_by_queue[Queue.RECHECKS] = recheck_pairs[: 2 * MAX_REVIEW_REQUESTS]
    return pairs_by_queue


def _load_recent_labels(project: Project, classes: ClassSet, split: Split) -> LabelMatrix:
    labels = project.labels.filter(split=split)
    boundary_ids = labels.order_by("-id").values_list("id", flat=True)[MAX_LABELS : MAX_LABELS + 1]
    class_indices = {class_id: class_index for class_index, class_id in enumerate(classes.ids)}
    label_matrix = datasets.build_label_matrix(
        labels.filter(id__gt=boundary_ids[0]) if boundary_ids else labels, class_indices, len(classes)
    )
    archived_ids = archived_classes.find_archived_groups(project, label_matrix.ids.tolist())
    reviewable_mask = np.isin(label_matrix.ids, list(archived_ids), invert=True)
    return LabelMatrix(label_matrix.ids[reviewable_mask], label_matrix.labels[reviewable_mask])


def _compute_missing_label_mask(project: Project, label_matrix: LabelMatrix) -> np.ndarray:
    """Return a mask of shape (labels, classes) of the values that no decision has determined."""
    unknown_mask = label_matrix.labels == UNKNOWN
    if project.multi_label:
        return unknown_mask
    # A single positive label excludes every class that existed at the time. Columns are in creation order.
    class_indices = np.arange(unknown_mask.shape[1])
    last_known_indices = np.where(unknown_mask, -1, class_indices).max(axis=1, keepdims=True, initial=-1)
    positive_mask = (label_matrix.labels == YES).any(axis=1, keepdims=True)
    return unknown_mask & (~positive_mask | (class_indices > last_known_indices))


def _build_id_pairs(
    label_matrix: LabelMatrix, classes: ClassSet, row_indices: np.ndarray, class_indices: np.ndarray
) -> GroupClassPairs:
    pairs = zip(
        label_matrix.ids[row_indices].tolist(), np.array(classes.ids)[class_indices].tolist(), strict=True
    )
    return list(dict.fromkeys(pairs))


def _find_predicted_missing_labels(
    project: Project, model: Model, classes: ClassSet, train_labels: LabelMatrix
) -> GroupClassPairs:
    """Return the pairs whose label is unknown and whose prediction is positive, by descending score."""
    row_indices, class_indices = np.nonzero(_compute_missing_label_mask(project, train_labels))
    missing_pairs = _build_id_pairs(train_labels, classes, row_indices, class_indices)
    tweets = datasets.load_tweets(
        np.unique(train_labels.ids[row_indices])[-MAX_SCORED_TWEETS:], with_vectors=False
    )
    predictions = suggestions.predict_uncached(project, model, classes, tweets)
    predicted_pairs = [
        (group_id, class_id)
        for group_id, class_id in missing_pairs
        if group_id in predictions and class_id in predictions[group_id].class_ids
    ]
    return sorted(predicted_pairs, key=lambda pair: -predictions[pair[0]].scores[pair[1]])


def _find_label_errors(model: Model, classes: ClassSet, train_labels: LabelMatrix) -> GroupClassPairs:
    """Return the training labels that the model's out-of-fold scores contradict.

    Validation labels are excluded, because correcting only those that the model disputes would bias its
    metrics.
    """
    class_indices = [
        model.class_ids.index(class_id) if class_id in model.class_ids else -1 for class_id in classes.ids
    ]
    _, train_indices, out_of_fold_indices = np.intersect1d(
        train_labels.ids, model.out_of_fold.ids, return_indices=True
    )
    # A class merged after training has a score for each constituent, and none for the whole.
    comparable_mask = [
        class_id in model.class_ids and len(classes.constituent_ids[class_id] & {*model.class_ids}) == 1
        for class_id in classes.ids
    ]
    labels = np.where(comparable_mask, train_labels.labels[train_indices], UNKNOWN).astype(np.int8)
    error_rows, error_columns = query_strategies.find_label_errors(
        labels, model.out_of_fold.scores[out_of_fold_indices][:, class_indices]
    )
    return _build_id_pairs(train_labels, classes, train_indices[error_rows], error_columns)
