"""Filters that format evaluation metrics in plain language."""

from django import template

from annotator.services.evaluation.metrics import Estimate

register = template.Library()


@register.filter
def format_tenths(fraction: float) -> str:
    """Format `fraction` as "7 in 10". Only exactly 0 gives "none", and only exactly 1 gives "all"."""
    if fraction in (0, 1):
        return "all" if fraction else "none"
    tenths = int(fraction * 10 + 0.5)
    return {0: "under 1 in 10", 10: "over 9 in 10"}.get(tenths, f"{tenths} in 10")


@register.filter
def format_interval(estimate: Estimate) -> str:
    return f"{estimate.low:.2f} to {estimate.high:.2f}"


@register.filter
def format_difference(count: int, previous_count: int) -> str:
    """Format `count - previous_count` as "3 more", "3 fewer" or "just as many"."""
    if count == previous_count:
        return "just as many"
    return f"{abs(count - previous_count):,} {'more' if count > previous_count else 'fewer'}"
