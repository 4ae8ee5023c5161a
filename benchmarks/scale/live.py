"""Benchmarks of a server with running workers: ingestion, concurrent annotators and worker scaling."""

import secrets
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import httpx2
import numpy as np

from benchmarks.scale import tweets
from benchmarks.scale.commands import TableRows
from benchmarks.scale.seeding import ANNOTATOR_COUNT
from benchmarks.scale.sites import PROJECT_PATH, BenchmarkSite
from benchmarks.serving import UPWELL_COMMAND, wait_until

BURST_SIZE, BATCH_SIZE = 20_000, 2000
LOAD_TEST_SECONDS, THROUGHPUT_WINDOW_SECONDS = 15, 8


class SimulatedAnnotator:
    """An annotator who accepts every suggested class."""

    def __init__(self, site: BenchmarkSite, user_index: int) -> None:
        self.http_client = site.create_client(user_index)
        self.class_ids = [
            tweet_class["id"] for tweet_class in self.http_client.get("/api/v1/project").json()["classes"]
        ]
        self._send_request({})

    def _send_request(self, body: dict[str, object]) -> None:
        (self.queue_item,) = (
            self.http_client.post(PROJECT_PATH + "desk/next/", json=body).raise_for_status().json()["tweets"]
        )

    def submit_decision(self) -> None:
        suggested_ids = (self.queue_item["hint"] or {}).get("suggested", [])
        command = {
            "kind": "label",
            "tweet": self.queue_item["id"],
            "queue": self.queue_item["queue"],
            "yes": suggested_ids,
        }
        self._send_request({"move": command | {"shown": self.class_ids, "token": secrets.token_hex(8)}})


def _generate_new_tweets(site: BenchmarkSite, offset: int, tweet_count: int) -> list[dict[str, Any]]:
    """Return `tweet_count` tweets whose indices start `offset` after the project's last tweet."""
    start_index = site.tweet_count + offset
    return list(tweets.generate_rows(range(start_index, start_index + tweet_count), site.tweet_count))


def _post_and_wait_for_scores(site: BenchmarkSite, new_tweets: list[dict[str, Any]]) -> None:
    for start in range(0, len(new_tweets), BATCH_SIZE):
        site.post("/api/v1/tweets", json={"tweets": new_tweets[start : start + BATCH_SIZE]})
    unscored_query = "SELECT 1 FROM annotator_prediction WHERE project_id = 1 AND edition = 0 LIMIT 1"
    wait_until(lambda: not site.query_first_column(unscored_query), 120, poll_interval=0.03)


def _trigger_rescoring(site: BenchmarkSite, decision_threshold: float) -> None:
    class_id = site.query_first_column("SELECT MIN(id) FROM annotator_tweetclass")[0]
    site.post(f"{PROJECT_PATH}quality/classes/{class_id}/cutoff/", data={"cutoff": decision_threshold})


def benchmark_ingestion(site: BenchmarkSite) -> TableRows:
    site.start_server()
    first_timing = site.time_operation(
        lambda _: _post_and_wait_for_scores(site, _generate_new_tweets(site, 0, 1))
    )
    yield "A server's first tweet", f"{first_timing.p50 * 1000:.0f} ms"
    site.wait_until_idle()
    single_timing = site.time_operation(
        lambda iteration: _post_and_wait_for_scores(site, _generate_new_tweets(site, 1 + iteration, 1)), 20
    )
    yield "One tweet, p50 / p95", f"{single_timing.p50 * 1000:.0f} / {single_timing.p95 * 1000:.0f} ms"
    new_tweets = _generate_new_tweets(site, 100, BURST_SIZE)
    burst_timing = site.time_operation(lambda _: _post_and_wait_for_scores(site, new_tweets))
    yield (
        f"{BURST_SIZE:,} tweets in batches of {BATCH_SIZE:,}",
        f"{BURST_SIZE / burst_timing.p50:,.0f} a second",
    )
    yield "Peak memory", site.format_peak_memory()


def _measure_decision_latency(annotators: list[SimulatedAnnotator]) -> str:
    """Return the p50 and p95 latency and the error count while each annotator submits one decision per
    second.

    Latency is measured from the scheduled time, which avoids coordinated omission.
    """
    start_time = time.perf_counter()

    def run_annotator(annotator_index: int) -> list[float]:
        latencies = []
        for scheduled_time in start_time + annotator_index / len(annotators) + np.arange(LOAD_TEST_SECONDS):
            time.sleep(max(0, scheduled_time - time.perf_counter()))
            try:
                annotators[annotator_index].submit_decision()
                latencies.append(time.perf_counter() - scheduled_time)
            except httpx2.HTTPError:
                latencies.append(np.nan)
        return latencies

    with ThreadPoolExecutor(len(annotators)) as executor:
        latencies = 1000 * np.concatenate(list(executor.map(run_annotator, range(len(annotators)))))
    p50, p95 = np.nanpercentile(latencies, [50, 95])
    return f"{p50:.0f} / {p95:.0f} ms, {np.isnan(latencies).sum()} errors"


def benchmark_concurrent_annotators(site: BenchmarkSite) -> TableRows:
    if site.tweet_count < 10_000:  # The annotators would exhaust the queue.
        return
    site.start_server()
    annotators = [SimulatedAnnotator(site, user_index) for user_index in range(1, 1 + ANNOTATOR_COUNT)]
    run_number = site.post("/api/v1/runs").json()["run"]
    yield "During a run", _measure_decision_latency(annotators)
    site.post(f"/api/v1/runs/{run_number}/cancel")
    _trigger_rescoring(site, 0.3)
    yield "During refits and rescoring", _measure_decision_latency(annotators)
    yield "Peak memory", site.format_peak_memory()


def _measure_throughput(get_count: Callable[[], int], target_count: int) -> str:
    """Return the tweets processed per second after the first step.

    Sampling stops after `THROUGHPUT_WINDOW_SECONDS`, or when `get_count()` reaches `target_count`.
    """
    initial_count = get_count()
    wait_until(lambda: get_count() > initial_count, poll_interval=0.1)
    samples = [(time.perf_counter(), get_count())]
    while samples[-1][1] < target_count and samples[-1][0] - samples[0][0] < THROUGHPUT_WINDOW_SECONDS:
        time.sleep(0.2)
        if (current_count := get_count()) > samples[-1][1]:
            samples.append((time.perf_counter(), current_count))
    seconds, processed_count = np.subtract(samples[-1], samples[0])
    return f"{processed_count / seconds:,.0f} a second" if processed_count else "over in one step"


def benchmark_workers(site: BenchmarkSite) -> TableRows:
    def get_project_value(column: str) -> int:
        return site.query_first_column(f"SELECT {column} FROM annotator_project")[0]

    def count_scored_groups() -> int:
        condition = f"project_id = 1 AND edition = {get_project_value('edition')}"
        return site.query_first_column(f"SELECT COUNT(*) FROM annotator_prediction WHERE {condition}")[0]

    site.start_server()
    for worker_count in (1, 2):
        if worker_count > 1:
            site.spawn_process(*UPWELL_COMMAND, "worker")
            site.wait_for_workers(worker_count)
        _trigger_rescoring(site, 0.2 + worker_count / 10)
        yield (
            f"Rescoring with {worker_count}",
            _measure_throughput(count_scored_groups, get_project_value("group_count")),
        )
