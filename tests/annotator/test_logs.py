import logging

from django.test import Client

from annotator.services.accounts import memberships


def test_a_failed_request_is_logged_with_its_token_redacted(project, get_user, caplog):
    token = memberships.create_invitation(project, get_user("administrator"), "annotator")
    Client(enforce_csrf_checks=True).post(f"/join/{token}/")
    (stderr_handler,) = (handler for handler in logging.getLogger().handlers if handler.name == "stderr")
    assert stderr_handler.format(caplog.records[0]).endswith("(CSRF cookie not set.): /join/(secret)/")
