"""Commands on damaged, busy and read-only data, and commands that are killed."""

import os
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest

from tests.stack.servers import PgBouncer, wait_until
from tests.stack.site import Site

pytestmark = pytest.mark.stack
TEXTS_QUERY = "SELECT text FROM annotator_tweet ORDER BY id"


@pytest.fixture(scope="module")
def template_directory(tmp_path_factory):
    """A site's directory with the one-tweet project `p` in `home`, and its `backup`."""
    with Site(tmp_path_factory.mktemp("template")) as site:
        (site.directory / "tweets.csv").write_text("text\nNo water in Ashby\n")
        site.run("import", "p", "tweets.csv")
        site.run("backup", "backup")
        return site.directory


@pytest.fixture
def small_site(template_directory, tmp_path):
    with Site(shutil.copytree(template_directory, tmp_path / "site")) as site:
        yield site


def start_stream_import(site):
    """Start `import --follow`, and return its process once it has stored a tweet."""
    command = [*site.program, "import", "p", "-", "--follow"]
    process = subprocess.Popen(command, env=site.environment, stdin=subprocess.PIPE, bufsize=0)
    site.processes.append(process)
    process.stdin.write(b'{"text": "Tents needed"}\n')
    wait_until(lambda: len(site.run_query(TEXTS_QUERY)) == 2)
    return process


@pytest.mark.parametrize("table", ["sqlite_schema", "annotator_tweet"])
def test_health_detects_a_zeroed_page_and_restore_replaces_the_database(small_site, table):
    home = small_site.directory / "home"
    ((page_size,),) = small_site.run_query("PRAGMA page_size")
    ((page,),) = small_site.run_query(f"SELECT rootpage FROM sqlite_schema WHERE name = '{table}'") or [(1,)]
    with (home / "upwell.sqlite3").open("r+b") as file:
        file.seek((page - 1) * page_size)
        file.write(bytes(page_size))
    damaged_bytes = (home / "upwell.sqlite3").read_bytes()

    for arguments in (["health"], ["restore", "backup"]):
        process = small_site.run(*arguments, check=False)
        assert (process.returncode, "The database is damaged" in process.stderr) == (1, True)
    small_site.run("restore", "backup", "--force")

    assert small_site.run_query(TEXTS_QUERY) == [("No water in Ashby",)]
    assert [path.read_bytes() for path in home.glob("damaged-*.sqlite3")] == [damaged_bytes]
    assert (home / "upwell.sqlite3").stat().st_mode & 0o077 == 0


def test_a_stream_import_makes_the_database_private_and_blocks_a_restore(small_site):
    (small_site.directory / "home/upwell.sqlite3").chmod(0o644)

    with start_stream_import(small_site):
        assert "import --follow" in small_site.run("restore", "backup", "--force", check=False).stderr
        modes = [path.stat().st_mode & 0o777 for path in small_site.directory.glob("home/upwell.sqlite3*")]

    assert modes == [0o600] * 3
    assert len(small_site.run_query(TEXTS_QUERY)) == 2


@pytest.mark.parametrize("has_writer", [False, True])
def test_backup_and_export_read_a_read_only_data_directory(small_site, has_writer):
    home = small_site.directory / "home"
    (home / "secret").unlink()
    if os.geteuid() == 0:
        # Without this capability, file permissions apply to root too.
        small_site.program = ("setpriv", "--bounding-set=-dac_override", "--inh-caps=-all", *Site.program)
    with closing(sqlite3.connect(home / "upwell.sqlite3", autocommit=True)) as writer:
        writer.execute("UPDATE annotator_tweet SET text = 'The latest text'")
        if not has_writer:
            writer.close()
        for path in (home, *home.iterdir()):
            path.chmod(0o500)

        assert "The latest text" in small_site.export()
        small_site.run("backup", "copy")
        assert "read-only" in small_site.run("import", "p", "tweets.csv", check=False).stderr

    with closing(sqlite3.connect(small_site.directory / "copy")) as backup:
        assert backup.execute(TEXTS_QUERY).fetchall() == [("The latest text",)]


def test_a_killed_restore_leaves_no_copy_of_the_backup(small_site):
    def find_copies():
        return list(small_site.directory.glob("home/**/backup"))

    # The write lock stops the restore after it has copied the backup.
    with closing(sqlite3.connect(small_site.directory / "home/upwell.sqlite3", autocommit=True)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        process = small_site.spawn("restore", "backup", "--force")
        wait_until(find_copies)
        process.kill()

    wait_until(lambda: not find_copies())


def test_commands_work_through_pgbouncer(postgres, template_directory, tmp_path):
    with (
        PgBouncer(postgres) as pooler,
        Site(tmp_path / "first", DATABASE_URL=pooler.create_database()) as site,
        Site(tmp_path / "second", DATABASE_URL=site.database) as other_host,
    ):
        assert [process.wait() for process in (site.spawn("health"), other_host.spawn("health"))] == [0, 0]
        site.run("restore", template_directory / "backup")
        with start_stream_import(site):
            process = other_host.run("restore", template_directory / "backup", "--force", check=False)
            assert "import --follow" in process.stderr

        site.run("backup", "backup")
        site.run("restore", "backup", "--force")
        assert "Tents needed" in site.export()
        assert site.run_query("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'") == [(0,)]
        ((role_settings,),) = site.run_query(
            "SELECT setconfig FROM pg_db_role_setting JOIN pg_database ON oid = setdatabase "
            "WHERE datname = current_database()"
        )
        assert sorted(role_settings) == ["jit=off", "random_page_cost=1.1"]
