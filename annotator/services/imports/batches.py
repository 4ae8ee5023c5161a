"""Storing one batch of rows with their labels. File, stream and API imports all use this module."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from annotator.formats.cells import format_value
from annotator.formats.rows import InvalidRow, Row
from annotator.models.imports import ImportDuplicate, SplitAssignment
from annotator.models.projects import Action, Project
from annotator.models.tweets import Tweet
from annotator.services.db.bulk import insert_rows, update_rows
from annotator.services.db.transactions import project_transaction
from annotator.services.labels import conflicts, decisions
from annotator.services.projects.class_set import ClassSet
from annotator.services.tweets import deletion, storage
from annotator.services.tweets.storage import PreparedRow, StoreOutcome, StoreResult


class ImportConflict(NamedTuple):
    """A row whose label or split conflicts with the stored one, which is left unchanged."""

    line: int
    reason: str
    tweet_id: int


@dataclass
class BatchResult:
    added_count: int = 0
    existing_count: int = 0
    # The number of tweets, new or existing, that received labels.
    labelled_count: int = 0
    # The numbers of authors' edits and deletions that changed a stored tweet.
    edited_count: int = 0
    deleted_count: int = 0
    rejected_rows: list[InvalidRow] = field(default_factory=list)
    conflicts: list[ImportConflict] = field(default_factory=list)

    def add_result(self, other: BatchResult) -> None:
        for name, value in vars(other).items():
            setattr(self, name, getattr(self, name) + value)


@dataclass(frozen=True)
class LabelScope:
    """The classes that a file covers, which determines the value of a class that a row omits."""

    # The classes named anywhere in the file. Only these can become negative for an already labelled tweet,
    # since a reimported file has no information on a class added later.
    class_ids: Collection[int] = ()
    # Whether the file has one column per class. Other classes then stay unknown even for new tweets.
    is_exhaustive: bool = False


class _LabelValues(NamedTuple):
    yes: frozenset[int]
    no: frozenset[int]


def ingest_batch(
    project: Project, action: Action, prepared_rows: Sequence[PreparedRow], scope: LabelScope | None = None
) -> BatchResult:
    """Store the new tweets and labels atomically. A row that names an unknown class is rejected.

    `prepared_rows` come from `storage.prepare_rows`. A row without text labels the stored tweet with its id.
    """
    result = BatchResult()
    with project_transaction(project):
        resolver = _LabelResolver(project, scope or LabelScope())
        valid_rows = []
        for prepared_row in prepared_rows:
            row = prepared_row.row
            if row.labels is not None and (rejection_reason := resolver.get_rejection_reason(row)):
                result.rejected_rows.append(_build_invalid_row(prepared_row, rejection_reason))
            else:
                valid_rows.append(prepared_row)
        stored_rows = _store_tweets(project, action, valid_rows, result)
        existing_rows = [(row, tweet) for row, tweet in stored_rows if tweet.outcome is StoreOutcome.PRESENT]
        _assign_splits(project, action, existing_rows, result)
        current_labels = _load_current_labels(
            [tweet for row, tweet in existing_rows if row.labels is not None]
        )
        decision_inputs = []
        for row, tweet in stored_rows:
            if row.labels is not None and (
                new_values := _diff_labels(row, tweet, current_labels, resolver, result)
            ):
                decision_inputs.append(
                    decisions.DecisionInput(tweet.group_id, new_values.yes, new_values.no, tweet.tweet_id)
                )
        if decision_inputs:
            decisions.record_decisions(project, action, decision_inputs)
        if existing_rows:
            _record_reimported_tweets(action, existing_rows, current_labels, resolver)
    result.labelled_count = len(decision_inputs)
    return result


class _LabelResolver:
    """Resolves a row's class names to positive and negative class ids."""

    def __init__(self, project: Project, scope: LabelScope) -> None:
        self.classes, self.scope, self.multi_label = ClassSet(project), scope, project.multi_label
        self._cache: dict[tuple[tuple[str, ...] | None, ...], _LabelValues] = {}

    def resolve_labels(self, row: Row) -> _LabelValues:
        """Return the row's label values. Raise `KeyError` with the name of an unknown class."""
        cache_key = row.labels, row.unknown, row.negatives
        if cache_key not in self._cache:
            positive_ids = frozenset(map(self._get_class_id, row.labels or ()))
            covered_ids = self.scope.class_ids if self.scope.is_exhaustive else self.classes.ids
            if row.negatives is not None:
                covered_ids = list(map(self._get_class_id, row.negatives))
            self._cache[cache_key] = _LabelValues(
                positive_ids,
                frozenset(covered_ids) - positive_ids - set(map(self._get_class_id, row.unknown)),
            )
        return self._cache[cache_key]

    def _get_class_id(self, name: str) -> int:
        if not (tweet_class := self.classes.find_by_name(name)):
            raise KeyError(name)
        return tweet_class.id

    def get_rejection_reason(self, row: Row) -> str:
        """Return why the row's labels are invalid, or "" if they are valid."""
        try:
            has_multiple_labels = len(self.resolve_labels(row).yes) > 1
        except KeyError as error:
            return f"This project has no class {format_value(error.args[0])}."
        if has_multiple_labels and not self.multi_label:
            return "It has several labels, and this project allows one."
        return ""

    def format_class_names(self, class_ids: Collection[int]) -> str:
        names = (format_value(self.classes.by_id[class_id].name) for class_id in sorted(class_ids))
        return " and ".join(names) or "“no class”"


def _build_invalid_row(prepared_row: PreparedRow, reason: str) -> InvalidRow:
    return InvalidRow(prepared_row.row.line, reason, prepared_row.row.text, prepared_row.row.source_id)


def _store_tweets(
    project: Project, action: Action, prepared_rows: list[PreparedRow], result: BatchResult
) -> list[tuple[Row, StoreResult]]:
    """Store the rows' tweets, update `result`, and return each accepted row with its stored tweet."""
    rows_with_text = [prepared_row for prepared_row in prepared_rows if prepared_row.row.text]
    outcomes = list(zip(rows_with_text, storage.store_tweets(project, rows_with_text, action), strict=True))
    if id_only_rows := [prepared_row for prepared_row in prepared_rows if not prepared_row.row.text]:
        existing_tweets = Tweet.objects.filter(
            project=project, source_id__among=[prepared_row.source_id for prepared_row in id_only_rows]
        )
        ids_by_source_id = {
            row[0]: row[1:] for row in existing_tweets.values_list("source_id", "id", "group_id")
        }
        for prepared_row in id_only_rows:
            if prepared_row.source_id in ids_by_source_id:
                tweet = StoreResult(StoreOutcome.PRESENT, *ids_by_source_id[prepared_row.source_id])
                outcomes.append((prepared_row, tweet))
            else:
                reason = (
                    f"It has no text, and no stored tweet has the id {format_value(prepared_row.source_id)}."
                )
                result.rejected_rows.append(_build_invalid_row(prepared_row, reason))
    stored_rows = []
    for prepared_row, tweet in outcomes:
        if tweet.outcome is StoreOutcome.CONFLICT:
            reason = (
                f"The id {format_value(prepared_row.source_id)} already belongs to a tweet with another text."
            )
            result.rejected_rows.append(_build_invalid_row(prepared_row, reason))
        else:
            stored_rows.append((prepared_row.row, tweet))
    result.added_count = sum(tweet.outcome is StoreOutcome.ADDED for _, tweet in stored_rows)
    result.existing_count = len(stored_rows) - result.added_count
    return stored_rows


def _assign_splits(
    project: Project, action: Action, existing_rows: list[tuple[Row, StoreResult]], result: BatchResult
) -> None:
    """Give existing tweets without a split the row's split, so that their test labels are not trained on."""
    if not (existing_rows := [(row, tweet) for row, tweet in existing_rows if row.split]):
        return
    existing_tweets = Tweet.objects.filter(id__among=[tweet.tweet_id for _, tweet in existing_rows])
    splits = dict(existing_tweets.values_list("id", "split"))
    updated_tweets = []
    for row, tweet in existing_rows:
        if not (split := splits[tweet.tweet_id]):
            splits[tweet.tweet_id] = row.split
            updated_tweets.append(tweet)
        elif split != row.split:
            reason = f"The file puts it in {row.split}, but it is in {split}."
            result.conflicts.append(ImportConflict(row.line, reason, tweet.tweet_id))
    if updated_tweets:
        update_rows(Tweet, ("split",), [(splits[tweet.tweet_id], tweet.tweet_id) for tweet in updated_tweets])
        insert_rows(
            SplitAssignment,
            ("action_id", "tweet_id"),
            [(action.id, tweet.tweet_id) for tweet in updated_tweets],
        )
        deletion.refresh_groups(project, {tweet.group_id for tweet in updated_tweets})


def _record_reimported_tweets(
    action: Action,
    existing_rows: list[tuple[Row, StoreResult]],
    current_labels: dict[int, _LabelValues],
    resolver: _LabelResolver,
) -> None:
    """Record that `action` also contains these tweets, so that undoing an earlier import retains them."""
    rows_by_tweet = {tweet.tweet_id: row for row, tweet in existing_rows}
    recorded_ids = ImportDuplicate.objects.filter(action=action, tweet_id__among=rows_by_tweet).values_list(
        "tweet_id", flat=True
    )

    def covers_current_label(tweet_id: int) -> bool:
        if rows_by_tweet[tweet_id].labels is None:
            return False
        row_values = resolver.resolve_labels(rows_by_tweet[tweet_id])
        current_values = current_labels[tweet_id]
        return row_values.yes >= current_values.yes and row_values.no >= current_values.no

    insert_rows(
        ImportDuplicate,
        ("action_id", "tweet_id", "labelled", "split"),
        [
            (action.id, tweet_id, covers_current_label(tweet_id), rows_by_tweet[tweet_id].split)
            for tweet_id in sorted(rows_by_tweet.keys() - recorded_ids)
        ],
    )


def _load_current_labels(stored_tweets: list[StoreResult]) -> dict[int, _LabelValues]:
    labels_by_tweet = decisions.get_tweet_labels({tweet.tweet_id: tweet.group_id for tweet in stored_tweets})
    return {
        tweet_id: _LabelValues(frozenset(label.yes), frozenset(label.no))
        for tweet_id, label in labels_by_tweet.items()
    }


def _diff_labels(
    row: Row,
    tweet: StoreResult,
    current_labels: dict[int, _LabelValues],
    resolver: _LabelResolver,
    result: BatchResult,
) -> _LabelValues | None:
    """Return the values that `row` adds to the tweet's label, or None if it adds none or conflicts.

    Updates `current_labels`, and appends any conflict to `result`.
    """
    row_values = resolver.resolve_labels(row)
    if not (current_values := current_labels.get(tweet.tweet_id)):
        current_labels[tweet.tweet_id] = row_values
        # A row whose negative classes this project lacks, and whose others are unknown, determines nothing.
        return row_values if row_values.yes or row_values.no or not row.unknown else None
    if conflicts.has_conflict(row_values, current_values, multi_label=resolver.multi_label):
        row_names = resolver.format_class_names(row_values.yes)
        current_names = resolver.format_class_names(current_values.yes)
        reason = f"The file says {row_names}, but its label is {current_names}."
        result.conflicts.append(ImportConflict(row.line, reason, tweet.tweet_id))
        return None
    new_values = _LabelValues(
        row_values.yes - current_values.yes,
        row_values.no.intersection(resolver.scope.class_ids) - current_values.no,
    )
    current_labels[tweet.tweet_id] = _LabelValues(
        current_values.yes | new_values.yes,
        current_values.no | new_values.no,
    )
    return new_values if new_values.yes or new_values.no else None
