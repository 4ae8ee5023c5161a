import json
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from annotator.formats.reading import read_json_values, read_stream
from annotator.formats.rows import InvalidRow, Row
from tests.annotator.formats.json_lines import to_json_lines

ISO_TIME = "2024-05-04T10:00:00.000Z"
POSTED_AT = datetime(2024, 5, 4, 10, tzinfo=UTC)
FULL_TEXT = "Boats &amp; ropes wanted at the mill"
RETWEET = "RT @mill: Boats & ropes wanted at the mill"
V2 = {"id": "12", "text": "RT @mill: Boats &amp; ro…", "author_id": "5", "created_at": ISO_TIME}
V2_PAGE_TWEET = {**V2, "referenced_tweets": [{"type": "retweeted", "id": "11"}]}
INCLUDES = {"users": [{"id": "5", "username": "ana"}], "tweets": [{"id": "11", "text": FULL_TEXT}]}
V1 = {"id": 10, "id_str": "12", "created_at": "Sat May 04 10:00:00 +0000 2024", "entities": {}}
URI = "at://did:plc:ana/app.bsky.feed.post/3k"
BLUESKY_RECORD = {"text": "Boats wanted", "createdAt": ISO_TIME}
BLUESKY = {
    "uri": URI,
    "author": {"handle": "ana.example"},
    "record": BLUESKY_RECORD,
    "labels": [{"val": "spam"}],
}
COMMIT = {"operation": "create", "collection": "app.bsky.feed.post", "rkey": "3k", "record": BLUESKY_RECORD}
STATUS = {
    "id": "12",
    "created_at": ISO_TIME,
    "account": {"acct": "ana"},
    "content": '<p>Boats &amp; ropes<br>at <a href="#">#<span>mill</span></a></p><p>Now</p>',
}
PLATFORMS = {
    "Twitter v1.1": (
        {
            **V1,
            "text": V2["text"],
            "user": {"screen_name": "ana"},
            "retweeted_status": {"extended_tweet": {"full_text": FULL_TEXT}},
        },
        ("12", RETWEET, "ana"),
    ),
    "Twitter v2 page": ({"data": [V2_PAGE_TWEET], "includes": INCLUDES}, ("12", RETWEET, "ana")),
    "Twitter v2 stream": ({"data": V2_PAGE_TWEET, "includes": INCLUDES}, ("12", RETWEET, "ana")),
    "Twitter v2 flattened": (
        {
            **V2,
            "__twarc": {},
            "author": {"username": "ana"},
            "referenced_tweets": [{"type": "retweeted", "text": FULL_TEXT}],
        },
        ("12", RETWEET, "ana"),
    ),
    "Mastodon": (STATUS, ("12", "Boats & ropes\nat #mill\n\nNow", "ana")),
    "Mastodon boost": (
        {**STATUS, "id": "13", "content": "", "account": {"acct": "bo"}, "reblog": STATUS},
        ("13", "RT @ana: Boats & ropes\nat #mill\n\nNow", "bo"),
    ),
    "Bluesky feed": ({"feed": [{"post": BLUESKY}]}, (URI, "Boats wanted", "ana.example")),
    "Bluesky search": ({"posts": [BLUESKY]}, (URI, "Boats wanted", "ana.example")),
    "Jetstream": (
        {"did": "did:plc:ana", "kind": "commit", "commit": COMMIT},
        (URI, "Boats wanted", "did:plc:ana"),
    ),
}


@pytest.mark.parametrize("platform", PLATFORMS)
@pytest.mark.parametrize(
    "serialize", [to_json_lines, lambda post: json.dumps([post]), lambda post: json.dumps(post, indent=1)]
)
def test_each_platforms_posts_are_read_with_their_full_text(read_rows, platform, serialize):
    post, expected = PLATFORMS[platform]
    assert read_rows(serialize(post), "source_id text author posted_at labels", "posts") == [
        (*expected, POSTED_AT, None)
    ]


def test_the_account_archives_script_is_read(read_rows):
    content = "window.YTD.tweets.part0 = " + json.dumps(
        [{"tweet": {**V1, "full_text": "a &lt; b &copy"}}], indent=1
    )
    assert read_rows(content, name="tweets.js") == [("12", "a < b &copy", None)]


def test_a_stream_yields_each_post_before_reading_the_next_line_and_skips_other_events():
    like = {"did": "did:plc:bo", "kind": "commit", "commit": {**COMMIT, "collection": "app.bsky.feed.like"}}
    feed = iter([to_json_lines(like), to_json_lines({"errors": []}), to_json_lines(STATUS), "not yet read"])
    row = next(read_stream(feed))
    assert (row.line, row.source_id, list(feed)) == (3, "12", ["not yet read"])


def test_doccanos_exports_are_read_by_tweet_id(read_rows):
    expected = [("591974595525128195", "a", ("need", "rescue")), ("2", "b", None)]
    rows = [
        {"id": 50, "text": "a", "tweet_id": 591974595525128195, "label": ["need", "rescue"], "Comments": []},
        {"id": 51, "text": "b", "tweet_id": 2, "label": [], "Comments": []},
    ]
    assert read_rows(to_json_lines(*rows)) == expected
    assert (
        read_rows("id,text,tweet_id,label,Comments\n50,a,591974595525128195,need#rescue,\n51,b,2,,\n")
        == expected
    )


def test_label_studios_exports_give_annotations_and_never_predictions(read_rows):
    def build_task(number, **fields):
        return {
            "id": 50 + number,
            "data": {"tweet_id": str(number), "text": "t"},
            "annotations": [],
            **fields,
        }

    result = [{"type": "choices", "value": {"choices": ["a", "b"]}}]
    tasks = [
        build_task(1, annotations=[{"result": result}]),
        build_task(2, annotations=[{"result": []}]),
        build_task(
            3, annotations=[{"result": result, "was_cancelled": True}], predictions=[{"result": result}]
        ),
    ]
    flat_export = (
        "annotation_id,annotator,created_at,id,label,text,tweet_id\n"
        f'9,1,{ISO_TIME},51,"{{""choices"":[""a"",""b""]}}",t,1\n10,1,{ISO_TIME},52,,t,2\n,,,53,,t,3\n'
    )
    for content in (json.dumps(tasks), flat_export):
        assert read_rows(content, "source_id labels posted_at") == [
            ("1", ("a", "b"), None),
            ("2", (), None),
            ("3", None, None),
        ]


JSON_VALUES = st.sampled_from([None, True, 7, 1.5, "", "x\0\ud83d", [], [None], [{}], {}, {"id": []}, [[1]]])


def corrupt_value(data, value):
    if not isinstance(value, dict | list) or not value or data.draw(st.integers(0, 4)) == 4:
        return data.draw(JSON_VALUES)
    key = data.draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    copy = value.copy()
    copy[key] = corrupt_value(data, value[key])
    return copy


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.sampled_from([post for post, _ in PLATFORMS.values()]), st.data())
def test_a_post_with_any_field_corrupted_gives_a_sanitized_or_invalid_row(post, data):
    for row in read_json_values([(1, corrupt_value(data, post))]):
        text = row.text + row.source_id + row.author if isinstance(row, Row) else row.reason + row.raw
        assert b"\0" not in text.encode()
        assert isinstance(row, InvalidRow) or row.text.strip()
