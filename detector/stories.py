"""Incremental grouping of tweets into stories: reports of the same thing in similar words.

This is single-pass clustering on TF-IDF cosine similarity, with cannot-link constraints. It uses no encoder,
so its result is the same with any encoder or none.
"""

import math
from collections import Counter, defaultdict, deque
from dataclasses import dataclass
from itertools import islice, pairwise

from detector.lexicon import STOP_WORDS
from detector.story_features import StoryFeatures

MIN_SIMILARITY, MIN_SHARED_TERMS = 0.55, 3
# The lower threshold for tweets that share a distinctive figure.
MIN_SIMILARITY_WITH_FIGURE = 0.3
# A figure weighs this many times as much as an equally rare word.
FIGURE_WEIGHT = 2
# A name is a place if at least this fraction of its tweets have it after a word such as "in".
MIN_LOCATIVE_FRACTION = 0.1
# The maximum time between a story's first member and another.
MAX_TIME_DIFFERENCE_SECONDS = 3 * 86400
# These bound the work per tweet. A tweet looks up its rarest terms, which yield the latest stories that have
# them. It is compared with the first members (exemplars) of the stories with most hits.
PROBE_TERM_COUNT, POSTING_LENGTH, CANDIDATE_COUNT, EXEMPLAR_COUNT, MAX_VARIANTS = 8, 32, 6, 8, 64


@dataclass(frozen=True, slots=True)
class _Member:
    features: StoryFeatures
    # Spelling keys of the words that can name a person, an organisation or a place, and of the last only.
    names: frozenset[str]
    places: frozenset[str]

    @property
    def signature(self) -> tuple[frozenset[str], ...]:
        return self.names, self.features.figures, self.features.negated_terms

    def conflicts_with(self, other: _Member) -> bool:
        """Return whether the two cannot be in one story.

        They cannot if one negates a term of the other, if each has a figure or a place that the other lacks,
        or if they have different names in the same context.
        """
        own, others = self.features, other.features
        return (
            not others.terms.isdisjoint(own.negated_terms - others.negated_terms)
            or not own.terms.isdisjoint(others.negated_terms - own.negated_terms)
            or not (own.figures <= others.figures or others.figures <= own.figures)
            or not (self.places.issubset(others.words) or other.places.issubset(own.words))
            or not self._get_name_contexts(other).isdisjoint(other._get_name_contexts(self))
        )

    def _get_name_contexts(self, other: _Member) -> set[tuple[str, str]]:
        """Return the words before and after each run of names that `other` lacks; "" at an end.

        An ordinary word after a name, such as its verb, is also a context alone, with "*" before it.
        """
        if not (names := self.names.difference(other.features.words)):
            return set()
        words = ("", *self.features.words, "")
        indices = [index for index, word in enumerate(words) if word not in names]
        contexts = {(words[start], words[stop]) for start, stop in pairwise(indices) if stop > start + 1}
        return contexts | {
            ("*", word) for _, word in contexts if word and word not in STOP_WORDS and word not in self.names
        }


class StoryIndex:
    """An inverted index of the stories of some tweets. Call `count_terms` for a tweet before adding it."""

    def __init__(self) -> None:
        self.tweet_count = 0
        self._term_counts, self._word_counts = Counter[str](), Counter[str]()
        self._marked_counts, self._locative_counts = Counter[str](), Counter[str]()
        # By story id: its first member, then each later one with other terms, names or figures.
        self._variants: dict[int, list[_Member]] = {}
        self._postings: defaultdict[str, deque[int]] = defaultdict(lambda: deque(maxlen=POSTING_LENGTH))

    def count_terms(self, features: StoryFeatures) -> None:
        """Add a tweet to the document frequencies, which determine term weights, names and places."""
        self.tweet_count += 1
        self._term_counts.update(features.terms)
        self._word_counts.update(set(features.words))
        self._marked_counts.update(features.marked_words)
        self._locative_counts.update(features.locative_words)

    def assign_story(self, features: StoryFeatures, new_story_id: int) -> int:
        """Add a tweet to the most similar compatible story, or else to `new_story_id`, and return the id."""
        member = self._build_member(features)
        story_id = self._find_story(member)
        self._store_member(member, story_id := new_story_id if story_id is None else story_id)
        return story_id

    def add_member(self, features: StoryFeatures, story_id: int) -> None:
        """Add a tweet whose story is already known."""
        self._store_member(self._build_member(features), story_id)

    def _store_member(self, member: _Member, story_id: int) -> None:
        variants = self._variants.setdefault(story_id, [])
        if len(variants) < EXEMPLAR_COUNT:
            if all(member.features.words != variant.features.words for variant in variants):
                for term in member.features.terms.difference(*(v.features.terms for v in variants)):
                    self._postings[term].append(story_id)
                variants.append(member)
        elif not _has_variant(variants, member):
            variants.append(member)

    def _build_member(self, features: StoryFeatures) -> _Member:
        """Return `features` with their names: the words that are mostly written like names, or are locative.

        This needs no gazetteer, so it covers any village. In a script without case, every word is a name.
        """
        names = features.locative_words.union(
            word for word in features.words if 2 * self._marked_counts[word] > self._word_counts[word]
        )
        places = frozenset(
            word
            for word in names
            if self._locative_counts[word] >= MIN_LOCATIVE_FRACTION * self._word_counts[word]
        )
        return _Member(features, names, places)

    def _compute_weight(self, terms: frozenset[str]) -> float:
        """Return the squared norm of the vector of `terms`, whose components are square roots of IDF."""
        # The prior of 20 tweets keeps the weights nearly equal in a small project.
        return math.fsum(
            math.log((self.tweet_count + 20) / self._term_counts[term])
            * (FIGURE_WEIGHT if term[0].isdigit() else 1)
            for term in terms
        )

    def _find_story(self, member: _Member) -> int | None:
        features, hit_counts = member.features, Counter[int]()
        rarest_terms = sorted(features.terms, key=lambda term: (self._term_counts[term], term))
        for postings in islice(filter(None, map(self._postings.get, rarest_terms)), PROBE_TERM_COUNT):
            hit_counts.update(reversed(postings))
        weight, best_story_id, best_similarity = self._compute_weight(features.terms), None, 0.0
        figures = features.distinctive_figures
        for story_id, _ in hit_counts.most_common(CANDIDATE_COUNT):
            variants = self._variants[story_id]
            if abs(features.timestamp - variants[0].features.timestamp) > MAX_TIME_DIFFERENCE_SECONDS:
                continue
            similarity = max(
                self._compute_similarity(features.terms, weight, exemplar.features.terms)
                for exemplar in variants[:EXEMPLAR_COUNT]
            )
            shares_figure = not figures.isdisjoint(variants[0].features.figures)
            if (
                similarity
                > max(best_similarity, MIN_SIMILARITY_WITH_FIGURE if shares_figure else MIN_SIMILARITY)
                and not any(map(member.conflicts_with, variants))
                and (len(variants) < MAX_VARIANTS or _has_variant(variants, member))
            ):
                best_story_id, best_similarity = story_id, similarity
        return best_story_id

    def _compute_similarity(self, terms: frozenset[str], weight: float, other_terms: frozenset[str]) -> float:
        """Return the cosine similarity of `terms`, whose squared norm is `weight`, and `other_terms`."""
        if len(shared_terms := terms & other_terms) < MIN_SHARED_TERMS:
            return 0
        return self._compute_weight(shared_terms) / math.sqrt(weight * self._compute_weight(other_terms))


def _has_variant(variants: list[_Member], member: _Member) -> bool:
    return any(v.signature == member.signature for v in variants)
