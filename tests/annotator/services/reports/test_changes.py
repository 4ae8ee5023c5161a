import random
from collections import Counter
from datetime import UTC, datetime

import pytest

from annotator.formats.rows import Row
from annotator.services.reports.changes import detect_shifts
from tests.builders import add_tweets, import_place_list, label_groups
from tests.report_builders import build_report


@pytest.mark.parametrize("query", ["since=2026-03-10&until=2026-03-10", "period=all"])
def test_the_report_lists_the_classes_and_places_whose_share_changed(project, tmp_path, query):
    for day, name, town, count in [
        (9, "water", "Ashby", 20),
        (10, "water", "Corvale", 4),
        (10, "shelter", "Brindle", 16),
    ]:
        time = datetime(2026, 3, day, 12, tzinfo=UTC)
        rows = [Row(n, f"{name} for {n} in {town}", posted_at=time) for n in range(count)]
        label_groups(project, add_tweets(project, rows), name)
    import_place_list(project, tmp_path, "name\nAshby\nBrindle\nCorvale\n")

    changes = build_report(project, query).comparison.changes
    assert {((c.tweet_class or c.place).name, c.kind, c.previous_count, c.tweet_count) for c in changes} == {
        ("water", "down", 20, 4),
        ("shelter", "new", 0, 16),
        ("Ashby", "silent", 20, 0),
        ("Brindle", "new", 0, 16),
    }


@pytest.mark.parametrize("seed", range(10))
def test_shifts_are_antisymmetric_and_a_change_of_volume_alone_is_none(seed):
    generator = random.Random(seed)
    first, second = (Counter({id: generator.randrange(200) for id in range(1, 20)}) for _ in range(2))
    assert detect_shifts(Counter({id: 7 * count for id, count in first.items()}), 1400, first, 200) == []
    forward, backward = detect_shifts(first, 200, second, 300), detect_shifts(second, 300, first, 200)
    assert forward
    assert {shift.id: shift.z_score for shift in forward} == pytest.approx(
        {shift.id: -shift.z_score for shift in backward}
    )
