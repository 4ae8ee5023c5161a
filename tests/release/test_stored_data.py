"""The release's data reads the same before any job has run."""

import json
import re

from tests.release.fixtures import EXPECTED, SCORE_TOLERANCE, assert_matches


def get_key_paths(value, prefix=""):
    """Return the dotted path of every object key in a JSON value."""
    if isinstance(value, list):
        return {path for item in value for path in get_key_paths(item, prefix)}
    if isinstance(value, dict):
        children = {f"{prefix}.{key}": item for key, item in value.items()}
        return set(children).union(*(get_key_paths(item, path) for path, item in children.items()))
    return set()


def test_stored_tokens_read_the_same_labels_predictions_runs_and_proposals(site):
    for project_slug, responses in EXPECTED["api"].items():
        for path, expected in responses.items():
            actual = site.call_project_api(project_slug, path)
            # Restoring a backup puts a running job back in the queue.
            if (actual.get("status"), expected.get("status")) == ("queued", "running"):
                actual["status"] = "running"
            assert_matches(actual, expected, path=f"{project_slug}/{path}")


def test_search_and_filters_return_the_same_tweets(site):
    for query, expected_ids in EXPECTED["search"].items():
        tweets = site.call_project_api("flood", f"tweets?limit=1000&{query}")["tweets"]
        assert [tweet["id"] for tweet in tweets] == expected_ids, query


def test_live_models_give_the_same_scores(site):
    for project_slug, expected in EXPECTED["classify"].items():
        actual = site.call_project_api(project_slug, "classify", {"texts": EXPECTED["texts"]})
        assert_matches(actual, expected, tolerance=SCORE_TOLERANCE, path=project_slug)


def test_every_page_of_the_release_renders(site):
    status_codes = {path: site.http.get(path).status_code for path in EXPECTED["pages"]}
    assert status_codes == dict.fromkeys(EXPECTED["pages"], 200)


def test_pages_show_the_stored_state(site):
    expected_fragments = {
        "tweets/8/": ["Caller is waiting for a boat", '<h2 id="notes">', "marked it urgent"],
        "proposals/": ["Cattle, hay, cows", "Nerrin cross, dovrin hill, marrowfen", "Water, drink, tap"],
        # Macro-F1 values from the label-set blob. No worker is running to compute them again.
        "proposals/abstractions/": ["goods", "0.60", "0.25"],
        "places/": ["Marrowfen", "SV008", "Hathervane"],
        "log/": ["moved the cut-off of Shelter to 0.4"],
        "team/": ["Night shift"],
    }
    for path, fragments in expected_fragments.items():
        html = site.http.get(f"/p/flood/{path}").text
        assert [fragment for fragment in fragments if fragment not in html] == [], path


def test_an_undone_label_stays_undone(site):
    undone_decisions = site.run_query(
        "SELECT tweet.source_id FROM annotator_decision decision"
        " JOIN annotator_action action ON action.id = decision.action_id"
        " JOIN annotator_tweet tweet ON tweet.group_id = decision.group_id"
        " WHERE action.kind = 'label' AND action.undone_at IS NOT NULL AND tweet.source_id LIKE 's0%'"
    )
    assert ("s0001",) in undone_decisions
    assert site.call_project_api("flood", "tweets/s0001")["labels"] is None
    assert site.call_project_api("flood", "tweets/s0003")["labels"] == ["Shelter"]


def test_the_desk_serves_the_stored_hints(site):
    site.http.get("/p/flood/desk/").raise_for_status()
    headers = {"X-CSRFToken": site.http.cookies["csrftoken"]}
    response = site.http.post("/p/flood/desk/next/?queue=self-labels", json={"want": 5}, headers=headers)
    # The desk mixes in tweets for a second opinion at random, and those have no hint.
    tweet, *_ = (
        item for item in response.raise_for_status().json()["tweets"] if item["queue"] == "self-labels"
    )
    (hint_json,), *_ = site.run_query(
        "SELECT CAST(hint AS text) FROM annotator_candidate"
        f" WHERE queue = 'self-labels' AND group_id = {tweet['id']}"
    )
    hint = json.loads(hint_json)
    assert hint["suggested"]
    assert hint["words"]
    assert_matches(tweet["hint"], hint)


def test_charts_keep_their_json_keys(site):
    for path, expected_charts in EXPECTED["chart_keys"].items():
        html = site.http.get(path).text
        charts = dict(re.findall(r'<script id="([^"]+)-json" type="application/json">(.*?)</script>', html))
        for chart_id, expected_keys in expected_charts.items():
            assert set(expected_keys) <= get_key_paths(json.loads(charts[chart_id])), (path, chart_id)
