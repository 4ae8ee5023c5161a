"""The sample project: a fictional disaster, imported and trained through the normal pipeline."""

import secrets
from collections.abc import Callable
from pathlib import Path

from django.contrib.auth.models import User
from django.db import transaction

from annotator.formats.classes import read_classes
from annotator.formats.layout import ReadOptions
from annotator.models.projects import Project, Role
from annotator.services.detection import runs as detection_runs
from annotator.services.imports import importer
from annotator.services.indexes import place_mentions
from annotator.services.operations import scheduler
from annotator.services.projects import lifecycle
from annotator.services.training import runs

SAMPLE_PROJECT_NAME = "Cyclone Ondrel"
SAMPLE_DIRECTORY = Path(__file__).parents[2] / "sample"


def get_or_create_sample_project(progress_callback: Callable[[str], None]) -> Project:
    """Return the sample project, creating and importing it if necessary."""
    if existing_project := Project.objects.filter(sample=True, deleting=False).first():
        return existing_project
    # A real project may have the same name. The sample's users must never get access to it.
    with transaction.atomic():
        sample_project = lifecycle.create_project(
            _generate_unique_name(SAMPLE_PROJECT_NAME, lifecycle.find_project)
        )
        sample_project.sample, sample_project.name = True, f"{sample_project.name} (fictional sample)"
        sample_project.save(update_fields=["sample", "name"])
        importer.import_classes(sample_project, read_classes(SAMPLE_DIRECTORY / "classes.csv"))
        file_summary = importer.summarize_file(
            importer.create_reader(sample_project, SAMPLE_DIRECTORY / "tweets.csv", ReadOptions())
        )
        (sample_importer,) = importer.create_file_importers(
            sample_project, None, [("tweets.csv", file_summary)]
        )
        sample_importer.import_file(file_summary, progress_callback)
        place_mentions.replace_place_list(sample_project, None, SAMPLE_DIRECTORY / "places.csv")
    return sample_project


def train_sample_project(sample_project: Project) -> None:
    """Run the first training and detection, unless the project already has a live model."""
    if not sample_project.live_model_id:
        run = runs.get_active_run(sample_project) or runs.start_run(sample_project, None)
        scheduler.run_job_to_completion(run.job)
        scheduler.run_job_to_completion(detection_runs.start_detection(sample_project, None).job)
        scheduler.run_until_idle(sample_project)


def reset_sample_credentials(sample_project: Project) -> list[tuple[str, str]]:
    """Return (username, new password) for each role. These users can access only the sample project."""
    credentials = []
    for role in Role:
        # A user who has since joined a real project is a real account, whose password must not be reset.
        sample_users = User.objects.filter(
            memberships__project=sample_project, memberships__role=role, is_superuser=False
        )
        sample_users = sample_users.exclude(memberships__project__sample=False).filter(
            username__startswith=f"demo-{role}"
        )
        if not (user := sample_users.first()):
            username = _generate_unique_name(
                f"demo-{role}", lambda username: User.objects.filter(username__iexact=username).exists()
            )
            user = User.objects.create_user(username)
            sample_project.members.create(user=user, role=role)
        user.set_password(password := secrets.token_hex(6))
        user.save()
        credentials.append((user.username, password))
    return credentials


def _generate_unique_name(name: str, is_taken: Callable[[str], object]) -> str:
    suffix, candidate_name = 1, name
    while is_taken(candidate_name):
        suffix += 1
        candidate_name = f"{name}-{suffix}"
    return candidate_name
