"""Undoing an import: its labels, splits, tweets and classes, except those that later work depends on.

The models and proposals that were derived from those tweets and labels are deleted too.
"""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from django.contrib.auth.models import User
from django.db.models import Exists, F, OuterRef, Q, QuerySet

from annotator.models.classes import TweetClass
from annotator.models.imports import Import, ImportDuplicate, SplitAssignment
from annotator.models.labels import Decision
from annotator.models.projects import Action, Project
from annotator.models.queues import Queue, ReviewRequest
from annotator.models.tweets import Group, Split, Tweet
from annotator.services.classes import editing
from annotator.services.common.exceptions import ServiceError
from annotator.services.db import blobs
from annotator.services.db.transactions import increment_revision, project_transaction
from annotator.services.detection.invalidation import count_affected_alerts, delete_detection_results
from annotator.services.imports import uploads
from annotator.services.indexes import purging
from annotator.services.jobs import runner
from annotator.services.labels import decisions
from annotator.services.projects import audit_log
from annotator.services.projects.class_set import ClassSet
from annotator.services.training import invalidation, provenance
from annotator.services.tweets import deletion
from classifier.arrays import IntArray

UNDO_BATCH_SIZE = 1000


@dataclass(frozen=True)
class UndoImpact:
    """What undoing an import affects, besides the tweets and labels that its record counts."""

    # Those still active. They are archived unless a remaining tweet has them.
    classes: list[TweetClass]
    model_count: int
    has_live_model: bool
    proposal_count: int
    # The other projects that have since trained on this one, if the import gave labels.
    dependent_project_count: int


def get_undo_impact(project: Project, import_record: Import) -> UndoImpact:
    """Return the most that undoing `import_record` removes; tweets that are retained reduce it."""
    action = _get_action(import_record)
    start_time = action.created_at

    def is_affected(group_ids: IntArray) -> bool:
        # The action is compared here, because SQLite would scan its index instead of looking up the ids.
        return any(
            action.id
            in model.objects.filter(group_id__among=group_ids).values_list("action_id", flat=True).distinct()
            for model in (Tweet, Decision)
        )

    training = provenance.find_training_on_groups(
        *provenance.get_training_since(project, start_time), is_affected
    )
    dependent_projects = (
        provenance.find_dependent_projects(project, start_time) if import_record.labelled else []
    )
    return UndoImpact(
        classes=[
            tweet_class for tweet_class in ClassSet(project) if tweet_class.id in import_record.class_ids
        ],
        model_count=len(training.model_ids),
        has_live_model=project.live_model_id in training.model_ids,
        proposal_count=count_affected_alerts(project, start_time, is_affected),
        dependent_project_count=len(dependent_projects),
    )


def _get_action(import_record: Import) -> Action:
    if not import_record.action:
        raise ServiceError("This import has not been started.")
    return import_record.action


def undo_import(project: Project, import_record: Import, user: User | None) -> bool:
    """Cancel the import if it is active and enqueue its reversal. Return False if it was already undone."""
    with project_transaction(project):
        import_record.refresh_from_db()
        if not audit_log.mark_undone(_get_action(import_record), user):
            return False
        if import_record.job:
            runner.cancel_job(import_record.job)
        import_record.job = revert_import.enqueue(
            project, title=f"Undoing {import_record.name}"[:200], record=import_record.id
        )
        import_record.save(update_fields=["job"])
    return True


@runner.define_job("import_undo.clear", "Undoing an import", priority=2)
def revert_import(step: runner.JobStep) -> None:
    """Revert one batch of the import per step, then archive its unused classes and delete derived data."""
    project, import_record = step.project, step.project.imports.get(id=step.params["record"])
    action = _get_action(import_record)
    with step.commit():
        has_processed_batch = _delete_tweet_batch(step, import_record, action) or _revert_label_batch(
            step, action
        )
    if not has_processed_batch:
        with step.commit(finish=True):
            _archive_unused_classes(project, import_record)
            uploads.delete_upload(import_record)
            import_record.problems.all().delete()
            ImportDuplicate.objects.filter(action=action).delete()
            if step.cursor.get("blobs"):
                _delete_derived_data(step, action)
            purging.purge_deleted_data.enqueue_unique(project)
            # Trigger reconciliation, which has deferred replacing a run that used the import's labels.
            increment_revision(project)


def _delete_tweet_batch(step: runner.JobStep, import_record: Import, action: Action) -> bool:
    """Delete the next batch of tweets that the import added. Return False if none remained.

    A tweet is retained if it has since been labelled, flagged, triaged or imported again.
    """
    remaining_tweets = action.tweets.filter(id__gt=step.cursor.get("tweet", 0)).order_by("id")
    if not (tweet_ids := list(remaining_tweets.values_list("id", flat=True)[:UNDO_BATCH_SIZE])):
        return False
    _transfer_ownership(step.project, action, tweet_ids)
    active_decisions = Decision.objects.filter(group=OuterRef("group"), action__undone_at=None)
    labelled_condition = Exists(active_decisions.filter(Q(tweet=None) | Q(tweet=OuterRef("id"))))
    flagged_condition = Exists(
        ReviewRequest.objects.filter(group=OuterRef("group"), queue=Queue.FLAGGED, closed_by=None)
    )
    retention_filter = (
        Q(labelled_condition)
        | Q(flagged_condition)
        | Q(repeat=None, group__triage_state__isnull=False)
        | Q(repeat__triage_state__isnull=False)
        | ~Q(action=action)
    )
    retained_ids = set(
        Tweet.objects.filter(retention_filter, id__among=tweet_ids).values_list("id", flat=True)
    )
    ids_to_delete = set(tweet_ids) - retained_ids
    group_ids = set(Tweet.objects.filter(id__among=ids_to_delete).values_list("group_id", flat=True))
    _record_reverted_labels(step, Decision.objects.filter(tweet_id__among=ids_to_delete), action)
    deletion.delete_tweets(step.project, ids_to_delete)
    remaining_groups = Group.objects.filter(id__among=group_ids)
    _record_affected_groups(step, group_ids.difference(remaining_groups.values_list("id", flat=True)))
    import_record.retained_count += len(retained_ids)
    import_record.save(update_fields=["retained_count"])
    step.cursor |= {"tweet": tweet_ids[-1], "done": step.cursor.get("done", 0) + len(tweet_ids)}
    step.report_progress("", step.cursor["done"], import_record.added)
    return True


def _revert_label_batch(step: runner.JobStep, action: Action) -> bool:
    """Revert the next batch of splits or labels on retained tweets. Return False if none remained."""
    assigned_splits = SplitAssignment.objects.filter(action=action)
    if split_tweet_ids := list(assigned_splits.values_list("tweet_id", flat=True)[:UNDO_BATCH_SIZE]):
        _transfer_ownership(step.project, action, split_tweet_ids)
        group_ids_by_tweet = dict(
            assigned_splits.filter(tweet_id__among=split_tweet_ids).values_list("tweet_id", "tweet__group_id")
        )
        Tweet.objects.filter(id__among=group_ids_by_tweet).update(split="")
        SplitAssignment.objects.filter(tweet_id__among=group_ids_by_tweet).delete()
        deletion.refresh_groups(step.project, set(group_ids_by_tweet.values()))
        return True
    remaining_decisions = action.decisions.filter(id__gt=step.cursor.get("decision", 0)).order_by("id")
    if decision_rows := list(remaining_decisions.values_list("id", "tweet_id", "group_id")[:UNDO_BATCH_SIZE]):
        decision_ids, tweet_ids, group_ids = zip(*decision_rows, strict=True)
        _transfer_ownership(step.project, action, tweet_ids)
        _record_reverted_labels(step, Decision.objects.filter(id__among=decision_ids), action)
        decisions.rebuild_labels(step.project, set(group_ids))
        step.cursor["decision"] = max(decision_ids)
    return bool(decision_rows)


def _record_reverted_labels(step: runner.JobStep, candidates: QuerySet[Decision], action: Action) -> None:
    """Record the groups of those `candidates` that belong to `action`, except test labels."""
    rows = candidates.values_list("group_id", "action_id", "tweet__split")
    if group_ids := {id for id, action_id, split in rows if action_id == action.id and split != Split.TEST}:
        _record_affected_groups(step, group_ids)
        step.cursor["has_labels"] = True


def _get_key_prefix(step: runner.JobStep) -> str:
    return f"undo/{step.job.id}/"


def _record_affected_groups(step: runner.JobStep, group_ids: set[int]) -> None:
    """Store the ids of groups that were deleted or lost a label, which could be too many for the cursor."""
    if group_ids:
        step.cursor["blobs"] = step.cursor.get("blobs", 0) + 1
        data = np.array(list(group_ids), "<i8").tobytes()
        blobs.save_blob(step.project, f"{_get_key_prefix(step)}{step.cursor['blobs']}", data)


def _delete_derived_data(step: runner.JobStep, action: Action) -> None:
    """Delete the models and proposals that used the recorded groups, in other projects too."""
    project, start_time = step.project, action.created_at
    id_blobs = project.blobs.filter(key__startswith=_get_key_prefix(step))
    affected_ids = np.frombuffer(b"".join(id_blobs.values_list("data", flat=True)), "<i8")
    id_blobs.delete()

    def is_affected(group_ids: IntArray) -> bool:
        return bool(np.isin(group_ids, affected_ids).any())

    training = provenance.find_training_on_groups(
        *provenance.get_training_since(project, start_time), is_affected
    )
    invalidation.delete_training(project, training, "It was trained on an import that has been undone.")
    delete_detection_results(project, start_time, is_affected)
    if step.cursor.get("has_labels"):
        for dependent_project in provenance.find_dependent_projects(project, start_time):
            invalidation.delete_source_training.enqueue(
                dependent_project, source=project.id, since=start_time.isoformat()
            )


def _transfer_ownership(project: Project, action: Action, tweet_ids: Collection[int]) -> None:
    """Reassign the tweets, and matching labels and splits, to the first active import that has them."""
    reimports = ImportDuplicate.objects.filter(tweet_id__among=tweet_ids, action__undone_at=None)
    for target_action_id in sorted(set(reimports.values_list("action_id", flat=True))):
        target_tweet_ids = reimports.filter(action_id=target_action_id).values("tweet_id")
        action.tweets.filter(id__in=target_tweet_ids).update(action_id=target_action_id)
        matching_split_ids = target_tweet_ids.filter(split=F("tweet__split"))
        SplitAssignment.objects.filter(action=action, tweet__in=matching_split_ids).update(
            action_id=target_action_id
        )
        matching_decisions = action.decisions.filter(tweet__in=target_tweet_ids.filter(labelled=True))
        group_ids = set(matching_decisions.values_list("group_id", flat=True))
        matching_decisions.update(action_id=target_action_id)
        decisions.rebuild_labels(project, group_ids)


def _archive_unused_classes(project: Project, import_record: Import) -> None:
    classes = ClassSet(project)
    if unused_ids := set(import_record.class_ids).intersection(classes.ids):
        for positive_ids in project.labels.values_list("yes", flat=True).distinct():
            unused_ids.difference_update(positive_ids)
    for class_id in unused_ids:
        editing.set_class_archived(project, classes.by_id[class_id], True)
