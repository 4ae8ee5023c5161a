"""Tags for search filters and count tables, rendered in Python because template loops are too slow."""

from html import escape

from django import template
from django.utils.safestring import SafeString, mark_safe

from annotator.models.classes import TweetClass
from annotator.services.projects.class_set import ClassSet
from annotator.services.tweets.filters import (
    SOURCE_CHOICES,
    STATUS_CHOICES,
    TRUTH_CHOICES,
    URGENCY_CHOICES,
    Filters,
)
from annotator.templatetags.upwell import breakable_name, class_badge

register = template.Library()

FILTER_SELECTS = (
    ("source", "Source of label", SOURCE_CHOICES),
    ("urgent", "Urgency", URGENCY_CHOICES),
    ("truth", "Truth", TRUTH_CHOICES),
    ("status", "Status", STATUS_CHOICES),
)


@register.simple_tag
def render_filter_selects(filters: Filters) -> SafeString:
    """Return a <select> for each of `FILTER_SELECTS`, with the value in `filters` selected."""
    fields = []
    for name, label, titles in FILTER_SELECTS:
        selected_value = getattr(filters, name)
        options = "".join(
            f'<option value="{value}"{" selected" * (value == selected_value)}>{escape(title)}</option>'
            for value, title in ({"": "Any"} | titles).items()
        )
        fields.append(
            f'<div class="field {name}"><label for="{name}">{label}</label>'
            f'<select id="{name}" name="{name}" data-autosubmit>{options}</select></div>'
        )
    return mark_safe("".join(fields))


@register.simple_tag
def render_class_checkboxes(filters: Filters, classes: ClassSet) -> SafeString:
    """Return a checkbox for each of `classes`, checked if `filters` includes the class."""
    selected_classes = classes.resolve_active_classes(filters.classes)
    return mark_safe(
        "".join(
            f'<label class="check" title="{escape(tweet_class.name)}">'
            f'<input type="checkbox" id="class-{tweet_class.id}" name="class" value="{tweet_class.id}"'
            f"{' checked' * (tweet_class in selected_classes)}>{class_badge(tweet_class)}</label>"
            for tweet_class in classes
        )
    )


@register.filter
def column_header(tweet_class: TweetClass) -> SafeString:
    """Return the class name as a narrow column's header."""
    name = breakable_name(tweet_class.name)
    return mark_safe(f'<bdi class="column" style="--colour:{escape(tweet_class.colour)}">{name}</bdi>')
