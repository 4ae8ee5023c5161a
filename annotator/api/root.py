"""The API's URL patterns. django-ninja is imported on the first API request, to keep start-up fast."""

from django.http import HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.shortcuts import render
from django.urls import Resolver404, path, re_path, resolve
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_safe

from annotator.api.errors import APIError
from annotator.api.request import APIRequest

API_PREFIX = "/api/v1/"


@require_safe
def show_docs(request: HttpRequest) -> HttpResponse:
    return render(request, "api/docs.html")


@require_safe
def get_openapi_schema(request: HttpRequest) -> HttpResponse:
    from annotator.api.v1 import api

    return JsonResponse(api.get_openapi_schema(path_prefix=API_PREFIX))


# The API never authenticates by cookie, so cross-site request forgery does not apply.
@csrf_exempt
def dispatch_request(request: HttpRequest, rest: str) -> HttpResponseBase:
    """Route the path `rest` to an endpoint of `v1`, and return routing errors (404, 405) as JSON."""
    try:
        match = resolve(f"/{rest}", "annotator.api.v1")
    except Resolver404:
        return APIError(404, "The API has no such address. /api/docs lists them.").to_response()
    response = match.func(APIRequest(request.META), **match.kwargs)
    if response.status_code == 405:
        allowed_methods = response["Allow"]
        message = f"This address takes only {allowed_methods}."
        return APIError(405, message, headers={"Allow": allowed_methods}).to_response()
    response["Cache-Control"] = "no-store"
    return response


site_urls = [
    path("api/docs", show_docs, name="api-docs"),
    path("api/openapi.json", get_openapi_schema, name="api-schema"),
    re_path(r"^api/v1/(?P<rest>[\s\S]*)", dispatch_request, name="api"),
]
