"""The stream page: per-class time series and the newest tweets."""

from dataclasses import replace
from typing import Any

from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.urls import path, reverse

from annotator.models.classes import TweetClass
from annotator.models.projects import Project
from annotator.services.evaluation import onboarding
from annotator.services.indexes.rollups import ANY
from annotator.services.projects.class_set import ClassSet
from annotator.services.reports import counts, time_series
from annotator.services.tweets import periods, queries, triage
from annotator.services.tweets.filters import Filters
from annotator.views.charts import base
from annotator.views.decorators import ProjectRequest, require_permission

PAGE_SIZE = 30
# If no class is selected, only the largest classes are plotted, because more lines are indistinguishable.
MAX_DEFAULT_SERIES = 8
MAX_DISPLAYED_SPIKES = 5


@require_permission("read")
def show_stream(request: ProjectRequest, project: Project) -> HttpResponseBase:
    """Show the stream page, or its changing parts for an htmx poll.

    A poll gets 204 if its `seen` parameter equals the project's current revision token.
    """
    pending_rollups = counts.count_pending_deltas(project, 1)
    revision_token = "" if pending_rollups else f"{project.revision}-{triage.get_triage_revision(project)}"
    if request.htmx and request.GET.get("seen") == revision_token and not pending_rollups:
        return HttpResponse(status=204)
    classes, period = ClassSet(project), periods.parse_period(project, request.GET, "all")
    filters = Filters(classes=Filters.from_query(request.GET).classes)
    # Most of a raw stream is irrelevant, so with a live model the list defaults to tweets that have a class.
    hide_irrelevant = bool(project.live_model_id) and not filters and "chatter" not in request.GET
    if hide_irrelevant:
        filters = Filters(min_score=0)
    if not period.is_all_time:
        filters = replace(filters, since=period.since, until=period.until)
    newest_page = queries.get_tweet_page(project, filters, page_size=PAGE_SIZE, classes=classes)
    totals = counts.count_by_class(project, period)
    series = time_series.build_time_series(project, period, totals[ANY])
    ranked_classes = sorted(classes, key=lambda tweet_class: -sum(series.counts.get(tweet_class.id, ())))
    selected_classes = classes.resolve_active_classes(filters.classes)
    plotted_classes = selected_classes or [
        tweet_class for tweet_class in ranked_classes[:MAX_DEFAULT_SERIES] if tweet_class.id in series.counts
    ]
    tweets_url = reverse("tweets", args=[project.slug])
    chart = _build_stream_chart(project, series, plotted_classes, list(classes), tweets_url)
    context = {
        "revision_token": revision_token,
        "is_full_page": not request.htmx,
        "period": period,
        "presets": periods.PRESETS,
        "chart": chart,
        "has_chart": bool(series.counts),
        "undated_count": counts.count_undated(project),
        "classes": [
            (tweet_class, totals[tweet_class.id], tweet_class in selected_classes) for tweet_class in classes
        ],
        "selected_classes": selected_classes,
        "hide_irrelevant": hide_irrelevant,
        "low_label_warning": onboarding.get_low_label_warning(project, classes),
        "spikes": _get_latest_spikes(series, selected_classes or list(classes)),
        "newest_page": newest_page,
        "filters": filters,
        "tweets_url": tweets_url,
    }
    if not request.htmx:
        return base.get_csv_response(request, [chart]) or render(request, "stream/stream.html", context)
    if request.GET.get("charted") != f"{bool(series.counts):d}":
        return HttpResponse(headers={"HX-Refresh": "true"})
    return render(request, "stream/stream.html#update", context)


def _build_stream_chart(
    project: Project,
    bucket_counts: time_series.TimeSeries,
    plotted_classes: list[TweetClass],
    classes: list[TweetClass],
    tweets_url: str,
) -> base.Chart:
    times = [bucket.since for bucket in bucket_counts.intervals]
    query_strings = [bucket.query_suffix for bucket in bucket_counts.intervals]
    counts_by_class = {
        class_id: bucket_counts.counts.get(class_id, [0] * len(times))
        for class_id in (ANY, *(tweet_class.id for tweet_class in classes))
    }
    series_by_class = {
        tweet_class.id: base.build_class_series(tweet_class, times, counts_by_class[tweet_class.id])
        for tweet_class in plotted_classes
    }
    if not series_by_class:
        series_by_class = {ANY: base.Series("All tweets", times, counts_by_class[ANY])}
    series = []
    for class_id, line in series_by_class.items():
        links = [f"{tweets_url}?class={class_id or ''}{query_string}" for query_string in query_strings]
        series.append(replace(line, links=links))
        if spikes := bucket_counts.spikes.get(class_id):
            spike_markers: dict[str, Any] = {
                "x": [times[spike.interval_index] for spike in spikes],
                "y": [spike.tweet_count for spike in spikes],
                "links": [links[spike.interval_index] for spike in spikes],
                "notes": [f"A surge: usually about {spike.baseline_mean:,.0f}" for spike in spikes],
            }
            series.append(replace(line, kind="rings", **spike_markers))
    note = "Copies count once. A ring marks a surge, and a point opens its tweets."
    if 0 < len(plotted_classes) < len(classes):
        note += f" It has {len(plotted_classes)} of {len(classes)} classes; the table has them all."
    return base.Chart(
        "volume",
        f"Tweets per {bucket_counts.interval_name}",
        f"From ({project.time_zone})",
        "Tweets",
        series,
        note=note,
        table=(
            [f"From ({project.time_zone})", "All tweets", *(tweet_class.name for tweet_class in classes)],
            list(zip(times, *counts_by_class.values(), strict=True)),
        ),
    )


def _get_latest_spikes(series: time_series.TimeSeries, classes: list[TweetClass]) -> list[dict[str, Any]]:
    """Return the most recent spikes of `classes` as template rows, newest first."""
    spikes = [
        (spike, tweet_class) for tweet_class in classes for spike in series.spikes.get(tweet_class.id, ())
    ]
    spikes.sort(key=lambda pair: pair[0], reverse=True)
    return [
        {
            "class": tweet_class,
            "interval": series.intervals[latest_spike.interval_index],
            **latest_spike._asdict(),
        }
        for latest_spike, tweet_class in spikes[:MAX_DISPLAYED_SPIKES]
    ]


project_urls = [path("stream/", show_stream, name="stream")]
