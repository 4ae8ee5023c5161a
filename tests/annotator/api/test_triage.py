import orjson
import pytest

from annotator.formats.rows import Row
from annotator.services.exports import exporter
from annotator.services.tweets.filters import Filters
from tests.builders import add_tweets


@pytest.fixture(autouse=True)
def posts(project):
    add_tweets(project, [Row(1, "Send a boat", f"sms/{author}", author=author) for author in ("ira", "tam")])


def test_a_change_applies_to_one_post_and_is_exported_with_every_note(project, api):
    api.post("triage/sms/tam", {"urgent": True, "note": "Rang"})
    state = api.post("triage/sms/tam", {"owner": "administrator", "note": "Boat sent"}).json()
    assert state == api.get("triage/sms/tam").json()
    assert [(note["author"], note["text"]) for note in state.pop("notes")] == [
        ("administrator", "Rang"),
        ("administrator", "Boat sent"),
    ]
    assert state == {"urgent": True, "waiting": False, "truth": "", "status": "", "owner": "administrator"}
    assert api.get("triage/sms/ira").json()["urgent"] is False

    options = exporter.ExportOptions("jsonl", filters=Filters(urgent="1"))
    [row] = map(orjson.loads, b"".join(exporter.TweetExport(project, None, options)).splitlines())
    assert (row["id"], row["marks"]["note"]) == ("sms/tam", "Rang\n\nBoat sent")


@pytest.mark.parametrize(
    ("body", "status_code"),
    [
        ({"status": "closed", "note": "Done", "expected": {"owner": ""}}, 409),
        ({"status": "done"}, 400),
        ({"owner": "nobody"}, 422),
        ({"urgent": True, "note": "x" * 2001}, 422),
    ],
)
def test_a_stale_or_invalid_change_has_no_effect(api, body, status_code):
    state = api.post("triage/sms/ira", {"owner": "administrator"}).json()
    assert api.post("triage/sms/ira", body).status_code == status_code
    assert api.get("triage/sms/ira").json() == state


def test_an_unknown_id_is_not_found(api):
    assert api.get("triage/sms/uma").json() == {
        "error": "This project has nothing with that id.",
        "field": "id",
    }
