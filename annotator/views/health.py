"""The health check endpoint, and the site-wide page of workers and jobs."""

from dataclasses import asdict
from datetime import timedelta

from django.contrib.auth.decorators import login_required
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path
from django.utils import timezone
from django.views.decorators.cache import never_cache

from annotator.models.jobs import Job
from annotator.services.common import id_parsing
from annotator.services.jobs import runner, workers
from annotator.services.operations import health
from annotator.views.decorators import ProjectRequest


@never_cache
def check_health(request: HttpRequest) -> HttpResponse:
    """Return the health status as JSON, with status code 503 if the database is unavailable.

    A missing broker or worker is only "degraded", because pages still work and jobs stay queued.
    """
    health_status = health.check_health()
    if not health_status.database:
        return JsonResponse({"status": "down", **asdict(health_status)}, status=503)
    status = "ok" if health_status.broker and health_status.workers else "degraded"
    return JsonResponse({"status": status, **asdict(health_status)})


@login_required
def show_system_status(request: ProjectRequest) -> HttpResponse:
    """List workers, active jobs and failed jobs for a superuser. POST retries a failed job."""
    if not request.user.is_superuser:
        raise PermissionDenied
    if request.method == "POST":
        runner.retry_job(get_object_or_404(Job, id=id_parsing.parse_id(request.POST.get("retry", ""))))
        return redirect("system")
    all_jobs = Job.objects.select_related("project")
    # Exclude jobs scheduled for later, such as the next automatic detection: they need no worker yet.
    due_before = timezone.now() + timedelta(seconds=5)
    active_jobs = all_jobs.filter(status__in=Job.ACTIVE, not_before__lt=due_before)
    context = {
        "health": health.check_health(),
        "workers": workers.get_live_workers().order_by("name"),
        "active_jobs": active_jobs.order_by("-status", "priority", "not_before")[:100],
        "failed_jobs": all_jobs.filter(status=Job.Status.FAILED).order_by("-finished_at")[:50],
    }
    return render(request, "system/status.html", context)


site_urls = [path("health/", check_health, name="health"), path("system/", show_system_status, name="system")]
