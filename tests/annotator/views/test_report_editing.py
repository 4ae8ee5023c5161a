"""Key messages, pinned and dropped quotes, the place limit and issued versions."""

import pytest

from annotator.formats.rows import Row
from annotator.models.reports import IssuedQuote
from annotator.services.db.transactions import project_transaction
from annotator.services.imports import undo
from annotator.services.operations import deletion, scheduler
from annotator.services.tweets import author_changes, triage
from tests.annotator.views.test_deletion import find_models_containing
from tests.builders import add_tweets, import_place_list, label_groups, update_rollups
from tests.file_builders import import_file, read_csv_rows

URL = "/p/flood/report/"


def get_quoted_ids(client, query=""):
    report = client.get(f"{URL}?{query}").context["report"]
    return [quote.group_id for quotes in report.quote_lists for quote in quotes]


def test_a_key_message_is_added_once_edited_and_removed(project, dated_groups, login_as):
    client = login_as("analyst")
    for text in ("<b>Boats</b> first", "<b>Boats</b> first", " ", "x" * 1001):
        client.post(f"{URL}messages/", {"text": text})
    message = project.key_messages.get()
    assert "&lt;b&gt;Boats&lt;/b&gt; first" in login_as("annotator").get(URL).text
    client.post(f"{URL}messages/{message.id}/", {"text": "Tents first"})
    assert "Tents first" in client.get(URL).text
    client.post(f"{URL}messages/{message.id}/", {"remove": ""})
    assert "Tents first" not in client.get(URL).text


def test_a_quote_is_pinned_dropped_and_restored(project, dated_groups, login_as):
    client, [unlabelled] = login_as("analyst"), add_tweets(project, ["The bridge is gone"])
    original_ids = get_quoted_ids(client)
    client.post(f"{URL}quotes/{unlabelled.id}/", {"kind": "pinned"})
    client.post(f"{URL}quotes/{original_ids[0]}/", {"kind": "dropped"})
    ids = get_quoted_ids(client)
    assert (ids[0], original_ids[0] in ids) == (unlabelled.id, False)
    assert unlabelled.id not in get_quoted_ids(client, "since=2026-03-09&until=2026-03-10")
    for id in (unlabelled.id, original_ids[0]):
        client.post(f"{URL}quotes/{id}/", {"kind": ""})
    assert get_quoted_ids(client) == original_ids


def test_a_report_is_limited_to_a_place(project, login_as, tmp_path):
    ashby, brindle = add_tweets(project, ["Taps are dry in Ashby", "Brindle wants bottles"])
    label_groups(project, [ashby, brindle], "water")
    triage.update_triage_state(project, None, brindle.id, urgent=True)
    import_place_list(project, tmp_path, "name,pcode\nAshby,A1\nBrindle,B2\n")
    client = login_as("analyst")
    client.post(f"{URL}messages/?place=A1", {"text": "Send a tanker"})

    response = client.get(f"{URL}?place=ashby")
    assert (response.context["report"].tweet_count, get_quoted_ids(client, "place=A1")) == (1, [ashby.id])
    assert ("Send a tanker" in response.text, "Send a tanker" in client.get(URL).text) == (True, False)
    assert {row[1] for row in read_csv_rows(client.get(f"{URL}?place=A1&csv=1"))[1:]} == {"Ashby"}
    assert client.get(f"{URL}?place=Nowhere").status_code == 400


def test_a_districts_report_counts_and_lists_the_places_within_it(project, login_as, tmp_path):
    label_groups(project, add_tweets(project, ["Taps are dry in Ashby", "Corvale wants bottles"]), "water")
    places = "name,pcode,parent\nFarrow,F,\nAshby,F1,F\nBrindle,F2,F\nCorvale,C,\n"
    import_place_list(project, tmp_path, places)
    section = login_as("analyst").get(f"{URL}?place=Farrow").context["report"].places
    assert [(row.place.name, row.tweet_count) for row in section.rows] == [("Farrow", 1), ("Ashby", 1)]
    assert [place.name for place in section.unmentioned_places] == ["Brindle"]


def test_only_the_selected_classes_are_quoted(project, dated_groups, login_as):
    label_groups(project, [group := add_tweets(project, ["Tents are short"])[0]], "shelter")
    update_rollups(project)
    shelter = project.classes.get(name="shelter")
    assert get_quoted_ids(login_as("analyst"), f"class={shelter.id}") == [group.id]


def test_the_masked_form_stays_masked_when_edited_and_issued(project, dated_groups, login_as):
    client = login_as("analyst")
    triage.update_triage_state(project, None, dated_groups[0].id, urgent=True, note="Her son: 0977 123 4567")
    client.post(f"{URL}messages/", {"text": "Ask ana@example.org"})
    masked_url = client.post(f"{URL}issue/").url
    unmasked_url = client.post(f"{URL}issue/?contacts=shown").url
    client.post(f"{URL}quotes/{dated_groups[0].id}/", {"kind": "dropped"})

    def find_contacts(text):
        return [contact for contact in ("98765", "ana_b", "ana@", "123 4567") if contact in text]

    for url in (URL, masked_url, f"{masked_url}?contacts=shown", unmasked_url.partition("?")[0]):
        text = client.get(url).text
        assert (find_contacts(text), "call [phone]" in text, "Ask [e-mail]" in text) == ([], True, True), url
    masked_report = project.issued_reports.earliest("id")
    assert find_contacts(str([masked_report.content, *masked_report.quotes.values("content")])) == []
    assert len(find_contacts(client.get(unmasked_url).text)) == 4


def test_an_issued_report_is_saved_once_and_does_not_change(project, dated_groups, login_as):
    client = login_as("analyst")
    [url] = {client.post(f"{URL}issue/", {"token": "a"}).url for _ in range(2)}
    live_report = client.get(URL).context["report"]
    label_groups(project, add_tweets(project, ["Taps are dry"]), "water")
    update_rollups(project)

    report = login_as("annotator").get(url).context["report"]
    assert vars(report) == vars(live_report) | {"created_at": report.created_at}
    assert url in client.get(f"{URL}issued/").text
    client.post(f"{url}delete/")
    assert (client.get(url).status_code, IssuedQuote.objects.count()) == (404, 0)


def test_an_issued_quote_says_that_it_was_edited_or_marked_false(project, dated_groups, login_as):
    client, tweet = login_as("analyst"), dated_groups[0].tweets.get()
    url = client.post(f"{URL}issue/").url
    with project_transaction(project):
        author_changes.edit_tweet(project, tweet, Row(1, "The taps work again"))
    triage.update_triage_state(project, None, tweet.group_id, truth="false")
    quotes = client.get(url).context["report"].class_summaries[0].quotes
    assert (quotes[0].text[:8], quotes[0].corrections) == (
        "No water",
        ("Edited by its author since", "Marked false since"),
    )


@pytest.mark.parametrize("deleter", ["administrator", "author", "undo"])
def test_deleting_a_tweet_removes_it_from_issued_reports(project, login_as, deleter):
    import_record = import_file(project, "id,text,labels\n1,Zorblat needs water,water\n")
    label_groups(project, add_tweets(project, ["Tents are short"]), "shelter")
    update_rollups(project)
    client, group = login_as("analyst"), project.groups.earliest("id")
    client.post(f"{URL}quotes/{group.id}/", {"kind": "pinned"})
    url = client.post(f"{URL}issue/").url
    assert "IssuedQuote" in find_models_containing("Zorblat")

    if deleter == "administrator":
        deletion.delete_tweet(project, group, None)
    elif deleter == "author":
        with project_transaction(project):
            author_changes.delete_posts(project, ["1"])
    else:
        undo.undo_import(project, import_record, None)
        scheduler.run_jobs_inline(project.jobs.filter(kind=undo.revert_import.name))

    text = client.get(url).text
    assert ("has since been deleted" in text, "Tents are short" in text) == (True, True)
    assert find_models_containing("Zorblat") == set()
