import html
import re

import pytest

from tests.file_builders import export_columns, import_file, parse_csv

TWEETS = """id,text,posted_at
1,Water needed at the mill,2024-05-02T10:00Z
2,Water needed at the school,2024-05-01T10:00Z
3,Water needed at the bridge,2024-05-02T12:00Z
4,RT @bo: Water needed at the mill,2024-05-09T10:00Z
5,RT @cy: Water needed at the mill,2024-05-02T11:00Z
"""


@pytest.mark.parametrize(
    ("query", "expected_ids"),
    [("", "31452"), ("q=water", "31452"), ("since=2024-05-02&until=2024-05-02", "315")],
)
def test_the_export_of_a_view_has_its_order_and_its_period(project, login_as, query, expected_ids):
    import_file(project, TWEETS)
    client = login_as("administrator")
    url = re.search(r'href="([^"]+)">Export this view', client.get(f"/p/flood/tweets/?{query}").text)[1]
    response = client.post(html.unescape(url), {"format": "csv", "sharing": "full"})
    assert "".join(row["id"] for row in parse_csv(b"".join(response.streaming_content))) == expected_ids


def test_masked_ids_hide_contact_details_and_stay_distinct_and_stable(project):
    uri = "at://did:plc:abcdefgh/app.bsky.feed.post/3k"
    import_file(project, f"id,text\nsms+13125550188-1,a\nsms+13125550188-2,b\n{uri},c\n17,d\n")
    masked_ids = [id for (id,) in export_columns(project, "id", sharing="masked")]
    assert [bool(re.fullmatch("masked-[0-9a-f]{24}", id)) for id in masked_ids] == [True, True, True, False]
    assert len(set(masked_ids)) == 4
    import_file(project, "text\ne\n")
    generated_id = project.tweets.get(text="e").source_id
    assert [id for (id,) in export_columns(project, "id", sharing="masked")] == [*masked_ids, generated_id]
    assert [id for (id,) in export_columns(project, "id", sharing="ids")][:4] == [*masked_ids[:2], uri, "17"]
