"""Scoring tweets with the live model, and keeping every group's prediction up to date."""

from collections.abc import Iterable, Sequence
from itertools import batched, compress

import numpy as np
from django.db.models import F, QuerySet

from annotator.models.predictions import Prediction
from annotator.models.projects import Project
from annotator.models.runs import TrainedModel
from annotator.models.tweets import Group
from annotator.services.common.exceptions import ServiceError
from annotator.services.db.bulk import encode_json, update_rows
from annotator.services.db.transactions import increment_revision
from annotator.services.indexes import effective_labels, embedding, vector_store
from annotator.services.indexes.stored_scores import ClassScores, ScoreDecoder, round_scores
from annotator.services.jobs import runner, workers
from annotator.services.projects.class_set import ClassSet
from annotator.services.training import model_registry
from classifier.arrays import BoolArray, FloatArray
from classifier.model import Model

CHUNK_SIZE = 4096
# A chunk is scored and committed in batches of this size, to keep each hold of the project lock short.
COMMIT_BATCH_SIZE = 512


def predict_batch(
    model: Model,
    classes: ClassSet,
    texts: Sequence[str],
    embedded_mask: BoolArray,
    embeddings: FloatArray | None,
) -> tuple[FloatArray, list[list[int]]]:
    """Return scores of shape (texts, classes), and the predicted class ids of each text.

    `embeddings` has one row per true entry of `embedded_mask`. The other texts are scored by the lexical
    model.
    """
    scores = np.zeros((len(texts), len(model.class_ids)), np.float32)
    predicted_mask = np.zeros(scores.shape, bool)
    decision_thresholds = model_registry.get_decision_thresholds(model, classes)
    for row_mask, row_vectors in ((embedded_mask, embeddings), (~embedded_mask, None)):
        if row_mask.any():
            scores[row_mask] = model.scores(list(compress(texts, row_mask)), row_vectors)
            predicted_mask[row_mask] = model.decide(
                scores[row_mask], decision_thresholds, lexical=row_vectors is None
            )
    return scores, [list(compress(model.class_ids, row)) for row in predicted_mask.tolist()]


def can_use_vectors(project: Project, model: Model) -> bool:
    """Return whether `model` was trained with the project's current encoder."""
    return bool(model.encoder) and model.encoder == project.encoder


def require_live_model(project: Project) -> tuple[TrainedModel, Model]:
    """Return the live model with its row. Raise `ServiceError` if there is none."""
    if not (live_pair := model_registry.load_live_model(project)):
        raise ServiceError(f"{project.name!r} has no trained model yet. Start a run first.")
    return live_pair


def classify_texts(project: Project, texts: Sequence[str]) -> list[ClassScores]:
    """Return the live model's scores for `texts`, without storing anything."""
    (_, model), classes = require_live_model(project), ClassSet(project)
    encoder = embedding.get_encoder(project) if can_use_vectors(project, model) else None
    embedded_mask = np.full(len(texts), bool(encoder))
    scores, predicted_ids = predict_batch(
        model, classes, texts, embedded_mask, encoder.encode(texts) if encoder else None
    )
    decoder = ScoreDecoder(model.class_ids, classes)
    return [
        decoder.decode_row(ids, row, not encoder)
        for ids, row in zip(predicted_ids, round_scores(scores), strict=True)
    ]


def get_stale_predictions(project: Project) -> QuerySet[Prediction]:
    return Prediction.objects.filter(project=project, prediction_version__lt=project.prediction_version)


def schedule_scoring_jobs(project: Project) -> None:
    if project.live_model_id and get_stale_predictions(project).exists():
        for shard, shard_count in workers.get_shards():
            score_groups.enqueue_unique(project, shard=shard, share=[shard, shard_count])


@runner.define_job("predictions.score", "Scoring tweets", priority=4)
def score_groups(step: runner.JobStep) -> None:
    """Score the shard's next chunk, oldest `prediction_version` first.

    A new live model applies from the next chunk.
    """
    project, (shard, shard_count) = step.project, step.params["share"]
    live_pair, prediction_version = model_registry.load_live_model(project), project.prediction_version
    predictions = get_stale_predictions(project).alias(shard=F("group_id") / CHUNK_SIZE % shard_count)
    shard_predictions = predictions.filter(shard=shard).order_by("prediction_version", "-group_id")
    ids = sorted(shard_predictions.values_list("group_id", flat=True)[:CHUNK_SIZE])
    if not live_pair or not ids:
        step.finish_job()
        return
    if step.cursor.get("edition") != prediction_version:
        step.cursor |= {
            "edition": prediction_version,
            "done": 0,
            "total": get_stale_predictions(project).count() // shard_count,
        }
    step.report_progress("", step.cursor["done"], max(step.cursor["total"], step.cursor["done"] + len(ids)))
    for batch in batched(ids, COMMIT_BATCH_SIZE, strict=False):
        texts = dict(Group.objects.filter(id__among=batch).values_list("id", "text"))
        if texts and project.prediction_version == prediction_version:
            _score_batch(step, *live_pair, texts)


def _score_batch(step: runner.JobStep, model_row: TrainedModel, model: Model, texts: dict[int, str]) -> None:
    project, prediction_version, ids = step.project, step.project.prediction_version, list(texts)
    with_vectors = can_use_vectors(project, model)
    embedded_mask, embeddings = (
        vector_store.load_vectors(ids) if with_vectors else (np.zeros(len(ids), bool), None)
    )
    scores, predicted_ids = predict_batch(
        model, ClassSet(project), list(texts.values()), embedded_mask, embeddings
    )
    results = [
        (prediction_version, model_row.id, row.tobytes(), encode_json(class_ids), not has_vector, id)
        for id, row, class_ids, has_vector in zip(
            ids, scores.astype("<f2"), predicted_ids, embedded_mask.tolist(), strict=True
        )
    ]
    with step.commit():
        if project.prediction_version == prediction_version:
            # A group that was embedded during scoring stays stale, so that it is rescored with its vector.
            newly_embedded_ids = _get_embedded_ids(compress(ids, ~embedded_mask)) if with_vectors else set()
            columns = ("edition", "model_id", "scores", "classes", "lexical")
            update_rows(Prediction, columns, [row for row in results if row[-1] not in newly_embedded_ids])
            effective_labels.refresh_effective_labels(project, ids, ClassSet(project))
            increment_revision(project)
            step.cursor["done"] += len(ids)


def _get_embedded_ids(group_ids: Iterable[int]) -> set[int]:
    return set(Group.objects.filter(id__among=group_ids, block__isnull=False).values_list("id", flat=True))
