import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from annotator.services.operations import scheduler
from annotator.services.projects import lifecycle
from tests.file_builders import export_columns, import_file, parse_csv

IMPORTS_URL = "/p/flood/imports/"
AMBIGUOUS_CSV = "id;text;Topic;date\n1;<b>No water</b>;roads;01/02/2024\n2;;water;\n"


@pytest.fixture
def administrator(login_as):
    return login_as("administrator")


def upload_file(client, content, name="tweets.csv", path=IMPORTS_URL):
    return client.post(
        path, {"file": SimpleUploadedFile(name, content.encode())}, headers={"Referer": IMPORTS_URL}
    )


def test_a_file_is_previewed_corrected_imported_and_undone(project, administrator):
    import_url = upload_file(administrator, AMBIGUOUS_CSV, "<i>tweets.csv").url
    assert "could be day first" in administrator.get(import_url).text
    administrator.post(import_url)
    assert not project.jobs.exists()

    corrected_url = import_url + "?date_order=dmy&labels_column=Topic"
    preview = administrator.get(corrected_url)
    assert preview.context["classes"] == [("roads", None, 1)]
    assert "&lt;b&gt;No water" in preview.text
    assert "<i>" not in preview.text
    assert (project.tweets.count(), project.classes.count()) == (0, 3)

    for _ in range(2):
        administrator.post(corrected_url)
    assert "No worker is running" in administrator.get(import_url).text
    scheduler.run_job_to_completion(project.jobs.get())
    assert export_columns(project, "id labels posted_at") == [("1", "roads", "2024-02-01T00:00:00+00:00")]
    assert "1 row rejected" in administrator.get(import_url).text
    assert parse_csv(administrator.get(import_url + "problems.csv").getvalue()) == [
        {"line": "3", "problem": "rejected", "reason": "It has no text.", "row": "2,,water,"}
    ]

    administrator.post(import_url + "undo/", {"sure": "1"})
    scheduler.run_job_to_completion(project.imports.get().job)
    assert "Its tweets and labels are gone" in administrator.get(import_url).text
    assert export_columns(project) == []


def test_a_label_conflict_is_shown_with_a_link_to_its_tweet(project, administrator):
    import_file(project, "id,text,labels\n1,a,water\n")
    import_record = import_file(project, "id,text,labels\n1,a,shelter\n")
    text = administrator.get(f"{IMPORTS_URL}{import_record.id}/").text
    assert "The file says “shelter”, but its label is “water”." in text
    assert f'/{project.groups.get().id}/">a</a>' in text


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("text_column=gone", "There is no column “gone”"),
        ("encoding=hex", "There is no encoding"),
        ("delimiter=ab&date_order=dmy", "Select a valid choice"),
        ("time_zone=Mars&date_order=dmy", "is not a time zone"),
    ],
)
def test_an_invalid_read_option_is_explained_and_starts_no_job(project, administrator, query, message):
    assert message in administrator.post(f"{upload_file(administrator, AMBIGUOUS_CSV).url}?{query}").text
    assert not project.jobs.exists()


def test_a_discarded_upload_leaves_nothing(project, administrator):
    administrator.post(upload_file(administrator, AMBIGUOUS_CSV).url + "discard/")
    assert (project.imports.count(), project.blobs.count()) == (0, 0)


def test_a_classes_file_adds_its_classes_or_says_why_not(project, administrator):
    upload_file(
        administrator, "name,description\nWater,Other words\nroads,Blocked\n", path=IMPORTS_URL + "classes/"
    )
    assert list(project.classes.values_list("description", flat=True))[::3] == ["Drinking water", "Blocked"]
    upload_file(administrator, "a,b\n1,2\n", path=IMPORTS_URL + "classes/")
    assert "needs a column “name”" in administrator.get(IMPORTS_URL).text


@pytest.mark.parametrize(("name", "status"), [("annotator", 403), ("analyst", 403), ("outsider", 404)])
def test_only_administrators_import(project, login_as, name, status):
    assert upload_file(login_as(name), AMBIGUOUS_CSV).status_code == status
    assert not project.imports.exists()


def test_another_projects_import_is_not_found(project, administrator):
    import_record = import_file(lifecycle.create_project("Other"), "text\na\n")
    import_url = f"{IMPORTS_URL}{import_record.id}/"
    responses = [
        administrator.get(import_url),
        administrator.get(import_url + "problems.csv"),
        administrator.post(import_url + "undo/", {"sure": "1"}),
    ]
    assert [response.status_code for response in responses] == [404] * 3


def test_the_preview_lists_the_rows_that_the_project_would_reject(project, administrator):
    import_file(project, "id,text\n1,Well is dry\n")
    preview = administrator.get(upload_file(administrator, "id,text\n1,Roof is gone\n2,Road is cut\n").url)
    assert "already belongs to a tweet with another text" in preview.text
    assert project.tweets.count() == 1
