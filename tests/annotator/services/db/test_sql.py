import numpy as np
import pytest
from django.contrib.auth.models import User

from annotator.models.classes import TweetClass
from annotator.models.jobs import Job
from annotator.models.projects import Action, Project
from annotator.services.db import sql
from annotator.services.indexes import rollups
from tests import builders


def get_typed_values(instance):
    values = [getattr(instance, field.attname) for field in instance._meta.concrete_fields]
    return [(type(value), value) for value in values]


@pytest.mark.parametrize("model", [Project, TweetClass, Action, Job, User])
def test_fetched_instances_equal_those_of_the_orm(project, get_user, model):
    builders.label_groups(project, builders.add_tweets(project, ["dry"]), "water", user=get_user("annotator"))
    rollups.apply_pending_deltas.enqueue(project, nested={"ids": [1, None]})

    instances = sql.fetch_instances(model, "ORDER BY id")

    assert instances
    assert list(map(get_typed_values, instances)) == list(map(get_typed_values, model.objects.order_by("id")))


@pytest.mark.parametrize("container", [list, set, np.array])
@pytest.mark.parametrize(("id_count", "expected"), [(0, []), (2, ["50% 'dry'"]), (3, ["50% 'dry'", "wet"])])
def test_id_collections_and_text_are_bound_as_parameters(project, container, id_count, expected):
    ids = [group.id for group in builders.add_tweets(project, ["50% 'dry'", "%s", "wet"])]

    rows = sql.fetch_rows(
        "SELECT text FROM annotator_group WHERE id = ANY(%(ids)s) AND text <> %(text)s ORDER BY id",
        ids=sql.pack_ids(container(ids[:id_count])),
        text="%s",
    )

    assert [text for (text,) in rows] == expected
