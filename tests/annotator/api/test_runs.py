from annotator.services.operations import scheduler


def test_a_run_is_started_polled_and_cancelled(api, populated_project):
    assert api.post("runs", {"method": "magic"}).json()["field"] == "method"
    response = api.post("runs")
    assert (response.status_code, response.json()["status"]) == (202, "queued")
    assert api.post("runs").status_code == 409
    assert api.post("runs/1/cancel").json()["status"] == "cancelled"

    api.post("runs", {"method": "paper", "seed": 3})
    scheduler.run_job_to_completion(populated_project.runs.get(number=2).job)

    run = api.get("runs/2").json()
    assert (run["status"], run["live"], run["options"]["seed"]) == ("done", True, 3)
    assert list(run["iterations"][0]["classes"]) == ["water", "shelter", "medical"]
    assert [(row["run"], row["status"]) for row in api.get("runs").json()["runs"]] == [
        (2, "done"),
        (1, "cancelled"),
    ]
