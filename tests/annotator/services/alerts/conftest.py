import pytest
from django.contrib.auth.models import User

from annotator.services.alerts import destinations
from tests.stand_in_receivers import run_receiver


@pytest.fixture
def site_administrator(db):
    return User.objects.create_superuser("root")


@pytest.fixture
def receiver():
    with run_receiver() as server:
        yield server


@pytest.fixture
def add_destination(project, site_administrator, receiver):
    """A function that adds and allows a destination, by default at `receiver`."""

    def add_allowed_destination(url=f"json://{receiver.address}/hook/s3cret", **options):
        destination = destinations.create_destination(project, site_administrator, "Duty", url, **options)
        destinations.allow_destination(destination, site_administrator, allow_private_address=True)
        return destination

    return add_allowed_destination
