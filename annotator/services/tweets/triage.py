"""The triage state of a tweet: urgency, veracity, status, owner, notes and history."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import Any

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet
from django.utils import timezone

from annotator.formats.cells import sanitize_text
from annotator.models.projects import ActionKind, Project
from annotator.models.triage import TriageEvent, TriageState, TriageStatus, Veracity
from annotator.services.common.exceptions import ServiceError, TweetNotFoundError
from annotator.services.db.transactions import increment_revision, project_transaction
from annotator.services.projects import audit_log
from annotator.services.tweets import urgency

MAX_NOTE_LENGTH = 2000
TRIAGE_FIELDS = ("urgent", "truth", "status", "owner", "note")


class StaleStateError(ServiceError):
    """The triage state differs from the one that the request expects."""


def update_triage_state(
    project: Project,
    user: User | None,
    group_id: int,
    *,
    expected: Mapping[str, str] | None = None,
    **values: Any,
) -> TriageState:
    """Set the `TRIAGE_FIELDS` given in `values` and log the change.

    An empty string, or None for `owner`, clears a field; a `note` is appended to the thread. `expected` holds
    the `status`, `truth` and `owner` (a username) that the user saw; see `_require_expected_state`.
    """
    values = _validate_values(project, values)
    with project_transaction(project):
        state, note = _get_or_build_state(project, group_id), values.pop("note", "")
        if changes := {name: value for name, value in values.items() if getattr(state, name) != value}:
            _require_expected_state(state, changes.keys(), expected or {})
            _apply_changes(project, user, state, changes)
        # A repeated submission of the same form adds its note once.
        if note and not (note == state.note and get_notes(group_id)[0].user == user):
            TriageEvent.objects.create(group_id=group_id, user=user, note=note)
            state.note = note
            _save_state(project, user, state, "wrote a note on a tweet")
        return state


def claim_tweet(
    project: Project, user: User, group_id: int, expected: Mapping[str, str] | None = None
) -> TriageState:
    """Assign the group to `user`. Raise `ServiceError` if another user has already claimed it."""
    with project_transaction(project):
        state = _get_or_build_state(project, group_id)
        if state.owner and state.owner != user and not state.waiting_since:
            raise ServiceError(f"{state.owner.username} has already taken this tweet.", "owner")
        changes: dict[str, Any] = {"owner": user} if state.owner != user or state.waiting_since else {}
        if state.status not in (TriageStatus.OPEN, TriageStatus.REFERRED):
            changes["status"] = TriageStatus.OPEN
        if changes:
            _require_expected_state(state, changes.keys(), expected or {})
            _apply_changes(project, user, state, changes)
        return state


def dismiss_suggestion(project: Project, user: User, group_id: int) -> None:
    """Record that the group is not urgent. Raise `StaleStateError` if it has been marked urgent."""
    with project_transaction(project):
        state = _get_or_build_state(project, group_id)
        if state.urgent:
            raise StaleStateError("This tweet was marked urgent in the meantime, so it was not dismissed.")
        if not state.dismissed:
            _apply_changes(project, user, state, {"dismissed": True})


def mark_urgent_by_rule(project: Project, rule_name: str, group_ids: Collection[int]) -> None:
    """Mark the groups urgent, except any that a user has marked, dismissed, closed or found false."""
    with project_transaction(project):
        states = get_triage_states(group_ids)
        summary = f"marked a tweet urgent, by the rule {rule_name}"
        for id in group_ids:
            state = states.get(id) or TriageState(project=project, group_id=id)
            if (
                state.urgent
                or state.dismissed
                or state.truth == Veracity.FALSE
                or state.status == TriageStatus.CLOSED
            ):
                continue
            state.urgent = state.marked_by_rule = True
            _update_waiting_since(state, {"urgent": True})
            TriageEvent.objects.create(group_id=id, description=summary.replace("a tweet", "it", 1))
            _save_state(project, None, state, summary, urgent=True)


def delete_note(project: Project, user: User, group_id: int, note_id: int, *, can_manage: bool) -> None:
    """Delete a note of the group. It must be `user`'s own, unless `can_manage`."""
    with project_transaction(project):
        state = _get_or_build_state(project, group_id)
        if not (event := get_notes(group_id).filter(id=note_id).first()):
            return
        if event.user_id != user.id and not can_manage:
            raise ServiceError("You can delete only your own notes.", "note")
        event.delete()
        logged_notes = project.actions.filter(kind=ActionKind.TRIAGE, detail__note=event.note)
        logged_notes.filter(detail__group=group_id).update(detail={"group": group_id})
        state.note = get_notes(group_id).values_list("note", flat=True).first() or ""
        TriageEvent.objects.create(group_id=group_id, user=user, description="deleted a note")
        _save_state(project, user, state, "removed a tweet's note")


def get_notes(group_id: int) -> QuerySet[TriageEvent]:
    """Return the notes of the group, newest first."""
    return TriageEvent.objects.filter(group_id=group_id).exclude(note="").order_by("-id")


def get_note_threads(group_ids: Collection[int]) -> dict[int, list[TriageEvent]]:
    """Return the notes by group id, oldest first and with `user` preloaded, as a defaultdict."""
    threads = defaultdict(list)
    notes = TriageEvent.objects.filter(group_id__among=group_ids).exclude(note="")
    for note in notes.select_related("user").order_by("id") if group_ids else ():
        threads[note.group_id].append(note)
    return threads


def _require_expected_state(
    state: TriageState, changed_names: Collection[str], expected: Mapping[str, str]
) -> None:
    """Raise `StaleStateError` if the user would change `changed_names` without knowing a relevant value.

    Status and owner depend on each other and on a false veracity. Urgency depends on nothing.
    """
    relevant_names = {"truth"}.intersection(changed_names)
    if "status" in changed_names or "owner" in changed_names:
        relevant_names |= {"status", "owner", *(["truth"] if state.truth == Veracity.FALSE else [])}
    owner = state.owner.username if state.owner else ""
    current_values = {
        "status": (state.status, state.status or "without a status"),
        "owner": (owner, f"with {owner or 'nobody'}"),
        "truth": (state.truth, f"marked {state.truth or 'unverified'}"),
    }
    if descriptions := [
        description
        for name, (value, description) in current_values.items()
        if name in relevant_names and expected.get(name, value) != value
    ]:
        raise StaleStateError(
            f"Someone changed this tweet in the meantime: it is now {' and '.join(descriptions)}. "
            "Your change was not made."
        )


def _apply_changes(project: Project, user: User | None, state: TriageState, changes: dict[str, Any]) -> None:
    for name, value in changes.items():
        setattr(state, name, value)
    if "urgent" in changes:
        state.dismissed, state.marked_by_rule = not state.urgent, False
    if "urgent" in changes or "dismissed" in changes:
        urgency.record_feedback_change(project)
    _update_waiting_since(state, changes)
    summary = "; ".join(_describe_change(name, value, user) for name, value in changes.items())
    description = summary.replace("a tweet's", "its").replace("a tweet", "it")
    TriageEvent.objects.create(group_id=state.group_id, user=user, description=description)
    _save_state(project, user, state, summary, **{k: v for k, v in changes.items() if k != "owner"})


def _save_state(project: Project, user: User | None, state: TriageState, summary: str, **detail: Any) -> None:
    state.changed_by = user
    state.save()
    # Rules and urgency scores depend on the triage state.
    increment_revision(project)
    audit_log.log_action(project, user, ActionKind.TRIAGE, summary, group=state.group_id, **detail)


def get_unclaimed_urgent_ids(project: Project) -> list[int]:
    """Return the ids of the urgent, unclaimed groups, oldest `waiting_since` first."""
    unclaimed_states = project.triage_states.filter(waiting_since__isnull=False)
    return list(unclaimed_states.order_by("waiting_since").values_list("group_id", flat=True))


def get_owned_group_ids(project: Project, user: User) -> list[int]:
    """Return the ids of the unclosed groups that `user` owns, least recently changed first."""
    owned_states = project.triage_states.filter(owner=user, waiting_since=None).exclude(
        status=TriageStatus.CLOSED
    )
    return list(owned_states.order_by("changed_at").values_list("group_id", flat=True))


def get_triage_revision(project: Project) -> int:
    """Return a number that increases with every change to a triage state of `project`."""
    action_ids = project.actions.filter(kind=ActionKind.TRIAGE).values_list("id", flat=True)
    return action_ids.order_by("id").last() or 0


def get_triage_states(group_ids: Collection[int]) -> dict[int, TriageState]:
    """Return the existing triage states of `group_ids` by group id, with `owner` preloaded."""
    states = TriageState.objects.filter(group_id__among=group_ids).select_related("owner")
    return {state.group_id: state for state in states}


def get_assignable_users(project: Project) -> QuerySet[User]:
    """Return the active members and site administrators, ordered by username."""
    member_ids = project.members.values("user_id")
    users = User.objects.filter(Q(id__in=member_ids) | Q(is_superuser=True), is_active=True)
    return users.order_by("username")


def _get_or_build_state(project: Project, group_id: int) -> TriageState:
    if not project.groups.filter(id=group_id).exists():
        raise TweetNotFoundError
    state = TriageState.objects.filter(group_id=group_id).first()
    return state or TriageState(project=project, group_id=group_id)


def _validate_values(project: Project, values: dict[str, Any]) -> dict[str, Any]:
    for name in values.keys() - TRIAGE_FIELDS:
        raise ServiceError(f"A tweet has no mark called {name!r}.", name)
    for name, choices in (("truth", Veracity.values), ("status", TriageStatus.values)):
        if values.get(name, "") not in ("", *choices):
            raise ServiceError(f"The {name} must be one of {', '.join(choices)}, or empty.", name)
    if (owner := values.get("owner")) and not get_assignable_users(project).filter(id=owner.id).exists():
        raise ServiceError("The owner must be a member of this project.", "owner")
    if "note" in values:
        values["note"] = clean_note(values["note"])
    return values


def clean_note(note: str) -> str:
    """Return `note` sanitized and stripped. Raise `ServiceError` if it exceeds `MAX_NOTE_LENGTH`."""
    if len(note := sanitize_text(note).replace("\r\n", "\n").strip()) > MAX_NOTE_LENGTH:
        raise ServiceError(f"A note can have at most {MAX_NOTE_LENGTH:,} characters.", "note")
    return note


def _update_waiting_since(state: TriageState, changes: dict[str, Any]) -> None:
    """Set or clear `state.waiting_since`.

    A newly urgent tweet is unclaimed even if it was owned or closed, but not if it is marked false.
    """
    if (
        not state.urgent
        or state.truth == Veracity.FALSE
        or changes.get("owner")
        or changes.get("status") == TriageStatus.CLOSED
    ):
        state.waiting_since = None
    elif "urgent" in changes or (not state.owner and state.status != TriageStatus.CLOSED):
        state.waiting_since = state.waiting_since or timezone.now()


def _describe_change(name: str, value: Any, user: User | None) -> str:
    match name:
        case "urgent":
            return "marked a tweet urgent" if value else "marked a tweet no longer urgent"
        case "dismissed":
            return "dismissed a tweet as not urgent"
        case "truth":
            return f"marked a tweet {value or 'unverified'}"
        case "status":
            return f"marked a tweet {value}" if value else "cleared a tweet's status"
        case "owner" if value:
            return "took a tweet" if value == user else f"gave a tweet to {value.username}"
    return "left a tweet without an owner"
