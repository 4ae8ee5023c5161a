import time
from datetime import UTC, datetime, timedelta, timezone

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from annotator.formats.rows import FormatError, RowError
from annotator.formats.times import parse_time

EXPECTED_TIME = datetime(2015, 4, 25, 14, 3, tzinfo=UTC)


@pytest.mark.parametrize(
    "notation",
    [
        *("2015-04-25T14:03:00Z", "2015-04-25 19:48+05:45", "2015-04-25 14:03:00 UTC", "2015/4/25 14:03"),
        *("Sat Apr 25 14:03:00 +0000 2015", "Sat, 25 Apr 2015 10:03:00 EDT", "April 25, 2015 2:03 pm"),
        *("25/04/2015 14:03", "4/25/15 2:03 PM", "25.4.2015 14:03", "25 Apr 2015 16:03 GMT+2"),
        *("2015-04-25 22:03 (UTC+8)", "25/04/2015 07:03 (PDT)", "2015-04-25 19:48 [Asia/Kathmandu]"),
        *("Sat Apr 25 2015 16:03:00 GMT+0200 (Central European Summer Time)", "2015-04-25 14:03 (GMT)"),
        *("1429970580", 1429970580000, "42119.585416667"),
    ],
)
def test_common_notations_give_the_same_instant(notation):
    assert parse_time(notation, UTC) == EXPECTED_TIME


@pytest.mark.parametrize(
    "notation",
    ["14:03", "April 25", "soon", "2015-25-04", "25 Apr 2015 14:03 IST", "2015-04-25 14:03 (IST)", "12"],
)
def test_a_partial_or_ambiguous_time_is_rejected(notation):
    with pytest.raises(RowError, match="is not understood"):
        parse_time(notation, UTC)


def test_a_time_without_an_offset_is_in_the_given_zone(read_rows):
    content = "text,date,time\na,2015-04-25,19:48\n"
    assert read_rows(content, "posted_at metadata", time_zone="Asia/Kathmandu") == [(EXPECTED_TIME, {})]


def test_one_unambiguous_date_anywhere_determines_the_order(read_rows):
    times = read_rows("text,date\n" + "a,01/02/2015\n" * 1100 + "b,02/13/2015\n", "posted_at")
    assert times[0] == datetime(2015, 1, 2, tzinfo=UTC)


def test_ambiguous_dates_require_date_order(read_rows):
    content = "text,date\na,01/02/2015\n"
    with pytest.raises(FormatError, match=r"“01/02/2015” could be day first.*--date-order"):
        read_rows(content)
    assert read_rows(content, "posted_at", date_order="dmy") == [datetime(2015, 2, 1, tzinfo=UTC)]


def test_a_date_that_contradicts_the_files_order_is_an_invalid_row(read_rows):
    assert read_rows("text,date\na,13/02/2015\nb,02/13/2015\n", "line")[1][0] == 3


def test_a_twitter_id_gives_the_time_where_the_file_has_none(read_rows):
    assert read_rows("id,text\n591974595525128195,a\n12345,b\n", "posted_at") == [
        datetime(2015, 4, 25, 14, 38, 36, 586000, tzinfo=UTC),
        None,
    ]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.integers(10**9, 3 * 10**9),
    st.sampled_from(
        [("%d/%m/%Y %H:%M:%S", "dmy"), ("%m-%d-%y %I:%M:%S %p", "mdy"), ("%d %B %Y, %H:%M:%S", "")]
    ),
)
def test_any_instant_round_trips(seconds, notation):
    instant = datetime.fromtimestamp(seconds, UTC)
    assert parse_time(instant.strftime(notation[0]), UTC, notation[1]) == instant


def test_the_hosts_time_zone_does_not_resolve_an_abbreviation(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(time, "tzname", ("IST", "IST"))
        with pytest.raises(RowError, match="is not understood"):
            parse_time("25 Apr 2015 14:03 IST", UTC)


def test_a_column_of_time_zones_applies_to_its_row(read_rows):
    content = "text,date,timezone\na,2015-04-25 19:48,+0545\nb,2015-04-25 23:03,Asia/Tokyo\n"
    content += "c,2015-04-25 1:00,Mars\n"
    assert read_rows(content, "posted_at") == [
        EXPECTED_TIME,
        EXPECTED_TIME,
        (4, "The time zone “Mars” is not understood. Write it as +05:30."),
    ]


@pytest.mark.parametrize("column", ["created_utc", "Date (UTC)"])
def test_a_column_named_utc_ignores_the_given_zone(read_rows, column):
    content = f"text,{column}\na,2015-04-25 14:03\n"
    assert read_rows(content, "posted_at", time_zone="Asia/Tokyo") == [EXPECTED_TIME]


def build_snowflake_id(instant):
    return str((round(instant.timestamp() * 1000) - 1288834974657) << 22 | 1)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.integers(1_400_000_000, 1_750_000_000), st.integers(-48, 56), st.sampled_from(["%d/%m", "%m/%d"]))
def test_a_twitter_id_determines_the_offset_and_the_date_order(read_rows, seconds, quarter_hours, notation):
    instant = datetime.fromtimestamp(seconds, timezone(timedelta(minutes=15 * quarter_hours)))
    content = f"id,text,date\n{build_snowflake_id(instant)},a,{instant.strftime(notation + '/%Y %H:%M')}\n"
    assert read_rows(content, "posted_at", time_zone="Asia/Tokyo") == [instant.replace(second=0)]


def test_a_time_that_is_unrelated_to_the_id_is_kept(read_rows):
    content = f"id,text,date\n{build_snowflake_id(EXPECTED_TIME)},a,2015-04-25 16:10\n"
    assert read_rows(content, "posted_at") == [EXPECTED_TIME.replace(hour=16, minute=10)]
