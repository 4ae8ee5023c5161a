"""The Celery application. Its only task runs one step of a job."""

import gc
import logging
import ssl
import threading
import time
import warnings
from collections.abc import Callable
from urllib.parse import urlsplit

from celery import Celery
from celery.exceptions import SecurityWarning
from django.conf import settings
from django.db import close_old_connections

from annotator.services.jobs import runner, workers
from annotator.services.operations import scheduler

logger = logging.getLogger(__name__)

app = Celery("upwell", broker=settings.REDIS_URL or "memory://", fixups=[])
app.conf.update(
    task_ignore_result=True,
    task_default_queue="upwell",
    # The scheduler redispatches lost tasks, and never dispatches more than the workers have slots for.
    task_publish_retry=False,
    worker_prefetch_multiplier=0,
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
    worker_redirect_stdouts=False,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    broker_transport_options={} if settings.REDIS_URL else {"polling_interval": 0.02},
)
if urlsplit(settings.REDIS_URL).scheme == "rediss":
    # Without these options, kombu accepts any certificate.
    app.conf.broker_use_ssl = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}


@app.task(name="upwell.step")
def run_job_step(job_id: int) -> None:
    close_old_connections()
    runner.run_step(job_id)
    scheduler.dispatch_jobs(run_job_step.delay)


def schedule_jobs() -> None:
    scheduler.run_periodic_checks()
    scheduler.dispatch_jobs(run_job_step.delay)


def call_periodically(function: Callable[[], None], interval_seconds: float) -> None:
    """Call `function` every `interval_seconds`, forever, retrying after database or broker errors."""
    while True:
        try:
            close_old_connections()
            function()
        except Exception as error:
            logger.warning("Retrying after %r", error)
            time.sleep(2)
        time.sleep(interval_seconds)


def run_scheduler() -> None:
    call_periodically(schedule_jobs, 0.1)


def run_worker(name: str, *, with_scheduler: bool) -> None:
    """Run the Celery worker `name` with its heartbeat thread, until the process is stopped."""
    # Otherwise the first job would wait for these imports.
    runner.register_job_types()
    # The modules are never freed, so later collections need not traverse them.
    gc.freeze()
    heartbeat_arguments = (lambda: workers.record_heartbeat(name), workers.HEARTBEAT_INTERVAL_SECONDS)
    threading.Thread(target=call_periodically, args=heartbeat_arguments, daemon=True).start()
    if with_scheduler:
        threading.Thread(target=run_scheduler, daemon=True).start()
    # Celery's warning is about unpickling as root, and this application accepts only JSON.
    warnings.simplefilter("ignore", SecurityWarning)
    try:
        # Threads, because a process that has used OpenMP or the encoder cannot fork safely.
        app.Worker(
            hostname=name,
            pool="threads",
            concurrency=workers.SLOTS_PER_WORKER + workers.NETWORK_SLOTS_PER_WORKER,
            quiet=True,
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
        ).start()
    finally:
        workers.unregister_worker(name)
