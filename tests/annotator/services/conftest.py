import pytest

from annotator.services.db import project_queries
from annotator.services.imports import revisions
from annotator.services.tweets import author_changes


@pytest.fixture
def edit_counts(monkeypatch):
    """The number of edits in each project transaction that applies any, under a limit of 2."""
    counts, is_new_transaction = [], True
    select_project, edit_tweet = project_queries.select_project, author_changes.edit_tweet

    def record_transaction(*arguments, **options):
        nonlocal is_new_transaction
        is_new_transaction = True
        return select_project(*arguments, **options)

    def record_edit(*arguments):
        nonlocal is_new_transaction
        if is_new_transaction:
            counts.append(0)
        counts[-1], is_new_transaction = counts[-1] + 1, False
        edit_tweet(*arguments)

    monkeypatch.setattr(revisions, "MAX_EDITS_PER_BATCH", 2)
    monkeypatch.setattr(project_queries, "select_project", record_transaction)
    monkeypatch.setattr(author_changes, "edit_tweet", record_edit)
    return counts
