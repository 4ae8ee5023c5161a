from annotator.services.tweets import triage
from tests.builders import add_tweets, label_groups


def test_the_project_list_compares_labelled_tweets_with_distinct_tweets(project, login_as):
    groups = add_tweets(project, ["No water", "RT @bo: No water", "Tents"])
    label_groups(project, groups[:1], "water")
    assert "1 of 2 tweets labelled (copies count once)" in login_as("analyst").get("/").text


def test_a_masked_report_hides_street_addresses_in_texts_and_notes(project, login_as):
    (group,) = add_tweets(project, ["Trapped at 37 Alder Street"])
    triage.update_triage_state(project, None, group.id, urgent=True, note="Moved to 5 Birch Lane")
    client = login_as("analyst")
    masked_page = client.get("/p/flood/report/").text
    assert ("Trapped at [address]" in masked_page, "Moved to [address]" in masked_page) == (True, True)
    assert "5 Birch Lane" in client.get("/p/flood/report/?contacts=shown").text
