from datetime import timedelta

from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from annotator.services.labels import decisions
from annotator.services.operations import deletion
from tests.builders import add_tweets, label_groups


def get_progress_rows(client):
    progress_rows = client.get("/p/flood/team/").context["annotators"]
    return [
        (
            row.user.username,
            row.member and row.member.role,
            row.decision_count,
            row.today_count,
            row.opinion_count,
        )
        for row in progress_rows
    ]


def test_progress_counts_each_users_active_decisions(project, get_user, login_as):
    groups, user = add_tweets(project, ["a", "b", "c"]), get_user("annotator")
    old_action = label_groups(project, groups[:2], "water", user=user)
    project.actions.filter(id=old_action.id).update(created_at=timezone.now() - timedelta(days=2))
    label_groups(project, groups[2:], user=user, opinion=True)
    decisions.undo_decisions(project, label_groups(project, groups, user=user), user)

    assert get_progress_rows(login_as("analyst")) == [
        ("analyst", "analyst", 0, 0, 0),
        ("annotator", "annotator", 3, 1, 1),
    ]


def test_progress_of_past_days_follows_new_days_undos_and_deletions(project, get_user, login_as):
    groups, user, client = add_tweets(project, list("abcde")), get_user("annotator"), login_as("annotator")

    def advance_day():
        project.actions.update(created_at=timezone.now() - timedelta(days=2))
        return get_progress_rows(client)[0][2:]

    first_action = label_groups(project, groups[:2], "water", user=user)
    assert advance_day() == (2, 0, 0)
    label_groups(project, groups[2:], user=user, opinion=True)
    assert get_progress_rows(client)[0][2:] == (5, 3, 3)
    assert advance_day() == (5, 0, 3)
    decisions.undo_decisions(project, first_action, user)
    assert get_progress_rows(client)[0][2:] == (3, 0, 3)
    deletion.delete_tweet(project, groups[2], None)
    assert get_progress_rows(client)[0][2:] == (2, 0, 2)


def test_removing_a_member_keeps_their_decisions_and_can_be_undone(project, get_user, login_as):
    annotator, administrator = login_as("annotator"), login_as("administrator")
    label_groups(project, add_tweets(project, ["dry"]), "water", user=get_user("annotator"))

    administrator.post(f"/p/flood/team/{project.members.get(role='annotator').id}/remove/")

    assert annotator.get("/p/flood/team/").status_code == 404
    assert project.labels.count() == 1
    assert get_progress_rows(administrator)[1] == ("annotator", None, 1, 1, 0)
    administrator.post(f"/p/flood/log/{project.actions.last().id}/undo/")
    assert get_progress_rows(annotator)[1] == ("annotator", "annotator", 1, 1, 0)


def test_the_last_administrator_cannot_be_demoted_or_removed(project, get_user, login_as):
    client = login_as("administrator")
    member_url = f"/p/flood/team/{project.members.get().id}"
    for path in ("role", "remove"):
        response = client.post(f"{member_url}/{path}/", {"role": "analyst"}, HTTP_ACCEPT="application/json")
        assert response.text == "administrator is the only administrator. Give someone else that role first."

    successor = project.members.get(user=get_user("annotator"))
    client.post(f"/p/flood/team/{successor.id}/role/", {"role": "administrator"})
    assert client.post(f"{member_url}/remove/").url == "/"
    assert list(project.members.values_list("user__username", "role")) == [("annotator", "administrator")]


def test_queries_do_not_grow_with_users_or_decisions(project, get_user, login_as):
    client = login_as("administrator")

    def add_users_and_count_queries(names):
        for name in names:
            groups = add_tweets(project, [f"{name} one", f"{name} two"])
            label_groups(project, groups, "water", user=get_user(name, "annotator"))
            label_groups(project, groups, "shelter", user=get_user("administrator"), opinion=True)
        with CaptureQueriesContext(connection) as captured:
            for path in ("team/", "log/?kind=all", "classes/", f"classes/{project.classes.first().id}/"):
                assert client.get(f"/p/flood/{path}").status_code == 200
        return len(captured)

    assert add_users_and_count_queries("a") == add_users_and_count_queries("bcdef")
