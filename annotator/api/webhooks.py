"""The inbound webhook, which takes JSON or form fields, as KoboToolbox and SMS gateways send them."""

import base64
import json
from contextlib import suppress
from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import path
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST

from annotator.api import limits, throttling
from annotator.api.errors import APIError
from annotator.models.sources import LiveSource
from annotator.services.common.exceptions import ServiceError
from annotator.services.sources import ingestion, webhooks

_FORM_CONTENT_TYPES = ("application/x-www-form-urlencoded", "multipart/form-data")


# A webhook is authenticated by its secret and never by a cookie, so request forgery does not apply.
@csrf_exempt
@require_POST
def receive_webhook(request: HttpRequest, secret: str = "") -> HttpResponse:
    """Store the messages in the request. The secret is in the path or in the Authorization header."""
    try:
        source = _authenticate_request(request, secret or _get_header_secret(request))
        result = webhooks.ingest_messages(source, _parse_messages(request, source))
    except APIError as error:
        return error.to_response()
    except ServiceError as error:
        return APIError(422, str(error), error.field).to_response()
    if result.rejected_rows:
        return APIError(422, result.rejected_rows[0].reason, "body").to_response()
    if "MessageSid" in request.POST:
        # Twilio expects TwiML. An empty document sends no reply to the sender.
        return HttpResponse("<Response/>", content_type="text/xml")
    counts = {"added": result.added_count, "already_present": result.existing_count}
    # SMSsync resends a message until it receives this `payload`.
    return JsonResponse(counts | {"payload": {"success": True, "error": None}})


def _get_header_secret(request: HttpRequest) -> str:
    """Return the bearer token, or the password of basic authentication."""
    scheme, _, credentials = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return base64.b64decode(credentials).decode().partition(":")[2]
    return credentials.strip()


def _authenticate_request(request: HttpRequest, secret: str) -> LiveSource:
    if not (source := webhooks.authenticate_webhook(secret)):
        throttling.record_auth_failure(request)
        headers = {"WWW-Authenticate": 'Basic realm="Upwell webhook"'}
        raise APIError(401, "No webhook has that secret.", "Authorization", headers)
    throttling.record_request(source.secret_digest)
    if source.paused:
        raise APIError(503, "This webhook is paused.", headers={"Retry-After": "600"})
    return source


def _parse_messages(request: HttpRequest, source: LiveSource) -> list[Any]:
    """Return the messages in the body. An unreadable body is recorded as a failure of `source`."""
    try:
        throttling.enforce_body_limit(request, limits.MAX_WEBHOOK_BYTES)
        if request.content_type in _FORM_CONTENT_TYPES:
            return [request.POST.dict()]
        try:
            body = json.loads(request.body)
        except ValueError, RecursionError:
            raise APIError(400, "The body is neither JSON nor form fields.", "body") from None
        if isinstance(body, list) and len(body) > limits.MAX_WEBHOOK_MESSAGES:
            raise APIError(413, f"A request can have at most {limits.MAX_WEBHOOK_MESSAGES} messages.", "body")
    except APIError as error:
        ingestion.record_contact(source, str(error))
        raise
    return body if isinstance(body, list) else [body]


site_urls = [
    path("hook/", receive_webhook, name="webhook"),
    path("hook/<slug:secret>", receive_webhook, name="webhook"),
]
