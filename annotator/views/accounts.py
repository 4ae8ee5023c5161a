"""Views for authentication, passwords, and setup, invitation and reset links."""

from django.contrib import messages
from django.contrib.auth import login, update_session_auth_hash
from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import User
from django.contrib.auth.views import LoginView, LogoutView
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.views.decorators.cache import never_cache

from annotator.forms.accounts import AccountForm, LoginForm, PasswordChangeForm, PasswordResetForm
from annotator.services.accounts import memberships, users
from annotator.services.common.exceptions import ServiceError
from annotator.views.decorators import ProjectRequest

login_view = LoginView.as_view(
    template_name="accounts/login.html",
    form_class=LoginForm,
    extra_context={"has_accounts": User.objects.exists},
)


@never_cache
def create_first_administrator(request: HttpRequest, token: str) -> HttpResponse:
    if not users.is_valid_setup_token(token):
        return _render_invalid_link(request, "It works only until the first administrator has been created.")
    form = AccountForm(request.POST or None)
    if form.is_valid():
        try:
            users.create_first_administrator(token, user := form.save(commit=False))
        except ServiceError as error:
            return _render_invalid_link(request, str(error))
        _log_in(request, user)
        return redirect("projects")
    return render(request, "accounts/setup.html", {"form": form})


@never_cache
def accept_invitation(request: HttpRequest, token: str) -> HttpResponse:
    """Add the logged-in user to the invitation's project, or create an account and add it."""
    if not (invitation := memberships.find_invitation(token)):
        return _render_invalid_link(
            request, "It has been used, revoked or has expired. Ask for a new invitation."
        )
    form = AccountForm(request.POST or None)
    current_user = request.user if isinstance(request.user, User) else None
    if request.method == "POST" and (current_user or form.is_valid()):
        try:
            memberships.accept_invitation(invitation, user := current_user or form.save(commit=False))
        except ServiceError as error:
            return _render_invalid_link(request, str(error))
        if not current_user:
            _log_in(request, user)
        return redirect(invitation.project)
    return render(request, "accounts/join.html", {"form": form, "invitation": invitation})


@never_cache
def reset_password(request: HttpRequest, token: str) -> HttpResponse:
    if not (user := users.resolve_reset_token(token)):
        return _render_invalid_link(
            request, "It has been used or has expired. Ask an administrator for a new one."
        )
    form = PasswordResetForm(user, request.POST or None)
    if form.is_valid():
        users.reset_password(user, form.cleaned_data["new_password1"])
        _log_in(request, user)
        messages.success(request, "Your new password is set.")
        return redirect("projects")
    return render(request, "accounts/password.html", {"form": form})


@login_required
def change_password(request: ProjectRequest) -> HttpResponse:
    form = PasswordChangeForm(request.user, request.POST or None)
    if form.is_valid():
        update_session_auth_hash(request, form.save())
        messages.success(request, "Your password is changed, and you are logged out everywhere else.")
        return redirect("projects")
    return render(request, "accounts/password.html", {"form": form})


def _log_in(request: HttpRequest, user: User) -> None:
    login(request, user, "annotator.sessions.Backend")


def _render_invalid_link(request: HttpRequest, reason: str) -> HttpResponse:
    return render(request, "accounts/invalid_link.html", {"reason": reason}, status=404)


site_urls = [
    path("login/", login_view, name="login"),
    path("logout/", LogoutView.as_view(), name="logout"),
    path("password/", change_password, name="password"),
    path("setup/<str:token>/", create_first_administrator, name="setup"),
    path("join/<str:token>/", accept_invitation, name="join"),
    path("reset/<str:token>/", reset_password, name="reset"),
]
