"""Abstractions: projections of a tweet onto one kind of term (Godbole, Ramakrishnan and Sarawagi, §2)."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property

import regex

from classifier.text import LINK_PATTERN, extract_body
from detector import entities
from detector.lexicon import STOP_WORDS
from detector.parameters import MAX_PROPER_NAME_WORDS
from detector.places import Gazetteer, Place
from detector.terms import HANDLE_PATTERN, HASHTAG_PATTERN, extract_content_words
from detector.types import DetectionError

ALL_WORDS = "all"
PLACES = "places"
_WORD_LIST_PREFIX = "list:"
_BUILT_IN_TITLES = {
    ALL_WORDS: "All words",
    PLACES: "Places",
    "names": "Proper names",
    "hashtags": "Hashtags",
    "mentions": "Mentions",
    "quantities": "Quantities",
}

_CAPITALISED_SEQUENCE = regex.compile(r"(?<![\w@#])\p{Lu}[\w&-]+(?: \p{Lu}[\w&-]+)*")
_SENTENCE_START = re.compile(r"(?:^|[.!?:]\s)$")
_NUMBER_PATTERN = r"\d[\d,.]*+(?: ?(?:k|thousand|lakhs?|million|crores?|billion)\b)?+\+?"
_QUANTITY = regex.compile(rf"(?<![\w@#])(?:([$€£₹¥]) ?\d|{_NUMBER_PATTERN} ?(%|[\p{{L}}\p{{M}}]+))")
# A single letter is ambiguous (3m is metres, minutes or millions). The rest are ordinals and times of day.
_NON_UNIT_SUFFIX = re.compile("[a-z]|st|nd|rd|th|am|pm")


def get_abstraction_titles(word_lists: Iterable[str] = ()) -> dict[str, str]:
    """Return the title of each available abstraction, by key."""
    spacy_titles = entities.TITLES if entities.is_spacy_available() else {}
    return _BUILT_IN_TITLES | {_WORD_LIST_PREFIX + name: name for name in word_lists} | spacy_titles


def resolve_abstraction_key(name: str, word_lists: Iterable[str]) -> str:
    """Return the key for `name`, which is a key or a title in any case, or raise `DetectionError`."""
    titles = get_abstraction_titles(word_lists)
    keys_by_name = {
        alias.casefold(): key for key, title in reversed(titles.items()) for alias in (title, key)
    }
    if key := name if name in titles else keys_by_name.get(name.casefold()):
        return key
    if name.casefold() in entities.TITLES:
        raise DetectionError(f"The abstraction {name} needs the extra `entities` and a spaCy model.")
    raise DetectionError(f"There is no abstraction {name}. Choose from: {', '.join(titles)}.")


class TermExtractor:
    """Extracts the terms of tweets under any of a project's abstractions."""

    def __init__(self, word_lists: Mapping[str, Sequence[str]], places: Sequence[str]) -> None:
        self.titles = get_abstraction_titles(word_lists)
        self._custom_gazetteer = Gazetteer(map(Place, places))
        self._word_list_gazetteers = {
            _WORD_LIST_PREFIX + name: Gazetteer(map(Place, words)) for name, words in word_lists.items()
        }

    def extract_terms(self, abstraction: str, texts: Sequence[str]) -> list[list[str]]:
        """Return the terms of each text under `abstraction`, in lower case and unstemmed."""
        if abstraction in entities.TITLES:
            return [terms_by_abstraction[abstraction] for terms_by_abstraction in entities.tag_texts(texts)]
        if abstraction in self._word_list_gazetteers:
            return [_extract_mentions(self._word_list_gazetteers[abstraction], text) for text in texts]
        return list(map(self._extractors[abstraction], texts))

    @cached_property
    def _extractors(self) -> dict[str, Callable[[str], list[str]]]:
        return {
            ALL_WORDS: lambda text: list(extract_content_words(text)),
            PLACES: lambda text: (
                _extract_mentions(self._custom_gazetteer, text) + _extract_mentions(Gazetteer.world(), text)
            ),
            "names": _extract_proper_names,
            "hashtags": lambda text: HASHTAG_PATTERN.findall(extract_body(text).replace("&#", " ").lower()),
            "mentions": lambda text: HANDLE_PATTERN.findall(
                re.sub(r"\w@", " ", LINK_PATTERN.sub(" ", text)).lower()
            ),
            "quantities": _extract_quantity_units,
        }


def _extract_mentions(gazetteer: Gazetteer, text: str) -> list[str]:
    return [mention.lower() for _, mention in gazetteer.find_mentions(text)]


def _extract_proper_names(text: str) -> list[str]:
    """Return the runs of capitalised words, except headlines and single sentence-initial words."""
    text = extract_body(text)
    names = []
    for match in _CAPITALISED_SEQUENCE.finditer(text):
        words = match.group().lower().split()
        starts_sentence = _SENTENCE_START.search(text, max(0, match.start() - 2), match.start())
        if starts_sentence and len(words) == 1 and not match.group().isupper():
            continue
        while words and words[0] in STOP_WORDS:
            del words[0]
        if 0 < len(words) <= MAX_PROPER_NAME_WORDS:
            names.append(" ".join(words))
    return names


def _extract_quantity_units(text: str) -> list[str]:
    """Return the unit of each quantity: "40 tents" and "900 tents" both give "tents"."""
    units = (currency or unit for currency, unit in _QUANTITY.findall(extract_body(text).lower()))
    return [unit for unit in units if unit not in STOP_WORDS and not _NON_UNIT_SUFFIX.fullmatch(unit)]
