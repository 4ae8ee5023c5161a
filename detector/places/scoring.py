"""Scores of a name as a mention of a place: a sum of log10 odds, accepted from `MIN_SCORE`.

The weights were chosen on the development events of `benchmarks/places.py`.
"""

import math
from collections.abc import Sequence

from detector.places import index, lexicon
from detector.places.index import NameType
from detector.places.tokens import Token
from detector.places.types import Context, Place, compute_distance_km

MIN_SCORE = 2.0
COUNTRY_PROMINENCE = 8.5
UNKNOWN_POPULATION = 3_000
# The Zipf frequency that is assumed for a rare word. A phrase is rarer than its rarest word.
MIN_FREQUENCY, PHRASE_DISCOUNT = 2.7, 1.5
# From this frequency, a word is common unless the place is prominent.
COMMON_FREQUENCY = 4.6
# A more frequent postal abbreviation, such as "IN" or "OR", needs a town before it.
MAX_ABBREVIATION_FREQUENCY = 5.0
MAJOR_POPULATION, MAJOR_BONUS = 500_000, 0.8
ALTERNATE_NAME_PENALTY, SHORT_NAME_PENALTY = 0.8, 1.0
AREA_BONUS, VICINITY_BONUS = 2.2, 0.4
# Beyond the area's vicinity, a smaller place needs a neighbour in the tweet.
MIN_FAR_POPULATION = 250_000
# A place in the area with this score takes its name from all other places below country level.
MIN_LOCAL_SCORE = 1.7
LOCATIVE_BONUS, DIRECTIONAL_BONUS = 1.0, 0.3
LOWER_CASE_PENALTY, COMPOUND_PENALTY, NON_PLACE_PENALTY = 1.3, 1.0, 4.0
# For "Lalitpur, India", and for a containing or nearby place elsewhere in the tweet.
QUALIFIER_BONUS, NEIGHBOUR_BONUS = 3.5, 0.6
MAX_NEIGHBOUR_DISTANCE_KM = 100


def get_name_frequency(key: str) -> float:
    """Return the estimated Zipf frequency of the normalized name `key` in general text."""
    frequency = min(map(index.get_word_frequency, key.split()))
    return max(MIN_FREQUENCY, frequency - PHRASE_DISCOUNT * (" " in key))


def score_name(key: str, place: Place, name_type: NameType, context: Context) -> float:
    """Return the part of the score that is the same in every tweet: prominence against word frequency."""
    frequency = get_name_frequency(key)
    if place.kind == "country":
        score = COUNTRY_PROMINENCE - frequency
    else:
        score = math.log10(place.population or UNKNOWN_POPULATION) - frequency
        if place.population >= MAJOR_POPULATION and name_type is NameType.PRIMARY:
            score += MAJOR_BONUS
        else:
            score -= max(0, frequency - COMMON_FREQUENCY)
    if name_type is NameType.ALTERNATE:
        # A Latin alternate name that is also a known word is rarely meant as the place.
        score -= ALTERNATE_NAME_PENALTY + 2 * (frequency - MIN_FREQUENCY) * key.isascii()
    if len(key) <= 3 and key.isascii() and name_type is not NameType.ABBREVIATION:
        score -= SHORT_NAME_PENALTY * (4 - len(key))
    usage_score = context.usage_scores.get(key, 0)
    if context.is_in_area(place):
        return score + AREA_BONUS + usage_score
    if context.is_near_area(place):
        return score + VICINITY_BONUS + usage_score
    # With an area, a name that is often used as a place is more probably a local one that the index lacks.
    return score + (min(usage_score, 0) if context.area else usage_score)


def needs_neighbour(place: Place, context: Context) -> bool:
    """Return whether `place` is too small and too far from the area to be accepted on its name alone."""
    if not context.area or place.kind == "country" or place.population >= MIN_FAR_POPULATION:
        return False
    return not context.is_near_area(place)


def has_locative_cue(tokens: Sequence[Token], start: int, stop: int) -> bool:
    """Return whether `tokens[start:stop]` has a context such as "in X" or "X district"."""
    previous_key, next_key = _get_adjacent_keys(tokens, start, stop)
    return (
        previous_key in lexicon.LOCATIVE_PREPOSITIONS
        or previous_key in lexicon.COMPASS_WORDS
        or next_key in lexicon.PLACE_TYPE_WORDS
        or next_key in lexicon.LOCATIVE_POSTPOSITIONS
    )


def has_non_place_cue(tokens: Sequence[Token], start: int) -> bool:
    """Return whether the name at `start` follows a word such as "Hurricane" or "President"."""
    previous_key, _ = _get_adjacent_keys(tokens, start, start + 1)
    if tokens[start].has_prefix or tokens[start].text[:1].islower():
        return False
    return previous_key in lexicon.STORM_WORDS or previous_key in lexicon.PERSONAL_TITLES


def _get_adjacent_keys(tokens: Sequence[Token], start: int, stop: int) -> tuple[str, str]:
    return (
        tokens[start - 1].key if start and tokens[start - 1].joins_next else "",
        tokens[stop].key if stop < len(tokens) and tokens[stop - 1].joins_next else "",
    )


def score_usage(tokens: Sequence[Token], start: int, stop: int) -> float:
    """Return the part of the score that comes from the case and adjacent words of `tokens[start:stop]`."""
    previous_key, _ = _get_adjacent_keys(tokens, start, stop)
    score = 0.0
    if has_locative_cue(tokens, start, stop):
        score += LOCATIVE_BONUS
    elif previous_key in lexicon.DIRECTIONAL_PREPOSITIONS:
        score += DIRECTIONAL_BONUS
    if has_non_place_cue(tokens, start):
        score -= NON_PLACE_PENALTY
    first_token, last_token = tokens[start], tokens[stop - 1]
    if first_token.text[0].islower() or last_token.text[0].islower():
        score -= LOWER_CASE_PENALTY * (0.5 if first_token.is_hashtag else 1)
    elif is_in_compound(tokens, start, stop):
        score -= COMPOUND_PENALTY
    return score


def is_in_compound(tokens: Sequence[Token], start: int, stop: int) -> bool:
    """Return whether `tokens[start:stop]` adjoins a capitalized word, as in a person's name."""
    previous_key, next_key = _get_adjacent_keys(tokens, start, stop)
    if next_key in lexicon.PLACE_TYPE_WORDS or previous_key in lexicon.COMPASS_WORDS:
        return False
    if next_key and not tokens[stop].has_prefix and tokens[stop].text.istitle():
        return True
    is_first_word = start < 2 or not tokens[start - 2].joins_next
    return (
        bool(previous_key)
        and not (is_first_word or tokens[start].has_prefix)
        and tokens[start - 1].text.istitle()
    )


def score_neighbour(place: Place, neighbour: Place, is_qualifier: bool) -> float:
    """Return the support for `place` from another place in its tweet, which may directly follow it."""
    if place.kind == "country" or place == neighbour:
        return 0
    if neighbour.kind in ("country", "province"):
        return (QUALIFIER_BONUS if is_qualifier else NEIGHBOUR_BONUS) * neighbour.contains(place)
    return NEIGHBOUR_BONUS * (compute_distance_km(place.point, neighbour.point) <= MAX_NEIGHBOUR_DISTANCE_KM)
