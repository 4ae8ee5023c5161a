"""SQL that defines the contents of the annotation queues, and selects and counts their items."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import orjson
from django.db import connection
from django.utils import timezone

from annotator.models.lookups import pack_values
from annotator.models.queues import Queue
from annotator.services.db import sql
from annotator.services.db.bulk import encode_datetime

# Conditions on the group `g`.
_NOT_FLAGGED = f"""NOT EXISTS (
    SELECT 1 FROM annotator_referral flag
    WHERE flag.group_id = g.id AND flag.queue = '{Queue.FLAGGED.value}' AND flag.closed_by_id IS NULL)"""
_NOT_BLOCKED = """NOT EXISTS (
    SELECT 1 FROM annotator_lease lease
    WHERE lease.group_id = g.id AND lease.until > %(now)s AND (
        (lease.skipped AND lease.user_id = %(user_id)s)
        OR (NOT lease.skipped AND lease.user_id <> %(user_id)s)))"""
_NOT_DECIDED_BY_USER = """NOT EXISTS (
    SELECT 1 FROM annotator_decision d JOIN annotator_action a ON a.id = d.action_id
    WHERE d.group_id = g.id AND a.user_id = %(user_id)s)"""
_NOT_EXCLUDED = "NOT (g.id = ANY(%(excluded_ids)s))"
_IN_SCRIPTS = "g.script = ANY(%(scripts)s)"
# A condition on the review request `entry`.
_HAS_NO_INACTIVE_CLASS = """NOT EXISTS (
    SELECT 1 FROM annotator_tweetclass c
    WHERE c.id = entry.tweet_class_id AND (c.archived OR c.merged_into_id IS NOT NULL))"""


class QueueScope(NamedTuple):
    """One queue as one user sees it. No `class_id` means all classes, and no `scripts` means all scripts."""

    project_id: int
    user_id: int
    queue: str
    # True if the queue's rows are `QueueEntry` rows, and false if they are `ReviewRequest` rows.
    ranked: bool
    class_id: int | None
    scripts: tuple[str, ...]


def select_next_entries(
    scope: QueueScope, excluded_ids: Iterable[int], limit: int
) -> list[tuple[int, str, int, Any]]:
    """Return (group_id, text, duplicate count, suggestion) for the first entries that no lease blocks.

    A group with several open review requests has a row for each.
    """
    rows = sql.fetch_rows(
        f"""SELECT g.id, g.text, g.size, {"entry.hint" if scope.ranked else "NULL"}
        FROM {_format_queue_source(scope)} AND {_NOT_BLOCKED} AND {_NOT_EXCLUDED}
        ORDER BY entry.id LIMIT {limit:d}""",
        excluded_ids=sql.pack_ids(excluded_ids),
        **_build_params(scope),
    )
    return [(id, text, size, orjson.loads(suggestion or "null")) for id, text, size, suggestion in rows]


def select_groups_by_hash(
    scope: QueueScope, start_hash: int, end_hash: int, excluded_ids: Iterable[int], limit: int
) -> list[tuple[int, str, int]]:
    """Return (id, text, duplicate count) for the first available groups in a closed range of text hashes.

    Availability is as in `annotation.queues.filter_available_groups`.
    """
    conditions = [_NOT_BLOCKED, _NOT_FLAGGED, _NOT_EXCLUDED, *([_IN_SCRIPTS] if scope.scripts else [])]
    return sql.fetch_rows(
        f"""SELECT g.id, g.text, g.size FROM annotator_group g
        WHERE g.project_id = %(project_id)s AND g."key" BETWEEN %(start_hash)s AND %(end_hash)s
            AND NOT g.labelled AND g.original_id IS NULL AND {" AND ".join(conditions)}
        ORDER BY g."key" LIMIT {limit:d}""",
        start_hash=start_hash,
        end_hash=end_hash,
        excluded_ids=sql.pack_ids(excluded_ids),
        **_build_params(scope),
    )


def count_queue_groups(scope: QueueScope, limit: int) -> int:
    """Return the number of groups in the queue, leased or not, up to `limit`."""
    subquery = f"SELECT DISTINCT entry.group_id FROM {_format_queue_source(scope)} LIMIT {limit:d}"
    return sql.fetch_rows(f"SELECT COUNT(*) FROM ({subquery}) queued", **_build_params(scope))[0][0]


def count_queue_groups_by_class(scope: QueueScope) -> dict[int, int]:
    """Return the number of groups in the queue, leased or not, by class id."""
    statement = f"""SELECT entry.tweet_class_id, COUNT(DISTINCT entry.group_id)
        FROM {_format_queue_source(scope)} GROUP BY entry.tweet_class_id"""
    return dict(sql.fetch_rows(statement, **_build_params(scope)))


def select_queued_group_ids(scope: QueueScope, group_ids: Iterable[int]) -> set[int]:
    """Return those of `group_ids` that are in the queue, leased or not."""
    statement = f"SELECT g.id FROM {_format_queue_source(scope)} AND entry.group_id = ANY(%(ids)s)"
    return {id for (id,) in sql.fetch_rows(statement, ids=sql.pack_ids(group_ids), **_build_params(scope))}


def delete_leases(user_id: int, group_ids: Iterable[int]) -> None:
    statement = "DELETE FROM annotator_lease WHERE user_id = %(user_id)s AND group_id = ANY(%(ids)s)"
    sql.execute_statement(statement, user_id=user_id, ids=sql.pack_ids(group_ids))


def _format_queue_source(scope: QueueScope) -> str:
    """Return the tables and the WHERE clause of a queue's rows, `entry`, joined to their groups, `g`."""
    conditions = ["entry.project_id = %(project_id)s", "entry.queue = %(queue)s"]
    if scope.ranked:
        table = "annotator_candidate"
        conditions.append("NOT g.labelled")
    else:
        table = "annotator_referral"
        conditions += ["entry.closed_by_id IS NULL", _HAS_NO_INACTIVE_CLASS]
        if scope.queue != Queue.FLAGGED:
            conditions.append("g.labelled")
    if scope.queue == Queue.SECOND_OPINIONS:
        conditions.append(_NOT_DECIDED_BY_USER)
    if scope.queue not in (Queue.FLAGGED, Queue.DISAGREEMENTS):
        conditions.append(_NOT_FLAGGED)
    if scope.class_id:
        conditions.append("entry.tweet_class_id = %(class_id)s")
    if scope.scripts:
        conditions.append(_IN_SCRIPTS)
    return f"{table} entry JOIN annotator_group g ON g.id = entry.group_id WHERE {' AND '.join(conditions)}"


def _build_params(scope: QueueScope) -> dict[str, Any]:
    return {
        "project_id": scope.project_id,
        "user_id": scope.user_id,
        "queue": str(scope.queue),
        "class_id": scope.class_id,
        "scripts": pack_values(scope.scripts, connection.vendor),
        "now": encode_datetime(timezone.now()),
    }
