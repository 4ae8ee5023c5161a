"""Edits, deletions, private posts and errors in the files and streams of platforms."""

import io
import json
import zipfile
from datetime import UTC, datetime

import pytest

from annotator.formats.reading import read_json_values, read_stream
from annotator.formats.rows import Deletion, Edit, FeedFailure, FormatError, InvalidRow, Row

TIME, LATER_TIME = datetime(2025, 6, 1, 9, tzinfo=UTC), datetime(2025, 6, 1, 10, tzinfo=UTC)
STATUS = {"id": "31", "content": "<p>Ford is open</p>", "account": {"acct": "ana"}, "visibility": "public"}
URI = "at://did:plc:ana/app.bsky.feed.post/3k"


def read_value(value):
    return list(read_json_values([(1, value)]))


def format_event(name, data):
    return f"event: {name}\ndata: {data if isinstance(data, str) else json.dumps(data)}\n\n"


def build_commit(version, operation, **record):
    commit = {"operation": operation, "collection": "app.bsky.feed.post", "rkey": "3k", "record": record}
    if version == 1:
        return {
            "did": "did:plc:ana",
            "kind": "commit",
            "time_us": int(TIME.timestamp() * 1e6),
            "commit": commit,
        }
    header = {"$type": "network.bsky.jetstream.subscribeEvents#commit", "did": "did:plc:ana"}
    return {"$type": "message", "payload": {**header, "time": TIME.isoformat(), **commit}}


def test_mastodons_events_read_the_same_from_a_pipe_and_a_file(open_reader):
    edited_status = STATUS | {"content": "Ford is shut", "edited_at": LATER_TIME.isoformat()}
    content = ":)\n" + "".join(
        [
            format_event("update", STATUS),
            format_event("notification", {"id": "4", "type": "mention", "status": STATUS}),
            format_event("status.update", edited_status),
            format_event("update", STATUS | {"visibility": "private", "content": "Door code 1234"}),
            format_event("delete", "31"),
        ]
    )
    original, edit, private, deletion = results = list(read_stream(content.splitlines(keepends=True)))
    assert (original.text, original.edit) == ("Ford is open", None)
    assert (edit.source_id, edit.text, edit.edit) == ("31", "Ford is shut", Edit(LATER_TIME))
    assert private == InvalidRow(12, "Its visibility is “private”, and only public posts are stored.")
    assert deletion == Deletion(15, "31")
    for line_ending in ("\n", "\r\n", "\r"):
        assert list(open_reader(content.replace("\n", line_ending), "capture.sse")) == results


def test_an_event_may_span_data_lines_and_a_truncated_one_is_reported():
    lines = ['data: {"text":\r\n', 'data: "a"}\r\n', "\r\n", "data: ping\n", "\n", 'data: {"text": "b']
    row, truncated = read_stream(lines)
    assert (row.line, row.text, type(truncated), truncated.line) == (1, "a", InvalidRow, 6)


@pytest.mark.parametrize("content", ["", "<p>Look</p>"])
def test_an_image_description_is_the_text_of_a_post_without_one(content):
    [row] = read_value(STATUS | {"content": content, "media_attachments": [{"description": "A sunken bus"}]})
    expected = ("Look", {"media_description": "A sunken bus"}) if content else ("A sunken bus", {})
    assert (row.text, row.metadata) == expected


def test_a_mastodon_archive_gives_only_its_public_posts(read_rows):
    public = "https://www.w3.org/ns/activitystreams#Public"
    notes = [
        {"id": "a:1", "content": "<p>Ford</p>", "cc": [public]},
        {"content": "Door code", "to": ["a:bo"]},
    ]
    outbox = {"@context": [], "orderedItems": [{"object": note} for note in notes]}
    assert read_rows(json.dumps(outbox), "text") == ["Ford"]


@pytest.mark.parametrize("version", [1, 2])
def test_jetstream_reports_edits_and_deletions(version):
    [edit] = read_value(build_commit(version, "update", text="Ford is shut"))
    assert (edit.source_id, edit.edit) == (URI, Edit(TIME))
    assert read_value(build_commit(version, "delete")) == [Deletion(1, URI)]


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(
    ("client_time", "expected"),
    [
        ("2025-06-01T08:00:00Z", TIME.replace(hour=8)),
        ("2099-06-01T08:00:00Z", TIME),
        ("2001-01-01T00:00:00Z", TIME),
        ("yesterday", TIME),
    ],
)
def test_an_implausible_client_time_is_replaced_with_the_servers(version, client_time, expected):
    [row] = read_value(build_commit(version, "create", text="t", createdAt=client_time))
    assert row.posted_at == expected


def test_a_bluesky_thread_gives_ancestors_and_replies_in_order():
    def build_node(text, **links):
        return {"post": {"uri": f"at://{text}", "record": {"text": text}}, **links}

    replies = [build_node("d", replies=[build_node("e")]), {"notFound": True}, build_node("f")]
    thread = build_node("c", parent=build_node("b", parent=build_node("a")), replies=replies)
    assert [row.text for row in read_value({"thread": thread})] == list("abcdef")


@pytest.mark.parametrize("noun", ["tweet", "post"])
def test_an_x_page_gives_long_texts_quotes_places_and_earlier_ids(noun):
    tweet = {
        "id": "9",
        "text": "Fuel is…",
        f"note_{noun}": {"text": "Fuel is out"},
        "created_at": TIME.isoformat(),
        f"edit_history_{noun}_ids": ["7", "8", "9"],
        f"referenced_{noun}s": [{"type": "quoted", "id": "3"}],
        "geo": {"place_id": "p"},
    }
    includes = {
        f"{noun}s": [{"id": "3", "text": "Oil &amp; gas"}],
        "places": [{"id": "p", "full_name": "Lim"}],
    }
    [row] = read_value({"data": [tweet], "includes": includes})
    assert (row.text, row.edit) == ("Fuel is out", Edit(TIME, ("7", "8")))
    assert (row.metadata["quoted_text"], row.metadata["place"]) == ("Oil & gas", "Lim")


def test_an_x_archive_gives_long_posts_in_full_and_only_the_latest_version_of_an_edit(read_rows):
    base = {"created_at": "Sun Jun 01 09:00:00 +0000 2025", "entities": {}}
    versions = {"editTweetIds": ["2", "3"]}
    tweets = [
        {"id_str": "1", "full_text": "@bo Oil &amp; gas are… https://t.co/a"},
        {"id_str": "2", "full_text": "Open", "edit_info": {"initial": versions}},
        {"id_str": "3", "full_text": "Shut", "edit_info": {"edit": {"editControlInitial": versions}}},
    ]
    notes = [
        {"createdAt": TIME.isoformat(), "core": {"text": text}} for text in ("Other", "Oil & gas are out")
    ]
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, key, items in (("tweets", "tweet", tweets), ("note-tweet", "noteTweet", notes)):
            values = json.dumps([{key: base | item} for item in items])
            archive.writestr(f"data/{name}.js", f"window.YTD.{key}.part0 = {values}")
    assert read_rows(buffer.getvalue(), "text edit", "archive.zip") == [
        ("Oil & gas are out", None),
        ("Shut", Edit(TIME, ("2",))),
    ]


@pytest.mark.parametrize(
    "value",
    [
        {"delete": {"status": {"id": 30, "id_str": "31"}}},
        {"data": {"delete": {"tweet": {"id": "31"}}}},
        {"stream": ["hashtag"], "event": "delete", "payload": "31"},
        {"id": "31", "body": "[deleted]", "created_utc": 1700000000},
    ],
)
def test_a_deletion_names_its_post(value):
    assert [(type(row), row.line, row.source_id) for row in read_value(value)] == [(Deletion, 1, "31")]


@pytest.mark.parametrize(
    ("error", "status_code", "cause"),
    [
        ({"error": "The access token was revoked"}, 401, "revoked"),
        ({"title": "Forbidden", "detail": "No plan", "type": "about:blank", "status": 403}, 403, "No plan"),
        ({"message": "Too Many Requests"}, 429, "Too Many"),
        ({"errors": [{"code": 88, "message": "Rate limit exceeded"}]}, 429, "exceeded"),
        ({"errors": [{"title": "operational-disconnect"}]}, None, "operational-disconnect"),
        ({"disconnect": {"code": 7, "reason": "admin logout"}}, None, "admin logout"),
        ({"$type": "error", "error": "ConsumerTooSlow", "message": "Bye"}, None, "ConsumerTooSlow"),
        ({"ok": False, "error_code": 409, "description": "Other poller"}, 409, "Other poller"),
    ],
)
def test_a_feeds_error_is_reported_and_is_no_tweet(open_reader, error, status_code, cause):
    failure, row = read_stream([json.dumps(error), '{"text": "a"}'])
    assert (type(failure), failure.status_code, row.text) == (FeedFailure, status_code, "a")
    with pytest.raises(FormatError, match=f"The feed reported an error.*{cause}"):
        list(open_reader(json.dumps(error), "feed.jsonl"))


@pytest.mark.parametrize(
    "value", [{"title": "Ford", "message": "It is shut"}, {"id": 1, "message": "Not found", "error": "x"}]
)
def test_a_message_that_resembles_an_error_is_a_tweet(value):
    assert [type(row) for row in read_value(value)] == [Row]
