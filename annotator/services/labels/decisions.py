"""Record and undo human decisions, and reduce them to labels."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import batched
from typing import NamedTuple, Protocol

from django.contrib.auth.models import User

from annotator.models.labels import Decision, Label, Source
from annotator.models.projects import Action, Project
from annotator.models.tweets import Split
from annotator.services.common.exceptions import ServiceError, TweetNotFoundError
from annotator.services.db import label_queries, tweet_queries
from annotator.services.db.bulk import encode_json, insert_rows
from annotator.services.db.label_queries import DecisionRow
from annotator.services.db.transactions import increment_revision, project_transaction
from annotator.services.db.tweet_queries import GroupState
from annotator.services.indexes import effective_labels
from annotator.services.projects import audit_log
from annotator.services.projects.class_set import ClassSet

REBUILD_BATCH_SIZE = 5000
_DECISION_COLUMNS = (
    "action_id", "class_set_version", "group_id", "tweet_id", "random", "opinion", "yes", "no", "suggested",
)  # fmt: skip


@dataclass(frozen=True, slots=True)
class DecisionInput:
    """The values of a new `Decision`. A class in neither `yes` nor `no` keeps its current value."""

    group_id: int
    yes: Collection[int] = ()
    no: Collection[int] = ()
    tweet_id: int | None = None
    suggested: Collection[int] | None = None
    random: bool = False
    opinion: bool = False


class DecisionLike(Protocol):
    @property
    def yes(self) -> Collection[int]: ...

    @property
    def no(self) -> Collection[int]: ...


class LabelRow(NamedTuple):
    """A row of `Label`."""

    yes: list[int]
    no: list[int]
    source: str
    split: str


def record_decisions(project: Project, action: Action, inputs: Sequence[DecisionInput]) -> None:
    """Store `inputs` as decisions of `action` and rebuild their groups' labels, atomically.

    A decision on a repeat is stored for its original.
    """
    with project_transaction(project):
        classes = ClassSet(project)
        group_ids = {decision.group_id for decision in inputs}
        groups = tweet_queries.select_group_states(group_ids, with_repeats=True)
        decided_groups = [group for group in groups if group.id in group_ids]
        if len(group_ids) != sum(group.project_id == project.id for group in decided_groups):
            raise TweetNotFoundError
        original_ids = {group.id: group.original_id for group in decided_groups if group.original_id}
        if original_ids:
            groups = tweet_queries.select_group_states(
                {*group_ids, *original_ids.values()}, with_repeats=True
            )
        rows = [
            (
                action.id,
                project.class_set_version,
                original_ids.get(decision.group_id, decision.group_id),
                decision.tweet_id,
                decision.random,
                decision.opinion,
                *_validate_and_encode(project, classes, decision),
            )
            for decision in inputs
        ]
        insert_rows(Decision, _DECISION_COLUMNS, rows)
        _rebuild_batch(project, groups, classes)


def _validate_and_encode(
    project: Project, classes: ClassSet, decision: DecisionInput
) -> tuple[str | None, ...]:
    """Validate the class ids of `decision`, and return its `yes`, `no` and `suggested` as JSON."""
    if unknown_ids := {*decision.yes, *decision.no} - classes.by_id.keys():
        raise ServiceError(f"This project has no class with the id {min(unknown_ids)}.", "labels")
    yes = set(decision.yes)
    if not project.multi_label and len({classes.resolve_merged_id(id) for id in yes}) > 1:
        raise ServiceError("In this project a tweet has at most one class.", "labels")
    # A negative applies to every constituent of a merged class, so that it survives an undo of the merge.
    no = {id for class_id in decision.no for id in classes.constituent_ids.get(class_id, (class_id,))} - yes
    suggested = None if decision.suggested is None else sorted(decision.suggested)
    return encode_json(sorted(yes)), encode_json(sorted(no)), encode_json(suggested)


def get_tweet_labels(group_id_by_tweet: Mapping[int, int]) -> dict[int, LabelRow]:
    """Return, by tweet id, each labelled tweet's own label or else its group's."""
    rows = label_queries.select_labels(set(group_id_by_tweet.values()))
    labels_by_key = {row[:2]: LabelRow(*row[2:]) for row in rows}
    labelled_ids = {group_id for group_id, _ in labels_by_key}
    return {
        tweet_id: label
        for tweet_id, group_id in group_id_by_tweet.items()
        if group_id in labelled_ids
        and (label := labels_by_key.get((group_id, tweet_id)) or labels_by_key.get((group_id, None)))
    }


def undo_decisions(project: Project, action: Action, user: User | None) -> bool:
    """Undo the decisions and review requests of `action`. Return False if it was already undone."""
    with project_transaction(project):
        if undone := audit_log.mark_undone(action, user):
            action.opened_review_requests.all().delete()
            action.closed_review_requests.update(closed_by=None)
            rebuild_labels(project, set(action.decisions.values_list("group_id", flat=True)))
        return undone


def rebuild_labels(project: Project, group_ids: Iterable[int], classes: ClassSet | None = None) -> None:
    """Recompute the labels and effective labels of `group_ids` from their decisions."""
    with project_transaction(project):
        classes = classes or ClassSet(project)
        for batch in batched(group_ids, REBUILD_BATCH_SIZE, strict=False):
            _rebuild_batch(project, tweet_queries.select_group_states(batch, with_repeats=True), classes)


def _rebuild_batch(project: Project, groups: list[GroupState], classes: ClassSet) -> None:
    """Rebuild the labels of the originals among `groups`, and share them with their repeats."""
    original_ids = {group.id for group in groups if not group.original_id}
    label_group_ids = {
        group.id: label_group_id
        for group in groups
        if (label_group_id := group.original_id or group.id) in original_ids
    }
    decisions_by_group: defaultdict[int, list[DecisionRow]] = defaultdict(list)
    for decision in label_queries.select_active_decisions(original_ids):
        decisions_by_group[decision.group_id].append(decision)

    rows, group_labels, ids_by_new_state = [], [], defaultdict(list)
    for group_id, _, _, held_out, labelled, original_id in groups:
        decisions = decisions_by_group.get(original_id or group_id, [])
        if labelled != bool(decisions) and group_id in label_group_ids:
            ids_by_new_state[bool(decisions)].append(group_id)
        if original_id:
            continue
        default_split = held_out or (Split.VALIDATION if decisions and decisions[0].random else Split.TRAIN)
        for tweet_id, tweet_decisions in _group_by_tweet(decisions).items():
            yes, no = reduce_decisions(tweet_decisions, classes, project.multi_label)
            split = next((decision.split for decision in tweet_decisions if decision.split), default_split)
            source = _get_label_source(tweet_decisions[-1])
            rows.append((project.id, group_id, tweet_id, encode_json(yes), encode_json(no), source, split))
            group_labels.append((group_id, yes, no, source))

    if len(ids_by_new_state[True]) < len(groups):
        label_queries.delete_labels(original_ids)
    insert_rows(Label, ("project_id", "group_id", "tweet_id", "yes", "no", "source", "split"), rows)
    for labelled, ids in ids_by_new_state.items():
        if ids:
            tweet_queries.update_labelled_flags(ids, labelled)
    effective_labels.rewrite_effective_labels(project, label_group_ids, classes, group_labels)
    increment_revision(project, labelled_count=len(ids_by_new_state[True]) - len(ids_by_new_state[False]))


def _group_by_tweet(decisions: list[DecisionRow]) -> dict[int | None, list[DecisionRow]]:
    """Return `decisions` in order by tweet id. A decision on the whole group (None) is in every list."""
    decisions_by_tweet: dict[int | None, list[DecisionRow]] = {
        decision.tweet_id: [] for decision in decisions
    }
    for decision in decisions:
        for tweet_id in decisions_by_tweet if decision.tweet_id is None else (decision.tweet_id,):
            decisions_by_tweet[tweet_id].append(decision)
    return decisions_by_tweet


def reduce_decisions(
    decisions: Iterable[DecisionLike], classes: ClassSet, multi_label: bool
) -> tuple[list[int], list[int]]:
    """Return the positive and negative class ids that result from applying `decisions` in order.

    For each class the latest decision wins. A merged class is positive if any constituent is, and negative if
    all are.
    """
    yes: set[int] = set()
    no: set[int] = set()
    for decision in decisions:
        negative_ids = set(decision.no) if multi_label or not decision.yes else yes.union(decision.no)
        yes, no = (yes - negative_ids).union(decision.yes), (no | negative_ids).difference(decision.yes)
    constituents = classes.constituent_ids.items()
    resolved_yes = [id for id, ids in constituents if not yes.isdisjoint(ids)]
    resolved_no = [id for id, ids in constituents if ids <= no]
    return resolved_yes, resolved_no


def _get_label_source(decision: DecisionRow) -> str:
    if decision.suggested is None:
        return Source.HUMAN
    return Source.CONFIRMED if decision.suggested == decision.yes else Source.CORRECTED
