"""Previewing a file by importing its first rows in a transaction that is rolled back.

The preview thereby applies the checks of the import, and holds the project lock for at most one batch.
"""

from dataclasses import dataclass
from itertools import islice

from django.db import transaction

from annotator.formats.reading import TweetReader
from annotator.formats.rows import FormatError, InvalidRow, Row
from annotator.models.projects import Project
from annotator.services.common.exceptions import ServiceError
from annotator.services.db.transactions import project_transaction
from annotator.services.imports import batches, importer

MAX_PREVIEW_ROWS = importer.IMPORT_BATCH_SIZE


@dataclass(frozen=True)
class ImportPreview:
    file_summary: importer.FileSummary
    # What importing the previewed rows would do, apart from authors' edits and deletions.
    result: batches.BatchResult

    @property
    def is_partial(self) -> bool:
        return self.file_summary.row_count == MAX_PREVIEW_ROWS

    @property
    def accepted_rows(self) -> list[Row]:
        """Return those of the first readable rows that the import would not reject."""
        rejected_rows = {(row.line, row.raw) for row in self.result.rejected_rows}
        return [row for row in self.file_summary.preview_rows if (row.line, row.text) not in rejected_rows]


def preview_import(project: Project, reader: TweetReader) -> ImportPreview:
    """Return what importing the first rows of `reader` would do. Raise `FormatError` if it would fail."""
    file_summary = importer.summarize_file(reader, MAX_PREVIEW_ROWS)
    # An author's edit or deletion takes many queries, which would hold the lock for seconds.
    rows = [
        row
        for row in file_summary.cached_rows or islice(reader, MAX_PREVIEW_ROWS)
        if isinstance(row, InvalidRow) or (isinstance(row, Row) and not row.edit)
    ]
    # The import changes the counters of its instance, which a rollback does not restore.
    scratch_project = Project.objects.get(id=project.id)
    try:
        with project_transaction(scratch_project):
            [file_importer] = importer.create_file_importers(
                scratch_project, None, [("preview", file_summary)]
            )
            result = file_importer.prepare_batch(rows)()
            transaction.set_rollback(True)
    except ServiceError as error:
        raise FormatError(str(error)) from error
    return ImportPreview(file_summary, result)
