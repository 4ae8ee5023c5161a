"""The time range of a chart or report, and its division into intervals."""

from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from django.utils import timezone

from annotator.models.projects import Project
from annotator.services.common.exceptions import ServiceError
from annotator.services.indexes.rollups import BUCKET_SECONDS, get_bucket_start, get_time_bucket
from annotator.services.tweets.event_range import EventRange, find_event_range
from annotator.services.tweets.filters import QueryParams, parse_choice, parse_time_bound

# A preset ends at the newest tweet rather than now, so that it also applies to a past event.
PRESETS = {"6h": "6 hours", "24h": "24 hours", "7d": "7 days", "30d": "30 days", "all": "All"}
_PRESET_HOURS = {"6h": 6, "24h": 24, "7d": 7 * 24, "30d": 30 * 24}
INTERVAL_NAMES = {
    timedelta(minutes=15): "quarter hour",
    timedelta(hours=1): "hour",
    timedelta(hours=3): "3 hours",
    timedelta(hours=6): "6 hours",
    timedelta(days=1): "day",
    timedelta(weeks=1): "week",
    timedelta(weeks=4): "4 weeks",
    timedelta(weeks=52): "52 weeks",
}
# After this long without a tweet an event is inactive. Its last hours are sparse, so pages default to "all".
EVENT_INACTIVITY_TIMEOUT = timedelta(days=3)
MIN_INTERVAL_LIMIT, MAX_INTERVAL_LIMIT, MIN_TWEETS_PER_INTERVAL = 16, 120, 15


@dataclass(frozen=True)
class Period:
    """The half-open range `[start, stop)` of 15-minute time buckets.

    The preset "all" has the range of the event, but its counts include undated tweets and outliers.
    """

    start: int
    stop: int
    zone: ZoneInfo
    preset: str = ""
    event: EventRange | None = field(default=None, compare=False)

    @property
    def is_all_time(self) -> bool:
        return self.preset == "all"

    @property
    def since(self) -> datetime:
        return get_bucket_start(self.start).astimezone(self.zone)

    @property
    def until(self) -> datetime:
        return get_bucket_start(self.stop).astimezone(self.zone)

    @property
    def query_suffix(self) -> str:
        """The `since` and `until` query parameters of this period, each preceded by "&"; empty for "all"."""
        if self.is_all_time:
            return ""
        return f"&since={_format_query_time(self.since)}&until={_format_query_time(self.until)}"

    @property
    def outliers(self) -> list[tuple[int, bool, str]]:
        """`(group count, is_earlier, filter query string)` for each side of the event that has outliers."""
        if not self.event:
            return []
        event_period = Period(self.event.start, self.event.stop, self.zone)
        sides = [
            (self.event.earlier_count, True, f"until={_format_query_time(event_period.since)}"),
            (self.event.later_count, False, f"since={_format_query_time(event_period.until)}"),
        ]
        return [side for side in sides if side[0]]

    def get_previous_period(self) -> Period:
        """Return the period of equal length that ends at `start`."""
        return Period(2 * self.start - self.stop, self.start, self.zone)


def _format_query_time(local_time: datetime) -> str:
    # A local time that repeats when daylight saving time ends is ambiguous without its UTC offset.
    if local_time.fold:
        return local_time.isoformat(timespec="minutes").replace("+", "%2B")
    return f"{local_time:%Y-%m-%dT%H:%M}"


def parse_period(project: Project, query: QueryParams, default_preset: str) -> Period:
    """Return the period of the parameters `since` and `until`, rounded outwards to whole buckets.

    Without either, use the parameter `period`, or else `default_preset` for an active event and "all" for an
    inactive one.
    """
    since, until = (parse_time_bound(query, name) for name in ("since", "until"))
    event, now = find_event_range(project), timezone.now()
    start, stop = (event.start, event.stop) if event else (get_time_bucket(now),) * 2
    if not since and not until:
        is_event_active = event and get_bucket_start(event.past_stop) > now - EVENT_INACTIVITY_TIMEOUT
        preset = parse_choice(query, "period", PRESETS) or (default_preset if is_event_active else "all")
        if preset != "all":
            stop = event.past_stop if event else stop
            start = stop - 4 * _PRESET_HOURS[preset]
        return Period(start, stop, project.zone, preset, event)
    if since:
        start = get_time_bucket(ensure_aware(since, project))
    if until:
        stop = -int(-ensure_aware(until, project).timestamp() // BUCKET_SECONDS)
    if since and until and stop <= start:
        raise ServiceError("The period must end after it begins.", "until")
    return Period(
        start if since else min(start, stop - 1), max(stop, start + 1) if since else stop, project.zone
    )


def ensure_aware(timestamp: datetime, project: Project) -> datetime:
    """Return `timestamp` with the project's time zone if it is naive."""
    return timestamp if timestamp.tzinfo else timestamp.replace(tzinfo=project.zone)


def choose_interval(period: Period, tweet_count: int) -> timedelta:
    """Return the shortest interval that averages `MIN_TWEETS_PER_INTERVAL` of `tweet_count` tweets.

    The limit on the number of intervals is clamped to `[MIN_INTERVAL_LIMIT, MAX_INTERVAL_LIMIT]`.
    """
    duration = get_bucket_start(period.stop) - get_bucket_start(period.start)
    max_intervals = min(max(tweet_count // MIN_TWEETS_PER_INTERVAL, MIN_INTERVAL_LIMIT), MAX_INTERVAL_LIMIT)
    return next(
        (interval for interval in INTERVAL_NAMES if duration <= max_intervals * interval), max(INTERVAL_NAMES)
    )


def compute_interval_edges(period: Period, interval: timedelta, lookback_count: int = 0) -> list[int]:
    """Return the edges, as buckets, of the intervals that cover `period` and `lookback_count` before it.

    Edges are aligned to local time.
    """
    origin = datetime.combine(date(2001, 1, 1), time(), period.zone)
    # Datetime arithmetic within one zone uses wall-clock time, so edges stay at midnight across a daylight
    # saving change.
    edge_time = origin + ((period.since - origin) // interval - lookback_count) * interval
    edges = {get_time_bucket(edge_time)}
    while max(edges) < period.stop:
        edge_time += interval
        edges.add(get_time_bucket(edge_time))
    return sorted(edges)
