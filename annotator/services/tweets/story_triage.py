"""Verifying and closing a whole story."""

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet

from annotator.models.projects import ActionKind, Project
from annotator.models.stories import Story, StoryMember
from annotator.models.triage import TriageEvent, TriageState, TriageStatus, Veracity
from annotator.services.common.exceptions import ServiceError
from annotator.services.db.transactions import project_transaction
from annotator.services.projects import audit_log
from annotator.services.tweets import triage

# A verdict is copied to at most this many members, the newest, which bounds its transaction.
MAX_MARKED_MEMBERS = 5000


def get_open_urgent_states(project: Project) -> QuerySet[TriageState]:
    """Return the states of the urgent groups that wait for an owner, or are neither closed nor false."""
    states = project.triage_states.filter(urgent=True).exclude(truth=Veracity.FALSE)
    return states.filter(Q(waiting_since__isnull=False) | ~Q(status=TriageStatus.CLOSED))


def set_story_truth(project: Project, user: User, story_id: int, truth: str, last_seen_group_id: int) -> int:
    """Set the story's veracity and that of its members up to `last_seen_group_id`. Return their number.

    A member keeps a verdict that it was given individually. An urgent member is never marked false, because
    that would take it off the first page.
    """
    if truth not in ("", *Veracity.values):
        raise ServiceError(f"The truth must be one of {', '.join(Veracity.values)}, or empty.", "truth")
    with project_transaction(project):
        story = _get_story(project, story_id)
        members = StoryMember.objects.filter(story=story, group_id__lte=last_seen_group_id)
        member_ids = list(
            members.order_by("-posted_at").values_list("group_id", flat=True)[:MAX_MARKED_MEMBERS]
        )
        states = triage.get_triage_states(member_ids)
        story_events = TriageEvent.objects.filter(group_id__among=states, description=_describe(story.truth))
        marked_ids = set(story_events.values_list("group_id", flat=True))
        changed_states = []
        for id in member_ids:
            state = states.get(id) or TriageState(project=project, group_id=id)
            has_own_verdict = state.truth and not (id in marked_ids and state.truth == story.truth)
            new_truth = "" if state.urgent and truth == Veracity.FALSE else truth
            if not has_own_verdict and state.truth != new_truth:
                if state.urgent:
                    # This also returns the tweet to the first page if it is no longer false.
                    state = triage.update_triage_state(project, user, id, truth=new_truth)
                state.truth, state.changed_by = new_truth, user
                changed_states.append(state)
        TriageState.objects.bulk_create(
            changed_states,
            update_conflicts=True,
            unique_fields=["group"],
            update_fields=["truth", "changed_by", "changed_at"],
        )
        TriageEvent.objects.bulk_create(
            TriageEvent(group_id=state.group_id, user=user, description=_describe(truth))
            for state in changed_states
        )
        if changed_states or story.truth != truth:
            Story.objects.filter(id=story_id).update(truth=truth)
            audit_log.log_action(project, user, ActionKind.TRIAGE, f"marked a story {truth or 'unverified'}")
        return len(changed_states)


def set_story_closed(project: Project, user: User, story_id: int, last_seen_group_id: int) -> None:
    """Close the story until it has a member after `last_seen_group_id`; 0 reopens it. No tweet changes."""
    with project_transaction(project):
        story = _get_story(project, story_id)
        if (group_id := min(last_seen_group_id, story.last_group_id)) != story.closed_through_group_id:
            Story.objects.filter(id=story_id).update(closed_through_group_id=group_id)
            summary = "closed a story" if group_id else "reopened a story"
            audit_log.log_action(project, user, ActionKind.TRIAGE, summary)


def _describe(truth: str) -> str:
    return f"marked its story {truth or 'unverified'}"


def _get_story(project: Project, story_id: int) -> Story:
    if not (story := project.stories.filter(id=story_id).first()):
        raise ServiceError("This story has been deleted, or its tweets are still being grouped.")
    return story
