from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.utils import timezone

from annotator.sessions import SessionStore


@pytest.mark.parametrize(
    "invalidate_session",
    [
        lambda client: Session.objects.update(expire_date=timezone.now() - timedelta(seconds=1)),
        lambda client: User.objects.update(is_active=False),
        lambda client: client.cookies.load({"sessionid": "not\\000a-key"}),
    ],
)
def test_an_invalid_session_redirects_to_the_login_page(project, login_as, invalidate_session):
    client = login_as("analyst")
    assert project.name in client.get(project.get_absolute_url()).text

    invalidate_session(client)

    assert client.get(project.get_absolute_url()).url.startswith("/login/")


def test_an_unknown_session_key_is_never_adopted(db):
    session = SessionStore("a" * 32)
    session["key"] = "value"
    session.save()

    assert Session.objects.get().session_key == session.session_key != "a" * 32
