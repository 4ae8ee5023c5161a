"""Record, in each entry of `Run.source_projects`, the user who selected that source project."""

from typing import Any

from django.db import migrations

# No user has this id, so the entry is not authorized.
UNKNOWN_USER_ID = 0


def add_user_ids(apps: Any, schema_editor: Any) -> None:
    runs = apps.get_model("annotator", "Run").objects.using(schema_editor.connection.alias)
    user_ids: dict[tuple[int, int], int | None] = {}
    for run in runs.exclude(source_projects=[]).order_by("project_id", "number"):
        for entry in run.source_projects:
            key = (run.project_id, entry["project"])
            # Automatic and continued runs inherit their entries, from a run that retention may have deleted.
            if not run.automatic and not (run.continues_id and key in user_ids):
                user_ids[key] = run.user_id
            elif key not in user_ids:
                user_ids[key] = UNKNOWN_USER_ID if run.project.members.exists() else None
            entry["user"] = user_ids[key]
        run.save(update_fields=["source_projects"])


class Migration(migrations.Migration):
    dependencies = [("annotator", "0004_standard_names")]
    operations = [migrations.RunPython(add_user_ids, migrations.RunPython.noop)]
