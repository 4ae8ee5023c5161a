"""Checks that precede every endpoint: authentication, rate limits, permission and body size."""

from django.http import HttpRequest
from ninja.security import HttpBearer

from annotator.api import limits, throttling
from annotator.api.errors import APIError
from annotator.services.accounts import api_tokens
from annotator.services.projects import permissions

ROLE_DESCRIPTIONS = {
    "read": "an analyst, an annotator or an administrator",
    "post": "a collector or an administrator",
    "label": "an annotator or an administrator",
    "manage": "an administrator",
}


class Token(HttpBearer):
    """Bearer authentication that also requires `permission`. Every rejection raises `APIError`."""

    openapi_description = "An administrator makes one on the project's page “API tokens”."

    def __init__(self, permission: permissions.Permission) -> None:
        super().__init__()
        self.permission = permission

    def __call__(self, request: HttpRequest) -> api_tokens.TokenPrincipal:
        if not (principal := super().__call__(request)):
            throttling.record_auth_failure(request)
            message = "Send a token that has not been revoked, as 'Authorization: Bearer upw_…'."
            raise APIError(401, message, "Authorization", {"WWW-Authenticate": "Bearer"})
        throttling.record_request(principal.token.digest)
        if not getattr(principal.permissions, self.permission):
            role_description = ROLE_DESCRIPTIONS[self.permission]
            raise APIError(403, f"This takes a token of {role_description}.", "Authorization")
        throttling.enforce_body_limit(request, limits.MAX_BODY_BYTES)
        return principal

    def authenticate(self, request: HttpRequest, token: str) -> api_tokens.TokenPrincipal | None:
        return api_tokens.authenticate_token(token.strip())
