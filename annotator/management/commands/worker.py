import os
import socket
import sys
import threading
import time
from argparse import SUPPRESS, ArgumentParser
from typing import Any

from django.conf import settings

from annotator.management.base import UpwellCommand
from annotator.services.common.exceptions import ServiceError
from annotator.services.jobs import workers

NICENESS = 5
PARENT_POLL_SECONDS = 0.1


class Command(UpwellCommand):
    help = "Run a worker for background jobs."
    locks_across_hosts = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--no-scheduler", action="store_true", help="leave that to `upwell scheduler`")
        parser.add_argument("--child", action="store_true", help=SUPPRESS)

    def handle(self, *, no_scheduler: bool, child: bool, **options: Any) -> None:
        # Lower the priority before any thread starts, so that all inherit it and web requests take
        # precedence.
        if hasattr(os, "nice"):
            os.nice(NICENESS)
        from annotator import tasks

        if no_scheduler and not settings.REDIS_URL:
            raise ServiceError(
                "--no-scheduler needs REDIS_URL: without it no other process can reach this worker."
            )
        name = f"{os.getpid()}@{socket.gethostname()}"
        if child:
            threading.Thread(target=_exit_with_parent, args=[name], daemon=True).start()
        tasks.run_worker(name, with_scheduler=not no_scheduler)


def _exit_with_parent(name: str) -> None:
    """Exit at the end of stdin. The parent holds the pipe's write end, which closes whenever it exits."""
    _wait_for_end_of_file(sys.stdin.fileno())
    try:
        workers.unregister_worker(name)
    finally:
        os._exit(0)


def _wait_for_end_of_file(descriptor: int) -> None:
    # On Windows, a blocking read of stdin also blocks any thread that loads a DLL which inspects stdin,
    # as SciPy's do. So the pipe is polled.
    os.set_blocking(descriptor, False)
    while True:
        try:
            if not os.read(descriptor, 1):
                return
        except BlockingIOError:
            time.sleep(PARENT_POLL_SECONDS)
