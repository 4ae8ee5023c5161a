"""Received messages in the Android backups of SMS Backup & Restore (XML) and SMS Import / Export (JSON)."""

import re
from collections.abc import Iterator
from typing import Any
from xml.sax import ContentHandler, SAXParseException

from defusedxml import DefusedXmlException
from defusedxml.sax import make_parser

from annotator.formats.cells import sanitize_text, to_text
from annotator.formats.platforms.base import (
    Context,
    DocumentFormat,
    JsonObject,
    Platform,
    RecordEvent,
    build_content_id,
    get_object,
    get_objects,
    get_string,
    join_paragraphs,
)
from annotator.formats.platforms.markup import get_root_tag
from annotator.formats.rows import FormatError
from annotator.formats.sources import DECODE_ERROR_MARKER, Source, format_encoding_error, read_lines

# Android's code for the inbox, in the `type` of an SMS and the `msg_box` of an MMS.
_INBOX = "1"
# The app writes emoji as pairs of surrogates, and keeps control characters. XML forbids both.
_CHARACTER_REFERENCES = re.compile(r"(?:&#\d{1,5};)+")
_FORBIDDEN_CHARACTERS = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def _parse_message(message: JsonObject, context: Context) -> Iterator[JsonObject]:
    if to_text(message.get("msg_box") or message.get("type")) != _INBOX:
        context.count_notice("Sent messages and drafts that are skipped")
        return
    text_parts = (part for part in get_objects(message, "__parts") if part.get("ct") == "text/plain")
    text = get_string(message, "body") or join_paragraphs(get_string(part, "text") for part in text_parts)
    if not text.strip():
        context.count_notice("Messages without text that are skipped")
        return
    sender = get_object(message, "__sender_address").get("address") or message.get("address")
    contact_name = message.get("contact_name") or message.get("__display_name")
    yield {
        "id": build_content_id("sms", sender, message.get("date"), text),
        "text": text,
        "created_at": message.get("date"),
        "author": sender,
        "contact_name": None if contact_name in ("(Unknown)", "null") else contact_name,
    }


class _BackupHandler(ContentHandler):
    """Collects each `sms` and `mms` element, with its line number, in the schema of the JSON backups."""

    def __init__(self) -> None:
        super().__init__()
        self.line = 0
        self.current: tuple[int, JsonObject] = (0, {"__parts": []})
        self.completed: list[tuple[int, JsonObject]] = []

    def startElement(self, name: str, attrs: Any) -> None:
        message = self.current[1]
        if name in ("sms", "mms"):
            self.current = (self.line, {**attrs, "__parts": []})
        elif name == "part":
            message["__parts"].append({"ct": attrs.get("ct"), "text": attrs.get("text")})
        # 137 is the MMS header code for "from".
        elif name == "addr" and attrs.get("type") == "137":
            message["__sender_address"] = dict(attrs)

    def endElement(self, name: str) -> None:
        if name in ("sms", "mms"):
            self.completed.append(self.current)


def _repair_references(match: re.Match[str]) -> str:
    code_units = "".join(chr(int(number)) for number in re.findall(r"\d+", match[0]))
    text = code_units.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
    return "".join(f"&#{ord(character)};" for character in _FORBIDDEN_CHARACTERS.sub("", text))


def _iter_backup_records(source: Source, encoding: str, context: Context) -> Iterator[RecordEvent]:
    parser, handler = make_parser(), _BackupHandler()
    parser.setContentHandler(handler)

    def drain_records() -> Iterator[RecordEvent]:
        for line_number, message in handler.completed:
            yield from ((line_number, record) for record in _parse_message(message, context))
        handler.completed.clear()

    has_content = False
    try:
        for line_number, line in enumerate(read_lines(source, encoding), 1):
            if DECODE_ERROR_MARKER in line:
                raise FormatError(f"Line {line_number}: {format_encoding_error(encoding)}", "encoding")
            handler.line = line_number
            # XML allows nothing before its declaration.
            content = sanitize_text(line if has_content else line.lstrip())
            has_content = has_content or bool(content)
            parser.feed(_CHARACTER_REFERENCES.sub(_repair_references, content))
            yield from drain_records()
        parser.close()
    except SAXParseException as error:
        raise FormatError(f"Line {handler.line} is not valid XML: {error.getMessage()}.") from error
    except DefusedXmlException as error:
        raise FormatError("The file declares XML entities, which are not read.") from error
    yield from drain_records()


def _is_json_message(item: JsonObject) -> bool:
    return "date" in item and (item.keys() >= {"address", "body", "type"} or "msg_box" in item)


SMS_BACKUP = DocumentFormat(
    "SMS backup", lambda head: get_root_tag(head) in ("smses", "allsms"), _iter_backup_records
)
SMS_JSON = Platform("SMS backup", ("thread_id",), _is_json_message, _parse_message)
