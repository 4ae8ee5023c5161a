"""The tweets of Apify's X scrapers."""

from collections.abc import Iterator

from annotator.formats.platforms.base import (
    ANNOTATION_KEYS,
    Context,
    JsonObject,
    Platform,
    drop_keys,
    get_object,
    get_string,
    select_keys,
    select_scalars,
)
from annotator.formats.platforms.twitter import build_tweet_record


def _is_tweet(item: JsonObject) -> bool:
    return "userName" in get_object(item, "author") and ("text" in item or "fullText" in item)


def _convert_to_v1(tweet: JsonObject) -> JsonObject:
    # Scrapers differ in which of the two texts is truncated.
    text = max(get_string(tweet, "fullText"), get_string(tweet, "text"), key=len)
    fields = select_keys(tweet, ("id", "place", *ANNOTATION_KEYS))
    return fields | {"text": text or None, "created_at": tweet.get("createdAt")}


def _parse_tweet(tweet: JsonObject, context: Context) -> Iterator[JsonObject]:
    retweeted = get_object(tweet, "retweet") or get_object(tweet, "retweeted_tweet")
    quoted = get_object(tweet, "quote") or get_object(tweet, "quoted_tweet")
    record = build_tweet_record(
        _convert_to_v1(tweet),
        tweet["author"]["userName"],
        _convert_to_v1(retweeted),
        _convert_to_v1(quoted),
        [],
    )
    yield record | drop_keys(select_scalars(tweet), (*record, "type", "fullText", "createdAt"))


APIFY = Platform("Apify", ("createdAt",), _is_tweet, _parse_tweet)
