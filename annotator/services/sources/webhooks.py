"""Messages that KoboToolbox or an SMS gateway posts to a webhook."""

import hashlib
from typing import Any

from django.utils import timezone

from annotator.formats.layout import NO_COLUMN, ReadOptions
from annotator.formats.reading import read_json_values
from annotator.formats.rows import Deletion, InvalidRow, ReadResult, Row
from annotator.models.sources import LiveSource
from annotator.services.common import secret_tokens
from annotator.services.common.exceptions import ServiceError, translate_format_errors
from annotator.services.db.transactions import project_transaction
from annotator.services.imports import batches
from annotator.services.sources import ingestion

# The field names of SMS gateways, by the `ReadOptions` field that takes them. The first match wins.
_GATEWAY_FIELDS = {
    "id_column": ("MessageSid", "messageId", "message_id", "message_uuid", "id"),
    "author_column": ("From", "from", "from_number", "msisdn", "sender"),
    "time_column": ("message-timestamp", "sent_timestamp", "time_created"),
}
# Gateways put their own credentials among the fields. These must not be stored as metadata.
_CREDENTIAL_FIELDS = frozenset({"secret", "token", "password", "api-key", "api_key", "apikey", "sig"})


def authenticate_webhook(secret: str) -> LiveSource | None:
    matching_sources = LiveSource.objects.filter(secret_digest=secret_tokens.hash_secret(secret))
    return matching_sources.filter(project__deleting=False).select_related("project").first()


def ingest_messages(source: LiveSource, messages: list[Any]) -> batches.BatchResult:
    """Store `messages` without labels, and change no stored tweet. A repeated delivery adds nothing."""
    try:
        with translate_format_errors("body"):
            rows = [row for item in enumerate(messages) for row in _read_message(source, *item)]
    except ServiceError as error:
        ingestion.record_contact(source, str(error))
        raise
    store_rows = ingestion.prepare_delivery(source, rows)
    with project_transaction(source.project):
        if not LiveSource.objects.filter(id=source.id).exists():
            raise ServiceError("This webhook has been removed.")
        result = store_rows()
        errors = (f"Its last delivery was rejected: {row.reason}" for row in result.rejected_rows)
        ingestion.record_contact(source, next(errors, ""))
    return result


def _read_message(source: LiveSource, index: int, message: Any) -> list[ReadResult]:
    columns: dict[str, Any] = {}
    if isinstance(message, dict):
        message = {name: value for name, value in message.items() if name.lower() not in _CREDENTIAL_FIELDS}
        # A Kobo submission has a reader of its own, whose ids match those of Kobo's exports.
        if "_submission_time" not in message:
            columns = {
                option: next(filter(message.get, names), "") for option, names in _GATEWAY_FIELDS.items()
            }
    options = ReadOptions(
        text_column=source.query,
        labels_column=NO_COLUMN,
        split_column=NO_COLUMN,
        time_zone=source.project.time_zone,
        **columns,
    )
    rows: list[ReadResult] = list(read_json_values([(index, message)], options))
    for position, row in enumerate(rows):
        if isinstance(row, Deletion):
            rows[position] = InvalidRow(index, "A webhook cannot delete a post.")
        elif isinstance(row, Row):
            if columns.get("id_column") or not row.source_id:
                # A gateway's ids are unique only within that gateway.
                row.source_id = f"hook{source.id}-{row.source_id or _derive_message_id(row)}"
            row.labels, row.edit, row.posted_at = None, None, row.posted_at or timezone.now()
    return rows


def _derive_message_id(row: Row) -> str:
    """Return an id under which identical messages within one hour are retries of a single delivery."""
    sent_at = row.posted_at or timezone.now().replace(minute=0, second=0, microsecond=0)
    content = ascii((row.text, row.author, row.metadata, sent_at.isoformat()))
    return hashlib.blake2b(content.encode(), digest_size=8).hexdigest()
