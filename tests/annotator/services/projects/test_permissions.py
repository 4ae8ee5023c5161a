import pytest

from annotator.models.projects import Project
from annotator.services.projects import permissions


@pytest.mark.parametrize(
    ("name", "is_superuser", "expected_role"),
    [
        ("annotator", False, "annotator"),
        ("analyst", False, "analyst"),
        ("outsider", False, None),
        ("analyst", True, "administrator"),
        ("outsider", True, "administrator"),
    ],
)
def test_project_access_matches_the_project_list(project, get_user, name, is_superuser, expected_role):
    get_user("administrator")
    user = get_user(name)
    user.is_superuser = is_superuser

    access = permissions.get_project_access(user, project.slug)
    listed_roles = [listed.role for listed in permissions.get_accessible_projects(user)]

    assert access == (expected_role and (project, permissions.ROLE_PERMISSIONS[expected_role]))
    assert listed_roles == ([expected_role] if expected_role else [])


def test_a_project_that_is_being_deleted_is_inaccessible(project, get_user):
    Project.objects.update(deleting=True)

    assert permissions.get_project_access(get_user("administrator"), project.slug) is None
