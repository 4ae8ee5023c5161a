"""Source ids for rows that have none, such that a reimported row is recognised and a new post is not."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

from django.db.models import Q

from annotator.formats.cells import unescape_entities
from annotator.formats.rows import Row
from annotator.models.projects import Project
from annotator.models.tweets import Tweet

if TYPE_CHECKING:
    from annotator.services.tweets.storage import PreparedRow


def generate_ids(row: Row, occurrence_counts: Counter[bytes]) -> tuple[str, str]:
    """Return the preferred and the fallback source id of `row`, and count it in `occurrence_counts`.

    The preferred id is the digest of the text and its occurrence number in the file. The fallback id also
    covers the time and the author, and is empty if the row has neither.
    """
    # Tweets that were stored without unescaping have the id of their escaped text.
    preferred_id = _generate_id(row.escaped_text or row.text, occurrence_counts)
    if not (row.posted_at or row.author):
        return preferred_id, ""
    timestamp = row.posted_at and row.posted_at.timestamp()
    return preferred_id, _generate_id(f"{timestamp}\0{row.author}\0{row.text}", occurrence_counts)


def _generate_id(content: str, occurrence_counts: Counter[bytes]) -> str:
    digest = hashlib.blake2b(content.encode(), digest_size=8).digest()
    occurrence_counts[digest] += 1
    return f"t{digest.hex()}-{occurrence_counts[digest]}"


def resolve_ids(project: Project, prepared_rows: Sequence[PreparedRow]) -> None:
    """Set the `source_id` of each of `prepared_rows` that has a `fallback_id`.

    A file's nth row with some text, time and author is the nth such stored tweet, whatever its id. A row
    without a match keeps its preferred id, unless that belongs to another post.
    """
    if not (generated_rows := [prepared for prepared in prepared_rows if prepared.fallback_id]):
        return
    groups = project.groups.filter(text_hash__among={prepared.text_hash for prepared in generated_rows})
    if not (group_ids := list(groups.values_list("id", flat=True))):
        return
    candidate_filter = Q(posted_at=None) | Q(source_id__among=[row.source_id for row in generated_rows])
    if times := [prepared.row.posted_at for prepared in generated_rows if prepared.row.posted_at]:
        candidate_filter |= Q(posted_at__range=(min(times), max(times)))
    candidates = Tweet.objects.filter(candidate_filter, group_id__among=group_ids).order_by("id")
    ids_by_post, tweets_by_id = defaultdict(list), {}
    for tweet in candidates.values_list("source_id", "text", "posted_at", "author", named=True):
        ids_by_post[unescape_entities(tweet.text), tweet.posted_at, tweet.author].append(tweet.source_id)
        tweets_by_id[tweet.source_id] = tweet
    for prepared in generated_rows:
        row, occurrence_number = prepared.row, int(prepared.fallback_id.rpartition("-")[2])
        matching_ids = ids_by_post[unescape_entities(row.text), row.posted_at, row.author]
        if len(matching_ids) >= occurrence_number:
            prepared.source_id = matching_ids[occurrence_number - 1]
        elif (stored := tweets_by_id.get(prepared.source_id)) and (
            stored.source_id in matching_ids
            or _values_differ(row.posted_at, stored.posted_at)
            or _values_differ(row.author, stored.author)
        ):
            prepared.source_id = prepared.fallback_id


def _values_differ(first: object, second: object) -> bool:
    """Return whether both values are present and unequal."""
    return bool(first and second and first != second)
