from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from django.utils import timezone

from annotator.formats.rows import Row
from annotator.models.jobs import Job
from annotator.models.projects import Project
from annotator.services.common.exceptions import ServiceError
from annotator.services.detection import auto_detection, corpora, proposals, resolution, runs
from annotator.services.jobs import runner
from annotator.services.operations import scheduler
from annotator.services.projects import lifecycle
from detector import detect
from tests import builders, proposal_builders


@pytest.fixture
def livestock_groups(project):
    return builders.add_tweets(project, proposal_builders.LIVESTOCK)


@pytest.fixture
def lexical_project(populated_project, livestock_groups):
    """Return the populated project without an encoder, which makes detection faster."""
    Project.objects.filter(id=populated_project.id).update(encoder="")
    return populated_project


def run_detection(project, **options):
    detection = runs.start_detection(project, None, **options)
    scheduler.run_job_to_completion(detection.job)
    return project.detections.get(id=detection.id)


def test_every_method_and_trigger_of_the_detector_is_offered():
    assert (set(runs.METHOD_TITLES), set(runs.TRIGGER_TITLES)) == (set(detect.METHODS), set(detect.TRIGGERS))


def test_only_new_data_outside_the_test_set_advances_the_test_index(lexical_project):
    first = runs.serialize_detection_result(run_detection(lexical_project))
    rows = [Row(line, f"Cattle need hay at pen {line}", split="test") for line in range(30)]
    builders.label_groups(lexical_project, builders.add_tweets(lexical_project, rows)[:15], "water")
    assert runs.serialize_detection_result(run_detection(lexical_project)) == first

    builders.add_tweets(lexical_project, ["The bridge is down"])
    assert (first["look"], run_detection(lexical_project).test_index) == (1, 2)


def test_the_detector_gets_times_only_of_dated_tweets(project):
    noon = datetime(2026, 3, 12, 12, tzinfo=UTC)
    builders.add_tweets(project, [Row(1, "Dated", posted_at=noon), "Undated"])
    corpus = corpora.build_corpus(
        project, corpora.select_corpus_groups(project, corpora.get_max_group_id()), with_vectors=False
    )
    np.testing.assert_array_equal(corpus.pool_times, [noon.timestamp(), np.nan])


@pytest.mark.parametrize(
    ("max_missing_count", "wait", "with_vectors"), [(32, False, True), (31, False, False), (31, True, True)]
)
def test_detection_waits_for_vectors_when_few_are_missing_or_when_asked(
    project, livestock_groups, monkeypatch, max_missing_count, wait, with_vectors
):
    monkeypatch.setattr(runs, "MAX_AWAITED_VECTORS", max_missing_count)
    assert run_detection(project, wait_for_vectors=wait).with_vectors == with_vectors


def test_a_manual_detection_is_idempotent_and_cancels_an_automatic_one(project, livestock_groups):
    automatic = runs.start_detection(project, None, automatic=True)
    manual = runs.start_detection(project, None)

    assert runs.start_detection(project, None) == manual != automatic
    assert Job.objects.get(id=automatic.job_id).status == "cancelled"
    with pytest.raises(ServiceError, match="still going"):
        runs.start_detection(project, None, method="sortprd")


def test_a_matching_proposal_is_updated_and_a_different_one_is_added(project, livestock_groups):
    first = proposal_builders.create_proposal(project, livestock_groups[:10])
    resolution.resolve_proposal(project, None, first, "later")
    repeated, other = proposal_builders.store_proposals(
        project,
        proposal_builders.build_detector_proposal(livestock_groups[2:14], name="Sheep"),
        proposal_builders.build_detector_proposal(livestock_groups[20:]),
    )

    assert (repeated, repeated.name, repeated.verdict) == (first, "Sheep", "later")
    assert proposals.get_ranked_group_ids(first) == [group.id for group in livestock_groups[2:14]]
    assert list(proposals.get_pending_proposals(project)) == [other]


def test_a_proposal_stays_triggered_when_a_later_test_is_not_significant(project, livestock_groups):
    proposal_builders.create_proposal(project, livestock_groups)
    proposal_builders.create_proposal(project, livestock_groups, triggered=False, name="Faint")
    assert [(p.name, p.triggered) for p in project.proposals.all()] == [("Cattle, hay", True)]


def test_a_proposal_resolved_during_a_detection_is_not_recreated(project, livestock_groups):
    proposal = proposal_builders.create_proposal(project, livestock_groups)
    selection = corpora.select_corpus_groups(project, corpora.get_max_group_id())
    resolution.resolve_proposal(project, None, proposal, "not-a-class")
    proposal_builders.store_proposals(
        project, proposal_builders.build_detector_proposal(livestock_groups), selection=selection
    )
    assert [p.verdict for p in project.proposals.all()] == ["not-a-class"]


def test_initial_classes_stop_being_pending_once_the_project_has_labels(project, livestock_groups):
    proposal_builders.create_proposal(project, livestock_groups[:10], kind="first")
    newer = proposal_builders.create_proposal(project, livestock_groups[20:])
    assert list(proposals.get_pending_proposals(project)) == [newer]


def test_initial_classes_raise_no_alert_and_are_superseded(project, livestock_groups, login_as):
    proposal_builders.create_proposal(project, livestock_groups[:10], kind="first")
    newer = proposal_builders.create_proposal(project, livestock_groups[20:], kind="first")
    assert (
        list(proposals.get_initial_class_proposals(project)),
        list(proposals.get_alert_proposals(project)),
    ) == ([newer], [])
    assert "Themes to start from" in login_as("administrator").get("/p/flood/proposals/").text
    assert "may be forming" not in login_as("administrator").get("/p/flood/").text


def test_old_detections_are_deleted_unless_they_have_a_triggered_proposal(project, monkeypatch):
    monkeypatch.setattr(runs, "MAX_RETAINED_DETECTIONS", 2)
    Project.objects.filter(id=project.id).update(encoder="")
    groups = builders.add_tweets(project, proposal_builders.LIVESTOCK[:4])
    triggered = proposal_builders.create_proposal(project, groups[:2])
    proposal_builders.create_proposal(project, groups[2:], triggered=False)
    latest_detections = [run_detection(project) for _ in range(3)][1:]

    assert list(project.proposals.all()) == [triggered]
    assert list(project.detections.order_by("id")) == [triggered.detection, *latest_detections]
    assert project.jobs.filter(kind=runs.run_detection.name).count() == 3


def test_counting_pending_proposals_takes_one_query(project, livestock_groups, django_assert_num_queries):
    proposal_builders.store_proposals(
        project,
        proposal_builders.build_detector_proposal(livestock_groups[:10]),
        proposal_builders.build_detector_proposal(livestock_groups[20:], triggered=False),
    )
    with django_assert_num_queries(1):
        assert proposals.get_pending_proposals(project).count() == 1


def ingest_and_get_delay(project, tweet_count):
    """Add tweets and return the delay until the next automatic detection, or None if none is scheduled."""
    builders.add_tweets(project, [f"Report {project.group_count + n}" for n in range(tweet_count)])
    auto_detection.schedule_detection_jobs(project)
    job = project.jobs.filter(kind=auto_detection.start_automatic_detection.name, status="queued").first()
    return job and job.not_before - timezone.now()


def start_due_detection(project):
    project.jobs.filter(kind=auto_detection.start_automatic_detection.name).update(not_before=timezone.now())
    runner.run_step(project.jobs.get(kind=auto_detection.start_automatic_detection.name).id)
    return runs.get_active_detection(project)


def test_auto_detection_requires_enough_new_tweets_and_a_minimum_interval(project):
    builders.label_groups(project, builders.add_tweets(project, ["No water"]), "water")
    assert ingest_and_get_delay(project, 198) is None
    assert timedelta() < ingest_and_get_delay(project, 1) <= auto_detection.DEBOUNCE_DELAY
    detection = start_due_detection(project)
    assert detection.automatic

    runner.cancel_job(detection.job)
    assert ingest_and_get_delay(project, 199) is None
    assert (
        auto_detection.DEBOUNCE_DELAY
        < ingest_and_get_delay(project, 1)
        <= auto_detection.MIN_DETECTION_INTERVAL
    )


def test_auto_detection_reruns_when_vectors_become_available(lexical_project, monkeypatch):
    monkeypatch.setattr(auto_detection, "MIN_NEW_GROUPS", 100)
    detection = run_detection(lexical_project)
    assert ingest_and_get_delay(lexical_project, 0) is None

    lexical_project.embedded_count = lexical_project.group_count
    lexical_project.save(update_fields=["embedded_count"])
    assert ingest_and_get_delay(lexical_project, 0) is not None
    assert start_due_detection(lexical_project).id > detection.id


def test_auto_detection_proposes_initial_classes_only_to_a_project_that_has_none(project):
    assert ingest_and_get_delay(project, 200) is None
    assert ingest_and_get_delay(lifecycle.create_project("Blank"), 200) is not None


def test_auto_detection_reruns_after_a_run_with_twice_the_labels(populated_project, monkeypatch):
    monkeypatch.setattr(auto_detection, "MIN_NEW_GROUPS", 50)
    monkeypatch.setattr(auto_detection, "MIN_LABEL_COUNT", 48)
    detection = run_detection(populated_project)
    builders.train_project(populated_project)
    assert ingest_and_get_delay(populated_project, 0) is None

    populated_project.detections.filter(id=detection.id).update(labelled_count=24)
    populated_project.refresh_from_db()
    assert ingest_and_get_delay(populated_project, 0) is not None


def test_a_detection_without_labels_does_not_advance_the_test_index(project):
    Project.objects.filter(id=project.id).update(encoder="")
    groups = builders.add_tweets(project, proposal_builders.LIVESTOCK)
    test_indices = [run_detection(project).test_index]
    for group in groups[:2]:
        builders.label_groups(project, [group], "water")
        test_indices.append(run_detection(project).test_index)
    assert test_indices == [1, 1, 2]
