"""The request class that API endpoints receive."""

from functools import cached_property

from django.core.handlers.wsgi import WSGIRequest

from annotator.services.accounts.api_tokens import TokenPrincipal


class APIRequest(WSGIRequest):
    """A request whose body is limited by `limits.MAX_BODY_BYTES`, which `auth.Token` enforces.

    Django's own `body` is limited by `DATA_UPLOAD_MAX_MEMORY_SIZE`, which suits forms but is too low for a
    batch of tweets. django-ninja sets `auth` after `auth.Token` has accepted the request.
    """

    auth: TokenPrincipal

    @cached_property
    def body(self) -> bytes:
        return self.read()
