"""Edits to a project's class set. None modifies a decision, so each can be undone without losing labels."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Max
from django.utils.text import get_text_list

from annotator.formats.cells import normalize_class_name
from annotator.models.classes import TweetClass
from annotator.models.jobs import Job
from annotator.models.labels import Source
from annotator.models.projects import Action, ActionKind, Project
from annotator.models.queues import Queue
from annotator.services.common.exceptions import ServiceError
from annotator.services.db.transactions import increment_revision, project_transaction
from annotator.services.jobs import runner
from annotator.services.labels import decisions, review_requests
from annotator.services.projects import audit_log, class_set
from annotator.services.projects.class_set import ClassSet

RELABEL_BATCH_SIZE = 1000
BATCHES_PER_STEP = 5


def create_class(project: Project, user: User | None, name: str, description: str = "") -> TweetClass:
    with project_transaction(project):
        tweet_class = class_set.create_class(project, name, description)
        log_class_change(project, user, f"added the class {tweet_class.name}", "add", [tweet_class])
        return tweet_class


def update_class(
    project: Project, user: User | None, tweet_class: TweetClass, **fields: str
) -> Action | None:
    """Update any of `name`, `description`, `colour` and `key`. Return None if no value changed."""
    with project_transaction(project):
        tweet_class.refresh_from_db()
        fields = _clean_fields(ClassSet(project), tweet_class, fields)
        new_values = {field: value for field, value in fields.items() if value != getattr(tweet_class, field)}
        if not new_values:
            return None
        old_values = {field: getattr(tweet_class, field) for field in new_values}
        summary = _describe_edit(tweet_class.name, new_values)
        if "name" in new_values:
            tweet_class.former_names.append(tweet_class.normalized_name)
        _save_fields(project, tweet_class, new_values)
        return log_class_change(
            project, user, summary, "edit", [tweet_class], before=old_values, after=new_values
        )


def merge_classes(project: Project, user: User | None, source: TweetClass, target: TweetClass) -> Action:
    """Merge `source` into `target`, so that its labels and predictions resolve to `target`."""
    with _change_active_classes(project):
        active_classes = ClassSet(project).active
        if source.id == target.id or not active_classes.keys() >= {source.id, target.id}:
            raise ServiceError("Only two different classes that are in use can be merged.", "into")
        project.classes.filter(id=source.id).update(merged_into=target)
        return log_class_change(project, user, f"merged {source.name} into {target.name}", "merge", [source])


def archive_class(project: Project, user: User | None, tweet_class: TweetClass) -> Action:
    with project_transaction(project):
        if tweet_class.id not in ClassSet(project).active:
            raise ServiceError(f"{tweet_class.name!r} is not in use.")
        set_class_archived(project, tweet_class, True)
        return log_class_change(project, user, f"archived {tweet_class.name}", "archive", [tweet_class])


def restore_class(project: Project, user: User | None, tweet_class: TweetClass) -> Action:
    """Reactivate an archived or merged class."""
    with _change_active_classes(project):
        tweet_class.refresh_from_db()
        merged_into_id = tweet_class.merged_into_id
        _activate_class(project, tweet_class)
        summary = f"brought back {tweet_class.name}"
        return log_class_change(project, user, summary, "restore", [tweet_class], merged_into=merged_into_id)


def set_class_archived(project: Project, tweet_class: TweetClass, archived: bool) -> None:
    """Archive or unarchive a class without logging it, for callers that log their own action."""
    with _change_active_classes(project):
        tweet_class.refresh_from_db()
        if tweet_class.merged_into_id:
            raise ServiceError(f"{tweet_class.name!r} has been merged into another class. Undo that first.")
        if archived:
            tweet_class.archived = True
            tweet_class.save(update_fields=["archived"])
            if not project.multi_label:
                _delete_class_member_reviews(project, tweet_class)
        elif tweet_class.archived:
            _activate_class(project, tweet_class)


def _delete_class_member_reviews(project: Project, tweet_class: TweetClass) -> None:
    """Delete the open label reviews of the class's tweets, in which an answer would replace the class."""
    human_labels = tweet_class.effective_labels.exclude(source=Source.PREDICTION)
    open_requests = review_requests.get_open_requests(
        project, Queue.LABEL_ERRORS, Queue.RECHECKS, Queue.SECOND_OPINIONS
    )
    open_requests.filter(group_id__in=human_labels.values("group_id")).delete()


def undo_class_change(project: Project, action: Action, user: User | None) -> bool:
    """Undo a class action. Return False if it was already undone."""
    with project_transaction(project):
        if not audit_log.mark_undone(action, user):
            return False
        for tweet_class in project.classes.filter(id__in=action.detail["class_ids"]):
            _revert_change(project, tweet_class, action)
        return True


def log_class_change(
    project: Project,
    user: User | None,
    summary: str,
    change_type: str,
    tweet_classes: list[TweetClass],
    **detail: object,
) -> Action:
    """Write an audit log entry with the `change_type` and `detail` that `undo_class_change` reads."""
    return audit_log.log_action(
        project,
        user,
        ActionKind.CLASS,
        summary,
        "",
        change=change_type,
        class_ids=[tweet_class.id for tweet_class in tweet_classes],
        **detail,
    )


def _revert_change(project: Project, tweet_class: TweetClass, action: Action) -> None:
    detail, project_classes = action.detail, ClassSet(project)
    conflict_error = ServiceError(f"{tweet_class.name!r} has been changed again since. Undo that first.")
    if detail["change"] == "edit":
        if any(getattr(tweet_class, field) != value for field, value in detail["after"].items()):
            raise conflict_error
        if "name" in detail["after"]:
            tweet_class.former_names.pop()
        _save_fields(project, tweet_class, _clean_fields(project_classes, tweet_class, detail["before"]))
    elif detail["change"] == "merge":
        if _has_later_change(action, tweet_class.id, "restore"):
            raise conflict_error
        with _change_active_classes(project):
            _activate_class(project, tweet_class)
    elif target_id := detail.get("merged_into"):
        # The target may have been inactive before the restore. Only a later deactivation is a conflict.
        is_target_deactivated = target_id not in project_classes.active and _has_later_change(
            action, target_id, "merge", "archive"
        )
        creates_cycle = project_classes.resolve_merged_id(target_id) == tweet_class.id
        if tweet_class.id not in project_classes.active or is_target_deactivated or creates_cycle:
            raise conflict_error
        with _change_active_classes(project):
            project.classes.filter(id=tweet_class.id).update(merged_into=target_id)
    else:
        set_class_archived(project, tweet_class, detail["change"] != "archive")


def _has_later_change(action: Action, class_id: int, *change_types: str) -> bool:
    """Return whether the class has a change of one of `change_types` after `action` that is not undone."""
    later_actions = action.project.actions.filter(kind=ActionKind.CLASS, id__gt=action.id, undone_at=None)
    return any(
        detail["change"] in change_types and class_id in detail["class_ids"]
        for detail in later_actions.values_list("detail", flat=True)
    )


def _clean_fields(
    project_classes: ClassSet, tweet_class: TweetClass, fields: dict[str, str]
) -> dict[str, str]:
    cleaned_fields = {}
    if "name" in fields:
        cleaned_fields["name"] = class_set.clean_name(fields["name"])
        project_classes.check_name_unique(cleaned_fields["name"], tweet_class.id)
    if "description" in fields:
        cleaned_fields["description"] = class_set.clean_description(fields["description"])
    if "colour" in fields:
        cleaned_fields["colour"] = fields["colour"].lower()
        if not re.fullmatch(r"#[0-9a-f]{6}", cleaned_fields["colour"]):
            raise ServiceError("A colour looks like #0072b2.", "colour")
    if "key" in fields:
        cleaned_fields["key"] = key = fields["key"].lower()
        if key and key not in set(class_set.SHORTCUT_KEYS):
            raise ServiceError("A key is a digit from 1 to 9, or a letter that the desk does not use.", "key")
        for other_class in project_classes:
            if key and other_class.key == key and other_class != tweet_class:
                raise ServiceError(f"{other_class.name!r} has the key {key} already.", "key")
    return cleaned_fields


def _save_fields(project: Project, tweet_class: TweetClass, fields: dict[str, str]) -> None:
    vars(tweet_class).update(fields)
    tweet_class.normalized_name = normalize_class_name(tweet_class.name)
    tweet_class.save(update_fields=[*fields, "normalized_name", "former_names"])
    increment_revision(project)


def _describe_edit(name: str, new_values: dict[str, str]) -> str:
    other_fields = get_text_list([field for field in new_values if field != "name"], "and")
    if "name" not in new_values:
        return f"changed the {other_fields} of {name}"
    summary = f"renamed {name} to {new_values['name']}"
    return f"{summary} and changed its {other_fields}" if other_fields else summary


def _activate_class(project: Project, tweet_class: TweetClass) -> None:
    project_classes = ClassSet(project)
    if tweet_class.id in project_classes.active:
        raise ServiceError(f"{tweet_class.name!r} is in use already.")
    project_classes.check_capacity()
    tweet_class.archived, tweet_class.merged_into = False, None
    tweet_class.key = project_classes.find_unused_key(tweet_class.key)
    tweet_class.save(update_fields=["archived", "merged_into", "key"])


@contextmanager
def _change_active_classes(project: Project) -> Iterator[None]:
    """Wrap a change to the set of active classes, then invalidate the labels and predictions."""
    with project_transaction(project):
        yield
        increment_revision(project, prediction_version=1, class_set_version=1)
        # Rebuilding a label inserts a new row, so the rows up to this id are the stale ones.
        if last_label_id := project.labels.aggregate(last=Max("id"))["last"]:
            job = rebuild_labels.enqueue_unique(
                project, last=last_label_id, version=project.class_set_version
            )
            # A small project is rebuilt synchronously. In a large one that would block other users'
            # decisions.
            if project.labelled_count <= RELABEL_BATCH_SIZE:
                transaction.on_commit(lambda: runner.run_step(job.id))


def get_unfinished_relabel_job(project: Project) -> Job | None:
    """Return the project's `rebuild_labels` job, unless it is done."""
    return project.jobs.filter(kind=rebuild_labels.name).exclude(status=Job.Status.DONE).first()


@runner.define_job("class_changes.relabel", "Applying the new class set to the labels", priority=1)
def rebuild_labels(step: runner.JobStep) -> None:
    """Rebuild, in batches, the labels whose id is at most the job parameter `last`."""
    project = step.project
    stale_labels = project.labels.filter(id__lte=step.params["last"]).order_by("id")
    for _ in range(BATCHES_PER_STEP):
        if not (group_ids := set(stale_labels.values_list("group_id", flat=True)[:RELABEL_BATCH_SIZE])):
            with step.commit(finish=True):
                _restart_stale_run(project, step.params["version"])
            return
        with step.commit():
            decisions.rebuild_labels(project, group_ids)
            step.cursor["done"] = step.cursor.get("done", 0) + len(group_ids)
        step.report_progress("", step.cursor["done"], max(project.labelled_count, step.cursor["done"]))


def _restart_stale_run(project: Project, class_set_version: int) -> None:
    """Restart an active run that read the new class set while its labels were only partly rebuilt."""
    stale_run = project.runs.filter(
        job__status__in=Job.ACTIVE, class_set_version__gte=class_set_version
    ).first()
    if stale_run and ClassSet(project):
        from annotator.services.training import runs

        runs.start_retraining(project, stale_run.user, automatic=stale_run.automatic)
