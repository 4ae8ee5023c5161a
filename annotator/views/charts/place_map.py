"""A bubble map of places in an equirectangular projection. Its outlines are series, so it works offline."""

import math
from urllib.parse import quote

from django.urls import reverse

from annotator.models.classes import TweetClass
from annotator.models.places import Place
from annotator.models.projects import Project
from annotator.services.reports.map_outlines import Bounds, build_outline
from annotator.services.reports.place_counts import PlaceRanking
from annotator.services.tweets.periods import Period
from annotator.views.charts.base import Chart, Series

CHART_ID = "place-map"
MIN_HEIGHT_DEGREES = 1.0
MIN_DIAMETER, MAX_DIAMETER = 7, 44
MAX_LABELS = 12
# The unit of distance between labels, as a fraction of the map's height.
MIN_LABEL_SPACING = 0.05


def build_place_map(
    project: Project, period: Period, ranking: PlaceRanking, tweet_class: TweetClass | None = None
) -> Chart | None:
    """Return the map of `ranking`, or None if none of its places below country level has coordinates.

    Bubbles count all tweets, or those of `tweet_class`, which must be one of the ranking's classes.
    """
    counts = {
        row.place: row.class_counts[tweet_class.id] if tweet_class else row.tweet_count
        for row in ranking.rows
    } | dict.fromkeys(ranking.unmentioned_places, 0)
    raw_points = {place: place.point for place in counts if place.point and place.kind != "country"}
    if not raw_points:
        return None
    # Longitudes continue across the antimeridian from the first place's.
    origin = next(iter(raw_points.values()))[1]
    points = {
        place: (origin + (longitude - origin + 180) % 360 - 180, latitude)
        for place, (latitude, longitude) in raw_points.items()
    }
    x_values, y_values = zip(*points.values(), strict=True)
    x_range, y_range = _pad_range(x_values), _pad_range(y_values)
    aspect_ratio = 1 / max(0.2, math.cos(math.radians(sum(y_range) / 2)))
    height = max(y_range[1] - y_range[0], (x_range[1] - x_range[0]) / aspect_ratio / 2)
    mentioned = sorted((place for place in points if counts[place]), key=lambda place: -counts[place])
    unmentioned = [place for place in points if not counts[place]]
    labelled_places = _select_labelled_places(mentioned, points, height * MIN_LABEL_SPACING)
    suffix = (f"&class={tweet_class.id}" if tweet_class else "") + period.query_suffix
    tweets_url, max_count = reverse("tweets", args=[project.slug]), max(counts[place] for place in points)

    def build_series(name: str, places: list[Place], colour: str) -> Series:
        return Series(
            name,
            [points[place][0] for place in places],
            [points[place][1] for place in places],
            "bubbles",
            colour,
            links=[f"{tweets_url}?place={quote(place.filter_value, safe='')}{suffix}" for place in places],
            notes=[f"{place.name}: {counts[place]:,}" for place in places],
            sizes=[
                max(MIN_DIAMETER, MAX_DIAMETER * math.sqrt(counts[place] / (max_count or 1)))
                for place in places
            ],
            labels=[place.name if place in labelled_places else "" for place in places],
        )

    name, colour = (tweet_class.name, tweet_class.colour) if tweet_class else ("All tweets", "--accent")
    bubbles = [build_series(name, mentioned, colour), build_series("No such tweet", unmentioned, "--muted")]
    unlocated_count = sum(bool(count) and not place.point for place, count in counts.items())
    return Chart(
        CHART_ID,
        f"Map: {name}",
        "Longitude",
        "Latitude",
        [
            *_build_outlines(x_range, y_range, height, aspect_ratio),
            *(series for series in bubbles if series.x),
        ],
        note="A circle's area shows the number of tweets. Click it to open them. Borders are approximate."
        + (f" Places left off for lack of coordinates: {unlocated_count:,}." if unlocated_count else ""),
        height=440,
        x_range=x_range,
        y_range=y_range,
        aspect_ratio=aspect_ratio,
        table=(
            ("Place", "Tweets", "Latitude", "Longitude"),
            [(place.name, counts[place], *raw_points[place]) for place in mentioned + unmentioned],
        ),
    )


def _pad_range(values: tuple[float, ...]) -> tuple[float, float]:
    centre, radius = (max(values) + min(values)) / 2, max(max(values) - min(values), MIN_HEIGHT_DEGREES) * 0.6
    return centre - radius, centre + radius


def _select_labelled_places(
    places: list[Place], points: dict[Place, tuple[float, float]], spacing: float
) -> list[Place]:
    """Return the first of `places` whose labels do not overlap."""
    selected: list[Place] = []
    for place in places:
        x, y = points[place]
        is_clear = all(
            abs(x - points[other][0]) > 2 * spacing or abs(y - points[other][1]) > 1.5 * spacing
            for other in selected
        )
        if is_clear and len(selected) < MAX_LABELS:
            selected.append(place)
    return selected


def _build_outlines(
    x_range: tuple[float, float], y_range: tuple[float, float], height: float, aspect_ratio: float
) -> list[Series]:
    """Return land and borders well beyond the ranges, since the plot's shape depends on the screen."""
    x, y, half_width = sum(x_range) / 2, sum(y_range) / 2, min(180, 1.6 * height * aspect_ratio)
    bounds = Bounds(
        *(round(value, 1) for value in (x - half_width, y - 1.4 * height, x + half_width, y + 1.4 * height))
    )
    return [
        Series("Land", *build_outline("gshhs", bounds), "land", "--line-strong", listed=False),
        Series("States", *build_outline("states", bounds), "border", "--line", listed=False),
        Series("Countries", *build_outline("countries", bounds), "border", "--line-strong", listed=False),
    ]
