"""Bulk inserts and updates, with the fastest method of each database."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from itertools import batched, chain, groupby
from typing import Any

import orjson
from django.db import DEFAULT_DB_ALIAS, connection, connections, models

from annotator.models.lookups import to_postgres_array
from annotator.services.db.transactions import require_project_transaction

# COPY takes two round trips, so PostgreSQL uses INSERT for up to this many rows.
MAX_ROWS_WITHOUT_COPY = 10
MAX_QUERY_PARAMETERS = 999


def insert_rows(
    model: type[models.Model],
    columns: Sequence[str],
    rows: Iterable[Sequence[Any]],
    using: str = DEFAULT_DB_ALIAS,
    *,
    on_conflict: str = "",
) -> None:
    """Insert `rows`, like `bulk_create` but without the cost of model instances.

    Encode JSON values with `encode_json` and timestamps with `encode_datetime`. `on_conflict` is an ON
    CONFLICT clause.
    """
    connection, rows = connections[using], list(rows)
    target = _format_insert_target(model, columns)
    with connection.cursor() as cursor, connection.wrap_database_errors:
        if connection.vendor == "postgresql" and len(rows) > MAX_ROWS_WITHOUT_COPY and not on_conflict:
            with cursor.copy(f"COPY {target} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
            return
        # Rows are batched because SQLite opens every index and saves the sequence once per statement.
        batches = batched(rows, MAX_QUERY_PARAMETERS // len(columns), strict=False)
        # Django rewrites a statement's placeholders on every call, so equal batches share one call.
        for row_count, equal_batches in groupby(batches, len):
            values = ", ".join([_format_placeholders(columns)] * row_count)
            parameters = [[*chain.from_iterable(batch)] for batch in equal_batches]
            sql = f"INSERT INTO {target} VALUES {values} {on_conflict}"
            if len(parameters) == 1:
                cursor.execute(sql, parameters[0])
            else:
                cursor.executemany(sql, parameters)


def insert_returning_ids(
    model: type[models.Model], columns: Sequence[str], rows: Sequence[Sequence[Any]]
) -> Sequence[int]:
    """Insert `rows` as `insert_rows` does, and return their ids in order."""
    # On SQLite, the ids are consecutive only while no other connection can write.
    require_project_transaction()
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            nextval_sql = "SELECT nextval((SELECT pg_get_serial_sequence(%s, 'id')::regclass))"
            cursor.execute(f"{nextval_sql} FROM generate_series(1, %s)", [model._meta.db_table, len(rows)])
            ids = [id for (id,) in cursor.fetchall()]
            insert_rows(model, ("id", *columns), [(id, *row) for id, row in zip(ids, rows, strict=True)])
            return ids
        insert_rows(model, columns, rows)
        next_id = cursor.execute("SELECT last_insert_rowid() + 1").fetchone()[0]
        return range(next_id - len(rows), next_id)


def update_rows(model: type[models.Model], columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """Update `columns`, like `bulk_update`. Each of `rows` holds their values, then its primary key."""
    table, pk_column = model._meta.db_table, str(model._meta.pk.column)
    quoted_columns = [connection.ops.quote_name(column) for column in columns]
    with connection.cursor() as cursor:
        if connection.vendor != "postgresql":
            assignments = ", ".join(f"{name} = %s" for name in quoted_columns)
            cursor.executemany(f"UPDATE {table} SET {assignments} WHERE {pk_column} = %s", rows)
        elif rows:
            unnest_sql, arrays = _build_unnest(model, (*columns, pk_column), rows)
            assignments = ", ".join(f"{name} = new_rows.{name}" for name in quoted_columns)
            condition = f"{table}.{pk_column} = new_rows.{pk_column}"
            cursor.execute(f"UPDATE {table} SET {assignments} FROM {unnest_sql} WHERE {condition}", arrays)


def upsert_increments(
    model: type[models.Model], columns: Sequence[str], rows: Sequence[Sequence[Any]]
) -> None:
    """Add each row's last value to the stored row keyed by its other values, or insert the row."""
    *key_columns, value_column = columns
    insert_sql = f"INSERT INTO {_format_insert_target(model, columns)}"
    sum_sql = f"{model._meta.db_table}.{value_column} + excluded.{value_column}"
    conflict_sql = f"ON CONFLICT ({', '.join(key_columns)}) DO UPDATE SET {value_column} = {sum_sql}"
    with connection.cursor() as cursor:
        if connection.vendor != "postgresql":
            cursor.executemany(f"{insert_sql} VALUES {_format_placeholders(columns)} {conflict_sql}", rows)
        elif rows:
            unnest_sql, arrays = _build_unnest(model, columns, rows)
            cursor.execute(f"{insert_sql} SELECT * FROM {unnest_sql} {conflict_sql}", arrays)


def _format_insert_target(model: type[models.Model], columns: Sequence[str]) -> str:
    return f"{model._meta.db_table} ({', '.join(map(connection.ops.quote_name, columns))})"


def _format_placeholders(columns: Sequence[str]) -> str:
    return f"({', '.join(['%s'] * len(columns))})"


def _build_unnest(
    model: type[models.Model], columns: Sequence[str], rows: Sequence[Sequence[Any]]
) -> tuple[str, list[Any]]:
    """Return `rows` as the PostgreSQL table expression `new_rows`, and one array parameter per column."""
    fields = {field.column: field for field in model._meta.concrete_fields}
    typed_placeholders = ", ".join(f"%s::{fields[column].cast_db_type(connection)}[]" for column in columns)
    quoted_columns = ", ".join(map(connection.ops.quote_name, columns))
    arrays = [to_postgres_array(values) for values in zip(*rows, strict=True)]
    return f"unnest({typed_placeholders}) AS new_rows ({quoted_columns})", arrays


def encode_json(value: Any) -> str | None:
    return None if value is None else orjson.dumps(value).decode()


def encode_datetime(value: datetime | None) -> str | None:
    """Return `value` in Django's SQLite format. PostgreSQL accepts it too: Django's sessions use UTC."""
    # orjson is three times as fast as `isoformat`. The slice drops its quotes and "+00:00".
    return orjson.dumps(value.astimezone(UTC))[1:-7].decode().replace("T", " ") if value else None
