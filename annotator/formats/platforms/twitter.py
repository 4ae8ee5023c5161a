"""Tweets of the Twitter API v1.1 and the X API v2, including twarc output and account archives."""

import math
import re
from collections.abc import Iterator
from typing import Any

from annotator.formats.cells import to_text, unescape_entities
from annotator.formats.platforms.base import (
    ANNOTATION_KEYS,
    Context,
    JsonObject,
    Nested,
    ParseResult,
    Platform,
    drop_keys,
    get_list,
    get_object,
    get_objects,
    get_string,
    parse_optional_time,
    select_keys,
)
from annotator.formats.platforms.twitter_notes import find_note_text
from annotator.formats.rows import Deletion, Edit, EditedFields
from annotator.formats.times import parse_snowflake_time

_PASSTHROUGH_KEYS = (
    *("lang", "conversation_id", "author_id", "in_reply_to_status_id_str", "retweet_count", "favorite_count"),
    *("public_metrics", "coordinates", "geo", "category", *ANNOTATION_KEYS),
)
# X renamed "tweet" to "post" in its v2 fields, and both spellings occur.
_HISTORY_KEYS = ("edit_history_tweet_ids", "edit_history_post_ids")
_V2_KEYS = (*_HISTORY_KEYS, "note_tweet", "note_post", "referenced_tweets", "referenced_posts")
_V2_NESTED_KEYS = (*_V2_KEYS, "entities", "attachments", "context_annotations", "edit_controls")
# An object with only these keys is a control message of a stream, or an empty page.
_CONTROL_KEYS = ("errors", "meta", "delete", "limit", "warning", "scrub_geo", "__twarc")
_RETWEET_PREFIX = re.compile(r"RT @\w+: ")


def _get_full_text(tweet: JsonObject) -> Any:
    return (
        get_object(tweet, "extended_tweet").get("full_text")
        or get_object(tweet, "note_tweet").get("text")
        or get_object(tweet, "note_post").get("text")
        or tweet.get("full_text")
        or tweet.get("text")
    )


def build_tweet_record(
    tweet: JsonObject, author: Any, retweeted: JsonObject, quoted: JsonObject, version_ids: list[Any]
) -> JsonObject:
    """Return the record of `tweet`. `version_ids` are the ids of all its versions, oldest first."""
    text = _get_full_text(tweet)
    if isinstance(text, str):
        # Twitter truncates a retweet, so its text is rebuilt from the original.
        if isinstance(original := _get_full_text(retweeted), str) and (prefix := _RETWEET_PREFIX.match(text)):
            text = prefix[0] + original
        text = unescape_entities(text)
    record = {
        "id": tweet.get("id_str") or tweet.get("id"),
        "text": text,
        "created_at": tweet.get("created_at"),
        "author": author,
        "place": get_object(tweet, "place").get("full_name"),
        **select_keys(tweet, _PASSTHROUGH_KEYS),
    }
    if isinstance(quoted_text := _get_full_text(quoted), str):
        record["quoted_text"] = unescape_entities(quoted_text)
    if len(version_ids) < 2:
        return record
    ids, tweet_id = [to_text(version_id) for version_id in version_ids], to_text(record["id"])
    if tweet_id not in ids[1:]:
        return record
    previous_ids = tuple(filter(str.isdecimal, ids[: ids.index(tweet_id)]))
    edited_at = parse_optional_time(record["created_at"]) or parse_snowflake_time(tweet_id, math.inf)
    return EditedFields(record, Edit(edited_at, previous_ids))


def _is_v1_tweet(post: JsonObject) -> bool:
    return "text" in post or "full_text" in post


def parse_v1_tweet(tweet: JsonObject, context: Context) -> Iterator[JsonObject]:
    edit_info = get_object(tweet, "edit_info")
    edit_control = get_object(edit_info, "initial") or get_object(edit_info, "edit", "editControlInitial")
    archived_ids = get_list(edit_control, "editTweetIds")
    if tweet.get("id_str") in archived_ids[:-1]:
        # An account archive holds every version of an edited tweet.
        context.count_notice("Earlier versions of edited tweets that are skipped")
        return
    if len(context.siblings) > 1 and (note_text := find_note_text(tweet, context)):
        tweet = tweet | {"full_text": note_text}
    retweeted = get_object(tweet, "retweeted_status")
    record = build_tweet_record(
        tweet,
        get_object(tweet, "user").get("screen_name"),
        retweeted,
        get_object(tweet, "quoted_status") or get_object(retweeted, "quoted_status"),
        archived_ids or get_list(get_object(tweet, "edit_history"), "edit_tweet_ids"),
    )
    if "entities" not in tweet and not get_object(tweet, "user"):
        _add_user_fields(record, drop_keys(tweet, ("id_str", "full_text")))
    yield record


def _add_user_fields(record: JsonObject, fields: JsonObject) -> None:
    """Add to `record` the other `fields` of a user-defined schema, which only resembles the API's."""
    record.update({key: value for key, value in fields.items() if record.get(key) is None})
    for key in ("created_at", "author", "place"):
        if record[key] is None:
            del record[key]


def _is_v2_tweet(post: JsonObject) -> bool:
    return "text" in post and (
        not post.keys().isdisjoint(_V2_KEYS)
        or not post.keys().isdisjoint(("conversation_id", "public_metrics", "__twarc"))
    )


def _build_v2_record(tweet: JsonObject, expansions: dict[str, JsonObject]) -> JsonObject:
    """Return the record of `tweet`. Objects that twarc has not inlined are looked up in `expansions`."""

    def expand(kind: str, object_id: Any, inlined: JsonObject) -> JsonObject:
        return get_object(expansions.get(kind, {}), to_text(object_id)) or inlined

    references = {
        get_string(item, "type"): expand("tweets", item.get("id"), item)
        for item in get_objects(tweet, "referenced_tweets") + get_objects(tweet, "referenced_posts")
    }
    record = build_tweet_record(
        tweet,
        expand("users", tweet.get("author_id"), get_object(tweet, "author")).get("username"),
        references.get("retweeted") or references.get("reposted", {}),
        references.get("quoted", {}),
        get_list(tweet, _HISTORY_KEYS[0]) or get_list(tweet, _HISTORY_KEYS[1]),
    )
    if geo := get_object(tweet, "geo"):
        record["place"] = expand("places", geo.get("place_id"), geo).get("full_name") or record["place"]
    return record


def _parse_v2_tweet(tweet: JsonObject, context: Context) -> Iterator[JsonObject]:
    record = _build_v2_record(tweet, {})
    if "__twarc" not in tweet and not get_object(tweet, "author"):
        _add_user_fields(record, drop_keys(tweet, _V2_NESTED_KEYS))
    yield record


def _is_v2_page(page: JsonObject) -> bool:
    return (
        isinstance(page.get("data"), dict | list)
        and "text" not in page
        and ("includes" in page or "matching_rules" in page or "newest_id" in get_object(page, "meta"))
    )


def _parse_v2_page(page: JsonObject, context: Context) -> Iterator[ParseResult]:
    includes = get_object(page, "includes")
    expansions = {
        kind: {to_text(item.get("id")): item for item in get_objects(includes, kind)}
        for kind in ("users", "tweets", "posts", "places")
    }
    expansions["tweets"] |= expansions["posts"]
    for tweet in page["data"] if isinstance(page["data"], list) else [page["data"]]:
        is_tweet = isinstance(tweet, dict) and "text" in tweet
        yield _build_v2_record(tweet, expansions) if is_tweet else Nested(tweet)


def _parse_control_message(message: JsonObject, context: Context) -> Iterator[Deletion]:
    # v1.1 streams send `status`, and the v2 compliance stream `tweet` or `post`.
    for key in ("status", "tweet", "post"):
        if tweet := get_object(message, "delete", key):
            yield Deletion(context.line, to_text(tweet.get("id_str") or tweet.get("id")))


TWITTER_V1 = Platform("Twitter v1.1", ("id_str",), _is_v1_tweet, parse_v1_tweet)
TWITTER_V2 = Platform("Twitter v2", (*_HISTORY_KEYS, "author_id"), _is_v2_tweet, _parse_v2_tweet)
TWITTER_V2_PAGE = Platform("Twitter v2", ("data",), _is_v2_page, _parse_v2_page)
TWITTER_CONTROL = Platform(
    "", _CONTROL_KEYS, lambda message: not drop_keys(message, _CONTROL_KEYS), _parse_control_message
)
