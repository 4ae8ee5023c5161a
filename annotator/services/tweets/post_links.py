"""The address of a tweet's original post on its platform."""

import re
from datetime import UTC, datetime, timedelta
from typing import NamedTuple
from urllib.parse import urlsplit

from django.utils import timezone

from annotator.models.tweets import Tweet, get_displayed_tweets

# The columns that can hold a post's address, most specific first, as lower-case letters only.
_URL_COLUMNS = ("permalink", "posturl", "tweeturl", "statusurl", "twitterurl", "url", "link")
_BLUESKY_ID_PATTERN = re.compile(r"at://(did:[\w:.%-]+)/app\.bsky\.feed\.post/([\w.~-]+)", re.ASCII)
# An id of X holds its time, as the milliseconds since this instant shifted left by 22 bits.
_X_EPOCH = datetime(2010, 11, 4, 1, 42, 54, 657000, UTC)
_X_ID_PATTERN = re.compile(r"[1-9][0-9]{16,18}")


class PostLink(NamedTuple):
    url: str
    # Displayed with the link, because an imported address can lead anywhere.
    host: str


def find_group_link(group_id: int) -> PostLink | None:
    """Return the link to the first tweet that is displayed under the group."""
    tweet = get_displayed_tweets([group_id]).order_by("id").first()
    return get_post_link(tweet) if tweet else None


def get_post_link(tweet: Tweet) -> PostLink | None:
    """Return the link to `tweet`'s post, from its id or an address column, or None if it has neither."""
    if match := _BLUESKY_ID_PATTERN.fullmatch(tweet.source_id):
        return PostLink(f"https://bsky.app/profile/{match[1]}/post/{match[2]}", "bsky.app")
    x_time = _decode_x_time(tweet.source_id)
    x_link = PostLink(f"https://x.com/i/status/{tweet.source_id}", "x.com") if x_time else None
    if not tweet.posted_at:
        return _find_metadata_link(tweet) or x_link
    # A day allows for a file with local times.
    if x_time and abs(x_time - tweet.posted_at) < timedelta(days=1):
        return x_link
    return _find_metadata_link(tweet)


def _decode_x_time(source_id: str) -> datetime | None:
    if not _X_ID_PATTERN.fullmatch(source_id):
        return None
    posted_at = _X_EPOCH + timedelta(milliseconds=int(source_id) >> 22)
    return posted_at if posted_at < timezone.now() + timedelta(days=1) else None


def _find_metadata_link(tweet: Tweet) -> PostLink | None:
    values = {re.sub("[^a-z]", "", name.lower()): value for name, value in (tweet.metadata or {}).items()}
    for column in _URL_COLUMNS:
        url = str(values.get(column, "")).strip()
        if column == "permalink" and url.startswith("/r/"):
            url = f"https://www.reddit.com{url}"
        # Browsers and `urlsplit` disagree on the host of an address with a backslash or whitespace.
        if re.fullmatch(r"(?i)https?://[\w.-]+(?::\d+)?(?:[/?#][^\s\\]*)?", url, re.ASCII):
            return PostLink(url, str(urlsplit(url).hostname))
    return None
