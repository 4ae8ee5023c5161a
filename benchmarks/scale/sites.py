"""An Upwell installation of a given size on either database, and temporary copies of it."""

import json
import os
import re
import shutil
import signal
import sqlite3
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import httpx2
import psutil
import psycopg

from benchmarks.serving import UPWELL_COMMAND, UpwellServer, wait_until
from tests.stack.servers import Postgres, Redis

PROJECT_PATH = "/p/scale/"
CSRF_TOKEN = "c" * 32


class PersistentPostgres(Postgres):
    """A PostgreSQL server whose data stays in `directory` after it stops."""

    def __init__(self, directory: Path) -> None:
        super().__init__()
        if directory.exists():
            shutil.rmtree(self.directory)
        else:
            shutil.move(self.directory, directory)
        self.directory = self.options["cwd"] = directory

    def __exit__(self, *error: object) -> None:
        self.process.send_signal(signal.SIGINT)
        self.process.wait()

    def recreate_database(self, name: str, template: str = "template1") -> None:
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")
            connection.execute(f"CREATE DATABASE {name} TEMPLATE {template} STRATEGY FILE_COPY")


def get_peak_megabytes(process: psutil.Process) -> int:
    """Return the peak resident memory of `process`, or 0 if it has exited."""
    with suppress(OSError):
        if match := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text()):
            return int(match[1]) // 1024
    return 0


class BenchmarkSite(UpwellServer):
    """An installation. With `postgres`, it has a database named after `directory` and its own Redis."""

    def __init__(self, directory: Path, tweet_count: int, postgres: PersistentPostgres | None) -> None:
        super().__init__(directory, UPWELL_LOG="info", DATABASE_URL="", REDIS_URL="")
        self.tweet_count, self.postgres, self.exit_stack = tweet_count, postgres, ExitStack()
        if postgres:
            broker = self.exit_stack.enter_context(Redis())
            self.environment |= {"DATABASE_URL": postgres.url(directory.name), "REDIS_URL": broker.url()}

    def __exit__(self, *error: object) -> None:
        self.stop()
        self.exit_stack.close()

    @contextmanager
    def create_temporary_copy(self, *, empty: bool = False) -> Iterator[BenchmarkSite]:
        """Yield a copy of this site, so that one section's writes do not affect the next section."""
        directory = self.data_directory.with_name(
            f"{self.data_directory.name}_{'empty' if empty else 'copy'}"
        )
        shutil.rmtree(directory, ignore_errors=True)
        if not empty:
            shutil.copytree(self.data_directory, directory, ignore=shutil.ignore_patterns("log", "*.backup"))
        if self.postgres:
            self.postgres.recreate_database(
                directory.name, "template1" if empty else self.data_directory.name
            )
        os.sync()  # Otherwise the first commits would wait for the copy to be flushed to disk.
        with BenchmarkSite(directory, self.tweet_count, self.postgres) as site:
            yield site
        shutil.rmtree(directory)

    @cached_property
    def credentials(self) -> dict[str, Any]:
        return json.loads((self.data_directory / "keys.json").read_text())

    def create_client(self, user_index: int) -> httpx2.Client:
        cookies = httpx2.Cookies({"sessionid": self.credentials["sessions"][user_index]})
        cookies.set("csrftoken", CSRF_TOKEN, "127.0.0.1")
        headers = {"X-CSRFToken": CSRF_TOKEN, "Authorization": f"Bearer {self.credentials['token']}"}
        options = {"timeout": 1800, "trust_env": False}
        return httpx2.Client(base_url=self.base_url, cookies=cookies, headers=headers, **options)

    def start_server(self, *options: str) -> None:
        self.start(options)
        self.http_client = self.create_client(0)
        if "--no-worker" not in options:
            self.wait_for_workers(1)

    def wait_for_workers(self, worker_count: int) -> None:
        wait_until(lambda: self.get("/health/").json()["workers"] == worker_count)

    def query_first_column(self, sql: str) -> list[Any]:
        """Return the first column of `sql`, over a direct connection so that polling does not load the
        server.
        """
        url = self.environment["DATABASE_URL"]
        sqlite_path = self.data_directory / "upwell.sqlite3"
        with closing(psycopg.connect(url) if url else sqlite3.connect(sqlite_path)) as connection:
            return [row[0] for row in connection.execute(sql)]

    def get_database_megabytes(self) -> int:
        if self.postgres:
            return self.query_first_column("SELECT pg_database_size(current_database())")[0] // 10**6
        return (self.data_directory / "upwell.sqlite3").stat().st_size // 10**6

    def measure_command(self, *arguments: object) -> str:
        """Run an `upwell` command, and return its wall time, CPU time and peak memory as text."""
        start_time, cpu_start, peak_megabytes = time.perf_counter(), self.get_cpu_seconds(), 0
        process = self.spawn_process(*UPWELL_COMMAND, *arguments)
        while process.poll() is None:
            peak_megabytes = max(peak_megabytes, get_peak_megabytes(process))
            time.sleep(0.05)
        if process.returncode:
            raise RuntimeError(self.log_path.read_text()[-2000:])
        wall_seconds, cpu_seconds = time.perf_counter() - start_time, self.get_cpu_seconds() - cpu_start
        return f"{wall_seconds:.1f} s, {cpu_seconds:.1f} CPU-s, {peak_megabytes} MB"

    def format_peak_memory(self) -> str:
        """Return the peak memory of the server, followed by that of each worker."""
        return " + ".join(str(get_peak_megabytes(process)) for process in self.get_process_tree()) + " MB"

    def get_step_durations(self) -> dict[str, list[float]]:
        """Return the duration in seconds of each logged job step, keyed by `Job.kind`."""
        durations = defaultdict(list)
        log = self.log_path.read_text()
        for job_type, seconds in re.findall(r"\((\S+)\) did step \d+ in ([\d.]+) s", log):
            durations[job_type].append(float(seconds))
        return durations
