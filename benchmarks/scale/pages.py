"""Latency of every page and API call, with sequential requests and no worker."""

import secrets
from collections.abc import Callable
from typing import Any

from benchmarks.peers.tweets import SEARCH_TERMS
from benchmarks.scale import tweets
from benchmarks.scale.commands import TableRows
from benchmarks.scale.live import SimulatedAnnotator
from benchmarks.scale.sites import PROJECT_PATH, BenchmarkSite

MAX_REPEATS, MAX_SECONDS = 20, 1
API_PREFIX = "/api/v1/"
# Paths without a leading slash are relative to `PROJECT_PATH`. `word` changes with every request.
READ_PATHS = """
    / /new/ /password/ /system/ /health/ /api/docs ./ jobs/{job}/
    stream/ stream/?period=24h stream/?class={class_id} places/ places/?period=24h places/?class={class_id}
    report/ report/?period=7d report/?period=all report/?csv places/?csv
    tweets/ tweets/?after=1772928000000000_1 tweets/?class={class_id}
    tweets/?class={class_id}&class={other_class_id}
    tweets/?q={word} tweets/?q=the tweets/?q=flood+help tweets/?q=xylophone tweets/?q={word}&class={class_id}
    tweets/?q={word}&mode=meaning tweets/?q={word}&mode=meaning&class={class_id}
    tweets/?place=Boston tweets/?place=Boston&class={class_id} tweets/?since=2026-03-05&until=2026-03-06
    tweets/?source=human tweets/?source=self-label tweets/?source=prediction tweets/?source=unlabelled
    tweets/?min_score=0.95 tweets/?urgent=1
    tweets/count/?q={word} tweets/count/?class={class_id} tweets/count/?q={word}&class={class_id}
    tweets/count/?place=Boston tweets/count/?source=unlabelled
    tweets/{tweet}/ tweets/{tweet}/delete/ tweets/label/?q=bridge+closed&label={class_id}
    desk/ desk/examples/{class_id}/ grid/?class={class_id} grid/?class={class_id}&like={tweet} queues/
    runs/ runs/mapping/ runs/1/ runs/1/iterations/1/ runs/history/
    runs/models/ quality/ quality/test/ quality/classes/{class_id}/ quality/classes/{class_id}/?cutoff=0.3
    quality/confusions/{class_id}/{other_class_id}/
    proposals/ proposals/{proposal}/ proposals/abstractions/ proposals/word-lists/
    classes/ classes/{class_id}/ classes/{class_id}/merge/?into={other_class_id}
    team/ log/ tokens/ settings/ settings/delete/
    imports/ imports/{import}/ imports/{import}/problems.csv exports/ exports/classes.csv
    /api/v1/project /api/v1/tweets /api/v1/tweets?q={word} /api/v1/tweets/{tweet_id} /api/v1/predictions
    /api/v1/runs /api/v1/runs/1 /api/v1/detections/1 /api/v1/proposals /api/v1/proposals/{proposal}
"""


def _get_path_parameters(site: BenchmarkSite) -> dict[str, Any]:
    first_class_id, second_class_id, *_ = site.query_first_column(
        "SELECT id FROM annotator_tweetclass ORDER BY name"
    )
    tables = {"job": "job", "proposal": "proposal", "import": "import", "tweet": "group"}
    ids = {
        name: site.query_first_column(f"SELECT MIN(id) FROM annotator_{table}")[0]
        for name, table in tables.items()
    }
    return ids | {"class_id": first_class_id, "other_class_id": second_class_id, "tweet_id": tweets.FIRST_ID}


def _measure_latency(site: BenchmarkSite, send_request: Callable[[int], object]) -> str:
    """Return p50 / p95 in ms, plus the first request's latency if a cold cache made it much slower."""
    first_seconds = site.time_operation(lambda _: send_request(0)).p50
    timing = site.time_operation(lambda iteration: send_request(iteration + 1), MAX_REPEATS, MAX_SECONDS)
    cold_start_note = (
        f" (first {first_seconds * 1000:.0f})" if first_seconds > max(0.1, 3 * timing.p95) else ""
    )
    return f"{timing.p50 * 1000:.0f} / {timing.p95 * 1000:.0f}{cold_start_note}"


def benchmark_reads(site: BenchmarkSite) -> TableRows:
    site.start_server("--no-worker")
    path_parameters = _get_path_parameters(site)
    for path in READ_PATHS.split():
        url_template = path if path.startswith("/") else PROJECT_PATH + path.removeprefix("./")

        def fetch_page(iteration: int, url_template: str = url_template) -> None:
            site.get(url_template.format(word=SEARCH_TERMS[iteration % len(SEARCH_TERMS)], **path_parameters))

        yield f"`{path}`", _measure_latency(site, fetch_page)
    yield "Peak memory", site.format_peak_memory()


def benchmark_writes(site: BenchmarkSite) -> TableRows:
    site.start_server("--no-worker")
    # With an HTML `Accept` header, an error is a redirect, which would count as a success.
    site.http_client.headers["Accept"] = "application/json"
    path_parameters, annotator = _get_path_parameters(site), SimulatedAnnotator(site, 1)
    class_id = path_parameters["class_id"]
    max_group_id = site.query_first_column("SELECT MAX(id) FROM annotator_group")[0]

    def post_form(path: str, **data: object) -> None:
        site.post(PROJECT_PATH + path, data=data)

    def get_tweet_indices(iteration: int, batch_size: int) -> range:
        return range(
            site.tweet_count + iteration * batch_size, site.tweet_count + (iteration + 1) * batch_size
        )

    def confirm_grid(iteration: int) -> None:
        group_ids = list(range(max_group_id - 20 * iteration - 20, max_group_id - 20 * iteration))
        post_form(
            f"grid/confirm/?class={class_id}", tweets=group_ids, yes=group_ids[:5], token=secrets.token_hex(8)
        )

    def post_labels(iteration: int) -> None:
        label_rows = [
            {"id": str(tweets.FIRST_ID + 100 * iteration + offset), "labels": []} for offset in range(100)
        ]
        site.post(API_PREFIX + "labels", json={"labels": label_rows})

    def start_and_cancel_run(iteration: int) -> None:
        site.post(f"{API_PREFIX}runs/{site.post(API_PREFIX + 'runs').json()['run']}/cancel")

    requests: dict[str, Callable[[int], object]] = {
        "Save and next": lambda iteration: annotator.submit_decision(),
        "Confirm a grid of 20": confirm_grid,
        "Mark a tweet": lambda iteration: post_form(
            f"tweets/{path_parameters['tweet']}/mark/", note=f"Called {iteration} times"
        ),
        "Delete a tweet": lambda iteration: post_form(
            f"tweets/{max_group_id - 1000 - iteration}/delete/", sure=1
        ),
        "Move a cut-off": lambda iteration: post_form(
            f"quality/classes/{class_id}/cutoff/", cutoff=0.3 + iteration / 100
        ),
        "Archive or restore a class": lambda iteration: post_form(
            f"classes/{path_parameters['other_class_id']}/{('archive', 'restore')[iteration % 2]}/"
        ),
        "API: post 100 tweets": lambda iteration: site.post(
            API_PREFIX + "tweets",
            json={"tweets": list(tweets.generate_rows(get_tweet_indices(iteration, 100), site.tweet_count))},
        ),
        "API: post 100 labels": post_labels,
        "API: classify 10 texts": lambda iteration: site.post(
            API_PREFIX + "classify",
            json={
                "texts": [
                    tweets.generate_text(tweet_index) for tweet_index in get_tweet_indices(iteration, 10)
                ]
            },
        ),
        "API: start and cancel a run": start_and_cancel_run,
        "API: start a detection": lambda iteration: site.post(API_PREFIX + "detections"),
        "API: give a verdict": lambda iteration: site.post(
            f"{API_PREFIX}proposals/{path_parameters['proposal']}/verdict",
            json={"verdict": "accept", "overwrite": True},
        ),
    }
    for title, request in requests.items():
        yield title, _measure_latency(site, request)
    yield "Peak memory", site.format_peak_memory()
