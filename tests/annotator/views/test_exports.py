import gzip

import pytest

from annotator.models.projects import ActionKind
from tests import builders
from tests.file_builders import parse_csv

EXPORTS_URL = "/p/flood/exports/"


def test_a_filtered_download_is_sent_and_logged(project, login_as):
    builders.add_tweets(project, ["Water, call 9841234567", "Tents"])
    analyst = login_as("analyst")
    assert "1 tweet</a> passes your filters" in analyst.get(EXPORTS_URL + "?q=water").text
    response = analyst.post(EXPORTS_URL + "?q=water", {"format": "csv", "sharing": "masked"})
    content = response.getvalue()
    assert response["Content-Disposition"] == 'attachment; filename="flood-masked.csv"'
    assert content.startswith(b"\xef\xbb\xbf")
    assert [row["text"] for row in parse_csv(content)] == ["Water, call [phone]"]
    expected_log_entry = "<bdi>analyst</bdi> exported 1 tweet to CSV, with contact details masked (filtered)"
    assert expected_log_entry in analyst.get(EXPORTS_URL).text


def test_a_download_is_compressed_for_a_browser_that_accepts_it(project, login_as):
    builders.add_tweets(project, [f"No water in ward {n}" for n in range(2500)])
    analyst, form = login_as("analyst"), {"format": "csv", "sharing": "full"}

    compressed_response = analyst.post(EXPORTS_URL, form, headers={"Accept-Encoding": "br, gzip"})

    assert compressed_response["Content-Encoding"] == "gzip"
    assert gzip.decompress(compressed_response.getvalue()) == analyst.post(EXPORTS_URL, form).getvalue()


def test_an_unknown_format_exports_nothing(project, login_as):
    builders.add_tweets(project, ["a"])
    response = login_as("analyst").post(EXPORTS_URL, {"format": "doc", "sharing": "full"})
    assert "Select a valid choice" in response.text
    assert not project.actions.filter(kind=ActionKind.EXPORT).exists()


def test_an_empty_project_shows_the_prerequisites_of_an_export(project, login_as):
    text = login_as("analyst").get(EXPORTS_URL).text
    assert "No tweets to export" in text
    assert "After the first run" in text


def test_the_classes_download_as_a_classes_file(project, login_as):
    rows = parse_csv(login_as("analyst").get(EXPORTS_URL + "classes.csv").getvalue())
    assert rows[0] == {"name": "water", "description": "Drinking water"}


@pytest.mark.parametrize("path", ["", "model/"])
@pytest.mark.parametrize(("name", "status"), [("annotator", 403), ("outsider", 404)])
def test_annotators_and_outsiders_cannot_export(project, login_as, name, status, path):
    assert login_as(name).post(EXPORTS_URL + path, {"format": "csv", "sharing": "full"}).status_code == status


def test_the_audit_log_omits_the_text_of_a_semantic_search(project, login_as):
    builders.add_tweets(project, ["Zorblat needs water"])
    login_as("analyst").post(
        EXPORTS_URL + "?mode=meaning&q=Zorblat+needs+water", {"format": "csv", "sharing": "ids"}
    )
    assert project.actions.get(kind=ActionKind.EXPORT).detail == {"query": ""}
