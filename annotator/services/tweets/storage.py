"""Inserting the tweets that a project does not have yet."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from itertools import repeat
from typing import NamedTuple

from annotator.formats.cells import unescape_entities
from annotator.formats.rows import Row
from annotator.models.projects import Action, Project
from annotator.models.tweets import Tweet
from annotator.services.db.bulk import (
    encode_datetime,
    encode_json,
    insert_returning_ids,
    update_rows,
)
from annotator.services.db.transactions import project_transaction
from annotator.services.indexes import full_text
from annotator.services.jobs import backpressure
from annotator.services.tweets import generated_ids, grouping
from classifier.text import compute_text_hash, detect_script

_TWEET_COLUMNS = (
    "project_id", "action_id", "group_id", "source_id", "text", "posted_at", "author", "split", "metadata",
)  # fmt: skip


class StoreOutcome(Enum):
    ADDED = "added"
    PRESENT = "present"
    # The `source_id` already exists with a different text.
    CONFLICT = "clash"


class StoreResult(NamedTuple):
    outcome: StoreOutcome
    tweet_id: int
    group_id: int


@dataclass(slots=True)
class PreparedRow:
    """A row with the derived values that can be computed before acquiring the project lock."""

    row: Row
    source_id: str
    # Replaces a generated `source_id` that belongs to another post. Empty if `source_id` is final.
    fallback_id: str
    text_hash: int
    # Empty unless the row is a retweet.
    retweeted_handle: str
    script: str
    terms: str
    # `row.posted_at`, encoded as a database parameter.
    encoded_time: str | None


def prepare_rows(rows: Sequence[Row], occurrence_counts: Counter[bytes]) -> list[PreparedRow]:
    """Return `rows` with their source ids, text hashes, scripts and search terms.

    A row without an id gets a generated one. `occurrence_counts` is updated in place, and must be shared by
    all batches of one file.
    """
    prepared_rows = []
    for row in rows:
        text, source_id, fallback_id = row.text, row.source_id, ""
        if not source_id:
            source_id, fallback_id = generated_ids.generate_ids(row, occurrence_counts)
        prepared_rows.append(
            PreparedRow(
                row,
                source_id,
                fallback_id,
                compute_text_hash(text),
                grouping.parse_retweeted_handle(text),
                detect_script(text),
                full_text.extract_terms(text),
                encode_datetime(row.posted_at),
            )
        )
    return prepared_rows


def store_tweets(
    project: Project, prepared_rows: Sequence[PreparedRow], action: Action | None
) -> list[StoreResult]:
    """Insert the new tweets, without their labels, and return one result for each of `prepared_rows`."""
    with project_transaction(project):
        generated_ids.resolve_ids(project, prepared_rows)
        existing_tweets = Tweet.objects.filter(
            project=project, source_id__among=[candidate.source_id for candidate in prepared_rows]
        )
        stored_by_source_id = {
            row[0]: row[1:] for row in existing_tweets.values_list("source_id", "text", "id", "group_id")
        }
        new_rows: dict[str, PreparedRow] = {}
        for prepared_row in prepared_rows:
            if prepared_row.source_id not in stored_by_source_id:
                new_rows.setdefault(prepared_row.source_id, prepared_row)
        inserted_results = _insert_tweets(project, list(new_rows.values()), action) if new_rows else []
    if len(inserted_results) == len(prepared_rows):
        return inserted_results

    results, results_by_source_id = [], dict(zip(new_rows, inserted_results, strict=True))
    stored_by_source_id |= {
        id: (new_rows[id].row.text, result.tweet_id, result.group_id)
        for id, result in results_by_source_id.items()
    }
    for prepared_row in prepared_rows:
        if new_rows.get(prepared_row.source_id) is prepared_row:
            results.append(results_by_source_id[prepared_row.source_id])
            continue
        text, tweet_id, group_id = stored_by_source_id[prepared_row.source_id]
        outcome = StoreOutcome.PRESENT if is_same_text(text, prepared_row.row) else StoreOutcome.CONFLICT
        results.append(StoreResult(outcome, tweet_id, group_id))
    return results


def is_same_text(stored_text: str, row: Row) -> bool:
    """Compare the texts, ignoring whitespace, which spreadsheets rewrite, and Twitter's escaping."""
    return (
        stored_text in (row.text, row.escaped_text)
        or unescape_entities(stored_text).split() == unescape_entities(row.text).split()
    )


def _insert_tweets(
    project: Project, prepared_rows: list[PreparedRow], action: Action | None
) -> list[StoreResult]:
    group_ids, repeat_ids = grouping.assign_groups(project, prepared_rows)
    project_id, action_id = project.id, action.id if action else None
    rows = [
        (
            project_id,
            action_id,
            group_id,
            prepared.source_id,
            prepared.row.text,
            prepared.encoded_time,
            prepared.row.author,
            prepared.row.split,
            encode_json(prepared.row.metadata) if prepared.row.metadata else None,
        )
        for prepared, group_id in zip(prepared_rows, group_ids, strict=True)
    ]
    backpressure.record_ingestion(project, len(prepared_rows))
    tweet_ids = insert_returning_ids(Tweet, _TWEET_COLUMNS, rows)
    # Repeats are rare, so one more update costs less than one more parameter in every row.
    update_rows(Tweet, ("repeat_id",), [(id, tweet_ids[index]) for index, id in repeat_ids.items()])
    return list(map(StoreResult, repeat(StoreOutcome.ADDED), tweet_ids, group_ids))
