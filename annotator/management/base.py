"""The base class of all commands: database preparation, one-line errors, progress and JSON output."""

import json
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.db import DatabaseError, InterfaceError, connection

from annotator.formats.rows import FormatError
from annotator.models.jobs import Job
from annotator.models.projects import Project
from annotator.services.common.exceptions import ServiceError
from annotator.services.operations import sqlite_files, startup


class Error(CommandError):
    """A command failure. Django prints the class name before the message."""


class _OneLineErrorParser(CommandParser):
    def print_usage(self, file: Any = None) -> None:
        """Print nothing, so that an argument error is one line. `--help` does not call this method."""


class UpwellCommand(BaseCommand):
    # Whether the command can run on a copy of a read-only SQLite database.
    supports_read_only_data = False
    # Whether it blocks a restore on another host. Services do not, because each would hold a transaction open
    # indefinitely; a restore detects workers by their heartbeats.
    locks_across_hosts = True
    requires_system_checks: list[str] = []
    suppressed_base_arguments = {
        "--version",
        "--verbosity",
        "--settings",
        "--pythonpath",
        "--traceback",
        "--no-color",
        "--force-color",
    }

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        # Django has no hook for the parser class, so its parser's arguments are inherited through `parents`.
        parser = super().create_parser(prog_name, subcommand, **kwargs)
        return _OneLineErrorParser(
            prog=parser.prog,
            description=parser.description,
            formatter_class=parser.formatter_class,
            called_from_command_line=parser.called_from_command_line,
            parents=[parser],
            add_help=False,
        )

    @contextmanager
    def open_database(self) -> Iterator[None]:
        """Prepare the database, and block restores until the block exits."""
        if self.supports_read_only_data and sqlite_files.is_read_only():
            self.write_progress("The data is read-only, so this reads a temporary copy and logs nothing.")
            with startup.use_database_copy():
                yield
        else:
            with startup.lock_data(across_hosts=self.locks_across_hosts):
                startup.prepare_database()
                yield

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            with self.open_database():
                return super().execute(*args, **options)
        except (ServiceError, FormatError, OSError, DatabaseError, InterfaceError) as error:
            # Of SQLite's errors, only those for a corrupt file have no more specific class.
            is_damage = type(error) is DatabaseError and connection.vendor == "sqlite"
            message = sqlite_files.DAMAGE_MESSAGE.format(error) if is_damage else str(error)
            raise Error(" ".join(message.split())) from error
        except KeyboardInterrupt:
            sys.exit(130)

    def write_progress(self, line: str) -> None:
        """Write `line` to stderr, so that it does not mix with piped output."""
        self.stderr.write(line, style_func=str)

    def write_result(self, as_json: bool, result: dict[str, Any], text: str) -> None:
        self.stdout.write(json.dumps(result) if as_json else text)

    @contextmanager
    def report_progress(self, project: Project) -> Iterator[None]:
        """Write the progress of the running jobs of `project`, whichever process runs them."""
        stop_event = threading.Event()

        def poll_jobs() -> None:
            last_lines: dict[int, str] = {}
            while not stop_event.wait(1):
                with suppress(DatabaseError):
                    for job in project.jobs.filter(status=Job.Status.RUNNING, hidden=False):
                        progress = f"{job.done:,} of {job.total:,}" if job.total else ""
                        line = ": ".join(filter(None, (job.title, job.message, progress)))
                        if last_lines.get(job.id) != line:
                            last_lines[job.id] = line
                            self.write_progress(line)
            connection.close()

        threading.Thread(target=poll_jobs, daemon=True).start()
        try:
            yield
        finally:
            stop_event.set()
