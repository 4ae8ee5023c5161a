"""The jobs that refill the annotation queues, and their scheduling."""

from typing import Any

from annotator.models.jobs import Job
from annotator.models.projects import Project
from annotator.models.queues import Queue, QueueEntry, ReviewRequest
from annotator.services.annotation import label_errors, ranking
from annotator.services.db.bulk import encode_json, insert_rows
from annotator.services.jobs import runner
from annotator.services.labels import leases, review_requests
from annotator.services.projects.class_set import ClassSet

# Rerank after this many labels, or when the group or vector count changes by this ratio.
RERANK_LABEL_INTERVAL = 100
RERANK_GROWTH_RATIO = 0.2


def _get_project_state(project: Project) -> dict[str, int]:
    """Return the values that the queues depend on. Jobs store them as parameters for later comparison."""
    field_names = ("class_set_version", "labelled_count", "group_count", "embedded_count")
    return {"edition": project.prediction_version} | {name: getattr(project, name) for name in field_names}


def _has_state_changed(
    current_state: dict[str, int], previous_state: dict[str, int], *growth_fields: str
) -> bool:
    return (
        any(current_state[name] != previous_state[name] for name in ("edition", "class_set_version"))
        or abs(current_state["labelled_count"] - previous_state["labelled_count"]) >= RERANK_LABEL_INTERVAL
        or any(
            abs(current_state[name] - previous_state[name]) > RERANK_GROWTH_RATIO * previous_state[name]
            for name in growth_fields
        )
    )


def schedule_queue_jobs(project: Project) -> None:
    """Enqueue each queue job if the project has changed enough since that job last ran."""
    current_state = _get_project_state(project)
    for job_type, growth_fields in (
        (refill_queues, ("group_count", "embedded_count")),
        (refresh_review_requests, ()),
    ):
        last_job = job_type.find_unique_job(project)
        if not last_job or _has_state_changed(current_state, last_job.params, *growth_fields):
            job_type.enqueue_unique(project, **current_state)


def request_queue_refill(project: Project) -> None:
    """Enqueue a refill, unless one is active or the project state is unchanged since the last."""
    last_job = refill_queues.find_unique_job(project)
    if last_job and last_job.active:
        return
    skipped_count = leases.get_active_leases(project).filter(skipped=True).count()
    flagged_count = review_requests.get_open_requests(project, Queue.FLAGGED).count()
    current_state = _get_project_state(project) | {"set_aside": skipped_count + flagged_count}
    if not last_job or current_state != {"set_aside": 0} | last_job.params:
        refill_queues.enqueue_unique(project, **current_state)


def get_unfinished_refill_job(project: Project) -> Job | None:
    """Return the refill job if it is active or has failed."""
    last_job = refill_queues.find_unique_job(project)
    return last_job if last_job and (last_job.active or last_job.status == Job.Status.FAILED) else None


def _exclude_deleted_groups(project: Project, rows: list[Any]) -> list[Any]:
    """Return the `rows` whose first element is the id of a group that still exists."""
    existing_ids = set(project.groups.filter(id__among={row[0] for row in rows}).values_list("id", flat=True))
    return [row for row in rows if row[0] in existing_ids]


@runner.define_job("refills.refill", "Filling the queues", priority=3, hidden=True)
def refill_queues(step: runner.JobStep) -> None:
    """Replace the project's queue entries with a new ranking."""
    project = step.project
    rows = [
        (entry.group_id, project.id, str(entry.queue), entry.class_id, encode_json(entry.suggestion))
        for entry in ranking.rank_queue_entries(project)
    ]
    with step.commit(finish=True):
        QueueEntry.objects.filter(project=project).delete()
        insert_rows(
            QueueEntry,
            ("group_id", "project_id", "queue", "tweet_class_id", "hint"),
            _exclude_deleted_groups(project, rows),
        )
        leases.delete_expired_leases()


@runner.define_job("refills.review", "Looking over the labels", priority=4, hidden=True)
def refresh_review_requests(step: runner.JobStep) -> None:
    """Replace the open automatic review requests with those of the live model."""
    project = step.project
    pairs_by_queue = label_errors.find_labels_to_review(project, ClassSet(project))
    with step.commit(finish=True):
        ReviewRequest.objects.filter(
            project=project, queue__in=pairs_by_queue, closed_by=None, automatic=True
        ).delete()
        for queue, pairs in pairs_by_queue.items():
            # A pair that already has a request, open or closed, is not requested again.
            existing_requests = ReviewRequest.objects.filter(
                group_id__among={group_id for group_id, _ in pairs}, queue=queue
            )
            existing_pairs = set(existing_requests.values_list("group_id", "tweet_class_id"))
            new_pairs = [pair for pair in pairs if pair not in existing_pairs]
            review_requests.create_review_requests(
                project, queue, _exclude_deleted_groups(project, new_pairs), automatic=True
            )
