"""The pages of live sources. No job runs here, so no address is resolved or contacted."""

import re

import pytest
from django.contrib.auth.models import User

VALUES = {"name": "News", "url": "https://example.org/feed", "query": "flood", "silence_hours": 6}


@pytest.fixture
def client(login_as):
    return login_as("administrator")


def test_only_a_site_administrator_can_allow_a_private_address(project, client):
    values = VALUES | {"url": "http://127.0.0.1/feed", "allow_private_address": "on"}

    assert "private or local" in client.post("/p/flood/sources/?kind=feed", values).text
    User.objects.update(is_superuser=True)
    client.post("/p/flood/sources/?kind=feed", values)

    assert project.live_sources.get().allow_private_address


@pytest.mark.parametrize(
    ("kind", "field", "value"),
    [
        ("feed", "url", "file:///feed.xml"),
        ("feed", "url", "https://example.org:port"),
        ("feed", "access_token", "two words"),
        ("mastodon", "query", "../accounts"),
        ("bluesky", "query", ", ,"),
    ],
)
def test_an_invalid_field_is_named(project, client, kind, field, value):
    response = client.post(f"/p/flood/sources/?kind={kind}", VALUES | {field: value})

    assert (list(response.context["form"].errors), project.live_sources.count()) == ([field], 0)


def test_a_source_is_changed_paused_and_removed(project, client):
    client.post("/p/flood/sources/?kind=mastodon", VALUES | {"url": "example.org/about", "access_token": "a"})
    path = f"/p/flood/sources/{project.live_sources.get().id}/"

    client.post(path, VALUES | {"query": "#storm", "url": "https://other.example", "access_token": ""})
    client.post(f"{path}pause/")

    source = project.live_sources.get()
    assert (source.url, source.query, source.access_token) == ("https://example.org", "storm", "a")
    assert project.jobs.get().status == "cancelled"
    client.post(f"{path}pause/", {"resume": 1})
    assert project.jobs.get().status == "queued"
    client.post(f"{path}remove/")
    assert (project.live_sources.count(), project.jobs.count()) == (0, 0)


def test_a_webhooks_address_is_shown_once_and_works(client):
    address = re.search(r"/hook/[\w-]+", client.post("/p/flood/sources/?kind=webhook", VALUES).text)[0]

    client.post(address, {"flood": "<b>Boats needed</b>"})

    fragment = client.get("/p/flood/sources/", headers={"HX-Request": "true"}).text
    assert "&lt;b&gt;Boats needed" in fragment
    assert address not in fragment + client.get("/p/flood/sources/").text
