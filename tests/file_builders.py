"""Helpers that import a file into a project and read its export."""

import csv
import io

from annotator.formats.layout import ReadOptions
from annotator.formats.sources import Source
from annotator.services.exports import exporter
from annotator.services.imports import importer


def import_file(project, content, name="tweets.csv", **options):
    """Import `content`, a string or bytes, with `options` as `ReadOptions`. Return the import record."""
    data = content.encode() if isinstance(content, str) else content
    reader = importer.create_reader(project, Source(name, lambda: io.BytesIO(data)), ReadOptions(**options))
    summary = importer.summarize_file(reader)
    [file_importer] = importer.create_file_importers(project, None, [(name, summary)])
    file_importer.import_file(summary, print)
    return file_importer.import_record


def parse_csv(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline="")))


def export_columns(project, columns="id labels", **options):
    """Return one tuple for each row of a CSV export, with the values of the space-separated `columns`."""
    project.refresh_from_db()
    rows = parse_csv(b"".join(exporter.TweetExport(project, None, exporter.ExportOptions(**options))))
    return [tuple(row[column] for column in columns.split()) for row in rows]


def read_csv_rows(response):
    """Return the rows of a CSV `response` as lists, including the header."""
    return list(csv.reader(io.StringIO(response.getvalue().decode("utf-8-sig"))))
