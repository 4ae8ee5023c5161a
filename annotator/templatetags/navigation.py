"""The navigation sidebar of a project."""

from functools import lru_cache

from django import template
from django.template.loader import render_to_string
from django.urls import reverse

from annotator.services.detection import proposals
from annotator.services.projects.permissions import Permissions

register = template.Library()

# Each section is a heading and its links, as (title, URL name, required permission).
SECTIONS = (
    ("", (("Overview", "overview", "read"),)),
    ("Read", (
        ("Stream", "stream", "read"),
        ("Stories", "stories", "read"),
        ("Tweets", "tweets", "read"),
        ("Places", "places", "read"),
        ("Report", "report", "read"),
        ("Alerts", "alerts", "export"),
    )),
    ("Label", (
        ("Desk", "desk", "label"),
        ("Grid", "grid", "label"),
        ("Queues", "queues", "label"),
    )),
    ("Learn", (
        ("Runs", "runs", "read"),
        ("Quality", "quality", "read"),
        ("Classes", "classes", "read"),
        ("Proposals", "proposals", "manage"),
    )),
    ("Project", (
        ("Import", "imports", "manage"),
        ("Live sources", "sources", "manage"),
        ("Export", "exports", "export"),
        ("Team", "team", "read"),
        ("Log", "log", "read"),
        ("API tokens", "tokens", "manage"),
        ("Settings", "settings", "manage"),
    )),
)  # fmt: skip


@register.simple_tag(takes_context=True)
def render_navigation(context: template.Context) -> str:
    """Return the sidebar with the links that the user's permissions allow."""
    request = context["request"]
    alert_count = proposals.get_alert_proposals(request.project).count() if request.permissions.manage else 0
    # Truncate the path to /p/<slug>/<section>/.
    section = "/".join(request.path.split("/")[:4]).removesuffix("/") + "/"
    return _render_sections(request.project.slug, request.permissions, section, alert_count)


@lru_cache(maxsize=1024)
def _render_sections(slug: str, permissions: Permissions, section: str, alert_count: int) -> str:
    sections = {
        heading: [
            (title, name, reverse(name, args=[slug]))
            for title, name, permission in links
            if getattr(permissions, permission)
        ]
        for heading, links in SECTIONS
    }
    context = {"sections": sections, "current_section": section, "alert_count": alert_count}
    return render_to_string("parts/navigation.html", context)
