"""Models, predictions and proposals after an undo or a deletion."""

import pytest
from django.utils import timezone

from annotator.formats.rows import Deletion
from annotator.models.predictions import EffectiveLabel
from annotator.models.runs import SelfLabel
from annotator.services.common.exceptions import ServiceError
from annotator.services.detection import proposals, resolution
from annotator.services.exports import exporter
from annotator.services.imports import importer, undo
from annotator.services.jobs import runner
from annotator.services.labels import decisions
from annotator.services.operations import deletion, scheduler
from annotator.services.projects import class_set, lifecycle
from annotator.services.training import model_registry, runs, snapshots
from classifier.model import Model
from tests import builders, proposal_builders, run_builders
from tests.file_builders import export_columns, import_file


@pytest.fixture
def project(project):
    run_builders.disable_encoder(project)
    return project


def import_livestock(project):
    """Import the livestock tweets, labelled alternately medical and none. Return the import record."""
    rows = [
        f'"{text}",{("medical", "none")[index % 2]}' for index, text in enumerate(proposal_builders.LIVESTOCK)
    ]
    return import_file(project, "\n".join(["text,labels", *rows]))


def undo_import(project, import_record):
    undo.undo_import(project, import_record, None)
    scheduler.run_until_idle(project)


def get_run_parents(project):
    return list(project.runs.order_by("number").values_list("number", "continues"))


def test_a_run_is_replaced_once_after_one_of_its_labels_is_undone(populated_project):
    project = populated_project
    action = builders.label_groups(project, project.groups.filter(labelled=False)[:1], "medical")
    builders.train_project(project, method="paper")

    decisions.undo_decisions(project, builders.label_groups(project, project.groups.all()[:1], "water"), None)
    scheduler.run_until_idle(project)
    assert get_run_parents(project) == [(1, None)]

    decisions.undo_decisions(project, action, None)
    scheduler.run_until_idle(project)
    assert get_run_parents(project) == [(1, None), (2, None)]
    live_run = project.live_model.run
    assert (live_run.number, live_run.options["method"], project.live_model.labelled_count) == (
        2,
        "paper",
        48,
    )


def test_a_label_undone_during_a_run_replaces_that_run(populated_project):
    project = populated_project
    action = builders.label_groups(project, project.groups.filter(labelled=False)[:1], "medical")
    runner.run_step(runs.start_run(project, None, method="paper").job_id)

    decisions.undo_decisions(project, action, None)
    scheduler.run_until_idle(project)

    assert (project.live_model.run.number, project.live_model.labelled_count) == (2, 48)


def test_undoing_an_import_asks_first_and_deletes_its_models_and_proposals(populated_project, login_as):
    project, client = populated_project, login_as("administrator")
    import_record = import_livestock(project)
    builders.train_project(project, method="paper")
    old_model = project.live_model
    proposal_builders.create_proposal(
        project, list(project.groups.filter(text__in=proposal_builders.LIVESTOCK))
    )

    confirmation = client.post(f"/p/flood/log/{import_record.action_id}/undo/", follow=True)
    assert all(text in confirmation.text for text in ("32 tweets", "1 model<", "1 open proposal<"))
    assert project.tweets.count() == 128
    client.post(confirmation.request["PATH_INFO"], {"sure": ""})
    scheduler.run_until_idle(project)

    model = Model.from_bytes(exporter.export_model(project, None))
    assert set(model.scorer.texts).isdisjoint(proposal_builders.LIVESTOCK)
    assert set(model.held_out.ids.tolist()) <= set(project.groups.values_list("id", flat=True))
    assert not SelfLabel.objects.filter(iteration__run=old_model.run).exists()
    assert (proposals.get_alert_proposals(project).count(), project.detections.get().results) == (0, [])
    with pytest.raises(ServiceError, match="no longer stored"):
        model_registry.activate_model(project, old_model, None)


def test_undoing_the_only_labelled_import_leaves_no_model_or_prediction(project, get_user):
    groups = builders.add_tweets(project, [f"{text} again" for text in proposal_builders.LIVESTOCK[:12]])
    import_record = import_livestock(project)
    builders.train_project(project, method="paper")
    assert set(export_columns(project, "label_source")) != {("",), ("human",)}

    undo_import(project, import_record)

    assert (project.live_model, EffectiveLabel.objects.count(), project.blobs.count()) == (None, 0, 0)
    assert set(export_columns(project, "label_source predictions")) == {("", "")}
    for index, group in enumerate(groups):
        builders.label_groups(project, [group], ("water", "shelter")[index % 2], user=get_user("annotator"))
    scheduler.run_until_idle(project)
    assert project.live_model.run.number == 2


def test_undoing_an_import_retains_earlier_models_and_decided_proposals(populated_project):
    project = populated_project
    builders.train_project(project, method="paper")
    model_id, import_record = project.live_model_id, import_file(project, "text\nNothing new here\n")
    proposal = proposal_builders.create_proposal(project, list(project.groups.all()))
    resolution.resolve_proposal(project, None, proposal, "not-a-class")

    undo_import(project, import_record)

    assert (project.live_model_id, project.runs.count(), project.proposals.get()) == (model_id, 1, proposal)


def test_deleting_the_last_tweet_of_a_proposal_deletes_the_proposal(project):
    groups = builders.add_tweets(project, proposal_builders.LIVESTOCK[:2])
    proposal_builders.create_proposal(project, groups)
    for group, expected_count in zip(groups, (1, 0), strict=True):
        deletion.delete_tweet(project, group, None)
        assert project.proposals.count() == expected_count


def test_undoing_an_import_retains_later_work_that_did_not_use_it(populated_project):
    project = populated_project
    import_record = import_file(project, "text\nA post from a live source\n")
    builders.train_project(project, method="paper", baseline="supervised")
    model_id = project.live_model_id
    proposal = proposal_builders.create_proposal(
        project, list(project.groups.filter(labelled=False).order_by("id")[:5])
    )
    queued_run = runs.start_run(project, None, method="paper", baseline="supervised")
    impact = undo.get_undo_impact(project, import_record)
    assert (impact.model_count, impact.proposal_count) == (0, 0)

    undo_import(project, import_record)

    assert project.trained_models.get(id=model_id).rejection_reason == ""
    assert (project.live_model.run, project.proposals.get(), project.tweets.count()) == (
        queued_run,
        proposal,
        96,
    )


def test_undoing_an_import_restarts_a_run_that_has_its_tweets_in_the_pool(populated_project):
    project = populated_project
    import_record = import_file(project, "text\nA post from a live source\n")
    runner.run_step(runs.start_run(project, None, method="paper").job_id)

    undo_import(project, import_record)

    assert list(project.runs.order_by("number").values_list("job__status", "pool_count")) == [
        ("cancelled", 49),
        ("done", 48),
    ]


def test_undoing_an_import_replaces_the_models_of_projects_that_learnt_from_it(populated_project):
    project, source_project = populated_project, lifecycle.create_project("Earlier")
    run_builders.disable_encoder(source_project)
    class_set.create_class(source_project, "medical")
    unlabelled_record = import_file(source_project, "text\nA post from a live source\n")
    labelled_record = import_livestock(source_project)
    builders.train_project(
        project, source_projects=[snapshots.build_source_project_entry(project, source_project)]
    )
    old_model = project.live_model
    assert undo.get_undo_impact(source_project, labelled_record).dependent_project_count == 1

    for import_record, expected_run_number in ((unlabelled_record, 1), (labelled_record, 2)):
        undo_import(source_project, import_record)
        scheduler.run_until_idle(project)
        assert project.live_model.run.number == expected_run_number
    assert not project.blobs.filter(key=model_registry.get_model_key(old_model.id)).exists()


def test_an_authors_deletion_replaces_the_paper_model_that_holds_the_text(populated_project):
    project = populated_project
    builders.train_project(project, method="paper", baseline="supervised")
    old_model = project.live_model
    text = model_registry.load_model(old_model).scorer.texts[0]
    unused_tweet = project.tweets.filter(group__labelled=False).first()

    for tweet, expected_run_number in ((unused_tweet, 1), (project.tweets.get(text=text), 2)):
        importer.create_importer(project, None, "feed").prepare_batch([Deletion(1, tweet.source_id)])()
        project.jobs.filter(kind="invalidation.paper").update(not_before=timezone.now())
        scheduler.run_until_idle(project)
        assert project.live_model.run.number == expected_run_number
    assert text not in model_registry.load_model(project.live_model).scorer.texts
    assert not project.blobs.filter(key=model_registry.get_model_key(old_model.id)).exists()


def test_the_count_that_a_model_learnt_from_excludes_repeats(populated_project):
    project = populated_project
    text = project.groups.filter(labelled=True).first().text
    import_file(project, f'id,text,author\nnew,"{text}",someone\n')
    builders.train_project(project, method="paper", baseline="supervised")
    assert (project.labelled_count, project.live_model.learnt_count) == (49, 48)


def test_a_run_is_replaced_after_a_label_of_its_source_project_is_undone(populated_project):
    project, source_project = populated_project, lifecycle.create_project("Earlier")
    run_builders.disable_encoder(source_project)
    class_set.create_class(source_project, "medical")
    action = builders.label_groups(
        source_project, builders.add_tweets(source_project, ["A doctor"]), "medical"
    )
    entry = snapshots.build_source_project_entry(project, source_project)
    builders.train_project(project, source_projects=[entry], baseline="supervised")

    decisions.undo_decisions(source_project, action, None)
    builders.add_tweets(project, ["Any change makes reconciliation due"])
    scheduler.run_until_idle(project)

    assert get_run_parents(project) == [(1, None), (2, None)]
