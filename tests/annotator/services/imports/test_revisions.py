from datetime import UTC, datetime, timedelta

import pytest
from django.db import transaction
from hypothesis import given, settings
from hypothesis import strategies as st

from annotator.formats.rows import Deletion, Edit, Row
from annotator.models.author_changes import TweetVersion
from annotator.models.queues import Queue
from annotator.services.imports import api_ingestion
from annotator.services.imports.senders import Sender
from annotator.services.labels import decisions
from annotator.services.tweets import author_changes, triage
from tests.builders import label_groups

POSTED_AT = datetime(2026, 3, 9, 10, tzinfo=UTC)
OLD_TEXT, NEW_TEXT = "The ford is passable", "The ford is NOT passable"


def build_post(text=OLD_TEXT, source_id="1", **fields):
    return Row(1, text, source_id, POSTED_AT, "ana", **fields)


def build_edit(text=NEW_TEXT, minutes=1):
    return build_post(text, edit=Edit(POSTED_AT + timedelta(minutes=minutes)))


def store_rows(project, *rows):
    return api_ingestion.get_daily_importer(project, None, Sender("source:1", True), "feed").store_rows(rows)


def get_texts(project):
    return list(project.tweets.order_by("id").values_list("text", flat=True))


def test_an_edit_replaces_the_text_keeps_the_history_and_needs_a_new_prediction(project, login_as):
    store_rows(project, build_post())
    old_group_id = project.groups.get().id

    result = store_rows(project, build_edit())

    group = project.groups.get()
    assert (result.added_count, result.existing_count, result.edited_count) == (0, 0, 1)
    assert (group.text, group.posted_at, project.tweet_count, project.group_count) == (
        NEW_TEXT,
        POSTED_AT,
        1,
        1,
    )
    assert group.id != old_group_id
    assert group.prediction.prediction_version == group.prediction.NEW
    assert not project.review_requests.exists()
    assert OLD_TEXT in login_as("analyst").get(f"/p/flood/tweets/{group.id}/").text


@pytest.mark.parametrize("is_imported_label", [False, True])
def test_an_edited_tweet_keeps_its_label_and_goes_back_for_review(project, login_as, is_imported_label):
    store_rows(project, build_post(labels=("water",) if is_imported_label else None))
    if not is_imported_label:
        label_groups(project, project.groups.all(), "water")

    store_rows(project, build_edit(), build_edit("The ford is gone", 2))

    tweet, request = project.tweets.get(), project.review_requests.get()
    label = decisions.get_tweet_labels({tweet.id: tweet.group_id})[tweet.id]
    assert (label.yes, project.labelled_count) == ([project.classes.get(name="water").id], 1)
    assert (request.queue, request.group_id) == (Queue.FLAGGED, tweet.group_id)
    desk_page = login_as("annotator").get(f"/p/flood/desk/?tweet={tweet.group_id}")
    assert "Upwell flagged it: Its author" in desk_page.text


def test_an_edit_reopens_and_unverifies_a_marked_tweet_and_tells_its_owner(project, get_user, login_as):
    store_rows(project, build_post(), Row(2, f"RT @ana: {OLD_TEXT}", "2"))
    owner, old_group_id = get_user("analyst"), project.groups.get().id
    triage.update_triage_state(
        project, owner, old_group_id, owner=owner, truth="verified", status="closed", note="Rang the warden"
    )

    store_rows(project, build_edit())

    state = project.triage_states.get(group__text=NEW_TEXT)
    assert (state.owner, state.truth, state.status) == (owner, "", "open")
    assert [note.note for note in triage.get_notes(state.group_id)] == ["Rang the warden"]
    assert project.triage_states.get(group_id=old_group_id).truth == "verified"
    assert "has edited a tweet that you were handling" in login_as("analyst").get("/p/flood/").text


def test_a_deletion_removes_every_version_but_keeps_the_notes_for_the_owner(project, get_user, login_as):
    store_rows(project, build_post(), build_edit())
    owner, client = get_user("analyst"), login_as("analyst")
    triage.update_triage_state(project, owner, project.groups.get().id, owner=owner, note="Boat sent")

    result = store_rows(project, Deletion(1, "1"), Deletion(2, "unknown"))
    replay = store_rows(project, build_post())

    assert (result.deleted_count, get_texts(project), TweetVersion.objects.count()) == (1, [], 0)
    assert [row.reason for row in replay.rejected_rows] == ["Its author has deleted this post."]
    assert "Boat sent" in client.get("/p/flood/").text
    path = f"/p/flood/tweets/changes/{author_changes.get_unread_changes(project, owner).get().id}/dismiss/"
    client.post(path)
    assert "Boat sent" not in client.get("/p/flood/").text
    assert client.post(path, {"erase": 1}).status_code == 403
    assert "Boat sent" in client.get("/p/flood/tweets/changes/").text
    login_as("administrator").post(path, {"erase": 1})
    assert not project.author_changes.exists()


@settings(max_examples=15)
@given(st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=3), min_size=1, max_size=3), st.booleans())
def test_the_newest_version_wins_in_any_order_and_any_batches(project, batches, has_new_ids):
    def build_version(number):
        if number and has_new_ids:
            return build_post(f"Version {number}", str(number + 1), edit=Edit(None, ("1", "2")[:number]))
        return build_edit(f"Version {number}", number) if number else build_post("Version 0")

    with transaction.atomic():
        for numbers in batches:
            store_rows(project, *map(build_version, numbers))
        newest_number = max(map(max, batches))

        assert get_texts(project) == [f"Version {newest_number}"]
        assert (project.tweet_count, project.groups.count()) == (1, 1)
        assert store_rows(project, Deletion(1, build_version(newest_number).source_id)).deleted_count == 1
        transaction.set_rollback(True)


def test_replaying_a_post_and_its_edit_changes_nothing(project):
    store_rows(project, build_post(), build_edit())

    result = store_rows(project, build_post(), build_edit())

    assert (result.existing_count, result.edited_count, result.rejected_rows) == (2, 0, [])
    assert get_texts(project) == [NEW_TEXT]
