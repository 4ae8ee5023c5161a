"""Forms for logging in, creating an account and setting a password."""

from typing import Any

from django.contrib.auth import forms as auth

from annotator.services.accounts import users

PASSWORD_HELP = "At least 8 characters, not only digits, and not a common password."


class LoginForm(auth.AuthenticationForm):
    error_messages = auth.AuthenticationForm.error_messages | {
        "invalid_login": "That name and password do not match. An administrator can reset your password."
    }

    def clean_username(self) -> str:
        """Return the stored spelling of the username, or the input if no user matches it."""
        user = users.find_user(self.cleaned_data["username"])
        return user.username if user else self.cleaned_data["username"]


class AccountForm(auth.UserCreationForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["username"].help_text = "Your team will see it. Letters, digits and . _ - + @ only."
        _set_password_labels(self, "password")


class PasswordResetForm(auth.SetPasswordForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        _set_password_labels(self, "new_password")


class PasswordChangeForm(PasswordResetForm, auth.PasswordChangeForm):
    pass


def _set_password_labels(form: auth.UserCreationForm | auth.SetPasswordForm, field_prefix: str) -> None:
    form.fields[f"{field_prefix}1"].help_text = PASSWORD_HELP
    confirmation_field = form.fields[f"{field_prefix}2"]
    confirmation_field.label = "The same again"
    confirmation_field.help_text = ""
