import os
import subprocess

import pytest

from tests.stack.servers import wait_until

pytestmark = pytest.mark.stack


def test_a_child_worker_polls_stdin_and_exits_when_it_closes(embedded):
    read_descriptor, write_descriptor = os.pipe()
    with os.fdopen(read_descriptor, "rb") as reader, os.fdopen(write_descriptor, "wb"):
        command = [*embedded.program, "worker", "--child"]
        worker = subprocess.Popen(command, stdin=reader, env=embedded.environment)
        embedded.processes.append(worker)

        # The blocking mode belongs to the pipe, so the worker's change is visible here.
        wait_until(lambda: not os.get_blocking(reader.fileno()))
        assert worker.poll() is None

    assert worker.wait(timeout=120) == 0
