"""Run parameterised SQL on SQLite and PostgreSQL, for the `*_queries` modules.

Those modules serve the paths that `make bench-peers` measures, where the ORM takes several times longer to
build a query than the database takes to run it. All other code uses the ORM.

Statements take named parameters. `column = ANY(%(ids)s)`, with `ids=pack_ids(...)`, is the `__among` lookup.
"""

import json
import re
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from functools import cache, lru_cache
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connection, models

from annotator.models.lookups import pack_values


def fetch_rows(statement: str, /, **params: Any) -> list[Any]:
    """Return the rows of a SELECT unconverted: JSON is text, and a boolean may be an integer."""
    with connection.cursor() as cursor:
        cursor.execute(_translate_statement(statement, connection.vendor), params)
        return cursor.fetchall()


def execute_statement(statement: str, /, **params: Any) -> None:
    """Run a statement whose result is not needed. A DELETE does not cascade."""
    with connection.cursor() as cursor:
        cursor.execute(_translate_statement(statement, connection.vendor), params)


def fetch_instances[M: models.Model](model: type[M], clauses: str, /, **params: Any) -> list[M]:
    """Return the instances of `model` selected by `clauses`, the SQL that follows `FROM <table>`."""
    rows = fetch_rows(f"SELECT {format_columns(model)} FROM {model._meta.db_table} {clauses}", **params)
    return [build_instance(model, row) for row in rows]


@cache
def format_columns(model: type[models.Model]) -> str:
    """Return the select list that `build_instance` expects for `model`."""
    return ", ".join(f'{model._meta.db_table}."{field.column}"' for field in model._meta.concrete_fields)


def build_instance[M: models.Model](model: type[M], row: Iterable[Any]) -> M:
    """Return an instance of `model` from a row of the columns in `format_columns(model)`."""
    field_names, decoders = _get_field_decoders(model)
    values = list(row)
    for index, decode in decoders:
        if values[index] is not None:
            values[index] = decode(values[index])
    return model.from_db(DEFAULT_DB_ALIAS, field_names, values)


def pack_ids(ids: Iterable[int]) -> str | list[Any]:
    """Return `ids`, which may be NumPy integers, as the parameter of `= ANY(...)`."""
    return pack_values(list(map(int, ids)), connection.vendor)


def decode_datetime(value: datetime) -> datetime:
    """Return a fetched timestamp as an aware datetime. Both databases return UTC, but SQLite's is naive."""
    return value.replace(tzinfo=UTC)


@cache
def _get_field_decoders(
    model: type[models.Model],
) -> tuple[list[str], list[tuple[int, Callable[[Any], Any]]]]:
    """Return the attribute names of the columns, and (index, decoder) for each column that needs one."""
    fields = model._meta.concrete_fields
    decoders_by_type: dict[str, Callable[[Any], Any]] = {
        "BooleanField": bool,
        "DateTimeField": decode_datetime,
        "JSONField": json.loads,
    }
    decoders = [decoders_by_type.get(field.get_internal_type()) for field in fields]
    return [field.attname for field in fields], [(i, decode) for i, decode in enumerate(decoders) if decode]


@lru_cache(maxsize=512)
def _translate_statement(statement: str, vendor: str) -> str:
    """Return `statement` in the dialect of `vendor`. SQLite has no arrays, so it reads a JSON list."""
    if vendor == "postgresql":
        return statement
    return re.sub(r"= ANY\((%\(\w+\)s)\)", r"IN (SELECT value FROM json_each(\1))", statement)
