"""Tweet filters and their query string parser, shared by the pages and the API."""

from dataclasses import dataclass, fields, replace
from datetime import datetime, timedelta
from urllib.parse import urlencode

from django.utils.datastructures import MultiValueDict

from annotator.formats.cells import format_value, sanitize_text
from annotator.models.triage import TriageStatus, Veracity
from annotator.services.common import id_parsing
from annotator.services.common.exceptions import ServiceError

MAX_QUERY_LENGTH = 500
# Pages stop counting matching tweets at this number.
MAX_RESULT_COUNT = 10_000
SOURCE_CHOICES = {
    "human": "Labelled by a person",
    "confirmed": "Confirmed by a person",
    "corrected": "Corrected by a person",
    "self-label": "Self-labelled",
    "prediction": "Predicted",
    "unlabelled": "Not labelled by a person",
}
TRUTH_CHOICES = dict(Veracity.choices) | {"unverified": "Unverified"}
STATUS_CHOICES = dict(TriageStatus.choices)
URGENCY_CHOICES = {"1": "Urgent", "waiting": "Urgent, not taken", "likely": "Urgent, or may be"}
MATCH_CHOICES = {"any": "", "all": ""}
MUTED_CHOICES = {"include": "", "only": ""}
type QueryParams = MultiValueDict[str, str]


@dataclass(frozen=True)
class Filters:
    """A conjunction of conditions on a tweet. Field names are query parameters, except `classes` (`class`).

    A tweet must have at least one of `classes`, or each if `match` is set; `source` and the score bounds
    apply to those classes.
    """

    q: str = ""
    # "meaning" for semantic search, or empty for full-text search.
    mode: str = ""
    classes: tuple[int, ...] = ()
    # "all", or empty.
    match: str = ""
    # A place name or code.
    place: str = ""
    source: str = ""
    min_score: float | None = None
    max_score: float | None = None
    # A naive datetime is in the project's time zone. `since` is inclusive and `until` is exclusive.
    since: datetime | None = None
    until: datetime | None = None
    urgent: str = ""
    truth: str = ""
    status: str = ""
    # A username.
    owner: str = ""
    # A key of `MUTED_CHOICES`, or empty to omit muted tweets that are not urgent.
    muted: str = ""

    @classmethod
    def from_query(cls, query: QueryParams) -> Filters:
        """Parse `query`, ignoring unknown parameters. An invalid value raises `ServiceError`."""
        search_text = _parse_text(query, "q")
        mode = parse_choice(query, "mode", {"words": "", "meaning": ""})
        return cls(
            q=search_text,
            mode=mode if search_text and mode == "meaning" else "",
            classes=tuple(sorted({_parse_class_id(value) for value in query.getlist("class") if value})),
            match="all" if parse_choice(query, "match", MATCH_CHOICES) == "all" else "",
            place=_parse_text(query, "place"),
            source=parse_choice(query, "source", SOURCE_CHOICES),
            min_score=_parse_score(query, "min_score"),
            max_score=_parse_score(query, "max_score"),
            since=parse_time_bound(query, "since"),
            until=parse_time_bound(query, "until"),
            urgent=parse_choice(query, "urgent", URGENCY_CHOICES),
            truth=parse_choice(query, "truth", TRUTH_CHOICES),
            status=parse_choice(query, "status", STATUS_CHOICES),
            owner=_parse_text(query, "owner"),
            muted=parse_choice(query, "muted", MUTED_CHOICES),
        )

    def __bool__(self) -> bool:
        return self != Filters()

    @property
    def has_non_search_filters(self) -> bool:
        """Whether any filter other than `q` and `mode` is set."""
        return bool(replace(self, q="", mode=""))

    def to_query_string(self) -> str:
        pairs: list[tuple[str, object]] = [("class", id) for id in self.classes]
        for field in fields(self):
            if field.name != "classes" and (value := getattr(self, field.name)) not in ("", None):
                pairs.append((field.name, value.isoformat() if isinstance(value, datetime) else value))
        return urlencode(pairs)


def _parse_text(query: QueryParams, name: str) -> str:
    text = sanitize_text(query.get(name) or "").strip()
    if len(text) > MAX_QUERY_LENGTH:
        raise ServiceError(f"A search can have at most {MAX_QUERY_LENGTH} characters.", name)
    return text


def parse_choice(query: QueryParams, name: str, choices: dict[str, str]) -> str:
    """Return the parameter `name`, or "" if absent. Raise `ServiceError` unless it is a key of `choices`."""
    if (value := _parse_text(query, name)) and value not in choices:
        raise ServiceError(
            f"The filter {name} must be one of {', '.join(choices)}, not {format_value(value)}.", name
        )
    return value


def _parse_class_id(value: str) -> int:
    if (id := id_parsing.parse_id(value)) is None:
        raise ServiceError(f"The filter class takes a class's id, not {format_value(value)}.", "class")
    return id


def _parse_score(query: QueryParams, name: str) -> float | None:
    if not (value := _parse_text(query, name)):
        return None
    try:
        if 0 <= float(value) <= 1:
            return float(value)
    except ValueError:
        pass
    raise ServiceError(f"A score is a number from 0 to 1, not {format_value(value)}.", name)


def parse_time_bound(query: QueryParams, name: str) -> datetime | None:
    """Parse the parameter `name`, "since" or "until". An `until` without a time includes that whole day."""
    if not (value := _parse_text(query, name)):
        return None
    try:
        if 1900 <= (timestamp := datetime.fromisoformat(value)).year < 2200:
            return timestamp + timedelta(days=name == "until" and len(value) <= len("2026-03-09"))
    except ValueError:
        pass
    raise ServiceError(f"A time looks like 2026-03-09 or 2026-03-09T18:30, not {format_value(value)}.", name)
