"""Read an RSS or Atom feed that is already in memory."""

from annotator.formats.layout import Layout, ReadOptions
from annotator.formats.platforms.rss import iter_feed_records
from annotator.formats.records import RowParser
from annotator.formats.rows import InvalidRow, Row


def read_feed(data: bytes) -> list[Row | InvalidRow]:
    """Return a row for each entry of the feed in `data`. Raise `FormatError` if `data` is not a feed."""
    parser = RowParser(Layout("", "RSS or Atom", []), ReadOptions(), is_json=True)
    return [
        record if isinstance(record, InvalidRow) else parser.parse_record(*record)
        for record in iter_feed_records(data)
    ]
