"""Middleware for response compression and database outages."""

import logging
import re
import zlib
from collections.abc import Iterator

from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, HttpResponseBase, JsonResponse, StreamingHttpResponse
from django.middleware.gzip import GZipMiddleware
from django.utils.cache import patch_vary_headers
from django.utils.deprecation import MiddlewareMixin

logger = logging.getLogger(__name__)


class CompressionMiddleware(GZipMiddleware):
    """Django's `GZipMiddleware`, except that streamed downloads use the fastest compression level.

    At Django's level, compressing a download takes nearly as long as generating it.
    """

    def process_response(self, request: HttpRequest, response: HttpResponseBase) -> HttpResponseBase:
        if type(response) is not StreamingHttpResponse:
            return super().process_response(request, response)
        if re.search(r"\bgzip\b", request.headers.get("Accept-Encoding", "")):
            response.streaming_content = _compress_chunks(iter(response))
            response.headers["Content-Encoding"] = "gzip"
        patch_vary_headers(response, ["Accept-Encoding"])
        return response


def _compress_chunks(chunks: Iterator[bytes]) -> Iterator[bytes]:
    compressor = zlib.compressobj(zlib.Z_BEST_SPEED, wbits=16 + zlib.MAX_WBITS)
    yield from map(compressor.compress, chunks)
    yield compressor.flush()


class DatabaseOutageMiddleware(MiddlewareMixin):
    """Return 503 with Retry-After if the database is down or its disk is full, so that clients retry."""

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not isinstance(error, OperationalError | InterfaceError):
            return None
        logger.error("%s %r: database error %r", request.method, request.path, error)
        message = "The database is unavailable, or its disk is full. Nothing was lost; try again shortly."
        headers = {"Retry-After": "5"}
        if request.path.startswith("/api/"):
            return JsonResponse({"error": message, "field": None}, status=503, headers=headers)
        return HttpResponse(message, "text/plain; charset=utf-8", 503, headers=headers)
