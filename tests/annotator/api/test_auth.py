from types import SimpleNamespace

import pytest

from annotator.api import limits, throttling
from annotator.services.accounts import api_tokens, memberships


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=6015, time=lambda: clock.now)
    monkeypatch.setattr(throttling, "time", clock)
    return clock


def test_a_token_is_shown_once_stored_hashed_and_can_be_revoked(project, login_as, create_api_client):
    client = login_as("administrator")
    response = client.post("/p/flood/tokens/", {"name": "map", "role": "analyst"})
    secret = response.context["secret"]
    assert "no-store" in response["Cache-Control"]
    assert secret not in client.get("/p/flood/tokens/").text + str(project.tokens.values().get())
    assert create_api_client(secret).get("project").json()["rights"] == ["read", "export"]

    client.post(f"/p/flood/tokens/{project.tokens.get().id}/revoke/")

    assert create_api_client(secret).get("project").status_code == 401


def test_a_token_follows_its_owners_permissions_and_is_revoked_on_their_removal(
    project, get_user, create_api_client
):
    owner, administrator = get_user("owner", "administrator"), get_user("administrator")
    api = create_api_client(api_tokens.create_token(project, owner, "feed", "administrator"))
    member = owner.memberships.get()

    memberships.set_role(project, administrator, member, "annotator")
    assert api.get("project").json()["rights"] == ["read", "label"]
    removal = memberships.remove_member(project, administrator, member)
    memberships.undo_removal(project, removal, administrator)
    assert api.get("project").status_code == 401


def test_a_session_cookie_does_not_authenticate_api_requests(login_as, create_api_client):
    assert login_as("administrator").get("/api/v1/project").status_code == 401


def test_invalid_tokens_are_rate_limited_without_affecting_valid_tokens(api, create_api_client, clock):
    responses = [
        create_api_client("upw_wrong").get("project") for _ in range(limits.MAX_AUTH_FAILURES_PER_MINUTE + 1)
    ]

    assert [response.status_code for response in responses[-2:]] == [401, 429]
    assert responses[-1]["Retry-After"] == "45"
    assert api.get("project").status_code == 200


def test_the_rate_limit_of_a_token_resets_in_the_next_minute(api, clock, monkeypatch):
    monkeypatch.setattr(limits, "MAX_REQUESTS_PER_MINUTE", 2)
    assert [api.get("project").status_code for _ in range(3)] == [200, 200, 429]
    clock.now += 45
    assert api.get("project").status_code == 200
