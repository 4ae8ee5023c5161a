"""Authentication, permission and HTTP method checks for project views, and their error responses."""

from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any
from urllib.parse import unquote, urlsplit

from django.contrib import messages
from django.contrib.auth.models import User
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase, HttpResponseNotAllowed
from django.shortcuts import redirect, render
from django.urls import Resolver404, resolve, reverse
from django.utils import timezone
from django.utils.cache import patch_cache_control, patch_vary_headers
from django.utils.http import url_has_allowed_host_and_scheme
from django_htmx.middleware import HtmxDetails

from annotator.models.projects import Project
from annotator.services.common.exceptions import ServiceError
from annotator.services.projects.permissions import Permission, Permissions, get_project_access

type View = Callable[..., HttpResponseBase]


class ProjectRequest(HttpRequest):
    """A request that has passed `require_permission`, which sets `project` and `permissions`."""

    user: User
    htmx: HtmxDetails
    project: Project
    permissions: Permissions


def require_permission(permission: Permission, *methods: str) -> Callable[[View], View]:
    """Return a decorator that restricts a project view to users with `permission`.

    The view receives the project instead of `slug` and runs in the project's time zone. It accepts `methods`,
    or only GET if none is given. A `ServiceError` that it raises is shown to the user. A non-member gets 404,
    and a member without `permission` gets 403.
    """
    allowed_methods = methods or ("GET",)

    def decorator(view: View) -> View:
        @wraps(view)
        def wrapper(request: ProjectRequest, slug: str, **kwargs: Any) -> HttpResponseBase:
            if not request.user.is_authenticated:
                if _is_ajax_request(request):
                    return _build_text_response("Your log-in has expired. Log in again to carry on.", 401)
                if request.method != "POST":
                    return redirect_to_login(request.get_full_path())
                messages.warning(
                    request, "Your log-in had expired, so nothing was changed. Log in and try again."
                )
                return redirect_to_login(_get_return_url(request, slug))
            if not (project_access := get_project_access(request.user, slug)):
                raise Http404
            request.project, request.permissions = project_access
            if not getattr(request.permissions, permission):
                raise PermissionDenied
            if request.method not in allowed_methods:
                return HttpResponseNotAllowed(allowed_methods)
            with timezone.override(request.project.zone):
                try:
                    response = view(request, request.project, **kwargs)
                except ServiceError as error:
                    response = _build_error_response(request, str(error))
            # One URL can return a page or an htmx fragment. Shared caches must store neither.
            patch_vary_headers(response, ["HX-Request"])
            patch_cache_control(response, private=True, no_cache=True)
            return response

        # Read by `_get_return_url`, and by the access tests to request every method of every URL.
        vars(wrapper).update(methods=allowed_methods)
        return wrapper

    return decorator


def redirect_back(request: ProjectRequest) -> HttpResponse:
    return redirect(_get_return_url(request, request.project.slug))


def _get_return_url(request: ProjectRequest, slug: str) -> str:
    """Return the Referer if it is a URL of this site that accepts GET, or else the project's overview."""
    referer = request.headers.get("Referer", "")
    if url_has_allowed_host_and_scheme(referer, request.get_host()):
        with suppress(Resolver404):
            if "GET" in getattr(resolve(unquote(urlsplit(referer).path)).func, "methods", ("GET",)):
                return referer
    return reverse("overview", args=[slug])


def _is_ajax_request(request: ProjectRequest) -> bool:
    return bool(request.htmx) or request.headers.get("Accept") == "application/json"


def _build_text_response(message: str, status: int) -> HttpResponse:
    return HttpResponse(message, content_type="text/plain; charset=utf-8", status=status)


def _build_error_response(request: ProjectRequest, message: str) -> HttpResponse:
    if _is_ajax_request(request):
        return _build_text_response(message, 400)
    if request.method == "POST":
        messages.error(request, message)
        return redirect_back(request)
    return render(request, "service_error.html", {"reason": message}, status=400)
