from annotator.services.accounts import users
from annotator.services.projects import lifecycle

SETTINGS_FORM = {"name": "Flood", "time_zone": "UTC", "random_share": 10, "second_opinion_share": 5}


def test_settings_are_saved_and_logged_and_the_slug_is_unchanged(project, login_as):
    client = login_as("administrator")
    lifecycle.create_project("Quake")
    assert 'name="random_share" value="10"' in client.get("/p/flood/settings/").text
    assert (
        "already a project called"
        in client.post("/p/flood/settings/", SETTINGS_FORM | {"name": "quake"}).text
    )

    client.post(
        "/p/flood/settings/",
        SETTINGS_FORM | {"name": "Monsoon", "time_zone": "Asia/Kathmandu", "random_share": 25},
    )

    project.refresh_from_db()
    assert (project.slug, project.random_share, project.second_opinion_share) == ("flood", 0.25, 0.05)
    assert project.actions.last().summary == (
        "set the project's name to Monsoon, the time zone to Asia/Kathmandu, the random share to 25%"
    )


def test_only_a_site_administrator_changes_the_encoder(project, get_user, login_as):
    client, original_encoder = login_as("administrator"), project.encoder
    client.post("/p/flood/settings/encoder/", {"encoder": ""})
    project.refresh_from_db()
    assert project.encoder == original_encoder

    users.set_site_administrator(get_user("administrator"), True)
    client.post("/p/flood/settings/encoder/", {"encoder": ""})
    project.refresh_from_db()
    assert project.encoder == ""
