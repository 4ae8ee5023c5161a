"""Infer a project's affected area, its use of ambiguous names and its unknown places from sample tweets."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches

from detector.places import index, lexicon, scoring
from detector.places.gazetteer import Gazetteer
from detector.places.tokens import Token, join_tokens, normalize_name, tokenize_text
from detector.places.types import Context, Place, compute_distance_km

# The probability of a locative cue at a mention of a place, and of any other name.
PLACE_CUE_RATE, OTHER_CUE_RATE = 0.3, 0.03
MAX_USAGE_SCORE = 1.5
MIN_USAGE_COUNT = 3
# A region of the area has this many tweets, and this fraction of the most mentioned region's.
MIN_REGION_TWEETS, MIN_REGION_FRACTION = 3, 0.2
MAX_REGION_DISTANCE_KM = 1200
MAX_UNKNOWN_NAME_WORDS, MAX_UNKNOWN_NAME_FREQUENCY = 3, 3.3
MIN_SUGGESTION_TWEETS, MAX_SUGGESTIONS = 2, 50
# From this many tweets with a locative cue, an unknown name counts as a place until it is dismissed.
MIN_LEARNED_CUES = 3
MIN_SPELLING_SIMILARITY = 0.84


@dataclass(frozen=True)
class UnknownName:
    """A name that the tweets use as a place, and that matches none."""

    name: str
    tweet_count: int
    country: str
    # The place that it may misspell.
    similar_place: Place | None
    is_learned: bool


def infer_context(texts: Sequence[str], known_context: Context) -> Context:
    """Return `known_context` with usage scores from `texts` and, if it has no area, the area of `texts`."""
    documents = list(map(tokenize_text, texts))
    context = replace(known_context, usage_scores=_compute_usage_scores(documents))
    if not context.area:
        # The second pass counts the small towns that only resolve within the first pass's area.
        for _ in range(2):
            context = replace(context, area=_infer_area(documents, Gazetteer(context=context)))
    return context


def _compute_usage_scores(documents: list[list[Token]]) -> dict[str, float]:
    """Return the log10 likelihood ratio that each frequent name is a place, from its case and its cues."""
    counts_by_key: dict[str, Counter[str]] = defaultdict(Counter)
    gazetteer = Gazetteer(context=Context())
    for tokens in documents:
        for start, stop, key, entry in gazetteer.find_spans(tokens):
            if entry.candidates[0].place.kind != "country":
                counts = counts_by_key[key]
                counts["all"] += 1
                counts["non-place"] += scoring.has_non_place_cue(tokens, start)
                if not tokens[start].is_hashtag:
                    counts["plain"] += 1
                    counts["lower"] += tokens[start].text.islower()
                    counts["cued"] += scoring.has_locative_cue(tokens, start, stop)
    scores = {}
    for key, counts in counts_by_key.items():
        if counts["all"] < MIN_USAGE_COUNT:
            continue
        if counts["non-place"] > counts["all"] / 5:
            scores[key] = -scoring.NON_PLACE_PENALTY
        elif (
            counts["lower"] > counts["plain"] / 2 and scoring.get_name_frequency(key) > scoring.MIN_FREQUENCY
        ):
            scores[key] = -MAX_USAGE_SCORE
        elif score := _compute_cue_score(counts["cued"], counts["plain"]):
            scores[key] = score
    return scores


def _compute_cue_score(cued_count: int, count: int) -> float:
    """Return the clipped binomial log10 likelihood ratio of `cued_count` cues in `count` mentions."""
    score = cued_count * math.log10(PLACE_CUE_RATE / OTHER_CUE_RATE)
    score += (count - cued_count) * math.log10((1 - PLACE_CUE_RATE) / (1 - OTHER_CUE_RATE))
    return round(max(-MAX_USAGE_SCORE, min(MAX_USAGE_SCORE, score)), 1)


def _infer_area(documents: list[list[Token]], gazetteer: Gazetteer) -> tuple[Place, ...]:
    """Return the most mentioned region, and the regions near it that are mentioned comparably often."""
    tweet_counts: Counter[str] = Counter()
    places_by_region: dict[str, set[Place]] = defaultdict(set)
    for tokens in documents:
        places = {place for _, place in gazetteer.resolve_tokens(tokens)}
        for place in places:
            places_by_region[_get_region_code(place)].add(place)
        tweet_counts.update({_get_region_code(place) for place in places} - {""})
    for code, places in places_by_region.items():
        # One small town may be the namesake of a place that the index lacks.
        if len(places) == 1 and all(place.population < scoring.MIN_FAR_POPULATION for place in places):
            del tweet_counts[code]
    min_count = max(MIN_REGION_TWEETS, MIN_REGION_FRACTION * max(tweet_counts.values(), default=0))
    codes = sorted(
        (code for code in tweet_counts if tweet_counts[code] >= min_count),
        key=lambda code: (-tweet_counts[code], code),
    )
    regions = list(filter(None, map(index.get_place, codes)))
    return tuple(
        region
        for region in regions
        if region is regions[0]
        or compute_distance_km(region.point, regions[0].point) <= MAX_REGION_DISTANCE_KM
    )


def _get_region_code(place: Place) -> str:
    return place.province if index.is_large_country(place.country) else place.country


def find_unknown_names(
    texts: Sequence[str], listed_places: Sequence[Place], context: Context
) -> list[UnknownName]:
    """Return the rare capitalized names with locative cues in `texts` that match no place, by count."""
    gazetteer = Gazetteer(listed_places, context)
    area_countries = {region.country for region in context.area}
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    countries: dict[str, Counter[str]] = defaultdict(Counter)
    cued_counts, lower_case_counts, non_place_counts = Counter[str](), Counter[str](), Counter[str]()
    for tokens in map(tokenize_text, texts):
        mentions = list(gazetteer.resolve_tokens(tokens))
        matched_indexes = {index for span, _ in mentions for index in range(span.start, span.stop)}
        lower_case_counts.update(
            {token.key for token in tokens if token.text.islower() and not token.is_hashtag}
        )
        spans = {
            " ".join(token.key for token in tokens[start:stop]): (start, stop)
            for start, stop in _find_proper_names(tokens, matched_indexes)
        }
        for key, (start, stop) in spans.items():
            spellings[key][join_tokens(tokens[start:stop])] += 1
            cued_counts[key] += scoring.has_locative_cue(tokens, start, stop)
            non_place_counts[key] += scoring.has_non_place_cue(tokens, start)
            countries[key].update(sorted({place.country for _, place in mentions} & area_countries))
    listed_by_key = {
        normalize_name(name): place for place in listed_places for name in (place.name, *place.aliases)
    }
    unknown_names: list[UnknownName] = []
    for key in sorted(spellings, key=lambda key: (-spellings[key].total(), key)):
        tweet_count = spellings[key].total()
        if tweet_count < MIN_SUGGESTION_TWEETS or len(unknown_names) == MAX_SUGGESTIONS:
            break
        if (
            key in context.ignored_keys
            or max(lower_case_counts[key], 5 * non_place_counts[key]) > tweet_count
        ):
            continue
        similar_place = _find_similar_place(key, listed_by_key, context)
        is_locative = _compute_cue_score(cued_counts[key], tweet_count) > 0
        if is_locative or (similar_place and (cued_counts[key] or len(key) >= 8)):
            default_country = context.area[0].country if context.area else ""
            country = max(countries[key], key=countries[key].__getitem__, default=default_country)
            is_learned = (
                is_locative and not similar_place and bool(country) and cued_counts[key] >= MIN_LEARNED_CUES
            )
            name = spellings[key].most_common(1)[0][0]
            unknown_names.append(UnknownName(name, tweet_count, country, similar_place, is_learned))
    return unknown_names


def _find_proper_names(tokens: Sequence[Token], matched_indexes: set[int]) -> Iterator[tuple[int, int]]:
    """Yield (start, stop) of each run of capitalized words that has a rare word and no matched token."""
    start = 0
    while start < len(tokens):
        stop = start
        while stop < len(tokens) and _is_name_word(tokens[stop]):
            stop += 1
            if not tokens[stop - 1].joins_next or (stop < len(tokens) and tokens[stop].has_prefix):
                break
        if 0 < stop - start <= MAX_UNKNOWN_NAME_WORDS and matched_indexes.isdisjoint(range(start, stop)):
            frequencies = [index.get_word_frequency(token.key) for token in tokens[start:stop]]
            if max(frequencies[0], frequencies[-1] - scoring.PHRASE_DISCOUNT) <= MAX_UNKNOWN_NAME_FREQUENCY:
                yield start, stop
        start = max(stop, start + 1)


def _is_name_word(token: Token) -> bool:
    return (
        len(token.text) > 2
        and token.text.istitle()
        and token.text.isalpha()
        and token.key not in lexicon.NON_PLACE_WORDS
    )


def _find_similar_place(key: str, listed_by_key: dict[str, Place], context: Context) -> Place | None:
    """Return the listed place, or else the place in the area, whose name is spelled most like `key`."""
    # "Zim" abbreviates Zimbabwe, and "Africas" has lost its apostrophe.
    for region in context.area:
        if normalize_name(region.name).startswith(key.removesuffix("s")):
            return region
    for place, _ in index.find_places(key.removesuffix("s")):
        if place.kind == "country":
            return place
    if listed_key := _find_closest_key(key, (name for name in listed_by_key if name[:2] == key[:2])):
        return listed_by_key[listed_key]
    codes_by_key = defaultdict(list)
    for name, code in index.find_names_by_prefix(key[:2], {region.country for region in context.area}):
        codes_by_key[name].append(code)
    places = filter(None, map(index.get_place, codes_by_key.get(_find_closest_key(key, codes_by_key), [])))
    return next((place for place in places if place.kind != "country" and context.is_in_area(place)), None)


def _find_closest_key(key: str, keys: Iterable[str]) -> str:
    return next(iter(get_close_matches(key, keys, 1, MIN_SPELLING_SIMILARITY)), "")


def find_area_region(name: str, current_area: Sequence[Place]) -> Place | None:
    """Return the region that `name`, a name or an ISO code, means in a list of affected regions."""
    if name.isupper() and (region := index.get_place(name)):
        return region
    context = Context(tuple(current_area))

    def rank_place(place: Place) -> tuple[int, ...]:
        return place in current_area, place.kind == "country", context.is_in_area(place), place.population

    places = [place for place, _ in index.find_places(normalize_name(name)) if place.country and place.point]
    return max(places, key=rank_place, default=None)


def build_learned_places(unknown_names: Iterable[UnknownName]) -> list[Place]:
    return [Place(name.name, country=name.country) for name in unknown_names if name.is_learned]
