"""Fault injection: acknowledged writes survive exactly once, and jobs give the same results.

A task that always crashes, a corrupt model and a class merged during a run need no processes. The services'
tests cover them, and also run on PostgreSQL.
"""

import resource
import subprocess
import threading

import httpx2
import psycopg
import pytest

from tests.stack.servers import wait_until
from tests.stack.site import COMPOSE

pytestmark = pytest.mark.stack

RUNNING_ITERATION_QUERY = (
    "SELECT 1 FROM annotator_job WHERE status = 'running' AND message LIKE 'Iteration%' AND attempt > 0"
)
UNLABELLED_IDS_QUERY = (
    "SELECT source_id FROM annotator_tweet t JOIN annotator_group g ON g.id = t.group_id "
    "WHERE NOT g.labelled AND g.size = 1 ORDER BY t.id"
)
DECIDED_IDS_QUERY = (
    "SELECT t.source_id FROM annotator_decision d JOIN annotator_tweet t ON t.group_id = d.group_id "
    "WHERE d.tweet_id IS NULL ORDER BY t.id"
)


def start_run(site):
    """Start a run, and return while an iteration is in progress and at least one is stored."""
    site.call_api("runs", {})
    site.wait_for_row(f"{RUNNING_ITERATION_QUERY} AND EXISTS (SELECT 1 FROM annotator_iteration)")


def submit_decision(site, source_id):
    body = {"labels": [{"id": source_id, "labels": ["Shelter"]}]}
    return site.http.post("/api/v1/labels", json=body, headers={"Idempotency-Key": source_id})


def submit_decisions_during_fault(site, inject_fault, decision_count=60):
    """Submit `decision_count` decisions, retrying failed ones, while `inject_fault` runs in a thread."""
    source_ids = [source_id for (source_id,) in site.run_query(UNLABELLED_IDS_QUERY)][:decision_count]
    fault_thread = threading.Thread(target=inject_fault)
    for index, source_id in enumerate(source_ids):
        if index == 10:
            fault_thread.start()
        wait_until(
            lambda source_id=source_id: submit_decision(site, source_id).is_success,
            ignored_exceptions=httpx2.TransportError,
        )
    fault_thread.join()
    assert [source_id for (source_id,) in site.run_query(DECIDED_IDS_QUERY)] == source_ids


def test_a_run_whose_worker_is_killed_gives_the_same_result(site, baseline_iterations):
    start_run(site)
    site.kill_workers()
    assert site.wait_for_run(1)["iterations"] == baseline_iterations


def test_an_import_whose_worker_is_killed_stores_each_row_once(site):
    row_count = 60_000
    path = site.directory / "big.csv"
    path.write_text(
        "text,labels\n" + "".join(f"Tents needed at camp {n % 50_000},\n" for n in range(row_count))
    )
    site.run_python(
        "from annotator.formats.layout import ReadOptions\n"
        "from annotator.services.imports import importer\n"
        "from annotator.services.indexes import embedding\n"
        "embedding.set_encoder(project, '')\n"
        f"file = open({str(path)!r}, 'rb')\n"
        f"draft = importer.create_draft_import(project, 'big.csv', file, {path.stat().st_size})\n"
        "importer.start_import(project, user, draft, ReadOptions())"
    )
    site.wait_for_row("SELECT 1 FROM annotator_import WHERE name = 'big.csv' AND added > 0")
    site.kill_workers()
    counts_query = "SELECT added, present FROM annotator_import WHERE name = 'big.csv'"
    assert site.run_query(counts_query)[0][0] < row_count
    assert site.wait_for_row(f"{counts_query} AND finished_at IS NOT NULL") == [(row_count, 0)]
    assert (
        site.call_api("project")["tweets"]
        == site.run_query("SELECT count(*) FROM annotator_tweet")[0][0]
        == row_count + 726
    )


def test_accepting_a_proposal_is_atomic_and_its_retraining_survives_a_killed_worker(site):
    site.run("detect", "p")
    accept_script = (
        "import os\nfrom annotator.services.training import runs\n"
        "from annotator.services.detection import resolution\n{}\n"
        "resolution.resolve_proposal(project, user, project.proposals.first(), 'accept', name='Animals')"
    )
    process = site.run_python(
        accept_script.format("runs.start_retraining = lambda *_: os.kill(os.getpid(), 9)"), check=False
    )
    assert process.returncode == -9
    assert len(site.call_api("project")["classes"]) == 6
    assert site.run_query(DECIDED_IDS_QUERY) == []
    site.run_python(accept_script.format(""))
    site.wait_for_row(RUNNING_ITERATION_QUERY)
    site.kill_workers()
    assert "Animals" in site.wait_for_run(1)["iterations"][0]["classes"]
    assert site.run_query("SELECT count(*) FROM annotator_decision WHERE tweet_id IS NULL") == [(20,)]


def test_killing_the_web_process_loses_no_decision_and_leaves_no_child(site, baseline_iterations):
    start_run(site)
    child_pids = [] if site.database else site.get_worker_pids()

    def restart_web():
        site.web.kill()
        site.web.wait()
        site.start_web()

    submit_decisions_during_fault(site, restart_web)
    assert site.wait_for_run(1)["iterations"] == baseline_iterations
    assert not set(child_pids) & set(site.get_worker_pids())


def test_redis_restarted_empty_loses_no_job(scaled, broker, baseline_iterations):
    scaled.load_sample()
    scaled.start()
    start_run(scaled)
    broker.crash()
    assert scaled.http.get("/health/").json()["status"] == "degraded"
    submit_decisions_during_fault(scaled, broker.start)
    assert scaled.wait_for_run(1)["iterations"] == baseline_iterations


def test_a_restart_of_the_database_loses_nothing(scaled, postgres, baseline_iterations):
    scaled.load_sample()
    scaled.start()
    start_run(scaled)

    def restart_database():
        postgres.crash()
        postgres.start()

    submit_decisions_during_fault(scaled, restart_database)
    assert scaled.wait_for_run(1)["iterations"] == baseline_iterations


def test_redelivered_tasks_are_idempotent(scaled, baseline_iterations):
    scaled.load_sample()
    scaled.start()
    scaled.run_python(
        "import time\nfrom annotator import tasks\nfrom annotator.services.training import runs\n"
        "run = runs.start_run(project, user)\n"
        "while runs.get_active_run(project): tasks.run_job_step.delay(run.job_id); time.sleep(0.05)"
    )
    assert scaled.wait_for_run(1)["iterations"] == baseline_iterations


def test_a_full_disk_rejects_writes_and_jobs_resume_when_space_is_available(embedded, baseline_iterations):
    embedded.load_sample()
    embedded.start()
    start_run(embedded)
    (source_id,), *_ = embedded.run_query(UNLABELLED_IDS_QUERY)
    pids = [embedded.web.pid, *embedded.get_worker_pids()]
    for pid in pids:
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
    assert submit_decision(embedded, source_id).status_code == 503
    embedded.wait_for_row(
        "SELECT 1 FROM annotator_job WHERE lease_until < datetime('now') AND status != 'done'"
    )
    for pid in pids:
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
    submit_decisions_during_fault(embedded, lambda: None, decision_count=12)
    assert embedded.wait_for_run(1)["iterations"] == baseline_iterations


def test_a_project_deleted_during_a_run_leaves_nothing(site):
    start_run(site)
    site.run_python(
        "from annotator.services.operations import deletion\ndeletion.delete_project(project, 'p')"
    )
    wait_until(lambda: not site.run_query("SELECT 1 FROM annotator_project"))
    for table in ("tweet", "group", "vectorblock", "blob", "iteration", "job"):
        assert site.run_query(f"SELECT count(*) FROM annotator_{table}") == [(0,)]
    assert "Traceback" not in site.read_log()
    if not site.database:
        files = list((site.directory / "home").glob("upwell.sqlite3*"))
        wait_until(lambda: not any(b"marrowfen" in file.read_bytes().lower() for file in files))


def test_a_second_server_on_the_same_data_directory_is_rejected(embedded):
    embedded.start()
    process = embedded.run("serve", "--port", 0, check=False)
    assert (process.returncode, len(process.stderr.splitlines())) == (1, 1)
    assert "already serving" in process.stderr
    assert embedded.http.get("/health/").json() == {
        "status": "ok",
        "database": True,
        "broker": True,
        "workers": 1,
    }


def test_the_compose_health_checks_detect_a_broker_outage(scaled, broker):
    scaled.start()
    checks = [COMPOSE[name]["healthcheck"]["test"][2:] for name in ("worker", "scheduler")]
    assert [scaled.run(*check, check=False).returncode for check in checks] == [0, 0]
    broker.crash()
    assert [scaled.run(*check, check=False).returncode for check in checks] == [1, 1]


def test_a_streaming_import_survives_a_database_restart(scaled, postgres):
    command = [*scaled.program, "import", "p", "-", "--follow"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, env=scaled.environment, text=True, **pipes) as stream_process:
        try:
            print('{"text": "Before"}', file=stream_process.stdin, flush=True)
            wait_until(
                lambda: scaled.run_query("SELECT 1 FROM annotator_tweet"), ignored_exceptions=psycopg.Error
            )
            postgres.crash()
            try:
                print('{"text": "During", "labels": ["water"]}', file=stream_process.stdin, flush=True)
                has_retried = any("will retry" in line for line in stream_process.stderr)
            finally:
                postgres.start()
            stdout, _ = stream_process.communicate('{"text": "After"}\n', timeout=60)
        finally:
            stream_process.kill()
    assert (has_retried, stdout) == (
        True,
        "p: 3 added, 0 already present, 1 labelled, 0 rejected, 0 clashing.\n",
    )
