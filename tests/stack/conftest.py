import secrets

import pytest

from tests.stack.servers import Postgres, Redis
from tests.stack.site import Site


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture
def broker():
    with Redis() as server:
        yield server


@pytest.fixture
def embedded(tmp_path):
    with Site(tmp_path / "embedded") as site:
        yield site


@pytest.fixture
def scaled(tmp_path, postgres, broker):
    urls = {"DATABASE_URL": postgres.create_database(), "REDIS_URL": broker.url()}
    with Site(tmp_path / "scaled", UPWELL_SECRET_KEY=secrets.token_hex(32), **urls) as site:
        yield site


@pytest.fixture(params=["embedded", "scaled"])
def site(request):
    """A running site with the sample project, in each deployment mode."""
    site = request.getfixturevalue(request.param)
    site.load_sample()
    site.start()
    return site


@pytest.fixture(scope="session")
def baseline_iterations(tmp_path_factory):
    """The iterations of a run on the sample without a server or an injected fault."""
    with Site(tmp_path_factory.mktemp("baseline")) as site:
        site.load_sample()
        return site.json("train", "p")["iterations"]
