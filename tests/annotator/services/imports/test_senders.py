"""Which tweets an import may edit or delete, and how many edits one transaction applies."""

import io
import json

import pytest

from annotator.formats.layout import ReadOptions
from annotator.formats.rows import Edit, Row
from annotator.services.accounts import api_tokens
from annotator.services.imports import importer, revisions, streaming
from annotator.services.operations import scheduler
from tests.file_builders import import_file

LONG_ID = "113456789012345678"


def build_status(id, text, **fields):
    return {"id": id, "content": text, "account": {"acct": "ana"}} | fields


def build_edit(id, text, minute=0):
    return build_status(id, text, edited_at=f"2026-03-09T10:{minute:02}:00Z")


def build_deletion(id):
    return {"event": "delete", "payload": id}


def import_values(project, *values):
    return import_file(project, "".join(json.dumps(value) + "\n" for value in values))


def get_texts(project):
    return list(project.tweets.order_by("id").values_list("text", flat=True))


@pytest.fixture
def create_client(project, get_user, client):
    """A function that returns a function that posts values with a new token. All tokens have one name."""

    def create_poster(role="collector"):
        secret = api_tokens.create_token(project, get_user("administrator"), "feed", role)
        options = {"content_type": "application/json", "headers": {"Authorization": f"Bearer {secret}"}}
        return lambda *values: client.post("/api/v1/tweets", {"tweets": values}, **options).json()

    return create_poster


@pytest.mark.parametrize(
    "change",
    [
        build_edit(LONG_ID, "Road shut"),
        build_deletion(LONG_ID),
        {"id": "9", "text": "Road shut", "edit_history_tweet_ids": [LONG_ID, "9"]},
    ],
)
def test_a_collector_cannot_change_a_post_of_another_sender(project, create_client, change):
    create_client()(build_status(LONG_ID, "Road open"))
    post_values = create_client()
    post_values({"id": LONG_ID, "labels": None})

    receipt = post_values(change)

    assert "this sender did not deliver" in str(receipt["rejected"])
    assert (get_texts(project), project.superseded_ids.count()) == (["Road open"], 0)


def test_a_collector_changes_its_posts_of_an_earlier_day_that_a_file_had_first(project, create_client):
    import_file(project, "id,text\n1,Road open\n2,Ford open\n")
    post_values = create_client()
    post_values(build_status("1", "Road open"), build_status("2", "Ford open"), build_status("3", "Dry"))
    project.imports.update(name="tweets posted by feed on 2026-03-09")

    receipt = post_values(build_edit("1", "Road shut"), build_deletion("2"), build_deletion("3"))

    assert (receipt["rejected"], get_texts(project), project.imports.count()) == ([], ["Road shut"], 3)


def test_an_administrator_changes_any_post_with_a_unique_id(project, create_client):
    create_client()(build_status(LONG_ID, "Road open"))

    assert import_values(project, build_edit(LONG_ID, "Road shut")).edited == 1
    assert create_client("administrator")(build_deletion(LONG_ID))["deleted"] == 1


def test_a_short_id_changes_a_post_of_another_file_only_if_their_times_match(project):
    def build_submission(id, text):
        fields = {"_submission_time": "2026-03-09T10:00:07", "meta/deprecatedID": "uuid:1"}
        return fields | {"_id": id, "message": text}

    import_file(project, "id,text\n41,Road open\n")
    import_values(project, build_submission(42, "Well dry"))

    record = import_values(project, build_submission(41, "No tents"), build_submission(42, "Well full"))
    deletion_record = import_values(project, build_deletion("41"))

    assert get_texts(project) == ["Road open", "Well full"]
    assert "same short id" in record.problems.get().reason
    assert "same short id" in deletion_record.problems.get().reason


def test_a_reddit_deletion_is_matched_by_its_id_and_time(project):
    comment = {"id": "k3x9", "body": "Road open", "created_utc": 1700000000}
    import_values(project, comment)

    assert import_values(project, comment | {"body": "[deleted]"}).deleted == 1


@pytest.mark.parametrize("entry_point", ["file", "upload", "pipe", "api"])
def test_a_transaction_applies_a_bounded_number_of_edits(project, create_client, edit_counts, entry_point):
    values = [build_status("1", "Level 0"), *(build_edit("1", f"Level {n}", n) for n in range(1, 6))]
    lines = [json.dumps(value) + "\n" for value in values]

    if entry_point == "file":
        assert import_values(project, *values).edited == 5
    elif entry_point == "upload":
        data = "".join(lines).encode()
        record = importer.create_draft_import(project, "posts.jsonl", io.BytesIO(data), len(data))
        importer.start_import(project, None, record, ReadOptions())
        scheduler.run_job_to_completion(record.job)
    elif entry_point == "pipe":
        assert streaming.import_stream(project, lines, ReadOptions(), repr, repr).edited == 5
    else:
        assert create_client()(*values)["edited"] == 5

    assert (max(edit_counts), sum(edit_counts), get_texts(project)) == (2, 5, ["Level 5"])


def test_edits_that_change_no_stored_tweet_stay_in_one_batch(project):
    rows = [Row(number, f"Entry {number}", f"urn:{number}", edit=Edit()) for number in range(30)]
    importer.create_importer(project, None, "feed").store_rows(rows[:15])

    assert revisions.split_batch(project, rows) == [rows]
