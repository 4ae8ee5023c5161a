"""Chats, XML, field tools, and the JSON of unknown tools."""

import json
from datetime import UTC, datetime

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from hypothesis import given, settings
from hypothesis import strategies as st

from annotator.formats.feeds import read_feed
from annotator.formats.reading import read_json_values
from annotator.formats.rows import Edit, FormatError, InvalidRow
from tests.annotator.formats.json_lines import to_json_lines
from tests.annotator.formats.test_platforms import corrupt_value

TIME = datetime(2025, 6, 21, 15, 4, tzinfo=UTC)
UNIX_TIME = int(TIME.timestamp())
TEXT = "The ferry is not running"


@pytest.mark.parametrize(
    "prefix",
    [
        "21/06/2025, 15:04 - ",
        "6/21/25, 3:04\u202fPM - ",
        "21/6/25 3:04 p.\xa0m. - ",
        "21.06.25, 15:04 – ",
        "21-06-2025 15:04 - ",
        "2025/6/21 下午3:04 - ",
        "2025. 6. 21. 오후 3:04 - ",
        "٢١\u200f/٦\u200f/٢٠٢٥، ٣:٠٤ م - ",
        "[21/06/2025, 15:04:00] ",
        "\u200e[6/21/25, 3:04:00 PM] ",
        "[21.6.2025 klo 15.04.00] ",
        "21/06/2025 à 15:04 - ",
    ],
)
def test_whatsapp_timestamps_are_read_in_each_locale(read_rows, prefix):
    content = f'{prefix}Ana named the group "Ferry: news"\r\n{prefix}Ana Li: Note: no ferry \r\n\r\ntoday\r\n'
    assert read_rows(content, "line text author posted_at", "chat.txt") == [
        (2, "Note: no ferry\n\ntoday", "Ana Li", TIME)
    ]


def test_an_ambiguous_whatsapp_date_asks_unless_a_later_one_settles_it(read_rows):
    content = "03/06/2025, 12:30 am - Ana: a\n"
    with pytest.raises(FormatError, match="day first"):
        read_rows(content, name="chat.txt")
    expected = datetime(2025, 3, 6, 0, 30, tzinfo=UTC)
    assert read_rows(content, "posted_at", "chat.txt", date_order="mdy") == [expected]
    assert read_rows(content + "03/14/2025, 1:00 pm - Bo: b\n", "posted_at", "chat.txt")[0] == expected


def test_whatsapp_counts_what_it_skips_and_rejects_an_unknown_day_period(open_reader):
    messages = ["Ana: <Media omitted>", "Group: \u200eCalls are encrypted", "~\u202fBo: Help"]
    content = "".join(f"[21/06/2025, 15:04:00] {message}\n" for message in messages)
    reader = open_reader(content + "[21/06/2025, 3:04:00 zz] Bo: Later\n", "_chat.txt")
    for _ in range(2):
        row, invalid_row = reader
    assert (row.author, row.text, "“zz”" in invalid_row.reason) == ("Bo", "Help", True)
    assert [notice.text[-4:] for notice in reader.notices] == [": 2."]


TELEGRAM_MESSAGE = {
    "id": 5,
    "type": "message",
    "date": "2025-06-21T17:04:00",
    "date_unixtime": str(UNIX_TIME),
    "from": "ana",
    "text": ["The ferry is ", {"type": "bold", "text": "not"}, " running"],
}
TELEGRAM_CHAT = {"id": 9, "type": "public_channel", "messages": [{"type": "service"}, TELEGRAM_MESSAGE]}
REDDIT_COMMENT = {"id": "c5", "body": TEXT, "author": "ana", "created_utc": UNIX_TIME, "category": "news"}
GRAPHQL_TWEET = {
    "core": {"user_results": {"result": {"legacy": {"screen_name": "ana"}}}},
    "note_tweet": {"note_tweet_results": {"result": {"text": TEXT}}},
    "legacy": {"id_str": "5", "full_text": "The…", "created_at": TIME.isoformat()},
}
BOT_MESSAGE = {"message_id": 5, "chat": {"id": -1009}, "from": {"username": "ana"}, "date": UNIX_TIME}
USHAHIDI_POST = {"id": 5, "title": "Ferry", "content": TEXT, "post_date": TIME.isoformat(), "form_id": 1}
EXPORTS = {
    "Telegram chat": (TELEGRAM_CHAT, "telegram:9:5"),
    "Telegram account": (
        {"chats": {"list": [TELEGRAM_CHAT | {"type": "personal_chat"}, TELEGRAM_CHAT]}},
        "telegram:9:5",
    ),
    "Telegram bot": ({"update_id": 1, "message": BOT_MESSAGE | {"text": TEXT}}, "telegram:9:5"),
    "Reddit dump": (REDDIT_COMMENT, "c5"),
    "Reddit listing": ({"kind": "Listing", "data": {"children": [{"data": REDDIT_COMMENT}]}}, "c5"),
    "Zeeschuimer": ({"item_id": "5", "source_platform": "x.com", "data": {"tweet": GRAPHQL_TWEET}}, "5"),
    "TREC-IS": (
        {
            "allProperties": {
                "id": "5",
                "text": TEXT,
                "user.screen_name": "ana",
                "created_at": TIME.isoformat(),
            }
        },
        "5",
    ),
    "Apify": (
        {"id": "5", "text": "The…", "fullText": TEXT, "createdAt": UNIX_TIME, "author": {"userName": "ana"}},
        "5",
    ),
    "Kobo": (
        {
            "results": [
                {
                    "_id": 5,
                    "_uuid": "a-long-identifier-with-many-letters",
                    "_submission_time": "2025-06-21T15:04:00",
                    "_submitted_by": "ana",
                    "town": "Lim",
                    "report/what_happened": TEXT,
                }
            ]
        },
        "5",
    ),
    "Ushahidi": ({"results": [USHAHIDI_POST | {"author_realname": "ana", "tags": [{"id": 3}]}]}, "5"),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_each_export_gives_the_same_row_from_a_file_and_a_stream(read_rows, name):
    value, source_id = EXPORTS[name]
    expected = [(source_id, TEXT, "ana", TIME, None)]
    fields = "source_id text author posted_at labels"
    assert read_rows(json.dumps(value, indent=1), fields, "export.json", time_zone="Asia/Tokyo") == expected
    rows = read_json_values([(1, value)])
    assert [tuple(getattr(row, field) for field in fields.split()) for row in rows] == expected


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.sampled_from([value for value, _ in EXPORTS.values()]), st.data())
def test_an_export_with_any_field_corrupted_raises_no_exception(value, data):
    for row in read_json_values([(1, corrupt_value(data, value))]):
        assert isinstance(row, InvalidRow) or (row.text.strip() and b"\0" not in row.text.encode())


def test_ushahidi_categories_are_labels(read_rows):
    incident = {"incidentid": "6", "incidentdescription": "b"}
    incidents = [{"incident": incident, "categories": [{"category": {"title": "Fuel"}}]}]
    values = (
        USHAHIDI_POST | {"categories": [{"id": 1, "tag": "Boats"}]},
        {"payload": {"incidents": incidents}},
    )
    assert read_rows(to_json_lines(*values), "source_id labels") == [("5", ("Boats",)), ("6", ("Fuel",))]


def test_an_sms_backup_gives_received_messages_with_ids_that_hide_the_number(open_reader):
    reader = open_reader(
        f"""<?xml version='1.0' encoding='UTF-8'?>
        <smses>
          <sms address="+15550100" date="{UNIX_TIME}000" type="1" body="Fuel &#55357;&#56911;&#10;now&#0;"/>
          <sms address="+15550100" date="{UNIX_TIME}000" type="2" body="Our reply"/>
          <mms address="+15550100~+15550101" date="{UNIX_TIME}000" msg_box="1">
            <parts><part ct="image/png" text="null"/><part ct="text/plain" text="Pier"/></parts>
            <addrs><addr address="+15550101" type="137"/></addrs>
          </mms>
        </smses>""",
        "backup.xml",
    )
    rows = list(reader)
    assert [(row.line, row.text, row.author, row.posted_at) for row in rows] == [
        (3, "Fuel 🙏\nnow", "+15550100", TIME),
        (5, "Pier", "+15550101", TIME),
    ]
    assert not any("5550" in row.source_id for row in rows)
    assert [notice.text for notice in reader.notices] == ["Sent messages and drafts that are skipped: 1."]


RSS = """<rss version="2.0"><channel><link>https://port.example</link><item>
<guid isPermaLink="false">5</guid><title>Ferry</title><pubDate>Sat, 21 Jun 2025 17:04:00 +0200</pubDate>
<description><![CDATA[<p>Oil &amp; gas</p><script>run()</script>]]></description></item></channel></rss>"""
ATOM = """<feed xmlns="http://www.w3.org/2005/Atom"><entry><id>urn:port:5</id><title>Ferry</title>
<updated>2025-06-21T15:04:00Z</updated><content type="text">Oil &amp; gas</content></entry></feed>"""


@pytest.mark.parametrize(
    ("content", "source_id"), [(RSS, "https://port.example#5"), (ATOM, "urn:port:5")], ids=["RSS", "Atom"]
)
def test_a_feed_reads_the_same_from_bytes_and_from_a_file(open_reader, content, source_id):
    [row] = read_feed(content.encode())
    assert (row.source_id, row.text, row.posted_at) == (source_id, "Ferry\n\nOil & gas", TIME)
    assert row.edit == Edit(TIME)
    assert list(open_reader(content, "feed.txt")) == [row]


def test_a_truncated_feed_reports_that_entries_may_be_missing():
    row, invalid_row = read_feed(RSS.removesuffix("</channel></rss>").encode())
    assert (row.posted_at, "may be missing" in invalid_row.reason) == (TIME, True)


def test_feed_bytes_that_name_a_file_are_not_opened(write_file):
    with pytest.raises(FormatError, match="not an RSS or Atom feed"):
        read_feed(bytes(write_file(RSS, "feed.xml")))


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        ("<calls>\n<call number='1'/>\n</calls>", "log.txt", "XML with the root element “calls”"),
        ("<!DOCTYPE html>\n<html><p>Hello</p></html>", "messages.html", "HTML page"),
        ("<smses>\n<sms body='a'\n", "backup.xml", "not valid XML"),
        ('<!DOCTYPE smses [<!ENTITY a "b">]>\n<smses>&a;</smses>', "backup.xml", "XML entities"),
        ('<!DOCTYPE rss [<!ENTITY a "b">]>\n' + RSS, "feed.xml", "XML entities"),
        ("{'text': 'The ferry is late'}\n", "tweets.txt", "Python literal"),
        ("- text: The ferry is late\n", "tweets.yaml", "YAML"),
        ('{"name": "Our ferry line chat", "settings": {"size": 3}}', "chat.json", "holds the text"),
        ('{"a": {"x": "one two three"}, "b": {"y": "four"}}', "data.json", "“a.x”, “b.y”"),
    ],
)
def test_a_structured_file_that_is_not_understood_is_refused_with_its_cause(read_rows, content, name, cause):
    with pytest.raises(FormatError, match=cause):
        read_rows(content, name=name)


def test_lines_that_start_with_a_placeholder_are_plain_text(read_rows):
    assert read_rows("<user> the ferry is late\n<3 to all\n", "text", "lines.txt") == [
        "<user> the ferry is late",
        "<3 to all",
    ]


def test_records_with_different_keys_for_one_role_keep_their_values(read_rows):
    content = to_json_lines(
        {"id": 1, "text": "a", "labels": ["x"], "created_at": TIME.isoformat()},
        {"post_id": 2, "message": "b", "label": "y", "timestamp": UNIX_TIME},
        {"id": 3, "text": "c", "category": "news", "time": "soon"},
    )
    assert read_rows(content, "source_id text labels posted_at metadata") == [
        ("1", "a", ("x",), TIME, {}),
        ("2", "b", ("y",), TIME, {}),
        ("3", "c", None, None, {"category": "news", "time": "soon"}),
    ]


def test_an_unknown_tools_list_and_text_are_found_by_their_names(read_rows):
    hit = {"_source": {"id": 4, "body": TEXT, "town": "Lim"}}
    content = json.dumps({"name": "All of the ferry reports", "hits": {"hits": [hit]}})
    assert read_rows(content, "source_id text metadata") == [("4", TEXT, {"_source": {"town": "Lim"}})]


def test_the_preview_offers_nested_fields_by_path(project, login_as):
    client = login_as("administrator")
    content = to_json_lines({"case": {"account": TEXT, "triage": {"need": "roads"}}}).encode()
    url = client.post("/p/flood/imports/", {"file": SimpleUploadedFile("cases.jsonl", content)}).url
    assert '<option value="case.triage.need">' in client.get(url).text
    preview = client.get(url, {"text_column": "case.account", "labels_column": "case.triage.need"})
    [row] = preview.context["file_summary"].preview_rows
    assert (row.text, row.labels, row.metadata) == (TEXT, ("roads",), {})
