"""Tags that link a tweet to its story, its original post and its mutes."""

from typing import Any

from django import template

from annotator.services.tweets import muting, post_links
from annotator.services.tweets.summaries import TweetSummary

register = template.Library()


@register.inclusion_tag("stories/tweet_links.html", takes_context=True)
def render_tweet_links(context: template.Context, summary: TweetSummary) -> dict[str, Any]:
    """Render the link to the original post of `summary`, and a button to mute its author or a hashtag."""
    request = context["request"]
    return {
        "request": request,
        "post_link": post_links.find_group_link(summary.id),
        "mute_terms": muting.get_term_states(request.project, summary.id),
    }
