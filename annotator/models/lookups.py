"""The `__among` lookup: like `__in`, but it binds all values as one SQL parameter."""

from collections.abc import Sequence
from typing import Any

import orjson
from django.db import models


def to_postgres_array(values: Sequence[Any]) -> str | list[Any]:
    """Return `values` as a PostgreSQL array parameter. Integers are formatted here: psycopg is slower."""
    return f"{{{orjson.dumps(values)[1:-1].decode()}}}" if set(map(type, values)) == {int} else list(values)


def pack_values(values: Sequence[Any], vendor: str) -> str | list[Any]:
    """Return `values` as the SQL parameter of `__among` for the database `vendor`."""
    return to_postgres_array(values) if vendor == "postgresql" else orjson.dumps(values).decode()


@models.Field.register_lookup
@models.ForeignObject.register_lookup
class Among(models.Lookup):
    lookup_name = "among"
    prepare_rhs = False

    def __init__(self, lhs: Any, rhs: Any) -> None:
        super().__init__(lhs, tuple(rhs.tolist() if hasattr(rhs, "tolist") else rhs))

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, tuple[Any, ...]]:
        column, params = self.process_lhs(compiler, connection)
        test = "= ANY(%s)" if connection.vendor == "postgresql" else "IN (SELECT value FROM json_each(%s))"
        return f"{column} {test}", (*params, pack_values(self.rhs, connection.vendor))
