"""Running the Class-Detector as a job."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.contrib.auth.models import User
from django.db.models import Max, QuerySet

from annotator.models.jobs import Job
from annotator.models.projects import ActionKind, Project
from annotator.models.proposals import Detection, Proposal
from annotator.services.common.exceptions import ServiceError
from annotator.services.db.transactions import increment_revision, project_transaction
from annotator.services.detection import corpora, proposals, word_lists
from annotator.services.indexes import embedding
from annotator.services.jobs import runner
from annotator.services.projects import audit_log
from detector import types

SCAN_METHOD, ALL_WORDS_ABSTRACTION = "scan", "all"
METHOD_TITLES = {
    SCAN_METHOD: "Scan",
    "gensupp": "GenSupp",
    "sortprd": "SortPrD",
    "prdnewclass": "PrDNewClass",
    "notasvm": "NotaSVM",
}
TRIGGER_TITLES = {"mt": "MT", "mv": "MV"}
# With more vectors missing, a detection runs without them. Auto-detection reruns it once they exist.
MAX_AWAITED_VECTORS = 3000
# Per method and abstraction. Older ones are retained because a user may still be viewing their proposals.
MAX_RETAINED_DETECTIONS = 5


def get_active_detection(project: Project) -> Detection | None:
    return project.detections.filter(job__status__in=Job.ACTIVE).select_related("job").first()


def get_latest_detection(project: Project) -> Detection | None:
    """Return the most recent completed detection."""
    return project.detections.filter(test_index__gt=0).order_by("id").last()


@contextmanager
def _translate_errors(field: str = "") -> Iterator[None]:
    try:
        yield
    except types.DetectionError as error:
        raise ServiceError(str(error), field) from error


def start_detection(
    project: Project,
    user: User | None,
    *,
    method: str = SCAN_METHOD,
    trigger: str = "mt",
    abstraction: str = ALL_WORDS_ABSTRACTION,
    wait_for_vectors: bool = False,
    automatic: bool = False,
) -> Detection:
    """Enqueue a detection, or return the identical active one. An active automatic one is cancelled.

    With `wait_for_vectors`, the job waits for all vectors, however many are missing.
    """
    from detector.abstractions import resolve_abstraction_key

    for field, value, choices in (("method", method, METHOD_TITLES), ("trigger", trigger, TRIGGER_TITLES)):
        if value not in choices:
            raise ServiceError(f"There is no {field} {value!r}. Choose from: {', '.join(choices)}.", field)
    with _translate_errors("abstraction"):
        abstraction = resolve_abstraction_key(abstraction, word_lists.get_word_lists(project))
    with project_transaction(project):
        if not project.tweet_count:
            raise ServiceError("There are no tweets to look through yet. Import some first.")
        if active_detection := get_active_detection(project):
            active_settings = active_detection.method, active_detection.trigger, active_detection.abstraction
            if active_detection.automatic:
                runner.cancel_job(active_detection.job)
            elif active_settings == (method, trigger, abstraction):
                return active_detection
            else:
                raise ServiceError("Another detection is still going. Wait for it, or cancel it.")
        if not automatic:
            audit_log.log_action(project, user, ActionKind.DETECTION, "started a detection")
        return project.detections.create(
            job=run_detection.enqueue(project, wait=wait_for_vectors, newest=corpora.get_max_group_id()),
            user=user,
            automatic=automatic,
            method=method,
            trigger=trigger,
            abstraction=abstraction,
            group_count=project.group_count,
        )


@runner.define_job("detections.examine", "Looking for new classes", priority=6, long_running=True)
def run_detection(step: runner.JobStep) -> None:
    """Run the detector on the project's corpus and store its proposals."""
    from detector.detect import detect

    project, detection = step.project, step.job.detection
    selection = corpora.select_corpus_groups(project, step.params["newest"], with_archived=True)
    # The detector uses vectors only with this abstraction.
    if detection.abstraction == ALL_WORDS_ABSTRACTION:
        embedded_ids = embedding.filter_embedded_ids(selection.group_ids)
        missing_vector_count = len(selection.group_ids) - len(embedded_ids)
        should_wait = step.params["wait"] or missing_vector_count <= MAX_AWAITED_VECTORS
        if should_wait and embedding.defer_until_embedded(step, project, selection.group_ids.tolist()):
            return
        detection.with_vectors = not missing_vector_count
    step.report_progress("Reading the tweets")
    corpus = corpora.build_corpus(project, selection, with_vectors=detection.with_vectors)
    abstraction_titles = word_lists.get_abstraction_titles(project)
    detection.fingerprint = selection.fingerprint
    detection.test_index = _get_test_index(detection)
    with _translate_errors():
        result = detect(
            corpus,
            detection.method,
            detection.abstraction,
            detection.trigger,
            test_index=detection.test_index,
            rejected_proposals=proposals.get_rejected_proposals(project),
            progress_callback=step.report_progress,
        )
    detection.labelled_count, detection.pool_count = len(set(corpus.labelled.ids)), len(corpus.pool)
    detection.note = result.note
    with step.commit(finish=True):
        stored_proposals = proposals.save_proposals(
            detection, result.proposals, selection, abstraction_titles
        )
        detection.results = [
            serialize_detected_proposal(*pair)
            for pair in zip(stored_proposals, result.proposals, strict=True)
        ]
        detection.save()
        _delete_old_detections(detection)
        # Trigger reconciliation: tweets imported during this detection may make another one due.
        increment_revision(project)


def _get_comparable_detections(detection: Detection) -> QuerySet[Detection]:
    return detection.project.detections.filter(method=detection.method, abstraction=detection.abstraction)


def _get_test_index(detection: Detection) -> int:
    """Return the 1-based index of `detection` in the sequence of statistical tests.

    Each test of new data is another chance of a false positive. A detection on identical data reuses its
    index, and one without labels tests nothing, so neither advances the sequence.
    """
    comparable_detections = _get_comparable_detections(detection)
    if identical_detection := comparable_detections.filter(fingerprint=detection.fingerprint).first():
        return identical_detection.test_index
    previous_tests = comparable_detections.filter(labelled_count__gt=0)
    return previous_tests.aggregate(last=Max("test_index", default=0))["last"] + 1


def serialize_detected_proposal(proposal: Proposal, detected: types.Proposal) -> dict[str, Any]:
    field_names = ("name", "description", "kind", "triggered", "p_value", "size", "terms", "evidence")
    return {
        "id": proposal.id,
        **{field: getattr(detected, field) for field in field_names},
        "tweets": detected.ids[: types.TOP_TWEET_COUNT],
    }


def _delete_old_detections(detection: Detection) -> None:
    """Delete the untriggered proposals of old detections, then the old detections left with no proposal."""
    old_detections = list(
        _get_comparable_detections(detection)
        .filter(id__lt=detection.id)
        .order_by("-id")[MAX_RETAINED_DETECTIONS - 1 :]
    )
    Proposal.objects.filter(detection__in=old_detections, verdict="", triggered=False).delete()
    empty_detections = Detection.objects.filter(
        id__in=[old_detection.id for old_detection in old_detections], proposals=None
    )
    job_ids = list(empty_detections.values_list("job_id", flat=True))
    empty_detections.delete()
    Job.objects.filter(id__in=job_ids).delete()


def describe_detection_settings(detection: Detection) -> str:
    """Return the settings as display text, such as "GenSupp with MT, by places"."""
    method = METHOD_TITLES[detection.method]
    if detection.method != SCAN_METHOD:
        method += f" with {TRIGGER_TITLES[detection.trigger]}"
    if detection.abstraction == ALL_WORDS_ABSTRACTION:
        is_lexical_scan = detection.method == SCAN_METHOD and not detection.with_vectors
        return f"{method}, from words alone" if is_lexical_scan else method
    built_in_title = word_lists.get_abstraction_titles().get(detection.abstraction, "").lower()
    return f"{method}, by {built_in_title or detection.abstraction.removeprefix('list:')}"


def serialize_detection_result(detection: Detection) -> dict[str, Any]:
    """Return the results as JSON. The same data and settings give the same output."""
    source_ids = proposals.get_source_ids(
        [group_id for result in detection.results for group_id in result["tweets"]]
    )
    serialized_proposals = [
        result | {"tweets": [source_ids[group_id] for group_id in result["tweets"] if group_id in source_ids]}
        for result in detection.results
    ]
    return {
        "triggered": detection.triggered,
        "proposals": serialized_proposals,
        "note": detection.note,
        "method": detection.method,
        "abstraction": detection.abstraction,
        "look": detection.test_index,
        "labelled": detection.labelled_count,
        "unlabelled": detection.pool_count,
        "with_vectors": detection.with_vectors,
    }


def serialize_detection(detection: Detection) -> dict[str, Any]:
    """Return the detection's job status and results as API JSON."""
    job = detection.job
    job_status = {"detection": detection.id, "status": job.status, "error": job.error}
    return job_status | serialize_detection_result(detection)
