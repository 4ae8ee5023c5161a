"""The release's jobs finish, and its data can still be changed."""

import json

import pytest

from tests.release.fixtures import EXPECTED, assert_matches
from tests.stack.servers import wait_until

# A recurring job reuses its row, and gets a new `created_at` when it is queued again.
ACTIVE_JOBS = "SELECT id, kind, created_at FROM annotator_job WHERE status IN ('queued', 'running')"


@pytest.fixture(scope="module")
def initial_jobs(site):
    return site.run_query(ACTIVE_JOBS)


@pytest.fixture(scope="module")
def results_before_undo(site, initial_jobs):
    """The stored run and detection of `pending` once finished, with the queued import undo postponed.

    The run learns from three labels of that import, so the undo would otherwise cancel it.
    """
    schedule_undo = (
        "UPDATE annotator_job SET not_before = '{}-01-01 00:00:00' WHERE kind = 'import_undo.clear'"
    )
    site.run_query(schedule_undo.format(2999) + " RETURNING id")
    site.spawn("worker")
    other_jobs = {job for job in initial_jobs if job[1] != "import_undo.clear"}
    wait_until(lambda: other_jobs.isdisjoint(site.run_query(ACTIVE_JOBS)), 300)
    results = {path: site.call_project_api("pending", path) for path in ("runs/2", "detections/5")}
    site.run_query(schedule_undo.format(2000) + " RETURNING id")
    return results


@pytest.fixture(scope="module")
def processed_site(site, initial_jobs, results_before_undo):
    """The site after a worker has processed the jobs that the release left active."""
    wait_until(lambda: set(initial_jobs).isdisjoint(site.run_query(ACTIVE_JOBS)), 300)
    return site


def test_jobs_of_every_kind_finish(processed_site, initial_jobs):
    assert len({kind for _, kind, _ in initial_jobs}) == 21
    job_ids = ", ".join(str(job_id) for job_id, _, _ in initial_jobs)
    unsuccessful_jobs = processed_site.run_query(
        "SELECT kind, status, error FROM annotator_job"
        f" WHERE status = 'failed' OR crashes > 0 OR (status = 'cancelled' AND id IN ({job_ids}))"
    )
    assert unsuccessful_jobs == []
    assert "Traceback" not in processed_site.read_log()


def test_recurring_jobs_reuse_their_stored_rows(processed_site):
    duplicate_kinds = processed_site.run_query(
        "SELECT kind FROM annotator_job WHERE key > '' GROUP BY project_id, kind HAVING count(*) > 1"
    )
    assert duplicate_kinds == []


def test_the_interrupted_run_continues_after_its_stored_iterations(results_before_undo):
    stored_iterations = EXPECTED["api"]["pending"]["runs/2"]["iterations"]
    run = results_before_undo["runs/2"]
    assert (run["status"], run["live"]) == ("done", True)
    assert len(run["iterations"]) > len(stored_iterations) == 2
    assert_matches(run["iterations"][:2], stored_iterations)


def test_the_queued_run_finishes_with_its_options(processed_site):
    run = processed_site.call_project_api("paper", "runs/2")
    assert run["status"] == "done"
    assert run["iterations"]
    assert_matches(run["options"], EXPECTED["api"]["paper"]["runs/2"]["options"])


def test_the_queued_refit_stores_a_model(processed_site):
    assert processed_site.run_query("SELECT 1 FROM annotator_trainedmodel WHERE project_id = 2 AND refit")


def test_the_queued_import_and_import_undo_are_applied(processed_site):
    # The project had 182 tweets, and 10 of an import that is being undone. The upload has 19.
    assert processed_site.call_project_api("pending", "project")["tweets"] == 182 + 19
    assert processed_site.call_project_api("pending", "tweets/u18")["text"]


def test_the_import_undo_deletes_the_model_that_learnt_from_its_labels(processed_site):
    run = processed_site.call_project_api("pending", "runs/2")
    assert (run["live"], run["held_back"]) == (False, "It was trained on an import that has been undone.")
    assert processed_site.call_project_api("pending", "runs/3")["options"] == run["options"]


def test_the_queued_detection_finishes_and_outlasts_the_import_undo(processed_site, results_before_undo):
    assert results_before_undo["detections/5"]["status"] == "done"
    assert processed_site.call_project_api("pending", "detections/5")["status"] == "done"


def test_the_queued_class_merge_and_project_deletion_are_applied(processed_site):
    tweets = processed_site.call_project_api("merged", "tweets?source=human")["tweets"]
    assert {tweet["id"]: tweet["labels"] for tweet in tweets} == EXPECTED["merged_labels"]
    slugs = processed_site.run_query("SELECT slug FROM annotator_project ORDER BY id")
    assert slugs == [("flood",), ("paper",), ("pending",), ("merged",)]


def test_export_has_the_same_labels_and_triage_states(processed_site, tmp_path):
    output_path = tmp_path / "flood.jsonl"
    processed_site.run("export", "flood", "-o", output_path)
    rows = {row["id"]: row for row in map(json.loads, output_path.read_text().splitlines())}
    assert rows.keys() == EXPECTED["export"].keys()
    assert_matches(rows, EXPECTED["export"])


def test_importing_the_same_files_adds_no_tweet(processed_site, release_files):
    paths = [release_files / "flood.csv", release_files / "flood_without_ids.csv"]
    result = processed_site.json("import", "flood", *paths)
    assert_matches(result, {"added": 0, "already_present": 766, "labelled": 0, "rejected": [], "clashes": []})


def test_retweets_of_stored_tweets_join_their_groups(processed_site):
    initial_project = processed_site.call_project_api("merged", "project")
    tweets = processed_site.call_project_api("merged", "tweets")["tweets"]
    retweets = [{"id": f"rt-{tweet['id']}", "text": f"RT @someone: {tweet['text']}"} for tweet in tweets]
    # Labelled tweets are left out, because a test compares their ids.
    retweets = [retweet for retweet, tweet in zip(retweets, tweets, strict=True) if tweet["labels"] is None]
    assert (
        processed_site.call_project_api("merged", "tweets", {"tweets": retweets})["added"]
        == len(retweets)
        > 20
    )
    assert (
        processed_site.call_project_api("merged", "project")["distinct_tweets"]
        == initial_project["distinct_tweets"]
    )


def test_deleting_a_tweet_deletes_the_paper_model_that_holds_it(processed_site):
    model_query = "SELECT 1 FROM annotator_blob WHERE key = 'model/2'"
    assert processed_site.run_query(model_query)
    # A tweet that was labelled when the release fitted this model.
    ((group_id,),) = processed_site.run_query(
        "SELECT group_id FROM annotator_tweet WHERE project_id = 2 AND source_id = 's0010'"
    )
    processed_site.submit_form(f"/p/paper/tweets/{group_id}/delete/", sure="1")
    assert not processed_site.run_query(model_query)
