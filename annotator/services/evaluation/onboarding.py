"""Onboarding steps, warnings and job status for a project's home page."""

from dataclasses import dataclass
from datetime import timedelta

from django.db.models import Q
from django.utils import timezone

from annotator.models.jobs import Job
from annotator.models.projects import Project
from annotator.services.common.formatting import format_count
from annotator.services.projects.class_set import ClassSet
from annotator.services.training.auto_training import MIN_FIRST_RUN_DECISIONS

MIN_LABELS_PER_CLASS = 5


@dataclass(frozen=True)
class OnboardingStep:
    """One step towards a first model. `permission` is required to open the page named `url_name`."""

    title: str
    description: str
    is_complete: bool
    link_text: str
    url_name: str
    permission: str


def get_onboarding_steps(project: Project, classes: ClassSet) -> list[OnboardingStep]:
    labelled_count = project.labelled_count
    return [
        OnboardingStep(
            "Bring in tweets",
            "A spreadsheet, or an export from Twitter/X, Mastodon, Bluesky or another labelling tool.",
            project.tweet_count > 0,
            "Import a file",
            "imports",
            "manage",
        ),
        OnboardingStep(
            "Choose the classes",
            "Write your own, take the ready humanitarian set, or let Upwell propose some from the tweets.",
            len(classes) > 0,
            "Add classes",
            "classes",
            "manage",
        ),
        OnboardingStep(
            "Label a few tweets",
            f"{MIN_FIRST_RUN_DECISIONS} are enough to begin with."
            + f" So far: {labelled_count:,}." * bool(labelled_count),
            labelled_count >= (min(MIN_FIRST_RUN_DECISIONS, project.group_count) or 1),
            "Open the desk",
            "desk",
            "label",
        ),
        OnboardingStep(
            "Let Upwell learn",
            f"A run starts by itself after {MIN_FIRST_RUN_DECISIONS} decisions at the desk, or when an "
            "administrator asks. It learns from the labels, the descriptions and the stream, and "
            "classifies every tweet.",
            project.live_model_id is not None,
            "Start a run",
            "runs",
            "manage",
        ),
    ]


def get_next_onboarding_step(project: Project) -> OnboardingStep | None:
    """Return the first incomplete step, or None once a model is live."""
    steps = [] if project.live_model_id else get_onboarding_steps(project, ClassSet(project))
    return next((step for step in steps if not step.is_complete), None)


def get_low_label_warning(project: Project, classes: ClassSet) -> str:
    """Return a warning if the live model has under `MIN_LABELS_PER_CLASS` labels per class, else ""."""
    model, min_label_count = project.live_model, MIN_LABELS_PER_CLASS * len(classes)
    if not model or model.learnt_count >= min_label_count:
        return ""
    return (
        f"The model has learnt from {format_count(model.learnt_count, 'labelled tweet')} so far, so its "
        f"classes are rough guesses. About {min_label_count:,} make a fair start."
    )


def get_visible_jobs(project: Project) -> list[Job]:
    """Return the active jobs and those that failed in the last day.

    Recurring jobs appear only after a few seconds, so that short ones do not make the list flicker.
    """
    now = timezone.now()
    active_filter = Q(status__in=Job.ACTIVE, hidden=False, not_before__lte=now + timedelta(seconds=2))
    long_running_filter = Q(key="") | Q(created_at__lt=now - timedelta(seconds=3))
    failed_filter = Q(status=Job.Status.FAILED, finished_at__gt=now - timedelta(days=1))
    visible_jobs = project.jobs.filter(active_filter & long_running_filter | failed_filter)
    return list(visible_jobs.order_by("priority", "id")[:8])
