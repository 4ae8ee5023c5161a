"""Flatten the posts of social platforms and the exports of labelling tools into plain records.

Each schema has one module, which defines a `Platform` or a `LabellingTool` that is registered here, or a
`DocumentFormat` that is registered in `annotator.formats.documents`.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from annotator.formats import limits
from annotator.formats.cells import format_value, sanitize_text
from annotator.formats.jsonfiles import NumberedValue
from annotator.formats.platforms.activitypub import ACTIVITYPUB
from annotator.formats.platforms.apify import APIFY
from annotator.formats.platforms.base import (
    ANNOTATION_KEYS,
    Context,
    JsonObject,
    LabellingTool,
    Nested,
    ParseResult,
    RecordEvent,
    get_objects,
    select_keys,
)
from annotator.formats.platforms.bluesky import BLUESKY, BLUESKY_THREAD, JETSTREAM
from annotator.formats.platforms.doccano import DOCCANO
from annotator.formats.platforms.feed_errors import FEED_ERROR
from annotator.formats.platforms.kobo import KOBO
from annotator.formats.platforms.label_studio import LABEL_STUDIO, LABEL_STUDIO_TASK
from annotator.formats.platforms.mastodon import MASTODON, MASTODON_EVENT
from annotator.formats.platforms.prodigy import PRODIGY, PRODIGY_TASK
from annotator.formats.platforms.reddit import REDDIT
from annotator.formats.platforms.sms import SMS_JSON
from annotator.formats.platforms.spacy import SPACY
from annotator.formats.platforms.telegram import TELEGRAM_EXPORT, TELEGRAM_UPDATE
from annotator.formats.platforms.trec_is import TREC_IS_LABELS, TREC_IS_TWEET
from annotator.formats.platforms.twitter import TWITTER_CONTROL, TWITTER_V1, TWITTER_V2, TWITTER_V2_PAGE
from annotator.formats.platforms.ushahidi import USHAHIDI, USHAHIDI_V2
from annotator.formats.platforms.zeeschuimer import ZEESCHUIMER
from annotator.formats.rows import Deletion, InvalidRow, RowError

# In both sequences, the first match wins.
_PLATFORMS = (
    *(FEED_ERROR, PRODIGY_TASK, SPACY, LABEL_STUDIO_TASK, ZEESCHUIMER, TREC_IS_TWEET, TREC_IS_LABELS),
    *(TWITTER_V1, TWITTER_V2, TWITTER_V2_PAGE, TWITTER_CONTROL, APIFY, MASTODON, MASTODON_EVENT),
    *(BLUESKY, BLUESKY_THREAD, JETSTREAM, REDDIT, TELEGRAM_EXPORT, TELEGRAM_UPDATE, SMS_JSON),
    *(ACTIVITYPUB, KOBO, USHAHIDI, USHAHIDI_V2),
)
_LABELLING_TOOLS = (LABEL_STUDIO, DOCCANO, PRODIGY)
_PLATFORM_KEYS = frozenset(key for platform in _PLATFORMS for key in platform.marker_keys)
LABELLING_TOOL_KEYS = frozenset(key for tool in _LABELLING_TOOLS for key in tool.marker_keys)
_MARKER_KEYS = _PLATFORM_KEYS | LABELLING_TOOL_KEYS
# The keys under which a JSON object nests a list of posts, or a single post.
_LIST_KEYS = (
    *("data", "statuses", "results", "feed", "posts", "tweets"),
    *("items", "records", "rows", "messages"),
)
_WRAPPER_KEYS = ("tweet", "post", "data")


def iter_json_records(
    values: Iterable[NumberedValue | InvalidRow], context: Context
) -> Iterator[RecordEvent]:
    """Yield a flat record for each post in `values`, and each deletion and error among them."""
    for item in values:
        if isinstance(item, InvalidRow):
            yield item
            continue
        context.line, value = item
        if isinstance(value, dict) and "text" in value and _MARKER_KEYS.isdisjoint(value):
            yield item
        else:
            yield from _iter_value_records(value, context, 0)


def _iter_value_records(value: Any, context: Context, depth: int) -> Iterator[RecordEvent]:
    try:
        if depth > limits.MAX_NESTING_DEPTH:
            raise RowError(f"It is nested more than {limits.MAX_NESTING_DEPTH} levels deep.")
        for result in _parse_value(value, context):
            if isinstance(result, dict):
                yield context.line, result
            elif isinstance(result, Nested):
                yield from _iter_value_records(result.value, context, depth + 1)
            elif not isinstance(result, Deletion):
                yield result
            elif 0 < len(result.source_id) <= limits.MAX_ID_LENGTH:
                yield replace(result, source_id=sanitize_text(result.source_id))
            else:
                yield InvalidRow(context.line, "It is a deletion without a valid id.")
    except RowError as error:
        yield InvalidRow(context.line, str(error))


def _parse_value(value: Any, context: Context) -> Iterable[ParseResult]:
    if isinstance(value, list):
        return map(Nested, value)
    if isinstance(value, str):
        return [{"text": value}]
    if not isinstance(value, dict):
        raise RowError(f"{format_value(value)} is not a tweet: an object with a text was expected.")
    # Only Upwell's own exports have `label_source`, and they are flat.
    if "label_source" not in value and (marker_keys := _PLATFORM_KEYS.intersection(value)):
        for platform in _PLATFORMS:
            if not marker_keys.isdisjoint(platform.marker_keys) and platform.matches(value):
                context.platform_names.add(platform.name)
                return platform.parse(value, context)
    if "text" not in value and (nested := _unwrap_envelope(value, context)):
        return [nested]
    if tool := detect_labelling_tool(value):
        context.platform_names.add(tool.name)
        return [tool.clean_record(value)]
    return [value]


def _unwrap_envelope(value: JsonObject, context: Context) -> Nested | None:
    """Return the post or list of posts that `value` holds under a conventional key, if any."""
    if {"id", "tweet_id", "full_text"} & value.keys() and "data" not in value:
        return None
    if list_keys := [key for key in _LIST_KEYS if isinstance(value.get(key), list)]:
        list_key = next((key for key in list_keys if value[key]), list_keys[0])
        for key in list_keys:
            if key != list_key and get_objects(value, key):
                context.count_notice(f"Lists named “{key}” that are skipped in favour of “{list_key}”")
        return Nested(value[list_key])
    for key in _WRAPPER_KEYS:
        if isinstance(value.get(key), dict):
            return Nested(value[key] | select_keys(value, ANNOTATION_KEYS))
    return None


def detect_labelling_tool(record: JsonObject) -> LabellingTool | None:
    """Return the labelling tool whose flat export has `record`, if any."""
    return next((tool for tool in _LABELLING_TOOLS if tool.matches(record)), None)
