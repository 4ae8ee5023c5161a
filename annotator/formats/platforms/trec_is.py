"""The tweets and the assessors' labels of the TREC Incident Streams track."""

from collections.abc import Iterator

from annotator.formats.jsonfiles import decode_embedded_object
from annotator.formats.platforms.base import (
    Context,
    JsonObject,
    Nested,
    ParseResult,
    Platform,
    get_object,
    get_objects,
    select_keys,
)
from annotator.formats.platforms.twitter import build_tweet_record


def _parse_tweet(item: JsonObject, context: Context) -> Iterator[JsonObject]:
    # `srcjson` is the original tweet. The other properties are its fields, flattened and possibly truncated.
    tweet = item["allProperties"] | decode_embedded_object(item["allProperties"].get("srcjson"))
    record = build_tweet_record(
        tweet,
        get_object(tweet, "user").get("screen_name") or tweet.get("user.screen_name"),
        get_object(tweet, "retweeted_status"),
        get_object(tweet, "quoted_status"),
        [],
    )
    yield record | select_keys(item, ("topic", "datasetid"))


def _is_labels(item: JsonObject) -> bool:
    if "postID" in item:
        return "postCategories" in item or "categories" in item
    return any("postID" in tweet for event in get_objects(item, "events") for tweet in _get_tweets(event))


def _get_tweets(event: JsonObject) -> list[JsonObject]:
    return get_objects(event, "tweets")


def _parse_labels(item: JsonObject, context: Context) -> Iterator[ParseResult]:
    if "postID" not in item:
        for event in get_objects(item, "events"):
            yield Nested([{"eventID": event.get("eventid"), **tweet} for tweet in _get_tweets(event)])
        return
    record = {
        "id": item["postID"],
        "labels": item.get("postCategories") or item.get("categories"),
        "priority": item.get("postPriority") or item.get("priority"),
        "topic": item.get("eventID"),
    }
    yield record | {"text": text} if (text := item.get("postText") or item.get("text")) else record


TREC_IS_TWEET = Platform(
    "TREC-IS", ("allProperties",), lambda item: isinstance(item["allProperties"], dict), _parse_tweet
)
TREC_IS_LABELS = Platform("TREC-IS", ("postID", "events"), _is_labels, _parse_labels)
