"""Text normalisation, duplicate hashing and script detection."""

import hashlib
import re
import unicodedata
from collections import Counter
from functools import lru_cache

import regex

# Matches http://, https://, www. and pic.twitter.com/. The leading character class lets `re` skip ahead to a
# possible first letter.
LINK_PATTERN = re.compile(r"[hwpHWP](?i:(?<=h)ttps?://|(?<=\bw)ww\.|(?<=\bp)ic\.twitter\.com/)\S*")
RETWEET_PREFIX_PATTERN = re.compile(r"^\s*(?:rt\s+@\w+:?\s*)+", re.IGNORECASE)
_NON_LATIN_LETTER_PATTERN = regex.compile(r"[^\p{Latin}\P{L}]")
_HASHTAG_OR_MENTION_PATTERN = re.compile(r"[@#]\w+")
# The last of several capitals begins a word only if it starts an English onset and leaves initials or "I"
# before it: #COFlood and #IStand, but #COflood and #YYCflood.
_WORD_ONSETS = "[AEIOU][a-z]|[A-Z][aeiouy]|[BCFGPS]l|[BCDFGPTW]r|[CGPSTW]h|S[ckmnpqtw]|[DT]w|Kn"
_CAMEL_CASE_BOUNDARY_PATTERN = regex.compile(
    rf"(?<=[a-z])(?=[A-Z0-9])|(?<=[A-Z]{{2}}|[a-z]A|I)(?=(?:{_WORD_ONSETS})[a-z])"
)
_ACRONYM_BOUNDARY_PATTERN = re.compile(r"(?<=[A-Z]{2})(?=[a-z]{3})")

# The body of a `regex` character class for the scripts that are written without spaces between words. The
# full-text index and the feature hashes in model files depend on it, so a change must migrate both.
UNSPACED_SCRIPTS = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"

SCRIPTS = (
    "Latin", "Arabic", "Bengali", "Cyrillic", "Devanagari", "Ethiopic", "Greek", "Gujarati", "Gurmukhi",
    "Han", "Hangul", "Hebrew", "Kana", "Kannada", "Khmer", "Malayalam", "Myanmar", "Sinhala", "Tamil",
    "Telugu", "Thai",
)  # fmt: skip
OTHER_SCRIPT = "Other"
_SCRIPT_RUN_PATTERN = regex.compile(
    "|".join(
        r"(?P<Kana>[\p{Hiragana}\p{Katakana}]+)" if name == "Kana" else rf"(?P<{name}>\p{{{name}}}+)"
        for name in SCRIPTS
    )
    + rf"|(?P<{OTHER_SCRIPT}>\p{{L}})"
)


def extract_body(text: str) -> str:
    """Return `text` without links and retweet prefix, with whitespace collapsed."""
    return " ".join(LINK_PATTERN.sub(" ", RETWEET_PREFIX_PATTERN.sub("", text)).split())


@lru_cache(maxsize=10_000)
def split_hashtag(hashtag: str) -> str:
    """Return `hashtag` with a space at each camel-case word boundary."""
    return _ACRONYM_BOUNDARY_PATTERN.sub(" ", _CAMEL_CASE_BOUNDARY_PATTERN.sub(" ", hashtag))


def compute_text_hash(text: str) -> int:
    """Return a signed 64-bit hash of `text` that ignores case, spacing, links and a retweet prefix."""
    # A link-only tweet is hashed with its link; otherwise all such tweets would be duplicates.
    normalized_text = unicodedata.normalize("NFKC", extract_body(text) or text.strip()).casefold()
    digest = hashlib.blake2b(normalized_text.encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)


def detect_script(text: str) -> str:
    """Return the script of most letters in `text`: one of `SCRIPTS`, or `OTHER_SCRIPT`.

    Hashtags, handles and links are ignored, because they are often Latin in any language.
    """
    if text.isascii() or not _NON_LATIN_LETTER_PATTERN.search(text):
        return "Latin"
    letter_counts: Counter[str] = Counter()
    for match in _SCRIPT_RUN_PATTERN.finditer(_HASHTAG_OR_MENTION_PATTERN.sub(" ", extract_body(text))):
        letter_counts[str(match.lastgroup)] += len(match.group())
    if letter_counts["Kana"]:  # Japanese mixes kana with Han characters.
        letter_counts["Kana"] += letter_counts.pop("Han", 0)
    return max(+letter_counts, key=letter_counts.__getitem__, default="Latin")
