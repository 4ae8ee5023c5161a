"""Views that search, filter and count a project's tweets."""

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path

from annotator.models.projects import Project
from annotator.services.indexes import full_text
from annotator.services.projects.class_set import ClassSet
from annotator.services.tweets import queries
from annotator.services.tweets.filters import MAX_RESULT_COUNT, Filters
from annotator.views.decorators import ProjectRequest, require_permission


@require_permission("read")
def list_tweets(request: ProjectRequest, project: Project) -> HttpResponse:
    classes, filters = ClassSet(project), Filters.from_query(request.GET)
    page = queries.get_tweet_page(project, filters, request.GET.get("after", ""), classes=classes)
    is_keyword_search = filters.q and not filters.mode
    texts = (summary.text for summary in page.summaries)
    context = {
        "page": page,
        "total_count": page.total_count,
        "filters": filters,
        "query_string": filters.to_query_string(),
        "classes": classes,
        "terms": full_text.find_highlight_words(filters.q, texts) if is_keyword_search else (),
    }
    return render(request, "tweets/tweets.html", context)


@require_permission("read")
def count_tweets(request: ProjectRequest, project: Project) -> HttpResponse:
    """Return the result count fragment, which loads separately because counting is slower than paging."""
    tweet_count = queries.count_matching_groups(
        project, Filters.from_query(request.GET), MAX_RESULT_COUNT + 1
    )
    context = {
        "total_count": min(tweet_count, MAX_RESULT_COUNT),
        "is_truncated": tweet_count > MAX_RESULT_COUNT,
    }
    return render(request, "tweets/tweets.html#count", context)


project_urls = [
    path("tweets/", list_tweets, name="tweets"),
    path("tweets/count/", count_tweets, name="tweets-count"),
]
