"""Ingestion of tweets and labels posted to the API, which are identified by source id and class name."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from django.contrib.auth.models import User
from django.db.models import Q
from django.utils import timezone

from annotator.formats.cells import format_value
from annotator.formats.layout import ReadOptions
from annotator.formats.reading import read_json_values
from annotator.formats.rows import InvalidRow, Notice, Row
from annotator.models.labels import Decision
from annotator.models.projects import Action, ActionKind, Project
from annotator.models.tokens import Token
from annotator.services.annotation import commands
from annotator.services.common import secret_tokens
from annotator.services.common.exceptions import ServiceError, translate_format_errors
from annotator.services.common.formatting import format_count
from annotator.services.db.transactions import project_transaction
from annotator.services.imports import batches, importer
from annotator.services.imports.senders import Sender
from annotator.services.labels import merging, review_requests
from annotator.services.labels.decisions import DecisionInput
from annotator.services.projects import audit_log
from annotator.services.projects.class_set import ClassSet


class LabelInput(NamedTuple):
    source_id: str
    labels: Sequence[str]
    unknown: Sequence[str] = ()


class LabelCounts(NamedTuple):
    labelled: int
    # Labels that conflict with one that only an adjudicator may replace, and that went to Disagreements.
    disputed: int


def ingest_tweets(
    project: Project, user: User, token: Token, values: Sequence[Any], *, allow_labels: bool = True
) -> tuple[batches.BatchResult, list[Notice]]:
    """Store JSON `values` as if read from a file, and return the result with the reader's notices.

    The `line` of a problem is its index in `values`. Unless `allow_labels` is true, a row with labels or a
    split is rejected, and `token` can change only the tweets that it has delivered.
    """
    with translate_format_errors("tweets"):
        options = importer.apply_project_options(project, ReadOptions())
        rows = list(row_stream := read_json_values(enumerate(values), options))
    if not allow_labels:
        rows = [
            InvalidRow(
                row.line, "This token can post tweets, but no labels or splits.", row.text, row.source_id
            )
            if isinstance(row, Row) and (row.labels is not None or row.split or not row.text)
            else row
            for row in rows
        ]
    sender = Sender(f"token:{token.id}", is_unattended=not allow_labels)
    daily_importer = get_daily_importer(project, user, sender, f"tweets posted by {token.name}")
    return daily_importer.store_rows(rows), row_stream.notices


def get_daily_importer(
    project: Project, user: User | None, sender: Sender, description: str
) -> importer.Importer:
    """Return the importer that all of today's batches from `sender` share, creating it if necessary.

    Its import has one audit log entry and is undone as a whole.
    """
    name = f"{' '.join(description.split())} on {timezone.localdate(timezone=project.zone)}"
    daily_imports = project.imports.filter(
        name=name, action__detail__sender_key=sender.sender_key, action__undone_at=None
    )
    with project_transaction(project):
        if import_record := daily_imports.exclude(action=None).select_related("action").last():
            return importer.Importer(project, import_record)
        daily_importer = importer.create_importer(project, user, name)
        daily_importer.action.detail |= sender._asdict()
        daily_importer.action.save(update_fields=["detail"])
        daily_importer.mark_finished()
    return daily_importer


def ingest_labels(
    project: Project, user: User, label_inputs: Sequence[LabelInput], client_key: str = ""
) -> LabelCounts:
    """Record the labels atomically and count the new ones. A repeated `client_key` records nothing."""
    idempotency_key = client_key and secret_tokens.hash_secret(f"{user.id}/{client_key}")
    with project_transaction(project):
        if audit_log.find_by_idempotency_key(project, idempotency_key):
            return LabelCounts(0, 0)
        new_decisions = _exclude_repeated_decisions(user, _build_decision_inputs(project, label_inputs))
        plans = merging.plan_merges(project, user, new_decisions, label_version=merging.LATEST_VERSION)
        accepted_decisions = [plan.decision_inputs[0] for plan in plans if not plan.has_conflict]
        # The key is stored even if nothing was new; otherwise a late retry could overwrite a correction.
        if new_decisions or client_key:
            summary = f"labelled {format_count(len(new_decisions))} through the API"
            action = audit_log.log_action(project, user, ActionKind.LABEL, summary, idempotency_key)
            merging.apply_merge_plans(project, action, plans)
            _close_review_requests(action, accepted_decisions)
        return LabelCounts(len(accepted_decisions), len(plans) - len(accepted_decisions))


def _close_review_requests(action: Action, decision_inputs: list[DecisionInput]) -> None:
    groups_by_class_ids = defaultdict(list)
    for decision_input in decision_inputs:
        decided_class_ids = frozenset([*decision_input.yes, *decision_input.no])
        groups_by_class_ids[decided_class_ids].append(decision_input.group_id)
    for class_ids, decided_group_ids in groups_by_class_ids.items():
        review_requests.close_review_requests(
            action, decided_group_ids, commands.QUEUES_CLOSED_BY_DECISION, class_ids
        )


def resolve_group_ids(project: Project, source_ids: Sequence[str], field_template: str) -> list[int]:
    """Return the group id for each of `source_ids`.

    An unknown id raises `ServiceError`, whose field is `field_template` formatted with the id's index.
    """
    group_ids_by_source_id = dict(
        project.tweets.filter(source_id__among=source_ids).values_list("source_id", "group_id")
    )
    for index, source_id in enumerate(source_ids):
        if source_id not in group_ids_by_source_id:
            raise ServiceError(
                f"This project has no tweet with the id {format_value(source_id)}.",
                field_template.format(index),
            )
    return [group_ids_by_source_id[source_id] for source_id in source_ids]


def resolve_class_id(classes: ClassSet, name: str, field: str) -> int:
    """Return the id of the active class called `name`, or raise `ServiceError` for `field`."""
    if not (tweet_class := classes.find_by_name(name)):
        raise ServiceError(f"This project has no class {format_value(name)}.", field)
    if tweet_class.archived:
        raise ServiceError(f"The class {format_value(tweet_class.name)} is archived.", field)
    return tweet_class.id


def _build_decision_inputs(project: Project, label_inputs: Sequence[LabelInput]) -> list[DecisionInput]:
    classes = ClassSet(project)
    decision_inputs: dict[int, DecisionInput] = {}
    source_ids = [label_input.source_id for label_input in label_inputs]
    for index, group_id in enumerate(resolve_group_ids(project, source_ids, "labels.{}.id")):
        label_input, field = label_inputs[index], f"labels.{index}"
        positive_ids = {resolve_class_id(classes, name, f"{field}.labels") for name in label_input.labels}
        unknown_ids = {resolve_class_id(classes, name, f"{field}.unknown") for name in label_input.unknown}
        if len(positive_ids) > 1 and not project.multi_label:
            raise ServiceError("In this project a tweet has at most one class.", f"{field}.labels")
        decision_input = DecisionInput(group_id, positive_ids, set(classes.ids) - positive_ids - unknown_ids)
        if not (decision_input.yes or decision_input.no):
            raise ServiceError("That says nothing of any class.", f"{field}.labels")
        if decision_inputs.setdefault(group_id, decision_input) != decision_input:
            raise ServiceError(
                "This request gives other labels to a copy of the same tweet.", f"{field}.labels"
            )
    return list(decision_inputs.values())


def _exclude_repeated_decisions(user: User, decision_inputs: list[DecisionInput]) -> list[DecisionInput]:
    """Return `decision_inputs` without those that repeat their group's latest decision, if it is `user`'s."""
    active_decisions = Decision.objects.filter(
        group_id__among=[decision_input.group_id for decision_input in decision_inputs],
        action__undone_at=None,
    ).filter(Q(opinion=False) | Q(action__user=user, action__detail__has_key=Decision.NOT_BLIND_KEY))
    last_decisions = {}
    columns = ("group_id", "action_id", "action__user_id", "tweet_id", "yes", "no")
    last_action_ids: dict[int, int] = {}
    for group_id, action_id, *values in active_decisions.order_by("id").values_list(*columns):
        # An action's first decision is the whole answer; a second one is its merged remainder.
        if last_action_ids.get(group_id) != action_id:
            last_action_ids[group_id], last_decisions[group_id] = action_id, values

    def is_repeated(decision_input: DecisionInput) -> bool:
        user_id, tweet_id, positive_ids, negative_ids = last_decisions.get(
            decision_input.group_id, (None, None, (), ())
        )
        is_own_group_decision = user_id == user.id and tweet_id is None
        has_same_values = set(positive_ids) == decision_input.yes and set(negative_ids).issuperset(
            decision_input.no
        )
        return is_own_group_decision and has_same_values

    return [decision_input for decision_input in decision_inputs if not is_repeated(decision_input)]
