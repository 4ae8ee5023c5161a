"""Rename models, fields and relations in Django's state only. Tables, columns and indexes keep their names."""

import django.db.models.deletion
from django.db import migrations, models

STATE_OPERATIONS = [
    migrations.RenameModel("Tag", "EffectiveLabel"),
    migrations.RenameModel("Mark", "TriageState"),
    migrations.RenameModel("Referral", "ReviewRequest"),
    migrations.RenameModel("Tally", "Rollup"),
    migrations.RenameModel("TallyChange", "RollupDelta"),
    migrations.RenameModel("TallyZone", "RollupTimeZone"),
    migrations.RenameModel("Candidate", "QueueEntry"),
    migrations.RenameModel("GivenSplit", "SplitAssignment"),
    migrations.RenameModel("Repeat", "ImportDuplicate"),
    migrations.RenameModel("PlaceSearch", "PlaceScanState"),
    migrations.RenameField("action", "token", "idempotency_key"),
    migrations.RenameField("detection", "look", "test_index"),
    migrations.RenameField("detection", "found", "results"),
    migrations.RenameField("group", "key", "text_hash"),
    migrations.RenameField("group", "wanted", "embedding_requested"),
    migrations.RenameField("import", "clashes", "conflict_count"),
    migrations.RenameField("import", "kept", "retained_count"),
    migrations.RenameField("invitation", "places", "max_uses"),
    migrations.RenameField("invitation", "used", "use_count"),
    migrations.RenameField("job", "again", "rerun_requested"),
    migrations.RenameField("job", "quiet", "hidden"),
    migrations.RenameField("place", "plain_name", "normalized_name"),
    migrations.RenameField("placescanstate", "edition", "list_version"),
    migrations.RenameField("placescanstate", "last_group", "last_group_id"),
    migrations.RenameField("prediction", "edition", "prediction_version"),
    migrations.RenameField("project", "edition", "prediction_version"),
    migrations.RenameField("project", "kept_revision", "reconciled_revision"),
    migrations.RenameField("project", "burst_until", "throttled_until"),
    migrations.RenameField("queueentry", "hint", "suggestion"),
    migrations.RenameField("rollup", "placed", "has_place"),
    migrations.RenameField("run", "earlier", "source_projects"),
    migrations.RenameField("selflabel", "kept", "in_best_model"),
    migrations.RenameField("token", "ending", "secret_suffix"),
    migrations.RenameField("trainedmodel", "held_back", "rejection_reason"),
    migrations.RenameField("tweetclass", "plain_name", "normalized_name"),
    migrations.RenameField("tweetclass", "cutoff", "decision_threshold"),
    migrations.RemoveConstraint(
        model_name="action",
        name="one_action_a_token",
    ),
    migrations.RemoveConstraint(
        model_name="group",
        name="one_group_a_key",
    ),
    migrations.RemoveConstraint(
        model_name="rollup",
        name="one_tally_a_cell",
    ),
    migrations.RemoveConstraint(
        model_name="tweetclass",
        name="one_class_a_name",
    ),
    migrations.RemoveIndex(
        model_name="group",
        name="group_to_embed",
    ),
    migrations.RemoveIndex(
        model_name="place",
        name="place_by_name",
    ),
    migrations.RemoveIndex(
        model_name="prediction",
        name="prediction_by_edition",
    ),
    migrations.AlterField(
        model_name="action",
        name="idempotency_key",
        field=models.CharField(blank=True, db_column="token", max_length=64),
    ),
    migrations.AlterField(
        model_name="detection",
        name="results",
        field=models.JSONField(db_column="found", default=list),
    ),
    migrations.AlterField(
        model_name="detection",
        name="test_index",
        field=models.PositiveIntegerField(db_column="look", default=0),
    ),
    migrations.AlterField(
        model_name="effectivelabel",
        name="group",
        field=models.ForeignKey(
            db_index=False,
            on_delete=django.db.models.deletion.CASCADE,
            related_name="effective_labels",
            to="annotator.group",
        ),
    ),
    migrations.AlterField(
        model_name="effectivelabel",
        name="tweet_class",
        field=models.ForeignKey(
            db_index=False,
            on_delete=django.db.models.deletion.CASCADE,
            related_name="effective_labels",
            to="annotator.tweetclass",
        ),
    ),
    migrations.AlterField(
        model_name="group",
        name="embedding_requested",
        field=models.BooleanField(db_column="wanted", db_default=False),
    ),
    migrations.AlterField(
        model_name="group",
        name="text_hash",
        field=models.BigIntegerField(db_column="key"),
    ),
    migrations.AlterField(
        model_name="import",
        name="conflict_count",
        field=models.PositiveBigIntegerField(db_column="clashes", default=0),
    ),
    migrations.AlterField(
        model_name="import",
        name="retained_count",
        field=models.PositiveBigIntegerField(db_column="kept", default=0),
    ),
    migrations.AlterField(
        model_name="invitation",
        name="max_uses",
        field=models.PositiveSmallIntegerField(db_column="places"),
    ),
    migrations.AlterField(
        model_name="invitation",
        name="use_count",
        field=models.PositiveSmallIntegerField(db_column="used", default=0),
    ),
    migrations.AlterField(
        model_name="job",
        name="hidden",
        field=models.BooleanField(db_column="quiet"),
    ),
    migrations.AlterField(
        model_name="job",
        name="rerun_requested",
        field=models.BooleanField(db_column="again", default=False),
    ),
    migrations.AlterField(
        model_name="place",
        name="normalized_name",
        field=models.CharField(db_column="plain_name", max_length=800),
    ),
    migrations.AlterField(
        model_name="placescanstate",
        name="last_group_id",
        field=models.PositiveBigIntegerField(db_column="last_group", default=0),
    ),
    migrations.AlterField(
        model_name="placescanstate",
        name="list_version",
        field=models.PositiveIntegerField(db_column="edition", default=0),
    ),
    migrations.AlterField(
        model_name="prediction",
        name="prediction_version",
        field=models.PositiveIntegerField(db_column="edition", db_default=0),
    ),
    migrations.AlterField(
        model_name="project",
        name="prediction_version",
        field=models.PositiveIntegerField(db_column="edition", default=2),
    ),
    migrations.AlterField(
        model_name="project",
        name="reconciled_revision",
        field=models.PositiveBigIntegerField(db_column="kept_revision", default=0),
    ),
    migrations.AlterField(
        model_name="project",
        name="throttled_until",
        field=models.DateTimeField(db_column="burst_until", null=True),
    ),
    migrations.AlterField(
        model_name="queueentry",
        name="group",
        field=models.ForeignKey(
            on_delete=django.db.models.deletion.CASCADE, related_name="queue_entries", to="annotator.group"
        ),
    ),
    migrations.AlterField(
        model_name="queueentry",
        name="project",
        field=models.ForeignKey(
            db_index=False,
            on_delete=django.db.models.deletion.CASCADE,
            related_name="queue_entries",
            to="annotator.project",
        ),
    ),
    migrations.AlterField(
        model_name="queueentry",
        name="suggestion",
        field=models.JSONField(db_column="hint", null=True),
    ),
    migrations.AlterField(
        model_name="reviewrequest",
        name="closed_by",
        field=models.ForeignKey(
            db_index=False,
            null=True,
            on_delete=django.db.models.deletion.SET_NULL,
            related_name="closed_review_requests",
            to="annotator.action",
        ),
    ),
    migrations.AlterField(
        model_name="reviewrequest",
        name="group",
        field=models.ForeignKey(
            on_delete=django.db.models.deletion.CASCADE, related_name="review_requests", to="annotator.group"
        ),
    ),
    migrations.AlterField(
        model_name="reviewrequest",
        name="opened_by",
        field=models.ForeignKey(
            null=True,
            on_delete=django.db.models.deletion.CASCADE,
            related_name="opened_review_requests",
            to="annotator.action",
        ),
    ),
    migrations.AlterField(
        model_name="reviewrequest",
        name="project",
        field=models.ForeignKey(
            db_index=False,
            on_delete=django.db.models.deletion.CASCADE,
            related_name="review_requests",
            to="annotator.project",
        ),
    ),
    migrations.AlterField(
        model_name="rollup",
        name="has_place",
        field=models.BooleanField(db_column="placed"),
    ),
    migrations.AlterField(
        model_name="rollup",
        name="span",
        field=models.PositiveSmallIntegerField(choices=[(1, "Quarter Hour"), (2, "Day"), (3, "All Time")]),
    ),
    migrations.AlterField(
        model_name="run",
        name="source_projects",
        field=models.JSONField(db_column="earlier", default=list),
    ),
    migrations.AlterField(
        model_name="selflabel",
        name="in_best_model",
        field=models.BooleanField(db_column="kept"),
    ),
    migrations.AlterField(
        model_name="token",
        name="secret_suffix",
        field=models.CharField(db_column="ending", max_length=4),
    ),
    migrations.AlterField(
        model_name="trainedmodel",
        name="rejection_reason",
        field=models.TextField(blank=True, db_column="held_back"),
    ),
    migrations.AlterField(
        model_name="triagestate",
        name="group",
        field=models.OneToOneField(
            on_delete=django.db.models.deletion.CASCADE,
            primary_key=True,
            related_name="triage_state",
            serialize=False,
            to="annotator.group",
        ),
    ),
    migrations.AlterField(
        model_name="triagestate",
        name="project",
        field=models.ForeignKey(
            on_delete=django.db.models.deletion.CASCADE, related_name="triage_states", to="annotator.project"
        ),
    ),
    migrations.AlterField(
        model_name="tweetclass",
        name="decision_threshold",
        field=models.FloatField(db_column="cutoff", null=True),
    ),
    migrations.AlterField(
        model_name="tweetclass",
        name="normalized_name",
        field=models.CharField(db_column="plain_name", max_length=400),
    ),
    migrations.AddIndex(
        model_name="group",
        index=models.Index(
            condition=models.Q(("block", None)),
            fields=["project", "-labelled", "-embedding_requested", "id"],
            name="group_to_embed",
        ),
    ),
    migrations.AddIndex(
        model_name="place",
        index=models.Index(fields=["project", "retired", "normalized_name"], name="place_by_name"),
    ),
    migrations.AddIndex(
        model_name="prediction",
        index=models.Index(fields=["project", "prediction_version", "-group"], name="prediction_by_edition"),
    ),
    migrations.AddConstraint(
        model_name="action",
        constraint=models.UniqueConstraint(
            condition=models.Q(("idempotency_key__gt", "")),
            fields=("project", "idempotency_key"),
            name="one_action_a_token",
        ),
    ),
    migrations.AddConstraint(
        model_name="group",
        constraint=models.UniqueConstraint(fields=("project", "text_hash"), name="one_group_a_key"),
    ),
    migrations.AddConstraint(
        model_name="rollup",
        constraint=models.UniqueConstraint(
            fields=("project", "span", "has_place", "start", "place_id", "class_id"), name="one_tally_a_cell"
        ),
    ),
    migrations.AddConstraint(
        model_name="tweetclass",
        constraint=models.UniqueConstraint(fields=("project", "normalized_name"), name="one_class_a_name"),
    ),
    migrations.AlterModelTable(
        name="effectivelabel",
        table="annotator_tag",
    ),
    migrations.AlterModelTable(
        name="importduplicate",
        table="annotator_repeat",
    ),
    migrations.AlterModelTable(
        name="placescanstate",
        table="annotator_placesearch",
    ),
    migrations.AlterModelTable(
        name="queueentry",
        table="annotator_candidate",
    ),
    migrations.AlterModelTable(
        name="reviewrequest",
        table="annotator_referral",
    ),
    migrations.AlterModelTable(
        name="rollup",
        table="annotator_tally",
    ),
    migrations.AlterModelTable(
        name="rollupdelta",
        table="annotator_tallychange",
    ),
    migrations.AlterModelTable(
        name="rolluptimezone",
        table="annotator_tallyzone",
    ),
    migrations.AlterModelTable(
        name="splitassignment",
        table="annotator_givensplit",
    ),
    migrations.AlterModelTable(
        name="triagestate",
        table="annotator_mark",
    ),
]


class Migration(migrations.Migration):
    dependencies = [("annotator", "0003_uncompressed")]
    operations = [migrations.SeparateDatabaseAndState(state_operations=STATE_OPERATIONS)]
