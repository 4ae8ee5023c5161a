from django.contrib.auth.models import User

from annotator.models.jobs import Job
from annotator.services.indexes import embedding
from annotator.services.jobs import workers


def test_health_is_degraded_until_a_worker_records_a_heartbeat(db, client):
    assert client.get("/health/").json()["status"] == "degraded"
    workers.record_heartbeat("one")
    assert client.get("/health/").json() == {"status": "ok", "database": True, "broker": True, "workers": 1}


def test_a_site_administrator_sees_a_failed_job_and_retries_it(project, login_as):
    job, client = embedding.embed_groups.enqueue(project), login_as("root")
    User.objects.update(is_superuser=True)
    Job.objects.update(status="failed", error="Out of <memory>")
    assert "Out of &lt;memory&gt;" in client.get("/system/").text
    client.post("/system/", {"retry": job.id})
    assert list(client.get("/system/").context["active_jobs"]) == [job]
