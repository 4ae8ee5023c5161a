"""Locks between processes: one server a data directory, one migration at a time, and an exclusive restore."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Any

from django.conf import settings
from django.db import DEFAULT_DB_ALIAS, connection
from filelock import FileLock, ReadWriteLock, Timeout

from annotator.services.common.exceptions import ServiceError

_MIGRATION_LOCK_ID = int.from_bytes(b"upwell")
_DATA_LOCK_ID = _MIGRATION_LOCK_ID + 1
# Long enough for the child worker of a stopped server to exit.
_DATA_LOCK_TIMEOUT_SECONDS = 2


@contextmanager
def acquire_server_lock() -> Iterator[None]:
    """Hold the data directory's server lock. Raise `ServiceError` if another server holds it."""
    try:
        lock = FileLock(settings.UPWELL_HOME / "serve.lock").acquire(blocking=False)
    except Timeout:
        raise ServiceError(
            f"Another Upwell is already serving {settings.UPWELL_HOME}. Stop it first."
        ) from None
    with lock:
        yield


@contextmanager
def acquire_migration_lock() -> Iterator[None]:
    """Serialize migrations among processes that start concurrently, on different hosts with PostgreSQL."""
    with (
        FileLock(settings.UPWELL_HOME / "migrate.lock")
        if connection.vendor == "sqlite"
        else _acquire_advisory_lock("pg_advisory_xact_lock", _MIGRATION_LOCK_ID)
    ):
        yield


@contextmanager
def acquire_data_lock(*, exclusive: bool, across_hosts: bool) -> Iterator[None]:
    """Hold the lock that commands share and a restore holds exclusively. Raise `ServiceError` on conflict.

    It covers the data directory. With `across_hosts` it also covers a PostgreSQL database, at the cost of one
    connection.
    """
    conflict_error = ServiceError(
        "Upwell is still running on this data. Stop its servers, workers and commands, such as "
        "`import --follow`, before restoring."
        if exclusive
        else "A restore is running. Try again when it has finished."
    )
    with ExitStack() as exit_stack:
        if os.access(settings.UPWELL_HOME, os.W_OK):
            lock = ReadWriteLock(
                settings.UPWELL_HOME / "data.lock", _DATA_LOCK_TIMEOUT_SECONDS, is_singleton=False
            )
            exit_stack.callback(lock.close)
            try:
                exit_stack.enter_context(lock.write_lock() if exclusive else lock.read_lock())
            except Timeout:
                raise conflict_error from None
        if across_hosts and connection.vendor == "postgresql":
            function_name = "pg_try_advisory_xact_lock" if exclusive else "pg_try_advisory_xact_lock_shared"
            if not exit_stack.enter_context(_acquire_advisory_lock(function_name, _DATA_LOCK_ID)):
                raise conflict_error
        yield


@contextmanager
def _acquire_advisory_lock(function_name: str, lock_id: int) -> Iterator[Any]:
    """Call a lock function in a transaction of a separate connection, and yield its result.

    A session-level lock would not do: under PgBouncer's transaction pooling, clients share their sessions.
    """
    import psycopg

    database: dict[str, Any] = settings.DATABASES[DEFAULT_DB_ALIAS]
    parameters = {name.lower(): database[name] or None for name in ("HOST", "PORT", "USER", "PASSWORD")}
    with ExitStack() as exit_stack:
        try:
            lock_connection = psycopg.connect(dbname=database["NAME"], **parameters | database["OPTIONS"])
            exit_stack.enter_context(closing(lock_connection))
            ((result,),) = lock_connection.execute(f"SELECT {function_name}(%s)", [lock_id])
        except psycopg.Error as error:
            raise ServiceError(str(error)) from error
        yield result
