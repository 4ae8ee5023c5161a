import signal
import subprocess
import sys

from annotator.formats.temporary_files import create_temporary_directory
from tests.stack.servers import wait_until

KILLED_WRITER_SCRIPT = """
import os, pathlib, signal, sys
from annotator.formats.temporary_files import create_temporary_directory
with create_temporary_directory(pathlib.Path(sys.argv[1])) as directory:
    (directory / "tweets").write_text("Call 555 0100")
    os.killpg(0, signal.SIGKILL)
"""


def test_the_directory_is_private_and_is_deleted_on_exit(tmp_path):
    with create_temporary_directory(tmp_path) as directory:
        assert directory.stat().st_mode & 0o077 == 0
    assert not any(tmp_path.iterdir())


def test_the_directory_is_deleted_after_the_process_group_is_killed(tmp_path):
    process = subprocess.run([sys.executable, "-c", KILLED_WRITER_SCRIPT, tmp_path], process_group=0)

    assert process.returncode == -signal.SIGKILL
    wait_until(lambda: not any(tmp_path.iterdir()))
