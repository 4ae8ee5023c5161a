"""The query count of every GET page and API endpoint, before and after rows are added."""

from django.db import connection
from django.test.utils import CaptureQueriesContext

from annotator.formats.rows import Row
from annotator.models.projects import ActionKind
from annotator.services.accounts import api_tokens, memberships
from annotator.services.imports import importer
from annotator.services.jobs import runner
from annotator.services.operations import scheduler
from annotator.services.projects import audit_log
from annotator.services.training import scoring
from annotator.services.tweets import triage
from tests import builders
from tests.annotator.views.test_access import (
    API_ACCESS_RULES,
    build_api_request,
    build_project_url,
    create_api_client,
    get_url_patterns,
    ids,  # noqa: F401
)

# Below the page size of 50, so that an N+1 query is detected even on a page that was already full.
MAX_QUERY_COUNT = 45


def add_user_activity(project, get_user, usernames):
    for name in usernames:
        user = get_user(name, "annotator")
        rows = [Row(n, f"No drinking water in Boston, says {name} on day {n}") for n in range(12)]
        importer.create_importer(project, user, f"{name}.csv").prepare_batch(rows)()
        groups = builders.add_tweets(project, [row.text for row in rows[:3]])
        builders.label_groups(project, groups, "water", user=user)
        triage.update_triage_state(project, user, groups[0].id, urgent=True)
        memberships.create_invitation(project, user, "analyst")
        api_tokens.create_token(project, user, name, "analyst")
        audit_log.log_action(project, user, ActionKind.EXPORT, "exported tweets")
    scoring.schedule_scoring_jobs(project)
    scheduler.run_jobs_inline(project.jobs.filter(kind=scoring.score_groups.name))
    builders.update_rollups(project)
    # The overview shows a queued job once it is a few seconds old, so its query count would depend on timing.
    for job in project.jobs.all():
        runner.cancel_job(job)


def test_no_page_or_call_makes_more_queries_as_rows_are_added(project, ids, get_user, login_as):  # noqa: F811
    client, api_client = (
        login_as("administrator"),
        create_api_client(project, get_user("administrator"), "administrator"),
    )
    page_patterns = [url for url in get_url_patterns()[0].values() if "GET" in url.callback.methods]
    # The merge preview requires `into`. The other pages ignore it.
    clients_by_path = {
        f"{build_project_url(url, 'flood', ids)}?into={ids['predicted_id']}": client for url in page_patterns
    }
    clients_by_path |= {
        build_api_request(call, ids)[1]: api_client for call in API_ACCESS_RULES if call.startswith("GET")
    }

    def count_queries(path):
        clients_by_path[path].get(path)  # The first request may fill a cache.
        with CaptureQueriesContext(connection) as captured:
            assert clients_by_path[path].get(path).status_code < 400, path
        return len(captured)

    add_user_activity(project, get_user, ["ana"])
    counts_before = {path: count_queries(path) for path in clients_by_path}
    add_user_activity(project, get_user, ["ben", "cai", "dev"])
    counts_after = {path: count_queries(path) for path in clients_by_path}

    regressions = {
        path: (counts_before[path], count)
        for path, count in counts_after.items()
        if count > min(counts_before[path], MAX_QUERY_COUNT)
    }
    assert regressions == {}
