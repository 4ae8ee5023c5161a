"""Uploaded files, stored as chunked blobs in the database so that a worker on any host can read them."""

import io
from functools import partial
from typing import IO, Any

from annotator.formats.sources import Source
from annotator.models.imports import Import
from annotator.services.common.exceptions import ServiceError
from annotator.services.db import blobs

CHUNK_SIZE = 1024 * 1024


def _get_blob_prefix(upload: Import) -> str:
    return f"upload/{upload.id}/"


def save_upload(upload: Import, file: IO[bytes]) -> None:
    for chunk_index, chunk in enumerate(iter(partial(file.read, CHUNK_SIZE), b"")):
        blobs.save_blob(upload.project, f"{_get_blob_prefix(upload)}{chunk_index}", chunk)


def delete_upload(upload: Import) -> None:
    upload.project.blobs.filter(key__startswith=_get_blob_prefix(upload)).delete()


def get_upload_source(upload: Import) -> Source:
    return Source(upload.name, lambda: io.BufferedReader(_ChunkReader(upload)))


class _ChunkReader(io.RawIOBase):
    """A seekable binary stream over an upload that holds one chunk in memory."""

    def __init__(self, upload: Import) -> None:
        self.upload, self.position = upload, 0
        self.chunk_index, self.chunk = -1, b""

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self.position, self.upload.size)[whence]
        if position < 0:
            raise OSError(f"Cannot seek to the negative position {position}.")
        self.position = position
        return position

    def readinto(self, buffer: Any) -> int:
        if self.position >= self.upload.size:
            return 0
        chunk_index, chunk_offset = divmod(self.position, CHUNK_SIZE)
        if chunk_index != self.chunk_index:
            blob_key = f"{_get_blob_prefix(self.upload)}{chunk_index}"
            if (chunk := blobs.load_blob(self.upload.project_id, blob_key)) is None:
                raise ServiceError("The uploaded file is no longer stored. Upload it again.")
            self.chunk_index, self.chunk = chunk_index, chunk
        data = self.chunk[chunk_offset : chunk_offset + len(buffer)]
        buffer[: len(data)] = data
        self.position += len(data)
        return len(data)
