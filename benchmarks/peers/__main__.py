"""Print each tool's timings and Upwell's speed-up over the faster peer. Exit with 1 if one is too low."""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

from benchmarks.peers.tools import PAGE_SIZE, Doccano, LabelStudio, Tool, Upwell, count_csv_rows
from benchmarks.peers.tweets import CLASSES, SEARCH_TERMS, TWEET_COUNT
from benchmarks.serving import Timing
from benchmarks.tables import print_table_header, print_table_row

MIN_SPEEDUPS = {
    "Save and next": 5,
    "List page": 5,
    "Search": 5,
    "Filter by class": 5,
    "Import until browsable": 3,
    "Full export": 3,
    "First start": 3,
}
MIN_SCRIPT_SIZE_RATIO = 10
# Each operation is repeated until either limit is reached.
REPEAT_LIMITS = {"max_repetitions": 200, "max_seconds": 10}


def measure_operations(tool: Tool) -> dict[str, Timing]:
    """Start `tool`, and return the timing of each operation in `MIN_SPEEDUPS`."""

    def fetch_full_page(word: str = "", class_index: int | None = None) -> None:
        assert tool.fetch_list_page(word, class_index) == PAGE_SIZE

    timings = {"First start": tool.time_operation(lambda _: tool.start())}
    tool.create_project()
    timings["Import until browsable"] = tool.time_operation(
        lambda _: (tool.import_tweets(), fetch_full_page())
    )
    tool.prepare_labelling()
    timings["List page"] = tool.time_operation(lambda _: fetch_full_page(), **REPEAT_LIMITS)
    timings["Search"] = tool.time_operation(
        lambda iteration: fetch_full_page(SEARCH_TERMS[iteration % len(SEARCH_TERMS)]), **REPEAT_LIMITS
    )
    timings["Filter by class"] = tool.time_operation(
        lambda iteration: fetch_full_page("", iteration % len(CLASSES)), **REPEAT_LIMITS
    )
    exports = []
    timings["Full export"] = tool.time_operation(lambda _: exports.append(tool.export_csv()), **REPEAT_LIMITS)
    assert count_csv_rows(exports[-1]) == TWEET_COUNT
    timings["Save and next"] = tool.time_operation(lambda _: tool.save_and_fetch_next(), **REPEAT_LIMITS)
    return timings


def measure_script_bytes(tool: Tool) -> int:
    """Return the transferred size of the labelling page's scripts, with an empty browser cache.

    Requests to any other host are blocked.
    """
    with sync_playwright() as playwright:
        context = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_context()
        context.route(lambda url: not url.startswith(tool.base_url), lambda route: route.abort())
        context.add_cookies(
            [
                {"name": cookie.name, "value": cookie.value or "", "url": tool.base_url}
                for cookie in tool.http_client.cookies.jar
            ]
        )
        page, finished_requests = context.new_page(), []
        page.on("requestfinished", lambda request: finished_requests.append(request))
        page.goto(tool.base_url + tool.labelling_path, wait_until="networkidle")
        assert page.url.startswith(tool.base_url + tool.labelling_path.partition("?")[0])
        return sum(
            request.sizes()["responseBodySize"]
            for request in finished_requests
            if request.resource_type == "script"
        )


def format_duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.{1 if seconds < 0.1 else 0}f} ms"


def main() -> int:
    timings, script_sizes = {}, {}
    for tool_class in (Upwell, Doccano, LabelStudio):
        print(f"Measuring {tool_class.name}", file=sys.stderr)
        with TemporaryDirectory() as directory, tool_class(Path(directory)) as tool:
            timings[tool.name] = measure_operations(tool)
            if tool.labelling_path:
                script_sizes[tool.name] = measure_script_bytes(tool)
        print(timings[tool_class.name], file=sys.stderr)

    has_failure = False
    print_table_header("Wall p50 / p95 / server CPU", "", *timings, "Ratio at p50", "Floor")
    for operation, min_speedup in MIN_SPEEDUPS.items():
        upwell_timing, *peer_timings = (tool_timings[operation] for tool_timings in timings.values())
        ratio = min(peer_timing.p50 for peer_timing in peer_timings) / upwell_timing.p50
        cells = [
            " / ".join(map(format_duration, (timing.p50, timing.p95, timing.cpu_seconds)))
            for timing in (upwell_timing, *peer_timings)
        ]
        print_table_row(
            operation, *cells, f"{ratio:.1f}×", f"{min_speedup}×" + " MISSED" * (ratio < min_speedup)
        )
        has_failure |= ratio < min_speedup
    ratio = script_sizes[Doccano.name] / script_sizes[Upwell.name]
    size_cells = [
        f"{script_sizes[name] / 1000:,.1f} kB" if name in script_sizes else "not measured" for name in timings
    ]
    print_table_row(
        "Script on the labelling page",
        *size_cells,
        f"{ratio:.0f}×",
        f"{MIN_SCRIPT_SIZE_RATIO}×" + " MISSED" * (ratio < MIN_SCRIPT_SIZE_RATIO),
    )
    return int(has_failure or ratio < MIN_SCRIPT_SIZE_RATIO)


if __name__ == "__main__":
    sys.exit(main())
