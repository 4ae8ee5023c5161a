import signal
import sys
import time
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from django.db import transaction

from annotator.formats.classes import read_classes
from annotator.formats.layout import ReadOptions
from annotator.formats.rows import FeedFailure, Notice
from annotator.formats.sources import read_pipe_lines
from annotator.management import files
from annotator.management.base import UpwellCommand
from annotator.models.imports import Import
from annotator.models.projects import Project
from annotator.services.common.exceptions import ServiceError
from annotator.services.imports import importer, reports, streaming
from annotator.services.projects import lifecycle

MAX_REPORTED_PROBLEMS = 10
PROGRESS_INTERVAL_SECONDS = 10


class Command(UpwellCommand):
    help = "Store the tweets and labels of files, or of a pipe. Creates the project if it is new."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("project")
        add("files", nargs="+", metavar="FILE", help="or - for standard input")
        add("--classes", dest="classes_file", metavar="FILE", help="a table of name,description")
        add("--single-label", action="store_true", help="in a new project, a tweet has at most one class")
        add("--follow", action="store_true", help="store JSON Lines from standard input as they arrive")
        add("--json", action="store_true")
        files.add_tweet_options(parser)

    def handle(self, **arguments: Any) -> None:
        if arguments["follow"] and arguments["files"] != ["-"]:
            raise ServiceError("--follow reads standard input: give - as the only file.")
        project = lifecycle.find_project(arguments["project"])
        if project and arguments["single_label"] and project.multi_label:
            raise ServiceError(f"{project.name!r} is a multi-label project; --single-label is for a new one.")
        with ExitStack() as exit_stack:
            descriptions = {}
            if name := arguments["classes_file"]:
                notices: list[Notice] = []
                with files.prefix_format_errors(name):
                    descriptions = read_classes(files.spool_input(name, exit_stack), notices)
                for notice in notices:
                    self.write_progress(f"{name}: {notice.text}")
            options = replace(files.build_read_options(arguments), classes=list(descriptions))
            # Validate every file first, so that an invalid one stores nothing and creates no project.
            names = [] if arguments["follow"] else arguments["files"]
            file_summaries = list(self._summarize_files(project, names, options, exit_stack))
            has_text = any(
                summary.deletion_count or summary.preview_rows[0].text for _, summary in file_summaries
            )
            if file_summaries and not has_text and not (project and project.tweet_count):
                raise ServiceError(
                    f"{file_summaries[0][0]}: It has ids and labels, but no column of text. (--text-column)"
                )
            with transaction.atomic():
                project = project or lifecycle.create_project(
                    arguments["project"],
                    multi_label=not arguments["single_label"],
                    time_zone=options.time_zone or "UTC",
                )
                importer.import_classes(project, descriptions)
                file_importers = importer.create_file_importers(project, None, file_summaries)
            for file_importer, (_, summary) in zip(file_importers, file_summaries, strict=True):
                file_importer.import_file(summary, self.write_progress)
        feed_failures: list[FeedFailure] = []
        if arguments["follow"]:
            import_records = [self._import_stream(project, options, feed_failures)]
        else:
            import_records = [file_importer.import_record for file_importer in file_importers]
        self._write_report(project, import_records, arguments["json"])
        if feed_failures:
            raise ServiceError(f"Posts may be missing. {feed_failures[-1].reason}")

    def _summarize_files(
        self, project: Project | None, names: list[str], options: ReadOptions, exit_stack: ExitStack
    ) -> Iterator[tuple[str, importer.FileSummary]]:
        for name in names:
            with files.prefix_format_errors(name):
                reader = importer.create_reader(project, files.spool_input(name, exit_stack), options)
                summary = importer.summarize_file(
                    reader, cache_capacity=importer.MAX_CACHED_BYTES // len(names)
                )
            yield "standard input" if name == "-" else Path(name).name, summary

    def _import_stream(
        self, project: Project, options: ReadOptions, feed_failures: list[FeedFailure]
    ) -> Import:
        """Import standard input, and append the errors that the feed sends to `feed_failures`."""
        last_report_time = time.monotonic()

        def write_counts(import_record: Import) -> None:
            nonlocal last_report_time
            if time.monotonic() - last_report_time > PROGRESS_INTERVAL_SECONDS:
                last_report_time = time.monotonic()
                self.write_progress(f"{import_record.added:,} added, {import_record.rejected:,} rejected")

        def report_failure(failure: FeedFailure) -> None:
            feed_failures.append(failure)
            self.write_progress(f"Line {failure.line}: {failure.reason}")

        self.write_progress(f"Following standard input into {project.name}. Ctrl-C stops.")
        previous_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            return streaming.import_stream(
                project, read_pipe_lines(sys.stdin.fileno()), options, write_counts, report_failure
            )
        finally:
            signal.signal(signal.SIGTERM, previous_handler)

    def _write_report(self, project: Project, import_records: list[Import], as_json: bool) -> None:
        result = reports.serialize_import_report(import_records)
        for notice in result["notices"]:
            self.write_progress(notice)
        for kind in ("rejected", "clashes"):
            for problem in result[kind][:MAX_REPORTED_PROBLEMS]:
                self.write_progress("{file}, line {line}: {reason}".format(**problem))
            if (omitted_count := len(result[kind]) - MAX_REPORTED_PROBLEMS) > 0:
                self.write_progress(
                    f"{omitted_count:,} more are listed by --json, and on the project's Import page."
                )
        rejected_count = sum(import_record.rejected for import_record in import_records)
        conflict_count = sum(import_record.conflict_count for import_record in import_records)
        changes = "".join(f"{result[key]:,} {key}, " for key in ("edited", "deleted") if result[key])
        self.write_result(
            as_json,
            result,
            f"{project.name}: {result['added']:,} added, {result['already_present']:,} already present, "
            f"{changes}{result['labelled']:,} labelled, "
            f"{rejected_count:,} rejected, {conflict_count:,} clashing.",
        )
