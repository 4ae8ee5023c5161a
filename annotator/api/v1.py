"""Version 1 of the API: its routers, JSON parser and renderer, and exception handlers."""

import json
import logging
from typing import Any

import orjson
from django.db import InterfaceError, OperationalError
from django.http import Http404, HttpRequest, HttpResponse
from ninja import NinjaAPI
from ninja.errors import HttpError, ValidationError
from ninja.operation import Operation
from ninja.parser import Parser
from ninja.renderers import BaseRenderer

from annotator.api import detections, runs, triage, tweets
from annotator.api.auth import Token
from annotator.api.errors import APIError
from annotator.formats import limits
from annotator.services.common.exceptions import ServiceError

logger = logging.getLogger(__name__)


class JSONParser(Parser):
    def parse_body(self, request: HttpRequest) -> Any:
        # orjson rejects lone surrogates, so one tweet truncated inside an emoji would fail its whole batch.
        return json.loads(request.body)


class ORJSONRenderer(BaseRenderer):
    media_type = "application/json"

    def render(self, request: HttpRequest, data: Any, *, response_status: int) -> bytes:
        return orjson.dumps(data)


class API(NinjaAPI):
    """A `NinjaAPI` whose OpenAPI operation ids are the names of the endpoint functions."""

    def get_openapi_operation_id(self, operation: Operation) -> str:
        return operation.view_func.__name__


api = API(
    title="Upwell API",
    version="1",
    description="A token belongs to one project, so no address names one. Every error is "
    '`{"error": "…", "field": "…"}`.',
    auth=Token("read"),
    parser=JSONParser(),
    renderer=ORJSONRenderer(),
    openapi_url=None,
)
for _module in (tweets, triage, runs, detections):
    api.add_router("", _module.router)


@api.exception_handler(Exception)
def _handle_unexpected_error(request: HttpRequest, error: Any) -> HttpResponse:
    if isinstance(error, OperationalError | InterfaceError):
        # Re-raise, so that the middleware returns 503 for an unavailable database.
        raise error
    logger.error("%s %r failed", request.method, request.path, exc_info=error)
    return APIError(500, "Something went wrong on the server; its log says what. Try again.").to_response()


@api.exception_handler(APIError)
def _handle_api_error(request: HttpRequest, error: Any) -> HttpResponse:
    return error.to_response()


@api.exception_handler(ServiceError)
def _handle_service_error(request: HttpRequest, error: Any) -> HttpResponse:
    return APIError(422 if error.field else 409, str(error), error.field).to_response()


@api.exception_handler(Http404)
def _handle_not_found(request: HttpRequest, error: Any) -> HttpResponse:
    return APIError(404, "This project has nothing with that id.", "id").to_response()


@api.exception_handler(HttpError)
def _handle_parse_error(request: HttpRequest, error: Any) -> HttpResponse:
    if isinstance(error.__cause__, RecursionError):
        message = f"The body is nested more than {limits.MAX_NESTING_DEPTH} levels deep."
        return APIError(400, message, "body").to_response()
    return APIError(400, f"The body is not JSON: {error.__cause__}.", "body").to_response()


@api.exception_handler(ValidationError)
def _handle_validation_error(request: HttpRequest, error: Any) -> HttpResponse:
    first_error = error.errors[0]
    # The `loc` of an error in the body starts with "body" and the name of the endpoint's parameter.
    location = first_error["loc"][2:] if first_error["loc"][0] == "body" else first_error["loc"][1:]
    field = ".".join(map(str, location))[:200] or "body"
    is_not_object = first_error["type"].startswith("model_")
    message = "Input should be a JSON object" if is_not_object else first_error["msg"]
    return APIError(400, f"{field}: {message}.", field).to_response()


urlpatterns = [url for url in api.urls[0] if getattr(url, "name", "") != "api-root"]
