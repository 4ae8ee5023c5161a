"""Model-written tweets on a topic that the test project has no class for, and proposal builders."""

from itertools import product

from django.utils import timezone

from annotator.models.jobs import Job
from annotator.services.db.transactions import project_transaction
from annotator.services.detection import corpora, proposals, runs, word_lists
from detector import types
from tests.builders import TOWNS

LIVESTOCK = [
    phrase.format(town)
    for town, phrase in product(
        TOWNS,
        [
            "Cattle stranded near {}, the herd has no hay",
            "Sheep and cattle drowning on {} farms",
            "{} farmers beg for hay to feed their sheep",
            "Vet wanted for a sick herd of cattle at {}",
        ],
    )
]


def build_detector_proposal(groups, **fields):
    ids = tuple(group.id for group in groups)
    defaults = {
        "kind": "new",
        "name": "Cattle, hay",
        "description": "Tweets that mention cattle or hay.",
        "triggered": True,
        "p_value": 0.002,
        "size": len(ids),
        "ids": ids,
        "scores": (1.0,) * len(ids),
        "terms": ("cattle", "hay"),
        "terms_by_abstraction": {"all": ("cattle", "hay"), "hashtags": ()},
        "evidence": "None of these tweets is labelled.",
        "nearest_class": None,
        "contrast_ids": (),
    }
    return types.Proposal(**defaults | fields)


def store_proposals(project, *detector_proposals, selection=None):
    """Save `detector_proposals` as the result of a completed detection. Return the `Proposal` rows."""
    detection = runs.start_detection(project, None)
    Job.objects.filter(id=detection.job_id).update(status=Job.Status.DONE, finished_at=timezone.now())
    selection = selection or corpora.select_corpus_groups(project, corpora.get_max_group_id())
    with project_transaction(project):
        stored_proposals = proposals.save_proposals(
            detection, detector_proposals, selection, word_lists.get_abstraction_titles()
        )
        detection.test_index = 1
        detection.results = list(
            map(runs.serialize_detected_proposal, stored_proposals, detector_proposals, strict=True)
        )
        detection.save()
        return stored_proposals


def create_proposal(project, groups, **fields):
    return store_proposals(project, build_detector_proposal(groups, **fields))[0]
