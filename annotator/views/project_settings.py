"""Views that edit a project's settings and encoder."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from annotator.forms.errors import capture_form_errors
from annotator.forms.team import EncoderForm, SettingsForm
from annotator.models.projects import Project
from annotator.services.common.exceptions import ServiceError
from annotator.services.operations import project_settings
from annotator.views.decorators import ProjectRequest, require_permission


@require_permission("manage", "GET", "POST")
def edit_settings(request: ProjectRequest, project: Project) -> HttpResponse:
    form = SettingsForm(request.POST or None, initial=vars(project))
    if form.is_valid():
        with capture_form_errors(form):
            project_settings.update_project_settings(project, request.user, **form.cleaned_data)
            messages.success(request, "The settings are saved.")
            return redirect("settings", project.slug)
    context = {"form": form, "encoder_form": EncoderForm(initial=vars(project))}
    return render(request, "team/settings.html", context)


@require_permission("manage", "POST")
def set_encoder(request: ProjectRequest, project: Project) -> HttpResponse:
    form = EncoderForm(request.POST)
    if not form.is_valid():
        raise ServiceError(" ".join(map(str, form.errors["encoder"])))
    project_settings.set_project_encoder(project, request.user, form.cleaned_data["encoder"])
    messages.success(request, "The encoder is set. The next run uses it.")
    return redirect("settings", project.slug)


project_urls = [
    path("settings/", edit_settings, name="settings"),
    path("settings/encoder/", set_encoder, name="settings-encoder"),
]
