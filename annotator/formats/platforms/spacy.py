"""spaCy's training examples and `Doc.to_json` output, whose `cats` map each class to 1 or 0."""

from collections.abc import Iterator
from typing import Any

from annotator.formats.labels import parse_flag
from annotator.formats.platforms.base import (
    Context,
    JsonObject,
    Nested,
    ParseResult,
    Platform,
    drop_keys,
    get_object,
    get_objects,
    get_string,
)
from annotator.formats.rows import RowError


def _is_example(item: JsonObject) -> bool:
    if "text" in item:
        return isinstance(item.get("cats"), dict)
    return any("raw" in paragraph for paragraph in get_objects(item, "paragraphs"))


def _is_flag(value: Any) -> bool:
    try:
        parse_flag(value)
    except RowError:
        return False
    return True


def _parse_example(item: JsonObject, context: Context) -> Iterator[ParseResult]:
    if "text" not in item:
        # The training format of spaCy 2.
        for paragraph in get_objects(item, "paragraphs"):
            cats = {get_string(cat, "label"): cat.get("value") for cat in get_objects(paragraph, "cats")}
            yield Nested({"text": paragraph.get("raw"), "cats": cats})
        return
    record, cats = drop_keys(item, ("tokens", "sents")), get_object(item, "cats")
    if not all(map(_is_flag, cats.values())):
        context.count_notice("Examples whose “cats” are a model's scores, and are kept as metadata")
    elif cats and not record.keys() & {"label", "labels"}:
        record["labels"] = record.pop("cats")
    yield record


SPACY = Platform("spaCy", ("cats", "paragraphs"), _is_example, _parse_example)
