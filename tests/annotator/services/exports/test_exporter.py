import subprocess
import sys

import pytest
from django.db import transaction
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from annotator.formats.rows import Row
from annotator.formats.writing import EXPORT_FORMATS
from annotator.services.classes import editing
from annotator.services.exports import exporter
from annotator.services.projects import class_set, lifecycle
from annotator.services.projects.class_set import ClassSet
from annotator.services.tweets import queries, triage
from tests import builders
from tests.file_builders import export_columns, import_file, parse_csv

ROUND_TRIP_COLUMNS = "id text labels unknown split posted_at author"
TEXTS = st.sampled_from(
    ["=SUM(A1)", "@ana, help", "RT @bo: @ana, help", "'+1", 'a;"b"\r\nc ', "NA", "مرحبا #x"]
)
LABELS = st.lists(st.sampled_from(["water", "shelter"]), unique=True)
TWEETS = st.tuples(TEXTS, st.booleans(), st.sampled_from(["", "test"]), st.none() | LABELS)


def export_file(project, **options):
    project.refresh_from_db()
    export = exporter.TweetExport(project, None, exporter.ExportOptions(**options))
    return b"".join(export), export.file_name


@pytest.mark.parametrize("format", EXPORT_FORMATS)
@settings(max_examples=4, phases=[Phase.generate])
@given(tweets=st.lists(TWEETS, min_size=2, max_size=6))
def test_every_full_export_imports_back_to_the_same_tweets_and_human_labels(project, format, tweets):
    with transaction.atomic():
        rows = [
            Row(
                line,
                text,
                f"59197459552512819{line}" if has_id else "",
                split=split,
                posted_at=project.created_at,
            )
            for line, (text, has_id, split, _) in enumerate(tweets)
        ]
        for group, (*_, names) in zip(builders.add_tweets(project, rows), tweets, strict=True):
            if names is not None:
                builders.label_groups(project, [group], *names)
        class_set.create_class(project, "added later")
        target_project = lifecycle.create_project("Copy")
        for tweet_class in ClassSet(project):
            class_set.create_class(target_project, tweet_class.name)

        import_file(target_project, *export_file(project, format=format))
        assert export_columns(target_project, ROUND_TRIP_COLUMNS) == export_columns(
            project, ROUND_TRIP_COLUMNS
        )
        reimport = import_file(project, *export_file(project, format=format))
        assert (reimport.added, reimport.labelled, reimport.rejected, reimport.conflict_count) == (0, 0, 0, 0)
        transaction.set_rollback(True)


def test_a_machine_label_is_exported_separately_and_is_never_imported_as_a_human_one(trained_project):
    # A run this small may keep no self-label by itself.
    trained_project.live_model.run.iterations.update(machine=2)
    trained_project.live_model.run.iterations.first().self_labels.create(
        group=trained_project.groups.get(text="Great football match in Harlow today"),
        tweet_class=ClassSet(trained_project).find_by_name("water"),
        score=0.9,
        threshold=0.5,
        in_best_model=True,
    )
    trained_project.live_model.run.iterations.first().self_labels.create(
        group=trained_project.groups.get(text="No drinking water in Harlow"),
        tweet_class=ClassSet(trained_project).find_by_name("water"),
        score=0.9,
        threshold=0.5,
        in_best_model=True,
    )
    rows = parse_csv(export_file(trained_project)[0])
    machine_rows = [row for row in rows if row["label_source"] in ("self-label", "prediction")]
    assert (len(machine_rows), {row["labels"] for row in machine_rows}) == (48, {""})
    water_row = next(row for row in machine_rows if row["text"] == "No drinking water in Harlow")
    assert (water_row["label_source"], water_row["self_labels"]) == ("self-label", "water")
    denied_row = next(row for row in machine_rows if row["text"] == "Great football match in Harlow today")
    assert (denied_row["label_source"], denied_row["self_labels"]) == ("prediction", "")
    classes = ClassSet(trained_project)
    assert {row["text"]: row["predictions"] for row in rows} == {
        group.text: ";".join(c.name for c in classes.resolve_active_classes(group.prediction.classes))
        or "none"
        for group in trained_project.groups.select_related("prediction")
    }
    assert float(water_row["score:water"]) > float(water_row["score:shelter"])
    for format in EXPORT_FORMATS:
        target_project = lifecycle.create_project(format)
        import_file(target_project, *export_file(trained_project, format=format))
        assert export_columns(target_project) == export_columns(trained_project)
        assert not target_project.tweets.filter(metadata__isnull=False).exists()


def test_confirmed_and_corrected_labels_are_distinguished_and_can_be_exported_alone(project):
    groups, water = builders.add_tweets(project, ["a", "b", "c"]), ClassSet(project).find_by_name("water").id
    builders.label_groups(project, groups[:1], "water")
    builders.label_groups(project, groups[1:2], "water", suggested=[water])
    builders.label_groups(project, groups[2:], "shelter", suggested=[water])
    assert export_columns(project, "label_source") == [("human",), ("confirmed",), ("corrected",)]
    assert export_columns(project, "text labels", sources=["corrected"]) == [("c", "shelter")]


def test_a_filtered_export_has_the_matching_tweets_with_their_duplicates(project):
    builders.add_tweets(project, ["No water", "Tents", "RT @ana: no water"])
    assert export_columns(project, "text", filters=queries.Filters(q="water")) == [
        ("No water",),
        ("RT @ana: no water",),
    ]


@pytest.mark.parametrize("format", ["csv", "jsonl", "label-studio"])
@pytest.mark.parametrize("sharing", ["masked", "ids"])
def test_an_export_for_sharing_contains_no_contact_detail(project, get_user, format, sharing):
    import_file(project, "id,text,author,town\n1,Call SECRET@example.org or @SECRET,SECRET,SECRET\n")
    triage.update_triage_state(
        project, None, project.groups.get().id, note="SECRET", owner=get_user("SECRET", "analyst")
    )
    content = export_file(project, format=format, sharing=sharing)[0]
    assert b"SECRET" not in content
    assert (b"Call [e-mail] or [handle]" in content) == (sharing == "masked")


def test_an_export_of_ids_labels_the_same_tweets_elsewhere(project):
    import_file(project, "id,text,labels\n1,a,water\n")
    target_project = lifecycle.create_project("Copy")
    import_file(target_project, "id,text\n1,a\n")
    import_file(target_project, *export_file(project, sharing="ids"))
    assert export_columns(target_project) == [("1", "water")]


def test_triage_state_has_its_own_columns(project):
    group, _ = builders.add_tweets(project, ["a", "b"])
    triage.update_triage_state(project, None, group.id, urgent=True, truth="verified", note="=called")
    assert export_columns(project, "mark:urgent mark:truth mark:note") == [
        ("yes", "verified", "'=called"),
        ("", "", ""),
    ]


def test_the_number_of_queries_does_not_grow_with_the_tweets(
    populated_project, django_assert_max_num_queries
):
    with django_assert_max_num_queries(10):
        assert len(export_columns(populated_project)) == 96


def test_the_downloaded_model_works_without_django_under_current_class_names(trained_project, tmp_path):
    editing.update_class(
        trained_project, None, ClassSet(trained_project).find_by_name("water"), name="Drinking water"
    )
    (tmp_path / "flood.npz").write_bytes(exporter.export_model(trained_project, None))
    script = (
        "import sys; sys.modules['django'] = None\n"
        "from classifier.model import Model\n"
        "print(Model.load(sys.argv[1]).predict(['No drinking water in Lim']))"
    )
    output = subprocess.check_output([sys.executable, "-c", script, tmp_path / "flood.npz"], text=True)
    assert output == "[['Drinking water']]\n"
