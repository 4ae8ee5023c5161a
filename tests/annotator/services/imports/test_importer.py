import io
import zipfile
from datetime import UTC, datetime, timedelta

import pytest

from annotator.formats.layout import ReadOptions
from annotator.models.jobs import Job
from annotator.services.annotation import commands
from annotator.services.classes import editing
from annotator.services.common.exceptions import ServiceError
from annotator.services.imports import batches, importer, undo, uploads
from annotator.services.operations import scheduler
from annotator.services.projects import class_set, lifecycle
from annotator.services.projects.class_set import ClassSet
from annotator.services.tweets import triage
from tests import builders
from tests.file_builders import export_columns, import_file

TWEETS_CSV = "id,text,labels\n1,No water here,water\n2,Nice day,none\n3,Tents wanted,\n"


def get_counts(record):
    return record.added, record.present, record.labelled, record.rejected, record.conflict_count


def get_problems(record):
    return list(record.problems.order_by("id").values_list("line", "reason"))


def run_undo(project, record):
    undo.undo_import(project, record, None)
    scheduler.run_job_to_completion(record.job)
    record.refresh_from_db()


def get_class_names(project):
    return [tweet_class.name for tweet_class in ClassSet(project)]


def test_a_file_imports_tweets_with_their_metadata_and_labels(project):
    project.time_zone = "Asia/Kathmandu"
    project.save(update_fields=["time_zone"])
    record = import_file(
        project, "id,text,labels,date,author,town\n007,NA,WATER;Roads,2015-04-25 11:56,ana,Lim\n"
    )
    tweet = project.tweets.get()
    assert (tweet.source_id, tweet.text, tweet.author, tweet.metadata) == (
        "007",
        "NA",
        "ana",
        {"town": "Lim"},
    )
    assert tweet.posted_at == datetime(2015, 4, 25, 6, 11, tzinfo=UTC)
    assert export_columns(project, "labels unknown") == [("water;Roads", "")]
    assert get_counts(record) == (1, 0, 1, 0, 0)


@pytest.mark.parametrize(
    "content", [TWEETS_CSV, "text,labels\nHelp,water\nHelp,none\nOther,\n"], ids=["ids", "no ids"]
)
def test_importing_twice_adds_nothing(project, content):
    assert get_counts(import_file(project, content)) == (3, 0, 2, 0, 0)
    assert get_counts(import_file(project, content)) == (0, 3, 0, 0, 0)


def test_a_class_that_first_appears_in_a_later_batch_is_negative_for_the_earlier_rows(project, monkeypatch):
    monkeypatch.setattr(importer, "IMPORT_BATCH_SIZE", 1)
    import_file(project, "id,text,labels\n1,a,water\n2,b,roads\n")
    assert export_columns(project, "labels unknown") == [("water", ""), ("roads", "")]


def test_an_old_file_leaves_a_later_class_unknown_unless_it_names_it(project):
    import_file(project, TWEETS_CSV)
    class_set.create_class(project, "roads")
    assert get_counts(import_file(project, TWEETS_CSV)) == (0, 3, 0, 0, 0)
    assert export_columns(project, "unknown") == [("roads",), ("roads",), ("",)]
    import_file(project, "id,labels\n1,water;roads\n2,none\n")
    assert export_columns(project, "labels unknown") == [("water;roads", ""), ("none", ""), ("", "")]


def test_class_columns_leave_the_other_classes_unknown(project):
    import_file(project, "text,water,shelter\na,1,0\n")
    assert export_columns(project, "labels unknown") == [("water", "medical")]


def test_a_later_file_labels_stored_tweets_but_never_overwrites_a_human_label(project):
    import_file(project, "id,text\n1,a\n2,b\n")
    builders.label_groups(project, [project.tweets.get(source_id="2").group], "shelter")
    record = import_file(project, "id,labels\n1,water\n2,water\n9,water\n")
    assert export_columns(project) == [("1", "water"), ("2", "shelter")]
    assert get_problems(record) == [
        (4, "It has no text, and no stored tweet has the id “9”."),
        (3, "The file says “water”, but its label is “shelter”."),
    ]


def test_one_id_with_another_text_or_label_in_the_same_file_is_reported(project):
    record = import_file(project, "id,text,labels\n1,a,water\n1,b,water\n1,a,none\n")
    assert get_counts(record) == (1, 1, 1, 1, 1)
    assert get_problems(record)[0] == (3, "The id “1” already belongs to a tweet with another text.")
    assert export_columns(project, "text labels") == [("a", "water")]


def test_test_labels_for_stored_tweets_are_held_out_until_they_are_undone(project):
    import_file(project, "id,text,split\n1,a,\n2,b,train\n")
    record = import_file(project, "id,text,labels,split\n1,a,water,test\n2,b,,test\n")
    assert list(project.labels.values_list("split", "group__held_out")) == [("test", "test")]
    assert get_problems(record) == [(3, "The file puts it in test, but it is in train.")]
    run_undo(project, record)
    assert export_columns(project, "labels split") == [("", ""), ("", "train")]
    assert not project.groups.exclude(held_out="").exists()


def test_a_single_label_project_rejects_only_the_row_with_two(db):
    record = import_file(lifecycle.create_project("One", multi_label=False), "text,labels\na,x;y\nb,x\n")
    assert (record.added, get_problems(record)) == (
        1,
        [(2, "It has several labels, and this project allows one.")],
    )


def test_an_undo_removes_tweets_labels_and_new_classes_and_the_file_can_be_reimported(project, monkeypatch):
    monkeypatch.setattr(undo, "UNDO_BATCH_SIZE", 1)
    import_file(project, "id,text\n1,Stored before\n")
    content = "id,text,labels\n1,Stored before,water\n2,RT @a: stored before,roads\n3,New,roads\n"
    run_undo(project, import_file(project, content))
    assert export_columns(project) == [("1", "")]
    assert (project.tweet_count, project.group_count, project.labelled_count) == (1, 1, 0)
    assert (project.groups.get().size, get_class_names(project)) == (1, ["water", "shelter", "medical"])
    import_file(project, content)
    assert export_columns(project) == [("1", "water"), ("2", "roads"), ("3", "roads")]


def test_an_undo_keeps_tweets_labelled_or_triaged_since(project):
    record = import_file(project, "id,text,labels\n1,a,roads\n2,b,water\n3,c,water\n")
    first, second, _ = project.groups.order_by("id")
    builders.label_groups(project, [first], "roads")
    triage.update_triage_state(project, None, second.id, urgent=True)
    run_undo(project, record)
    assert (export_columns(project), record.retained_count) == ([("1", "roads"), ("2", "")], 2)


def test_an_undo_keeps_a_tweet_that_someone_has_flagged(project, get_user):
    record = import_file(project, "id,text\n1,a\n2,b\n")
    commands.flag_tweet(project, get_user("annotator"), project.groups.get(text="b").id, "Is this a request?")
    run_undo(project, record)
    assert (export_columns(project), project.review_requests.get().note) == (
        [("2", "")],
        "Is this a request?",
    )


def test_an_undo_leaves_what_a_later_file_also_holds_until_that_is_undone_too(project):
    header = "id,text,labels,split\n"
    first = import_file(project, header + "1,a,water,\n2,b,water,test\n3,c,water,\n4,d,water,\n")
    second = import_file(project, header + "2,b,water,test\n3,c,,\n4,d,shelter,\n5,e,,\n")
    run_undo(project, first)
    assert export_columns(project, "id labels split") == [
        ("2", "water", "test"),
        ("3", "", ""),
        ("4", "", ""),
        ("5", "", ""),
    ]
    assert (project.labelled_count, first.retained_count) == (1, 3)
    run_undo(project, second)
    assert export_columns(project) == []


def test_labels_and_splits_from_several_files_remain_until_all_are_undone(project):
    import_file(project, "id,text\n1,a\n")
    records = [import_file(project, "id,text,labels,split\n1,a,water,test\n") for _ in range(3)]
    remaining_rows = []
    for record in records:
        run_undo(project, record)
        remaining_rows += export_columns(project, "labels split")
    assert remaining_rows == [("water", "test"), ("water", "test"), ("", "")]


def test_a_file_does_not_restore_a_class_that_an_administrator_archived(project):
    import_file(project, "text,labels\na,roads\n")
    editing.archive_class(project, None, ClassSet(project).find_by_name("roads"))
    import_file(project, "text,labels\na,roads\n")
    assert "roads" not in get_class_names(project)


def start_upload(project, data, name="tweets.csv"):
    draft = importer.create_draft_import(project, name, io.BytesIO(data), len(data))
    importer.start_import(project, None, draft, ReadOptions())
    return draft


def test_an_upload_in_many_chunks_is_read_completely_and_then_deleted(project, monkeypatch):
    monkeypatch.setattr(uploads, "CHUNK_SIZE", 16)
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        archive.writestr("tweets.csv", TWEETS_CSV)
    scheduler.run_job_to_completion(start_upload(project, data.getvalue(), "all.zip").job)
    assert export_columns(project) == [("1", "water"), ("2", "none"), ("3", "")]
    assert not project.blobs.exists()


def test_an_interrupted_job_resumes_without_losing_or_duplicating_a_row(project, monkeypatch):
    monkeypatch.setattr(importer, "IMPORT_BATCH_SIZE", 2)
    monkeypatch.setattr(importer, "_estimate_row_size", lambda row: importer.MAX_CACHED_BYTES)
    record, ingest_batch = start_upload(project, b"text\nsame\nsame\nsame\nother\n"), batches.ingest_batch

    def fail_second_batch(project, action, prepared_rows, scope):
        result = ingest_batch(project, action, prepared_rows, scope)
        if prepared_rows[0].row.line == 4:
            raise ServiceError("The disk is full.")
        return result

    with monkeypatch.context() as patch:
        patch.setattr(batches, "ingest_batch", fail_second_batch)
        with pytest.raises(ServiceError, match="disk is full"):
            scheduler.run_job_to_completion(record.job)
    assert project.tweets.count() == 2
    Job.objects.filter(id=record.job_id).update(status=Job.Status.QUEUED)
    scheduler.run_job_to_completion(record.job)
    record.refresh_from_db()
    assert (get_counts(record), project.tweets.count()) == ((4, 0, 0, 0, 0), 4)


def test_an_import_that_is_undone_while_queued_stores_nothing(project):
    record = start_upload(project, TWEETS_CSV.encode())
    queued_job = record.job
    run_undo(project, record)
    queued_job.refresh_from_db()
    assert (queued_job.status, project.tweets.count(), project.blobs.count()) == ("cancelled", 0, 0)


def test_an_expired_draft_is_deleted_by_a_later_upload(project):
    expired_draft = importer.create_draft_import(project, "old.csv", io.BytesIO(b"a"), 1)
    project.imports.update(created_at=expired_draft.created_at - timedelta(days=2))
    importer.create_draft_import(project, "new.csv", io.BytesIO(b"b"), 1)
    assert ([record.name for record in project.imports.all()], project.blobs.count()) == (["new.csv"], 1)


@pytest.mark.parametrize("date", ["1970-01-01", "2072-01-12"])
def test_an_implausible_date_gets_a_notice(project, date):
    table = f"text,posted_at\nNo water,2026-03-09T10:00Z\nNo tents,{date}T10:00Z\n"
    [notice] = import_file(project, table).notices
    assert notice["text"].startswith(
        f"Line 3 is dated {date}, which is probably wrong. The file has 1 such date,"
    )
