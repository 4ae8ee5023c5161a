from contextlib import suppress

import pytest
from django.db import transaction

from annotator.models.projects import Project
from annotator.services.db.transactions import project_transaction, require_project_transaction
from annotator.services.labels import leases
from annotator.services.projects import lifecycle


def test_require_project_transaction_raises_outside_a_project_transaction(project):
    with pytest.raises(transaction.TransactionManagementError):
        require_project_transaction()
    with transaction.atomic(), pytest.raises(transaction.TransactionManagementError):
        require_project_transaction(project.id)


def test_require_project_transaction_accepts_only_the_locked_project_until_the_block_exits(project):
    other_project = lifecycle.create_project("Fire")

    with suppress(ZeroDivisionError), project_transaction(project):
        require_project_transaction()
        require_project_transaction(project.id)
        with pytest.raises(transaction.TransactionManagementError):
            require_project_transaction(other_project.id)
        raise ZeroDivisionError

    with pytest.raises(transaction.TransactionManagementError):
        require_project_transaction(project.id)


def test_acquiring_a_lease_requires_a_project_transaction(project, get_user):
    with pytest.raises(transaction.TransactionManagementError):
        leases.acquire_leases(project, get_user("annotator"), [])


def test_a_nested_transaction_refreshes_only_another_instance(project):
    other_instance = Project.objects.get(id=project.id)

    with project_transaction(project):
        Project.objects.update(name="Storm")
        with project_transaction(project), project_transaction(other_instance):
            assert (project.name, other_instance.name) == ("Flood", "Storm")


def test_a_transaction_discards_the_cached_live_model(trained_project):
    with project_transaction(trained_project):
        assert trained_project.live_model.macro_f1 != 0.125
    trained_project.trained_models.update(macro_f1=0.125)

    with project_transaction(trained_project):
        assert trained_project.live_model.macro_f1 == 0.125
