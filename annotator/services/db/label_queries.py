"""SQL for the decisions, labels, effective labels, self-labels and predictions of given groups."""

from collections.abc import Iterable
from typing import NamedTuple

import orjson

from annotator.services.db import sql


class DecisionRow(NamedTuple):
    """The columns of a `Decision` that determine a label. `split` is that of the decision's tweet."""

    group_id: int
    tweet_id: int | None
    split: str | None
    yes: list[int]
    no: list[int]
    suggested: list[int] | None
    random: bool


def select_active_decisions(group_ids: Iterable[int]) -> list[DecisionRow]:
    """Return the groups' decisions, oldest first, excluding undone ones and second opinions."""
    rows = sql.fetch_rows(
        """SELECT d.group_id, d.tweet_id, tweet.split, d.yes, d."no", d.suggested, d.random
        FROM annotator_decision d
        JOIN annotator_action a ON a.id = d.action_id
        LEFT JOIN annotator_tweet tweet ON tweet.id = d.tweet_id
        WHERE d.group_id = ANY(%(ids)s) AND a.undone_at IS NULL AND NOT d.opinion
        ORDER BY d.id""",
        ids=sql.pack_ids(group_ids),
    )
    loads = orjson.loads
    return [
        DecisionRow(group_id, tweet_id, split, loads(yes), loads(no), loads(suggested or "null"), random)
        for group_id, tweet_id, split, yes, no, suggested, random in rows
    ]


def select_labels(group_ids: Iterable[int]) -> list[tuple[int, int | None, list[int], list[int], str, str]]:
    """Return (group_id, tweet_id, yes, no, source, split) for each label of the groups."""
    rows = sql.fetch_rows(
        """SELECT group_id, tweet_id, yes, "no", source, split FROM annotator_label
        WHERE group_id = ANY(%(ids)s)""",
        ids=sql.pack_ids(group_ids),
    )
    return [
        (group_id, tweet_id, orjson.loads(yes), orjson.loads(no), source, split)
        for group_id, tweet_id, yes, no, source, split in rows
    ]


def delete_labels(group_ids: Iterable[int]) -> None:
    statement = "DELETE FROM annotator_label WHERE group_id = ANY(%(ids)s)"
    sql.execute_statement(statement, ids=sql.pack_ids(group_ids))


def select_effective_labels(group_ids: Iterable[int]) -> list[tuple[int, int, float, str]]:
    """Return (group_id, class_id, score, source) for each `EffectiveLabel` of the groups."""
    return sql.fetch_rows(
        "SELECT group_id, tweet_class_id, score, source FROM annotator_tag WHERE group_id = ANY(%(ids)s)",
        ids=sql.pack_ids(group_ids),
    )


def select_effective_class_ids(group_ids: Iterable[int]) -> list[tuple[int, int]]:
    """Return (group_id, class_id) for each `EffectiveLabel` of the groups, from an index-only scan."""
    statement = "SELECT group_id, tweet_class_id FROM annotator_tag WHERE group_id = ANY(%(ids)s)"
    return sql.fetch_rows(statement, ids=sql.pack_ids(group_ids))


def delete_effective_labels(group_ids: Iterable[int]) -> None:
    statement = "DELETE FROM annotator_tag WHERE group_id = ANY(%(ids)s)"
    sql.execute_statement(statement, ids=sql.pack_ids(group_ids))


def select_learnt_self_labels(group_ids: Iterable[int], model_id: int) -> list[tuple[int, int]]:
    """Return (group_id, class_id) for the groups' self-labels that trained the model `model_id`."""
    # `+ 0` disables the index on `run_id`, so the plan starts from the groups and not from the whole run.
    return sql.fetch_rows(
        """SELECT self_label.group_id, self_label.tweet_class_id
        FROM annotator_selflabel self_label
        JOIN annotator_iteration iteration ON iteration.id = self_label.iteration_id
        WHERE self_label.group_id = ANY(%(ids)s) AND self_label.kept
            AND iteration.run_id + 0 IN (
                SELECT run.id FROM annotator_trainedmodel model
                JOIN annotator_run run ON run.id = model.run_id
                JOIN annotator_iteration best ON best.run_id = run.id AND best.number = run.best_iteration
                WHERE model.id = %(model_id)s AND best.machine > 0
            )""",
        ids=sql.pack_ids(group_ids),
        model_id=model_id,
    )


def select_predictions(group_ids: Iterable[int]) -> list[tuple[int, int, str, bytes, bool]]:
    """Return (group_id, model_id, predicted class ids as JSON, packed scores, lexical) per scored group."""
    return sql.fetch_rows(
        """SELECT group_id, model_id, classes, scores, lexical FROM annotator_prediction
        WHERE group_id = ANY(%(ids)s) AND model_id IS NOT NULL""",
        ids=sql.pack_ids(group_ids),
    )


def select_model_class_ids(model_ids: Iterable[int]) -> dict[int, list[int]]:
    """Return the class id of each score column, by model id."""
    statement = "SELECT id, class_ids FROM annotator_trainedmodel WHERE id = ANY(%(ids)s)"
    rows = sql.fetch_rows(statement, ids=sql.pack_ids(model_ids))
    return {model_id: orjson.loads(class_ids) for model_id, class_ids in rows}
