"""Endpoints that start, poll and cancel training runs."""

from typing import Any

from django.db.models import F
from django.shortcuts import get_object_or_404
from ninja import Router, Status

from annotator.api import schemas
from annotator.api.auth import Token
from annotator.api.request import APIRequest
from annotator.api.schemas import build_response_schemas
from annotator.services.jobs import runner
from annotator.services.training import runs

router = Router(tags=["Runs"])
PAGE_SIZE = 100


@router.post("runs", response=build_response_schemas(schemas.Run, 202), auth=Token("manage"))
def start_run(request: APIRequest, body: schemas.NewRun = schemas.NewRun()) -> Status:  # noqa: B008
    """Queue a run. Follow it until its status is `done`, `failed` or `cancelled`."""
    run = runs.start_run(request.auth.project, request.auth.user, **body.model_dump())
    return Status(202, runs.serialize_run(run))


@router.get("runs", response=build_response_schemas(schemas.RunPage))
def list_runs(request: APIRequest, after: schemas.Cursor = 0) -> dict[str, Any]:
    """Newest first."""
    rows = request.auth.project.runs.values(
        "best_iteration", "stop_reason", run=F("number"), status=F("job__status")
    )
    page_rows = list((rows.filter(number__lt=after) if after else rows).order_by("-number")[: PAGE_SIZE + 1])
    return {
        "runs": page_rows[:PAGE_SIZE],
        "next": page_rows[PAGE_SIZE - 1]["run"] if len(page_rows) > PAGE_SIZE else None,
    }


@router.get("runs/{id}", response=build_response_schemas(schemas.Run))
def get_run(request: APIRequest, id: int) -> dict[str, Any]:
    """A run by its number, with the iterations so far."""
    return runs.serialize_run(get_object_or_404(request.auth.project.runs, number=id))


@router.post("runs/{id}/cancel", response=build_response_schemas(schemas.Run), auth=Token("manage"))
def cancel_run(request: APIRequest, id: int) -> dict[str, Any]:
    """A run that has ended stays as it is."""
    runner.cancel_job(get_object_or_404(request.auth.project.runs, number=id).job)
    return get_run(request, id)
