"""A new database gets the schema that replaying all migrations would give it."""

import pytest

from tests.stack.site import Site

pytestmark = pytest.mark.stack

PRINT_SCHEMA = """
from django.db import connection

with connection.cursor() as cursor:
    introspection = connection.introspection
    # Django's migrations and models disagree on the id width of these tables, which Upwell does not use.
    unused_tables = {"auth_group_permissions", "auth_user_groups", "auth_user_user_permissions"}
    for table in set(introspection.table_names(cursor)) - unused_tables:
        for column in introspection.get_table_description(cursor, table):
            print(table, column.name, column.type_code, column.null_ok, column.default)
        # Generated constraint names depend on the history of the table.
        for constraint in introspection.get_constraints(cursor, table).values():
            print(table, sorted(constraint.items()))
    cursor.execute("SELECT app, name FROM django_migrations")
    print(*cursor.fetchall(), sep="\\n")
    if connection.vendor == "postgresql":
        cursor.execute("SELECT attrelid::regclass, attname FROM pg_attribute WHERE attstorage = 'e'")
        print(*cursor.fetchall(), sep="\\n")
"""


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_a_new_database_has_the_schema_of_the_migrations(database, postgres, tmp_path):
    def describe_schema(command):
        environment = {"DATABASE_URL": postgres.create_database()} if database == "postgresql" else {}
        with Site(tmp_path / command, **environment) as site:
            site.run(command)
            return sorted(site.run("shell", "-v0", "-c", PRINT_SCHEMA).stdout.splitlines())

    created_schema = describe_schema("health")
    assert "('annotator', '0001_initial')" in created_schema
    assert created_schema == describe_schema("migrate")
