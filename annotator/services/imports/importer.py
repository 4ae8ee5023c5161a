"""Importing a file: summarize it, create its classes, then store its rows in batches."""

import io
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime, timedelta
from itertools import batched, islice
from pathlib import Path
from typing import IO, Any

from django.contrib.auth.models import User
from django.db.models import F
from django.utils import timezone

from annotator.formats import limits
from annotator.formats.cells import normalize_class_name, sanitize_text
from annotator.formats.classes import read_classes
from annotator.formats.layout import ReadOptions
from annotator.formats.reading import TweetReader
from annotator.formats.rows import Deletion, FormatError, InvalidRow, Notice, ReadResult, Row
from annotator.formats.sources import Source, check_file_size
from annotator.models.classes import TweetClass
from annotator.models.imports import Import, ImportProblem
from annotator.models.projects import Action, ActionKind, Project
from annotator.services.classes import editing
from annotator.services.common.exceptions import ServiceError, translate_format_errors
from annotator.services.common.formatting import format_count
from annotator.services.db.bulk import insert_rows
from annotator.services.db.transactions import project_transaction
from annotator.services.imports import batches, revisions, uploads
from annotator.services.jobs import runner
from annotator.services.projects import audit_log, class_set
from annotator.services.projects.class_set import ClassSet
from annotator.services.tweets import storage

IMPORT_BATCH_SIZE = 5000
PREVIEW_ROW_COUNT = 10
MAX_CACHED_BYTES = 64 * limits.MB
# A stream may run for weeks, so problems beyond this limit are counted but not stored.
MAX_PROBLEMS = 100_000
DRAFT_RETENTION = timedelta(days=1)
# Earlier times come from clocks that were never set. The tolerance admits a time read in the wrong zone.
MIN_PLAUSIBLE_TIME, FUTURE_TOLERANCE = datetime(2001, 1, 2, tzinfo=UTC), timedelta(days=1)


@dataclass
class FileSummary:
    """The counts and preview rows from a first pass over a file, before anything is stored."""

    reader: TweetReader
    row_count: int = 0
    labelled_count: int = 0
    invalid_row_count: int = 0
    deletion_count: int = 0
    # The rows dated in the future or before `MIN_PLAUSIBLE_TIME`.
    stray_date_count: int = 0
    first_stray_row: Row | None = None
    # The number of positive rows for every class that the file names.
    class_counts: Counter[str] = field(default_factory=Counter)
    preview_rows: list[Row] = field(default_factory=list)
    preview_invalid_rows: list[InvalidRow] = field(default_factory=list)
    # All rows, if they fit in the cache, so that the file is not read twice.
    cached_rows: list[ReadResult] | None = None

    @property
    def notices(self) -> list[Notice]:
        """The reader's notices, and one about implausible dates."""
        if not (row := self.first_stray_row):
            return self.reader.notices
        text = (
            f"Line {row.line} is dated {row.posted_at:%Y-%m-%d}, which is probably wrong. "
            f"The file has {format_count(self.stray_date_count, 'such date')}, stored as given."
        )
        return [*self.reader.notices, Notice(text)]

    def iter_batches(self) -> Iterator[Sequence[ReadResult]]:
        return batched(self.cached_rows or self.reader, IMPORT_BATCH_SIZE, strict=False)


def apply_project_options(project: Project, options: ReadOptions) -> ReadOptions:
    """Return `options` with the project's class names added and its time zone as the default."""
    class_names = [*options.classes, *(tweet_class.name for tweet_class in ClassSet(project))]
    return replace(options, classes=class_names, time_zone=options.time_zone or project.time_zone)


def create_reader(project: Project | None, file: Path | Source, options: ReadOptions) -> TweetReader:
    return TweetReader(file, apply_project_options(project, options) if project else options)


def summarize_file(
    reader: TweetReader, max_rows: int | None = None, *, cache_capacity: int = MAX_CACHED_BYTES
) -> FileSummary:
    """Return a summary of the file or its first `max_rows`. Raise `FormatError` if no row is valid.

    Rows are cached if their estimated size is at most `cache_capacity` bytes.
    """
    file_summary = FileSummary(reader, cached_rows=[])
    for layout in reader.infer_layouts():
        file_summary.class_counts.update(dict.fromkeys(layout.class_columns, 0))
    max_time = timezone.now() + FUTURE_TOLERANCE
    for row in islice(reader, max_rows):
        file_summary.row_count += 1
        if file_summary.cached_rows is not None:
            file_summary.cached_rows.append(row)
            if (cache_capacity := cache_capacity - _estimate_row_size(row)) < 0:
                file_summary.cached_rows = None
        if isinstance(row, InvalidRow):
            file_summary.invalid_row_count += 1
            if len(file_summary.preview_invalid_rows) < PREVIEW_ROW_COUNT:
                file_summary.preview_invalid_rows.append(row)
        if not isinstance(row, Row):
            file_summary.deletion_count += isinstance(row, Deletion)
            continue
        if len(file_summary.preview_rows) < PREVIEW_ROW_COUNT:
            file_summary.preview_rows.append(row)
        if row.posted_at and not MIN_PLAUSIBLE_TIME <= row.posted_at <= max_time:
            file_summary.stray_date_count += 1
            file_summary.first_stray_row = file_summary.first_stray_row or row
        if row.labels is not None:
            file_summary.labelled_count += 1
            for name in row.class_names:
                file_summary.class_counts[name] += name in row.labels
    if not (file_summary.preview_rows or file_summary.deletion_count) and file_summary.row_count != max_rows:
        cause = next((f" Line {row.line}: {row.reason}" for row in file_summary.preview_invalid_rows), "")
        raise FormatError(f"The file holds no tweet that can be read.{cause}")
    return file_summary


def _estimate_row_size(row: ReadResult) -> int:
    """Return the approximate memory use of `row` in bytes."""
    if not isinstance(row, Row):
        return 400 + (len(row.raw) if isinstance(row, InvalidRow) else 0)
    return 400 + len(row.text) + (len(repr(row.metadata)) if row.metadata else 0)


def import_classes(project: Project, descriptions: Mapping[str, str]) -> list[int]:
    """Atomically create the missing classes, or restore those archived by an undone import.

    Return their ids. Existing descriptions are preserved.
    """
    added_ids = []
    with project_transaction(project):
        project_classes = ClassSet(project)
        unique_items = {normalize_class_name(item[0]): item for item in descriptions.items()}
        for name, description in unique_items.values():
            if not (tweet_class := project_classes.find_by_name(name)):
                added_ids.append(
                    class_set.create_class(project, name, description, TweetClass.Origin.IMPORTED).id
                )
                continue
            if tweet_class.archived and _is_archived_by_undo(project, tweet_class):
                editing.set_class_archived(project, tweet_class, False)
                added_ids.append(tweet_class.id)
            if description and not tweet_class.description:
                tweet_class.description = class_set.clean_description(description)
                tweet_class.save(update_fields=["description"])
    return added_ids


def import_classes_file(
    project: Project, user: User | None, file_name: str, file: IO[bytes], notices: list[Notice] | None = None
) -> int:
    """Import the classes in `file` as one undoable action, and return how many were added.

    Appends to `notices` the sheets and archive members that are skipped.
    """
    if len(data := file.read(limits.MAX_CLASSES_FILE_BYTES + 1)) > limits.MAX_CLASSES_FILE_BYTES:
        raise ServiceError(
            f"A file of classes can have at most {limits.MAX_CLASSES_FILE_BYTES // limits.MB} MB."
        )
    with translate_format_errors():
        descriptions = read_classes(Source(file_name, lambda: io.BytesIO(data)), notices)
    with project_transaction(project):
        if new_classes := list(project.classes.filter(id__in=import_classes(project, descriptions))):
            editing.log_class_change(
                project, user, f"added classes from {_sanitize_file_name(file_name)}", "add", new_classes
            )
    return len(new_classes)


def _is_archived_by_undo(project: Project, tweet_class: TweetClass) -> bool:
    """Return whether the latest import that added `tweet_class` has been undone."""
    class_imports = (
        project.imports.exclude(class_ids=[]).order_by("-id").values_list("class_ids", "action__undone_at")
    )
    return next(
        (bool(undone_at) for class_ids, undone_at in class_imports if tweet_class.id in class_ids), False
    )


class Importer:
    """Stores the rows of one import and updates its `Import` record."""

    def __init__(self, project: Project, import_record: Import) -> None:
        assert import_record.action
        self.project, self.import_record, self.action = project, import_record, import_record.action
        self.scope = batches.LabelScope()
        self.occurrences: Counter[bytes] = Counter()

    def register_classes(self, names: Iterable[str], *, is_exhaustive: bool = False) -> None:
        """Create the classes before any row is stored, so that a row which omits one is negative for it."""
        with project_transaction(self.project):
            descriptions = dict.fromkeys(names, "")
            self.import_record.class_ids += import_classes(self.project, descriptions)
            self.import_record.save(update_fields=["class_ids"])
            file_classes = map(ClassSet(self.project).find_by_name, descriptions)
            self.scope = batches.LabelScope(
                {tweet_class.id for tweet_class in file_classes if tweet_class}, is_exhaustive
            )

    def register_file(self, file_summary: FileSummary) -> None:
        """Register the file's classes and store its notices."""
        with project_transaction(self.project):
            self.register_classes(
                file_summary.class_counts,
                is_exhaustive=all(layout.class_columns for layout in file_summary.reader.layouts),
            )
            self.save_notices(file_summary.notices)

    def save_notices(self, notices: Iterable[Notice]) -> None:
        self.import_record.notices = [asdict(notice) for notice in notices]
        self.import_record.save(update_fields=["notices"])

    def prepare_batch(self, rows: Sequence[ReadResult]) -> Callable[[], batches.BatchResult]:
        """Prepare `rows` without the project lock, and return a function that stores them."""
        prepared_rows = storage.prepare_rows([row for row in rows if isinstance(row, Row)], self.occurrences)
        other_rows = [row for row in rows if not isinstance(row, Row)]
        invalid_rows = [row for row in other_rows if isinstance(row, InvalidRow)]
        deletions = [row for row in other_rows if isinstance(row, Deletion)]
        return lambda: self._store_batch(prepared_rows, invalid_rows, deletions)

    def store_rows(self, rows: Sequence[ReadResult]) -> batches.BatchResult:
        """Store `rows` in one transaction, or in several if they have many edits to apply."""
        result = batches.BatchResult()
        for batch in revisions.split_batch(self.project, rows):
            result.add_result(self.prepare_batch(batch)())
        return result

    def _store_batch(
        self,
        prepared_rows: list[storage.PreparedRow],
        invalid_rows: list[InvalidRow],
        deletions: list[Deletion],
    ) -> batches.BatchResult:
        with project_transaction(self.project):
            if Action.objects.filter(id=self.action.id, undone_at__isnull=False).exists():
                raise ServiceError("This import has been undone.")
            result = revisions.ingest_with_revisions(
                self.project, self.action, prepared_rows, deletions, self.scope
            )
            result.rejected_rows = sorted(invalid_rows + result.rejected_rows, key=lambda row: row.line)
            problems: list[tuple[Any, ...]] = [
                (row.line, row.reason, row.raw, None) for row in result.rejected_rows
            ]
            problems += [
                (conflict.line, conflict.reason, "", conflict.tweet_id) for conflict in result.conflicts
            ]
            remaining_capacity = max(
                0, MAX_PROBLEMS - self.import_record.rejected - self.import_record.conflict_count
            )
            columns = ("source_id", "line", "reason", "raw", "tweet_id")
            insert_rows(
                ImportProblem,
                columns,
                [(self.import_record.id, *problem) for problem in problems[:remaining_capacity]],
            )
            counts = {
                "added": result.added_count,
                "present": result.existing_count,
                "labelled": result.labelled_count,
                "edited": result.edited_count,
                "deleted": result.deleted_count,
            }
            counts |= {"rejected": len(result.rejected_rows), "conflict_count": len(result.conflicts)}
            Import.objects.filter(id=self.import_record.id).update(
                **{name: F(name) + increment for name, increment in counts.items()}
            )
            self.import_record.refresh_from_db(fields=list(counts))
        return result

    def import_file(self, file_summary: FileSummary, progress_callback: Callable[[str], object]) -> None:
        """Store the whole file synchronously."""
        for batch_number, batch in enumerate(file_summary.iter_batches(), 1):
            self.store_rows(batch)
            if batch_number % 10 == 0:
                name, row_count = self.import_record.name, file_summary.row_count
                progress_callback(f"{name}: {batch_number * IMPORT_BATCH_SIZE:,} of {row_count:,} rows")
        self.mark_finished()

    def mark_finished(self) -> None:
        self.import_record.finished_at = timezone.now()
        self.import_record.save(update_fields=["finished_at"])


def _sanitize_file_name(name: str) -> str:
    return " ".join(sanitize_text(name).split())[-255:] or "upload"


def _log_import_action(project: Project, user: User | None, import_record: Import) -> None:
    import_record.action = audit_log.log_action(
        project, user, ActionKind.IMPORT, f"imported {import_record.name}", record=import_record.id
    )


def create_importer(project: Project, user: User | None, name: str, *, streamed: bool = True) -> Importer:
    """Create and log an import whose rows the caller supplies."""
    with project_transaction(project):
        import_record = project.imports.create(name=_sanitize_file_name(name), streamed=streamed)
        _log_import_action(project, user, import_record)
        import_record.save(update_fields=["action"])
    return Importer(project, import_record)


def create_file_importers(
    project: Project, user: User | None, files: Sequence[tuple[str, FileSummary]]
) -> list[Importer]:
    """Create an importer for each (name, summary) pair, registering all files' classes before any rows."""
    with project_transaction(project):
        importers = [create_importer(project, user, name, streamed=False) for name, _ in files]
        for file_importer, (_, file_summary) in zip(importers, files, strict=True):
            file_importer.register_file(file_summary)
    return importers


def create_draft_import(project: Project, name: str, file: IO[bytes], size: int) -> Import:
    """Store `file` as a draft import to be previewed and started, and delete expired drafts."""
    with translate_format_errors():
        check_file_size(size)
    for expired_draft in project.imports.filter(action=None, created_at__lt=timezone.now() - DRAFT_RETENTION):
        delete_draft_import(project, expired_draft)
    draft = project.imports.create(name=_sanitize_file_name(name), size=size)
    uploads.save_upload(draft, file)
    return draft


def delete_draft_import(project: Project, draft: Import) -> None:
    with project_transaction(project):
        if project.imports.filter(id=draft.id, action=None).exists():
            uploads.delete_upload(draft)
            draft.delete()


def start_import(project: Project, user: User | None, draft: Import, options: ReadOptions) -> None:
    """Enqueue the import of `draft`. Repeated calls have no effect."""
    with project_transaction(project):
        if project.imports.filter(id=draft.id, action=None).exists():
            _log_import_action(project, user, draft)
            draft.options = asdict(options)
            draft.job = run_import.enqueue(project, title=f"Importing {draft.name}"[:200], record=draft.id)
            draft.save(update_fields=["action", "options", "job"])


@runner.define_job("imports.store", "Importing", priority=2)
def run_import(step: runner.JobStep) -> None:
    """Import an upload. After an interruption, committed rows are read again but not stored again."""
    project, import_record = step.project, step.project.imports.get(id=step.params["record"])
    if "options" not in step.cursor:
        # Persist the options, since classes created by this import could change the layout inferred on a
        # retry.
        step.cursor["options"] = asdict(apply_project_options(project, ReadOptions(**import_record.options)))
    step.report_progress("Looking through the file")
    with translate_format_errors():
        file_summary = summarize_file(
            TweetReader(uploads.get_upload_source(import_record), ReadOptions(**step.cursor["options"]))
        )
    file_importer = Importer(project, import_record)
    with step.commit():
        file_importer.register_file(file_summary)
    read_row_count = 0
    for batch in file_summary.iter_batches():
        committed_rows = batch[: max(0, step.cursor.get("rows", 0) - read_row_count)]
        # The ids generated for later rows depend on the occurrences among the committed ones.
        file_importer.prepare_batch(committed_rows)
        read_row_count += len(committed_rows)
        if len(committed_rows) == len(batch):
            continue
        for rows in revisions.split_batch(project, batch[len(committed_rows) :]):
            store_batch = file_importer.prepare_batch(rows)
            read_row_count += len(rows)
            with step.commit():
                store_batch()
                step.cursor["rows"] = read_row_count
                step.report_progress("", read_row_count, file_summary.row_count)
    with step.commit(finish=True):
        file_importer.mark_finished()
        uploads.delete_upload(import_record)
