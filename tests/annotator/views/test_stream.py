from annotator.services.tweets import triage
from tests.file_builders import read_csv_rows

HTMX_HEADERS = {"HX-Request": "true"}


def test_the_stream_reports_undated_tweets_and_its_poll_returns_204_until_a_change(
    project, dated_groups, login_as
):
    client = login_as("analyst")
    page = client.get("/p/flood/stream/")
    assert "1 of 3 tweets came without a time" in page.text
    assert [row[:3] for row in read_csv_rows(client.get("/p/flood/stream/?csv=volume"))] == [
        ["From (Asia/Kolkata)", "All tweets", "water"],
        ["2026-03-09 23:30", "1", "1"],
        ["2026-03-09 23:45", "0", "0"],
        ["2026-03-10 00:00", "1", "1"],
    ]
    poll_url = f"/p/flood/stream/?seen={page.context['revision_token']}&charted=1"
    assert client.get(poll_url, headers=HTMX_HEADERS).status_code == 204
    triage.update_triage_state(project, None, dated_groups[0].id, note="Tanker sent")
    assert "Tanker sent" in client.get(poll_url, headers=HTMX_HEADERS).text


def test_the_stream_lists_tweets_without_a_class_only_when_asked(trained_project, login_as):
    def get_classless_flags(query):
        summaries = login_as("analyst").get(f"/p/flood/stream/{query}").context["newest_page"].summaries
        return {not summary.badges for summary in summaries}

    assert (get_classless_flags(""), get_classless_flags("?chatter=1")) == ({False}, {False, True})
