import io

from django.apps import apps

from annotator.models.projects import Project
from annotator.services.imports import uploads
from annotator.services.indexes import embedding, full_text, vector_store
from annotator.services.jobs import runner
from annotator.services.operations import deletion, scheduler
from annotator.services.projects import lifecycle
from annotator.services.training import runs
from tests import builders
from tests.file_builders import import_file


def find_models_containing(text):
    """Return the names of the models that have `text` in any column of any row."""
    return {
        model.__name__
        for model in apps.get_app_config("annotator").get_models()
        for row in model.objects.values_list()
        for value in row
        if text.encode() in (bytes(value) if isinstance(value, bytes | memoryview) else str(value).encode())
    }


def test_a_deleted_tweet_leaves_no_text_or_vector_even_in_a_model(populated_project, login_as):
    text = "Call Zorblat on the hill for water"
    group, _ = builders.add_tweets(populated_project, [text, f"RT @a: {text}"])
    builders.label_groups(populated_project, [group], "water")
    builders.train_project(populated_project, method="paper")
    assert find_models_containing(text) == {"Tweet", "Group", "Blob"}
    client, url = login_as("administrator"), f"/p/flood/tweets/{group.id}/delete/"
    assert "all 2 copies" in client.get(url).text

    assert "Start a new run" in client.post(url, {"sure": ""}, follow=True).text
    scheduler.run_until_idle(populated_project)
    assert (find_models_containing(text), full_text.count_matches(populated_project, "zorblat", 5)) == (
        set(),
        0,
    )
    block_ids = populated_project.vector_blocks.values_list("id", flat=True)
    vector_ids = [id for ids, _ in vector_store.iter_blocks(block_ids) for id in ids]
    assert (len(vector_ids), group.id in vector_ids) == (96, False)
    assert (populated_project.tweet_count, populated_project.labelled_count) == (96, 48)


def test_a_run_that_has_read_a_tweet_does_not_store_it_after_its_deletion(populated_project):
    text = "Call Zorblat on the hill for water"
    [group] = builders.add_tweets(populated_project, [text])
    builders.label_groups(populated_project, [group], "water")
    embedding.set_encoder(populated_project, "")
    runner.run_step(runs.start_run(populated_project, None, method="paper").job_id)

    deletion.delete_tweet(populated_project, group, None)
    scheduler.run_until_idle(populated_project)

    assert (populated_project.live_model.run.options["method"], find_models_containing(text)) == (
        "paper",
        set(),
    )


def test_a_deleted_tweet_leaves_no_rejected_row_or_upload_that_holds_it(project, login_as):
    content = (
        'id,text,split\n1,"Call ""Zorblat"" now",\n2,"RT @a: Call ""Zorblat"" now",later\n3,Other,later\n'
    )
    import_record = import_file(project, content)
    uploads.save_upload(import_record, io.BytesIO(content.encode()))
    assert find_models_containing("Zorblat") == {"Tweet", "Group", "ImportProblem", "Blob"}
    login_as("administrator").post(f"/p/flood/tweets/{project.groups.get().id}/delete/", {"sure": ""})
    assert (find_models_containing("Zorblat"), find_models_containing("Other")) == (set(), {"ImportProblem"})


def test_deleting_a_project_requires_its_name_and_removes_only_its_rows(trained_project, login_as):
    other_project, client = lifecycle.create_project("Other"), login_as("administrator")
    builders.add_tweets(other_project, ["No drinking water in Ashby"])
    client.post("/p/flood/settings/delete/", {"name": "Other"})
    assert client.get("/p/flood/").status_code == 200

    client.post("/p/flood/settings/delete/", {"name": "Flood"})
    assert client.get("/p/flood/").status_code == 404
    scheduler.run_jobs_inline(trained_project.jobs.all())
    assert list(Project.objects.all()) == [other_project]
    row_counts = {
        model.__name__: model.objects.count()
        for model in apps.get_app_config("annotator").get_models()
        if model.objects.exists()
    }
    assert row_counts == {
        "Project": 1,
        "Action": 1,
        "Tweet": 1,
        "Group": 1,
        "Prediction": 1,
        "RollupDelta": 1,
    }
    assert full_text.count_matches(trained_project, "water", 5) == 0
    assert full_text.count_matches(other_project, "water", 5) == 1
