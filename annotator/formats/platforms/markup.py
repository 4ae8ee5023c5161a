"""Convert the HTML of a post to plain text, and identify XML documents."""

import re
from html.parser import HTMLParser
from typing import Any

from annotator.formats import limits
from annotator.formats.rows import RowError

_BLOCK_TAGS = frozenset({"p", "div", "blockquote", "pre", "table", "h1", "h2", "h3", "h4", "h5", "h6"})
_HIDDEN_TAGS = ("script", "style")
_ROOT_TAG = re.compile(
    r"(?:\s+|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^>\[]*(?:\[.*?\]\s*)?>)*+<(?:[\w.-]+:)?([^\W\d][\w.-]*)[\s/>]",
    re.DOTALL | re.IGNORECASE,
)
_REPEATED_BLANK_LINES = re.compile(r"\n\s*\n\s*\n")


class _HTMLTextExtractor(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self.is_hidden = False

    def handle_starttag(self, tag: str, attrs: Any) -> None:
        self.is_hidden = tag in _HIDDEN_TAGS
        if tag in ("br", "li", "tr"):
            self.parts.append("\n")
        elif tag in ("td", "th"):
            self.parts.append(" ")
        elif tag in _BLOCK_TAGS:
            self.parts.append("\n\n")

    def handle_endtag(self, tag: str) -> None:
        self.is_hidden = False
        if tag in _BLOCK_TAGS:
            self.parts.append("\n\n")

    def handle_data(self, data: str) -> None:
        if not self.is_hidden:
            self.parts.append(data)


def convert_html_to_text(html: str) -> str:
    """Return the visible text of `html`, with a blank line between blocks."""
    if len(html) > 10 * limits.MAX_TEXT_LENGTH:
        raise RowError(f"The text is over {limits.MAX_TEXT_LENGTH:,} characters.")
    parser = _HTMLTextExtractor()
    parser.feed(html)
    parser.close()
    return _REPEATED_BLANK_LINES.sub("\n\n", "".join(parser.parts)).strip()


def get_root_tag(head: str) -> str:
    """Return the lower-case local name of the XML or HTML element that `head` starts with, or ""."""
    match = _ROOT_TAG.match(head)
    return match[1].lower() if match else ""
