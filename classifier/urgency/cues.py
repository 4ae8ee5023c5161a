"""The lexical features of the urgency model: a text's words, and the categories of its cue words."""

import tomllib
import unicodedata
from functools import cache, lru_cache
from importlib.resources import files
from itertools import pairwise
from typing import NamedTuple

import regex

from classifier.text import UNSPACED_SCRIPTS, extract_body, split_hashtag

# A category's feature starts with this prefix, which no word does.
CUE_PREFIX = ":"
_WORD_PATTERN = regex.compile(r"[\p{L}\p{M}]+")
_HASHTAG_OR_HANDLE_PATTERN = regex.compile(r"[#@]\w+")
_ACCENT_PATTERN = regex.compile(r"[\u0300-\u036f]+")
_UNSPACED_PATTERN = regex.compile(f"[{UNSPACED_SCRIPTS}]")
# The article and the conjunctions that Arabic attaches to a word.
_ARABIC_CLITIC_PATTERN = regex.compile("^[وف]?(?:ال|بال|لل)")


class _Lexicon(NamedTuple):
    """Features by cue. `words` also has the pairs of words, and `substrings` the cues of unspaced scripts."""

    words: dict[str, str]
    prefixes: dict[str, str]
    substrings: dict[str, str]
    # The first words of the pairs.
    pair_starts: frozenset[str]


def _normalize_text(text: str) -> str:
    return (
        text.lower()
        if text.isascii()
        else _ACCENT_PATTERN.sub("", unicodedata.normalize("NFKD", text).casefold())
    )


@cache
def _load_lexicon() -> _Lexicon:
    words: dict[str, str] = {}
    prefixes: dict[str, str] = {}
    substrings: dict[str, str] = {}
    for category, cues in tomllib.loads(files(__package__).joinpath("cues.toml").read_text("utf-8")).items():
        for cue in _normalize_text(cues).split():
            table = substrings if _UNSPACED_PATTERN.match(cue) else prefixes if cue.endswith("*") else words
            table[cue.removesuffix("*")] = CUE_PREFIX + category
    pair_starts = frozenset(cue.partition("_")[0] for cue in (*words, *prefixes) if "_" in cue)
    return _Lexicon(words, prefixes, substrings, pair_starts)


@lru_cache(maxsize=100_000)
def _find_cues(word: str) -> tuple[str, ...]:
    """Return the features of the cues in `word`. An exact cue takes precedence over a prefix."""
    lexicon = _load_lexicon()
    if _UNSPACED_PATTERN.search(word):
        return tuple(feature for cue, feature in lexicon.substrings.items() if cue in word)
    word = _ARABIC_CLITIC_PATTERN.sub("", word) if word not in lexicon.words else word
    if word in lexicon.words:
        return (lexicon.words[word],)
    # A prefix of a pair must reach into its second word.
    prefixes = (word[:length] for length in range(min(len(word), 24), word.find("_") + 1, -1))
    return next(((lexicon.prefixes[prefix],) for prefix in prefixes if prefix in lexicon.prefixes), ())


def _expand_tag(match: regex.Match[str]) -> str:
    return split_hashtag(match[0][1:]) if match[0][0] == "#" else ""


def extract_features(text: str) -> set[str]:
    """Return the normalized words of `text`, without handles and links, and the features of its cues."""
    body = _HASHTAG_OR_HANDLE_PATTERN.sub(_expand_tag, extract_body(text))
    words, pair_starts = _WORD_PATTERN.findall(_normalize_text(body)), _load_lexicon().pair_starts
    pairs = [f"{first}_{second}" for first, second in pairwise(words) if first in pair_starts]
    return set(words).union(*map(_find_cues, words + pairs))
