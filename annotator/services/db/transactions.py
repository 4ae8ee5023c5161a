"""Transactions that serialise the writes to each project."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar

from django.db import connection, transaction

from annotator.models.projects import Project
from annotator.services.common.exceptions import ServiceError
from annotator.services.db import project_queries, sql

# SQLite's busy handler backs off and is not fair, so the threads of a process queue on this lock first.
_sqlite_write_lock = threading.RLock()
# The instances that the enclosing `project_transaction` blocks have locked and refreshed.
_locked_projects: ContextVar[tuple[Project, ...]] = ContextVar("locked_projects", default=())


@contextmanager
def project_transaction(project: Project, *, group_id: int | None = None) -> Iterator[None]:
    """Open a transaction that holds the project's lock, and refresh `project`. It is re-entrant.

    Keep slow computation outside it. SQLite allows only one writer, and PostgreSQL is given the same
    serialisation within a project, with one exception: transactions that pass `group_id` run concurrently
    until they call `increment_revision` or `lock_project_row`. Until then they may write only that group's
    rows.
    """
    locked_projects = _locked_projects.get()
    # Compared by identity, because another instance of the same project still has to be refreshed.
    if any(project is locked_project for locked_project in locked_projects):
        yield
        return
    # A thread in a transaction already holds SQLite's lock, and would deadlock behind one that waits for it.
    needs_process_lock = connection.vendor == "sqlite" and not connection.in_atomic_block
    with _sqlite_write_lock if needs_process_lock else nullcontext(), transaction.atomic():
        _acquire_advisory_locks(project, group_id)
        _refresh_project(project, for_update=connection.vendor == "postgresql" and not group_id)
        token = _locked_projects.set((*locked_projects, project))
        try:
            yield
        finally:
            _locked_projects.reset(token)


def require_project_transaction(project_id: int | None = None) -> None:
    """Raise unless the caller is inside `project_transaction`, of `project_id` if one is given."""
    if not any(project_id in (None, project.id) for project in _locked_projects.get()):
        raise transaction.TransactionManagementError("This function must run inside project_transaction().")


def _refresh_project(project: Project, *, for_update: bool) -> None:
    if not (stored_project := project_queries.select_project(project.id, for_update=for_update)):
        raise ServiceError("This project has been deleted.")
    # Changing the foreign key discards the cached `live_model`, which may be stale even if its id is not.
    project.live_model_id = None
    for field in Project._meta.concrete_fields:
        setattr(project, field.attname, getattr(stored_project, field.attname))


def _acquire_advisory_locks(project: Project, group_id: int | None) -> None:
    if connection.vendor == "postgresql":
        # A project's lock key is its negated id, and a group's is its id.
        lock_calls = "pg_advisory_xact_lock_shared(%s), " * bool(group_id) + "pg_advisory_xact_lock(%s)"
        with connection.cursor() as cursor:
            cursor.execute(f"SELECT {lock_calls}", [-project.id, group_id] if group_id else [-project.id])


def lock_project_row(project: Project) -> None:
    """Lock the project's row until commit, which serialises the transactions that passed `group_id`."""
    if connection.vendor == "postgresql":
        sql.execute_statement(
            "SELECT 1 FROM annotator_project WHERE id = %(id)s FOR NO KEY UPDATE", id=project.id
        )


def increment_revision(project: Project, **counters: int) -> None:
    """Increment the project's revision, which makes reconciliation due, and add `counters` to its fields."""
    counters["revision"] = 1
    columns = {field.name: field.column for field in Project._meta.concrete_fields}
    assignments = ", ".join(f"{columns[name]} = {columns[name]} + %s" for name in counters)
    with connection.cursor() as cursor:
        cursor.execute(
            f"UPDATE {Project._meta.db_table} SET {assignments} WHERE id = %s",
            [*counters.values(), project.id],
        )
    for name, increment in counters.items():
        setattr(project, name, getattr(project, name) + increment)
