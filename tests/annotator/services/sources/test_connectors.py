from datetime import UTC, datetime

import pytest

from annotator.services.sources.connectors import bluesky
from tests.file_builders import import_file
from tests.stand_in_servers import respond, stream_frames

PAST_TIME, FUTURE_TIME = "2026-03-09T10:00:00.000001Z", "2126-01-01T00:00:00Z"


def build_status(id, text="", **fields):
    defaults = {"created_at": PAST_TIME, "visibility": "public", "account": {"acct": "ana"}}
    return defaults | {"id": str(id), "content": f"<p>{text or f'Post {id}'}</p>"} | fields


def build_frame(rkey, text=None, time=PAST_TIME, operation="create"):
    payload = {
        "$type": "network.bsky.jetstream.subscribeEvents#commit",
        "seq": 1,
        "did": "did:plc:ana",
        "time": time,
        "operation": operation,
        "collection": "app.bsky.feed.post",
        "rkey": rkey,
    }
    record = {"record": {"text": text, "createdAt": PAST_TIME}} if text else {}
    return {"$type": "message", "payload": payload | record}


def get_texts(project):
    return list(project.tweets.order_by("id").values_list("text", flat=True))


def test_mastodon_pages_forward_from_its_cursor(project, server, add_source, poll_source):
    source, full_page = add_source("mastodon", query="#crue"), [build_status(id) for id in range(49, 9, -1)]

    poll_source(source, respond([build_status(9)]))
    backlog_delay = poll_source(source, respond(full_page))
    repeat_delay = poll_source(source, respond(full_page), respond(status=404))

    timeline_requests = [
        request for request in server.requests if request.route == "/api/v1/timelines/tag/crue"
    ]
    assert [request.query.get("min_id") for request in timeline_requests] == [None, ["9"], ["49"]]
    assert (backlog_delay, repeat_delay, source.error) == (1, 20, "")
    assert get_texts(project) == [f"Post {id}" for id in range(9, 50)]
    assert "Mastodon 4.3" in source.notice


def test_mastodon_waits_for_an_exhausted_rate_limit(add_source, poll_source):
    headers = {
        "Date": "Mon, 09 Mar 2026 10:00:00 GMT",
        "X-RateLimit-Remaining": 0,
        "X-RateLimit-Reset": "2026-03-09T10:04:00.000Z",
    }

    assert (
        poll_source(add_source("mastodon", query="crue"), respond([build_status(1)], headers=headers)) == 240
    )


def test_mastodon_follows_edits_and_deletions_and_skips_direct_posts(
    project, server, add_source, poll_source
):
    source = add_source("mastodon", query="crue")
    direct_status = build_status(4, visibility="direct")
    poll_source(source, respond([direct_status, *map(build_status, (3, 2, 1))]))

    poll_source(source, respond([]), respond(status=500))
    assert len(get_texts(project)) == 3
    current_statuses = [build_status(1), build_status(3, "Corrected", edited_at=FUTURE_TIME), direct_status]
    poll_source(source, respond([]), respond(current_statuses))

    assert server.requests[-1].query == {"id[]": ["1", "2", "3", "4"]}
    assert get_texts(project) == ["Post 1", "Corrected"]


def test_bluesky_keeps_its_progress_when_disconnected(project, server, add_source, poll_source):
    source = add_source("bluesky", query="flood, high water")
    frames = [build_frame("a", "Flooding at the mill"), build_frame("b", "A nice lunch")]

    poll_source(source, stream_frames(frames, keep_open=False))
    assert source.error == "The server disconnected."
    poll_source(source, stream_frames([*frames, build_frame("c", "High\nwater here", FUTURE_TIME)]))

    expected_cursor = int(datetime(2026, 3, 9, 10, tzinfo=UTC).timestamp()) * 10**6 + 1
    assert [request.query.get("cursor") for request in server.requests] == [None, [str(expected_cursor)]]
    assert (get_texts(project), source.error) == (["Flooding at the mill", "High\nwater here"], "")


def test_bluesky_follows_edits_and_deletions_of_stored_posts_only(project, add_source, poll_source):
    source = add_source("bluesky", query="flood")
    poll_source(source, stream_frames([build_frame("a", "Flood"), build_frame("b", "Flood!", FUTURE_TIME)]))
    frames = [
        build_frame("a", operation="delete"),
        build_frame("c", "Lunch", operation="update"),
        build_frame("b", "All dry now", FUTURE_TIME, "update"),
    ]

    poll_source(source, stream_frames(frames))

    assert get_texts(project) == ["All dry now"]


def test_bluesky_removes_the_posts_of_a_deleted_account_that_it_delivered(
    project, server, add_source, poll_source
):
    def build_account_frame(did, status):
        payload = {"$type": "network.bsky.jetstream.subscribeEvents#account", "did": did, "time": PAST_TIME}
        return {"$type": "message", "payload": payload | {"account": {"active": False, "status": status}}}

    import_file(project, "id,text\nat://did:plc:ana/app.bsky.feed.post/z,From a file\n")
    source, other_frame = add_source("bluesky", query="flood"), build_frame("a", "Flood 3", FUTURE_TIME)
    other_frame["payload"]["did"] = "did:plc:anab"
    poll_source(source, stream_frames([build_frame("3a", "Flood 1"), other_frame]))
    frames = [
        build_frame("ZZ", "Flood 2"),
        build_account_frame("did:plc:ana", "deleted"),
        build_account_frame("did:plc:anab", "deactivated"),
        build_account_frame("did:plc:unknown", "deleted"),
    ]

    poll_source(source, stream_frames([*frames, build_frame("c", "Lunch", FUTURE_TIME)]))

    assert server.requests[-1].query["kinds"] == ["commit", "account"]
    assert get_texts(project) == ["From a file", "Flood 3"]
    assert "did not deliver" in project.imports.last().problems.get().reason


def test_a_poll_of_many_edits_applies_them_in_several_transactions(
    project, add_source, poll_source, edit_counts
):
    source = add_source("bluesky", query="flood")
    edits = [build_frame("a", f"Flood {number}", operation="update") for number in range(3)]

    poll_source(source, stream_frames([build_frame("a", "Flood"), *edits], keep_open=False))

    assert (edit_counts, get_texts(project)) == ([2, 1], ["Flood 2"])


@pytest.mark.parametrize(
    ("response", "expected_error"),
    [
        (respond(status=429, headers={"Retry-After": 60}), "429"),
        (stream_frames([{"$type": "error", "error": "ConsumerTooSlow"}]), "with an error"),
        (stream_frames([{"kind": "commit"}]), "other than Jetstream v2"),
    ],
)
def test_bluesky_reports_a_refusal(add_source, poll_source, response, expected_error):
    source = add_source("bluesky", query="flood")

    poll_source(source, response)

    assert expected_error in source.error


def test_bluesky_reports_a_stalled_stream(add_source, poll_source, monkeypatch):
    monkeypatch.setattr(bluesky, "READ_TIMEOUT_SECONDS", 0.05)
    source = add_source("bluesky", query="flood")

    poll_source(source, stream_frames([]))

    assert source.error == "The server sent no new event."


def test_keywords_match_the_start_of_a_word_in_any_script():
    pattern = bluesky.compile_keywords("rain, #aid, 地震, c++")
    matching_texts = ["RAINING", "#rain", "need #Aid", "大きな地震です", "c++"]

    assert list(filter(pattern.search, [*matching_texts, "train", "aid", "cc"])) == matching_texts
