"""WhatsApp's chat exports from Android and iOS, whose timestamps follow the phone's locale."""

import re
from collections.abc import Iterator

from annotator.formats import limits
from annotator.formats.cells import format_value
from annotator.formats.delimited import make_excerpt
from annotator.formats.platforms.base import (
    Context,
    DocumentFormat,
    JsonObject,
    RecordEvent,
    build_content_id,
)
from annotator.formats.rows import InvalidRow, RowError
from annotator.formats.sources import DECODE_ERROR_MARKER, Source, format_encoding_error, read_lines

_LEFT_TO_RIGHT_MARK = "\u200e"
_DIRECTION_MARKS = re.compile("[\u200e\u200f\u202a-\u202e\u2066-\u2069\ufeff]")
# "25/04/2024, 14:03 - " on Android and "[25/04/2024, 14:03:59] " on iOS. Words may surround the time.
_TIMESTAMP = re.compile(
    r"[\u200e\u200f\ufeff]*(?P<bracket>\[)?\u200f?"
    r"(?P<first>\d{1,4})\u200f?(?P<separator>[./-])\s?(?P<second>\d\d?)\u200f?[./-]\s?(?P<third>\d{1,4})"
    r"(?P<before>[^\d\[\]:]{1,20})(?P<hour>\d\d?)(?:[:.]| h )(?P<minute>\d\d)(?:[:.](?P<seconds>\d\d))?"
    r"(?P<after>[^\d\[\]:–-]{0,24})(?(bracket)\]|\s[–-])\s"
)
# A quote before the colon belongs to a system message, such as a change of the group's name.
_AUTHOR = re.compile(r'([^:"“”«„\n]{1,100}):(?:\s|$)')
_PLACEHOLDER = re.compile(r"<[^<>\n]{1,60}>|null|This message was deleted\.?|You deleted this message\.?")
_ATTACHMENT_OR_EDIT_MARK = re.compile(
    r"^(?:IMG|VID|PTT|AUD|STK|DOC)-\d{8}-WA\d+\.\w+ \([^()\n]+\)|\u200e<[^<>\n]+>|<This message was edited>$"
)
# The words of a timestamp, in lower case and without spaces and punctuation.
_CONNECTORS = ("", "kl", "klo", "à", "às", "alas", "alle", "um", "om", "г", "гч", "ч", "น", "uhr", "at")
_MORNING_WORDS = (
    *("am", "ص", "πμ", "öö", "sa", "vorm", "morgens", "fm", "ap", "dop", "pg", "पूर्वाह्न", "inthemorning"),
    *(
        "delamañana",
        "delamadrugada",
        "damanhã",
        "damadrugada",
        "上午",
        "凌晨",
        "清晨",
        "早上",
        "午前",
        "오전",
    ),
)
_AFTERNOON_WORDS = (
    *("pm", "م", "μμ", "ös", "ch", "nachm", "mittags", "abends", "em", "ip", "odp", "ptg", "अपराह्न"),
    *("intheafternoon", "intheevening", "delatarde", "datarde", "下午", "中午", "傍晚", "午後", "오후"),
)
# These span midnight.
_NIGHT_WORDS = ("atnight", "nachts", "delanoche", "danoite", "晚上")
_WORD_PUNCTUATION = re.compile(r"[\s.,،\u200e\u200f]+")


def _is_chat(head: str) -> bool:
    lines = [line for line in head.splitlines() if line.strip()]
    timestamps = [match for line in lines if (match := _TIMESTAMP.match(line))]
    return any(map(_TIMESTAMP.match, lines[:3])) and any(
        _AUTHOR.match(match.string, match.end()) for match in timestamps
    )


def _convert_hour(timestamp: re.Match[str]) -> int:
    """Return the hour of `timestamp` on the 24-hour clock."""
    hour = int(timestamp["hour"])
    for words in (timestamp["before"], timestamp["after"]):
        word = _WORD_PUNCTUATION.sub("", words).lower()
        if word in _MORNING_WORDS:
            hour %= 12
        elif word in _AFTERNOON_WORDS or (word in _NIGHT_WORDS and 6 <= hour < 12):
            hour = hour % 12 + 12
        elif word in _NIGHT_WORDS:
            hour = 0 if hour == 12 else hour
        elif word not in _CONNECTORS:
            raise RowError(
                f"The word {format_value(words.strip())} in its time is not understood. "
                "Export the chat from a phone that uses the 24-hour clock."
            )
    return hour


def _format_time(timestamp: re.Match[str]) -> str:
    """Return `timestamp` in ASCII digits. The order of day and month is inferred from the whole file."""
    first, second, third = (int(timestamp[name]) for name in ("first", "second", "third"))
    separator = "-" if len(timestamp["first"]) == 4 else timestamp["separator"]
    date = f"{first:02}{separator}{second:02}{separator}{third:02}"
    minute, seconds = int(timestamp["minute"]), int(timestamp["seconds"] or 0)
    return f"{date} {_convert_hour(timestamp):02}:{minute:02}:{seconds:02}"


def _build_record(timestamp: re.Match[str], content: str) -> JsonObject | None:
    """Return the record of a message, or None for a system message or a placeholder for media."""
    if not (author_match := _AUTHOR.match(content)):
        return None
    text = _ATTACHMENT_OR_EDIT_MARK.sub("", content[author_match.end() :].strip()).strip()
    # iOS starts the text that it generates with this mark. Of that text, only a shared location is kept.
    is_generated = timestamp["bracket"] and text.startswith(_LEFT_TO_RIGHT_MARK) and "https://" not in text
    if not text or is_generated or _PLACEHOLDER.fullmatch(text):
        return None
    author = " ".join(_DIRECTION_MARKS.sub("", author_match[1]).removeprefix("~").split())
    text, time = text.lstrip(_LEFT_TO_RIGHT_MARK), _format_time(timestamp)
    return {
        "id": build_content_id("whatsapp", time, author, text),
        "text": text,
        "date": time,
        "author": author,
    }


def _iter_messages(source: Source, encoding: str) -> Iterator[tuple[int, re.Match[str] | None, str]]:
    """Yield (line number, timestamp, content) for each message. Text before the first has no timestamp."""
    start_line, timestamp, content = 1, None, ""
    for line_number, line in enumerate(read_lines(source, encoding), 1):
        if match := _TIMESTAMP.match(line):
            yield start_line, timestamp, content
            start_line, timestamp, content = line_number, match, line[match.end() :].rstrip()
        # A longer message is rejected anyway.
        elif len(content) <= 2 * limits.MAX_TEXT_LENGTH:
            content += f"\n{line.rstrip()}"
    yield start_line, timestamp, content


def _iter_records(source: Source, encoding: str, context: Context) -> Iterator[RecordEvent]:
    for line_number, timestamp, content in _iter_messages(source, encoding):
        try:
            if DECODE_ERROR_MARKER in content:
                raise RowError(format_encoding_error(encoding))
            if not timestamp:
                if content.strip():
                    raise RowError("It comes before the first message, and has no time.")
            elif record := _build_record(timestamp, content):
                yield line_number, record
            else:
                context.count_notice("System messages and media without text that are skipped")
        except RowError as error:
            yield InvalidRow(line_number, str(error), make_excerpt(content))


WHATSAPP = DocumentFormat("WhatsApp chat", _is_chat, _iter_records)
