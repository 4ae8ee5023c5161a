"""Archiving a class in a single-label project leaves its tweets' labels alone."""

import pytest

from annotator.models.queues import Queue
from annotator.services.annotation import label_errors
from annotator.services.classes import editing
from annotator.services.detection import resolution, runs
from annotator.services.labels import review_requests
from annotator.services.operations import scheduler
from annotator.services.projects import class_set
from annotator.services.projects.class_set import ClassSet
from tests import builders, proposal_builders, run_builders


@pytest.fixture
def project(project):
    project.multi_label = False
    project.save(update_fields=["multi_label"])
    run_builders.disable_encoder(project)
    return project


def archive_class(project, name):
    editing.archive_class(project, None, ClassSet(project).find_by_name(name))


def test_tweets_of_an_archived_class_are_not_offered_for_review(project):
    mislabelled_group = run_builders.train_with_label_error(project)
    shelter_ids = set(
        ClassSet(project).find_by_name("shelter").effective_labels.values_list("group_id", flat=True)
    )
    open_requests = review_requests.get_open_requests(project, Queue.LABEL_ERRORS, Queue.RECHECKS)
    assert open_requests.filter(group=mislabelled_group).exists()

    archive_class(project, "shelter")

    assert not open_requests.filter(group_id__in=shelter_ids).exists()
    pairs_by_queue = label_errors.find_labels_to_review(project, ClassSet(project))
    assert shelter_ids.isdisjoint(group_id for pairs in pairs_by_queue.values() for group_id, _ in pairs)


def test_a_verdict_keeps_the_label_of_an_archived_class(project):
    groups = builders.add_tweets(project, proposal_builders.LIVESTOCK[:3])
    builders.label_groups(project, groups[:1], "water")
    archive_class(project, "water")
    proposal = proposal_builders.create_proposal(project, groups)

    action = resolution.resolve_proposal(project, None, proposal, "add", class_id=ClassSet(project).ids[0])

    assert action.detail["kept"] == [groups[0].id]


def test_a_detection_does_not_propose_the_tweets_of_an_archived_class(project):
    builders.populate_project(project)
    class_set.create_class(project, "livestock")
    builders.label_groups(project, builders.add_tweets(project, proposal_builders.LIVESTOCK), "livestock")

    def detect_proposals():
        detection = runs.start_detection(project, None)
        scheduler.run_job_to_completion(detection.job)
        detection.refresh_from_db()
        return [(result["name"], result["kind"], result["triggered"]) for result in detection.results]

    expected_proposals = detect_proposals()
    archive_class(project, "livestock")
    assert detect_proposals() == expected_proposals
