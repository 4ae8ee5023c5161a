"""Greedy selection of quotes that differ in source, wording and time."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from math import ceil

# Two texts whose word sets have this Jaccard similarity say much the same, even if their figures differ.
MAX_SIMILARITY = 0.25
# A hashtag in at least this fraction of the stories is taken for the event's own.
MIN_EVENT_HASHTAG_FRACTION = 0.1
_URL_PATTERN = re.compile(r"https?://\S+")
_TOKEN_PATTERN = re.compile(r"[@#]\w+|[^\s@#!-/:-?]{4,}")


@dataclass(frozen=True)
class Candidate:
    group_id: int
    story_id: int
    # Which of the period's equal intervals it was posted in.
    interval_index: int
    is_verified: bool
    # Its author and the accounts that it retweets or mentions.
    accounts: frozenset[str]
    hashtags: frozenset[str]
    words: frozenset[str]

    @classmethod
    def from_text(
        cls, group_id: int, story_id: int, interval_index: int, is_verified: bool, text: str, author: str
    ) -> Candidate:
        tokens = set(_TOKEN_PATTERN.findall(_URL_PATTERN.sub("", text).casefold()))
        accounts = {token[1:] for token in tokens if token[0] == "@"} | {author.casefold().lstrip("@")}
        hashtags = frozenset(token for token in tokens if token[0] == "#")
        words = frozenset(token.lstrip("#") for token in tokens)
        return cls(
            group_id, story_id, interval_index, is_verified, frozenset(accounts - {""}), hashtags, words
        )


class QuoteSelector:
    """Selects the quotes of one report, class by class, so that its limits hold across classes.

    An account or a hashtag is quoted once. Only a hashtag of the event may recur, in no larger a share of the
    quotes than it has of the distinct stories.
    """

    def __init__(self, candidates: Collection[Candidate], quote_count: int) -> None:
        hashtags_by_story = {candidate.story_id: candidate.hashtags for candidate in candidates}
        story_counts = Counter(hashtag for hashtags in hashtags_by_story.values() for hashtag in hashtags)
        fractions = {hashtag: count / len(hashtags_by_story) for hashtag, count in story_counts.items()}
        self._hashtag_quotas = Counter(
            {
                hashtag: ceil(quote_count * fraction) if fraction >= MIN_EVENT_HASHTAG_FRACTION else 1
                for hashtag, fraction in fractions.items()
            }
        )
        self._selected: list[Candidate] = []

    def add_quote(self, candidate: Candidate) -> None:
        self._selected.append(candidate)
        self._hashtag_quotas.subtract(candidate.hashtags)

    def _is_redundant(self, candidate: Candidate) -> bool:
        return any(self._hashtag_quotas[hashtag] <= 0 for hashtag in candidate.hashtags) or any(
            candidate.accounts & other.accounts
            or len(candidate.words & other.words) > MAX_SIMILARITY * len(candidate.words | other.words)
            for other in self._selected
        )

    def select_quotes(self, candidates: Sequence[Candidate], limit: int) -> list[Candidate]:
        """Return up to `limit` of `candidates`, which are ordered best first.

        Verified candidates come first, then the best of each interval in turn. A redundant candidate is
        selected only if it is verified, or if the result would otherwise be empty.
        """
        quotes: list[Candidate] = []
        while len(quotes) < limit:
            quoted_story_ids = {quote.story_id for quote in self._selected}
            interval_counts = Counter(quote.interval_index for quote in quotes)
            remaining = sorted(
                (candidate for candidate in candidates if candidate.story_id not in quoted_story_ids),
                key=lambda candidate: (not candidate.is_verified, interval_counts[candidate.interval_index]),
            )
            eligible = (item for item in remaining if item.is_verified or not self._is_redundant(item))
            if not (quote := next(eligible, remaining[0] if remaining and not quotes else None)):
                break
            quotes.append(quote)
            self.add_quote(quote)
        return quotes
