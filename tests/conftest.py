import pytest
from django.contrib.auth.models import User
from django.test import Client
from hypothesis import HealthCheck, settings

from annotator.models.projects import Role
from annotator.services.projects import class_set, lifecycle
from tests import builders
from tests.strict_templates import failed_template_lookups  # noqa: F401

settings.register_profile(
    "upwell", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("upwell")


@pytest.fixture
def project(db):
    """A multi-label project with three classes and no tweets."""
    project = lifecycle.create_project("Flood")
    class_set.create_class(project, "water", "Drinking water")
    class_set.create_class(project, "shelter", "Tents and shelter")
    class_set.create_class(project, "medical", "Doctors and medicines")
    return project


@pytest.fixture
def populated_project(project):
    builders.populate_project(project)
    return project


@pytest.fixture
def trained_project(populated_project):
    builders.train_project(populated_project)
    return populated_project


@pytest.fixture
def get_user(project):
    """A function that gets or creates the user `name`, with `role` in `project`.

    `role` defaults to `name`. If it is not a valid role, the user is not a member of the project.
    """

    def get_or_create_user(name, role=None):
        user = User.objects.filter(username=name).first()
        if not user:
            user = User.objects.create_user(name, password=builders.PASSWORD)
            if (role := role or name) in Role.values:
                project.members.create(user=user, role=role)
        return user

    return get_or_create_user


@pytest.fixture
def login_as(get_user):
    """A function that returns a test client logged in as `get_user(name, role)`."""

    def log_in(name, role=None):
        client = Client()
        client.force_login(get_user(name, role), "annotator.sessions.Backend")
        return client

    return log_in
