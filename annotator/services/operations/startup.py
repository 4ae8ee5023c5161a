"""Preparing the data directory and the database at startup."""

import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.db import DEFAULT_DB_ALIAS, connection
from django.utils import timezone

from annotator.formats.temporary_files import create_temporary_directory
from annotator.services.common.exceptions import ServiceError
from annotator.services.operations import backups, locks, migrations, sqlite_files

logger = logging.getLogger(__name__)
# Tune the planner for SSDs, and disable JIT: at a million tweets, compiling takes longer than executing.
_PLANNER_SETTINGS = {"random_page_cost": "1.1", "jit": "off"}


@contextmanager
def lock_data(*, exclusive: bool = False, across_hosts: bool = True) -> Iterator[None]:
    """Hold `locks.acquire_data_lock`, after checking that the database is writable and private."""
    if sqlite_files.is_read_only():
        raise ServiceError(
            f"{sqlite_files.get_database_path()} or its directory is read-only, so only `backup` and "
            "`export` work."
        )
    with locks.acquire_data_lock(exclusive=exclusive, across_hosts=across_hosts):
        sqlite_files.restrict_permissions()
        # No other restore is running, so this directory can only be left over from a power failure.
        shutil.rmtree(backups.get_restore_directory(), ignore_errors=True)
        yield


@contextmanager
def use_database_copy() -> Iterator[None]:
    """Make a migrated temporary copy of the SQLite database the default database. Writes are discarded."""
    original_path, database = sqlite_files.get_database_path(), settings.DATABASES[DEFAULT_DB_ALIAS]
    if not original_path.exists():
        raise ServiceError(f"{original_path} does not exist.")
    with create_temporary_directory() as directory:
        sqlite_files.copy_database(copy_path := directory / original_path.name)
        database["NAME"] = copy_path
        try:
            migrations.apply_pending_migrations(DEFAULT_DB_ALIAS)
            yield
        finally:
            connection.close()
            database["NAME"] = original_path


def prepare_database() -> None:
    """Create or migrate the database if necessary. An existing SQLite database is backed up first."""
    if connection.vendor == "postgresql":
        _configure_planner()
    if not migrations.has_pending_migrations(DEFAULT_DB_ALIAS):
        return
    with locks.acquire_migration_lock():
        if not migrations.has_pending_migrations(DEFAULT_DB_ALIAS):
            return
        if connection.vendor == "sqlite" and "annotator_project" in connection.introspection.table_names():
            backup_path = settings.UPWELL_HOME / f"before-upgrade-{timezone.now():%Y%m%d-%H%M%S}.backup"
            backups.create_backup(backup_path)
            logger.warning("Upgrading the database. It has been backed up to %s", backup_path)
        migrations.apply_pending_migrations(DEFAULT_DB_ALIAS)


def _configure_planner() -> None:
    """Store `_PLANNER_SETTINGS` as this role's defaults in this database, unless the operator has set them.

    They are not connection options, because PgBouncer refuses those.
    """
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT name, current_database() FROM pg_settings "
            "WHERE name = ANY(%s) AND source IN ('default', 'configuration file')",
            [list(_PLANNER_SETTINGS)],
        )
        for name, database_name in cursor.fetchall():
            assignment = f"SET {name} = {_PLANNER_SETTINGS[name]}"
            identifier = '"{}"'.format(database_name.replace('"', '""'))
            # Concurrent ALTER ROLE statements fail instead of waiting.
            with locks.acquire_migration_lock():
                cursor.execute(f"ALTER ROLE SESSION_USER IN DATABASE {identifier} {assignment}")
            cursor.execute(assignment)
