import gzip
import io
import zipfile
from compression import zstd

import pytest

from annotator.formats import limits
from annotator.formats.rows import FormatError

TABLE = b"text\nhelp\n"


def build_zip(files):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def test_a_gz_file_is_read(read_rows):
    assert read_rows(gzip.compress(TABLE), "text", "tweets.csv.gz") == ["help"]


def test_a_zstd_file_with_a_long_window_is_read(read_rows):
    compressor = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 28})
    assert read_rows(compressor.compress(TABLE) + compressor.flush(), "text", "tweets.csv.zst") == ["help"]


def test_the_members_that_are_not_read_are_named(open_reader):
    files = {"a.tab": TABLE, "maps/": "", "maps/area.kml": "x", "README.txt": "x", ".DS_Store": "x"}
    reader = open_reader(build_zip(files), "all.zip")
    assert [row.text for row in reader] == ["help"]
    assert list(map(str, reader.notices)) == [
        "These files of the archive are not read: “README.txt”, “maps/area.kml”."
    ]


def test_every_data_file_of_a_zip_is_read_and_an_invalid_row_names_its_file(read_rows):
    files = {
        "a.csv": TABLE,
        "more/b.jsonl.gz": gzip.compress(b'{"text": "b"}\n{"id": 1}\n'),
        **dict.fromkeys(["README.txt", "__MACOSX/._a.csv", "photo.png"], "not a tweet"),
    }
    assert read_rows(build_zip(files), "text", "all.zip") == [
        "help",
        "b",
        (2, "In “more/b.jsonl”: It has no text."),
    ]


def test_only_the_tweets_of_an_account_archive_are_read(read_rows):
    script = 'window.YTD.x.part0 = [{"tweet": {"id_str": "1", "full_text": "%s"}}]'
    files = {
        "data/tweets.js": script % "public",
        "data/direct-messages.js": script % "private",
        "data/a.txt": "x",
    }
    assert read_rows(build_zip(files), "text", "archive.zip") == ["public"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (gzip.compress(TABLE * 50)[:-12], "damaged"),
        (zstd.compress(TABLE * 50)[:-5], "damaged"),
        (build_zip({"a.csv": TABLE})[:-30], "damaged"),
        (build_zip({"photo.png": "x"}), "holds no table"),
        (build_zip({"xl/workbook.xml": "<"}), "workbook cannot be read"),
        (gzip.compress(gzip.compress(gzip.compress(TABLE))), "nested more than 2 deep"),
    ],
    ids=["gz", "zstd", "zip", "no data", "workbook", "nested"],
)
def test_an_invalid_archive_is_rejected(read_rows, content, message):
    with pytest.raises(FormatError, match=message):
        read_rows(content)


@pytest.mark.parametrize(
    "compress",
    [gzip.compress, zstd.compress, lambda content: build_zip({"a.csv": content})],
    ids=["gz", "zstd", "zip"],
)
def test_an_archive_over_the_compression_ratio_limit_is_rejected(read_rows, monkeypatch, compress):
    monkeypatch.setattr(limits, "RATIO_EXEMPT_BYTES", limits.MB)
    with pytest.raises(FormatError, match="unpacks to more than 1 MB"):
        read_rows(compress(TABLE * 200_000))


@pytest.mark.parametrize(
    ("limit_name", "content", "message"),
    [
        ("MAX_FILE_BYTES", "text\n" + "a\n" * limits.MB, "larger than 1 MB"),
        ("MAX_RECORD_LENGTH", "text\n" + "a" * limits.MB, "line is longer than 1 MB"),
        ("MAX_RECORD_LENGTH", '[{"text": "' + "a" * 5 * limits.MB + '"}]', "line 1 is larger than 1 MB"),
    ],
    ids=["file", "line", "value"],
)
def test_input_over_a_size_limit_is_rejected(read_rows, monkeypatch, limit_name, content, message):
    monkeypatch.setattr(limits, limit_name, limits.MB)
    with pytest.raises(FormatError, match=message):
        read_rows(content)
