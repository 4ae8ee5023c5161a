import pytest

from annotator.models.projects import Project
from annotator.models.queues import Queue
from annotator.services.accounts import memberships
from annotator.services.common.exceptions import ServiceError
from annotator.services.operations import project_settings
from annotator.services.projects import lifecycle
from annotator.services.tweets import triage
from tests.builders import add_tweets

PROJECT_FORM = {"name": "Valley storm", "multi_label": "one", "time_zone": "Asia/Kathmandu"}


def test_users_see_only_their_own_projects(project, login_as):
    lifecycle.create_project("Secret")
    assert [listed.name for listed in login_as("analyst").get("/").context["projects"]] == ["Flood"]
    assert "You are not in a project yet" in login_as("outsider").get("/").text


def test_an_administrator_creates_a_project_and_administers_it(login_as):
    response = login_as("administrator").post("/new/", PROJECT_FORM | {"ready_classes": "on"})
    project = Project.objects.get(slug="valley-storm")
    assert response.url == "/p/valley-storm/"
    assert (project.multi_label, project.time_zone) == (False, "Asia/Kathmandu")
    assert list(project.members.values_list("user__username", "role")) == [("administrator", "administrator")]
    assert set(project.classes.values_list("origin", flat=True)) == {"ready"}


def test_a_duplicate_name_is_a_field_error(login_as):
    response = login_as("administrator").post("/new/", PROJECT_FORM | {"name": " FLOOD "})
    assert response.context["form"].errors == {"name": ["There is already a project called 'FLOOD'."]}


def test_names_that_differ_in_more_than_case_are_different_projects(db):
    names = ["a.b", "ab", "बाढ़", "बढ़"]
    projects = [lifecycle.create_project(name) for name in names]
    assert [lifecycle.get_project(name) for name in names] == projects
    assert [lifecycle.get_project(project.slug) for project in projects] == projects


def test_onboarding_shows_the_next_step_towards_a_run(project, login_as):
    client = login_as("administrator")
    assert client.get("/p/flood/").context["next_step"].url_name == "imports"
    add_tweets(project, ["We need water"])
    assert client.get("/p/flood/").context["next_step"].url_name == "desk"
    assert "waiting for annotators" in login_as("analyst").get("/p/flood/").text


def test_an_urgent_tweet_is_on_the_overview_while_no_member_has_claimed_it(project, login_as, get_user):
    (group,) = add_tweets(project, ["Trapped <b>here</b>"])
    triage.update_triage_state(project, get_user("annotator"), group.id, urgent=True)
    assert "Trapped &lt;b&gt;here&lt;/b&gt;" in login_as("analyst").get("/p/flood/").text
    triage.claim_tweet(project, get_user("analyst"), group.id)
    assert "Trapped" not in login_as("annotator").get("/p/flood/").text
    memberships.remove_member(project, get_user("administrator"), project.members.get(role="analyst"))
    assert "Trapped" in login_as("annotator").get("/p/flood/").text


def test_a_new_project_cannot_use_the_name_of_a_renamed_project(project, get_user):
    current_settings = {name: getattr(project, name) for name in project_settings.CHANGE_DESCRIPTIONS}
    project_settings.update_project_settings(
        project, get_user("administrator"), **current_settings | {"name": "Valley flood"}
    )
    assert lifecycle.find_project("valley  Flood") == project
    with pytest.raises(ServiceError, match="already a project"):
        lifecycle.create_project("Valley Flood")


def test_the_overview_links_to_disagreements_only_for_administrators(trained_project, login_as):
    disputed_group = trained_project.groups.filter(labelled=True).order_by("id")[0]
    trained_project.review_requests.create(queue=Queue.DISAGREEMENTS, group=disputed_group)
    pages = [login_as(role).get("/p/flood/").text for role in ("administrator", "annotator")]
    assert ["?queue=disagreements" in page for page in pages] == [True, False]


def test_readers_are_warned_of_a_model_with_very_few_labels(trained_project, login_as):
    def get_warning_flags():
        pages = [login_as("analyst").get(f"/p/flood/{page}").text for page in ("", "stream/", "report/")]
        return ["rough guesses" in page for page in pages]

    assert get_warning_flags() == [False] * 3
    trained_project.trained_models.update(learnt_count=14)
    assert get_warning_flags() == [True] * 3


def test_a_claimed_tweet_is_on_its_owners_overview_until_it_is_closed(project, login_as):
    (group,) = add_tweets(project, ["Trapped here"])
    client, triage_url = login_as("analyst"), f"/p/flood/tweets/{group.id}/mark/"
    page = client.post(triage_url, {"take": 1}, follow=True)
    assert [summary.id for summary in page.context["owned_summaries"]] == [group.id]
    assert "It is with you now" in page.text
    assert "Trapped" not in client.post(triage_url, {"status": "closed"}, follow=True).text
