"""The files of a SQLite database: permissions, damage, and snapshots. On PostgreSQL there are none."""

import os
import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from django.conf import settings
from django.db import DEFAULT_DB_ALIAS, DatabaseError, connection
from django.utils import timezone

# The database, its write-ahead log, and the log's shared-memory index.
_FILE_SUFFIXES = ("", "-wal", "-shm")
DAMAGE_MESSAGE = "The database is damaged ({}). Replace it with `upwell restore BACKUP --force`."


def get_database_path() -> Path:
    return Path(str(settings.DATABASES[DEFAULT_DB_ALIAS]["NAME"]))


def _get_existing_files() -> dict[str, Path]:
    """Return the database's existing files by suffix."""
    paths = {suffix: Path(f"{get_database_path()}{suffix}") for suffix in _FILE_SUFFIXES}
    return {suffix: path for suffix, path in paths.items() if path.exists()}


def is_read_only() -> bool:
    """Return whether the database is a SQLite file that this process cannot write."""
    if connection.vendor != "sqlite":
        return False
    paths = [get_database_path().parent, *_get_existing_files().values()]
    return any(not os.access(path, os.W_OK) and path.exists() for path in paths)


def restrict_permissions() -> None:
    """Create the database file if it is missing, and make its files readable only by their owner.

    SQLite gives the files that it creates later the permissions of the database file.
    """
    if connection.vendor != "sqlite":
        return
    if not get_database_path().exists():
        get_database_path().touch(mode=0o600)
    for path in _get_existing_files().values():
        # Another process may delete the log, and another user's files are theirs to restrict.
        with suppress(FileNotFoundError, PermissionError):
            path.chmod(0o600)


def find_damage(*, check_indexes: bool = False) -> str:
    """Read every page of the database, and return a description of the first fault, or "" if it has none."""
    if connection.vendor != "sqlite":
        return ""
    try:
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA integrity_check(1)" if check_indexes else "PRAGMA quick_check(1)")
            result: str = cursor.fetchone()[0]
    except DatabaseError as error:
        return str(error)
    return "" if result == "ok" else result.splitlines()[-1]


def quarantine_database() -> Path:
    """Rename the database's files, so that the next connection creates a new one. Return the new path."""
    connection.close()
    target_path = get_database_path().with_name(f"damaged-{timezone.now():%Y%m%d-%H%M%S}.sqlite3")
    # The log is renamed first, because SQLite could apply a leftover one to the new database.
    for suffix, path in reversed(_get_existing_files().items()):
        path.rename(f"{target_path}{suffix}")
    return target_path


def copy_database(target_path: Path) -> None:
    """Write a consistent copy of the database to `target_path`, without writing to its directory."""
    files = _get_existing_files()
    if "-shm" in files:
        source_uri = f"{get_database_path().resolve().as_uri()}?mode=ro"
        with (
            closing(sqlite3.connect(source_uri, uri=True)) as source,
            closing(sqlite3.connect(target_path)) as target,
        ):
            source.backup(target)
    else:
        # SQLite cannot open the database without creating the index. Its absence means that none has it open.
        for suffix, path in files.items():
            shutil.copyfile(path, f"{target_path}{suffix}")
