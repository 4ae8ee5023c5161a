"""Removing deleted content from the database files."""

from django.db import connection

from annotator.services.indexes import full_text
from annotator.services.jobs import runner


@runner.define_job("erasure.scrub", "Erasing what was deleted", priority=7, hidden=True)
def purge_deleted_data(step: runner.JobStep) -> None:
    purge_database_files()
    step.finish_job()


def purge_database_files() -> None:
    """Remove deleted content from SQLite's full-text index and write-ahead log, which otherwise retain it."""
    full_text.purge_deleted_terms()
    if connection.vendor == "sqlite" and not connection.in_atomic_block:
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
