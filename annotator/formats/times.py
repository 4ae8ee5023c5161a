"""Parse timestamps from common notations and from Twitter Snowflake ids."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from math import inf
from typing import Any
from zoneinfo import ZoneInfo

from annotator.formats.cells import MISSING_VALUES, format_value, to_text
from annotator.formats.rows import FormatError, RowError

DATE_ORDERS = ("dmy", "mdy")
_NUMERIC_DATE = re.compile(r"(?<![\d:./-])(\d{1,2})([/.-])(\d{1,2})\2(\d{4}|\d\d)(?!\d)")
_SPREADSHEET_TIME = re.compile(r"(\d{4})[/-](\d\d?)[/-](\d\d?),? +(\d\d?)(:[\d:]+)(?:\s*([AP])M)?( UTC)?")
_TWITTER_TIME = re.compile(r"\w{3} (\w{3}) (\d\d) ([\d:]{8}) ([+-]\d{4}) (\d{4})")
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_UNIX_TIME = re.compile(r"(\d{9,10})(?:\.\d+)?|(\d{10})(\d{3}|\d{6}|\d{9})(?:\.0)?")
_SERIAL_DAY = re.compile(r"[345]\d{4}(\.\d+)?")
_NAMED_OFFSET = re.compile(r"(?:GMT|UTC) ?(?=[+-]\d)")
# Most other abbreviations, such as IST and CST, name several zones.
_UTC_OFFSET_HOURS = {"EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "CET": 1, "CEST": 2}
_BRACKETED_SUFFIX = re.compile(r"(.+?) ?[(\[]([^()\[\]]+)[)\]]")
_TRAILING_OFFSET = re.compile(r":\d\d(?:\.\d+)? ?(?:[AP]M ?)?(?:(?:GMT|UTC)? ?[+-]\d[\d:]*|Z)$")
_OFFSET = re.compile(r"(?:GMT|UTC)? ?([+-]?)(1[0-4]|0?\d)(?::?([0-5]\d))?")
# Every UTC offset is a multiple of 15 minutes, of at most 14 hours.
_OFFSET_STEP_SECONDS, _MAX_OFFSET_SECONDS = 900, 14 * 3600
_TWITTER_EPOCH = 1288834974.657


def get_time_zone(name: str) -> tzinfo:
    try:
        return ZoneInfo(name or "UTC")
    except (KeyError, ValueError, OSError) as error:
        raise FormatError(
            f"{format_value(name)} is not a time zone such as Asia/Kathmandu.", "time_zone"
        ) from error


@lru_cache(maxsize=256)
def parse_time_zone(text: str) -> tzinfo | None:
    """Return the zone in `text`, an offset, an IANA name or an unambiguous abbreviation, or None."""
    text = text.strip()
    if text in ("UTC", "GMT", "Z"):
        return UTC
    if text in _UTC_OFFSET_HOURS:
        return timezone(timedelta(hours=_UTC_OFFSET_HOURS[text]))
    if match := _OFFSET.fullmatch(text):
        offset = timedelta(hours=int(match[2]), minutes=int(match[3] or 0))
        return timezone(-offset if match[1] == "-" else offset)
    try:
        return get_time_zone(text) if "/" in text else None
    except FormatError:
        return None


def resolve_date_order(value: Any, source_id: str) -> str:
    """Return `infer_date_order(value)`, with "either" resolved by the time in a Snowflake `source_id`."""
    order = infer_date_order(value)
    if order == "either" and (id_time := parse_snowflake_time(source_id, inf)):
        match = _NUMERIC_DATE.search(value)
        assert match
        local_times = [id_time + timedelta(seconds=sign * _MAX_OFFSET_SECONDS) for sign in (-1, 0, 1)]
        for local_time in local_times:
            if int(match[4]) % 100 == local_time.year % 100:
                orders = {
                    (local_time.day, local_time.month): "dmy",
                    (local_time.month, local_time.day): "mdy",
                }
                order = orders.get((int(match[1]), int(match[3])), order)
    return order


def infer_date_order(value: Any) -> str:
    """Return the date order of `value`: "dmy", "mdy", "either" if ambiguous, or "" if it is irrelevant."""
    match = _NUMERIC_DATE.search(value) if isinstance(value, str) else None
    if not match or int(match[1]) == int(match[3]):
        return ""
    if int(match[3]) > 12:
        return "mdy"
    return "dmy" if int(match[1]) > 12 or match[2] == "." else "either"


def parse_time(value: Any, time_zone: tzinfo, date_order: str = "", source_id: str = "") -> datetime | None:
    """Return `value` as a UTC datetime, or None if it is missing.

    A time without an offset takes the offset that a Snowflake `source_id` implies, or else is in `time_zone`.
    """
    text = to_text(value).strip()
    if text.casefold() in MISSING_VALUES:
        return None
    is_iso_date = text[4:5] == text[7:8] == "-"
    date_order = date_order or ("" if is_iso_date else infer_date_order(text))
    if date_order == "either":
        raise RowError(
            f"The date {format_value(text)} could be day first or month first. Set the date order."
        )
    try:
        timestamp = _parse_datetime(text, date_order)
        if not timestamp.tzinfo:
            timestamp = _align_with_id(timestamp, source_id, ":" in text) or timestamp.replace(
                tzinfo=time_zone
            )
        timestamp = timestamp.astimezone(UTC)
        if not 1900 <= timestamp.year < 2200:
            raise ValueError(timestamp.year)
    except (ValueError, ArithmeticError) as error:
        raise RowError(
            f"The time {format_value(text)} is not understood. Write it as 2024-04-25 14:03."
        ) from error
    return timestamp


def _align_with_id(local_time: datetime, source_id: str, has_time_of_day: bool) -> datetime | None:
    """Return the instant of the naive `local_time` if it is the time of `source_id` in any zone, or None."""
    if not (id_time := parse_snowflake_time(source_id, inf)):
        return None
    timestamp = local_time.replace(tzinfo=UTC)
    difference = (timestamp - id_time).total_seconds()
    if not has_time_of_day:
        return id_time if -86400 - _MAX_OFFSET_SECONDS < difference <= _MAX_OFFSET_SECONDS else None
    offset = round(difference / _OFFSET_STEP_SECONDS) * _OFFSET_STEP_SECONDS
    # Spreadsheets drop the seconds.
    is_same_instant = abs(offset) <= _MAX_OFFSET_SECONDS and abs(difference - offset) < 60
    return timestamp - timedelta(seconds=offset) if is_same_instant else None


def _parse_datetime(text: str, date_order: str) -> datetime:
    if text[4:5] == "-":
        # A fast path for the commonest notation.
        try:
            return datetime.fromisoformat(text)
        except ValueError:
            pass
    if len(text) > 100:
        raise ValueError(text)
    if text[-1] in ")]" and (match := _BRACKETED_SUFFIX.fullmatch(text)):
        text, suffix = match.groups()
        # After an offset, the suffix only names the zone, as in JavaScript's "GMT+0200 (Central…)".
        if not _TRAILING_OFFSET.search(text):
            if time_zone := parse_time_zone(suffix):
                timestamp = _parse_datetime(text, date_order)
                return timestamp if timestamp.tzinfo else timestamp.replace(tzinfo=time_zone)
            text = f"{text} {suffix}"
    if match := _UNIX_TIME.fullmatch(text):
        return datetime.fromtimestamp(float(f"{match[2]}.{match[3]}" if match[2] else text), UTC)
    if _SERIAL_DAY.fullmatch(text):
        # A spreadsheet serial date: days since 1899-12-30.
        return datetime.fromisoformat("1899-12-30") + timedelta(seconds=round(float(text) * 86400))
    if match := _TWITTER_TIME.fullmatch(text):
        month, day, time_of_day, offset, year = match.groups()
        text = f"{year}-{_MONTHS.index(month) + 1:02}-{day}T{time_of_day}{offset}"
    elif match := _NUMERIC_DATE.search(text):
        # Convert to ISO order, because dateutil silently swaps day and month when one is out of range.
        day, month = (match[3], match[1]) if date_order == "mdy" else (match[1], match[3])
        year = match[4] if len(match[4]) == 4 else f"20{match[4]}"
        text = f"{text[: match.start()]}{year}-{month:0>2}-{day:0>2}{text[match.end() :]}"
    if match := _SPREADSHEET_TIME.fullmatch(text):
        # A fast path for the notation of spreadsheets, which dateutil parses slowly.
        year, month, day, hour, minutes_seconds, meridiem, utc = match.groups()
        hour = int(hour) % 12 + 12 * (meridiem == "P") if meridiem else int(hour)
        text = f"{year}-{month:0>2}-{day:0>2}T{hour:02}{minutes_seconds}{'Z' if utc else ''}"
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        return _parse_with_dateutil(text)


def _parse_with_dateutil(text: str) -> datetime:
    from dateutil import parser

    # dateutil interprets GMT+2 as POSIX does, as UTC-2.
    text = _NAMED_OFFSET.sub("", text)
    # dateutil fills missing date fields from `default`, so two defaults reveal an incomplete date.
    first, second = (
        parser.parse(text, default=datetime.fromisoformat(default), tzinfos=_resolve_zone_name)
        for default in ("2000-01-01", "2004-03-03")
    )
    if first != second:
        raise ValueError(text)
    return first


def _resolve_zone_name(name: str | None, offset: int | None) -> tzinfo | None:
    """Resolve a zone for dateutil, which would otherwise match `name` against the host's own zone."""
    if offset is not None:
        return timezone(timedelta(seconds=offset))
    time_zone = parse_time_zone(name or "")
    if name and not time_zone:
        raise ValueError(name)
    return time_zone


def parse_snowflake_time(source_id: str, max_timestamp: float) -> datetime | None:
    """Return the time encoded in a Snowflake `source_id`, or None if there is none up to `max_timestamp`.

    Since late 2010, the high bits of a tweet id are its creation time in milliseconds.
    """
    if 17 <= len(source_id) <= 19 and source_id.isdecimal():
        seconds = (int(source_id) >> 22) / 1000 + _TWITTER_EPOCH
        if seconds <= max_timestamp:
            return datetime.fromtimestamp(round(seconds, 3), UTC)
    return None
