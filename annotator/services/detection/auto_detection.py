"""Automatic detection runs, scheduled as tweets and labels accumulate."""

from datetime import timedelta

from django.utils import timezone

from annotator.models.projects import Project
from annotator.models.proposals import Detection
from annotator.services.detection import runs
from annotator.services.jobs import runner
from annotator.services.projects.class_set import ClassSet

# Each sequential test lowers the significance level of later ones, so detections are spaced out. One is due
# when the group count has grown by GROWTH_RATIO, clamped to between MIN_NEW_GROUPS and MAX_NEW_GROUPS.
GROWTH_RATIO = 0.1
MIN_NEW_GROUPS, MAX_NEW_GROUPS = 200, 20_000
# One is also due after a run with at least this many labels, and twice as many as the last detection.
MIN_LABEL_COUNT = 100
MIN_DETECTION_INTERVAL = timedelta(minutes=10)
# Lets an import in progress finish first.
DEBOUNCE_DELAY = timedelta(seconds=20)


def _get_last_default_detection(project: Project) -> Detection | None:
    """Return the latest default detection. A failed or cancelled one counts, or it would restart at once."""
    default_detections = project.detections.filter(
        method=runs.SCAN_METHOD, abstraction=runs.ALL_WORDS_ABSTRACTION
    )
    return default_detections.order_by("id").last()


def _has_label_count_doubled(project: Project, last_detection: Detection) -> bool:
    run = project.live_model.run if project.live_model else None
    if not run or run.created_at < last_detection.created_at:
        return False
    return run.train_count + run.validation_count >= max(MIN_LABEL_COUNT, 2 * last_detection.labelled_count)


def _is_detection_due(project: Project, last_detection: Detection | None) -> bool:
    if project.group_count < MIN_NEW_GROUPS or runs.get_active_detection(project):
        return False
    # Without labels the detector proposes initial classes, which a project that has classes does not need.
    if not project.labelled_count and ClassSet(project):
        return False
    if not last_detection:
        return True
    has_new_vectors = (
        last_detection.test_index > 0
        and not last_detection.with_vectors
        and project.embedded_count >= project.group_count
    )
    required_new_count = min(max(MIN_NEW_GROUPS, GROWTH_RATIO * last_detection.group_count), MAX_NEW_GROUPS)
    return (
        has_new_vectors
        or project.group_count - last_detection.group_count >= required_new_count
        or _has_label_count_doubled(project, last_detection)
    )


def schedule_detection_jobs(project: Project) -> None:
    """Enqueue a delayed automatic detection if one is due."""
    last_detection = _get_last_default_detection(project)
    if not _is_detection_due(project, last_detection):
        return
    delay = DEBOUNCE_DELAY
    if last_detection:
        delay = max(delay, MIN_DETECTION_INTERVAL - abs(timezone.now() - last_detection.created_at))
    start_automatic_detection.enqueue_unique(project, delay=delay.total_seconds())


@runner.define_job("monitoring.look_again", "Starting a detection on new tweets", priority=6, hidden=True)
def start_automatic_detection(step: runner.JobStep) -> None:
    with step.commit(finish=True):
        if _is_detection_due(step.project, _get_last_default_detection(step.project)):
            runs.start_detection(step.project, None, automatic=True)
