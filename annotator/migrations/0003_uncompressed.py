"""Models and vectors hardly compress, and PostgreSQL would try while annotators wait for the lock."""

from typing import Any

from django.db import migrations


def store_as_they_are(apps: Any, schema_editor: Any) -> None:
    if schema_editor.connection.vendor == "postgresql":
        for table, column in (("annotator_blob", "data"), ("annotator_vectorblock", "codes")):
            schema_editor.execute(f"ALTER TABLE {table} ALTER {column} SET STORAGE EXTERNAL")


class Migration(migrations.Migration):
    dependencies = [("annotator", "0002_search")]
    operations = [migrations.RunPython(store_as_they_are, migrations.RunPython.noop)]
