"""Find place names in a text by longest match, and resolve each to a place."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from detector.places import index, lexicon, scoring
from detector.places.index import NameType
from detector.places.tokens import Token, join_tokens, normalize_name, tokenize_text
from detector.places.types import Context, Place, compute_distance_km

MIN_CONCATENATED_NAME_LENGTH = 8
# Neighbours are the nearest names on either side, so that the time is linear in a text's length.
MAX_NEIGHBOUR_OFFSET = 4
# No wording in a tweet lifts a name with a lower score to `scoring.MIN_SCORE`.
MIN_NAME_SCORE = -1.5
MAX_DUPLICATE_DISTANCE_KM = 30


class Candidate(NamedTuple):
    place: Place
    score: float
    name_type: NameType
    needs_neighbour: bool


class NameEntry(NamedTuple):
    listed_places: Sequence[Place]
    # Places of the world gazetteer, by descending score.
    candidates: Sequence[Candidate]
    has_longer_name: bool


class Span(NamedTuple):
    """The tokens from `start` to `stop` of a text, which spell the name `key`."""

    start: int
    stop: int
    key: str
    entry: NameEntry


class Gazetteer:
    """Matches names and aliases as whole words or hashtag parts, ignoring case and accents.

    A name of `entries` always matches. With a `context`, the world gazetteer's names match too, where the
    evidence suffices.
    """

    def __init__(self, entries: Iterable[Place] = (), context: Context | None = None) -> None:
        self.context = context
        self._places_by_key: dict[str, list[Place]] = defaultdict(list)
        self._prefixes: set[str] = set()
        for place in entries:
            self._add_place(place)
        self._look_up_name = lru_cache(maxsize=200_000)(self._load_name)

    @staticmethod
    @cache
    def world() -> Gazetteer:
        """Return the gazetteer of countries, provinces, districts and towns, with no affected area."""
        return Gazetteer(context=Context())

    def find(self, text: str) -> list[Place]:
        """Return each place in `text` once, in order of first mention."""
        return list(dict.fromkeys(place for place, _ in self.find_mentions(text)))

    def find_mentions(self, text: str) -> list[tuple[Place, str]]:
        """Return every mention in `text` as a place and its original spelling."""
        tokens = tokenize_text(text)
        return [
            (place, join_tokens(tokens[span.start : span.stop]))
            for span, place in self.resolve_tokens(tokens)
        ]

    def resolve_tokens(self, tokens: Sequence[Token]) -> Iterator[tuple[Span, Place]]:
        """Yield the mentions in `tokens`. A name that listed places share yields each of them."""
        spans = list(self.find_spans(tokens))
        if not spans:
            return
        anchors = [self._choose_places(tokens, span, []) for span in spans]
        for span_index, span in enumerate(spans):
            first_index = max(0, span_index - MAX_NEIGHBOUR_OFFSET)
            neighbours = []
            for other_index in range(first_index, min(len(spans), span_index + MAX_NEIGHBOUR_OFFSET + 1)):
                if (other_span := spans[other_index]).key != span.key:
                    is_qualifier = other_span.start == span.stop and _can_qualify(tokens, other_span)
                    divisions = _get_divisions(tokens, other_span) if is_qualifier else []
                    neighbours += [(place, True) for place in divisions]
                    neighbours += [(place, False) for place in anchors[other_index]]
            places = self._choose_places(tokens, span, neighbours) if neighbours else anchors[span_index]
            # A division that qualifies the previous name is the one that contains it: "Macon, Georgia".
            if span_index and spans[span_index - 1].stop == span.start and _can_qualify(tokens, span):
                places = [
                    division
                    for division in _get_divisions(tokens, span)
                    if any(map(division.contains, anchors[span_index - 1]))
                ][:1] or places
            anchors[span_index] = places
            for place in places:
                yield span, place

    def find_spans(self, tokens: Sequence[Token]) -> Iterator[Span]:
        """Yield the longest non-overlapping spans of `tokens` that may name a place."""
        end = 0
        for start, entry in enumerate([self._look_up_name(token.key) for token in tokens]):
            if start < end or entry is None:
                continue
            span, key, stop = None, tokens[start].key, start + 1
            while entry:
                if entry.listed_places or (entry.candidates and _is_phrase(tokens, start, stop)):
                    span = Span(start, stop, key, entry)
                if not entry.has_longer_name or stop == len(tokens):
                    break
                key, stop = f"{key} {tokens[stop].key}", stop + 1
                entry = self._look_up_name(key)
            if span:
                end = span.stop
                yield span

    def _add_place(self, place: Place) -> None:
        keys = {normalize_name(name) for name in (place.name, *place.aliases)} - {""}
        # As in #wardnine.
        keys |= {key.replace(" ", "") for key in keys if len(key) > MIN_CONCATENATED_NAME_LENGTH}
        for key in keys:
            self._places_by_key[key].append(place)
            self._prefixes.update(key[:index] for index, character in enumerate(key) if character == " ")

    def _load_name(self, key: str) -> NameEntry | None:
        listed_places, has_longer_name = self._places_by_key.get(key, []), key in self._prefixes
        candidates = []
        if self.context and key:
            has_longer_name = has_longer_name or index.has_longer_name(key)
            if not listed_places:
                candidates = _load_candidates(key, self.context)
        if listed_places or candidates or has_longer_name:
            return NameEntry(listed_places, candidates, has_longer_name)
        return None

    def _choose_places(
        self, tokens: Sequence[Token], span: Span, neighbours: list[tuple[Place, bool]]
    ) -> Sequence[Place]:
        """Return the places that `span` means, given (place, is_qualifier) for its `neighbours`."""
        if span.entry.listed_places:
            return span.entry.listed_places
        best_places, best_score = [], scoring.MIN_SCORE - scoring.score_usage(tokens, span.start, span.stop)
        max_support = (
            scoring.QUALIFIER_BONUS if any(flag for _, flag in neighbours) else scoring.NEIGHBOUR_BONUS
        )
        for place, score, name_type, needs_neighbour in span.entry.candidates:
            if score + max_support <= best_score:
                break
            if name_type is NameType.ABBREVIATION and not self._accepts_abbreviation(tokens, span, place):
                continue
            support = max((scoring.score_neighbour(place, *neighbour) for neighbour in neighbours), default=0)
            if score + support > best_score and (support or not needs_neighbour):
                best_places, best_score = [place], score + support
        return best_places

    def _accepts_abbreviation(self, tokens: Sequence[Token], span: Span, place: Place) -> bool:
        """Return whether `span` alone abbreviates `place`: a country, or a province of the area."""
        if place.kind == "country":
            # In "HELP US", the capitals mean nothing.
            is_shouted = span.key == "us" and span.start > 0 and tokens[span.start - 1].text.isupper()
            return not is_shouted and (tokens[span.start].text.isupper() or span.key in ("usa", "nz", "uk"))
        is_word = index.get_word_frequency(span.key) > scoring.MAX_ABBREVIATION_FREQUENCY
        is_in_area = bool(self.context and self.context.is_in_area(place))
        return is_in_area and not is_word and tokens[span.start].text[0].isupper()


def _load_candidates(key: str, context: Context) -> list[Candidate]:
    """Return the world gazetteer's places that `key` may name, by descending score."""
    if key in context.ignored_keys or key.isdigit() or lexicon.NON_PLACE_WORDS.issuperset(key.split()):
        return []
    scored_places = [
        (scoring.score_name(key, place, name_type, context), place, name_type)
        for place, name_type in index.find_places(key)
    ]
    scored_places.sort(key=lambda scored_place: -scored_place[0])
    has_local_place = any(
        score >= scoring.MIN_LOCAL_SCORE and context.is_in_area(place) for score, place, _ in scored_places
    )
    candidates: list[Candidate] = []
    for score, place, name_type in scored_places:
        # Adjacent namesakes are one place to a reader, and must not divide its count.
        is_duplicate = place.kind != "province" and any(
            compute_distance_km(place.point, other.place.point) <= MAX_DUPLICATE_DISTANCE_KM
            for other in candidates[:5]
        )
        if score >= MIN_NAME_SCORE and not is_duplicate:
            is_shadowed = has_local_place and place.kind != "country" and not context.is_in_area(place)
            needs_neighbour = is_shadowed or scoring.needs_neighbour(place, context)
            candidates.append(Candidate(place, score, name_type, needs_neighbour))
    return candidates


def _is_phrase(tokens: Sequence[Token], start: int, stop: int) -> bool:
    """Return whether `tokens[start:stop]` can be one name, unlike "Texas, City" and "a Texas city"."""
    if tokens[start].text.istitle() and tokens[stop - 1].text in lexicon.PLACE_TYPE_WORDS - {
        "county",
        "island",
    }:
        return False
    return all(tokens[index].joins_next for index in range(start, stop - 1))


def _can_qualify(tokens: Sequence[Token], span: Span) -> bool:
    """Return whether `span` follows the previous token as in "Patan, Nepal"."""
    separator = tokens[span.start - 1].separator
    if separator == " ":
        return not tokens[span.start].has_prefix and not tokens[span.start - 1].text[:1].islower()
    return separator in (",", ", ") and not tokens[span.start - 1].text[:1].islower()


def _get_divisions(tokens: Sequence[Token], span: Span) -> list[Place]:
    """Return the countries and provinces that `span` may name."""
    text = tokens[span.start].text
    is_abbreviation = text.isupper() and (
        "," in tokens[span.start - 1].separator
        or index.get_word_frequency(span.key) <= scoring.MAX_ABBREVIATION_FREQUENCY
    )
    return [
        place
        for place, _, name_type, _ in span.entry.candidates
        if place.kind in ("country", "province")
        and (is_abbreviation or name_type is not NameType.ABBREVIATION)
    ]
