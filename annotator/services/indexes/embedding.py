"""Background embedding of groups: labelled groups first, then those that a job has requested."""

from collections.abc import Collection
from datetime import timedelta

import numpy as np
from django.db.models import F
from django.utils import timezone

from annotator.models.jobs import Job
from annotator.models.predictions import Prediction
from annotator.models.projects import Project
from annotator.models.tweets import Group
from annotator.services.common.exceptions import ServiceError
from annotator.services.db.transactions import increment_revision, project_transaction
from annotator.services.indexes import vector_store
from annotator.services.jobs import backpressure, runner, workers
from classifier.encoder import Encoder, EncoderUnavailable, load_encoder, quantize_vectors

CHUNK_SIZE = 512
ENCODER_RETRY_INTERVAL = timedelta(minutes=10)


def get_encoder(project: Project) -> Encoder | None:
    """Return the project's encoder, or None if it has none or loading fails.

    A failure is saved in `project.encoder_error` and retried after `ENCODER_RETRY_INTERVAL`.
    """
    if not is_encoder_available(project):
        return None
    try:
        encoder, error_message = load_encoder(project.encoder), ""
    except EncoderUnavailable as load_error:
        encoder, error_message = None, str(load_error)
    if error_message or project.encoder_error:
        project.encoder_error, project.encoder_tried_at = error_message, timezone.now()
        project.save(update_fields=["encoder_error", "encoder_tried_at"])
    return encoder


def is_encoder_available(project: Project) -> bool:
    """Return whether an encoder is configured and has not failed within `ENCODER_RETRY_INTERVAL`."""
    tried_at = project.encoder_tried_at if project.encoder_error else None
    return bool(project.encoder) and not (
        tried_at and abs(timezone.now() - tried_at) < ENCODER_RETRY_INTERVAL
    )


def set_encoder(project: Project, name: str) -> None:
    """Set the encoder to `name` and clear any load error.

    A different encoder deletes the stored vectors, so scores are lexical until the next run.
    """
    with project_transaction(project):
        if name != project.encoder:
            project.vector_blocks.all().delete()
            project.groups.filter(block__isnull=False).update(block=None)
            increment_revision(project, embedded_count=-project.embedded_count)
        project.encoder, project.encoder_error = name, ""
        project.save(update_fields=["encoder", "encoder_error"])
        increment_revision(project)


def schedule_embedding_jobs(project: Project) -> None:
    if is_encoder_available(project) and project.embedded_count < project.group_count:
        for shard, shard_count in workers.get_shards():
            embed_groups.enqueue_unique(project, shard=shard, share=[shard, shard_count])


def filter_embedded_ids(group_ids: vector_store.IdArray) -> vector_store.IdArray:
    """Return `group_ids` without the groups that lack a vector."""
    missing_ids = Group.objects.filter(id__among=group_ids, block=None).values_list("id", flat=True)
    return group_ids[~np.isin(group_ids, list(missing_ids))]


def defer_until_embedded(step: runner.JobStep, project: Project, group_ids: Collection[int]) -> bool:
    """Request embeddings of `group_ids` and delay `step` if any are missing.

    Return True in that case; the caller must then end its step. Return False if the encoder is unavailable.
    """
    unembedded_groups = Group.objects.filter(id__among=group_ids, block=None)
    if not is_encoder_available(project) or not (missing_count := unembedded_groups.count()):
        return False
    embedding_jobs = project.jobs.filter(kind=embed_groups.name)
    failed_jobs = embedding_jobs.filter(status=Job.Status.FAILED, finished_at__gt=step.job.not_before)
    if failed_job := failed_jobs.first():
        raise ServiceError(f"The tweets could not be embedded: {failed_job.error}")
    with project_transaction(project):
        unembedded_groups.filter(embedding_requested=False).update(embedding_requested=True)
        schedule_embedding_jobs(project)
    step.report_progress("Waiting for the encoder", len(group_ids) - missing_count, len(group_ids))
    step.delay = 0.5
    return True


@runner.define_job("embedding.embed", "Embedding tweets", priority=8, long_running=True)
def embed_groups(step: runner.JobStep) -> None:
    """Embed the next chunk of the job's shard, and mark the predictions of those groups for rescoring."""
    project, (shard, shard_count) = step.project, step.params["share"]
    shard_groups = (
        project.groups.filter(block=None)
        .alias(shard=F("id") / vector_store.BLOCK_SIZE % shard_count)
        .filter(shard=shard)
    )
    ordered_groups = shard_groups.order_by("-labelled", "-embedding_requested", "id")
    rows = list(ordered_groups.values_list("id", "text", "embedding_requested", named=True)[:CHUNK_SIZE])
    step.report_progress("", project.embedded_count, project.group_count)
    if not rows or not (encoder := get_encoder(project)):
        return step.finish_job()
    ids = np.array([row.id for row in rows])
    codes = quantize_vectors(encoder.encode([row.text for row in rows]))
    if not any(row.embedding_requested for row in rows) and backpressure.is_throttled(project):
        step.delay = backpressure.THROTTLE_DELAY_SECONDS
    with step.commit():
        if project.encoder == encoder.name:
            unembedded_groups = Group.objects.filter(id__among=ids, block=None)
            unembedded_mask = np.isin(ids, list(unembedded_groups.values_list("id", flat=True)))
            vector_store.add_vectors(project, ids[unembedded_mask], codes[unembedded_mask])
            scored_predictions = Prediction.objects.filter(
                group_id__among=ids[unembedded_mask], prediction_version__gt=Prediction.URGENT
            )
            scored_predictions.update(prediction_version=Prediction.URGENT)
    return None
