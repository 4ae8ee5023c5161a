from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from annotator.formats.geo_writing import ALL_EXPORT_FORMATS
from annotator.management import files
from annotator.management.base import UpwellCommand
from annotator.models.labels import Source
from annotator.services.common.exceptions import ServiceError
from annotator.services.common.formatting import format_count
from annotator.services.exports import exporter
from annotator.services.operations import derived_fields
from annotator.services.projects import lifecycle

MODEL_FORMAT = "model"
# Reversed, so that the first format with a suffix takes precedence.
FORMATS_BY_SUFFIX = {
    export_format.suffix: name for name, export_format in reversed(ALL_EXPORT_FORMATS.items())
}
FORMATS_BY_SUFFIX[exporter.MODEL_SUFFIX] = MODEL_FORMAT


class Command(UpwellCommand):
    help = "Write a project's tweets and labels, or its live model, to a file."
    supports_read_only_data = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("project")
        add("-o", "--output", required=True, metavar="FILE", help="or - for standard output")
        add(
            "--format",
            choices=[*ALL_EXPORT_FORMATS, MODEL_FORMAT],
            help="by default, from the file's extension",
        )
        add(
            "--sharing",
            choices=exporter.SHARING_DESCRIPTIONS,
            default="full",
            help="mask contact details, or give ids only",
        )
        add("--source", action="append", default=[], choices=Source.values, help="only labels of this source")
        add("--json", action="store_true")

    def handle(self, *, output: str, **options: Any) -> None:
        project = lifecycle.get_project(options["project"])
        default_format = "csv" if output == "-" else FORMATS_BY_SUFFIX.get(Path(output).suffix.lower())
        format_name = options["format"] or default_format
        if not format_name:
            suffixes = ", ".join(sorted(FORMATS_BY_SUFFIX))
            raise ServiceError(f"{output} does not end in {suffixes}. Rename it, or give --format.")
        files.validate_output_path(output)
        if format_name == MODEL_FORMAT:
            if options["sharing"] != "full" or options["source"]:
                raise ServiceError(
                    "--sharing and --source are for tweets. A model cannot be masked or filtered."
                )
            files.write_output(output, [exporter.export_model(project, None)])
            result, description = {}, "the live model"
        else:
            if ALL_EXPORT_FORMATS[format_name].has_derived_fields:
                with self.report_progress(project):
                    derived_fields.compute_derived_fields(project, self.write_progress)
            export_options = exporter.ExportOptions(format_name, options["sharing"], options["source"])
            export = exporter.TweetExport(project, None, export_options)
            files.write_output(output, export)
            result, description = {"exported": export.exported_count}, format_count(export.exported_count)
        if output != "-":
            self.write_result(
                options["json"], {"file": output, **result}, f"Wrote {description} to {output}."
            )
