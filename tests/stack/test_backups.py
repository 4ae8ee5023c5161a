import sqlite3
from contextlib import closing

import pytest

from tests.stack.site import Site
from tests.stack.test_faults import DECIDED_IDS_QUERY, submit_decisions_during_fault

pytestmark = pytest.mark.stack
SEARCH_PATH = "tweets?q=levee"


def test_a_backup_during_labelling_is_consistent(site, tmp_path):
    path = tmp_path / "during.backup"

    submit_decisions_during_fault(site, lambda: site.run("backup", path), decision_count=300)
    with Site(tmp_path / "restored") as restored:
        restored.run("restore", path)
        decided_ids = restored.run_query(DECIDED_IDS_QUERY)
        assert len(decided_ids) >= 10
        assert decided_ids == site.run_query(DECIDED_IDS_QUERY)[: len(decided_ids)]
        labelled_count = restored.run_query("SELECT count(*) FROM annotator_group WHERE labelled")
        assert restored.run_query("SELECT labelled_count FROM annotator_project") == labelled_count


def test_a_backup_round_trips_from_sqlite_through_postgresql(embedded, scaled, tmp_path):
    embedded.load_sample()
    embedded.run("train", "p")
    embedded.run("detect", "p")
    embedded.run("backup", tmp_path / "first")
    scaled.run("restore", tmp_path / "first")
    assert scaled.export() == embedded.export()
    scaled.run("backup", tmp_path / "second")

    scaled.http.headers = embedded.http.headers
    scaled.start()
    embedded.start()
    for path, body in ((SEARCH_PATH, None), ("runs/1", None), ("classify", {"texts": ["We need tents"]})):
        assert scaled.call_api(path, body) == embedded.call_api(path, body)
    assert len(scaled.call_api(SEARCH_PATH)["tweets"]) > 10
    assert scaled.call_api("tweets", {"tweets": [{"id": "new", "text": "A new tweet"}]})["added"] == 1

    with Site(tmp_path / "again") as restored:
        restored.run("restore", tmp_path / "second")
        assert restored.export() == embedded.export()


def test_no_id_is_reused_after_a_restore(embedded, scaled, tmp_path):
    """The API's feed and place extraction use ids as cursors, so they would skip a tweet with a reused id."""
    embedded.load_sample()
    embedded.run_python(
        "from annotator.services.imports import undo\nfrom annotator.services.operations import scheduler\n"
        "undo.undo_import(project, record := project.imports.get(), user)\n"
        "scheduler.run_job_to_completion(record.job)"
    )
    embedded.run("backup", tmp_path / "first")
    scaled.run("restore", tmp_path / "first")
    scaled.run("backup", tmp_path / "second")
    (tmp_path / "more.csv").write_text("text\nOne more tweet\n")
    with Site(tmp_path / "again") as restored:
        restored.run("restore", tmp_path / "second")
        for site in (scaled, restored):
            site.run("import", "p", tmp_path / "more.csv")
            assert site.run_query("SELECT id FROM annotator_tweet") == [(727,)]


def test_restore_requires_force_to_overwrite_and_rejects_an_invalid_file(embedded, tmp_path):
    embedded.load_sample()
    valid_path, truncated_path, newer_path = tmp_path / "good", tmp_path / "cut", tmp_path / "newer"
    embedded.run("backup", valid_path)
    assert valid_path.stat().st_mode & 0o077 == 0
    truncated_path.write_bytes(valid_path.read_bytes()[:-20_000])
    newer_path.write_bytes(valid_path.read_bytes())
    with closing(sqlite3.connect(newer_path)) as connection, connection:
        connection.execute(
            "INSERT INTO django_migrations (app, name, applied) VALUES ('annotator', '9999', '2099-01-01')"
        )
    (tmp_path / "more.csv").write_text("text\nOne more tweet\n")
    embedded.run("import", "p", tmp_path / "more.csv")

    for arguments, message in (
        (["backup", valid_path], "exists already"),
        (["restore", valid_path], "add --force"),
        (["restore", truncated_path, "--force"], "damaged"),
        (["restore", tmp_path / "more.csv", "--force"], "not an Upwell backup"),
        (["restore", newer_path, "--force"], "newer version"),
    ):
        process = embedded.run(*arguments, check=False)
        assert (process.returncode, len(process.stderr.splitlines())) == (1, 1)
        assert message in process.stderr
    assert embedded.run_query("SELECT count(*) FROM annotator_tweet") == [(727,)]
    embedded.run("restore", valid_path, "--force")
    assert embedded.run_query("SELECT count(*) FROM annotator_tweet") == [(726,)]


def test_an_upgrade_takes_a_backup_first_and_an_older_backup_still_restores(embedded, tmp_path):
    embedded.load_sample()
    embedded.run("migrate", "sessions", "zero")
    expected_export = embedded.export()
    (backup,) = (embedded.directory / "home").glob("before-upgrade-*")
    with closing(sqlite3.connect(backup)) as connection:
        assert not connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'django_session'").fetchall()
    with Site(tmp_path / "restored") as restored:
        restored.run("restore", backup)
        assert restored.export() == expected_export
