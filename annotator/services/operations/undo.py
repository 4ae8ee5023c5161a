"""Paging through a project's audit log, and undoing its actions."""

from collections.abc import Callable

from django.contrib.auth.models import User

from annotator.models.classes import TweetClass
from annotator.models.projects import Action, ActionKind, Project
from annotator.services.accounts import memberships
from annotator.services.classes import editing
from annotator.services.common.exceptions import ServiceError
from annotator.services.detection import resolution, word_lists
from annotator.services.labels import decisions
from annotator.services.projects.permissions import Permissions

PAGE_SIZE = 50
# An import is undone by a job, from its own confirmation page.
UNDO_HANDLERS: dict[str, Callable[[Project, Action, User | None], bool]] = {
    ActionKind.CLASS: editing.undo_class_change,
    ActionKind.REMOVAL: memberships.undo_removal,
    ActionKind.VERDICT: resolution.undo_verdict,
    ActionKind.LABEL: decisions.undo_decisions,
    ActionKind.FLAG: decisions.undo_decisions,
    ActionKind.WORD_LIST: word_lists.undo_word_list_deletion,
}
# The kinds that a user with the label permission may undo, if the action is their own.
ANNOTATION_KINDS = (ActionKind.LABEL, ActionKind.FLAG)


def get_action_kinds(project: Project) -> list[str]:
    """Return the distinct action kinds by a loose index scan, since DISTINCT reads the whole index."""
    action_kinds = [""]
    sorted_kinds = project.actions.order_by("kind").values_list("kind", flat=True)
    while kind := sorted_kinds.filter(kind__gt=action_kinds[-1]).first():
        action_kinds.append(kind)
    return action_kinds[1:]


def get_action_page(
    project: Project, action_kinds: list[str], *, user_id: int | None = None, before_id: int | None = None
) -> list[Action]:
    """Return up to `PAGE_SIZE` + 1 actions, newest first.

    One short index scan per kind keeps the query fast for rare kinds.
    """
    matching_actions = project.actions.order_by("-id")
    if user_id:
        matching_actions = matching_actions.filter(user_id=user_id)
    if before_id:
        matching_actions = matching_actions.filter(id__lt=before_id)
    action_ids = [
        action_id
        for kind in action_kinds
        for action_id in matching_actions.filter(kind=kind).values_list("id", flat=True)[: PAGE_SIZE + 1]
    ]
    page_actions = Action.objects.filter(id__in=sorted(action_ids)[-PAGE_SIZE - 1 :]).order_by("-id")
    return list(page_actions.select_related("user", "undone_by"))


def has_undo_permission(action: Action, user: User, permissions: Permissions) -> bool:
    """Return whether `user` may undo `action`: any as an administrator, else their own annotations."""
    is_own_annotation = action.user_id == user.id and action.kind in ANNOTATION_KINDS
    return permissions.manage or (permissions.label and is_own_annotation)


def is_undoable(action: Action) -> bool:
    """Return whether `undo_action` supports `action`. Of word list actions, only removals are undoable."""
    return action.kind in UNDO_HANDLERS and (action.kind != ActionKind.WORD_LIST or "words" in action.detail)


def get_imported_classes(action: Action) -> list[TweetClass]:
    """Return the classes that `action` added from a classes file, or [] for any other action."""
    if action.kind != ActionKind.CLASS or action.detail["change"] != "add":
        return []
    added_classes = action.project.classes.filter(id__in=action.detail["class_ids"])
    return list(added_classes.filter(origin=TweetClass.Origin.IMPORTED))


def undo_action(project: Project, action: Action, user: User | None) -> bool:
    """Undo `action` with the handler for its kind. Return False if it was already undone."""
    if not is_undoable(action):
        raise ServiceError("That cannot be undone from the log.")
    return UNDO_HANDLERS[action.kind](project, action, user)
