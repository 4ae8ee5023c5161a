"""Endpoints that read and set a tweet's triage state."""

from datetime import datetime
from typing import Annotated, Any, Literal

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from ninja import Router
from pydantic import BaseModel, Field

from annotator.api.request import APIRequest
from annotator.api.schemas import RequestSchema, SanitizedText, build_response_schemas
from annotator.formats.cells import format_value, sanitize_text
from annotator.models.triage import TriageState
from annotator.models.tweets import DISPLAY_GROUP_ID
from annotator.services.common.exceptions import ServiceError
from annotator.services.tweets import triage

router = Router(tags=["Triage"])
Truth = Literal["", "verified", "false"]
Status = Literal["", "open", "referred", "closed"]
Username = Annotated[str, Field(max_length=150), SanitizedText]


class Note(BaseModel):
    text: str
    author: str
    time: datetime


class Triage(BaseModel):
    urgent: bool
    waiting: bool = Field(description="Urgent, and nobody has taken it.")
    truth: Truth
    status: Status
    owner: str = Field(description="A user name, or empty.")
    notes: list[Note] = Field(description="Oldest first.")


class ExpectedTriage(RequestSchema):
    truth: Truth | None = None
    status: Status | None = None
    owner: Username | None = None


class TriageChange(RequestSchema):
    """A key that is absent or null is left unchanged, and an empty string clears its field."""

    urgent: bool | None = None
    truth: Truth | None = None
    status: Status | None = None
    owner: Username | None = None
    note: Annotated[str, SanitizedText] | None = Field(None, description="Appended to the notes.")
    expected: ExpectedTriage = Field(
        default_factory=ExpectedTriage,
        description="The values last read. If they are stale, the status is 409.",
    )


def _get_group_id(request: APIRequest, source_id: str) -> int:
    group_ids: QuerySet[Any, Any] = request.auth.project.tweets.values_list(DISPLAY_GROUP_ID, flat=True)
    return int(get_object_or_404(group_ids, source_id=sanitize_text(source_id)))


def _serialize_triage(group_id: int) -> dict[str, Any]:
    state = triage.get_triage_states([group_id]).get(group_id) or TriageState()
    return {
        "urgent": state.urgent,
        "waiting": bool(state.waiting_since),
        "truth": state.truth,
        "status": state.status,
        "owner": state.owner.username if state.owner else "",
        "notes": [
            {"text": note.note, "author": note.user.username if note.user else "", "time": note.created_at}
            for note in triage.get_note_threads([group_id])[group_id]
        ],
    }


@router.get("triage/{path:id}", response=build_response_schemas(Triage))
def get_triage(request: APIRequest, id: str) -> dict[str, Any]:
    """A tweet's triage state and notes, by the id that it came with. Its retweets share them."""
    return _serialize_triage(_get_group_id(request, id))


@router.post("triage/{path:id}", response=build_response_schemas(Triage))
def update_triage(request: APIRequest, id: str, body: TriageChange) -> dict[str, Any]:
    """Change a tweet's triage state, all or nothing, and return the result."""
    project, group_id = request.auth.project, _get_group_id(request, id)
    values = body.model_dump(exclude_none=True)
    if body.owner is not None:
        values["owner"] = triage.get_assignable_users(project).filter(username=body.owner).first()
        if body.owner and not values["owner"]:
            raise ServiceError(f"This project has no member {format_value(body.owner)}.", "owner")
    triage.update_triage_state(project, request.auth.user, group_id, **values)
    return _serialize_triage(group_id)
