"""Tags that render a `TweetSummary`. They use Python because a template is ten times slower for 50 tweets."""

from collections.abc import Collection
from html import escape

from django import template
from django.utils.safestring import SafeString, mark_safe

from annotator.services.tweets.summaries import ClassBadge, TweetSummary
from annotator.templatetags.upwell import breakable_name, highlight_terms

register = template.Library()

SOURCE_LABELS = {"human": "labelled", "prediction": "predicted"}
BADGE_STYLES = {"verified": "good", "false": "bad", "open": "accent", "referred": "warn", "closed": ""}


@register.simple_tag
def render_tweet(summary: TweetSummary, terms: Collection[str] = ()) -> SafeString:
    """Return the HTML of `summary`, with `terms` highlighted."""
    return mark_safe(_render_summary(summary, highlight_terms(summary.text, terms or ())))


@register.simple_tag
def render_tweet_items(
    summaries: list[TweetSummary], terms: Collection[str] = (), with_urgent_button: bool = False
) -> SafeString:
    """Return an <li> for each summary. `with_urgent_button` adds the button that urgent.js handles."""
    # One call for all texts is much faster. NUL is a safe separator, because stored text never contains it.
    texts = highlight_terms("\0".join(summary.text for summary in summaries), terms or ()).split("\0")
    items = (
        f'<li id="tweet-{summary.id}">{_render_summary(summary, text, with_urgent_button)}</li>'
        for summary, text in zip(summaries, texts, strict=False)
    )
    return mark_safe("".join(items))


@register.filter
def triage_badges(summary: TweetSummary) -> SafeString:
    """Return badges for the urgency, veracity, status and owner of `summary`."""
    html = '<span class="badge bad" data-urgent>Urgent</span>' if summary.urgent else ""
    for state in (summary.truth, summary.status):
        if state:
            html += f'<span class="badge {BADGE_STYLES[state]}">{state.capitalize()}</span>'
    if summary.owner:
        html += f"<span>with <bdi>{escape(summary.owner)}</bdi></span>"
    return mark_safe(html)


def _render_summary(summary: TweetSummary, text_html: str, with_urgent_button: bool = False) -> str:
    """Return the HTML of `summary`. `text_html` is its text, already escaped and highlighted."""
    parts = [*map(_render_class_badge, summary.badges), triage_badges(summary)]
    if not summary.badges and (summary.has_no_class or summary.negative_classes):
        parts.insert(0, f'<span class="badge"><span>{_describe_negatives(summary)}</span></span>')
    timestamp = f"{summary.posted_at.day} {summary.posted_at:%b %Y, %H:%M}"
    if not summary.dated:
        timestamp = f"Undated, added {timestamp}"
    parts.append(f'<a href="{summary.href}">{timestamp}</a>')
    if summary.author:
        parts.append(f"<bdi>{escape(summary.author)}</bdi>")
    if summary.duplicate_count > 1:
        parts.append(f"<span>×{summary.duplicate_count:,} copies</span>")
    if with_urgent_button:
        button_label = "Not urgent" if summary.urgent else "Mark urgent"
        parts.append(
            f'<button type="button" class="urgent" value="{not summary.urgent:d}">{button_label}</button>'
        )
    note = ""
    if summary.note:
        note = f'<p class="meta">Latest note: <bdi class="tweet-text">{escape(summary.note)}</bdi></p>'
    return f'<p class="tweet-text" dir="auto">{text_html}</p><div class="meta">{"".join(parts)}</div>{note}'


def _describe_negatives(summary: TweetSummary) -> str:
    """Describe the negative labels of `summary` as HTML.

    They may cover only some classes: the grid labels one class, and a label omits classes created after it.
    """
    if summary.has_no_class:
        return "No class applies"
    if len(summary.negative_classes) > 1:
        return f"In none of the {len(summary.negative_classes)} classes asked about"
    return f"Not <bdi>{escape(summary.negative_classes[0].name)}</bdi>"


def _render_class_badge(badge: ClassBadge) -> str:
    source = SOURCE_LABELS.get(badge.source, badge.source)
    if badge.score is not None:
        source += f" {badge.score:.0%}"
    colour, name = escape(badge.tweet_class.colour), breakable_name(badge.tweet_class.name)
    return f'<span><bdi class="chip" style="--colour:{colour}">{name}</bdi> {source}</span>'
