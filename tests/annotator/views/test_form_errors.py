"""Every form that is rendered again after a failed POST shows all of its errors."""

import html

import pytest
from django import forms

from tests import builders, proposal_builders

# The path that renders a form, and the path that it posts to.
FORM_PATHS = {
    "/password/": "/password/",
    "/login/": "/login/",
    "/p/flood/classes/": "/p/flood/classes/add/",
    "/p/flood/classes/{class_id}/": "/p/flood/classes/{class_id}/",
    "/p/flood/proposals/{proposal_id}/": "/p/flood/proposals/{proposal_id}/",
    "/p/flood/proposals/word-lists/": "/p/flood/proposals/word-lists/",
    "/p/flood/settings/": "/p/flood/settings/",
    "/p/flood/exports/": "/p/flood/exports/",
    "/p/flood/tokens/": "/p/flood/tokens/",
    "/p/flood/team/": "/p/flood/team/invitations/",
    "/p/flood/runs/": "/p/flood/runs/start/",
}


@pytest.fixture
def groups(project):
    return builders.add_tweets(project, proposal_builders.LIVESTOCK[:3])


def test_each_invalid_field_has_its_error_on_the_page(project, groups, login_as):
    client, hidden_errors = login_as("administrator"), []
    ids = {
        "class_id": project.classes.first().id,
        "proposal_id": proposal_builders.create_proposal(project, groups).id,
    }
    for page_path, post_path in FORM_PATHS.items():
        fields = client.get(page_path.format(**ids)).context["form"].fields
        # A NUL character is invalid in every field but a checkbox.
        data = {name: "\0" for name, field in fields.items() if not isinstance(field, forms.BooleanField)}
        response = client.post(post_path.format(**ids), data)
        errors = response.context["form"].errors
        assert errors, post_path
        page_text = html.unescape(response.text)
        hidden_errors += [
            (post_path, name) for name in errors for error in errors[name] if error not in page_text
        ]
    assert hidden_errors == []


@pytest.mark.parametrize("verdict", ["accept", "add", "irrelevant"])
def test_a_verdict_that_conflicts_with_every_selected_label_shows_its_error(
    project, groups, login_as, verdict
):
    project.multi_label = False
    project.save(update_fields=["multi_label"])
    builders.label_groups(project, groups, "water")
    proposal = proposal_builders.create_proposal(project, groups)
    group_ids = [group.id for group in groups]
    data = {"shown": group_ids, "ticked": group_ids, "name": "Cattle", "class_id": project.classes.last().id}

    response = login_as("administrator").post(
        f"/p/flood/proposals/{proposal.id}/", data | {"verdict": verdict}
    )

    assert 'role="alert">Nothing was labelled' in response.text
    assert project.classes.count() == 3
