"""Stream exports for mapping tools. They have one record per tweet and place, and are not read back."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import batched
from typing import Any

import orjson

from annotator.formats.labels import join_labels
from annotator.formats.spreadsheets import stream_csv
from annotator.formats.writing import EXPORT_FORMATS, ExportFormat, ExportRow

_CHUNK_SIZE = 1000
_HXL_TAGS = {
    "id": "#meta+id",
    "text": "#description",
    "posted_at": "#date+reported",
    "author": "#contact+name",
    "classes": "#sector+list",
    "label_source": "#meta+label_source",
    "urgency": "#severity+score+num",
    "name": "#loc+name",
    "kind": "#loc+type",
    "code": "#loc+code",
    "country": "#country+code+v_iso2",
    "latitude": "#geo+lat",
    "longitude": "#geo+lon",
    "mention": "#meta+mention",
}


def _iter_records(rows: Iterable[ExportRow]) -> Iterator[dict[str, Any]]:
    """Yield a flat record per row and place. A row without a place yields one, with null place fields."""
    for row in rows:
        tweet_fields = dict.fromkeys(_HXL_TAGS) | {
            "id": row.source_id,
            "text": row.text,
            "posted_at": row.posted_at,
            "author": row.author,
            "classes": join_labels(row.predictions if row.labels is None else row.labels),
            "label_source": row.label_source,
            "urgency": row.urgency,
        }
        yield from ({**tweet_fields, **place} for place in row.places or [{}])


def _stream_hxl(rows: Iterable[ExportRow], classes: Sequence[str]) -> Iterator[bytes]:
    def iter_cells() -> Iterator[list[Any]]:
        yield list(_HXL_TAGS.values())
        yield from (list(record.values()) for record in _iter_records(rows))

    return stream_csv(list(_HXL_TAGS), iter_cells())


def _build_feature(record: dict[str, Any]) -> dict[str, Any]:
    point = {"type": "Point", "coordinates": [record["longitude"], record["latitude"]]}
    return {
        "type": "Feature",
        "geometry": None if record["latitude"] is None else point,
        "properties": record,
    }


def _stream_geojson(rows: Iterable[ExportRow], classes: Sequence[str]) -> Iterator[bytes]:
    yield b'{"type":"FeatureCollection","features":['
    for index, records in enumerate(batched(_iter_records(rows), _CHUNK_SIZE, strict=False)):
        yield (b",\n" if index else b"\n") + b",\n".join(
            orjson.dumps(_build_feature(record)) for record in records
        )
    yield b"\n]}\n"


ALL_EXPORT_FORMATS = EXPORT_FORMATS | {
    "geojson": ExportFormat(
        "GeoJSON", ".geojson", "application/geo+json", _stream_geojson, has_derived_fields=True
    ),
    "hxl": ExportFormat("HXL", ".csv", "text/csv; charset=utf-8", _stream_hxl, has_derived_fields=True),
}
