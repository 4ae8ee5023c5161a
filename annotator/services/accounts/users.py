"""Accounts: the first administrator, site administrators, and password resets."""

import re

from axes.utils import reset as reset_lockout
from django.contrib.auth.models import User
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.crypto import constant_time_compare, salted_hmac

from annotator.formats.cells import sanitize_text
from annotator.models.projects import ActionKind, Member, Project, Role
from annotator.services.common import secret_tokens
from annotator.services.common.exceptions import ServiceError
from annotator.services.db.transactions import project_transaction
from annotator.services.projects import audit_log


def get_setup_token() -> str:
    """Return the secret of the link that creates the first administrator, or "" if one exists."""
    if User.objects.filter(is_superuser=True).exists():
        return ""
    return salted_hmac("upwell.setup", "", algorithm="sha256").hexdigest()[:32]


def is_valid_setup_token(token: str) -> bool:
    expected = get_setup_token()
    return bool(expected) and constant_time_compare(token, expected)


def create_first_administrator(token: str, user: User) -> None:
    """Save a new user as the first site administrator."""
    with transaction.atomic():
        if not is_valid_setup_token(token):
            raise ServiceError("The first administrator has been created already.")
        user.is_superuser = True
        user.save()


def find_user(name: str) -> User | None:
    """Return the user with this `name`, preferring an exact match to a case-insensitive one.

    Case is ignored because phone keyboards capitalise the first letter.
    """
    name = sanitize_text(name)
    return User.objects.filter(username=name).first() or User.objects.filter(username__iexact=name).first()


def create_user(name: str) -> User:
    """Create a user with an unusable password, to be set through a reset link."""
    user = User(username=sanitize_text(name))
    user.set_unusable_password()
    try:
        user.full_clean()
    except ValidationError as error:
        raise ServiceError(error.messages[0], "name") from None
    user.save()
    return user


def set_site_administrator(user: User, is_administrator: bool) -> None:
    with transaction.atomic():
        # Without any superuser, `get_setup_token` would enable the set-up link again.
        if user.is_superuser and not is_administrator and User.objects.filter(is_superuser=True).count() == 1:
            raise ServiceError(f"{user.username} is the only site administrator. Name another first.")
        user.is_superuser = is_administrator
        user.save(update_fields=["is_superuser"])


def can_reset_password(administrator: User, user: User) -> bool:
    """Return whether `administrator` may issue a password reset link for `user`.

    The link gives control of the account, so `user` must have no permission that `administrator` lacks.
    """
    if administrator == user or not administrator.is_active:
        return False
    if administrator.is_superuser:
        return True
    user_project_ids = set(user.memberships.values_list("project_id", flat=True))
    managed_project_ids = administrator.memberships.filter(role=Role.ADMINISTRATOR).values_list(
        "project_id", flat=True
    )
    return not user.is_superuser and bool(user_project_ids) and user_project_ids <= set(managed_project_ids)


def issue_member_reset_token(project: Project, administrator: User, member: Member, nonce: str = "") -> str:
    """Check permission, log the action and return a password reset token for `member`.

    The old password stays valid until the token is used. A repeated `nonce` raises `ServiceError`.
    """
    username = member.user.username
    if member.user == administrator:
        raise ServiceError("To change your own password, open the menu under your name.")
    if not can_reset_password(administrator, member.user):
        raise ServiceError(
            f"{username} has rights beyond your projects, so only a site administrator can do this."
        )
    idempotency_key = secret_tokens.derive_secret(nonce, "reset", administrator.id, member.id)
    with project_transaction(project):
        if audit_log.find_by_idempotency_key(project, idempotency_key):
            raise ServiceError(
                f"The reset link for {username} is shown only once. It still works, or you can make another."
            )
        summary = f"made a link to reset the password of {username}"
        audit_log.log_action(project, administrator, ActionKind.TEAM, summary, idempotency_key)
    return create_reset_token(member.user, administrator)


def create_reset_token(user: User, administrator: User | None) -> str:
    """Return a reset token that is invalidated when `user` logs in or changes password.

    `administrator` is the issuer, or None for the command line.
    """
    issuer_id = administrator.id if administrator else 0
    return f"{user.id}-{issuer_id}-{_build_token_generator(issuer_id).make_token(user)}"


def resolve_reset_token(token: str) -> User | None:
    """Return the user whose password `token` can reset, or None if it is invalid."""
    if not (token_match := re.fullmatch(r"([0-9]{1,9})-([0-9]{1,9})-(.+)", token)):
        return None
    user_id, issuer_id = int(token_match[1]), int(token_match[2])
    users_by_id = User.objects.in_bulk([user_id, issuer_id])
    user, administrator = users_by_id.get(user_id), users_by_id.get(issuer_id)
    if not user or not _build_token_generator(issuer_id).check_token(user, token_match[3]):
        return None
    # The permissions of either user may have changed since the token was issued.
    if issuer_id and not (administrator and can_reset_password(administrator, user)):
        return None
    return user


def reset_password(user: User, password: str) -> None:
    """Set the password, which invalidates the sessions of `user`, and clear any login lockout."""
    user.set_password(password)
    user.save(update_fields=["password"])
    reset_lockout(username=user.username)


def _build_token_generator(issuer_id: int) -> PasswordResetTokenGenerator:
    generator = PasswordResetTokenGenerator()
    generator.key_salt = f"upwell.reset/{issuer_id}"
    return generator
