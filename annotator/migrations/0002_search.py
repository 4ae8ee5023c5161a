"""The word index, which annotator/services/search.py fills and reads."""

from typing import Any

from django.db import migrations

STATEMENTS = {
    "sqlite": [
        "CREATE VIRTUAL TABLE annotator_search USING fts5"
        "(terms, content='', detail=none, columnsize=0, tokenize=ascii)"
    ],
    "postgresql": [
        "CREATE TABLE annotator_search (group_id bigint PRIMARY KEY, terms tsvector NOT NULL)",
        "CREATE INDEX search_by_term ON annotator_search USING gin (terms)",
    ],
}


def create(apps: Any, schema_editor: Any) -> None:
    for statement in STATEMENTS[schema_editor.connection.vendor]:
        schema_editor.execute(statement)


def drop(apps: Any, schema_editor: Any) -> None:
    schema_editor.execute("DROP TABLE annotator_search")


class Migration(migrations.Migration):
    dependencies = [("annotator", "0001_initial")]
    operations = [migrations.RunPython(create, drop)]
