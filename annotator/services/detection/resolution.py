"""Resolving a proposal with a verdict. Each verdict is one transaction, is logged and can be undone."""

from collections.abc import Collection
from typing import Any

from django.contrib.auth.models import User

from annotator.models.classes import TweetClass
from annotator.models.jobs import Job
from annotator.models.projects import Action, ActionKind, Project
from annotator.models.proposals import Proposal, Verdict
from annotator.models.runs import Run
from annotator.models.tweets import Split
from annotator.services.classes import editing
from annotator.services.common.exceptions import ServiceError
from annotator.services.common.formatting import format_count
from annotator.services.db.transactions import project_transaction
from annotator.services.detection import corpora, proposals
from annotator.services.jobs import runner
from annotator.services.labels import archived_classes, decisions, review_requests
from annotator.services.labels.conflicts import LabelValues, has_conflict
from annotator.services.projects import audit_log, class_set
from annotator.services.projects.class_set import ClassSet
from annotator.services.training import datasets, runs

MAX_VALIDATION_REVIEWS = 200
LABELLING_VERDICTS = (Verdict.ACCEPT, Verdict.ADD, Verdict.IRRELEVANT)


def resolve_proposal(
    project: Project,
    user: User | None,
    proposal: Proposal,
    verdict: str,
    group_ids: Collection[int] | None = None,
    *,
    name: str | None = None,
    description: str | None = None,
    class_id: int | None = None,
    overwrite: bool = False,
) -> Action:
    """Apply `verdict` to `proposal` and return the action. Repeating a request returns the same action.

    `group_ids` are the selected tweets, by default the top `TOP_TWEET_COUNT`. "accept" takes `name` and
    `description`, by default the proposal's own; "add" takes `class_id`. A tweet with a conflicting human
    label keeps it unless `overwrite`. The action's detail lists the group ids under "labelled" and "kept".
    """
    if verdict not in Verdict.values:
        raise ServiceError(
            f"There is no verdict {verdict!r}. Choose from: {', '.join(Verdict.values)}.", "verdict"
        )
    with project_transaction(project):
        _refresh_proposal(proposal)
        selected_ids = (
            _clean_selected_ids(project, proposal, group_ids) if verdict in LABELLING_VERDICTS else []
        )
        request_signature = [verdict, selected_ids, name, class_id]
        if proposal.action and proposal.action.detail["request"] == request_signature:
            return proposal.action
        if proposal.action and proposal.decided:
            username = proposal.action.user.username if proposal.action.user else "someone"
            raise ServiceError(
                f"This proposal has been decided already: {username} {proposal.action.summary}."
            )

        tweet_class = None
        if verdict == Verdict.ACCEPT:
            tweet_class = _create_or_restore_class(
                project,
                user,
                proposal.name if name is None else name,
                proposal.description if description is None else description,
            )
        elif verdict == Verdict.ADD and not (tweet_class := ClassSet(project).active.get(class_id or 0)):
            raise ServiceError("Choose one of the project's classes to add the tweets to.", "class")
        values = LabelValues(yes=[tweet_class.id]) if tweet_class else LabelValues(no=ClassSet(project).ids)
        conflicting_ids = [] if overwrite else _find_conflicting_groups(project, selected_ids, values)
        labelled_ids = [group_id for group_id in selected_ids if group_id not in conflicting_ids]
        if selected_ids and not labelled_ids:
            raise ServiceError(
                "Nothing was labelled: people gave every ticked tweet another label. "
                "Allow those to be replaced, or tick other tweets.",
                "overwrite",
            )

        detail: dict[str, Any] = {
            "request": request_signature,
            "labelled": labelled_ids,
            "kept": conflicting_ids,
            "proposal": proposal.id,
            "class_id": tweet_class and tweet_class.id,
        }
        summary = _describe_verdict(verdict, tweet_class, len(labelled_ids))
        action = audit_log.log_action(project, user, ActionKind.VERDICT, summary, **detail)
        if labelled_ids:
            inputs = [decisions.DecisionInput(group_id, values.yes, values.no) for group_id in labelled_ids]
            decisions.record_decisions(project, action, inputs)
        _save_verdict(proposal, verdict, action, tweet_class)
        if verdict == Verdict.ACCEPT:
            queue_existing_labels_for_review.enqueue(project, action=action.id)
            runs.start_retraining(project, user)
        return action


def undo_verdict(project: Project, action: Action, user: User | None) -> bool:
    """Reopen the proposal, undo its decisions and archive any class that it created.

    Return False if `action` was already undone.
    """
    with project_transaction(project):
        if not decisions.undo_decisions(project, action, user):
            return False
        if proposal := project.proposals.filter(action=action).first():
            if proposal.verdict == Verdict.ACCEPT and proposal.tweet_class:
                _archive_proposed_class(project, proposal.tweet_class)
            _save_verdict(proposal, "", None, None)
        return True


def get_retraining_run(proposal: Proposal) -> Run | None:
    """Return the latest active or finished run since `proposal` was accepted."""
    if not proposal.action or proposal.verdict != Verdict.ACCEPT:
        return None
    later_runs = proposal.project.runs.filter(
        created_at__gte=proposal.action.created_at, job__status__in=(*Job.ACTIVE, Job.Status.DONE)
    )
    return later_runs.select_related("job").order_by("number").last()


def _refresh_proposal(proposal: Proposal) -> None:
    try:
        proposal.refresh_from_db()
    except Proposal.DoesNotExist:
        raise ServiceError("Later detections no longer find this proposal, so it has been dropped.") from None


def _save_verdict(
    proposal: Proposal, verdict: str, action: Action | None, tweet_class: TweetClass | None
) -> None:
    proposal.verdict, proposal.action, proposal.tweet_class = verdict, action, tweet_class
    proposal.save(update_fields=["verdict", "action", "tweet_class"])


def _clean_selected_ids(project: Project, proposal: Proposal, group_ids: Collection[int] | None) -> list[int]:
    # The ids are not checked against the ranking, which a detection may have changed during the review.
    if group_ids is None:
        group_ids = proposals.get_ranked_group_ids(proposal)[: proposals.TOP_TWEET_COUNT]
    selected_ids = sorted(set(group_ids))
    if not selected_ids:
        raise ServiceError("Tick at least one tweet.", "tweets")
    if project.groups.filter(id__among=selected_ids).exclude(held_out=Split.TEST).count() < len(selected_ids):
        raise ServiceError("One of those tweets has been deleted, or is not open to proposals.", "tweets")
    return selected_ids


def _create_or_restore_class(project: Project, user: User | None, name: str, description: str) -> TweetClass:
    """Create the class, or restore the one of that name that was archived by undoing an accept verdict."""
    existing_class = ClassSet(project).find_by_name(name)
    undone_actions = project.actions.filter(kind=ActionKind.VERDICT, undone_at__isnull=False)
    if (
        existing_class
        and existing_class.archived
        and undone_actions.filter(
            detail__class_id=existing_class.id, detail__request__0=Verdict.ACCEPT.value
        ).exists()
        and not project.proposals.filter(verdict=Verdict.ACCEPT, tweet_class=existing_class).exists()
    ):
        editing.set_class_archived(project, existing_class, False)
        editing.update_class(project, user, existing_class, name=name, description=description)
        return existing_class
    return class_set.create_class(project, name, description, TweetClass.Origin.PROPOSED)


def _archive_proposed_class(project: Project, tweet_class: TweetClass) -> None:
    if len(ClassSet(project).constituent_ids.get(tweet_class.id, ())) > 1:
        raise ServiceError(f"Another class has been merged into {tweet_class.name!r} since. Undo that first.")
    editing.set_class_archived(project, tweet_class, True)
    review_requests.delete_class_reviews(project, tweet_class.id)


def _find_conflicting_groups(project: Project, group_ids: list[int], values: LabelValues) -> list[int]:
    """Return the ids of the groups with a label that conflicts with `values`.

    An archived class conflicts only if a positive in `values` would replace it.
    """
    active_class_ids = ClassSet(project).active.keys()
    conflicting_ids = archived_classes.find_archived_groups(project, group_ids if values.yes else ())
    for label in project.labels.filter(group_id__among=group_ids):
        active_values = LabelValues(active_class_ids & set(label.yes), label.no)
        if has_conflict(values, active_values, multi_label=project.multi_label):
            conflicting_ids.add(label.group_id)
    return sorted(conflicting_ids)


def _describe_verdict(verdict: str, tweet_class: TweetClass | None, tweet_count: int) -> str:
    count_text, class_name = format_count(tweet_count), tweet_class and tweet_class.name
    summaries: dict[str, str] = {
        Verdict.ACCEPT: f"accepted a proposal as the class {class_name}, with {count_text}",
        Verdict.ADD: f"added {count_text} of a proposal to {class_name}",
        Verdict.IRRELEVANT: f"rejected a proposal as irrelevant, labelling {count_text} none",
        Verdict.NOT_A_CLASS: "rejected a proposal as not a class",
        Verdict.LATER: "left a proposal for later",
    }
    return summaries[verdict]


@runner.define_job("verdicts.find_older", "Finding older tweets of the new class", priority=3)
def queue_existing_labels_for_review(step: runner.JobStep) -> None:
    """Request rechecks of tweets labelled before the accepted class existed, likely members first."""
    from detector.detect import probably_belong

    project = step.project
    action = project.actions.get(id=step.params["action"])
    detail = action.detail
    labelled_group_ids = sorted(set(corpora.get_corpus_labels(project).values_list("group_id", flat=True)))
    likely_member_ids = probably_belong(
        datasets.load_tweets(detail["labelled"]),
        datasets.load_tweets(labelled_group_ids),
        corpora.sample_background_tweets(project),
    )
    # The new class's metrics are provisional until validation tweets have been labelled for it.
    validation_labels = corpora.get_corpus_labels(project).filter(split=Split.VALIDATION)
    pending_labels = validation_labels.exclude(group_id__among=detail["labelled"]).order_by(
        "group__text_hash"
    )
    validation_ids = pending_labels.values_list("group_id", flat=True)[:MAX_VALIDATION_REVIEWS]
    queued_ids = list(dict.fromkeys([*detail["kept"], *likely_member_ids, *validation_ids]))
    archived_ids = archived_classes.find_archived_groups(project, queued_ids)
    queued_ids = [group_id for group_id in queued_ids if group_id not in archived_ids]
    with step.commit(finish=True):
        if project.actions.filter(id=action.id, undone_at=None).update(
            detail=detail | {"queued": len(queued_ids)}
        ):
            review_requests.request_class_review(project, detail["class_id"], queued_ids)
