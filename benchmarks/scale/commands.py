"""Command-line benchmarks. Each function yields (title, measurement) table rows."""

import shutil
import sys
import time
from collections.abc import Iterator

from benchmarks.scale import tweets
from benchmarks.scale.sites import BenchmarkSite

type TableRows = Iterator[tuple[str, str]]
# Keyed by `Job.kind`.
JOB_TITLES = {
    "runs.advance": "The run itself",
    "predictions.score": "Scoring every tweet",
    "detections.examine": "The detection itself",
    "places.find": "Finding places",
    "tallies.add_up": "Adding up tallies",
    "refills.refill": "Filling the queues",
}


def benchmark_build(site: BenchmarkSite) -> TableRows:
    """Build a project with a live model, a finished detection and no pending jobs."""
    path = site.data_directory / "tweets.csv"
    tweets.write_csv(path, site.tweet_count)
    yield "`import`", site.measure_command("import", "scale", path)
    path.unlink()
    site.run_command(sys.executable, "-m", "benchmarks.scale.seeding")
    yield "`train`", site.measure_command("train", "scale")
    yield "`detect`", site.measure_command("detect", "scale")
    start_time = time.perf_counter()
    site.start_server()
    site.wait_until_idle()
    yield "`serve` until idle", f"{time.perf_counter() - start_time:.0f} s, {site.format_peak_memory()}"
    site.stop()
    step_durations = site.get_step_durations()
    for job_type, title in JOB_TITLES.items():
        durations = step_durations[job_type]
        yield title, f"{sum(durations):.1f} s, longest step {max(durations):.2f} s"
    yield "Distinct tweets", f"{site.query_first_column('SELECT group_count FROM annotator_project')[0]:,}"
    yield "Database", f"{site.get_database_megabytes():,} MB"


def benchmark_retraining(site: BenchmarkSite) -> TableRows:
    """Time a second detection and a second run on an idle project."""
    yield "`detect`", site.measure_command("detect", "scale")
    site.start_server()
    start_time = time.perf_counter()
    run = site.post("/api/v1/runs").json()
    while run["status"] != "done":
        assert run["status"] != "failed", run["error"]
        time.sleep(0.5)
        run = site.get(f"/api/v1/runs/{run['run']}").json()
    yield (
        "A run, from request to model",
        f"{time.perf_counter() - start_time:.1f} s, {site.format_peak_memory()}",
    )


def benchmark_file_commands(site: BenchmarkSite) -> TableRows:
    path = site.data_directory / "out.csv"
    yield "`export`", site.measure_command("export", "scale", "-o", path)
    tweets.write_csv(path, 1000)
    yield (
        "`predict`, 1,000 rows",
        site.measure_command("predict", "scale", path, "-o", site.data_directory / "scores.csv"),
    )
    yield "`health`", site.measure_command("health")
    yield "`user`", site.measure_command("user")


def benchmark_backups(site: BenchmarkSite) -> TableRows:
    path = site.data_directory / "all.backup"
    yield "`backup`", site.measure_command("backup", path)
    with site.create_temporary_copy(empty=True) as empty_site:
        yield "`restore`", empty_site.measure_command("restore", shutil.move(path, empty_site.data_directory))
