import re


def test_the_search_page_links_to_each_roles_permitted_actions_with_the_same_filters(dated_groups, login_as):
    def get_action_links(role):
        text = login_as(role).get("/p/flood/tweets/?q=dam&place=&after=").text
        assert "<mark>dam</mark>" in text
        return re.findall(r'\?q=dam">([\w ]+)<', text)

    assert (get_action_links("annotator"), get_action_links("analyst")) == (
        ["Show as stories", "Label all results"],
        ["Show as stories", "Save as a rule", "Export this view"],
    )
    count_response = login_as("analyst").get("/p/flood/tweets/count/?place=A1&since=2026-03-10")
    assert count_response.text.strip() == "1 tweet"
    assert login_as("analyst").get("/p/flood/tweets/?after=x").status_code == 400
