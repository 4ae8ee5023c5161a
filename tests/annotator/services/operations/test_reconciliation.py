from datetime import timedelta

import pytest
from django.utils import timezone

from annotator.models.projects import Project
from annotator.services.indexes import embedding
from annotator.services.jobs import backpressure, runner
from annotator.services.operations import reconciliation
from annotator.services.training import scoring
from annotator.services.tweets import urgency
from tests.builders import add_tweets


def get_queued_kinds(project):
    return set(project.jobs.filter(status="queued").values_list("kind", flat=True))


def run_job_step(project, job_type):
    jobs = project.jobs.filter(kind=job_type.name)
    jobs.update(not_before=timezone.now())
    runner.run_step(jobs.get().id)


@pytest.mark.parametrize("end_condition", ["throttle expires", "timeout"])
def test_embedding_is_deferred_until_the_throttle_expires_or_times_out(project, monkeypatch, end_condition):
    monkeypatch.setattr(backpressure, "MAX_INGESTION_RATE", 0.01)
    monkeypatch.setattr(backpressure, "COOLDOWN", timedelta(hours=1))
    add_tweets(project, ["The well is dry"])
    reconciliation.request_reconciliation(project)
    run_job_step(project, reconciliation.reconcile_project)
    assert get_queued_kinds(project) == {
        reconciliation.reconcile_project.name,
        urgency.update_candidates.name,
    }

    if end_condition == "throttle expires":
        Project.objects.update(throttled_until=timezone.now())
    else:
        project.jobs.update(created_at=timezone.now() - backpressure.MAX_THROTTLE_DELAY)
    run_job_step(project, reconciliation.reconcile_project)

    assert embedding.embed_groups.name in get_queued_kinds(project)


def test_a_burst_is_classified_before_it_is_embedded(trained_project):
    add_tweets(trained_project, [f"Well {n} is dry" for n in range(backpressure.MAX_UNSCORED_BACKLOG + 1)])
    initial_kinds = get_queued_kinds(trained_project)

    reconciliation.request_reconciliation(trained_project)
    run_job_step(trained_project, reconciliation.reconcile_project)

    assert get_queued_kinds(trained_project) - initial_kinds == {
        scoring.score_groups.name,
        urgency.update_candidates.name,
        reconciliation.reconcile_project.name,
    }
