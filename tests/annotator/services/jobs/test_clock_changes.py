"""Jobs, workers and throttling after the clock is set back."""

from datetime import timedelta

import pytest
from django.db.models import DateTimeField, F

from annotator.models.jobs import Job, Worker
from annotator.models.projects import Project
from annotator.services.jobs import backpressure, runner, workers
from annotator.services.operations import reconciliation, scheduler
from tests.builders import add_tweets


def set_clock_back(duration):
    """Move the stored timestamps forward by `duration`, which is equivalent."""
    for model in (Job, Worker, Project):
        names = [field.name for field in model._meta.fields if isinstance(field, DateTimeField)]
        model.objects.update(**{name: F(name) + duration for name in names})


@pytest.mark.parametrize("minutes", [2, 60])
def test_a_queued_reconciliation_is_dispatched_after_the_clock_is_set_back(project, minutes):
    add_tweets(project, ["dry"])
    job, sent_ids = reconciliation.reconcile_project.enqueue_unique(project), []
    workers.record_heartbeat("dead")
    scheduler.dispatch_jobs(lambda job_id: None)
    set_clock_back(timedelta(minutes=minutes))
    workers.record_heartbeat("alive")

    scheduler.run_periodic_checks()
    scheduler.dispatch_jobs(sent_ids.append)

    assert job.id in sent_ids
    assert [worker.name for worker in workers.get_live_workers()] == ["alive"]
    assert not backpressure.is_throttled(Project.objects.get())


def test_a_delay_is_kept_while_the_clock_is_unchanged(project):
    reconciliation.reconcile_project.enqueue_unique(project, delay=3600)
    runner.requeue_expired_jobs()
    assert not runner.get_ready_jobs().exists()
