from datetime import UTC, datetime, timedelta

import pytest

from annotator.formats.rows import Row
from tests.builders import add_tweets, import_place_list, label_groups

EVENING = datetime(2026, 3, 9, 18, tzinfo=UTC)


@pytest.fixture
def dated_groups(project, tmp_path):
    """Three water tweets, posted at 23:30 on 9 March in Asia/Kolkata, at midnight, and at an unknown time."""
    project.time_zone = "Asia/Kolkata"
    project.save(update_fields=["time_zone"])
    rows = [
        Row(
            1,
            "No water in Ashby, call +91 98765 43210 or @ana_b, ana@example.org",
            posted_at=EVENING,
            author="ana_b",
        ),
        Row(2, "Ashby dam has burst, water everywhere", posted_at=EVENING + timedelta(minutes=30)),
        Row(3, "Water in Ashby, some time", metadata={"lang": "en"}),
    ]
    dated_groups = add_tweets(project, rows)
    label_groups(project, dated_groups, "water")
    import_place_list(project, tmp_path, "name,pcode\nAshby,A1\n=Brindle,B2\n")
    return dated_groups
