"""Endpoints that start and poll detections, and resolve their proposals."""

from typing import Any, Literal

from django.shortcuts import get_object_or_404
from ninja import Router, Status

from annotator.api import schemas
from annotator.api.auth import Token
from annotator.api.request import APIRequest
from annotator.api.schemas import build_response_schemas
from annotator.services.detection import proposals, resolution, runs
from annotator.services.imports import api_ingestion
from annotator.services.projects.class_set import ClassSet

router = Router(tags=["New classes"], auth=Token("manage"), by_alias=True)
PAGE_SIZE = 20
PROPOSAL_QUERIES = {
    "waiting": proposals.get_pending_proposals,
    "later": proposals.get_postponed_proposals,
    "decided": proposals.get_resolved_proposals,
}


@router.post("detections", response=build_response_schemas(schemas.Detection, 202))
def start_detection(request: APIRequest, body: schemas.NewDetection = schemas.NewDetection()) -> Status:  # noqa: B008
    """Queue a look for new classes, unless the same one is going."""
    detection = runs.start_detection(request.auth.project, request.auth.user, **body.model_dump())
    return Status(202, runs.serialize_detection(detection))


@router.get("detections/{id}", response=build_response_schemas(schemas.Detection))
def get_detection(request: APIRequest, id: int) -> dict[str, Any]:
    """Once its status is `done`, its candidates are listed best first, even if none triggered."""
    return runs.serialize_detection(get_object_or_404(request.auth.project.detections, id=id))


@router.get("proposals", response=build_response_schemas(schemas.ProposalPage))
def list_proposals(
    request: APIRequest,
    state: Literal["waiting", "later", "decided"] = "waiting",
    after: schemas.Cursor = 0,
) -> dict[str, Any]:
    """Oldest first. They also come from the detections that Upwell starts by itself."""
    rows = PROPOSAL_QUERIES[state](request.auth.project).select_related("nearest_class", "tweet_class")
    page_rows = list(rows.filter(id__gt=after).order_by("id")[: PAGE_SIZE + 1])
    return {
        "proposals": [proposals.serialize_proposal(proposal) for proposal in page_rows[:PAGE_SIZE]],
        "next": page_rows[PAGE_SIZE - 1].id if len(page_rows) > PAGE_SIZE else None,
    }


@router.get("proposals/{id}", response=build_response_schemas(schemas.Proposal))
def get_proposal(request: APIRequest, id: int) -> dict[str, Any]:
    return proposals.serialize_proposal(get_object_or_404(request.auth.project.proposals, id=id))


@router.post("proposals/{id}/verdict", response=build_response_schemas(schemas.Proposal))
def decide_proposal(request: APIRequest, id: int, body: schemas.NewVerdict) -> dict[str, Any]:
    """`accept` creates the class, labels the tweets and retrains. The same verdict again acts once."""
    project = request.auth.project
    proposal = get_object_or_404(project.proposals, id=id)
    group_ids = class_id = None
    if body.tweets is not None:
        group_ids = api_ingestion.resolve_group_ids(project, body.tweets, "tweets.{}")
    if body.class_name:
        class_id = api_ingestion.resolve_class_id(ClassSet(project), body.class_name, "class")
    resolution.resolve_proposal(
        project,
        request.auth.user,
        proposal,
        body.verdict,
        group_ids,
        name=body.name,
        description=body.description,
        class_id=class_id,
        overwrite=body.overwrite,
    )
    return proposals.serialize_proposal(proposal)
