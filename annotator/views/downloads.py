"""Streaming file downloads."""

from collections.abc import Iterable

from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header


def build_attachment_response(
    chunks: Iterable[bytes], filename: str, content_type: str = "text/csv; charset=utf-8"
) -> StreamingHttpResponse:
    """Return a response that streams `chunks` as an attachment named `filename`."""
    headers = {"Content-Disposition": content_disposition_header(True, filename)}
    return StreamingHttpResponse(chunks, content_type=content_type, headers=headers)
