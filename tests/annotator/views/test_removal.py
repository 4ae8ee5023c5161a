"""A removed or demoted member loses access, and a resubmitted form creates no second secret."""

from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.conf import settings
from django.db import connection
from django.test import Client

from annotator.services.accounts import memberships
from annotator.services.indexes import embedding
from annotator.services.jobs import runner
from annotator.services.operations import scheduler
from annotator.services.projects import class_set, lifecycle
from annotator.services.training import runs, scoring, snapshots
from tests.annotator.views.test_accounts import build_account_form
from tests.builders import add_tweets, label_groups, populate_project


@pytest.fixture
def create_link(project, get_user):
    def create_invitation_link(role, max_uses):
        return f"/join/{memberships.create_invitation(project, get_user('administrator'), role, max_uses)}/"

    return create_invitation_link


def remove_user(project, client, name):
    member = project.members.get(user__username=name)
    return client.post(f"/p/flood/team/{member.id}/remove/", follow=True)


def test_a_removed_member_cannot_rejoin_through_an_older_link(project, login_as, create_link):
    group_link, single_link = create_link("administrator", 5), create_link("analyst", 1)
    client = login_as("outsider")
    client.post(group_link)

    assert "several people have ended" in remove_user(project, login_as("administrator"), "outsider").text

    assert Client().post(group_link, build_account_form("alias")).status_code == 404
    assert [client.post(link).status_code for link in (group_link, single_link)] == [404, 404]
    assert project.members.count() == 1
    assert Client().post(single_link, build_account_form("bina")).url == "/p/flood/"
    assert client.post(create_link("annotator", 2)).url == "/p/flood/"


def test_a_demotion_expires_the_group_links_to_the_former_role(project, login_as, create_link):
    links = [create_link(role, 5) for role in ("administrator", "annotator")]
    login_as("outsider").post(links[0])
    member = project.members.get(user__username="outsider")

    login_as("administrator").post(f"/p/flood/team/{member.id}/role/", {"role": "annotator"})

    assert [Client().get(link).status_code for link in links] == [404, 200]


@pytest.mark.parametrize(
    ("page", "action", "fields", "secret_name", "relation"),
    [
        ("tokens/", "tokens/", {"name": "feed", "role": "analyst"}, "secret", "tokens"),
        ("team/", "team/invitations/", {"places": 2, "role": "analyst"}, "link", "invitations"),
    ],
)
def test_a_resubmitted_form_creates_one_secret(
    project, login_as, page, action, fields, secret_name, relation
):
    client, stored_secrets = login_as("administrator"), getattr(project, relation)
    first_data, second_data = (
        fields | {"nonce": client.get(f"/p/flood/{page}").context["form"]["nonce"].value()} for _ in range(2)
    )

    secrets = [
        client.post(f"/p/flood/{action}", data).context[secret_name]
        for data in (first_data, first_data, second_data)
    ]

    assert secrets[0] == secrets[1] != secrets[2]
    assert stored_secrets.count() == 2
    client.post(f"/p/flood/{action}{stored_secrets.earliest('id').id}/revoke/")
    assert "revoked" in client.post(f"/p/flood/{action}", first_data, HTTP_ACCEPT="application/json").text


def test_a_resubmitted_form_creates_one_reset_link(project, get_user, login_as):
    client, url = login_as("administrator"), "/p/flood/team/{}/reset/"
    url = url.format(project.members.get(user=get_user("annotator")).id)
    data = {"nonce": client.get("/p/flood/team/").context["reset_nonce"]}

    assert [client.post(url, data).status_code for _ in range(2)] == [200, 302]
    assert project.actions.filter(summary__contains="reset").count() == 1


@pytest.fixture
def target_project(project, get_user, login_as):
    """The analyst's own project, with a queued run that has `project` as its source."""
    target_project = lifecycle.create_project("Quake", get_user("analyst"))
    for name in ("water", "shelter", "medical"):
        class_set.create_class(target_project, name)
    for lexical_project in (project, target_project):
        embedding.set_encoder(lexical_project, "")
        populate_project(lexical_project)
    login_as("analyst").post("/p/quake/runs/start/", {"method": "standard", "earlier": project.id})
    assert [entry["name"] for entry in target_project.runs.get().source_projects] == ["Flood"]
    return target_project


def test_refits_and_runs_stop_reading_a_source_project_after_removal(project, target_project, login_as):
    scheduler.run_job_to_completion(target_project.runs.get().job)
    remove_user(project, login_as("administrator"), "analyst")
    label_groups(project, add_tweets(project, [f"Zanzibar tanker {i}" for i in range(20)]), "water")
    label_groups(
        target_project, add_tweets(target_project, [f"Cistern empty {i}" for i in range(20)]), "water"
    )

    scheduler.run_until_idle(target_project)
    login_as("analyst").post("/p/quake/runs/1/continue/")

    refit, model = scoring.require_live_model(target_project)
    assert refit.refit
    assert model.explain("Zanzibar cistern")[0] == ["cistern"]
    assert target_project.runs.get(number=2).source_projects == []


def test_an_active_run_restarts_without_the_source_project_after_removal(project, target_project, login_as):
    job_id = target_project.runs.get().job_id
    runner.run_step(job_id)
    remove_user(project, login_as("administrator"), "analyst")

    runner.run_step(job_id)

    assert target_project.runs.get(number=1).job.status == "cancelled"
    assert runs.get_active_run(target_project).source_projects == []


def test_migrated_automatic_runs_inherit_the_user_of_their_source_projects(project, target_project, login_as):
    runs.start_retraining(target_project, None, automatic=True)
    target_project.runs.update(source_projects=[{"project": project.id, "name": "Flood", "mapping": {}}])
    (name,) = [path.stem for path in settings.PACKAGE_DIRECTORY.glob("migrations/*_source_project_users.py")]
    import_module(f"annotator.migrations.{name}").add_user_ids(apps, SimpleNamespace(connection=connection))
    entries = target_project.runs.get(number=2).source_projects

    assert snapshots.create_snapshot(target_project, entries).source_project_ids == (project.id,)
    remove_user(project, login_as("administrator"), "analyst")
    assert snapshots.create_snapshot(target_project, entries).source_project_ids == ()
