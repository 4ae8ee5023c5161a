"""Views for rules, destinations and the log of notifications."""

from django.contrib import messages
from django.db.models import Count, Q
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path

from annotator.forms.alerts import DestinationForm, RuleForm
from annotator.forms.errors import capture_form_errors
from annotator.models.alerts import Rule
from annotator.models.projects import Project
from annotator.services.alerts import delivery, destinations, rules
from annotator.services.common.exceptions import ServiceError
from annotator.services.projects.class_set import ClassSet
from annotator.services.tweets.filters import Filters
from annotator.views.decorators import ProjectRequest, require_permission

MAX_DISPLAYED_DELIVERIES = 30


@require_permission("export")
def show_alerts(request: ProjectRequest, project: Project) -> HttpResponse:
    classes = ClassSet(project)
    pending_count = Count("notifications", filter=Q(notifications__pending=True))
    context = {
        "rules": [
            (rule, rules.describe_filters(rule, classes))
            for rule in project.rules.prefetch_related("destinations").order_by("id")
        ],
        "destinations": project.destinations.annotate(pending_count=pending_count)
        .select_related("created_by")
        .order_by("id"),
        "deliveries": delivery.get_recent_deliveries(project, MAX_DISPLAYED_DELIVERIES),
    }
    return render(request, "alerts/index.html", context)


@require_permission("export", "GET", "POST")
def add_rule(request: ProjectRequest, project: Project) -> HttpResponse:
    """Save the view in the query string as a rule."""
    if not (filters := Filters.from_query(request.GET)):
        return render(request, "alerts/rule.html", {"rule": None})
    return _handle_rule_form(request, rules.build_rule(project, filters))


@require_permission("export", "GET", "POST")
def edit_rule(request: ProjectRequest, project: Project, rule_id: int) -> HttpResponse:
    """Change the rule, or do what `action` names."""
    rule = get_object_or_404(project.rules, id=rule_id)
    match request.POST.get("action"):
        case "pause" | "resume" as action:
            rules.set_rule_paused(rule, request.user, action == "pause")
        case "remove":
            rules.delete_rule(rule, request.user)
            messages.success(request, f"The rule {rule.name} has been removed. Its marks stay.")
        case _:
            return _handle_rule_form(request, rule)
    return redirect("alerts", project.slug)


def _handle_rule_form(request: ProjectRequest, rule: Rule) -> HttpResponse:
    form = RuleForm(request.POST or None, rule)
    if form.is_valid():
        with capture_form_errors(form):
            rules.save_rule(rule, request.user, **form.cleaned_data)
            return redirect("alerts", request.project.slug)
    conditions = rules.describe_filters(rule, ClassSet(request.project))
    return render(request, "alerts/rule.html", {"rule": rule, "form": form, "conditions": conditions})


@require_permission("manage", "GET", "POST")
def add_destination(request: ProjectRequest, project: Project) -> HttpResponse:
    form = DestinationForm(request.POST or None)
    if form.is_valid():
        with capture_form_errors(form):
            masked = not form.cleaned_data.pop("unmasked")
            destinations.create_destination(project, request.user, masked=masked, **form.cleaned_data)
            return redirect("alerts", project.slug)
    return render(request, "alerts/destination.html", {"form": form})


@require_permission("manage", "POST")
def change_destination(request: ProjectRequest, project: Project, destination_id: int) -> HttpResponse:
    """Do what `action` names to the destination."""
    destination = get_object_or_404(project.destinations, id=destination_id)
    match request.POST.get("action"):
        case "allow":
            allow_private = "allow_private_address" in request.POST
            destinations.allow_destination(destination, request.user, allow_private_address=allow_private)
        case "block":
            destinations.block_destination(destination, request.user)
        case "test":
            destinations.send_test_message(destination, request.user)
            messages.success(request, "A test message is queued. The log below will show the result.")
        case "remove":
            destinations.delete_destination(destination, request.user)
        case _:
            raise ServiceError("The action must be allow, block, test or remove.")
    return redirect("alerts", project.slug)


project_urls = [
    path("alerts/", show_alerts, name="alerts"),
    path("alerts/rules/new/", add_rule, name="rule-new"),
    path("alerts/rules/<int:rule_id>/", edit_rule, name="rule"),
    path("alerts/destinations/new/", add_destination, name="destination-new"),
    path("alerts/destinations/<int:destination_id>/", change_destination, name="destination"),
]
