"""Checking and applying database migrations."""

from typing import cast

from django.apps import apps
from django.core.management import call_command
from django.db import connections
from django.db.migrations import RunPython
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.state import StateApps

from annotator.services.common.exceptions import ServiceError

# The migrations whose `RunPython` operations create schema objects that no model declares.
_RAW_SCHEMA_MIGRATIONS = ("0002_search", "0003_uncompressed")


def has_pending_migrations(alias: str) -> bool:
    """Return whether database `alias` needs migrating. Raise `ServiceError` if a newer version wrote it."""
    executor = MigrationExecutor(connections[alias])
    loader = executor.loader
    if any(
        migration_key[0] == "annotator" and migration_key not in loader.disk_migrations
        for migration_key in loader.applied_migrations
    ):
        raise ServiceError("This data was written by a newer version of Upwell. Upgrade Upwell to open it.")
    return bool(executor.migration_plan(loader.graph.leaf_nodes()))


def apply_pending_migrations(alias: str) -> None:
    """Bring database `alias` to the current schema."""
    if not connections[alias].introspection.table_names():
        _create_schema(alias)
    elif has_pending_migrations(alias):
        call_command("migrate", database=alias, verbosity=0, interactive=False, skip_checks=True)


def _create_schema(alias: str) -> None:
    """Create the current schema in an empty database and record all migrations as applied, atomically.

    Replaying the migrations gives the same schema, but takes seconds, and longer with every migration.
    """
    executor = MigrationExecutor(connections[alias])
    with connections[alias].schema_editor() as schema_editor:
        for model in apps.get_models():
            if model._meta.managed and not model._meta.proxy:
                schema_editor.create_model(model)
        for name in _RAW_SCHEMA_MIGRATIONS:
            for operation in executor.loader.get_migration("annotator", name).operations:
                assert isinstance(operation, RunPython)
                operation.code(cast(StateApps, apps), schema_editor)
        schema_editor.create_model(executor.recorder.Migration)
        for app_label, name in executor.loader.disk_migrations:
            executor.recorder.record_applied(app_label, name)
