import pytest

from annotator.formats.layout import ReadOptions
from annotator.formats.reading import TweetReader
from annotator.formats.rows import InvalidRow


@pytest.fixture(scope="session")
def write_file(tmp_path_factory):
    """Return a function that writes a file. The session scope lets hypothesis call it for every example."""
    directory = tmp_path_factory.mktemp("files")

    def write_content(content, name="tweets.csv"):
        path = directory / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_content


@pytest.fixture(scope="session")
def open_reader(write_file):
    return lambda content, name="tweets.csv", **options: TweetReader(
        write_file(content, name), ReadOptions(**options)
    )


@pytest.fixture(scope="session")
def read_rows(open_reader):
    """Return a function that reads the named `fields` of each row, and (line, reason) for an invalid row."""

    def read_fields(content, fields="source_id text labels", name="tweets.csv", **options):
        return [
            (row.line, row.reason) if isinstance(row, InvalidRow) else select_fields(row, fields.split())
            for row in open_reader(content, name, **options)
        ]

    def select_fields(row, fields):
        values = tuple(getattr(row, field) for field in fields)
        return values if len(values) > 1 else values[0]

    return read_fields
