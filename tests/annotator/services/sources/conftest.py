import pytest
from django.utils import timezone

from annotator.services.jobs import runner
from annotator.services.sources import lifecycle, polling
from tests.stand_in_servers import run_stand_in_server


@pytest.fixture
def server():
    with run_stand_in_server() as stand_in:
        yield stand_in


@pytest.fixture
def add_source(project, get_user, server):
    """A function that adds a source of `kind` for the stand-in server, as a site administrator."""
    user = get_user("root")
    user.is_superuser = True

    def create_source(kind, **values):
        defaults = {"name": kind, "url": server.url, "allow_private_address": True}
        return lifecycle.create_source(project, user, kind, **defaults | values)[0]

    return create_source


@pytest.fixture
def poll_source(project, server):
    """A function that runs one poll now against `responses`, and returns the seconds until the next one."""

    def run_poll(source, *responses):
        server.responses = list(responses)
        job = polling.poll_live_source.find_unique_job(project, source.id)
        project.live_sources.update(next_poll_at=timezone.now())
        project.jobs.update(not_before=timezone.now())
        assert runner.run_step(job.id)
        job.refresh_from_db()
        source.refresh_from_db()
        assert (job.status, job.crashes, server.responses) == ("queued", 0, [])
        assert job.not_before >= source.next_poll_at
        return round((source.next_poll_at - source.contacted_at).total_seconds())

    return run_poll
