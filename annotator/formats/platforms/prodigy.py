"""Prodigy's text classification tasks. Each one judges only the classes that it showed the annotator."""

from collections.abc import Iterator

from annotator.formats.cells import normalize_column_name, to_text
from annotator.formats.layout import COLUMN_ALIASES
from annotator.formats.platforms.base import (
    Context,
    JsonObject,
    LabellingTool,
    Platform,
    build_content_id,
    drop_keys,
    get_list,
    get_object,
    get_objects,
    get_string,
)

_HASH_KEYS = ("_input_hash", "_task_hash")
_ANSWERS = ("accept", "reject", "ignore")
# `cats` and `labels` hold a model's suggestions here.
_OMITTED_KEYS = (
    *_HASH_KEYS,
    *("label", "labels", "cats", "options", "accept", "tokens", "config", "html", "meta", "versions"),
    *("_timestamp", "_view_id"),
)
_ID_NAMES = frozenset(map(normalize_column_name, COLUMN_ALIASES["id"]))


def _get_answer(task: JsonObject) -> str:
    return get_string(task, "answer").strip().casefold()


def _is_task(task: JsonObject) -> bool:
    return "text" in task and (_get_answer(task) in _ANSWERS or not task.keys().isdisjoint(_HASH_KEYS))


def _get_class_flags(task: JsonObject) -> dict[str, bool] | None:
    """Return whether each judged class applies to `task`, or None if the annotator judged none."""
    answer = _get_answer(task)
    if options := get_objects(task, "options"):
        accepted_ids = get_list(task, "accept")
        flags = {_get_option_name(option): option.get("id") in accepted_ids for option in options}
        # Rejecting a multiple-choice task does not say which options are wrong.
        return flags if answer == "accept" else None
    if accepted_ids := get_list(task, "accept"):
        return dict.fromkeys(map(to_text, accepted_ids), True) if answer == "accept" else None
    # In the span interfaces, the answer is about the spans and not about the whole text.
    is_binary = task.get("_view_id") in (None, "", "classification", "review", "text", "html", "blocks")
    if is_binary and task.get("label") not in (None, "") and answer in ("accept", "reject"):
        return {to_text(task["label"]): answer == "accept"}
    return None


def _get_option_name(option: JsonObject) -> str:
    option_id = option.get("id")
    return option_id if isinstance(option_id, str) else to_text(option.get("text") or option_id)


def _clean_task(task: JsonObject) -> JsonObject:
    # `meta` comes from the task's source, so a label in it is not an annotation.
    record = drop_keys(get_object(task, "meta"), _OMITTED_KEYS) | drop_keys(task, _OMITTED_KEYS)
    if _ID_NAMES.isdisjoint(map(normalize_column_name, record)):
        # Binary annotation repeats a text for each class, and those tasks are one tweet.
        record["id"] = build_content_id("prodigy", task.get("text"))
    return record | {"label": _get_class_flags(task)}


def _parse_task(task: JsonObject, context: Context) -> Iterator[JsonObject]:
    record = _clean_task(task)
    if record["label"] is None:
        context.count_notice("Tasks that are unlabelled because they were ignored or judge no class")
    yield record


PRODIGY = LabellingTool(
    "Prodigy", ("answer", *_HASH_KEYS), lambda record: "label" in record and _is_task(record), _clean_task
)
PRODIGY_TASK = Platform(PRODIGY.name, PRODIGY.marker_keys, _is_task, _parse_task)
