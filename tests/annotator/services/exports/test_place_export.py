import csv
import json

import pytest

from annotator.formats.reading import TweetReader
from annotator.services.exports.exporter import ExportOptions, TweetExport
from tests.builders import add_tweets, update_rollups


@pytest.fixture(autouse=True)
def groups(project):
    groups = add_tweets(
        project, ["No water in #Lalitpur", "Nepal needs help", "Slides in Nepal", "Kathmandu", "Help"]
    )
    groups[-1].tweets.update(metadata={"district": "Gorkha"})
    return groups


def export_text(project, *options):
    return b"".join(TweetExport(project, None, ExportOptions(*options))).decode("utf-8-sig")


def export_places(project, sharing="full"):
    return [json.loads(line)["places"] for line in export_text(project, "jsonl", sharing).splitlines()]


def test_places_are_the_same_before_and_after_the_job_and_are_not_read_back(project, tmp_path):
    project.refresh_from_db()
    places = export_places(project)
    coordinates = {"latitude": pytest.approx(27.7, abs=0.1), "longitude": pytest.approx(85.3, abs=0.1)}
    expected = {"mention": "Lalitpur", "name": "Pātan", "kind": "town", "country": "NP", "code": "1282931"}
    assert places[0] == [expected | coordinates]
    assert [place["kind"] for place in places[1]] == ["country"]
    assert [(place["mention"], place["name"]) for place in places[-1]] == [("", "Gorkha")]
    update_rollups(project)
    assert export_places(project) == places
    (path := tmp_path / "export.jsonl").write_text(export_text(project, "jsonl"), encoding="utf-8")
    assert not any("places" in row.metadata for row in TweetReader(path))


def test_a_shared_export_omits_places_from_metadata_and_an_export_of_ids_omits_spellings(project):
    update_rollups(project)
    assert export_places(project, "masked")[-1] == []
    assert [(place["mention"], place["name"]) for place in export_places(project, "ids")[0]] == [
        ("", "Pātan")
    ]


def test_geojson_and_hxl_have_a_record_per_tweet_and_place(project):
    add_tweets(project, ["From Pokhara to Kathmandu", "Thank you"])
    update_rollups(project)
    features = json.loads(export_text(project, "geojson"))["features"]
    assert features[0]["geometry"]["coordinates"] == pytest.approx([85.3, 27.7], abs=0.1)
    assert [feature["properties"]["name"] for feature in features[-3:]] == ["Pokhara", "Kathmandu", None]
    assert features[-1]["geometry"] is None
    rows = list(csv.DictReader(export_text(project, "hxl").splitlines()[1:]))
    assert [row["#loc+name"] for row in rows] == [feature["properties"]["name"] or "" for feature in features]
