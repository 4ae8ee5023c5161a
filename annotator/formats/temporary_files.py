"""Temporary directories for tweets, which are deleted even if this process is killed."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

# The parent holds the write end of stdin, which the operating system closes however the parent exits.
_WATCHDOG_SCRIPT = "import shutil, sys; sys.stdin.read(); shutil.rmtree(sys.argv[1], ignore_errors=True)"


@contextmanager
def create_temporary_directory(parent_directory: Path | None = None) -> Iterator[Path]:
    """Yield a new directory that only this user can read, by default in the system's temporary directory.

    A watchdog process deletes it if this process cannot, as after SIGKILL.
    """
    with (
        TemporaryDirectory(dir=parent_directory, prefix=".upwell-") as directory,
        subprocess.Popen(
            [sys.executable, "-I", "-S", "-c", _WATCHDOG_SCRIPT, directory],
            stdin=subprocess.PIPE,
            start_new_session=True,
        ) as watchdog,
    ):
        try:
            yield Path(directory)
        finally:
            watchdog.kill()
