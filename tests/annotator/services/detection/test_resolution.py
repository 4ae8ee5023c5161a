from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from django.db import connection
from hypothesis import given, settings
from hypothesis import strategies as st

from annotator.formats.rows import Row
from annotator.models.projects import Project
from annotator.models.proposals import Verdict
from annotator.models.queues import Queue
from annotator.services.classes import editing
from annotator.services.common.exceptions import ServiceError
from annotator.services.detection import proposals, resolution
from annotator.services.jobs import runner
from annotator.services.labels import review_requests
from annotator.services.operations import scheduler
from annotator.services.projects import lifecycle
from annotator.services.projects.class_set import ClassSet
from annotator.services.training import runs
from tests import builders, proposal_builders


@pytest.fixture
def livestock_groups(project):
    return builders.add_tweets(project, proposal_builders.LIVESTOCK)


@pytest.fixture
def proposal(project, livestock_groups):
    return proposal_builders.create_proposal(project, livestock_groups)


def get_ids(groups):
    return [group.id for group in groups]


def get_label_names(project):
    """Return the names of the active (positive, negative) classes by group id."""
    classes = ClassSet(project)
    return {
        label.group_id: tuple(
            [c.name for c in classes.resolve_active_classes(class_ids)] for class_ids in (label.yes, label.no)
        )
        for label in project.labels.all()
    }


def get_class_names(project):
    return [tweet_class.name for tweet_class in ClassSet(project)]


def get_recheck_ids(project):
    return list(
        review_requests.get_open_requests(project, Queue.RECHECKS)
        .order_by("id")
        .values_list("group_id", flat=True)
    )


def run_recheck_job(project):
    runner.run_step(
        project.jobs.filter(kind=resolution.queue_existing_labels_for_review.name).latest("id").id
    )


def test_accepting_labels_only_the_selected_tweets_and_leaves_their_other_classes_unknown(
    project, proposal, livestock_groups, get_user
):
    action = resolution.resolve_proposal(
        project,
        get_user("administrator"),
        proposal,
        "accept",
        get_ids(livestock_groups[:3]),
        name="Livestock",
    )

    assert get_label_names(project) == {id: (["Livestock"], []) for id in get_ids(livestock_groups[:3])}
    assert (proposal.tweet_class.origin, proposal.tweet_class.description) == (
        "proposed",
        proposal.description,
    )
    assert action.summary == "accepted a proposal as the class Livestock, with 3 tweets"
    assert runs.get_active_run(project).user == action.user == get_user("administrator")
    assert not proposals.get_pending_proposals(project)


def test_by_default_the_top_20_are_accepted_under_the_suggested_name(project, proposal, livestock_groups):
    resolution.resolve_proposal(project, None, proposal, "accept")
    assert get_label_names(project) == {id: (["Cattle, hay"], []) for id in get_ids(livestock_groups[:20])}


def test_an_accepted_class_gets_its_own_curves_and_goes_live(populated_project, proposal):
    Project.objects.filter(id=populated_project.id).update(encoder="")
    resolution.resolve_proposal(populated_project, None, proposal, "accept")
    scheduler.run_job_to_completion(runs.get_active_run(populated_project).job)

    run = resolution.get_retraining_run(proposal)
    class_names = {row.tweet_class.name for row in run.iterations.last().rows.all()}
    assert class_names == {"water", "shelter", "medical", "Cattle, hay"}
    assert Project.objects.get(id=populated_project.id).live_model.class_ids[-1] == proposal.tweet_class_id


@pytest.mark.parametrize(
    ("verdict", "label"),
    [
        ("add", (["water"], [])),
        ("irrelevant", ([], ["water", "shelter", "medical"])),
        ("not-a-class", None),
        ("later", None),
    ],
)
def test_each_other_verdict_records_its_labels(project, proposal, livestock_groups, verdict, label):
    resolution.resolve_proposal(
        project, None, proposal, verdict, [livestock_groups[0].id], class_id=ClassSet(project).ids[0]
    )

    assert get_label_names(project) == ({livestock_groups[0].id: label} if label else {})
    assert (proposal.verdict, get_class_names(project)) == (verdict, ["water", "shelter", "medical"])
    assert len(proposals.get_rejected_proposals(project)) == (verdict in ("irrelevant", "not-a-class"))


@pytest.mark.parametrize(
    ("verdict", "options", "field"),
    [
        ("accept", {"name": " WATER "}, "name"),
        ("accept", {"name": ""}, "name"),
        ("accept", {"group_ids": []}, "tweets"),
        ("accept", {"group_ids": [10**9]}, "tweets"),
        ("add", {"class_id": 10**9}, "class"),
        ("maybe", {}, "verdict"),
    ],
)
def test_an_invalid_verdict_changes_nothing(project, proposal, verdict, options, field):
    with pytest.raises(ServiceError) as error:
        resolution.resolve_proposal(project, None, proposal, verdict, **options)

    assert error.value.field == field
    assert (get_label_names(project), len(get_class_names(project))) == ({}, 3)
    assert list(proposals.get_pending_proposals(project)) == [proposal]


def test_test_tweets_and_another_projects_cannot_be_selected(project, proposal):
    ineligible_groups = builders.add_tweets(project, [Row(1, "Held out", split="test")])
    ineligible_groups += builders.add_tweets(lifecycle.create_project("Other"), ["Elsewhere"])
    for group in ineligible_groups:
        with pytest.raises(ServiceError, match="not open to proposals"):
            resolution.resolve_proposal(project, None, proposal, "accept", [group.id])


@pytest.mark.parametrize(("overwrite", "expected_name"), [(False, "water"), (True, "Cattle, hay")])
def test_single_label_accept_replaces_a_human_label_only_with_overwrite(
    project, proposal, livestock_groups, overwrite, expected_name
):
    Project.objects.filter(id=project.id).update(multi_label=False)
    builders.label_groups(project, livestock_groups[:1], "water")
    builders.label_groups(project, livestock_groups[1:2])

    action = resolution.resolve_proposal(
        project, None, proposal, "accept", get_ids(livestock_groups[:3]), overwrite=overwrite
    )
    run_recheck_job(project)

    positive_names = [get_label_names(project)[group.id][0] for group in livestock_groups[:3]]
    assert positive_names == [[expected_name], ["Cattle, hay"], ["Cattle, hay"]]
    assert (
        action.detail["kept"] == get_recheck_ids(project) == ([] if overwrite else [livestock_groups[0].id])
    )


def test_multi_label_accept_adds_to_a_human_label(project, proposal, livestock_groups):
    builders.label_groups(project, livestock_groups[:1], "water")
    resolution.resolve_proposal(project, None, proposal, "accept", get_ids(livestock_groups[:1]))
    assert get_label_names(project) == {
        livestock_groups[0].id: (["water", "Cattle, hay"], ["shelter", "medical"])
    }


@pytest.mark.parametrize("verdict", ["add", "irrelevant"])
def test_a_verdict_that_conflicts_with_every_human_label_is_rejected(
    project, proposal, livestock_groups, verdict
):
    builders.label_groups(project, livestock_groups[:1], "shelter")
    with pytest.raises(ServiceError, match="another label"):
        resolution.resolve_proposal(
            project, None, proposal, verdict, get_ids(livestock_groups[:1]), class_id=ClassSet(project).ids[0]
        )


def test_likely_members_and_validation_tweets_are_queued_for_recheck_until_undone(
    populated_project, proposal, livestock_groups
):
    rows = [Row(1, "Lovely sunset", split="validation"), Row(2, "Cattle and sheep need hay", split="test")]
    validation, test = builders.add_tweets(populated_project, rows)
    builders.label_groups(populated_project, [*livestock_groups[-2:], validation, test])
    action = resolution.resolve_proposal(populated_project, None, proposal, "accept")
    run_recheck_job(populated_project)

    assert (set(get_recheck_ids(populated_project)[:2]), get_recheck_ids(populated_project)[2:]) == (
        set(get_ids(livestock_groups[-2:])),
        [validation.id],
    )
    resolution.undo_verdict(populated_project, action, None)
    assert get_recheck_ids(populated_project) == []


def test_nothing_is_queued_for_an_accept_that_was_undone_meanwhile(
    populated_project, proposal, livestock_groups
):
    builders.label_groups(populated_project, livestock_groups[-2:])
    resolution.undo_verdict(
        populated_project, resolution.resolve_proposal(populated_project, None, proposal, "accept"), None
    )
    run_recheck_job(populated_project)
    assert get_recheck_ids(populated_project) == []


def test_undoing_an_accept_archives_the_class_and_its_name_can_be_accepted_again(
    project, proposal, livestock_groups
):
    action = resolution.resolve_proposal(
        project, None, proposal, "accept", get_ids(livestock_groups[:2]), name="Livestock"
    )
    created_class = proposal.tweet_class

    assert [resolution.undo_verdict(project, action, None) for _ in range(2)] == [True, False]
    assert (get_label_names(project), list(proposals.get_pending_proposals(project))) == ({}, [proposal])
    assert ClassSet(project).by_id[created_class.id].archived

    resolution.resolve_proposal(
        project,
        None,
        proposal,
        "accept",
        [livestock_groups[5].id],
        name="livestock",
        description="Farm animals",
    )
    assert (proposal.tweet_class, proposal.tweet_class.description) == (created_class, "Farm animals")
    assert get_label_names(project) == {livestock_groups[5].id: (["livestock"], [])}


def test_a_class_archived_manually_is_not_restored_by_its_name(project, proposal):
    editing.archive_class(project, None, ClassSet(project).find_by_name("water"))
    with pytest.raises(ServiceError, match="archived"):
        resolution.resolve_proposal(project, None, proposal, "accept", name="water")


def test_an_accept_is_not_undone_while_another_class_is_merged_into_its_class(project, proposal):
    action = resolution.resolve_proposal(project, None, proposal, "accept")
    editing.merge_classes(project, None, ClassSet(project).find_by_name("water"), proposal.tweet_class)
    with pytest.raises(ServiceError, match="merged into"):
        resolution.undo_verdict(project, action, None)
    assert len(get_label_names(project)) == 20


def test_a_repeated_request_is_idempotent(project, proposal):
    first_action, second_action = (
        resolution.resolve_proposal(project, None, proposal, "accept") for _ in range(2)
    )
    assert first_action == second_action
    assert (len(get_class_names(project)), project.runs.count()) == (4, 1)


def test_concurrent_accepts_create_one_class(transactional_db, project, proposal):
    barrier = Barrier(2)

    def accept_proposal(name):
        thread_project = Project.objects.get(id=project.id)
        thread_proposal = thread_project.proposals.get()
        barrier.wait()
        try:
            action = resolution.resolve_proposal(thread_project, None, thread_proposal, "accept", name=name)
            return action.summary
        except ServiceError as error:
            return str(error)
        finally:
            connection.close()

    with ThreadPoolExecutor(2) as pool:
        error_message, summary = sorted(pool.map(accept_proposal, ["Cattle", "Sheep"]))

    assert error_message == f"This proposal has been decided already: someone {summary}."
    assert get_class_names(project)[3:] in (["Cattle"], ["Sheep"])


@settings(max_examples=15)
@given(
    steps=st.lists(
        st.tuples(st.sampled_from(Verdict.values), st.sets(st.integers(0, 5), min_size=1)), max_size=3
    )
)
def test_undoing_any_verdict_restores_the_labels_and_classes(project, proposal, livestock_groups, steps):
    builders.label_groups(project, livestock_groups[:2], "shelter")
    initial_state = get_label_names(project), get_class_names(project)
    for verdict, selected_indices in steps:
        options = {"class_id": ClassSet(project).ids[0], "overwrite": True}
        action = resolution.resolve_proposal(
            project,
            None,
            proposal,
            verdict,
            [livestock_groups[row].id for row in selected_indices],
            **options,
        )
        resolution.undo_verdict(project, action, None)
        assert (get_label_names(project), get_class_names(project)) == initial_state
    assert list(proposals.get_pending_proposals(project)) == [proposal]
