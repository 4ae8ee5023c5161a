"""The features by which tweets are grouped into stories: terms, figures, negation and possible names."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

from classifier.text import extract_body
from detector.lexicon import STOP_WORDS
from detector.terms import HANDLE_PATTERN, split_words, stem_word

# The rest of a longer text is ignored, which bounds the work per tweet.
MAX_TEXT_LENGTH = 1000
# Words of this length are compared without their vowels, which vary in transliteration.
MIN_SKELETON_LENGTH = 7

_TRUNCATED_WORD_PATTERN = re.compile(r"(?<!\S)[^\s\d]*(?:…|\.\.\.)$")
_HTML_ENTITY_PATTERN = re.compile(r"&#?\w+;")
_THOUSANDS_SEPARATOR_PATTERN = re.compile(r"(?<=\d)[,.](?=(?:\d\d,)*\d{3}(?!\d))")
_FIGURE_PATTERN = re.compile(r"(\d{1,15}(?:\.\d{1,3})?)(?: ?(k|thousand|lakhs?|lacs?|million)\b)?")
_MULTIPLIERS = {"k": 1e3, "tho": 1e3, "lak": 1e5, "lac": 1e5, "mil": 1e6}
_NUMBER_WORDS = "one two three four five six seven eight nine ten eleven twelve"
_FIGURES_BY_WORD = {word: str(value) for value, word in enumerate(_NUMBER_WORDS.split(), 1)}
# "t" is the end of "isn't". Hindi and Nepali negate the preceding word.
_NEGATIONS = frozenset(["no", "not", "never", "cannot", "t", "não", "pas", "nicht", "tidak", "не", "لا"])
_TRAILING_NEGATIONS = frozenset(["नहीं", "छैन", "değil"])
_DIRECTIONAL_PREPOSITIONS = frozenset(["to", "from"])
_LOCATIVE_PREPOSITIONS = frozenset(["in", "at", "near", "en", "em", "à", "di"])
_INFLECTION_PATTERN = re.compile(r"(?<=\w{4})(?:ing|ed)$")
_VOWEL_OR_DOUBLED_LETTER_PATTERN = re.compile(r"(?<=.)[aeiouwh]|(.)(?=\1)")


@dataclass(frozen=True, slots=True)
class StoryFeatures:
    # Word stems and figures.
    terms: frozenset[str]
    figures: frozenset[str]
    # The spelling keys of all words, in order and including stop words.
    words: tuple[str, ...]
    # The keys of the content words that are written like names: not in lower case, or after "to" or "from".
    marked_words: frozenset[str]
    # The keys of the content words after a word such as "in".
    locative_words: frozenset[str]
    negated_terms: frozenset[str]
    # Seconds since the Unix epoch.
    timestamp: float

    @property
    def distinctive_figures(self) -> set[str]:
        """The figures that two reports rarely share by chance: those from 100, except years."""
        return {f for f in self.figures if (value := float(f)) >= 100 and not 1990 < value < 2100}


def extract_features(text: str, timestamp: float) -> StoryFeatures:
    """Return the features of `text`, ignoring links, handles and a truncated last word."""
    body = extract_body(unicodedata.normalize("NFC", text[:MAX_TEXT_LENGTH]))
    for pattern in (_TRUNCATED_WORD_PATTERN, HANDLE_PATTERN, _HTML_ENTITY_PATTERN):
        body = pattern.sub(" ", body)
    body = _THOUSANDS_SEPARATOR_PATTERN.sub("", body)
    figures = {
        f"{float(digits) * _MULTIPLIERS.get(unit[:3], 1):.15g}"
        for digits, unit in _FIGURE_PATTERN.findall(body.lower())
    }
    terms, words, marked_words, locative_words, negated_terms = set(), [], set(), set(), set()
    previous_word, previous_term, is_negated = "", "", False
    for word in split_words(body):
        key, term = _normalize_word(lowercase_word := word.lower())
        words.append(key)
        if lowercase_word in _FIGURES_BY_WORD:
            figures.add(_FIGURES_BY_WORD[lowercase_word])
        elif lowercase_word in _NEGATIONS:
            is_negated = True
        elif lowercase_word in _TRAILING_NEGATIONS:
            negated_terms.add(previous_term)
        elif term:
            terms.add(term)
            if is_negated:
                negated_terms.add(term)
            if not word.islower() or previous_word in _DIRECTIONAL_PREPOSITIONS:
                marked_words.add(key)
            if previous_word in _LOCATIVE_PREPOSITIONS:
                locative_words.add(key)
            previous_term, is_negated = term, False
        previous_word = lowercase_word
    return StoryFeatures(
        frozenset(terms | figures),
        frozenset(figures),
        tuple(words),
        frozenset(marked_words),
        frozenset(locative_words),
        frozenset(negated_terms),
        timestamp,
    )


@lru_cache(maxsize=50_000)
def _normalize_word(word: str) -> tuple[str, str]:
    """Return the spelling key and the stem of the lower-case `word`. A stop word or a number has no stem."""
    if word in STOP_WORDS or word[0].isdigit() or (len(word) == 1 and word.isascii()):
        return word, ""
    key = _VOWEL_OR_DOUBLED_LETTER_PATTERN.sub("", word) if len(word) >= MIN_SKELETON_LENGTH else word
    return key, stem_word(_INFLECTION_PATTERN.sub("", word))
