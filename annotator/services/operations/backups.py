"""Create and restore backups. A backup is a SQLite file, whether the database is SQLite or PostgreSQL."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from django.apps import apps
from django.conf import settings
from django.contrib.auth.models import User
from django.db import DEFAULT_DB_ALIAS, DatabaseError, connection, connections, models, transaction

from annotator.formats.temporary_files import create_temporary_directory
from annotator.models.jobs import Job, Worker
from annotator.models.projects import Project
from annotator.services.common.exceptions import ServiceError
from annotator.services.db.bulk import encode_json, insert_rows
from annotator.services.indexes import full_text
from annotator.services.jobs import workers
from annotator.services.operations import migrations, sqlite_files

_BACKUP_ALIAS = "backup"
# Rows that hold a model or embeddings are large, so they are copied in smaller batches.
_COPY_BATCH_SIZE, _BLOB_BATCH_SIZE = 2000, 16


def create_backup(path: Path, *, overwrite: bool = False) -> None:
    """Write a consistent snapshot of the database to `path`, without blocking writers."""
    if (path.exists() and not path.is_file()) or not path.parent.is_dir():
        raise ServiceError(f"{path} is not a place for a file: it is a folder or a device, or has no folder.")
    if path.exists() and not overwrite:
        raise ServiceError(f"{path} exists already. Choose another name, or replace it with --force.")
    if path.resolve() == settings.DATABASES[DEFAULT_DB_ALIAS]["NAME"]:
        raise ServiceError(f"{path} is the database itself.")
    with create_temporary_directory(path.parent) as temporary_directory:
        temporary_path = temporary_directory / "backup"
        temporary_path.touch(mode=0o600)
        if connection.vendor == "sqlite":
            with connection.cursor() as cursor:
                cursor.execute("VACUUM INTO %s", [str(temporary_path)])
        else:
            with (
                _attach_backup_database(temporary_path),
                transaction.atomic(),
                transaction.atomic(_BACKUP_ALIAS),
                connection.cursor() as cursor,
            ):
                cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
                _copy_tables(DEFAULT_DB_ALIAS, _BACKUP_ALIAS)
        temporary_path.replace(path)


def get_restore_directory() -> Path:
    """Return the directory that holds a copy of the backup during a restore."""
    return Path(settings.UPWELL_HOME, ".restore")


def restore_backup(path: Path, *, overwrite: bool = False) -> None:
    """Replace all data with the backup at `path`, atomically. A copy of an older backup is migrated first."""
    if not overwrite and (Project.objects.exists() or User.objects.exists()):
        raise ServiceError(
            "There are projects or users here already. Restoring replaces them all: add --force."
        )
    if workers.get_live_workers().exists():
        raise ServiceError("A worker is still running. Stop Upwell's servers and workers before restoring.")
    with _attach_backup_copy(path):
        _load_attached_backup()


def replace_damaged_database(path: Path) -> Path:
    """Restore the backup at `path` into a new SQLite database, and return the damaged one's new path."""
    with _attach_backup_copy(path):
        quarantine_path = sqlite_files.quarantine_database()
        sqlite_files.restrict_permissions()
        migrations.apply_pending_migrations(DEFAULT_DB_ALIAS)
        _load_attached_backup()
    return quarantine_path


@contextmanager
def _attach_backup_copy(path: Path) -> Iterator[None]:
    """Attach a validated temporary copy of the backup at `path`, which migrations may modify."""
    get_restore_directory().mkdir(exist_ok=True)
    with create_temporary_directory(get_restore_directory()) as temporary_directory:
        copy_path = Path(shutil.copyfile(path, temporary_directory / "backup"))
        _validate_backup(copy_path, path)
        with _attach_backup_database(copy_path):
            yield


def _load_attached_backup() -> None:
    tables = {model._meta.db_table for model in apps.get_models(include_auto_created=True)}
    tables -= {"django_content_type", "auth_permission"}
    with transaction.atomic(), connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute(f"TRUNCATE {', '.join(sorted(tables))} CASCADE")
        else:
            for table in sorted(tables):
                cursor.execute(f"DELETE FROM {table}")
        _copy_tables(_BACKUP_ALIAS, DEFAULT_DB_ALIAS)
        full_text.rebuild_index()
        Job.objects.filter(status=Job.Status.RUNNING).update(status=Job.Status.QUEUED, sent_at=None)


def _validate_backup(copy_path: Path, original_path: Path) -> None:
    try:
        with closing(sqlite3.connect(copy_path)) as backup_connection:
            is_upwell_database = backup_connection.execute(
                "SELECT 1 FROM django_migrations WHERE app = 'annotator'"
            ).fetchone()
            is_intact = backup_connection.execute("PRAGMA quick_check").fetchone() == ("ok",)
    except sqlite3.DatabaseError:
        is_upwell_database = is_intact = False
    if not (is_upwell_database and is_intact):
        raise ServiceError(f"{original_path} is not an Upwell backup, or it is damaged. Nothing was changed.")


@contextmanager
def _attach_backup_database(path: Path) -> Iterator[None]:
    """Point the database `_BACKUP_ALIAS` at the SQLite file `path`, and migrate it."""
    settings.DATABASES[_BACKUP_ALIAS]["NAME"] = path
    # A system check may have connected to the in-memory placeholder.
    connections[_BACKUP_ALIAS].close()
    try:
        try:
            migrations.apply_pending_migrations(_BACKUP_ALIAS)
        except DatabaseError as error:
            raise ServiceError(f"The backup cannot be brought up to date: {error}") from error
        yield
    finally:
        connections[_BACKUP_ALIAS].close()
        settings.DATABASES[_BACKUP_ALIAS]["NAME"] = ":memory:"


def _get_backup_models() -> list[type[models.Model]]:
    app_models = apps.get_app_config("annotator").get_models(include_auto_created=True)
    return [User, *(model for model in app_models if model is not Worker and model._meta.managed)]


def _copy_tables(source_alias: str, target_alias: str) -> None:
    """Copy all rows and id sequences from the database `source_alias` to `target_alias`."""
    # Tables are copied in any order, so foreign key checks must be deferred until commit.
    if transaction.get_autocommit(target_alias):
        raise transaction.TransactionManagementError(
            f"The database {target_alias!r} must be in a transaction."
        )
    for model in _get_backup_models():
        fields = model._meta.concrete_fields
        column_names = [str(field.column) for field in fields]
        batch_size = (
            _BLOB_BATCH_SIZE if any(field.name in ("data", "codes") for field in fields) else _COPY_BATCH_SIZE
        )
        rows: models.QuerySet[Any, tuple[Any, ...]] = (
            models.QuerySet(model, using=source_alias)
            .order_by("pk")
            .values_list(*(field.attname for field in fields))
        )
        for batch in _paginate_rows(rows, fields.index(model._meta.pk), batch_size):
            columns = [
                _adapt_column_values(field, values, target_alias)
                for field, values in zip(fields, zip(*batch, strict=True), strict=True)
            ]
            insert_rows(model, column_names, zip(*columns, strict=True), using=target_alias)
        if isinstance(model._meta.pk, models.AutoField):
            table = model._meta.db_table
            last_id = max(_get_sequence_value(alias, table) for alias in (source_alias, target_alias))
            _set_sequence_value(target_alias, table, last_id)


def _paginate_rows(
    rows: models.QuerySet[Any, tuple[Any, ...]], pk_index: int, batch_size: int
) -> Iterator[list[tuple[Any, ...]]]:
    """Yield batches of `rows`, which are ordered by the primary key at `pk_index`, by keyset pagination."""
    batch = list(rows[:batch_size])
    while batch:
        yield batch
        batch = list(rows.filter(pk__gt=batch[-1][pk_index])[:batch_size])


def _get_sequence_value(alias: str, table: str) -> int:
    """Return the highest id ever assigned in `table`.

    A deleted row's id must not be reused: bookmarks and references from other projects may hold it.
    """
    with connections[alias].cursor() as cursor:
        if connections[alias].vendor == "sqlite":
            cursor.execute("SELECT max(seq) FROM sqlite_sequence WHERE name = %s", [table])
        else:
            cursor.execute("SELECT pg_sequence_last_value(pg_get_serial_sequence(%s, 'id'))", [table])
        return cursor.fetchone()[0] or 0


def _set_sequence_value(alias: str, table: str, value: int) -> None:
    with connections[alias].cursor() as cursor:
        if connections[alias].vendor == "sqlite":
            cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [table])
            cursor.execute("INSERT INTO sqlite_sequence (name, seq) VALUES (%s, %s)", [table, value])
        elif value:
            cursor.execute("SELECT setval(pg_get_serial_sequence(%s, 'id'), %s)", [table, value])


def _adapt_column_values(field: models.Field[Any, Any], values: tuple[Any, ...], target_alias: str) -> Any:
    if isinstance(field, models.JSONField):
        return map(encode_json, values)
    if isinstance(field, models.DateField):
        return [field.get_db_prep_value(value, connections[target_alias]) for value in values]
    return values
