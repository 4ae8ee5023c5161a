"""Chart specifications, which static/js/charts.js draws, with their tables and CSV downloads.

A view builds `Chart` objects and returns `get_csv_response(request, charts) or render(...)`. Its template
includes parts/chart_head.html in its head, and parts/chart.html for each `chart`. Names and notes are plain
text, not HTML. The field names of `Series` and `Chart` are the JSON keys that charts.js reads.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any, Literal

from django.http import Http404, HttpRequest, StreamingHttpResponse
from django.utils import timezone

from annotator.formats.spreadsheets import stream_csv_with_bom
from annotator.models.classes import TweetClass
from annotator.views.downloads import build_attachment_response

type XValue = float | str | date
type Table = tuple[Sequence[str], Sequence[Sequence[Any]]]
DECIMAL_PLACES = 4


@dataclass(frozen=True)
class Series:
    """One data series. `links`, `notes` and `intervals` are empty or have one entry per point.

    `colour` is "#rrggbb" or a CSS custom property such as "--accent". `cue` is the index of the marker shape
    or bar pattern. A series with a `key` is selectable in the legend, and the selection applies to every
    chart on the page. The kind "rings" highlights points of another series. Rings, and series with
    `listed=False`, are omitted from the legend and the table.
    """

    name: str
    x: Sequence[XValue]
    y: Sequence[float | None]
    kind: Literal["line", "dashed", "curve", "bars", "points", "rings", "bubbles", "land", "border"] = "line"
    colour: str = "--accent"
    cue: int = 0
    key: str = ""
    links: Sequence[str] = ()
    notes: Sequence[str] = ()
    intervals: Sequence[Sequence[float]] = ()
    listed: bool = True
    # For "bubbles": each one's diameter in pixels, and the text beside it.
    sizes: Sequence[float] = ()
    labels: Sequence[str] = ()


def build_class_series(
    tweet_class: TweetClass, x: Sequence[XValue], y: Sequence[float | None], **overrides: Any
) -> Series:
    """Return a series with the name, colour and marker of `tweet_class`. `overrides` are `Series` fields."""
    defaults: dict[str, Any] = {"name": tweet_class.name, "colour": tweet_class.colour, "cue": tweet_class.id}
    return Series(x=x, y=y, key=str(tweet_class.id), **defaults | overrides)


@dataclass(frozen=True)
class Chart:
    """One chart. `id` is unique within its page. `marks` are vertical lines as (x, caption) pairs.

    With `horizontal`, x holds category names and is drawn on the vertical axis. `x_format` and `y_format` are
    d3-format specifiers such as ".0%". With `fit`, the y axis spans only the data, clipped to `y_range`,
    instead of starting at 0. If `table` is None, the table has one row per x value and one column per series.
    """

    id: str
    title: str
    x_title: str
    y_title: str
    series: Sequence[Series]
    note: str = ""
    marks: Sequence[tuple[XValue, str]] = ()
    stacked: bool = False
    horizontal: bool = False
    legend: bool = True
    fit: bool = False
    height: int = 280
    x_format: str = ""
    y_format: str = ",~g"
    x_range: tuple[float, float] | None = None
    y_range: tuple[float, float] | None = None
    table: Table | None = None
    # If set, the chart is a map without axes, on which a unit of y is this many times as long as one of x.
    aspect_ratio: float | None = None

    def to_table(self) -> Table:
        """Return the header and the serialised rows of the chart's table."""
        header, rows = self.table or self._pivot_series()
        return header, [[_serialize_value(cell) for cell in row] for row in rows]

    def _pivot_series(self) -> Table:
        listed_series = [series for series in self.series if series.listed and series.kind != "rings"]
        columns = [dict(zip(series.x, series.y, strict=True)) for series in listed_series]
        x_values: list[Any] = list(dict.fromkeys(x for column in columns for x in column))
        if self._get_axis_type() != "category":
            x_values.sort()
        rows = [[x, *(column.get(x) for column in columns)] for x in x_values]
        return [self.x_title, *(series.name for series in listed_series)], rows

    def _get_axis_type(self) -> str:
        first_x = next((x for series in self.series for x in series.x), 0)
        return "category" if isinstance(first_x, str) else "date" if isinstance(first_x, date) else "linear"

    @property
    def data_id(self) -> str:
        return f"{self.id}-json"

    def to_json(self) -> dict[str, Any]:
        """Return the JSON-serialisable specification for charts.js."""
        header, rows = self.to_table()
        return vars(self) | {
            "axis": self._get_axis_type(),
            "series": [
                vars(series)
                | {"x": [*map(_serialize_value, series.x)], "y": [*map(_serialize_value, series.y)]}
                | {"listed": series.listed and series.kind != "rings"}
                for series in self.series
            ],
            "marks": [(_serialize_value(x), caption) for x, caption in self.marks],
            "table": {"header": header, "rows": rows, "pivot": not self.table},
        }


def _serialize_value(value: Any) -> Any:
    if isinstance(value, datetime):
        # Plotly does not support time zones, so send the project's local time.
        return f"{timezone.localtime(value) if value.tzinfo else value:%Y-%m-%d %H:%M}"
    if isinstance(value, date):
        return value.isoformat()
    return round(value, DECIMAL_PLACES) if isinstance(value, float) else value


def get_csv_response(request: HttpRequest, charts: Iterable[Chart]) -> StreamingHttpResponse | None:
    """Return the table of the chart that `?csv=<id>` names as a download, or None without that parameter."""
    if not (chart_id := request.GET.get("csv")):
        return None
    for chart in charts:
        if chart.id == chart_id:
            return build_attachment_response(stream_csv_with_bom(*chart.to_table()), f"{chart.id}.csv")
    raise Http404
