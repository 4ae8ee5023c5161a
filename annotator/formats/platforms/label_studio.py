"""The exports of Label Studio: nested tasks, and flat records."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import suppress
from itertools import groupby
from typing import Any

from annotator.formats.cells import format_value, normalize_class_name, normalize_column_name, to_text
from annotator.formats.labels import NO_CLASS_LABEL, parse_list
from annotator.formats.layout import COLUMN_ALIASES
from annotator.formats.platforms.base import (
    Context,
    JsonObject,
    LabellingTool,
    Platform,
    RecordEvent,
    drop_keys,
    get_list,
    get_object,
    get_objects,
    get_string,
)

# `created_at` is the time of the annotation, not of the tweet.
_BOOKKEEPING_COLUMNS = {"annotation_id", "annotator", "created_at", "updated_at", "lead_time", "agreement"}
_LABEL_COLUMNS = ("label", "labels", "sentiment", "choice", "taxonomy")
VOTE_COLUMNS = ("label_votes", "unknown")
_LABEL_QUESTIONS = frozenset(map(normalize_column_name, (*COLUMN_ALIASES["labels"], "topic", "topics")))

# A choice, or a node of a taxonomy with its ancestors.
type _ClassPath = tuple[str, ...]


def _has_export_columns(columns: Container[str]) -> bool:
    return "annotation_id" in columns and "annotator" in columns


def _clean_record(exported_record: JsonObject) -> JsonObject:
    fields = drop_keys(exported_record, _BOOKKEEPING_COLUMNS)
    record = {key: _flatten_taxonomy(value) for key, value in fields.items()}
    if exported_record.get("annotation_id"):
        label_column = next((name for name in _LABEL_COLUMNS if name in record), "label")
        empty_means_no_class = label_column in record or _has_only_data_fields(record)
        record["label"] = record.pop(label_column, None) or (NO_CLASS_LABEL if empty_means_no_class else None)
    return record


def _flatten_taxonomy(cell: Any) -> Any:
    """Return the leaf names in `cell` if it holds a taxonomy, and otherwise `cell`."""
    value = cell
    if isinstance(cell, str) and cell.startswith('[{"taxonomy"'):
        with suppress(ValueError, RecursionError):
            value = json.loads(cell)
    if not isinstance(value, list) or not value or not isinstance(value[0], dict):
        return cell
    return [path[-1] for path in _get_class_paths(value[0]) or ()] or cell


def _has_only_data_fields(record: JsonObject) -> bool:
    """Return whether no other field could hold the annotation, so that a missing `label` means no class."""
    return "label_source" in record or record.keys() <= {"id", "text", "tweet_id"}


def _is_task(value: JsonObject) -> bool:
    return isinstance(value.get("data"), dict)


def _get_annotations(task: JsonObject) -> list[JsonObject]:
    """Return the latest annotation of each annotator. If any is ground truth, the others do not count."""
    annotations = get_objects(task, "annotations") or get_objects(task, "completions")
    annotations = [item for item in annotations if not item.get("was_cancelled")]
    annotations = [item for item in annotations if item.get("ground_truth")] or annotations
    annotations.sort(key=lambda item: get_string(item, "updated_at"))
    by_annotator = {
        to_text(item.get("completed_by")) or index: item for index, item in enumerate(annotations)
    }
    return list(by_annotator.values())


def _get_class_paths(value: JsonObject) -> list[_ClassPath] | None:
    """Return the classes in a result's `value`, or None if it does not classify the whole text."""
    if "start" in value or not value.keys() & {"choices", "taxonomy"}:
        return None
    items = get_list(value, "choices") + get_list(value, "taxonomy")
    return [tuple(map(to_text, item if isinstance(item, list) else [item])) for item in items if item != []]


def _get_class_answers(annotation: JsonObject) -> dict[str, list[_ClassPath]]:
    """Return the classes that `annotation` gives for each question with choices or a taxonomy."""
    answers: defaultdict[str, list[_ClassPath]] = defaultdict(list)
    for result in get_objects(annotation, "result"):
        if (paths := _get_class_paths(get_object(result, "value"))) is not None:
            answers[get_string(result, "from_name") or "label"] += paths
    return dict(answers)


class _LabelQuestion:
    """The question that gives the classes, selected from the answers in `tasks`."""

    def __init__(self, tasks: Iterable[Any], context: Context) -> None:
        self.paths: dict[str, set[_ClassPath]] = defaultdict(set)
        for task in tasks:
            for annotation in _get_annotations(task) if isinstance(task, dict) else ():
                for question, paths in _get_class_answers(annotation).items():
                    self.paths[question].update(paths)
        class_keys = set(map(normalize_class_name, context.options.classes))

        def rank_question(question: str) -> tuple[bool, bool, bool, int]:
            return (
                question == context.options.labels_column,
                any(normalize_class_name(path[-1]) in class_keys for path in self.paths[question]),
                normalize_column_name(question) in _LABEL_QUESTIONS,
                len(self.paths[question]),
            )

        self.name = max(self.paths, key=rank_question, default="")
        self.leaf_counts = Counter(path[-1] for path in self.paths.get(self.name, ()))

    def get_class_name(self, path: _ClassPath) -> str:
        """Return the leaf of `path`, with its ancestors if another branch has a leaf of the same name."""
        return " / ".join(path) if self.leaf_counts[path[-1]] > 1 else path[-1]


def _get_label_question(task: JsonObject, context: Context) -> _LabelQuestion:
    question: _LabelQuestion | None = context.cache.get("label_studio")
    if not question or not question.name:
        sample = () if question else context.read_sample()
        question = context.cache["label_studio"] = _LabelQuestion([*sample, task], context)
    return question


def _parse_task(task: JsonObject, context: Context) -> Iterator[JsonObject]:
    """Yield the record of `task`. Labels come only from its annotations, never from its predictions."""
    record = {"id": task.get("id"), **task["data"]}
    if not (annotations := _get_annotations(task)):
        yield record
        return
    question = _get_label_question(task, context)
    for name, answers in _get_other_answers(annotations, question.name).items():
        record[f"annotation.{name}" if name in record else name] = (
            answers[0] if len(answers) == 1 else answers
        )
    ballots = []
    for annotation in annotations:
        class_answers = _get_class_answers(annotation)
        if class_answers.keys() - {question.name}:
            subject = f"Annotations whose answers to other questions than {format_value(question.name)}"
            context.count_notice(f"{subject} are kept as metadata", "labels_column")
        # An annotation that answers only other questions says nothing of the classes.
        if question.name in class_answers or not get_objects(annotation, "result"):
            ballots.append(dict.fromkeys(map(question.get_class_name, class_answers.get(question.name, ()))))
    labels_key = (
        question.name if question.name and question.name == context.options.labels_column else "labels"
    )
    record[labels_key], vote_fields = _count_votes(ballots, context.count_notice)
    yield record | vote_fields


def _get_other_answers(annotations: list[JsonObject], label_question: str) -> dict[str, list[Any]]:
    """Return the distinct answers to each question other than `label_question`, such as notes and spans."""
    answers: dict[str, dict[str, Any]] = defaultdict(dict)
    for result in (result for annotation in annotations for result in get_objects(annotation, "result")):
        name, value = get_string(result, "from_name") or "label", get_object(result, "value")
        paths = _get_class_paths(value)
        if paths is None:
            answer = next(iter(value.values())) if len(value) == 1 else value
            # The prefix keeps spans that are named "label" from being read as classes.
            answers[f"annotation.{name}"][to_text(answer)] = answer
        elif name != label_question:
            answers[name] |= {path[-1]: path[-1] for path in paths}
    return {name: list(values.values()) for name, values in answers.items()}


def _count_votes(ballots: list[dict[str, None]], report: Callable[[str], None]) -> tuple[Any, JsonObject]:
    """Return the labels that a majority of `ballots` give, and the fields that record any disagreement."""
    # Spellings of one class, which differ in case or spacing, vote together.
    spellings: dict[str, str] = {}
    votes: Counter[str] = Counter()
    for ballot in ballots:
        names = (
            spellings.setdefault(normalize_class_name(name), name) for name in ballot or [NO_CLASS_LABEL]
        )
        votes.update(dict.fromkeys(names, 1))
    labels = [name for name, count in votes.items() if 2 * count > len(ballots)] or None
    if all(count == len(ballots) for count in votes.values()):
        return labels, {}
    outcome = "the majority gives the labels" if labels else "no majority exists, so they are unlabelled"
    report(f"Tasks on which annotators disagree and {outcome} (see “label_votes”)")
    fields: JsonObject = {"label_votes": dict(votes)}
    tied_names = [
        name for name, count in votes.items() if 2 * count == len(ballots) and name != NO_CLASS_LABEL
    ]
    return labels, fields | {"unknown": tied_names} if labels and tied_names else fields


def merge_annotator_rows(
    events: Iterable[RecordEvent], report: Callable[[str], None]
) -> Iterator[RecordEvent]:
    """Yield one record for each task of a flat export, which has a row for each of its annotations.

    `report` is called with a description of each disagreement.
    """

    def get_task_key(event: RecordEvent) -> object:
        is_annotated = isinstance(event, tuple) and event[1].get("id") and event[1].get("label")
        return (
            (event[1]["id"], event[1].get("text")) if isinstance(event, tuple) and is_annotated else object()
        )

    for _, group in groupby(events, get_task_key):
        first_event, *other_events = group
        if not other_events or not isinstance(first_event, tuple):
            yield first_event
            continue
        cells = [event[1]["label"] for event in (first_event, *other_events) if isinstance(event, tuple)]
        labels, vote_fields = _count_votes([dict.fromkeys(_parse_label_cell(cell)) for cell in cells], report)
        yield first_event[0], first_event[1] | {"label": labels} | vote_fields


def _parse_label_cell(cell: Any) -> list[str]:
    value = (parse_list(cell) or cell) if isinstance(cell, str) else cell
    items = value if isinstance(value, list) else [value]
    choices = (get_list(item, "choices") if isinstance(item, dict) else [item] for item in items)
    return [to_text(name) for names in choices for name in names]


LABEL_STUDIO = LabellingTool("Label Studio", ("annotation_id",), _has_export_columns, _clean_record)
LABEL_STUDIO_TASK = Platform(
    LABEL_STUDIO.name, ("annotations", "completions", "predictions"), _is_task, _parse_task
)
