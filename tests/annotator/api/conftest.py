import pytest
from django.core.cache import cache
from django.test import Client

from annotator.services.accounts import api_tokens


class ApiClient:
    def __init__(self, secret):
        self.client = Client(headers={"Authorization": f"Bearer {secret}"})

    def get(self, path, **query):
        return self.client.get(f"/api/v1/{path}", query)

    def post(self, path, body="", **headers):
        return self.client.post(f"/api/v1/{path}", body, "application/json", headers=headers)


@pytest.fixture
def create_api_client():
    """Return a factory that takes a token's secret and returns an `ApiClient`."""
    cache.clear()
    return ApiClient


@pytest.fixture
def api(project, get_user, create_api_client):
    return create_api_client(
        api_tokens.create_token(project, get_user("administrator"), "feed", "administrator")
    )
