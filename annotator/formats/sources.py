"""Unpack archives, detect encodings, and read files as lines of text."""

import codecs
import gzip
import io
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from compression import zstd
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

from annotator.formats import limits
from annotator.formats.cells import format_values
from annotator.formats.rows import FormatError, Notice

# Replaces undecodable bytes, so that only the row that contains them is rejected.
DECODE_ERROR_MARKER = "\udfff"
codecs.register_error("upwell.mark", lambda error: (DECODE_ERROR_MARKER, error.end))

_BLOCK_SIZE = 64 * 1024
_DATA_FILE = re.compile(
    r"\.(csv|tsv|tab|txt|json|jsonl|ndjson|xls[xmb]?|ods|parquet|gz|zst|zstd|zip)$", re.IGNORECASE
)
# Directories and the files that operating systems add, which are skipped without a notice.
_SYSTEM_FILE = re.compile(r"(^|/)(\.[^./]|__MACOSX/|Thumbs\.db$)|/$")
_COMPANION_FILE = re.compile(r"(^|/)(readme|licen[cs]e|classes|dataset_infos?)\.", re.IGNORECASE)
_TWITTER_ARCHIVE_FILE = re.compile(r"(^|/)tweets?(-part\d+)?\.js$")
TWITTER_NOTE_FILE = re.compile(r"(^|/)note-tweet(-part\d+)?\.js$")
# Beside other data files, these usually hold metadata.
_DOCUMENT_FILE = re.compile(r"\.(xml|rss|atom|sse)$", re.IGNORECASE)
_WORKBOOK_MEMBERS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_ZSTD_MAGIC = re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18")
# Reddit's dumps are compressed with a window of 2**31 bytes, which is above the default limit.
_ZSTD_OPTIONS: dict[int, int] = {zstd.DecompressionParameter.window_log_max: 31}

type _Decompressor = Callable[[IO[bytes]], io.BufferedIOBase]


@dataclass(frozen=True)
class Source:
    """One unpacked file, which can be opened repeatedly."""

    name: str
    open: Callable[[], AbstractContextManager[IO[bytes]]]
    # The unpacked size of a workbook in bytes, or 0 for any other file.
    workbook_size: int = 0
    is_parquet: bool = False

    @property
    def is_workbook(self) -> bool:
        return self.workbook_size > 0

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name).suffix.lower()


def unpack_sources(file: Path | Source, notices: list[Notice] | None = None) -> list[Source]:
    """Return the data files in `file`: its members if it is a gzip, zstd or zip archive, or else itself.

    Appends to `notices` the members that are skipped.
    """
    source = file if isinstance(file, Source) else Source(file.name, partial(_open_path, file))
    with source.open() as stream:
        size = stream.seek(0, io.SEEK_END)
    check_file_size(size)
    with _translate_archive_errors():
        return _unpack_source(source, get_max_unpacked_bytes(size), 0, [] if notices is None else notices)


def get_max_unpacked_bytes(packed_size: int) -> int:
    return min(
        limits.MAX_UNPACKED_BYTES, max(limits.RATIO_EXEMPT_BYTES, packed_size * limits.MAX_COMPRESSION_RATIO)
    )


def check_file_size(size: int) -> None:
    if size > limits.MAX_FILE_BYTES:
        raise FormatError(f"The file is larger than {limits.MAX_FILE_BYTES // limits.MB:,} MB. Split it.")


def _open_path(path: Path) -> IO[bytes]:
    try:
        return path.open("rb")
    except OSError as error:
        raise FormatError(f"The file cannot be opened: {error.strerror}.") from error


def _unpack_source(source: Source, max_bytes: int, depth: int, notices: list[Notice]) -> list[Source]:
    with source.open() as file:
        magic, is_seekable = file.read(4), file.seekable()
    if (magic == b"PAR1" and depth) or (magic == b"PK\x03\x04" and not is_seekable):
        source = replace(source, open=partial(_open_seekable_copy, source))
    if magic == b"PAR1":
        return [replace(source, is_parquet=True)]
    if magic == b"\xd0\xcf\x11\xe0":
        with source.open() as file:
            size = sum(map(len, iter(partial(file.read, _BLOCK_SIZE), b"")))
        check_unpacked_size(size, limits.MAX_WORKBOOK_BYTES)
        return [replace(source, workbook_size=size)]
    if decompressor := _get_decompressor(magic):
        name = re.sub(r"(?i)\.(gz|zstd?)$", "", source.name)
        members = [Source(name, partial(_open_compressed, source, decompressor, max_bytes))]
    elif magic in (b"PK\x03\x04", b"PK\x05\x06"):
        with source.open() as file, zipfile.ZipFile(file) as archive:
            sizes = {member.filename: member.file_size for member in archive.infolist()}
        if _WORKBOOK_MEMBERS & sizes.keys():
            check_unpacked_size(sum(sizes.values()), min(max_bytes, limits.MAX_WORKBOOK_BYTES))
            return [replace(source, workbook_size=max(1, sum(sizes.values())))]
        names = _select_data_files(list(sizes), notices)
        total_size = sum(sizes[name] for name in names)
        check_unpacked_size(total_size, max_bytes)
        # Nested archives divide the size limit among them.
        max_bytes = max_bytes // len(names)
        members = [Source(name, partial(_open_zip_member, source, name)) for name in names]
    else:
        return [source]
    if depth == limits.MAX_ARCHIVE_DEPTH:
        raise FormatError(f"Archives are nested more than {limits.MAX_ARCHIVE_DEPTH} deep. Unpack the file.")
    sources: list[Source] = []
    for member in members:
        sources += _unpack_source(member, max_bytes, depth + 1, notices)
        _check_file_count(len(sources))
    return sources


def _get_decompressor(magic: bytes) -> _Decompressor | None:
    if magic.startswith(b"\x1f\x8b"):
        return lambda file: gzip.GzipFile(fileobj=file)
    return partial(zstd.ZstdFile, options=_ZSTD_OPTIONS) if _ZSTD_MAGIC.match(magic) else None


def _select_data_files(names: list[str], notices: list[Notice]) -> list[str]:
    all_names = [name for name in names if not _SYSTEM_FILE.search(name)]
    names = [name for name in all_names if not _COMPANION_FILE.search(name)]
    # A Twitter account archive also contains direct messages, which must not be imported.
    if data_files := list(filter(_TWITTER_ARCHIVE_FILE.search, names)):
        data_files += filter(TWITTER_NOTE_FILE.search, names)
    else:
        data_files = list(filter(_DATA_FILE.search, names)) or list(filter(_DOCUMENT_FILE.search, names))
    if not data_files:
        raise FormatError("The archive holds no table, JSON or text file.")
    _check_file_count(len(data_files))
    if skipped_names := sorted(set(all_names) - set(data_files)):
        notices.append(Notice(f"These files of the archive are not read: {format_values(skipped_names)}."))
    return data_files


def _check_file_count(file_count: int) -> None:
    if file_count > limits.MAX_ARCHIVE_FILES:
        raise FormatError(f"The archive holds more than {limits.MAX_ARCHIVE_FILES:,} data files. Split it.")


def check_unpacked_size(size: int, max_bytes: int) -> None:
    if size > max_bytes:
        raise FormatError(
            f"The file unpacks to more than {max_bytes // limits.MB:,} MB, "
            "the limit for one of its kind and size."
        )


class _SizeLimitedReader(io.RawIOBase):
    """Enforces `max_bytes` while decompressing, because a stream's declared size is unreliable."""

    def __init__(self, file: io.BufferedIOBase, max_bytes: int) -> None:
        self.file, self.max_bytes = file, max_bytes

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        byte_count = self.file.readinto(buffer)
        check_unpacked_size(self.file.tell(), self.max_bytes)
        return byte_count


@contextmanager
def _open_compressed(source: Source, decompressor: _Decompressor, max_bytes: int) -> Iterator[IO[bytes]]:
    with _translate_archive_errors(), source.open() as file, decompressor(file) as stream:
        yield io.BufferedReader(_SizeLimitedReader(stream, max_bytes), _BLOCK_SIZE)


@contextmanager
def _open_seekable_copy(source: Source) -> Iterator[IO[bytes]]:
    """Open a temporary copy of the compressed `source`, for the formats that are read from their end."""
    with source.open() as file, tempfile.TemporaryFile() as copy:
        shutil.copyfileobj(file, copy)
        copy.seek(0)
        yield copy


@contextmanager
def _open_zip_member(source: Source, name: str) -> Iterator[IO[bytes]]:
    with _translate_archive_errors(), source.open() as file, zipfile.ZipFile(file) as archive:
        if archive.getinfo(name).flag_bits & 1:
            raise FormatError("The archive has a password. Unpack it first.")
        with archive.open(name) as member:
            yield member


@contextmanager
def _translate_archive_errors() -> Iterator[None]:
    try:
        yield
    except (
        zipfile.BadZipFile,
        gzip.BadGzipFile,
        zlib.error,
        zstd.ZstdError,
        EOFError,
        NotImplementedError,
    ) as error:
        raise FormatError(f"The archive is damaged, cut short or of an unknown kind: {error}.") from error


def detect_encoding(source: Source) -> str:
    """Return the encoding that chardet detects in `source`. An unconfident result means UTF-8.

    One cut character rules out UTF-8 for chardet, which then names a code page with almost no confidence.
    Windows-1252, which Excel writes, is exempt: text with few accents never reaches the threshold.
    """
    import chardet

    with source.open() as file:
        detection = chardet.detect(
            file.read(limits.ENCODING_HEAD_BYTES),
            encoding_era=chardet.EncodingEra.MODERN_WEB,
            max_bytes=limits.ENCODING_HEAD_BYTES,
        )
    if (encoding := detection["encoding"]) is None:
        raise FormatError("This is not a table, JSON or text file. If it is, name its encoding.", "encoding")
    is_confident = detection["confidence"] >= chardet.MINIMUM_THRESHOLD or encoding == "Windows-1252"
    return encoding if is_confident and encoding != "ascii" else "utf-8"


@contextmanager
def open_text(source: Source, encoding: str) -> Iterator[IO[str]]:
    """Open `source` as text. Undecodable bytes become `DECODE_ERROR_MARKER`."""
    with source.open() as file:
        try:
            codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
            stream = io.TextIOWrapper(file, codec, errors="upwell.mark", newline="")
        except (LookupError, ValueError) as error:
            raise FormatError(f"There is no encoding called {encoding!r}.", "encoding") from error
        try:
            yield stream
        except UnicodeError as error:
            raise FormatError(f"The file is not in {encoding}.", "encoding") from error


def read_lines(source: Source, encoding: str) -> Iterator[str]:
    """Yield the lines of `source`, with their original line endings."""
    with open_text(source, encoding) as stream:
        yield from _iter_lines(stream)


def read_pipe_lines(file_descriptor: int) -> Iterator[str]:
    """Yield each line of the UTF-8 pipe `file_descriptor` as soon as it is complete."""
    # Unbuffered, because a thread that blocks on a buffered file holds a lock that interpreter exit needs.
    raw = io.FileIO(file_descriptor, closefd=False)
    return _iter_lines(io.TextIOWrapper(raw, "utf-8", errors="upwell.mark", newline="\n"))


def _iter_lines(stream: IO[str]) -> Iterator[str]:
    for line in iter(partial(stream.readline, limits.MAX_RECORD_LENGTH), ""):
        if len(line) == limits.MAX_RECORD_LENGTH:
            raise FormatError(f"A line is longer than {limits.MAX_RECORD_LENGTH // limits.MB} MB.")
        yield line


def format_encoding_error(encoding: str) -> str:
    return f"It holds bytes that are not {encoding}. Save the file as UTF-8, or name its encoding."
