"""The root URL configuration, assembled from the URL lists of the view modules."""

from django.urls import include, path

from annotator.api import root as api
from annotator.api import webhooks
from annotator.views import (
    abstractions,
    accounts,
    audit_log,
    author_changes,
    classes,
    deletion,
    desk,
    exports,
    grid,
    health,
    imports,
    jobs,
    places,
    project_settings,
    projects,
    proposal,
    proposals,
    quality,
    queues,
    report,
    run_history,
    runs,
    sources,
    stream,
    team,
    tokens,
    tweet,
    tweets,
)

project_urls = [
    *abstractions.project_urls,
    *author_changes.project_urls,
    *classes.project_urls,
    *desk.project_urls,
    *deletion.project_urls,
    *exports.project_urls,
    *grid.project_urls,
    *imports.project_urls,
    *jobs.project_urls,
    *audit_log.project_urls,
    *places.project_urls,
    *project_settings.project_urls,
    *projects.project_urls,
    *proposal.project_urls,
    *proposals.project_urls,
    *quality.project_urls,
    *queues.project_urls,
    *report.project_urls,
    *run_history.project_urls,
    *runs.project_urls,
    *sources.project_urls,
    *stream.project_urls,
    *team.project_urls,
    *tokens.project_urls,
    *tweet.project_urls,
    *tweets.project_urls,
]

urlpatterns = [
    path("p/<slug:slug>/", include(project_urls)),
    *accounts.site_urls,
    *projects.site_urls,
    *health.site_urls,
    *api.site_urls,
    *webhooks.site_urls,
]
