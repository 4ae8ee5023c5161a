"""Zeeschuimer's captures, which wrap the objects that each site sends to its own web client."""

from collections.abc import Iterator

from annotator.formats.platforms.base import (
    ANNOTATION_KEYS,
    Context,
    JsonObject,
    Nested,
    ParseResult,
    Platform,
    get_list,
    get_object,
    select_keys,
)
from annotator.formats.platforms.twitter import build_tweet_record


def _is_capture(item: JsonObject) -> bool:
    return "item_id" in item and isinstance(item.get("data"), dict)


def _parse_capture(item: JsonObject, context: Context) -> Iterator[ParseResult]:
    post = item["data"]
    if get_object(post, "legacy") or get_object(post, "tweet", "legacy"):
        record = _build_x_record(get_object(post, "tweet") or post)
    elif "desc" in post and "createTime" in post:
        # TikTok.
        author = get_object(post, "author").get("uniqueId") or post.get("author")
        record = {"text": post["desc"], "created_at": post["createTime"], "author": author}
    elif "caption" in post and "taken_at" in post:
        # Instagram and Threads.
        text, author = get_object(post, "caption").get("text"), get_object(post, "user").get("username")
        record = {"text": text, "created_at": post["taken_at"], "author": author}
    else:
        yield Nested({"id": item["item_id"], **post})
        return
    record["id"] = record.get("id") or item["item_id"]
    record.update(select_keys(item, ("source_platform", *ANNOTATION_KEYS)))
    yield record


def _convert_to_v1(result: JsonObject) -> JsonObject:
    """Return a tweet of X's GraphQL API in the v1.1 schema."""
    tweet = get_object(result, "tweet") or result
    note = get_object(tweet, "note_tweet", "note_tweet_results", "result")
    return get_object(tweet, "legacy") | {"note_tweet": note}


def _build_x_record(tweet: JsonObject) -> JsonObject:
    user = get_object(tweet, "core", "user_results", "result")
    edit_control = get_object(tweet, "edit_control")
    return build_tweet_record(
        _convert_to_v1(tweet),
        get_object(user, "core").get("screen_name") or get_object(user, "legacy").get("screen_name"),
        _convert_to_v1(get_object(tweet, "legacy", "retweeted_status_result", "result")),
        _convert_to_v1(get_object(tweet, "quoted_status_result", "result")),
        get_list(get_object(edit_control, "edit_control_initial") or edit_control, "edit_tweet_ids"),
    )


ZEESCHUIMER = Platform("Zeeschuimer", ("source_platform",), _is_capture, _parse_capture)
