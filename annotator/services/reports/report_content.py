"""The content of a situation report, as plain values that can be masked and serialized.

Issued reports store these field names as JSON keys, so a rename needs a migration and a new field a default.
"""

from dataclasses import dataclass, field, replace
from datetime import date, datetime
from typing import Literal
from urllib.parse import urlencode

from annotator.formats.masking import mask_contact_details
from annotator.models.classes import TweetClass
from annotator.models.places import Place


@dataclass(frozen=True)
class ClassReference:
    id: int
    name: str
    colour: str

    @classmethod
    def from_class(cls, tweet_class: TweetClass) -> ClassReference:
        return cls(tweet_class.id, tweet_class.name, tweet_class.colour)


@dataclass(frozen=True)
class PlaceReference:
    name: str
    filter_value: str
    code: str
    kind: str
    latitude: float | None
    longitude: float | None

    @classmethod
    def from_place(cls, place: Place) -> PlaceReference:
        return cls(place.name, place.filter_value, place.code, place.kind, place.latitude, place.longitude)


@dataclass(frozen=True)
class StoryStatistics:
    """The size and time range of a whole story, in any period and class."""

    id: int
    tweet_count: int
    # 0 if no author is known.
    author_count: int
    first_seen: datetime
    last_seen: datetime


@dataclass(frozen=True)
class Quote:
    group_id: int
    text: str
    posted_at: datetime | None
    author: str
    duplicate_count: int
    urgent: bool
    truth: str
    status: str
    owner: str
    note: str
    is_pinned: bool = False
    # None if no other tweet reports the same thing.
    story: StoryStatistics | None = None
    # What has happened to the tweet since its report was issued.
    corrections: tuple[str, ...] = ()

    def mask_contacts(self) -> Quote:
        # A username can be an e-mail address or a phone number.
        text, note, owner = map(mask_contact_details, (self.text, self.note, self.owner))
        return replace(self, text=text, note=note, owner=owner, author="")


# None stands for a quote whose tweet was deleted after the report was issued.
type QuoteList = list[Quote | None]


@dataclass(frozen=True)
class Message:
    id: int
    text: str
    changed_at: datetime
    # Whether masking has changed `text`.
    is_masked: bool = False

    def mask_contacts(self) -> Message:
        masked_text = mask_contact_details(self.text)
        return self if masked_text == self.text else replace(self, text=masked_text, is_masked=True)


@dataclass(frozen=True)
class Change:
    """A significant difference in the share of tweets that have a class or mention a place."""

    kind: Literal["new", "up", "down", "silent"]
    tweet_count: int
    previous_count: int
    fraction: float
    previous_fraction: float
    tweet_class: ClassReference | None = None
    place: PlaceReference | None = None


@dataclass(frozen=True)
class Comparison:
    """The changes from the period `[previous_since, since)` to the period `[since, until)`."""

    previous_since: datetime
    since: datetime
    until: datetime
    # The `Period.query_suffix` of the later period.
    query_suffix: str
    tweet_count: int
    previous_tweet_count: int
    # Whether the project's tweets begin within the earlier period, so that its total is too low.
    is_previous_partial: bool
    changes: list[Change]


@dataclass(frozen=True)
class ClassSummary:
    tweet_class: ClassReference
    tweet_count: int
    fraction: float
    # The count in the preceding period of equal length.
    previous_count: int
    quotes: QuoteList


@dataclass(frozen=True)
class PlaceSummary:
    place: PlaceReference
    tweet_count: int
    # Tweet counts by class id, in the order of `SituationReport.column_classes`.
    class_counts: list[tuple[int, int]]


@dataclass(frozen=True)
class PlaceSection:
    # The highest ranked of `mentioned_count` places.
    rows: list[PlaceSummary]
    mentioned_count: int
    # The first of `unmentioned_count` places, of `listed_count` listed ones, that no tweet mentions.
    unmentioned_places: list[PlaceReference]
    unmentioned_count: int
    listed_count: int


@dataclass(frozen=True)
class SituationReport:
    created_at: datetime
    time_zone: str
    # None if no tweet is dated.
    since: datetime | None
    until: datetime | None
    is_all_time: bool
    # The query parameters that select this report's period in the tweet list, each preceded by "&".
    query_suffix: str
    # The place to which the report is limited.
    place: PlaceReference | None
    has_model: bool
    warnings: list[str]
    key_messages: list[Message]
    tweet_count: int
    undated_count: int
    comparison: Comparison | None
    # In descending order of `tweet_count`.
    class_summaries: list[ClassSummary]
    column_classes: list[ClassReference]
    # `(day, total, counts of column_classes)` for the last days of `day_count`.
    daily_counts: list[tuple[date | None, int, list[int]]]
    day_count: int
    places: PlaceSection
    # The newest of the `urgent_count` urgent tweets that are neither closed nor false, from any period.
    urgent_quotes: QuoteList
    urgent_count: int
    # Pinned tweets that belong to no quoted class.
    pinned_quotes: QuoteList = field(default_factory=list)
    is_masked: bool = False

    @property
    def place_suffix(self) -> str:
        """The query parameter that selects `place`, preceded by "&"; empty without a place."""
        return f"&{urlencode({'place': self.place.filter_value})}" if self.place else ""

    @property
    def quote_lists(self) -> list[QuoteList]:
        return [self.urgent_quotes, self.pinned_quotes, *(summary.quotes for summary in self.class_summaries)]

    def replace_quotes(self, quote_lists: list[QuoteList]) -> SituationReport:
        """Return a copy whose `quote_lists` are the given ones."""
        urgent_quotes, pinned_quotes, *class_quotes = quote_lists
        class_summaries = [
            replace(summary, quotes=quotes)
            for summary, quotes in zip(self.class_summaries, class_quotes, strict=True)
        ]
        return replace(
            self, urgent_quotes=urgent_quotes, pinned_quotes=pinned_quotes, class_summaries=class_summaries
        )

    def mask_contacts(self) -> SituationReport:
        """Return a copy without authors, and with contact details masked in all that people wrote."""
        if self.is_masked:
            return self
        quote_lists = [[quote and quote.mask_contacts() for quote in quotes] for quotes in self.quote_lists]
        key_messages = [message.mask_contacts() for message in self.key_messages]
        return replace(self.replace_quotes(quote_lists), key_messages=key_messages, is_masked=True)
