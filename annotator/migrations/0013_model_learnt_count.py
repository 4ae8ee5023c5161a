from typing import Any

from django.db import migrations, models


def fill_learnt_counts(apps: Any, schema_editor: Any) -> None:
    trained_models = apps.get_model("annotator", "TrainedModel").objects.using(schema_editor.connection.alias)
    trained_models.update(learnt_count=models.F("labelled_count"))


class Migration(migrations.Migration):
    dependencies = [("annotator", "0012_stories_and_mutes")]
    operations = [
        migrations.AddField("trainedmodel", "learnt_count", models.PositiveIntegerField(default=0)),
        migrations.RunPython(fill_learnt_counts, migrations.RunPython.noop),
    ]
