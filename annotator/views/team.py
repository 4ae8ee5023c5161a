"""Views for members, invitations, annotator statistics and inter-annotator agreement."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path, reverse
from django.views.decorators.cache import never_cache

from annotator.forms.team import InvitationForm
from annotator.models.projects import Project, Role
from annotator.services.accounts import annotator_statistics, memberships, users
from annotator.services.common import secret_tokens
from annotator.services.labels import agreement
from annotator.views.decorators import ProjectRequest, require_permission


@require_permission("read")
@never_cache
def show_team(request: ProjectRequest, project: Project) -> HttpResponse:
    return _render_team_page(request, project, InvitationForm())


@require_permission("manage", "POST")
@never_cache
def create_invitation(request: ProjectRequest, project: Project) -> HttpResponse:
    form = InvitationForm(request.POST)
    if not form.is_valid():
        return _render_team_page(request, project, form)
    secret = memberships.create_invitation(project, request.user, **form.cleaned_data)
    link = _build_secret_url(request, "join", secret)
    context = {"link": link, "validity_days": memberships.INVITATION_VALIDITY_DAYS, **form.cleaned_data}
    return render(request, "team/invitation_link.html", context)


@require_permission("manage", "POST")
def revoke_invitation(request: ProjectRequest, project: Project, invitation_id: int) -> HttpResponse:
    invitation = get_object_or_404(project.invitations, id=invitation_id)
    memberships.revoke_invitation(project, request.user, invitation)
    return _redirect_with_message(request, "That link no longer works.")


@require_permission("manage", "POST")
def set_member_role(request: ProjectRequest, project: Project, member_id: int) -> HttpResponse:
    member, role = get_object_or_404(project.members, id=member_id), request.POST.get("role", "")
    with _report_expired_invitations(request):
        memberships.set_role(project, request.user, member, role)
    return _redirect_with_message(request, f"{member.user.username} is now an {role}.")


@require_permission("manage", "POST")
def remove_member(request: ProjectRequest, project: Project, member_id: int) -> HttpResponse:
    member = get_object_or_404(project.members, id=member_id)
    with _report_expired_invitations(request):
        memberships.remove_member(project, request.user, member)
    if member.user == request.user and not request.user.is_superuser:
        messages.success(request, f"You have left {project.name}.")
        return redirect("projects")
    return _redirect_with_message(request, f"Removed {member.user.username}. Their labels stay.")


@require_permission("manage", "POST")
@never_cache
def create_reset_link(request: ProjectRequest, project: Project, member_id: int) -> HttpResponse:
    member = get_object_or_404(project.members, id=member_id)
    token = users.issue_member_reset_token(project, request.user, member, request.POST.get("nonce", ""))
    context = {
        "link": _build_secret_url(request, "reset", token),
        "member": member,
        "validity_days": settings.PASSWORD_RESET_TIMEOUT // (24 * 3600),
    }
    return render(request, "team/reset_link.html", context)


@contextmanager
def _report_expired_invitations(request: ProjectRequest) -> Iterator[None]:
    """Add a warning message if the block expires any group invitation."""
    invitation_count = memberships.get_group_invitations(request.project).count()
    yield
    if memberships.get_group_invitations(request.project).count() < invitation_count:
        messages.warning(
            request,
            "Invitation links for several people have ended, because this person may hold one. "
            "Make a new link for those who have yet to join.",
        )


def _build_secret_url(request: ProjectRequest, url_name: str, secret: str) -> str:
    return request.build_absolute_uri(settings.UPWELL_URL + reverse(url_name, args=[secret]))


def _redirect_with_message(request: ProjectRequest, message: str) -> HttpResponse:
    messages.success(request, message)
    return redirect("team", request.project.slug)


def _render_team_page(request: ProjectRequest, project: Project, form: InvitationForm) -> HttpResponse:
    invitations = memberships.get_open_invitations().filter(project=project)
    context = {
        "annotators": annotator_statistics.get_annotator_statistics(project),
        "roles": Role.choices,
        "agreement": [row for row in agreement.compute_class_agreement(project) if row.tweet_count],
        "invitations": invitations.select_related("created_by").order_by("id"),
        "form": form,
        "reset_nonce": secret_tokens.generate_secret(),
    }
    return render(request, "team/team.html", context)


project_urls = [
    path("team/", show_team, name="team"),
    path("team/invitations/", create_invitation, name="invite"),
    path("team/invitations/<int:invitation_id>/revoke/", revoke_invitation, name="invitation-revoke"),
    path("team/<int:member_id>/role/", set_member_role, name="member-role"),
    path("team/<int:member_id>/remove/", remove_member, name="member-remove"),
    path("team/<int:member_id>/reset/", create_reset_link, name="member-reset"),
]
