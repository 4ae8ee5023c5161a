"""Storing what a live source delivered, and recording the outcome on the source."""

from collections.abc import Callable, Sequence

from django.utils import timezone

from annotator.formats.rows import ReadResult
from annotator.models.sources import LiveSource
from annotator.services.db.transactions import require_project_transaction
from annotator.services.imports import api_ingestion, batches
from annotator.services.imports.senders import Sender


def prepare_delivery(source: LiveSource, rows: Sequence[ReadResult]) -> Callable[[], batches.BatchResult]:
    """Prepare `rows` without the project lock, and return a function that stores them under that lock."""
    if not rows:
        return batches.BatchResult
    sender = Sender(f"source:{source.id}", is_unattended=True)
    importer = api_ingestion.get_daily_importer(source.project, None, sender, f"tweets from {source.name}")
    store_batch = importer.prepare_batch(rows)

    def store_rows() -> batches.BatchResult:
        require_project_transaction(source.project_id)
        result = store_batch()
        if result.added_count:
            source.refresh_from_db(fields=["added_count"])
            source.added_count += result.added_count
            source.last_message_at = timezone.now()
            source.last_tweet = importer.action.tweets.order_by("id").last()
            source.save(update_fields=["added_count", "last_message_at", "last_tweet"])
        return result

    return store_rows


def record_contact(source: LiveSource, error: str) -> None:
    """Record a poll or delivery, which failed if `error` is not empty."""
    source.contacted_at, source.error = timezone.now(), error
    source.failure_count = source.failure_count + 1 if error else 0
    source.save(update_fields=["contacted_at", "error", "failure_count"])
