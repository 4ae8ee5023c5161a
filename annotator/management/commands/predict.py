from argparse import ArgumentParser
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from annotator.formats.writing import EXPORT_FORMATS
from annotator.management import files
from annotator.management.base import UpwellCommand
from annotator.services.common.exceptions import ServiceError
from annotator.services.common.formatting import format_count
from annotator.services.exports.file_prediction import FilePredictor
from annotator.services.projects import lifecycle


class Command(UpwellCommand):
    help = "Classify a file's tweets with the live model. Stores nothing."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("project")
        add("file", metavar="FILE", help="or - for standard input")
        add("-o", "--output", required=True, metavar="OUT.csv", help="or - for standard output")
        add("--json", action="store_true")
        files.add_file_options(parser)

    def handle(self, *, file: str, output: str, **arguments: Any) -> None:
        project = lifecycle.get_project(arguments["project"])
        files.validate_output_path(output)
        suffix = Path(output).suffix.lower()
        export_suffixes = {export_format.suffix for export_format in EXPORT_FORMATS.values()}
        if suffix != ".csv" and suffix in export_suffixes:
            raise ServiceError(f"Predictions are written as CSV, so {output} cannot end in {suffix}.")
        if file != "-" and Path(output).resolve() == Path(file).resolve():
            raise ServiceError(f"{output} is the file to classify, and would be overwritten.")
        with ExitStack() as exit_stack, files.prefix_format_errors(file):
            predictor = FilePredictor(
                project,
                files.spool_input(file, exit_stack),
                files.build_read_options(arguments),
                self.write_progress,
            )
            files.write_output(output, predictor)

        for notice in predictor.file_summary.reader.notices:
            self.write_progress(str(notice))
        for row in predictor.file_summary.preview_invalid_rows:
            self.write_progress(f"{file}, line {row.line}, is left without scores: {row.reason}")
        if project.encoder_error:
            self.write_progress(f"{project.encoder_error} These scores come from words alone.")
        if output != "-":
            rejected = [{"line": row.line, "reason": row.reason} for row in predictor.rejected_rows]
            classified_count = predictor.file_summary.row_count - len(rejected)
            result = {"file": output, "classified": classified_count, "rejected": rejected}
            self.write_result(
                arguments["json"],
                result,
                f"Wrote {format_count(classified_count, 'prediction')} to {output}.",
            )
