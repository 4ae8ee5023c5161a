import uuid
from datetime import timedelta

import pytest
from django.utils import timezone

from annotator.models.jobs import Job
from annotator.services.common.exceptions import ServiceError
from annotator.services.jobs import runner, workers
from annotator.services.operations import scheduler
from annotator.services.projects import audit_log


@pytest.fixture
def define_job():
    """Return a function that registers a job type under a name unique to the test."""

    def register_job_type(function, priority=1, long_running=False):
        name = f"test.{uuid.uuid4().hex}"
        return runner.define_job(name, "Test", priority, long_running=long_running)(function)

    return register_job_type


def log_note(step):
    with step.commit(finish=True):
        audit_log.log_action(step.project, None, "note", "noted")


def count_notes(project):
    return project.actions.filter(kind="note").count()


def expire_lease(job):
    Job.objects.filter(id=job.id).update(lease_until=timezone.now() - timedelta(seconds=1))
    runner.requeue_expired_jobs()
    Job.objects.filter(id=job.id).update(not_before=timezone.now())


def test_a_task_delivered_twice_runs_once(project, define_job):
    job = define_job(log_note).enqueue(project)
    assert [runner.run_step(job.id), runner.run_step(job.id)] == [True, False]
    assert count_notes(project) == 1


def test_a_job_resumes_from_its_cursor(project, define_job):
    def increment_cursor(step):
        with step.commit(finish=step.cursor.get("n") == 2):
            step.cursor["n"] = step.cursor.get("n", 0) + 1

    job = define_job(increment_cursor).enqueue(project)
    scheduler.run_job_to_completion(job)
    job.refresh_from_db()
    assert (job.status, job.cursor, job.attempt) == ("done", {"n": 3}, 3)


def test_a_step_with_an_expired_lease_cannot_commit_after_its_retry(project, define_job):
    def stall_first_attempt(step):
        if step.job.attempt == 1:
            expire_lease(step.job)
            runner.run_step(step.job.id)
        log_note(step)

    runner.run_step(define_job(stall_first_attempt).enqueue(project).id)
    assert count_notes(project) == 1


def test_a_cancelled_step_commits_nothing_and_can_be_resumed(project, define_job):
    def cancel_first_attempt(step):
        if step.job.attempt == 1:
            runner.cancel_job(step.job)
        log_note(step)

    job = define_job(cancel_first_attempt).enqueue(project)
    with pytest.raises(ServiceError, match="Test was cancelled"):
        scheduler.run_job_to_completion(job)
    assert count_notes(project) == 0
    runner.retry_job(job)
    scheduler.run_job_to_completion(job)
    assert count_notes(project) == 1


def test_a_job_that_always_raises_is_rolled_back_and_reported_as_failed(project, define_job, login_as):
    def raise_after_write(step):
        with step.commit():
            audit_log.log_action(step.project, None, "note", "noted")
            raise ZeroDivisionError("no luck")

    job = define_job(raise_after_write).enqueue(project)
    with pytest.raises(ServiceError, match="ZeroDivisionError: no luck"):
        scheduler.run_job_to_completion(job)
    job.refresh_from_db()
    assert (job.status, job.attempt, count_notes(project)) == ("failed", runner.MAX_CRASHES, 0)
    assert "ZeroDivisionError: no luck" in login_as("administrator").get("/p/flood/").text


def test_a_job_fails_after_repeated_worker_crashes(project, define_job):
    job = define_job(log_note).enqueue(project)
    for _ in range(runner.MAX_CRASHES):
        assert runner._claim_job(job.id)
        expire_lease(job)
    job.refresh_from_db()
    assert (job.status, job.error[:18]) == ("failed", "Its worker stopped")


def test_a_unique_job_enqueued_while_running_reruns_in_the_same_row(project, define_job):
    def request_rerun(step):
        if step.job.attempt == 1:
            job_type.enqueue_unique(project)
        log_note(step)

    job_type = define_job(request_rerun)
    job = job_type.enqueue_unique(project)
    assert job_type.enqueue_unique(project) == job
    scheduler.run_job_to_completion(job)
    assert (count_notes(project), project.jobs.count()) == (2, 1)


def test_long_running_jobs_leave_a_slot_for_a_short_job(project, define_job):
    def run_long_step(step):
        log_note(step)

    long_jobs = [define_job(run_long_step, priority=1, long_running=True).enqueue(project) for _ in range(2)]
    short_job = define_job(log_note, priority=2).enqueue(project)
    workers.record_heartbeat("one")
    sent_ids = []
    scheduler.dispatch_jobs(sent_ids.append)
    scheduler.dispatch_jobs(sent_ids.append)
    assert sent_ids == [long_jobs[0].id, short_job.id]


def test_a_lost_message_is_sent_again(project, define_job):
    job = define_job(log_note).enqueue(project)
    workers.record_heartbeat("one")
    sent_ids = []
    scheduler.dispatch_jobs(sent_ids.append)
    Job.objects.update(sent_at=timezone.now() - scheduler.RESEND_TIMEOUT)
    scheduler.dispatch_jobs(sent_ids.append)
    assert sent_ids == [job.id, job.id]


def test_the_job_page_reports_when_no_worker_is_running(project, define_job, login_as):
    url = f"/p/flood/jobs/{define_job(log_note).enqueue(project).id}/"
    assert "No worker is running" in login_as("analyst").get(url).text
    workers.record_heartbeat("one")
    assert "No worker is running" not in login_as("analyst").get(url).text


def test_a_duplicate_job_type_name_is_rejected(define_job):
    with pytest.raises(ValueError, match="already registered"):
        runner.define_job(define_job(log_note).name, "Test", 1)(log_note)
