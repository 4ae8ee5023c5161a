from annotator.services.operations import scheduler
from tests.builders import TOWNS


def test_a_detection_is_polled_and_accepting_its_proposal_is_idempotent(api, populated_project):
    templates = [
        "Landslide blocks the road to {}",
        "Mud and rocks slid onto the {} road",
        "Big landslide above {}",
    ]
    tweets = [
        {"id": f"slide-{town}-{n}", "text": text.format(town)}
        for town in TOWNS
        for n, text in enumerate(templates)
    ]
    api.post("tweets", {"tweets": tweets})

    detection_id = api.post("detections").json()["detection"]
    scheduler.run_job_to_completion(populated_project.detections.get().job)

    top_proposal = api.get(f"detections/{detection_id}").json()["proposals"][0]
    tweet_ids = [id for id in top_proposal["tweets"] if id.startswith("slide")][:5]
    path = f"proposals/{top_proposal['id']}/verdict"
    verdict = {"verdict": "accept", "name": "landslide", "tweets": tweet_ids}
    assert api.post(path, verdict | {"tweets": ["missing"]}).json()["field"] == "tweets.0"
    assert [api.post(path, verdict).json()["class"] for _ in range(2)] == ["landslide"] * 2
    assert api.post(path, {"verdict": "irrelevant"}).status_code == 409
    assert [row["id"] for row in api.get("proposals", state="decided").json()["proposals"]] == [
        top_proposal["id"]
    ]
    assert [api.get(f"tweets/{id}").json()["labels"] for id in tweet_ids] == [["landslide"]] * 5
    assert populated_project.runs.count() == 1
