"""Behaviour that the stream, search, places and report pages share."""

from datetime import UTC, datetime

from django.db import connection
from django.test.utils import CaptureQueriesContext

from annotator.formats.rows import Row
from annotator.services.projects import class_set
from annotator.services.tweets import triage
from tests.builders import add_tweets, import_place_list, label_groups, update_rollups

EVENING = datetime(2026, 3, 9, 18, tzinfo=UTC)
PAGE_PATHS = (
    "stream/",
    "tweets/",
    "tweets/?q=water",
    "tweets/?place=Ashby&source=human",
    "places/",
    "report/",
)


def test_every_page_of_an_empty_project_says_so(login_as):
    client = login_as("analyst")
    assert [page for page in PAGE_PATHS if "No tweets yet" not in client.get(f"/p/flood/{page}").text] == []


def test_queries_do_not_grow_with_tweets(project, dated_groups, login_as):
    client = login_as("administrator")

    def count_queries(page):
        with CaptureQueriesContext(connection) as captured:
            assert client.get(f"/p/flood/{page}").status_code == 200
        return len(captured)

    counts_before = [count_queries(page) for page in PAGE_PATHS]
    new_groups = add_tweets(project, [Row(n, f"Ashby water {n}", posted_at=EVENING) for n in range(80)])
    label_groups(project, new_groups, "water")
    triage.update_triage_state(project, None, new_groups[0].id, urgent=True)
    update_rollups(project)
    assert [count_queries(page) for page in PAGE_PATHS] == counts_before


def test_user_input_is_escaped(project, login_as, tmp_path):
    markup = "<img src=x> water"
    class_set.create_class(project, markup)
    [group] = add_tweets(
        project, [Row(1, markup, posted_at=EVENING, author=markup, metadata={markup: markup})]
    )
    label_groups(project, [group], markup)
    triage.update_triage_state(project, None, group.id, urgent=True, note=markup)
    import_place_list(project, tmp_path, f"name,pcode\n{markup},{markup}\n")
    client = login_as("analyst")
    for page in (
        *PAGE_PATHS[:3],
        *PAGE_PATHS[4:],
        f"tweets/{group.id}/",
        f"tweets/?q={markup}&place={markup}",
    ):
        text = client.get(f"/p/flood/{page}").text
        assert ("<img src=x" in text, "&lt;img src=x&gt;" in text) == (False, True), page
