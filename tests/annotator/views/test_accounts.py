from datetime import timedelta

import pytest
from axes.models import AccessAttempt
from django.contrib.auth.models import User
from django.db.models import F
from django.test import Client
from django.utils import timezone

from annotator.services.accounts import memberships, users
from annotator.services.common.exceptions import ServiceError
from annotator.services.projects import lifecycle
from tests.builders import PASSWORD

NEW_PASSWORD = "another-long-phrase"
RESET_FORM = {"new_password1": NEW_PASSWORD, "new_password2": NEW_PASSWORD}


def build_account_form(name, password=NEW_PASSWORD):
    return {"username": name, "password1": password, "password2": password}


def can_log_in(name, password):
    return Client().post("/login/", {"username": name, "password": password}).status_code == 302


def request_reset_link(client, project, user):
    """Return the password reset link for `user`, or the error message if the request is rejected."""
    member = project.members.get(user=user)
    response = client.post(f"/p/flood/team/{member.id}/reset/", HTTP_ACCEPT="application/json")
    return response.context["link"] if response.status_code == 200 else response.text


def test_the_set_up_link_creates_one_site_administrator(db, client):
    link = f"/setup/{users.get_setup_token()}/"
    assert client.post("/setup/wrong/", build_account_form("eve")).status_code == 404
    assert "too common" in client.post(link, build_account_form("asha", "password1")).text

    assert client.post(link, build_account_form("asha")).url == "/"

    assert client.get("/").status_code == 200
    assert Client().post(link, build_account_form("eve")).status_code == 404
    assert list(User.objects.values_list("username", "is_superuser")) == [("asha", True)]


def test_usernames_are_case_insensitive_and_passwords_are_not(get_user):
    get_user("annotator")
    assert can_log_in("Annotator", PASSWORD)
    assert not can_log_in("annotator", PASSWORD.upper())


def test_ten_wrong_passwords_lock_one_account_until_it_is_reset(get_user, client):
    user = get_user("annotator")
    get_user("analyst")
    for name in ["annotator", "ANNOTATOR"] * 5:
        response = client.post("/login/", {"username": name, "password": "wrong"})

    assert response.status_code == 429
    assert "for 15 minutes" in response.text
    assert not can_log_in("annotator", PASSWORD)
    assert can_log_in("analyst", PASSWORD)
    client.post(f"/reset/{users.create_reset_token(user, None)}/", RESET_FORM)
    assert can_log_in("annotator", NEW_PASSWORD)


def test_changing_a_password_requires_the_old_one_and_ends_other_sessions(login_as):
    current_client, other_client = login_as("annotator"), login_as("annotator")
    assert (
        "entered incorrectly"
        in current_client.post("/password/", RESET_FORM | {"old_password": "wrong"}).text
    )

    current_client.post("/password/", RESET_FORM | {"old_password": PASSWORD})

    assert [client.get("/p/flood/team/").status_code for client in (current_client, other_client)] == [
        200,
        302,
    ]
    assert can_log_in("annotator", NEW_PASSWORD)


def test_an_invitation_admits_new_and_existing_users_up_to_its_use_limit(project, login_as):
    response = login_as("administrator").post("/p/flood/team/invitations/", {"role": "analyst", "places": 2})
    link = response.context["link"]
    assert link.split("/")[-2] not in str(project.invitations.values().get())
    assert "already exists" in Client().post(link, build_account_form("Administrator")).text

    assert login_as("administrator").post(link).url == "/p/flood/"
    assert Client().post(link, build_account_form("bina")).url == "/p/flood/"
    assert login_as("outsider").get(link).status_code == 200
    assert project.members.count() == 2
    assert login_as("outsider").post(link).url == "/p/flood/"

    assert Client().post(link, build_account_form("late")).status_code == 404
    assert not User.objects.filter(username="late").exists()
    roles = dict(project.members.values_list("user__username", "role"))
    assert roles == {"administrator": "administrator", "bina": "analyst", "outsider": "analyst"}


def test_accepting_an_invitation_twice_creates_one_account(project, get_user):
    invitation = memberships.find_invitation(
        memberships.create_invitation(project, get_user("administrator"), "annotator", 5)
    )
    memberships.accept_invitation(invitation, User(username="bina"))

    with pytest.raises(ServiceError, match="If it is yours, log in"):
        memberships.accept_invitation(invitation, User(username="bina"))
    assert project.invitations.get().use_count == 1


@pytest.mark.parametrize("cause", ["revoked", "expired", "creator demoted", "creator removed"])
def test_an_invalidated_invitation_is_not_found(project, get_user, login_as, client, cause):
    creator = get_user("maker", "administrator")
    link = f"/join/{memberships.create_invitation(project, creator, 'administrator')}/"
    administrator, member = login_as("administrator"), project.members.get(user=creator)
    assert client.get(link).status_code == 200

    if cause == "revoked":
        administrator.post(f"/p/flood/team/invitations/{project.invitations.get().id}/revoke/")
    elif cause == "expired":
        project.invitations.update(expires_at=timezone.now() - timedelta(seconds=1))
    elif cause == "creator demoted":
        administrator.post(f"/p/flood/team/{member.id}/role/", {"role": "annotator"})
    else:
        administrator.post(f"/p/flood/team/{member.id}/remove/")

    assert client.post(link, build_account_form("late")).status_code == 404


def test_a_reset_link_works_once_and_ends_the_old_sessions(project, get_user, login_as, client):
    old_client = login_as("annotator")
    link = request_reset_link(login_as("administrator"), project, get_user("annotator"))

    assert client.post(link, RESET_FORM).url == "/"

    assert Client().get(link).status_code == 404
    assert old_client.get("/p/flood/team/").status_code == 302
    assert (can_log_in("annotator", PASSWORD), can_log_in("annotator", NEW_PASSWORD)) == (False, True)
    assert project.actions.last().summary == "made a link to reset the password of annotator"


def test_an_administrator_cannot_reset_a_user_with_more_permissions(project, get_user, login_as):
    administrator, user = login_as("administrator"), get_user("annotator")
    other_project = lifecycle.create_project("Quake")
    other_project.members.create(user=user, role="annotator")
    assert "rights beyond your projects" in request_reset_link(administrator, project, user)
    other_project.members.create(user=get_user("administrator"), role="analyst")
    assert "rights beyond your projects" in request_reset_link(administrator, project, user)
    other_project.members.filter(user=get_user("administrator")).update(role="administrator")
    assert "/reset/" in request_reset_link(administrator, project, user)

    users.set_site_administrator(user, True)
    assert "rights beyond your projects" in request_reset_link(administrator, project, user)
    assert "your own password" in request_reset_link(administrator, project, get_user("administrator"))


@pytest.mark.parametrize(
    "change", ["joined another project", "creator demoted", "logged in", "creator forged"]
)
def test_a_reset_link_is_revalidated_when_it_is_used(project, get_user, login_as, client, change):
    user, creator = get_user("annotator"), get_user("administrator")
    link = request_reset_link(login_as("administrator"), project, user)
    assert client.get(link).status_code == 200

    if change == "joined another project":
        lifecycle.create_project("Quake", user)
    elif change == "creator demoted":
        project.members.filter(user=creator).update(role="analyst")
    elif change == "logged in":
        assert can_log_in("annotator", PASSWORD)
    else:
        link = link.replace(f"/{user.id}-{creator.id}-", f"/{user.id}-0-")

    assert client.post(link, RESET_FORM).status_code == 404
    assert can_log_in("annotator", PASSWORD)


def test_the_log_in_page_says_how_to_get_the_first_account(client, get_user):
    assert "Nobody has an account yet" in client.get("/login/").text
    get_user("analyst")
    assert "Nobody has an account yet" not in client.get("/login/").text


def test_attempts_during_a_lockout_do_not_extend_it(get_user):
    get_user("annotator")
    assert not any(can_log_in("annotator", "wrong") for _ in range(10))

    outcomes = []
    for password in ("wrong", PASSWORD, PASSWORD):
        AccessAttempt.objects.update(attempt_time=F("attempt_time") - timedelta(minutes=6))
        outcomes.append(can_log_in("annotator", password))

    assert outcomes == [False, False, True]
