import pytest
from django.contrib.auth.models import User
from django.core.management import CommandError, call_command

pytestmark = pytest.mark.django_db(transaction=True)
NEW_PASSWORD_FORM = {"new_password1": "another-long-phrase", "new_password2": "another-long-phrase"}


def test_a_locked_out_site_administrator_gets_a_link_that_logs_them_in(client, capsys):
    User.objects.create_user("asha", password="forgotten", is_superuser=True)

    call_command("user", "Asha", "--address", "http://testserver/")

    assert client.post(capsys.readouterr().out.strip(), NEW_PASSWORD_FORM).url == "/"
    assert User.objects.get().check_password("another-long-phrase")


def test_site_administrator_rights_are_granted_and_revoked_except_from_the_last(capsys):
    call_command("user", "asha", "--site-administrator")
    assert "/reset/" in capsys.readouterr().out
    with pytest.raises(CommandError, match="only site administrator"):
        call_command("user", "asha", "--no-site-administrator")
    with pytest.raises(CommandError, match="no account called 'bina'"):
        call_command("user", "bina")
    call_command("user", "bina", "--site-administrator")
    call_command("user", "asha", "--no-site-administrator")
    capsys.readouterr()

    call_command("user")

    assert capsys.readouterr().out == "asha\nbina (site administrator)\n"
