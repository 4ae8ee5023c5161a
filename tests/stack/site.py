"""A complete installation in real processes, driven through its commands and HTTP API."""

import json
import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import httpx2
import psycopg
import yaml

from tests.stack.servers import find_free_port, wait_until

ROOT = Path(__file__).parents[2]
SAMPLE = ROOT / "annotator" / "sample"
COMPOSE = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]


class Site:
    """Runs in embedded mode by default, and as the services of docker-compose.yml given a DATABASE_URL."""

    program = (sys.executable, str(ROOT / "manage.py"))

    def __init__(self, directory, **environment):
        self.directory, self.port = directory, find_free_port()
        directory.mkdir(exist_ok=True)
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("DATABASE_URL", "REDIS_URL", "DJANGO_"))
        }
        defaults = {
            "UPWELL_HOME": str(directory / "home"),
            "UPWELL_LEASE_SECONDS": "4",
            "UPWELL_SECRET_KEY": "",
        }
        self.environment = inherited | defaults | environment
        self.database = environment.get("DATABASE_URL")
        self.processes = []
        self.http = httpx2.Client(base_url=f"http://127.0.0.1:{self.port}", timeout=60, trust_env=False)

    def __enter__(self):
        return self

    def __exit__(self, *exc_info):
        self.stop()
        self.http.close()
        print(self.read_log())

    def run(self, *arguments, check=True):
        command = [*self.program, *map(str, arguments)]
        process = subprocess.run(
            command, env=self.environment, cwd=self.directory, capture_output=True, text=True
        )
        assert process.returncode == 0 or not check, process.stderr
        return process

    def json(self, *arguments):
        return json.loads(self.run(*arguments, "--json").stdout)

    def run_python(self, code, check=True):
        """Run `code` in the Django shell, with `project` and `user` defined."""
        preamble = "project, user = Project.objects.first(), User.objects.first()\n"
        return self.run("shell", "-v0", "-c", preamble + code, check=check)

    def spawn(self, *arguments, **environment):
        with (self.directory / "log").open("a") as log:
            command, merged_environment = [*self.program, *arguments], self.environment | environment
            self.processes.append(
                subprocess.Popen(command, env=merged_environment, cwd=self.directory, stdout=log, stderr=log)
            )
        return self.processes[-1]

    def read_log(self):
        return (self.directory / "log").read_text() if (self.directory / "log").exists() else ""

    def start_service(self, name):
        """Start the compose service `name` on loopback, with its own data directory as on a separate host."""
        substitutions = {"0.0.0.0": "127.0.0.1", "8000": str(self.port)}
        arguments = [substitutions.get(word, word) for word in COMPOSE[name]["command"][1:]]
        return self.spawn(*arguments, UPWELL_HOME=str(self.directory / f"{name}-{len(self.processes)}"))

    def start_web(self):
        self.web = (
            self.start_service("web") if self.database else self.spawn("serve", "--port", str(self.port))
        )
        self.wait_until_healthy(workers=0)

    def start(self):
        if self.database:
            for name in ("scheduler", *["worker"] * COMPOSE["worker"]["deploy"]["replicas"]):
                self.start_service(name)
        self.start_web()
        self.wait_until_healthy(workers=2 if self.database else 1)

    def wait_until_healthy(self, workers):
        def is_healthy():
            health = self.http.get("/health/").json()
            return health["database"] and health["broker"] and health["workers"] >= workers

        wait_until(is_healthy, ignored_exceptions=httpx2.TransportError)

    def stop(self):
        while self.processes:
            self.processes[-1].kill()
            self.processes.pop().wait()

    def load_sample(self):
        """Import the sample as project `p`, and authorize `self.http` with an administrator's API token."""
        self.run("import", "p", SAMPLE / "tweets.csv", "--classes", SAMPLE / "classes.csv")
        process = self.run_python(
            "from annotator.services.accounts import api_tokens\n"
            "user = User.objects.create_user('admin', is_superuser=True)\n"
            "print(api_tokens.create_token(project, user, 'tests', 'administrator'))"
        )
        self.http.headers["Authorization"] = f"Bearer {process.stdout.strip()}"

    def call_api(self, path, body=None):
        response = self.http.request("GET" if body is None else "POST", f"/api/v1/{path}", json=body)
        return response.raise_for_status().json()

    def run_query(self, query):
        sqlite_path = Path(self.environment["UPWELL_HOME"]) / "upwell.sqlite3"
        connection = (
            psycopg.connect(self.database) if self.database else sqlite3.connect(sqlite_path, timeout=30)
        )
        with closing(connection), connection:
            return connection.execute(query).fetchall()

    def wait_for_row(self, query):
        return wait_until(lambda: self.run_query(query))

    def wait_for_run(self, number):
        def get_finished_run():
            run = self.call_api(f"runs/{number}")
            return run["status"] not in ("queued", "running") and run

        run = wait_until(get_finished_run, ignored_exceptions=httpx2.HTTPError)
        assert run["status"] == "done", run["error"]
        return run

    def get_worker_pids(self):
        """Return the process ids of the registered workers. In embedded mode, that is the server's child."""
        return [
            int(name.partition("@")[0]) for (name,) in self.run_query("SELECT name FROM annotator_worker")
        ]

    def kill_workers(self):
        """Send SIGKILL to every worker. The server restarts its own child; compose workers are restarted
        here.
        """
        for pid in self.get_worker_pids():
            os.kill(pid, signal.SIGKILL)
            if self.database:
                self.start_service("worker")

    def export(self):
        self.run("export", "p", "-o", "export.jsonl")
        return (self.directory / "export.jsonl").read_text()
