from datetime import UTC, datetime

import pytest

from annotator.models.tweets import Tweet
from annotator.services.tweets.post_links import get_post_link

X_ID, X_TIME = "592000000000000000", datetime(2015, 4, 25, 16, tzinfo=UTC)
X_URL = f"https://x.com/i/status/{X_ID}"


@pytest.mark.parametrize(
    ("source_id", "posted_at", "metadata", "expected_url"),
    [
        (X_ID, None, None, X_URL),
        (X_ID, X_TIME, {"url": "https://news.example/article"}, X_URL),
        (X_ID, X_TIME.replace(year=2024), None, None),
        (X_ID, None, {"Post URL": "https://social.example/@a/1"}, "https://social.example/@a/1"),
        ("17", None, None, None),
        ("at://did:plc:a/app.bsky.feed.post/3k", X_TIME, None, "https://bsky.app/profile/did:plc:a/post/3k"),
        ("b", None, {"url": "https://a.example/", "permalink": "/r/a/b"}, "https://www.reddit.com/r/a/b"),
        ("1", None, {"url": "javascript:alert(1)"}, None),
        ("1", None, {"url": "https://a.example\\@x.com/"}, None),
        ("1", None, {"url": ["https://a.example/"]}, None),
    ],
)
def test_the_link_comes_from_the_id_or_a_web_address(source_id, posted_at, metadata, expected_url):
    link = get_post_link(Tweet(source_id=source_id, posted_at=posted_at, metadata=metadata))
    assert (link and link.url) == expected_url
