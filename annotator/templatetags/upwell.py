"""Built-in tags and filters, available in every template without `{% load %}`."""

from collections.abc import Iterable
from typing import Any

import regex
from django import template
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe

from annotator.models.classes import TweetClass
from annotator.models.jobs import Job
from annotator.models.projects import Project
from annotator.services.jobs import workers

register = template.Library()


@register.filter
def breakable_name(name: str) -> SafeString:
    """Return `name` escaped, with a line break opportunity after each underscore and slash."""
    return mark_safe(escape(name).replace("_", "_<wbr>").replace("/", "/<wbr>"))


@register.filter
def class_badge(tweet_class: TweetClass) -> SafeString:
    name_html = breakable_name(tweet_class.name)
    return format_html('<bdi class="chip" style="--colour:{}">{}</bdi>', tweet_class.colour, name_html)


@register.filter
def format_percent(fraction: float | None) -> str:
    """Format `fraction` as a whole percentage, "<1%" if it would round to zero, or a dash if it is None."""
    if not isinstance(fraction, float | int):
        return "–"
    return "<1%" if 0 < fraction <= 0.005 else f"{fraction:.0%}"


@register.filter
def highlight_terms(text: str, terms: Iterable[str]) -> SafeString:
    """Return `text` escaped, with each case-insensitive match of `terms` wrapped in <mark>."""
    alternatives = "|".join(regex.escape(term) for term in sorted(filter(None, terms), key=len, reverse=True))
    if not alternatives:
        return escape(text)
    # Word boundaries apply only to Latin letters, because some scripts do not separate words with spaces.
    parts = regex.split(rf"(?<![A-Za-z])({alternatives})(?![A-Za-z])", text, flags=regex.IGNORECASE)
    # Splitting on a capture group puts the matches at the odd indices.
    html_parts = (
        f"<mark>{escape(part)}</mark>" if index % 2 else escape(part) for index, part in enumerate(parts)
    )
    return mark_safe("".join(html_parts))


@register.simple_tag(takes_context=True)
def get_current_project(context: template.Context) -> Project | None:
    """Return the request's project, or None outside a project's pages. 500.html has no request."""
    return getattr(context.get("request"), "project", None)


@register.inclusion_tag("jobs/progress.html", takes_context=True)
def render_job_progress(context: template.Context, job: Job) -> dict[str, Any]:
    """Render the progress bar of `job`, with a warning if no worker is running."""
    is_stalled = job.active and not workers.get_live_workers().exists()
    return {
        "job": job,
        "is_stalled": is_stalled,
        "request": context["request"],
        "csrf_token": context["csrf_token"],
    }
