"""Tokenization and normalization of tweets and place names."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import regex

from classifier.text import LINK_PATTERN, UNSPACED_SCRIPTS, split_hashtag

# An unspaced script gives one token per character.
WORD_PATTERN = regex.compile(
    rf"[{UNSPACED_SCRIPTS}]|[[\p{{L}}\p{{M}}\p{{N}}]--[{UNSPACED_SCRIPTS}\ufe0f]]+", regex.V1
)
_HANDLE_OR_ENTITY = re.compile(r"@\w+|&#?\w+;")
_ASCII_WORD = re.compile("[a-z0-9]+")
_LATIN_ACCENT = re.compile("[\u0300-\u036f]")
_STROKED_LETTERS = str.maketrans("ıøłđħ", "ioldh", "ʻʼ")
_ABBREVIATIONS = {"st": "saint", "mt": "mount", "ft": "fort"}
_JOINING_SEPARATORS = frozenset(("", " ", "-", "_", "'", "’"))


class Token(NamedTuple):
    text: str
    key: str
    # The characters up to the next token of its whitespace-delimited chunk, or to the next chunk.
    separator: str
    # Whether a name can continue with the next token.
    joins_next: bool
    is_hashtag: bool
    # Whether punctuation, such as "#" or a quotation mark, directly precedes it.
    has_prefix: bool


def normalize_name(name: str) -> str:
    """Return the lookup key of `name`: its words, without case, punctuation or Latin and Greek accents."""
    name = name.casefold()
    if not name.isascii():
        name = _LATIN_ACCENT.sub("", unicodedata.normalize("NFD", name)).translate(_STROKED_LETTERS)
    words = (_ASCII_WORD if name.isascii() else WORD_PATTERN).findall(name)
    return " ".join([_ABBREVIATIONS.get(word, word) for word in words])


def tokenize_text(text: str) -> list[Token]:
    """Return the words of `text`, without links and handles. Hashtags are split at capitals."""
    return list(chain.from_iterable(map(_tokenize_chunk, text.split())))


def join_tokens(tokens: Sequence[Token]) -> str:
    """Return the text that `tokens` span, as the tweet spells it."""
    return "".join(token.text + token.separator for token in tokens[:-1]) + tokens[-1].text


@lru_cache(maxsize=100_000)
def _tokenize_chunk(chunk: str) -> tuple[Token, ...]:
    if chunk.isascii() and chunk.isalnum():
        return (Token(chunk, normalize_name(chunk), " ", True, False, False),)
    chunk = _HANDLE_OR_ENTITY.sub("|", LINK_PATTERN.sub("|", chunk))
    matches, tokens = list(WORD_PATTERN.finditer(chunk)), []
    for index, match in enumerate(matches):
        is_last = index + 1 == len(matches)
        separator = chunk[match.end() :] + " " if is_last else chunk[match.end() : matches[index + 1].start()]
        is_hashtag = "#" in chunk[: match.start()]
        words = split_hashtag(match[0]).split() if is_hashtag else [match[0]]
        for word_index, word in enumerate(words):
            word_separator = separator if word_index + 1 == len(words) else ""
            is_abbreviation = len(word) <= 2 and word_separator in (".", ". ")
            joins_next = is_abbreviation or word_separator in _JOINING_SEPARATORS
            has_prefix = index == word_index == 0 and match.start() > 0
            tokens.append(
                Token(word, normalize_name(word), word_separator, joins_next, is_hashtag, has_prefix)
            )
    # A chunk without words, such as a dash or a link, still separates its neighbours.
    return tuple(tokens) or (Token("", "", chunk + " ", False, False, False),)
