from django.utils.html import strip_tags

from annotator.services.projects.class_set import ClassSet
from tests.builders import add_tweets, label_groups


def get_class_counts(client):
    return [
        (tweet_class.name, count) for tweet_class, count in client.get("/p/flood/classes/").context["rows"]
    ]


def test_a_merge_is_previewed_applied_immediately_and_undone(
    project, login_as, django_capture_on_commit_callbacks
):
    label_groups(project, add_tweets(project, ["dry", "thirsty"]), "water")
    label_groups(project, add_tweets(project, ["cold"]), "shelter")
    client, (water, shelter, _) = login_as("administrator"), ClassSet(project)
    path = f"/p/flood/classes/{water.id}/merge/?into={shelter.id}"

    preview_text = strip_tags(client.get(path).text)
    assert "2 tweets labelled water will gain shelter. It will then have 3." in preview_text
    assert get_class_counts(client) == [("water", 2), ("shelter", 1), ("medical", 0)]
    with django_capture_on_commit_callbacks(execute=True):
        client.post(path)
    assert get_class_counts(client) == [("shelter", 3), ("medical", 0)]
    with django_capture_on_commit_callbacks(execute=True):
        client.post(f"/p/flood/log/{project.actions.last().id}/undo/")
    assert get_class_counts(client) == [("water", 2), ("shelter", 1), ("medical", 0)]


def test_an_invalid_class_form_is_redisplayed_with_its_input(project, login_as):
    response = login_as("administrator").post(
        "/p/flood/classes/add/", {"name": "WATER", "description": "Long text"}
    )

    assert response.context["form"].errors == {"name": ["There is already a class called 'water'."]}
    assert "Long text" in response.text


def test_a_class_is_renamed_described_recoloured_and_rekeyed(project, login_as):
    water = project.classes.first()
    fields = {"name": "Thirst", "description": "Wells", "colour": "#112233", "key": "w"}

    login_as("administrator").post(f"/p/flood/classes/{water.id}/", fields)

    assert project.classes.values(*fields).first() == fields
    summary = project.actions.last().summary
    assert summary == "renamed water to Thirst and changed its description, colour and key"


def test_a_class_name_is_escaped_on_every_page(project, login_as):
    client, name = login_as("administrator"), '<img src=x>"'
    client.post("/p/flood/classes/add/", {"name": name, "description": name})
    class_path = f"classes/{project.classes.last().id}/"

    for path in ("classes/", "log/", class_path, f"{class_path}merge/?into={project.classes.first().id}"):
        page = client.get(f"/p/flood/{path}").text
        assert "&lt;img src=x&gt;" in page
        assert "<img src=x" not in page


def test_only_the_selected_predefined_classes_are_added_and_the_next_step_is_shown(project, login_as):
    client = login_as("administrator")
    page = client.post("/p/flood/classes/ready/", {"ready": ["Food", "Rescue", "Other"]}, follow=True)
    assert [tweet_class.name for tweet_class in project.classes.filter(origin="ready").order_by("id")] == [
        "Rescue",
        "Food",
    ]
    assert "Next: import a file" in page.text
    assert "Tick at least one class" in client.post("/p/flood/classes/ready/", follow=True).text
