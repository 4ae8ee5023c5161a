"""Removing the detection results that were computed from deleted tweets."""

from datetime import datetime

import numpy as np
from django.db.models import QuerySet

from annotator.models.projects import Project
from annotator.models.proposals import Proposal
from annotator.services.db import blobs
from annotator.services.db.transactions import require_project_transaction
from annotator.services.detection import abstraction_views, runs
from annotator.services.jobs import runner
from annotator.services.training.provenance import GroupPredicate


def _find_affected_results(
    project: Project, start_time: datetime, is_affected: GroupPredicate
) -> dict[int, set[int]]:
    """Return, by detection since `start_time`, the ids of the proposals with an affected top tweet."""
    detections = project.detections.filter(job__finished_at__gte=start_time)
    return {
        detection_id: proposal_ids
        for detection_id, results in detections.values_list("id", "results")
        if (proposal_ids := {row["id"] for row in results if is_affected(np.array(row["tweets"], np.int64))})
    }


def _get_open_proposals(project: Project, ids_by_detection: dict[int, set[int]]) -> QuerySet[Proposal]:
    """Return the undecided proposals whose latest result is in `ids_by_detection`."""
    proposals = project.proposals.filter(detection__in=ids_by_detection, verdict__in=Proposal.UNDECIDED)
    rows = proposals.values_list("id", "detection_id")
    return proposals.filter(id__in=[id for id, detection_id in rows if id in ids_by_detection[detection_id]])


def count_affected_alerts(project: Project, start_time: datetime, is_affected: GroupPredicate) -> int:
    """Return how many triggered proposals `delete_detection_results` would delete."""
    ids_by_detection = _find_affected_results(project, start_time, is_affected)
    return _get_open_proposals(project, ids_by_detection).filter(triggered=True).count()


def delete_detection_results(project: Project, start_time: datetime, is_affected: GroupPredicate) -> None:
    """Delete the results and undecided proposals, since `start_time`, that have an affected top tweet.

    The next automatic detection finds again the proposals that the remaining tweets support.
    """
    require_project_transaction(project.id)
    ids_by_detection = _find_affected_results(project, start_time, is_affected)
    _get_open_proposals(project, ids_by_detection).delete()
    delete_empty_proposals(project)
    for detection in project.detections.filter(id__in=ids_by_detection):
        detection.results = [
            row for row in detection.results if row["id"] not in ids_by_detection[detection.id]
        ]
        # With `group_count` at 0, every tweet counts as new, so an automatic detection becomes due.
        detection.group_count = 0
        detection.save(update_fields=["results", "group_count"])
    # These jobs may have loaded the deleted tweets.
    job_names = (runs.run_detection.name, abstraction_views.compute_abstraction_views.name)
    runner.restart_running_steps(project.jobs.filter(kind__in=job_names))
    blobs.delete_blobs(project, abstraction_views.BLOB_KEY)


def delete_empty_proposals(project: Project) -> None:
    """Delete the proposals whose tweets have all been deleted, since their terms came from those tweets."""
    project.proposals.filter(ranked=None).delete()
