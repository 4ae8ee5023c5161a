"""Permanent deletion of a tweet or a project."""

import json
import uuid

from django.contrib.auth.models import User
from django.db import transaction

from annotator.models.imports import ImportDuplicate, ImportProblem
from annotator.models.jobs import Job
from annotator.models.projects import ActionKind, Project
from annotator.models.tweets import Group, get_displayed_tweets
from annotator.services.common.exceptions import ServiceError
from annotator.services.db import blobs
from annotator.services.db.transactions import project_transaction
from annotator.services.detection.invalidation import delete_empty_proposals
from annotator.services.imports import uploads
from annotator.services.indexes import purging
from annotator.services.jobs import runner
from annotator.services.projects import audit_log
from annotator.services.projects.class_set import ClassSet
from annotator.services.training import invalidation, model_registry, runs
from annotator.services.tweets import deletion
from classifier.methods.paper_estimators import PaperScorer

DELETE_BATCH_SIZE = 2000


def delete_tweet(project: Project, group: Group, user: User | None) -> bool:
    """Delete the tweets of `group`, but not its repeats. Return whether the live model was deleted too."""
    model_ids_to_delete = _find_models_containing_text(project, group.text)
    with project_transaction(project):
        was_live = project.live_model_id in model_ids_to_delete
        _purge_tweet_from_imports(project, group)
        tweet_ids = list(get_displayed_tweets([group.id]).values_list("id", flat=True))
        deletion.delete_tweets(project, tweet_ids)
        delete_empty_proposals(project)
        invalidation.delete_models(
            project, model_ids_to_delete, "It held the text of a tweet that has been deleted."
        )
        audit_log.log_action(
            project, user, ActionKind.DELETE, f"deleted a tweet ({len(tweet_ids):,} with its copies)"
        )
        _restart_training(project, user)
        purging.purge_deleted_data.enqueue_unique(project)
    return was_live


def _purge_tweet_from_imports(project: Project, group: Group) -> None:
    """Remove the tweet's text from rejected raw rows, and delete stopped imports' uploads that contain it."""
    tweets = get_displayed_tweets([group.id])
    # The shortest duplicate has no retweet prefix, so it is a substring of the others.
    text = min(tweets.values_list("text", flat=True), key=len, default=group.text)[:200]
    json_encodings = (json.dumps(text, ensure_ascii=ensure_ascii)[1:-1] for ensure_ascii in (True, False))
    for encoded_text in {text, text.replace('"', '""'), *json_encodings}:
        ImportProblem.objects.filter(source__project=project, raw__contains=encoded_text).update(raw="")
    import_action_ids = {
        *tweets.values_list("action_id", flat=True),
        *ImportDuplicate.objects.filter(tweet__in=tweets).values_list("action_id", flat=True),
    }
    import_records = project.imports.filter(action_id__in=import_action_ids)
    for import_record in import_records.exclude(job__status__in=Job.ACTIVE):
        uploads.delete_upload(import_record)


def _find_models_containing_text(project: Project, text: str) -> list[int]:
    """Return the ids of the models that store `text`. Only a `PaperScorer` stores its training texts."""
    model_ids = []
    for trained_model in project.trained_models.filter(run__options__method="paper"):
        try:
            scorer = model_registry.load_model(trained_model).scorer
        except ServiceError:
            # The blob was pruned or is unreadable. An unreadable one might contain the text.
            blobs.delete_blobs(project, model_registry.get_model_key(trained_model.id))
            continue
        if isinstance(scorer, PaperScorer) and text in scorer.texts:
            model_ids.append(trained_model.id)
    return model_ids


def _restart_training(project: Project, user: User | None) -> None:
    """Restart an active paper-method run, since it may have loaded the deleted tweet."""
    if (active_run := runs.get_active_run(project)) and active_run.options["method"] == "paper":
        if project.tweet_count and ClassSet(project):
            runs.start_retraining(project, user, automatic=active_run.automatic)
        else:
            runner.cancel_job(active_run.job)


def delete_project(project: Project, name: str) -> Job:
    """Close the project, release its name and return the job that purges it. `name` confirms the deletion."""
    if name.split() != project.name.split():
        raise ServiceError("That is not the project's name, so nothing was deleted.", "name")
    with project_transaction(project):
        for job in project.jobs.filter(status__in=Job.ACTIVE):
            runner.cancel_job(job)
        project.members.all().delete()
        project.deleting, project.slug, project.name = True, uuid.uuid4().hex, "A deleted project"
        project.save(update_fields=["deleting", "slug", "name"])
        return purge_project.enqueue(project)


@runner.define_job("erasure.erase", "Erasing a deleted project", priority=7)
def purge_project(step: runner.JobStep) -> None:
    """Delete one batch of tweets per step, then the project itself."""
    project = step.project
    if tweet_ids := list(
        project.tweets.order_by("source_id").values_list("id", flat=True)[:DELETE_BATCH_SIZE]
    ):
        with step.commit():
            deletion.delete_tweets(project, tweet_ids)
        return
    # The job's row is deleted with the project, so `step.commit` cannot be used.
    with transaction.atomic():
        project.delete()
    purging.purge_database_files()
