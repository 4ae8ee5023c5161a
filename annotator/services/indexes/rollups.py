"""Precomputed group counts by time, class and place, so that no page has to count tweets.

A write records its count deltas in its own transaction, and a job applies them to the rollups.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, time
from functools import lru_cache
from itertools import product
from zoneinfo import ZoneInfo

from django.db import connection

from annotator.models.places import Mention, Place
from annotator.models.predictions import EffectiveLabel
from annotator.models.projects import Project
from annotator.models.rollups import Rollup, RollupCell, RollupDelta, RollupTimeZone
from annotator.services.db import label_queries
from annotator.services.db.bulk import insert_rows, upsert_increments
from annotator.services.db.transactions import require_project_transaction
from annotator.services.db.tweet_queries import select_group_times, select_mentioned_place_ids
from annotator.services.jobs import runner

ANY, UNDATED, Span = RollupCell.ANY, RollupCell.UNDATED, Rollup.Span
BUCKET_SECONDS = 900
CHUNK_SIZE = 4000
# Keyed by (place id, class id, time bucket).
CountDeltas = Counter[tuple[int, int, int]]


def get_time_bucket(timestamp: datetime, dated: bool = True) -> int:
    """Return the number of whole quarter hours from the epoch to `timestamp`, or `UNDATED`."""
    return int(timestamp.timestamp() // BUCKET_SECONDS) if dated else UNDATED


def get_bucket_start(time_bucket: int) -> datetime:
    return datetime.fromtimestamp(time_bucket * BUCKET_SECONDS, UTC)


@lru_cache(maxsize=100_000)
def get_day_bucket(time_bucket: int, zone: ZoneInfo) -> int:
    """Return the first time bucket of the day in `zone` that contains `time_bucket`."""
    return get_time_bucket(datetime.combine(get_bucket_start(time_bucket).astimezone(zone), time(), zone))


def get_related_ids(
    model: type[EffectiveLabel] | type[Mention], group_ids: Collection[int]
) -> dict[int, set[int]]:
    """Return the class ids (`EffectiveLabel`) or place ids (`Mention`) by group id, as a defaultdict."""
    select_pairs = (
        select_mentioned_place_ids if model is Mention else label_queries.select_effective_class_ids
    )
    ids_by_group: defaultdict[int, set[int]] = defaultdict(set)
    for group_id, related_id in select_pairs(group_ids):
        ids_by_group[group_id].add(related_id)
    return ids_by_group


def record_deltas(project: Project, deltas: CountDeltas) -> None:
    """Store `deltas` for `apply_pending_deltas`, which the caller's `increment_revision` makes due."""
    require_project_transaction(project.id)
    if rows := [(project.id, *cell, count) for cell, count in deltas.items() if count]:
        insert_rows(RollupDelta, ("project_id", "place_id", "class_id", "start", "count"), rows)


@contextmanager
def track_count_changes(project: Project, group_ids: Collection[int]) -> Iterator[None]:
    """Record the count deltas that result when the block changes the time of `group_ids` or deletes them."""
    previous_counts = _count_groups(group_ids)
    yield
    deltas = _count_groups(group_ids)
    deltas.subtract(previous_counts)
    record_deltas(project, deltas)


def _count_groups(group_ids: Collection[int]) -> CountDeltas:
    place_ids, class_ids = get_related_ids(Mention, group_ids), get_related_ids(EffectiveLabel, group_ids)
    counts = CountDeltas()
    for id, posted_at, dated in select_group_times(group_ids):
        time_bucket = get_time_bucket(posted_at, dated)
        counts.update(product((ANY, *place_ids[id]), (ANY, *class_ids[id]), [time_bucket]))
    return counts


def are_daily_rollups_current(project: Project) -> bool:
    """Return whether the daily rollups were computed in the project's current time zone."""
    return RollupTimeZone.objects.filter(project=project, name=project.time_zone).exists()


def schedule_rollup_jobs(project: Project) -> None:
    if RollupDelta.objects.filter(project=project).exists() or (
        project.group_count and not are_daily_rollups_current(project)
    ):
        apply_pending_deltas.enqueue_unique(project)


@runner.define_job("tallies.add_up", "Counting tweets", priority=1, hidden=True)
def apply_pending_deltas(step: runner.JobStep) -> None:
    """Add one chunk of pending deltas to the rollups of every span, and delete them."""
    project = step.project
    if not are_daily_rollups_current(project):
        _rebuild_daily_rollups(step)
        return
    pending_deltas = RollupDelta.objects.filter(project=project)
    rows = list(
        pending_deltas.order_by("id").values_list("id", "place_id", "class_id", "start", "count")[:CHUNK_SIZE]
    )
    deltas_by_span = {span: CountDeltas() for span in Span}
    for _, place_id, class_id, start, count in rows:
        deltas_by_span[Span.QUARTER_HOUR][place_id, class_id, start] += count
        deltas_by_span[Span.ALL_TIME][place_id, class_id, 0] += count
        if start != UNDATED:
            deltas_by_span[Span.DAY][place_id, class_id, get_day_bucket(start, project.zone)] += count
    with step.commit(finish=len(rows) < CHUNK_SIZE):
        pending_deltas.filter(id__among=[row[0] for row in rows]).delete()
        active_place_ids = _get_active_place_ids(row[1] for row in rows)
        for span, deltas in deltas_by_span.items():
            _apply_deltas(project, span, deltas, active_place_ids)


def _get_active_place_ids(place_ids: Iterable[int]) -> set[int]:
    return {ANY, *Place.objects.filter(id__among=set(place_ids), retired=False).values_list("id", flat=True)}


def _rebuild_daily_rollups(step: runner.JobStep) -> None:
    project, zone = step.project, step.project.zone
    rollups, daily_counts = Rollup.objects.filter(project=project), CountDeltas()
    bucket_rollups = rollups.filter(span=Span.QUARTER_HOUR).exclude(start=UNDATED)
    rows = bucket_rollups.values_list("place_id", "class_id", "start", "count")
    for place_id, class_id, start, count in rows:
        daily_counts[place_id, class_id, get_day_bucket(start, zone)] += count
    with step.commit():
        rollups.filter(span=Span.DAY).delete()
        active_place_ids = _get_active_place_ids(cell[0] for cell in daily_counts)
        _apply_deltas(project, Span.DAY, daily_counts, active_place_ids)
        RollupTimeZone.objects.update_or_create(project=project, defaults={"name": zone.key})


def _apply_deltas(project: Project, span: int, deltas: CountDeltas, active_place_ids: set[int]) -> None:
    """Add the `deltas` of `active_place_ids` to the rollups of `span`, and delete rows that reach zero."""
    key_columns = ("project_id", "span", "placed", "place_id", "class_id", "start")
    rows = [
        (project.id, int(span), cell[0] != ANY, *cell, count)
        for cell, count in deltas.items()
        if count and cell[0] in active_place_ids
    ]
    upsert_increments(Rollup, (*key_columns, "count"), rows)
    zero_count_condition = " AND ".join(f"{column} = %s" for column in key_columns) + " AND count = 0"
    with connection.cursor() as cursor:
        decremented_keys = [row[:-1] for row in rows if row[-1] < 0]
        cursor.executemany(
            f"DELETE FROM {Rollup._meta.db_table} WHERE {zero_count_condition}", decremented_keys
        )
