import io
import json

from annotator.formats.layout import ReadOptions
from annotator.formats.sources import Source
from annotator.services.imports import importer, previews
from annotator.services.projects import lifecycle
from tests.file_builders import import_file


def test_a_preview_reports_the_problems_of_the_import_and_stores_nothing(db):
    project = lifecycle.create_project("single", multi_label=False)
    import_file(project, "id,text,labels\n1,Well is dry,water\n2,Roof is gone,\n")
    content = (
        b"id,text,labels\n3,Need both,water;food\n2,Other text,\n1,Well is dry,food\n4,,\n5,Road cut,roads\n"
    )

    def get_counts():
        project.refresh_from_db()
        related = project.tweets, project.classes, project.imports, project.actions
        return project.revision, project.tweet_count, [manager.count() for manager in related]

    counts_before = get_counts()
    reader = importer.create_reader(project, Source("b.csv", lambda: io.BytesIO(content)), ReadOptions())
    preview = previews.preview_import(project, reader)
    assert get_counts() == counts_before
    assert [row.source_id for row in preview.accepted_rows] == ["1", "5"]
    problems = [(row.line, row.reason) for row in (*preview.result.rejected_rows, *preview.result.conflicts)]
    assert [line for line, _ in problems] == [2, 3, 5, 4]
    assert problems == list(
        import_file(project, content).problems.order_by("id").values_list("line", "reason")
    )


def test_a_preview_runs_no_queries_for_edits_and_deletions(project, django_assert_max_num_queries):
    import_file(project, "id,text\n" + "".join(f"{id},Ford {id} is open\n" for id in range(40)))
    status = {"account": {}, "content": "The ford is closed", "edited_at": "2026-03-09T10:00:00Z"}
    events = [status | {"id": str(id)} for id in range(20)]
    events += [{"event": "delete", "payload": str(id)} for id in range(20, 40)]
    source = Source("events.json", lambda: io.BytesIO(json.dumps(events).encode()))
    reader = importer.create_reader(project, source, ReadOptions())

    with django_assert_max_num_queries(40):
        preview = previews.preview_import(project, reader)

    assert (preview.file_summary.deletion_count, preview.result.rejected_rows) == (20, [])
    assert preview.accepted_rows[0].text == "The ford is closed"
