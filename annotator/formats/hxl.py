"""Recognize the hashtag row of the Humanitarian Exchange Language (HXL) 1.1, and match its tag patterns."""

import re
from collections.abc import Sequence

_TAG = re.compile(r"\s*(#[a-z]\w*)(?:\s*\+[a-z]\w*)*\s*", re.IGNORECASE | re.ASCII)
# The core hashtags. A row of tweets may consist of hashtags too, so a tag row needs one of these.
_CORE_TAG = re.compile(
    "#(access|activity|adm[1-5]?|affected|beneficiary|capacity|cause|channel|contact|country|crisis|currency|"
    "date|delivery|description|event|frequency|geo|group|impact|indicator|inneed|item|loc|meta|modality|need|"
    "operations|org|output|population|reached|region|respondee|sector|service|severity|status|subsector|"
    "targeted|value)",
    re.IGNORECASE,
)


def is_tag_row(cells: Sequence[str]) -> bool:
    """Return whether most non-empty cells are hashtags with optional attributes, as in `#adm1+name`."""
    matches = [_TAG.fullmatch(cell) for cell in cells if cell.strip()]
    hashtags = [match[1] for match in matches if match]
    if 2 * len(hashtags) <= len(matches) or not any(map(_CORE_TAG.fullmatch, hashtags)):
        return False
    return len(hashtags) > 1 or hashtags == ["#description"] or "+" in "".join(cells)


def matches_pattern(tag: str, pattern: str) -> bool:
    """Return whether `tag` matches `pattern`, such as `#adm+code-parent`: `+` requires and `-` excludes."""
    tag_parts = re.findall(r"[#+]\w+", tag.lower())
    return pattern[1:2].isalpha() and all(
        f"+{part[1:]}" not in tag_parts if part[0] == "-" else part in tag_parts
        for part in re.findall(r"[#+-]\w+", pattern)
    )
