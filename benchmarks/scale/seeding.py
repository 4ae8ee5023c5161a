"""Seed a benchmark database with precomputed embeddings and logged-in users, which no command can do.

This module runs in its own process, with the settings of the database that it seeds.
"""

import json
import os
from itertools import batched

import django
import numpy as np

from benchmarks.scale import tweets

ANNOTATOR_COUNT = 50


def store_vectors() -> None:
    from django.db.models import Min

    from annotator.models.projects import Project
    from annotator.services.db.transactions import project_transaction
    from annotator.services.indexes import vector_store

    project = Project.objects.get()
    first_source_ids = project.tweets.values_list("group_id").annotate(Min("source_id")).order_by("group_id")
    for batch in batched(list(first_source_ids), 20 * vector_store.BLOCK_SIZE, strict=False):
        quantized_vectors = tweets.generate_quantized_vectors(
            [int(source_id) - tweets.FIRST_ID for _, source_id in batch]
        )
        with project_transaction(project):
            vector_store.add_vectors(
                project, np.array([group_id for group_id, _ in batch]), quantized_vectors
            )


def create_users() -> None:
    """Create the users, and write an API token and the session keys (administrator first) to keys.json."""
    from django.conf import settings
    from django.contrib.auth.models import User
    from django.test import Client

    from annotator.models.projects import Project, Role
    from annotator.services.accounts import api_tokens

    project, sessions = Project.objects.get(), []
    users = [
        User.objects.create_user(f"person{index}", is_superuser=not index)
        for index in range(1 + ANNOTATOR_COUNT)
    ]
    for user in users:
        project.members.create(user=user, role=Role.ADMINISTRATOR if user.is_superuser else Role.ANNOTATOR)
        (client := Client()).force_login(user, settings.AUTHENTICATION_BACKENDS[-1])
        sessions.append(client.cookies["sessionid"].value)
    token = api_tokens.create_token(project, users[0], "benchmark", Role.ADMINISTRATOR)
    (settings.UPWELL_HOME / "keys.json").write_text(json.dumps({"sessions": sessions, "token": token}))


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "annotator.settings"
    django.setup()
    store_vectors()
    create_users()
