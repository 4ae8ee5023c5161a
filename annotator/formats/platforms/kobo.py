"""KoboToolbox submissions, from its data API or its REST service."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from annotator.formats.cells import format_value, normalize_column_name, to_text
from annotator.formats.layout import COLUMN_ALIASES
from annotator.formats.platforms.base import (
    Context,
    JsonObject,
    Platform,
    get_list,
    get_objects,
    parse_optional_time,
)
from annotator.formats.rows import Edit, EditedFields

_SYSTEM_PREFIXES = ("_", "meta/", "formhub/")
_DEVICE_KEYS = ("start", "end", "today", "deviceid", "username", "phonenumber", "simserial", "subscriberid")
_TEXT_NAMES = frozenset(map(normalize_column_name, (*COLUMN_ALIASES["text"], "description", "feedback")))


def _is_submission(item: JsonObject) -> bool:
    return "_id" in item or "_uuid" in item


def _get_answers(submission: JsonObject) -> JsonObject:
    return {key: value for key, value in submission.items() if not key.startswith(_SYSTEM_PREFIXES)}


def _select_text_question(submissions: list[Any]) -> str:
    """Return the question that is named like a text, or else the one whose distinct answers are longest."""
    answers = dict.fromkeys(
        (question, answer)
        for submission in submissions
        if isinstance(submission, dict)
        for question, answer in _get_answers(submission).items()
        if isinstance(answer, str) and question not in _DEVICE_KEYS
    )
    letter_counts: Counter[str] = Counter()
    for question, answer in answers:
        letter_counts[question] += sum(map(str.isalpha, answer))
    named_questions = [
        question
        for question in letter_counts
        if normalize_column_name(question.rpartition("/")[2]) in _TEXT_NAMES
    ]
    return max(named_questions or letter_counts, key=letter_counts.__getitem__, default="")


def _get_text_question(submission: JsonObject, context: Context) -> str:
    if "kobo" not in context.cache:
        sample = [
            item
            for value in context.read_sample()
            if isinstance(value, dict)
            for item in get_objects(value, "results") or [value]
        ]
        context.cache["kobo"] = _select_text_question(sample)
    return context.cache["kobo"] or _select_text_question([submission])


def _parse_submission(submission: JsonObject, context: Context) -> Iterator[JsonObject]:
    record = _get_answers(submission)
    if not context.options.text_column:
        question = _get_text_question(submission, context)
        context.count_notice(f"Submissions whose text is taken from {format_value(question)}", "text_column")
        record["text"] = record.pop(question, None)
    # Kobo states this time in UTC, without an offset.
    submitted_at = parse_optional_time(submission["_submission_time"])
    record |= {
        # Unlike `_uuid`, `_id` does not change when the submission is edited.
        "source_id": to_text(submission.get("_id") or submission.get("_uuid")),
        "posted_at": submitted_at.isoformat() if submitted_at else submission["_submission_time"],
        "author": submission.get("_submitted_by"),
    }
    if any(coordinates := get_list(submission, "_geolocation")):
        record["geolocation"] = coordinates
    yield EditedFields(record, Edit()) if submission.get("meta/deprecatedID") else record


KOBO = Platform("KoboToolbox", ("_submission_time",), _is_submission, _parse_submission)
