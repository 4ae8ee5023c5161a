from argparse import ArgumentParser, BooleanOptionalAction
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.urls import reverse

from annotator.management.base import UpwellCommand
from annotator.services.accounts import users
from annotator.services.common.exceptions import ServiceError


class Command(UpwellCommand):
    help = "List the accounts, or print a link that resets one's password."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("name", nargs="?")
        add(
            "--site-administrator",
            action=BooleanOptionalAction,
            help="give or take the rights to every project; giving them creates the account if it is new",
        )
        add(
            "--address",
            default=settings.UPWELL_URL or "http://127.0.0.1:8000",
            help="where Upwell is served, for the link",
        )

    def handle(
        self, *, name: str | None, site_administrator: bool | None, address: str, **options: Any
    ) -> None:
        if not name:
            if site_administrator is not None:
                raise ServiceError("Name the account to change.")
            for account in User.objects.order_by("username"):
                self.stdout.write(
                    account.username + (" (site administrator)" if account.is_superuser else "")
                )
            return
        if not (user := users.find_user(name)):
            if not site_administrator:
                raise ServiceError(f"There is no account called {name!r}. `upwell user` lists them.")
            user = users.create_user(name)
        if site_administrator is not None:
            users.set_site_administrator(user, site_administrator)
            self.write_progress(
                f"{user.username} is {'now' if site_administrator else 'not'} a site administrator."
            )
        if site_administrator is None or not user.has_usable_password():
            self.write_progress(f"{user.username} can choose a new password, once, at")
            token = users.create_reset_token(user, None)
            self.stdout.write(address.rstrip("/") + reverse("reset", args=[token]))
