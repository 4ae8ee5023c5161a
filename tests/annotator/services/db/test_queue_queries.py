from datetime import timedelta

import pytest
from django.utils import timezone

from annotator.models.queues import Lease, Queue
from annotator.services.annotation import commands, queues
from annotator.services.db import queue_queries
from tests import builders


@pytest.mark.parametrize("latin_only", [False, True])
def test_the_sql_and_the_orm_agree_on_which_groups_are_available(project, get_user, latin_only):
    user, other_user = get_user("ann", "annotator"), get_user("bob", "annotator")
    names = ["free", "own", "leased", "expired", "skipped", "other skip", "flagged", "labelled", "पानी"]
    groups = dict(zip(names, builders.add_tweets(project, names), strict=True))
    for name, holder, minutes, skipped in [
        ("own", user, 5, False),
        ("leased", other_user, 5, False),
        ("expired", other_user, -5, False),
        ("skipped", user, 5, True),
        ("other skip", other_user, 5, True),
    ]:
        until = timezone.now() + timedelta(minutes=minutes)
        Lease.objects.create(project=project, group=groups[name], user=holder, until=until, skipped=skipped)
    commands.flag_tweet(project, other_user, groups["flagged"].id, "")
    builders.label_groups(project, [groups["labelled"]], "water")
    scripts = (groups["free"].script,) if latin_only else ()
    scope = queue_queries.QueueScope(project.id, user.id, Queue.RANDOM, False, None, scripts)

    rows = queue_queries.select_groups_by_hash(scope, queues.MIN_TEXT_HASH, queues.MAX_TEXT_HASH, [], 20)
    orm_groups = queues.filter_available_groups(project.groups.all(), user.id, scripts)

    expected = {"free", "own", "expired", "other skip", *([] if latin_only else ["पानी"])}
    assert {text for _, text, _ in rows} == {group.text for group in orm_groups} == expected
