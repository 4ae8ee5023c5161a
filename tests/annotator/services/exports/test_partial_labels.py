"""A label that is a no for only some classes is never presented as `none`."""

import json

import pytest
from django.test import Client

from annotator.formats.writing import EXPORT_FORMATS
from annotator.models.projects import ActionKind
from annotator.services.accounts import api_tokens
from annotator.services.classes import editing
from annotator.services.exports import exporter
from annotator.services.labels import decisions
from annotator.services.projects import audit_log, class_set, lifecycle
from annotator.services.projects.class_set import ClassSet
from tests import builders
from tests.file_builders import export_columns, import_file

COLUMNS = "labels unknown label_source"


@pytest.fixture
def partial_group(project):
    """A group whose label is only a no for water."""
    [group] = builders.add_tweets(project, ["The bridge is closed"])
    action = audit_log.log_action(project, None, ActionKind.LABEL, "labelled a tweet")
    decisions.record_decisions(
        project, action, [decisions.DecisionInput(group.id, no=ClassSet(project).ids[:1])]
    )
    return group


def export_file(project, format):
    export = exporter.TweetExport(project, None, exporter.ExportOptions(format=format))
    return b"".join(export), export.file_name


@pytest.mark.parametrize("format", EXPORT_FORMATS)
@pytest.mark.parametrize("has_other_rows", [False, True])
def test_a_partial_label_reads_back_from_every_format(project, partial_group, format, has_other_rows):
    expected_rows = [("", "shelter;medical", "human")]
    if has_other_rows:
        builders.label_groups(project, builders.add_tweets(project, ["Nice day", "Not read yet"])[:1])
        expected_rows += [("none", "", "human"), ("", "", "")]
    target_project = lifecycle.create_project("Copy")
    for tweet_class in ClassSet(project):
        class_set.create_class(target_project, tweet_class.name)

    import_file(target_project, *export_file(project, format))

    assert export_columns(project, COLUMNS) == export_columns(target_project, COLUMNS) == expected_rows


def test_labelling_tools_get_a_partial_label_as_unannotated(project, partial_group):
    assert json.loads(export_file(project, "doccano")[0])["label"] == []
    assert json.loads(export_file(project, "label-studio")[0])[0]["annotations"] == []


def test_the_api_returns_a_partial_label_as_null_and_accepts_it_back(project, partial_group, get_user):
    token = api_tokens.create_token(project, get_user("administrator"), "test", "annotator")
    client = Client(headers={"Authorization": f"Bearer {token}"})
    builders.add_tweets(project, ["The road is closed"])

    def get_tweets():
        return client.get("/api/v1/tweets").json()["tweets"]

    def post_label(**label):
        return client.post("/api/v1/labels", {"labels": [label]}, "application/json").status_code

    [unlabelled_id] = [tweet["id"] for tweet in get_tweets() if not tweet["label_source"]]
    assert post_label(id=unlabelled_id, labels=None) == 400
    assert post_label(id=unlabelled_id, labels=None, unknown=["shelter", "medical"]) == 200
    assert [(tweet["labels"], tweet["unknown"]) for tweet in get_tweets()] == [
        (None, ["shelter", "medical"])
    ] * 2


def test_a_single_label_of_an_archived_class_is_not_exported_as_none(project):
    project.multi_label = False
    project.save(update_fields=["multi_label"])
    builders.label_groups(project, builders.add_tweets(project, ["Taps are dry"]), "water")
    editing.archive_class(project, None, project.classes.first())
    assert export_columns(project, COLUMNS) == [("", "", "")]


@pytest.mark.parametrize("format", EXPORT_FORMATS)
def test_a_partial_label_creates_its_class_and_leaves_other_classes_unknown(project, partial_group, format):
    target_project = lifecycle.create_project("Copy")
    class_set.create_class(target_project, "roads")
    import_file(target_project, *export_file(project, format))
    assert export_columns(target_project, "not_labels unknown") == [("water", "roads;shelter;medical")]
