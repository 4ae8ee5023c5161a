"""SQL for groups and tweets with given ids."""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

import orjson

from annotator.services.db import sql


class GroupState(NamedTuple):
    id: int
    project_id: int
    text_hash: int
    held_out: str
    labelled: bool
    original_id: int | None


class SummaryRow(NamedTuple):
    """A group with its author, its triage state and the negative class ids of its label."""

    id: int
    project_id: int
    text: str
    posted_at: datetime
    dated: bool
    duplicate_count: int
    labelled: bool
    author: str
    urgent: bool
    is_unclaimed: bool
    truth: str
    status: str
    owner: str
    note: str
    negative_ids: list[int]


def select_group_states(group_ids: Iterable[int], *, with_repeats: bool = False) -> list[GroupState]:
    """Return the state of each group that exists and, if `with_repeats`, of its repeats."""
    select = 'SELECT id, project_id, "key", held_out, labelled, original_id FROM annotator_group'
    statement = f"{select} WHERE id = ANY(%(ids)s)"
    if with_repeats:
        statement += f" UNION {select} WHERE original_id = ANY(%(ids)s)"
    return list(map(GroupState._make, sql.fetch_rows(statement, ids=sql.pack_ids(group_ids))))


def update_labelled_flags(group_ids: Iterable[int], labelled: bool) -> None:
    statement = "UPDATE annotator_group SET labelled = %(labelled)s WHERE id = ANY(%(ids)s)"
    sql.execute_statement(statement, labelled=labelled, ids=sql.pack_ids(group_ids))


def select_group_times(group_ids: Iterable[int]) -> list[tuple[int, datetime, bool]]:
    """Return (id, posted_at, dated) for each group."""
    statement = "SELECT id, posted_at, dated FROM annotator_group WHERE id = ANY(%(ids)s)"
    rows = sql.fetch_rows(statement, ids=sql.pack_ids(group_ids))
    return [(group_id, sql.decode_datetime(posted_at), dated) for group_id, posted_at, dated in rows]


def select_mentioned_place_ids(group_ids: Iterable[int]) -> list[tuple[int, int]]:
    """Return (group_id, place_id) for each place mention of the groups."""
    statement = "SELECT group_id, place_id FROM annotator_mention WHERE group_id = ANY(%(ids)s)"
    return sql.fetch_rows(statement, ids=sql.pack_ids(group_ids))


def select_summary_rows(group_ids: Iterable[int]) -> list[SummaryRow]:
    """Return a row for each group that exists, in no particular order."""
    rows = sql.fetch_rows(
        """SELECT g.id, g.project_id, g.text, g.posted_at, g.dated, g.size, g.labelled,
            COALESCE(g.author,
                (SELECT author FROM annotator_tweet WHERE group_id = g.id ORDER BY id LIMIT 1)),
            triage.urgent, triage.waiting_since, triage.truth, triage.status, u.username, triage.note,
            (SELECT "no" FROM annotator_label WHERE group_id = COALESCE(g.original_id, g.id) LIMIT 1)
        FROM annotator_group g
        LEFT JOIN annotator_mark triage ON triage.group_id = g.id
        LEFT JOIN auth_user u ON u.id = triage.owner_id
        WHERE g.id = ANY(%(ids)s)""",
        ids=sql.pack_ids(group_ids),
    )
    return [
        SummaryRow(
            id, project_id, text, sql.decode_datetime(posted_at), dated, size, labelled, author or "",
            bool(urgent), bool(waiting_since), truth or "", status or "", owner or "", note or "",
            orjson.loads(no) if no else [],
        )
        for (
            id, project_id, text, posted_at, dated, size, labelled, author,
            urgent, waiting_since, truth, status, owner, note, no,
        ) in rows
    ]  # fmt: skip


def select_export_rows(
    tweet_ids: Iterable[int],
) -> list[tuple[int, int, str, str, str, str, str | None, str | None, int | None]]:
    """Return (id, group_id, source_id, text, split, author, posted_at, metadata, repeat_id), in id order.

    `posted_at` is UTC text and `metadata` is JSON text: parsing timestamps would dominate an export's time.
    """
    return sql.fetch_rows(
        """SELECT id, group_id, source_id, text, split, author, CAST(posted_at AS text), metadata, repeat_id
        FROM annotator_tweet WHERE id = ANY(%(ids)s) ORDER BY id""",
        ids=sql.pack_ids(tweet_ids),
    )
