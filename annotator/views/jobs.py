"""Views that poll, cancel and retry background jobs."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import path

from annotator.models.projects import Project
from annotator.services.jobs import runner, workers
from annotator.views.decorators import ProjectRequest, redirect_back, require_permission


@require_permission("read")
def show_job_progress(request: ProjectRequest, project: Project, job_id: int) -> HttpResponse:
    """Return the fragment that `{% render_job_progress %}` polls. Reload the page once the job has ended."""
    job = get_object_or_404(project.jobs, id=job_id)
    context = {"job": job, "is_stalled": not workers.get_live_workers().exists()}
    response = render(request, "jobs/progress.html", context)
    if not job.active:
        response["HX-Refresh"] = "true"
    return response


@require_permission("manage", "POST")
def cancel_job(request: ProjectRequest, project: Project, job_id: int) -> HttpResponse:
    runner.cancel_job(get_object_or_404(project.jobs, id=job_id))
    return redirect_back(request)


@require_permission("manage", "POST")
def retry_job(request: ProjectRequest, project: Project, job_id: int) -> HttpResponse:
    runner.retry_job(get_object_or_404(project.jobs, id=job_id))
    return redirect_back(request)


project_urls = [
    path("jobs/<int:job_id>/", show_job_progress, name="job"),
    path("jobs/<int:job_id>/cancel/", cancel_job, name="job-cancel"),
    path("jobs/<int:job_id>/retry/", retry_job, name="job-retry"),
]
