import pytest
from django.db import transaction
from hypothesis import example, given, settings
from hypothesis import strategies as st

from annotator.models.labels import Decision
from annotator.models.predictions import EffectiveLabel
from annotator.models.projects import ActionKind
from annotator.services.classes import editing, presets, usage
from annotator.services.common.exceptions import ServiceError
from annotator.services.jobs import runner
from annotator.services.operations import scheduler
from annotator.services.projects import class_set
from annotator.services.projects.class_set import ClassSet
from annotator.services.training import runs
from tests.builders import add_tweets, label_groups


def get_class(project, name):
    return project.classes.get(name=name)


def run_relabel_job(project):
    scheduler.run_jobs_inline(project.jobs.filter(kind=editing.rebuild_labels.name))


def get_label_state(project):
    """Return the positive, negative and effective class names for each labelled text."""
    run_relabel_job(project)
    names = dict(project.classes.values_list("id", "name"))
    return {
        row.group.text: (
            {names[id] for id in row.yes},
            {names[id] for id in row.no},
            {names[tag.tweet_class_id] for tag in row.group.effective_labels.all()},
        )
        for row in project.labels.select_related("group")
    }


@pytest.fixture
def labelled_project(project):
    for text, names in {
        "dry": ["water"],
        "cold": ["shelter"],
        "both": ["water", "shelter"],
        "chat": [],
    }.items():
        label_groups(project, add_tweets(project, [text]), *names)
    return project


def test_a_merge_matches_its_preview_and_its_undo_restores_every_label(labelled_project):
    initial_state = get_label_state(labelled_project)
    water, shelter = get_class(labelled_project, "water"), get_class(labelled_project, "shelter")
    assert usage.get_merge_impact(labelled_project, water, shelter) == usage.MergeImpact(1, 1, 3, 0)

    action = editing.merge_classes(labelled_project, None, water, shelter)

    merged_state = ({"shelter"}, {"medical"}, {"shelter"})
    no_class_state = (set(), {"shelter", "medical"}, set())
    assert get_label_state(labelled_project) == {
        "dry": merged_state,
        "cold": merged_state,
        "both": merged_state,
        "chat": no_class_state,
    }
    assert ClassSet(labelled_project).find_by_name("Water") == shelter
    assert editing.undo_class_change(labelled_project, action, None)
    assert not editing.undo_class_change(labelled_project, action, None)
    assert get_label_state(labelled_project) == initial_state


def test_labels_recorded_during_a_merge_survive_its_undo(project):
    action = editing.merge_classes(project, None, get_class(project, "water"), get_class(project, "shelter"))
    label_groups(project, add_tweets(project, ["wet"]), "shelter")
    label_groups(project, add_tweets(project, ["hurt"]), "medical")

    editing.undo_class_change(project, action, None)

    assert get_label_state(project) == {
        "wet": ({"shelter"}, {"medical"}, {"shelter"}),
        "hurt": ({"medical"}, {"water", "shelter"}, {"medical"}),
    }


def test_a_class_added_mid_project_is_unknown_for_old_decisions_even_through_a_merge(labelled_project):
    food = editing.create_class(labelled_project, None, "food")
    assert usage.get_class_usage(labelled_project, food) == usage.ClassUsage(0, 0, 4, 0, 0)
    water = get_class(labelled_project, "water")
    assert usage.get_merge_impact(labelled_project, food, water).newly_unknown_count == 2

    editing.merge_classes(labelled_project, None, food, water)

    assert get_label_state(labelled_project)["chat"] == (set(), {"shelter", "medical"}, set())


def test_archiving_hides_a_class_and_keeps_its_labels(labelled_project):
    initial_state = get_label_state(labelled_project)
    action = editing.archive_class(labelled_project, None, get_class(labelled_project, "water"))

    assert [c.name for c in ClassSet(labelled_project)] == ["shelter", "medical"]
    assert get_label_state(labelled_project)["both"] == ({"water", "shelter"}, {"medical"}, {"shelter"})
    editing.undo_class_change(labelled_project, action, None)
    assert get_label_state(labelled_project) == initial_state


def test_a_restored_class_gets_a_new_key_if_its_own_was_reassigned(project):
    editing.archive_class(project, None, get_class(project, "water"))
    editing.create_class(project, None, "food")

    editing.restore_class(project, None, get_class(project, "water"))

    assert {c.name: c.key for c in ClassSet(project)} == {
        "water": "4",
        "shelter": "2",
        "medical": "3",
        "food": "1",
    }


def test_renaming_keeps_the_labels_and_is_undone_in_order(labelled_project):
    water = get_class(labelled_project, "water")
    first = editing.update_class(labelled_project, None, water, name=" Drinking  water ", colour="#ABCDEF")
    second = editing.update_class(labelled_project, None, water, name="Thirst")

    assert first.summary == "renamed water to Drinking water and changed its colour"
    assert get_label_state(labelled_project)["dry"][0] == {"Thirst"}
    for former_name in ("water", "drinking water"):
        assert ClassSet(labelled_project).find_by_name(former_name) == water
    with pytest.raises(ServiceError, match="changed again since"):
        editing.undo_class_change(labelled_project, first, None)
    assert editing.undo_class_change(labelled_project, second, None)
    assert editing.undo_class_change(labelled_project, first, None)
    assert ClassSet(labelled_project).find_by_name("water").colour == class_set.COLOURS[0]
    assert ClassSet(labelled_project).find_by_name("Thirst") is None


def test_a_new_class_may_take_anothers_former_name(project):
    editing.update_class(project, None, get_class(project, "water"), name="Thirst")
    new_class = editing.create_class(project, None, "Water")
    assert ClassSet(project).find_by_name("water") == new_class


def test_an_old_merge_cannot_undo_a_newer_one(project):
    water = get_class(project, "water")
    old_action = editing.merge_classes(project, None, water, get_class(project, "shelter"))
    editing.restore_class(project, None, water)
    editing.merge_classes(project, None, water, get_class(project, "medical"))

    with pytest.raises(ServiceError, match="changed again since"):
        editing.undo_class_change(project, old_action, None)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"name": "SHELTER"}, "already a class called 'shelter'"),
        ({"name": "Medical"}, "archived, and can be brought back"),
        ({"name": "a;b"}, "cannot hold “;”"),
        ({"name": "None"}, "means that no class applies"),
        ({"colour": "red;x"}, "looks like #0072b2"),
        ({"key": "2"}, "'shelter' has the key 2"),
        ({"key": "12"}, "A key is a digit"),
    ],
)
def test_an_invalid_edit_is_rejected_with_its_field(project, fields, message):
    editing.archive_class(project, None, get_class(project, "medical"))
    with pytest.raises(ServiceError, match=message) as error_info:
        editing.update_class(project, None, get_class(project, "water"), **fields)
    assert [error_info.value.field] == list(fields)


def test_a_restore_cannot_be_undone_after_its_target_is_archived(project):
    medical, water = get_class(project, "medical"), get_class(project, "water")
    editing.merge_classes(project, None, medical, water)
    restore_action = editing.restore_class(project, None, medical)
    editing.archive_class(project, None, water)

    with pytest.raises(ServiceError, match="changed again since"):
        editing.undo_class_change(project, restore_action, None)


def test_undoing_a_restore_cannot_create_a_merge_cycle(project):
    water, shelter, medical = ClassSet(project)
    editing.merge_classes(project, None, medical, water)
    editing.merge_classes(project, None, water, shelter)
    restore_action = editing.restore_class(project, None, medical)
    editing.merge_classes(project, None, shelter, medical)

    with pytest.raises(ServiceError, match="changed again since"):
        editing.undo_class_change(project, restore_action, None)


def test_a_merge_cannot_create_a_cycle(project):
    water, shelter = get_class(project, "water"), get_class(project, "shelter")
    editing.merge_classes(project, None, water, shelter)
    for source, target in ((shelter, water), (shelter, shelter)):
        with pytest.raises(ServiceError, match="two different classes"):
            editing.merge_classes(project, None, source, target)


def test_a_truncated_preview_counts_all_positives_and_only_recent_negatives(labelled_project, monkeypatch):
    monkeypatch.setattr(usage, "MAX_RECENT_LABELS", 1)
    water, shelter = get_class(labelled_project, "water"), get_class(labelled_project, "shelter")
    assert usage.get_class_usage(labelled_project, water) == usage.ClassUsage(
        2, 1, 0, 0, 0, is_truncated=True
    )
    assert usage.get_merge_impact(labelled_project, water, shelter) == usage.MergeImpact(
        1, 1, 3, 0, is_truncated=True
    )


def test_a_large_merge_runs_in_batches_and_restarts_a_run_with_stale_labels(
    populated_project, monkeypatch, django_capture_on_commit_callbacks
):
    monkeypatch.setattr(editing, "RELABEL_BATCH_SIZE", 4)
    water, shelter = get_class(populated_project, "water"), get_class(populated_project, "shelter")
    with django_capture_on_commit_callbacks(execute=True):
        editing.merge_classes(populated_project, None, water, shelter)
    assert EffectiveLabel.objects.filter(tweet_class=shelter).count() == 12, "no label is rebuilt yet"
    runner.run_step(editing.get_unfinished_relabel_job(populated_project).id)
    assert EffectiveLabel.objects.filter(tweet_class=shelter).count() == 24
    assert sum(water.id in row.no for row in populated_project.labels.all()) == 48 - 20
    stale_run = runs.start_run(populated_project, None)
    populated_project.runs.update(class_set_version=populated_project.class_set_version)

    run_relabel_job(populated_project)

    assert not any(water.id in row.yes + row.no for row in populated_project.labels.all())
    assert runs.get_active_run(populated_project).number == stale_run.number + 1


def test_presets_skip_existing_classes_and_are_undone_as_one_action(project):
    new_classes = presets.add_preset_classes(project, None)

    assert {c.name for c in new_classes} == presets.PRESET_CLASSES.keys() - {"Shelter", "Medical"}
    assert presets.add_preset_classes(project, None) == []
    editing.undo_class_change(project, project.actions.get(kind=ActionKind.CLASS), None)
    assert [c.name for c in ClassSet(project)] == ["water", "shelter", "medical"]


CHANGE_FUNCTIONS = {
    "merge": editing.merge_classes,
    "archive": editing.archive_class,
    "restore": editing.restore_class,
}
CLASS_NAMES = st.sampled_from(["water", "shelter", "medical"])


@settings(max_examples=15)
@example(
    steps=[("merge", "medical", "water"), ("archive", "water", "water"), ("restore", "medical", "water")]
)
@example(
    steps=[("merge", "medical", "water"), ("merge", "water", "shelter"), ("restore", "medical", "water")]
)
@given(
    steps=st.lists(
        st.tuples(st.sampled_from(list(CHANGE_FUNCTIONS)), CLASS_NAMES, CLASS_NAMES), min_size=2, max_size=6
    )
)
def test_any_changes_undone_in_reverse_leave_labels_and_decisions_as_they_were(labelled_project, steps):
    with transaction.atomic():
        initial_state, actions = get_label_state(labelled_project), []
        decisions = list(Decision.objects.order_by("id").values())
        for change, first, second in steps:
            tweet_classes = [
                get_class(labelled_project, name)
                for name in ((first, second) if change == "merge" else (first,))
            ]
            try:
                actions.append(CHANGE_FUNCTIONS[change](labelled_project, None, *tweet_classes))
            except ServiceError:
                continue
            run_relabel_job(labelled_project)
        for action in reversed(actions):
            assert editing.undo_class_change(labelled_project, action, None)
        assert get_label_state(labelled_project) == initial_state
        assert list(Decision.objects.order_by("id").values()) == decisions
        assert len(ClassSet(labelled_project)) == 3
        transaction.set_rollback(True)
