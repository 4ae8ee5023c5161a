"""Views that list, create and revoke API tokens."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path
from django.views.decorators.cache import never_cache

from annotator.forms.team import TokenForm
from annotator.models.projects import Project
from annotator.services.accounts import api_tokens
from annotator.views.decorators import ProjectRequest, require_permission


@require_permission("manage", "GET", "POST")
@never_cache
def manage_tokens(request: ProjectRequest, project: Project) -> HttpResponse:
    """List the tokens. A POST creates one and shows its secret, which is never shown again."""
    form, secret = TokenForm(request.POST or None), ""
    if form.is_valid():
        secret, form = api_tokens.create_token(project, request.user, **form.cleaned_data), TokenForm()
    context = {
        "form": form,
        "secret": secret,
        "tokens": project.tokens.select_related("owner").order_by("-id"),
    }
    return render(request, "team/tokens.html", context)


@require_permission("manage", "POST")
def revoke_token(request: ProjectRequest, project: Project, token_id: int) -> HttpResponse:
    token = get_object_or_404(project.tokens, id=token_id)
    api_tokens.revoke_token(project, request.user, token)
    messages.success(request, f"The token {token.name} no longer works.")
    return redirect("tokens", project.slug)


project_urls = [
    path("tokens/", manage_tokens, name="tokens"),
    path("tokens/<int:token_id>/revoke/", revoke_token, name="token-revoke"),
]
