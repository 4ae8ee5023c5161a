"""Print one table per section, with one column per database and project size. Linux only."""

import json
import shutil
import sys
from argparse import ArgumentParser
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.scale import commands, live, pages
from benchmarks.scale.sites import BenchmarkSite, PersistentPostgres
from benchmarks.tables import print_table_header, print_table_row

PROJECT_SIZES = (5_000, 100_000, 1_000_000)
DATABASES = ("sqlite", "postgresql")
SECTIONS = {
    "build": ("Building the project", commands.benchmark_build),
    "reads": ("Pages and API calls that read, p50 / p95 in ms", pages.benchmark_reads),
    "writes": ("Requests that write, p50 / p95 in ms", pages.benchmark_writes),
    "learning": ("Learning again", commands.benchmark_retraining),
    "files": ("Files", commands.benchmark_file_commands),
    "backups": ("Backups", commands.benchmark_backups),
    "arrivals": ("From request to stored prediction", live.benchmark_ingestion),
    "crowd": ("50 annotators, p50 / p95", live.benchmark_concurrent_annotators),
    "workers": ("One worker and two", live.benchmark_workers),
}


def measure_section(section: str, site: BenchmarkSite, site_directory: Path) -> None:
    """Run one section and save its measurements in `site_directory`, beside the measured database."""
    measurements = {}
    for title, measurement in SECTIONS[section][1](site):
        print(f"{site_directory.name}, {section}: {title}: {measurement}", file=sys.stderr)
        measurements[title] = measurement
    (site_directory / f"{section}.json").write_text(json.dumps(measurements))


def measure_sections(
    site_directory: Path, size: int, postgres: PersistentPostgres | None, sections: Iterable[str]
) -> None:
    """Build the project unless it exists, then run each of `sections` on a temporary copy of it."""
    if not (is_built := (site_directory / "build.json").exists()):
        shutil.rmtree(site_directory, ignore_errors=True)
        if postgres:
            postgres.recreate_database(site_directory.name)
    with BenchmarkSite(site_directory, size, postgres) as site:
        if not is_built:
            measure_section("build", site, site_directory)
        for section in sections:
            if section != "build":
                with site.create_temporary_copy() as site_copy:
                    measure_section(section, site_copy, site_directory)


def print_report(site_directories: dict[str, Path], sections: Iterable[str]) -> None:
    for section in sections:
        paths = {
            column: site_directory / f"{section}.json" for column, site_directory in site_directories.items()
        }
        columns = {column: json.loads(path.read_text()) for column, path in paths.items() if path.exists()}
        print_table_header(SECTIONS[section][0], "", *columns)
        for title in dict.fromkeys(title for measurements in columns.values() for title in measurements):
            print_table_row(title, *(measurements.get(title, "") for measurements in columns.values()))


def main() -> None:
    parser = ArgumentParser(prog="python -m benchmarks.scale", description=__doc__)
    parser.add_argument("--sizes", nargs="+", type=int, default=PROJECT_SIZES, help="5,000 or more")
    parser.add_argument("--databases", nargs="+", choices=DATABASES, default=DATABASES)
    parser.add_argument("--sections", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the databases here, and reuse them")
    parser.add_argument("--report", action="store_true", help="only print the saved measurements")
    arguments = parser.parse_args()

    with ExitStack() as exit_stack:
        root_directory = (arguments.keep or Path(exit_stack.enter_context(TemporaryDirectory()))).resolve()
        root_directory.mkdir(parents=True, exist_ok=True)
        site_directories = {}
        for database in arguments.databases:
            postgres = None
            if database == "postgresql" and not arguments.report:
                # PostgreSQL may run as another user.
                root_directory.chmod(root_directory.stat().st_mode | 0o001)
                postgres = exit_stack.enter_context(PersistentPostgres(root_directory / database))
            for size in arguments.sizes:
                site_directory = root_directory / f"{database}_{size}"
                site_directories[f"{database}, {size:,}"] = site_directory
                if not arguments.report:
                    measure_sections(site_directory, size, postgres, arguments.sections)
        print_report(site_directories, arguments.sections)


if __name__ == "__main__":
    main()
