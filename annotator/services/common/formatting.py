"""Formatting of counts and class names for user-facing messages."""

from collections.abc import Sequence

from django.utils.text import get_text_list

from annotator.models.classes import TweetClass

MAX_LISTED_NAMES = 4


def format_count(count: int, noun: str = "tweet", plural: str = "") -> str:
    """Return `count` with its noun, such as "1,200 tweets". `plural` defaults to `noun` with an "s"."""
    return f"{count:,} {noun if count == 1 else plural or f'{noun}s'}"


def format_class_names(classes: Sequence[TweetClass]) -> str:
    """Return the quoted names of `classes` as a list in prose, abbreviated if it is long."""
    quoted_names = [f"“{tweet_class.name}”" for tweet_class in classes]
    if len(quoted_names) > MAX_LISTED_NAMES + 1:
        quoted_names[MAX_LISTED_NAMES:] = [f"{len(quoted_names) - MAX_LISTED_NAMES} other classes"]
    return str(get_text_list([*quoted_names], "and"))
