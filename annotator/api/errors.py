"""The exception that endpoints raise, and its JSON response."""

from collections.abc import Mapping

from django.http import JsonResponse


class APIError(Exception):
    """An error response with an HTTP `status`. `field` is a path into the request, such as `labels.3.id`."""

    def __init__(
        self, status: int, message: str, field: str = "", headers: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(message)
        self.status, self.field, self.headers = status, field, headers

    def to_response(self) -> JsonResponse:
        body = {"error": str(self), "field": self.field or None}
        return JsonResponse(body, status=self.status, headers=self.headers)
