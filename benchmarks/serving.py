"""Start servers on the loopback interface and time their HTTP operations."""

import os
import re
import secrets
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import httpx2
import numpy as np
import psutil

from tests.stack import servers

REPOSITORY_ROOT = Path(__file__).parent.parent
UPWELL_COMMAND = (sys.executable, str(REPOSITORY_ROOT / "manage.py"))
PASSWORD = secrets.token_hex(12)
IDLE_SECONDS = 3


@dataclass(frozen=True)
class Timing:
    """Seconds per operation. `cpu_seconds` covers all the server's processes, including its workers."""

    p50: float
    p95: float
    cpu_seconds: float


def install_environment(name: str, *requirements: str) -> Path:
    """Create the virtual environment `name` with `requirements`, once, and return its scripts directory."""
    environment_directory = REPOSITORY_ROOT / "build" / "peers" / name
    if not (environment_directory / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", environment_directory], check=True)
        subprocess.run([environment_directory / "bin" / "pip", "install", "-q", *requirements], check=True)
        (environment_directory / "ready").touch()
    return environment_directory / "bin"


def wait_until(condition: Callable[[], Any], timeout: float = 1800, poll_interval: float = 0.05) -> Any:
    """Return the first truthy result of `condition`, retrying after connection errors."""
    return servers.wait_until(condition, timeout, httpx2.TransportError, poll_interval)


class Server:
    """The processes of one tool, with their own data directory and port."""

    def __init__(self, data_directory: Path, **environment: str) -> None:
        self.port = servers.find_free_port()
        data_directory.mkdir(parents=True, exist_ok=True)
        self.data_directory, self.environment = data_directory, os.environ | environment
        self.base_url = f"http://127.0.0.1:{self.port}"
        self.http_client = httpx2.Client(base_url=self.base_url, timeout=1800, trust_env=False)
        self.log_path = data_directory / "log"
        self.processes: list[psutil.Popen] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.stop()

    def spawn_process(self, *command: object, cwd: Path | None = None) -> psutil.Popen:
        with self.log_path.open("a") as log_file:
            options = {"env": self.environment, "cwd": cwd, "stdout": log_file, "stderr": subprocess.STDOUT}
            self.processes.append(psutil.Popen(list(map(str, command)), **options))
        return self.processes[-1]

    def run_command(self, *command: object) -> None:
        if self.spawn_process(*command).wait():
            raise RuntimeError(self.log_path.read_text()[-2000:])

    def get_process_tree(self) -> list[psutil.Process]:
        running_processes = [process for process in self.processes if process.poll() is None]
        return [
            tree_process
            for process in running_processes
            for tree_process in (process, *process.children(recursive=True))
        ]

    def stop(self) -> None:
        for process in self.get_process_tree():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        for process in self.processes:
            process.wait()

    def get_cpu_seconds(self) -> float:
        """Return the total CPU time of all child processes, running or finished."""
        process_times = os.times()
        total_seconds = process_times.children_user + process_times.children_system
        for process in self.get_process_tree():
            with suppress(psutil.NoSuchProcess):
                total_seconds += sum(process.cpu_times()[:4])
        return total_seconds

    def time_operation(
        self, operation: Callable[[int], object], max_repetitions: int = 1, max_seconds: float = 30
    ) -> Timing:
        """Time `operation(repetition_index)` until `max_repetitions` or `max_seconds` is reached."""
        durations: list[float] = []
        initial_cpu_seconds = self.get_cpu_seconds()
        while len(durations) < max_repetitions and sum(durations) < max_seconds:
            start_time = time.perf_counter()
            operation(len(durations))
            durations.append(time.perf_counter() - start_time)
        p50, p95 = np.percentile(durations, [50, 95]).tolist()
        return Timing(p50, p95, (self.get_cpu_seconds() - initial_cpu_seconds) / len(durations))

    def get(self, path: str, **params: Any) -> httpx2.Response:
        return self.http_client.get(path, params=params or None).raise_for_status()

    def post(self, path: str, **options: Any) -> httpx2.Response:
        headers = {"X-CSRFToken": self.http_client.cookies.get("csrftoken") or ""}
        response = self.http_client.post(path, headers=headers, **options)
        if response.is_error:
            raise RuntimeError(f"{path}: {response.status_code} {response.text[:500]}")
        return response


class UpwellServer(Server):
    def __init__(self, data_directory: Path, **environment: str) -> None:
        super().__init__(data_directory, UPWELL_HOME=str(data_directory), **environment)

    def start(self, options: Sequence[str] = ()) -> None:
        self.spawn_process(*UPWELL_COMMAND, "serve", "--port", self.port, *options)
        wait_until(lambda: self.http_client.get("/login/").is_success)

    def create_administrator(self) -> None:
        """Create the first administrator through the setup link in the server's log."""
        setup_path = re.findall(r"/setup/\S+", self.log_path.read_text())[-1]
        self.get(setup_path)
        self.post(setup_path, data={"username": "admin", "password1": PASSWORD, "password2": PASSWORD})

    def wait_until_idle(self) -> None:
        """Block until no job has been queued or running for `IDLE_SECONDS`."""
        idle_since = time.monotonic()
        while time.monotonic() - idle_since < IDLE_SECONDS:
            if "Nothing is waiting" not in self.get("/system/").text:
                idle_since = time.monotonic()
            time.sleep(0.5)
