import io
import re

import pytest

from annotator.services.accounts import memberships
from annotator.services.classes import editing
from annotator.services.imports import importer
from annotator.services.operations import undo
from annotator.services.projects import audit_log
from annotator.services.projects.class_set import ClassSet
from tests.builders import PASSWORD, add_tweets, label_groups


def test_the_log_paginates_by_id_and_omits_labelling_by_default(project, get_user, login_as):
    client = login_as("analyst")
    for number in range(undo.PAGE_SIZE + 1):
        audit_log.log_action(project, None, ("run", "model")[number % 2], f"did {number}")
    label_groups(project, add_tweets(project, ["dry"]), user=get_user("annotator"))

    def get_summaries(query=""):
        return [action.summary for action in client.get(f"/p/flood/log/?{query}").context["actions"]]

    assert get_summaries() == [f"did {number}" for number in range(undo.PAGE_SIZE, 0, -1)]
    assert get_summaries(f"before={client.get('/p/flood/log/').context['next_before_id']}") == [
        "did 0",
        "created the project",
    ]
    assert get_summaries(f"kind=all&person={get_user('annotator').id}") == ["labelled tweets"]
    assert client.get("/p/flood/log/?before=x").status_code == 400


def test_an_administrator_undoes_anyones_labelling_from_the_log(project, get_user, login_as):
    action = label_groups(project, add_tweets(project, ["dry"]), "water", user=get_user("annotator"))
    client = login_as("administrator")

    client.post(f"/p/flood/log/{action.id}/undo/")

    assert not project.labels.exists()
    response = client.post(f"/p/flood/log/{project.actions.first().id}/undo/", HTTP_ACCEPT="application/json")
    assert response.text == "That cannot be undone from the log."


def post_undo(client, action, data=None, **options):
    return client.post(f"/p/flood/log/{action.id}/undo/", data, **options)


def test_an_annotator_undoes_their_own_earlier_labelling_and_nothing_else(project, get_user, login_as):
    user, client = get_user("annotator"), login_as("annotator")
    groups = add_tweets(project, ["dry", "wet", "cold", "hot"])
    first_action = label_groups(project, groups[:2], "water", user=user)
    last_action = label_groups(project, groups[2:3], "water", user=user)
    other_action = label_groups(project, groups[3:], "water", user=get_user("colleague", "annotator"))
    # A former administrator may not undo their own class changes.
    class_action = editing.archive_class(project, user, project.classes.last())

    undo_ids = re.findall(r"/log/(\d+)/undo/", client.get("/p/flood/log/?kind=all").text)
    assert undo_ids == [str(last_action.id), str(first_action.id)]
    assert [post_undo(client, action).status_code for action in (other_action, class_action)] == [403, 403]
    post_undo(client, first_action)
    assert list(project.groups.filter(labelled=True).order_by("id")) == groups[2:]
    assert "undone already" in post_undo(client, first_action, follow=True).text


@pytest.mark.parametrize(
    ("referer", "expected_url"),
    [
        ("http://testserver/p/flood/log/?kind=all", "http://testserver/p/flood/log/?kind=all"),
        ("http://testserver/p/flood/classes/add/", "/p/flood/"),
        ("http://testserver/missing/", "/p/flood/"),
        ("", "/p/flood/"),
    ],
)
def test_an_undo_after_the_session_expired_returns_to_a_page(
    project, get_user, client, referer, expected_url
):
    action = label_groups(project, add_tweets(project, ["dry"]), "water", user=get_user("annotator"))
    login_url = post_undo(client, action, HTTP_REFERER=referer).url
    assert "nothing was changed" in client.get(login_url).text

    response = client.post(login_url, {"username": "annotator", "password": PASSWORD}, follow=True)

    assert (response.status_code, response.redirect_chain) == (200, [(expected_url, 302)])
    assert project.labels.count() == 1


def test_undoing_a_classes_file_lists_its_classes_and_needs_confirmation(project, login_as):
    importer.import_classes_file(project, None, "classes.csv", io.BytesIO(b"name\nroads\npower\nwater\n"))
    action, client = project.actions.latest("id"), login_as("administrator")
    label_groups(project, add_tweets(project, ["bridge down"]), "roads")

    rows = post_undo(client, action).context["rows"]
    assert [(tweet_class.name, count) for tweet_class, count in rows] == [("roads", 1), ("power", 0)]
    assert len(ClassSet(project)) == 5
    assert post_undo(client, action, {"sure": ""}).url == "/p/flood/classes/"
    assert len(ClassSet(project)) == 3


def test_undoing_an_old_removal_does_not_restore_its_role(project, get_user, login_as):
    administrator, client = get_user("administrator"), login_as("administrator")
    user = get_user("deputy", "administrator")
    old_removal = memberships.remove_member(project, administrator, project.members.get(user=user))
    member = project.members.create(user=user, role="analyst")
    assert "joined again" in post_undo(client, old_removal, follow=True).text
    new_removal = memberships.remove_member(project, administrator, member)

    assert "Undo the latest removal" in post_undo(client, old_removal, follow=True).text
    assert not project.members.filter(user=user).exists()
    post_undo(client, new_removal)
    assert project.members.get(user=user).role == "analyst"
