"""Temporary PostgreSQL, PgBouncer and Redis servers on free loopback ports.

`python -m tests.stack.servers COMMAND...` runs a command with DATABASE_URL and REDIS_URL set to them.
"""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

import psycopg
import redis


def find_free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, timeout=120, ignored_exceptions=(), poll_interval=0.05):
    """Return the first truthy result of `condition`. An exception in `ignored_exceptions` counts as false."""
    deadline = time.monotonic() + timeout
    while True:
        try:
            if result := condition():
                return result
        except ignored_exceptions:
            pass
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {timeout} s for {condition}")
        time.sleep(poll_interval)


class Server:
    def __init__(self):
        self.port = find_free_port()
        self.directory = Path(tempfile.mkdtemp(prefix="upwell-server-"))

    def __enter__(self):
        self.start()
        return self

    def crash(self):
        self.process.kill()
        self.process.wait()

    def __exit__(self, *exc_info):
        self.crash()
        shutil.rmtree(self.directory)


class Postgres(Server):
    def __init__(self):
        super().__init__()
        # PostgreSQL refuses to run as root.
        self.options = {"cwd": self.directory, "user": "nobody" if os.geteuid() == 0 else None}
        if self.options["user"]:
            shutil.chown(self.directory, "nobody")
        debian_paths = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
        self.binary_directory = (debian_paths[-1] if debian_paths else Path(shutil.which("initdb"))).parent
        command = [
            self.binary_directory / "initdb",
            *("-D", "data", "-U", "upwell", "-A", "trust", "-E", "UTF8", "-N", "--locale", "C.UTF-8"),
        ]
        subprocess.run(command, check=True, capture_output=True, **self.options)

    def url(self, database="postgres"):
        return f"postgres://upwell@127.0.0.1:{self.port}/{database}"

    def start(self):
        arguments = ["-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        command = [self.binary_directory / "postgres", *arguments]
        self.process = subprocess.Popen(command, stderr=subprocess.DEVNULL, **self.options)
        wait_until(lambda: psycopg.connect(self.url()), ignored_exceptions=psycopg.OperationalError).close()

    def crash(self):
        """Shut down in immediate mode, so that the next start performs WAL recovery."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()

    def create_database(self):
        name = f"upwell_{uuid.uuid4().hex}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)


class PgBouncer(Server):
    """A transaction-pooling proxy for every database of `postgres`."""

    def __init__(self, postgres):
        super().__init__()
        self.postgres = postgres
        self.directory.chmod(0o755)
        (self.directory / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port} user=upwell\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = transaction\nserver_round_robin = 1\n"
        )

    def create_database(self):
        return self.postgres.create_database().replace(f":{self.postgres.port}/", f":{self.port}/")

    def start(self):
        command = [shutil.which("pgbouncer") or "/usr/sbin/pgbouncer", "--quiet", "pgbouncer.ini"]
        self.process = subprocess.Popen(command, **self.postgres.options | {"cwd": self.directory})
        wait_until(
            lambda: socket.create_connection(("127.0.0.1", self.port)), ignored_exceptions=ConnectionError
        ).close()


class Redis(Server):
    def url(self):
        return f"redis://127.0.0.1:{self.port}/0"

    def start(self):
        command = ["redis-server", "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.process = subprocess.Popen(command, cwd=self.directory, stdout=subprocess.DEVNULL)
        wait_until(
            redis.Redis(host="127.0.0.1", port=self.port).ping, ignored_exceptions=redis.ConnectionError
        )


if __name__ == "__main__":
    with Postgres() as database, Redis() as broker:
        environment = os.environ | {"DATABASE_URL": database.url(), "REDIS_URL": broker.url()}
        sys.exit(subprocess.call(sys.argv[1:], env=environment))
