from django.contrib.auth.models import User

from annotator.services.detection import proposals
from annotator.services.operations import demo
from annotator.services.projects import lifecycle, permissions


def test_the_sample_trains_and_its_unlabelled_topic_is_proposed(db):
    sample_project = demo.get_or_create_sample_project(print)
    demo.train_sample_project(sample_project)
    assert sample_project.live_model.macro_f1 > 0.7
    assert {"cattle", "cows", "goats", "animals", "fodder", "livestock"} & set(
        proposals.get_pending_proposals(sample_project)[0].terms
    )
    assert demo.get_or_create_sample_project(print) == sample_project


def test_sample_credentials_are_regenerated_and_access_no_real_project(db):
    real_project = lifecycle.create_project(
        demo.SAMPLE_PROJECT_NAME, owner := User.objects.create_user("demo-administrator", password="mine")
    )
    sample_project = demo.get_or_create_sample_project(print)
    first, second = (
        dict(demo.reset_sample_credentials(sample_project)),
        dict(demo.reset_sample_credentials(sample_project)),
    )
    assert list(first) == list(second) == ["demo-annotator", "demo-analyst", "demo-administrator-2"]
    assert not set(first.values()) & set(second.values())
    for name, password in second.items():
        user = User.objects.get(username=name)
        assert (user.check_password(password), list(permissions.get_accessible_projects(user))) == (
            True,
            [sample_project],
        )
    owner.refresh_from_db()
    assert (owner.check_password("mine"), real_project.tweets.count()) == (True, 0)
