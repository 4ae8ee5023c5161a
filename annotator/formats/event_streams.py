"""Parse server-sent events, and streams that mix them with JSON Lines."""

import re
from collections.abc import Iterable, Iterator

from annotator.formats import limits
from annotator.formats.jsonfiles import NumberedValue, parse_json_line
from annotator.formats.platforms.mastodon import EVENT_NAMES
from annotator.formats.rows import FormatError, InvalidRow

_FIELD_PREFIXES = ("data:", "event:", "id:", "retry:", ":")
_JSON_DATA_LINE = re.compile(r"(?<![^\r\n])(?:data:\s?[{\[]|event:\s?[\w.]+\s+data:)")


def is_event_stream(head: str) -> bool:
    """Return whether `head`, the start of a file, is a capture of server-sent events."""
    # `curl -i` writes the response's headers first.
    return head.lstrip().startswith((*_FIELD_PREFIXES, "HTTP/")) and bool(_JSON_DATA_LINE.search(head))


class _Event:
    """The fields of one event, received so far."""

    def __init__(self) -> None:
        self.name, self.line, self.length = "", 0, 0
        self.data_lines: list[str] = []

    def append_data(self, line_number: int, data: str) -> None:
        self.line = self.line or line_number
        self.length += len(data) + 1
        if self.length > limits.MAX_RECORD_LENGTH:
            raise FormatError(
                f"The event on line {self.line} is larger than {limits.MAX_RECORD_LENGTH // limits.MB} MB."
            )
        self.data_lines.append(data)

    def parse_data(self, encoding: str) -> NumberedValue | InvalidRow | None:
        """Return the event's JSON value, or None if it has none, like a heartbeat."""
        data = "\n".join(self.data_lines).strip()
        if not data.startswith(("{", "[")):
            if self.name == "error":
                return self.line, {"error": data or "no cause is given"}
            return (self.line, {"event": self.name, "payload": data}) if self.name == "delete" else None
        item = parse_json_line(self.line, data, encoding)
        if not isinstance(item, tuple):
            return item
        if self.name == "error":
            return self.line, {"error": item[1] or "no cause is given"}
        # This is the form in which Mastodon sends the same event over a WebSocket.
        return (self.line, {"event": self.name, "payload": item[1]}) if self.name in EVENT_NAMES else item


def parse_event_stream(lines: Iterable[str], encoding: str = "utf-8") -> Iterator[NumberedValue | InvalidRow]:
    """Yield the JSON value of each event or plain line in `lines`, as soon as it is complete."""
    event = _Event()
    for line_number, line in enumerate(lines, 1):
        line = line.lstrip("\ufeff")
        if line.startswith("data:"):
            event.append_data(line_number, line[5:].rstrip("\r\n"))
            # A single line of valid JSON cannot continue, so it does not wait for the blank line.
            if len(event.data_lines) == 1 and isinstance(item := event.parse_data(encoding), tuple):
                yield item
                event = _Event()
        elif not line.startswith((":", "id:", "retry:")):
            if event.data_lines and (item := event.parse_data(encoding)):
                yield item
            if event.name or event.data_lines:
                event = _Event()
            if line.startswith("event:"):
                event.name = line[6:].strip()
            elif item := parse_json_line(line_number, line, encoding):
                yield item
    if event.data_lines and (item := event.parse_data(encoding)):
        yield item
