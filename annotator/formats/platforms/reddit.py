"""Reddit's submissions and comments, from its API or from dumps such as Pushshift's."""

from collections.abc import Iterator

from annotator.formats.cells import to_text, unescape_entities
from annotator.formats.platforms.base import (
    ANNOTATION_KEYS,
    Context,
    JsonObject,
    ParseResult,
    Platform,
    drop_keys,
    get_object,
    get_objects,
    get_string,
    join_paragraphs,
    mark_edited,
    parse_optional_time,
    select_keys,
    select_scalars,
)
from annotator.formats.rows import Deletion

# Reddit's own `category` is not a class.
_OMITTED_KEYS = (
    *("title", "body", "body_html", "selftext", "selftext_html", "created", "created_utc", "category"),
    *("id", "author"),
)


def _is_post_or_listing(item: JsonObject) -> bool:
    if item.get("kind") == "Listing":
        return "children" in get_object(item, "data")
    return "created_utc" in item and "text" not in item and ("body" in item or "title" in item)


def _parse_posts(item: JsonObject, context: Context) -> Iterator[ParseResult]:
    """Yield the posts in `item`, each before its replies."""
    pending_items = [item]
    while pending_items:
        item = pending_items.pop()
        if item.get("kind") == "more":
            context.count_notice("Collapsed reply chains, whose comments are not in the file")
        elif item.get("kind") == "Listing":
            pending_items += reversed(get_objects(get_object(item, "data"), "children"))
        else:
            post = get_object(item, "data") or item
            yield from _parse_post(post, context)
            if replies := get_object(post, "replies"):
                pending_items.append(replies)


def _parse_post(post: JsonObject, context: Context) -> Iterator[ParseResult]:
    body = get_string(post, "body") or get_string(post, "selftext")
    if body == "[deleted]":
        yield Deletion(context.line, to_text(post.get("id")), parse_optional_time(post.get("created_utc")))
        return
    text = join_paragraphs((get_string(post, "title"), "" if body == "[removed]" else body))
    if body and not text:
        context.count_notice("Comments that a moderator removed, which are skipped")
        return
    record = {
        "id": post.get("id"),
        "text": unescape_entities(text),
        "created_at": post.get("created_utc"),
        "author": None if post.get("author") == "[deleted]" else post.get("author"),
        **drop_keys(select_scalars(post), _OMITTED_KEYS),
        **select_keys(post, ANNOTATION_KEYS),
    }
    yield mark_edited(record, post.get("edited"))


REDDIT = Platform("Reddit", ("created_utc", "kind"), _is_post_or_listing, _parse_posts)
