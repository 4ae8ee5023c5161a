"""The desk's request: at most one command, then new leases, in one transaction."""

from typing import Annotated, Literal, NamedTuple, get_args

from django.contrib.auth.models import User
from pydantic import BaseModel, Field, StrictBool, StrictInt

from annotator.models.projects import Project
from annotator.models.queues import Queue
from annotator.services.annotation import commands, queues
from annotator.services.db.transactions import lock_project_row, project_transaction
from annotator.services.labels import leases

MAX_ID = 2**63 - 1
MAX_IDS = 20_000
MAX_REQUESTED_ITEMS = 10
MAX_RENEWED_IDS = 100
IDEMPOTENCY_KEY_PATTERN = r"[A-Za-z0-9_-]{0,64}"

CommandKind = Literal["label", "skip", "flag", "urgent", "undo"]
type Id = Annotated[StrictInt, Field(ge=0, le=MAX_ID)]
type IdList = Annotated[list[Id], Field(max_length=MAX_IDS)]


class AnnotationCommand(BaseModel, frozen=True):
    """An operation on one group. An alias is a JSON key; a description completes "<key> must be ..."."""

    kind: CommandKind = Field(description=f"one of {', '.join(get_args(CommandKind))}")
    group_id: Id = Field(alias="tweet", description="an id")
    idempotency_key: str = Field(
        "", alias="token", pattern=f"^{IDEMPOTENCY_KEY_PATTERN}$", description="up to 64 letters and digits"
    )
    queue: Literal[""] | Queue = Field("", description="a queue's name")
    positive_ids: IdList = Field([], alias="yes", description="a list of ids")
    displayed_ids: IdList = Field([], alias="shown", description="a list of ids")
    suggested_ids: IdList | None = Field(None, alias="suggested", description="a list of ids")
    label_version: Id | None = Field(None, alias="labelVersion", description="a number")
    note: str = Field("", description="a text")
    urgent: StrictBool = Field(True, description="true or false")


class AnnotationRequest(BaseModel, frozen=True):
    """An optional command, and a request for `item_count` more items than the client's `held_ids`."""

    command: AnnotationCommand | None = Field(None, alias="move", description="an object")
    item_count: StrictInt = Field(
        1, alias="want", ge=0, le=MAX_REQUESTED_ITEMS, description=f"from 0 to {MAX_REQUESTED_ITEMS}"
    )
    held_ids: IdList = Field([], alias="held", description="a list of ids")
    screen_id: str = Field(
        "", alias="screen", pattern=f"^{IDEMPOTENCY_KEY_PATTERN}$", description="up to 64 letters and digits"
    )
    # The groups whose leases the screen renews while it is open, and releases when it is closed.
    renewed_ids: list[Id] = Field(
        [], alias="renew", max_length=MAX_RENEWED_IDS, description=f"a list of up to {MAX_RENEWED_IDS} ids"
    )
    released_ids: IdList = Field([], alias="leave", description="a list of ids")
    # The class set version and the user that the page was rendered with.
    class_set_version: Id | None = Field(None, alias="version", description="a number")
    user_id: Id | None = Field(None, alias="user", description="a number")


class AnnotationResult(NamedTuple):
    items: list[queues.QueueItem]
    # The groups that the screen asked to renew or to get back by an undo, and that are not available to it.
    lost_ids: set[int]
    # Whether the command's answer opened a disagreement that the user could not expect.
    has_conflict: bool


def process_request(
    project: Project,
    user: User,
    selection: queues.QueueSelection,
    request: AnnotationRequest,
    *,
    can_adjudicate: bool,
) -> AnnotationResult:
    """Execute `request.command`, then release, renew and acquire the leases of the request's screen.

    The lock order is group, then project row. A label command starts with only its group's lock, so that on
    PostgreSQL annotators save concurrently. Leasing reads other groups' leases and needs the project row.
    """
    command, screen_id = request.command, request.screen_id
    locked_group_id = command.group_id if command and command.kind == "label" else None
    with project_transaction(project, group_id=locked_group_id):
        result = AnnotationResult([], set(), has_conflict=False)
        if command:
            result = _execute_command(project, user, command, screen_id, can_adjudicate)
        lock_project_row(project)
        if request.released_ids:
            screen_leases = leases.get_screen_leases(project, user, screen_id)
            screen_leases.filter(group_id__among=request.released_ids).delete()
        if request.renewed_ids:
            result.lost_ids.update(queues.renew_leases(project, user, request.renewed_ids, screen_id))
        if request.item_count:
            result.items.extend(
                queues.lease_items(project, user, selection, request.item_count, request.held_ids, screen_id)
            )
        return result


def _execute_command(
    project: Project, user: User, command: AnnotationCommand, screen_id: str, can_adjudicate: bool
) -> AnnotationResult:
    group_id, key = command.group_id, command.idempotency_key
    lost_ids, has_conflict = set(), False
    match command.kind:
        case "label":
            action = commands.label_tweet(
                project,
                user,
                group_id,
                command.positive_ids,
                command.displayed_ids,
                idempotency_key=key,
                queue=command.queue,
                suggested_ids=command.suggested_ids,
                label_version=command.label_version,
                can_adjudicate=can_adjudicate,
            )
            has_conflict = "conflict" in action.detail
        case "skip":
            commands.skip_tweet(project, user, group_id)
        case "flag":
            commands.flag_tweet(
                project, user, group_id, command.note, idempotency_key=key, queue=command.queue
            )
        case "urgent":
            commands.set_urgency(
                project, user, group_id, is_urgent=command.urgent, idempotency_key=key, queue=command.queue
            )
        case "undo":
            if not commands.undo_command(project, user, group_id, key, screen_id):
                lost_ids.add(group_id)
    return AnnotationResult([], lost_ids, has_conflict)
