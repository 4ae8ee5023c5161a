"""Classifying a file without storing it."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from annotator.formats.layout import NO_COLUMN, ReadOptions
from annotator.formats.reading import TweetReader
from annotator.formats.rows import Deletion, InvalidRow, Row
from annotator.formats.writing import ExportRow, stream_predictions_csv
from annotator.models.projects import Project
from annotator.services.common.exceptions import ServiceError
from annotator.services.imports import importer
from annotator.services.projects.class_set import ClassSet
from annotator.services.training import scoring


class FilePredictor:
    """An iterable of CSV chunks with one output row per input row. An invalid row gets only its id."""

    def __init__(
        self, project: Project, path: Path, options: ReadOptions, progress_callback: Callable[[str], object]
    ) -> None:
        if not project.live_model:
            raise ServiceError(f"{project.name!r} has no trained model yet. Run `upwell train` first.")
        # Ignore the columns that prediction does not use, so that their values cannot invalidate a row.
        text_options = replace(
            options,
            labels_column=NO_COLUMN,
            time_column=NO_COLUMN,
            author_column=NO_COLUMN,
            split_column=NO_COLUMN,
        )
        self.file_summary = importer.summarize_file(TweetReader(path, text_options))
        self.project, self.progress_callback, self.classes = project, progress_callback, ClassSet(project)
        self.scored_classes = self.classes.resolve_active_classes(project.live_model.class_ids)
        self.rejected_rows: list[InvalidRow] = []

    def __iter__(self) -> Iterator[bytes]:
        return stream_predictions_csv(
            self._iter_rows(), [tweet_class.name for tweet_class in self.scored_classes]
        )

    def _iter_rows(self) -> Iterator[ExportRow]:
        processed_count = 0
        for batch in self.file_summary.iter_batches():
            texts = list(dict.fromkeys(row.text for row in batch if isinstance(row, Row)))
            results = dict(zip(texts, scoring.classify_texts(self.project, texts), strict=True))
            for row in batch:
                if isinstance(row, Deletion):
                    continue
                if isinstance(row, InvalidRow):
                    self.rejected_rows.append(replace(row, raw=""))
                    yield ExportRow(row.source_id, "")
                    continue
                result = results[row.text]
                yield ExportRow(
                    row.source_id,
                    row.text,
                    predictions=tuple(
                        tweet_class.name
                        for tweet_class in self.classes.resolve_active_classes(result.class_ids)
                    ),
                    scores=[result.scores.get(tweet_class.id) for tweet_class in self.scored_classes],
                )
            processed_count += len(batch)
            self.progress_callback(f"Classified {processed_count:,} of {self.file_summary.row_count:,} rows")
