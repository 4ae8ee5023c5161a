"""Bluesky posts and threads from the API, and the events of Jetstream v1 and v2."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from annotator.formats.platforms.base import (
    Context,
    JsonObject,
    Nested,
    ParseResult,
    Platform,
    get_list,
    get_object,
    get_objects,
    get_string,
    join_paragraphs,
    parse_optional_time,
)
from annotator.formats.rows import AccountDeletion, Deletion, Edit, EditedFields

_POST_COLLECTION = "app.bsky.feed.post"
_JETSTREAM_V2_PREFIX = "network.bsky.jetstream.subscribeEvents#"
# Posts that are migrated from Twitter keep their dates, so any time since its launch is plausible.
_MIN_CLIENT_TIME = datetime(2006, 3, 21, tzinfo=UTC)


def _select_time(client_value: Any, server_value: Any) -> Any:
    """Return `client_value`, which the author's device set, unless it is implausible."""
    if not (server_time := parse_optional_time(server_value)):
        return client_value
    client_time = parse_optional_time(client_value)
    return client_value if client_time and _MIN_CLIENT_TIME <= client_time <= server_time else server_value


def _build_record(uri: Any, author: Any, post: JsonObject, server_time: Any) -> JsonObject:
    # A Bluesky post's `labels` are moderation labels, not classes.
    media = get_object(post, "embed", "media") or get_object(post, "embed")
    described_items = [media, *get_objects(media, "images"), *get_objects(media, "items")]
    link_title = get_string(get_object(media, "external"), "title")
    description = join_paragraphs([*(get_string(item, "alt") for item in described_items), link_title])
    text = get_string(post, "text")
    record = {
        "id": uri,
        "text": text if text.strip() else description,
        "created_at": _select_time(post.get("createdAt"), server_time),
        "author": author,
        "lang": next(iter(get_list(post, "langs")), None),
    }
    return record | {"media_description": description} if text.strip() and description else record


def _is_post(post: JsonObject) -> bool:
    return isinstance(post.get("record") or post.get("value"), dict)


def _parse_post(view: JsonObject, context: Context) -> Iterator[JsonObject]:
    post = get_object(view, "record") or get_object(view, "value")
    record = _build_record(view["uri"], get_object(view, "author").get("handle"), post, view.get("indexedAt"))
    quoted = get_object(view, "embed", "record", "record") or get_object(view, "embed", "record")
    quoted_text = get_string(get_object(quoted, "value"), "text")
    yield record | {"quoted_text": quoted_text} if quoted_text else record


def _is_thread(response: JsonObject) -> bool:
    nodes = [get_object(response, "thread"), *get_objects(response, "thread")]
    return any("uri" in (get_object(node, "post") or get_object(node, "value", "post")) for node in nodes)


def _parse_thread(response: JsonObject, context: Context) -> Iterator[Nested]:
    """Yield the posts of a thread, each before its replies. `getPostThreadV2` returns a flat list."""
    pending_nodes = [get_object(item, "value") for item in reversed(get_objects(response, "thread"))]
    ancestor = get_object(response, "thread")
    while ancestor:
        pending_nodes.append(ancestor)
        ancestor = get_object(ancestor, "parent")
    while pending_nodes:
        node = pending_nodes.pop()
        if post := get_object(node, "post"):
            yield Nested(post)
        else:
            context.count_notice("Blocked or deleted posts of a thread that are skipped")
        pending_nodes += reversed(get_objects(node, "replies"))


def _is_jetstream_event(event: JsonObject) -> bool:
    event_type = get_string(get_object(event, "payload") or event, "$type")
    return event_type.startswith(_JETSTREAM_V2_PREFIX) or ("did" in event and "kind" in event)


def _parse_jetstream_event(message: JsonObject, context: Context) -> Iterator[ParseResult]:
    # v2 wraps the event in `payload`, and has the fields of a commit at the event's top level.
    event = get_object(message, "payload") or message
    collection_uri = f"at://{event.get('did')}/{_POST_COLLECTION}"
    if get_object(event, "account").get("status") == "deleted":
        yield AccountDeletion(context.line, collection_uri)
    commit = get_object(event, "commit") or event
    if commit.get("collection") != _POST_COLLECTION:
        return
    uri = f"{collection_uri}/{commit.get('rkey')}"
    if commit.get("operation") == "delete":
        yield Deletion(context.line, uri)
        return
    server_time = event.get("time") or event.get("time_us")
    record = _build_record(uri, event.get("did"), get_object(commit, "record"), server_time)
    is_edit = commit.get("operation") == "update"
    yield EditedFields(record, Edit(parse_optional_time(server_time))) if is_edit else record


BLUESKY = Platform("Bluesky", ("uri",), _is_post, _parse_post)
BLUESKY_THREAD = Platform("Bluesky", ("thread",), _is_thread, _parse_thread)
JETSTREAM = Platform("Bluesky Jetstream", ("did", "$type"), _is_jetstream_event, _parse_jetstream_event)
