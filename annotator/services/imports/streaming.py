"""Importing from an unbounded stream of JSON Lines."""

import logging
import queue
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from django.db import InterfaceError, OperationalError, close_old_connections

from annotator.formats.layout import ReadOptions
from annotator.formats.reading import read_stream
from annotator.formats.rows import FeedFailure, ReadResult, Row
from annotator.models.imports import Import
from annotator.models.projects import Project
from annotator.services.imports import importer, revisions

logger = logging.getLogger(__name__)
# Rows are buffered for this long, so that a slow stream does not take the project lock for every tweet.
BATCH_TIMEOUT_SECONDS = 0.25
RETRY_DELAY_SECONDS = 2


def import_stream(
    project: Project,
    lines: Iterable[str],
    options: ReadOptions,
    progress_callback: Callable[[Import], object],
    failure_callback: Callable[[FeedFailure], object],
) -> Import:
    """Store tweets as they arrive, until `lines` ends or the user interrupts. Return the import record.

    `failure_callback` receives each error that the feed sends, and reading continues after it.
    """
    stream_importer = importer.create_importer(project, None, "a pipe")
    row_stream = read_stream(lines, importer.apply_project_options(project, options))
    batch_reader = _BatchReader(row_stream)
    registered_names: dict[str, None] = {}
    is_exhaustive = bool(options.class_columns)
    try:
        for batch in batch_reader.iter_batches():
            rows = (row for row in batch if isinstance(row, Row))
            batch_class_names = dict.fromkeys(name for row in rows for name in row.class_names)
            if batch_class_names.keys() - registered_names.keys():
                registered_names |= batch_class_names
                _retry_database_operation(
                    partial(stream_importer.register_classes, registered_names, is_exhaustive=is_exhaustive)
                )
            for rows_to_store in _retry_database_operation(partial(revisions.split_batch, project, batch)):
                _retry_database_operation(stream_importer.prepare_batch(rows_to_store))
            for row in batch:
                if isinstance(row, FeedFailure):
                    failure_callback(row)
            progress_callback(stream_importer.import_record)
    finally:
        stream_importer.save_notices(row_stream.notices)
        stream_importer.mark_finished()
    return stream_importer.import_record


def _retry_database_operation[T](operation: Callable[[], T]) -> T:
    """Call `operation` until the database accepts it, because a stream cannot be replayed."""
    while True:
        try:
            return operation()
        except (OperationalError, InterfaceError) as error:
            logger.warning("Database write failed with %r; the stream import will retry", error)
            close_old_connections()
            time.sleep(RETRY_DELAY_SECONDS)


class _BatchReader:
    """Reads rows in a background thread, so that a blocked read does not delay the buffered rows."""

    def __init__(self, rows: Iterator[ReadResult]) -> None:
        # The queue is bounded to apply backpressure to a fast producer. None is the end-of-stream sentinel.
        self._queue: queue.Queue[ReadResult | None] = queue.Queue(importer.IMPORT_BATCH_SIZE)
        self._error: Exception | None = None
        threading.Thread(target=self._enqueue_rows, args=[rows], daemon=True).start()

    def _enqueue_rows(self, rows: Iterator[ReadResult]) -> None:
        try:
            for row in rows:
                self._queue.put(row)
        except Exception as error:
            self._error = error
        self._queue.put(None)

    def iter_batches(self) -> Iterator[list[ReadResult]]:
        is_open = True
        while is_open:
            batch: list[ReadResult] = []
            try:
                is_open = self._fill_batch(batch)
            except KeyboardInterrupt:
                is_open = False
            if batch:
                yield batch
        if self._error:
            raise self._error

    def _fill_batch(self, batch: list[ReadResult]) -> bool:
        """Append rows to `batch` until it is full or times out. Return False at the end of the stream."""
        row = self._queue.get()
        deadline = time.monotonic() + BATCH_TIMEOUT_SECONDS
        while row is not None:
            batch.append(row)
            remaining_seconds = deadline - time.monotonic()
            if len(batch) == importer.IMPORT_BATCH_SIZE or remaining_seconds <= 0:
                return True
            try:
                row = self._queue.get(timeout=remaining_seconds)
            except queue.Empty:
                return True
        return False
