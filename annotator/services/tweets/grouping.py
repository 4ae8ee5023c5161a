"""Assigning new tweets to groups: a copy joins an existing group, and a new post of its text is a repeat."""

import re
import secrets
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from itertools import repeat
from typing import TYPE_CHECKING, NamedTuple

from django.db.models import OuterRef, QuerySet, Subquery
from django.db.models.functions import Lower
from django.utils import timezone

from annotator.formats.rows import Row
from annotator.models.places import Mention
from annotator.models.predictions import EffectiveLabel, Prediction
from annotator.models.projects import Project
from annotator.models.stories import StoryMember
from annotator.models.tweets import Group, Split
from annotator.services.db import tweet_queries
from annotator.services.db.bulk import encode_datetime, insert_returning_ids, insert_rows, update_rows
from annotator.services.db.transactions import increment_revision
from annotator.services.indexes import effective_labels, full_text, rollups
from annotator.services.labels import decisions
from annotator.services.projects.class_set import ClassSet

if TYPE_CHECKING:
    from annotator.services.tweets.storage import PreparedRow

_HELD_OUT_SPLITS = (Split.TEST.value, Split.VALIDATION.value)
_RETWEET_PATTERN = re.compile(r"(?i)\s*rt\s+@(\w+)")
_GROUP_COLUMNS = (
    "project_id",
    "key",
    "text",
    "script",
    "posted_at",
    "dated",
    "size",
    "held_out",
    "author",
)


class Assignments(NamedTuple):
    # `Tweet.group_id` of every row, and `Tweet.repeat_id` by row index for the rows that have one.
    group_ids: list[int]
    repeat_ids: dict[int, int]


@dataclass(slots=True, eq=False)
class _GroupDraft:
    """A new or stored group, with the changes that one batch makes to it."""

    # The first tweet of a new group; None for a stored group.
    first_row: PreparedRow | None
    id: int = 0
    original: _GroupDraft | None = None
    # False while the group has only retweets.
    has_post: bool = False
    author: str | None = None
    posted_at: datetime | None = None
    size: int = 0
    held_out: str = ""
    labelled: bool = False
    is_triaged: bool = False
    has_new_time: bool = False
    has_new_split: bool = False

    def is_same_post(self, row: Row) -> bool:
        """Return whether `row`, which is not a retweet, can be the post that this group represents."""
        if self.has_post and row.author and row.author != self.author:
            return False
        if row.posted_at and self.posted_at:
            if not self.has_post:
                return row.posted_at <= self.posted_at
            if row.posted_at != self.posted_at:
                return False
        # Nothing distinguishes the row, but it may be a new call for help and must not inherit triage.
        return not self.is_triaged

    def add_row(self, row: Row, is_retweet: bool) -> None:
        self.size += 1
        if row.posted_at and (not self.posted_at or (not self.has_post and row.posted_at < self.posted_at)):
            self.posted_at, self.has_new_time = row.posted_at, True
        if not (is_retweet or self.has_post):
            self.has_post, self.author = True, row.author

    def add_split(self, split: str) -> None:
        if (held_out := resolve_held_out_split([self.held_out, split])) != self.held_out:
            self.held_out, self.has_new_split = held_out, True


def parse_retweeted_handle(text: str) -> str:
    """Return the handle in the retweet prefix of `text`, or "" if `text` is not a retweet."""
    return match[1] if (match := _RETWEET_PATTERN.match(text)) else ""


def get_post_author(text: str, author: str | None) -> str:
    """Return the normalized author of a group with `text` and `author`, or "" if it is unknown."""
    return _normalize_handle(author or parse_retweeted_handle(text))


def assign_groups(project: Project, prepared_rows: Sequence[PreparedRow]) -> Assignments:
    """Create or update the groups of the new tweets `prepared_rows`, and return their assignments.

    A retweet joins the latest repeat by the retweeted author, or else the original group.
    """
    originals = _load_drafts(project.groups.filter(text_hash__among={row.text_hash for row in prepared_rows}))
    drafts = list(originals.values())
    repeats_by_author = _load_retweeted_repeats(originals, prepared_rows)
    drafts += repeats_by_author.values()
    row_drafts = []
    for prepared in prepared_rows:
        row, text_hash, handle = prepared.row, prepared.text_hash, prepared.retweeted_handle
        if not (original := originals.get(text_hash)):
            draft = original = originals[text_hash] = _GroupDraft(prepared)
            drafts.append(draft)
        elif handle:
            draft = repeats_by_author.get((text_hash, _normalize_handle(handle)), original)
        elif original.is_same_post(row):
            draft = original
        else:
            draft = _GroupDraft(prepared, original=original)
            repeats_by_author[text_hash, _normalize_handle(row.author)] = draft
            drafts.append(draft)
        draft.add_row(row, bool(handle))
        if row.split:
            original.add_split(row.split)
        row_drafts.append(draft)

    _update_groups(project, [draft for draft in drafts if not draft.first_row])
    _insert_groups(project, [draft for draft in drafts if draft.first_row and not draft.original])
    new_repeats = [draft for draft in drafts if draft.first_row and draft.original]
    _insert_groups(project, new_repeats)
    labelled_ids = [draft.id for draft in new_repeats if draft.original and draft.original.labelled]
    if labelled_ids:
        tweet_queries.update_labelled_flags(labelled_ids, True)
        effective_labels.refresh_effective_labels(project, labelled_ids, ClassSet(project))
    increment_revision(
        project,
        tweet_count=len(prepared_rows),
        group_count=sum(draft.first_row is not None for draft in drafts),
        labelled_count=len(labelled_ids),
    )
    return Assignments(
        [(draft.original or draft).id for draft in row_drafts],
        {index: draft.id for index, draft in enumerate(row_drafts) if draft.original},
    )


def _normalize_handle(author: str) -> str:
    return author.removeprefix("@").lower()


def _load_drafts(groups: QuerySet[Group], key_column: str = "text_hash") -> dict[int, _GroupDraft]:
    """Return a draft of each of `groups`, by its value of `key_column`."""
    columns = ("text", "author", "posted_at", "dated", "size", "held_out", "labelled", "triage_state")
    return {
        getattr(group, key_column): _GroupDraft(
            None,
            group.id,
            has_post=group.author is not None or not parse_retweeted_handle(group.text),
            author=group.author,
            posted_at=group.posted_at if group.dated else None,
            size=group.size,
            held_out=group.held_out,
            labelled=group.labelled,
            is_triaged=group.triage_state is not None,
        )
        for group in groups.values_list("id", "text_hash", *columns, named=True)
    }


def _load_retweeted_repeats(
    originals: dict[int, _GroupDraft], prepared_rows: Sequence[PreparedRow]
) -> dict[tuple[int, str], _GroupDraft]:
    """Return the latest stored repeat of each retweeted author, by text hash and normalized handle."""
    retweets = [row for row in prepared_rows if row.retweeted_handle and row.text_hash in originals]
    if not retweets:
        return {}
    hashes_by_id = {originals[row.text_hash].id: row.text_hash for row in retweets}
    handles = {_normalize_handle(row.retweeted_handle) for row in retweets}
    repeats = Group.objects.alias(lowercase_author=Lower("author")).filter(
        original_id__among=hashes_by_id, lowercase_author__in=[*handles, *(f"@{name}" for name in handles)]
    )
    ids_by_key = {
        (hashes_by_id[original_id], _normalize_handle(author or "")): id
        for id, original_id, author in repeats.order_by("id").values_list("id", "original_id", "author")
    }
    drafts = _load_drafts(Group.objects.filter(id__among=ids_by_key.values()), "id") if ids_by_key else {}
    for (text_hash, _), id in ids_by_key.items():
        drafts[id].original = originals[text_hash]
    return {key: drafts[id] for key, id in ids_by_key.items()}


def _insert_groups(project: Project, drafts: list[_GroupDraft]) -> None:
    """Insert the groups with their prediction rows and index entries, and set the `id` of `drafts`."""
    if not drafts:
        return
    now, rows, terms, time_buckets = encode_datetime(timezone.now()), [], [], []
    for draft in drafts:
        first_row, posted_at, original = draft.first_row, draft.posted_at, draft.original
        assert first_row
        encoded_time = (
            first_row.encoded_time if posted_at is first_row.row.posted_at else encode_datetime(posted_at)
        )
        rows.append(
            (
                project.id,
                secrets.randbits(64) - 2**63 if original else first_row.text_hash,
                first_row.row.text,
                first_row.script,
                encoded_time or now,
                bool(posted_at),
                draft.size,
                draft.held_out,
                draft.author,
            )
        )
        terms.append(first_row.terms)
        time_buckets.append(rollups.get_time_bucket(posted_at) if posted_at else rollups.UNDATED)
    ids = insert_returning_ids(Group, _GROUP_COLUMNS, rows)
    insert_rows(Prediction, ("project_id", "group_id"), zip(repeat(project.id), ids))
    full_text.index_groups(project, zip(ids, terms, strict=True))
    deltas = rollups.CountDeltas(zip(repeat(rollups.ANY), repeat(rollups.ANY), time_buckets))
    rollups.record_deltas(project, deltas)
    for draft, id in zip(drafts, ids, strict=True):
        draft.id = id
    update_rows(
        Group, ("original_id",), [(draft.original.id, draft.id) for draft in drafts if draft.original]
    )


def _update_groups(project: Project, drafts: list[_GroupDraft]) -> None:
    if not drafts:
        return
    rows = [(draft.size, draft.held_out, draft.author, draft.id) for draft in drafts]
    update_rows(Group, ("size", "held_out", "author"), rows)
    if time_rows := [(encode_datetime(d.posted_at), True, d.id) for d in drafts if d.has_new_time]:
        with propagate_time_changes(project, [row[-1] for row in time_rows]):
            update_rows(Group, ("posted_at", "dated"), time_rows)
    decisions.rebuild_labels(project, [draft.id for draft in drafts if draft.has_new_split])


@contextmanager
def propagate_time_changes(project: Project, group_ids: Collection[int]) -> Iterator[None]:
    """Wrap a change to `posted_at` of `group_ids`; update its denormalised copies and the rollups."""
    if not group_ids:
        yield
        return
    with rollups.track_count_changes(project, group_ids):
        yield
    group_time = Subquery(Group.objects.filter(id=OuterRef("group_id")).values("posted_at"))
    for model in (EffectiveLabel, Mention, StoryMember):
        model.objects.filter(group_id__among=group_ids).update(posted_at=group_time)


def resolve_held_out_split(splits: list[str]) -> str:
    """Return the held-out split of a group whose tweets have `splits`: test, else validation, else ""."""
    return next((split for split in _HELD_OUT_SPLITS if split in splits), "")
