"""Stored places and their mentions: the project's place list, the place filter, and the extraction job."""

from collections.abc import Iterable
from dataclasses import asdict
from datetime import datetime
from functools import lru_cache
from itertools import product
from pathlib import Path

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet

from annotator.formats.cells import normalize_class_name
from annotator.formats.places import PlaceRecord, read_places
from annotator.formats.rows import Notice
from annotator.models.places import Mention, Place, PlaceNameRule
from annotator.models.predictions import EffectiveLabel
from annotator.models.projects import ActionKind, Project
from annotator.models.rollups import Rollup
from annotator.models.tweets import Group
from annotator.services.common.exceptions import translate_format_errors
from annotator.services.db import tweet_queries
from annotator.services.db.bulk import encode_datetime, insert_rows, update_rows
from annotator.services.db.transactions import increment_revision, project_transaction
from annotator.services.indexes import place_profiles, rollups
from annotator.services.indexes.place_matching import ListedPlace, PlaceMatcher, Spellings, load_listed_places
from annotator.services.jobs import backpressure, runner
from annotator.services.projects import audit_log
from detector import places as gazetteer
from detector.places import index
from detector.places.tokens import normalize_name

CHUNK_SIZE = 5000
# The place filter scans one index for each place, so it is limited to this many namesakes.
MAX_FILTER_PLACES = 100


def get_active_places(project: Project) -> QuerySet[Place]:
    return project.places.filter(retired=False)


def get_listed_places(project: Project) -> QuerySet[Place]:
    return get_active_places(project).filter(listed=True)


def get_gazetteer_entries(project: Project) -> list[gazetteer.Place]:
    """Return the project's listed places as `detector.places.Place` objects; empty without a list."""
    rows = get_listed_places(project).order_by("id").values_list("name", "aliases", "code")
    return [gazetteer.Place(name, tuple(aliases), code) for name, aliases, code in rows]


def find_place_ids(project: Project, value: str) -> list[int]:
    """Return the ids of the places that have `value` as a name, alias or code, ignoring case and accents.

    A code takes precedence, and a place in the affected area over its namesakes elsewhere.
    """
    key = normalize_name(value)
    if rule := PlaceNameRule.objects.filter(project=project, key=key).exclude(target_name="").first():
        key = normalize_name(f"{rule.target_name} {rule.target_id}")
    condition = Q(search_keys__contains=f"\n{key}\n") | Q(normalized_name=normalize_class_name(value))
    places = get_active_places(project).filter(condition | Q(code=value)).order_by("-is_in_area", "id")
    rows = list(places.values_list("id", "code", "is_in_area")[:MAX_FILTER_PLACES])
    return [id for id, code, _ in rows if code == value] or [row[0] for row in rows if row[2] == rows[0][2]]


def _format_search_keys(name: str, aliases: Iterable[str], code: str, gazetteer_id: str = "") -> str:
    keys = dict.fromkeys(map(normalize_name, (name, *aliases, code, f"{name} {gazetteer_id}")))
    return "\n".join(["", *filter(None, keys), ""])


def build_row(project: Project, place: gazetteer.Place) -> Place:
    """Return the unsaved row of `place`."""
    gazetteer_id = place.code if place.is_indexed else ""
    latitude, longitude = place.point or (None, None)
    return Place(
        project=project,
        name=place.name,
        normalized_name=normalize_class_name(place.name),
        code="" if place.is_indexed else place.code,
        country=place.country,
        listed=isinstance(place, ListedPlace),
        kind=place.kind,
        latitude=latitude,
        longitude=longitude,
        gazetteer_id=gazetteer_id,
        search_keys=_format_search_keys(place.name, place.aliases, place.code, gazetteer_id),
    )


def replace_place_list(
    project: Project, user: User | None, path: Path, notices: list[Notice] | None = None
) -> int:
    """Replace the project's place list by the file at `path`, and return its number of places.

    Appends to `notices` the sheets and archive members that are skipped.
    """
    with translate_format_errors("file"):
        records = read_places(path, notices)
    _replace_places(project, user, records, f"uploaded a list of places, with {len(records):,} on it")
    return len(records)


def delete_place_list(project: Project, user: User | None) -> None:
    """Delete the project's place list, which leaves the world gazetteer."""
    if get_listed_places(project).exists():
        _replace_places(project, user, [], "removed the list of places")


def _replace_places(project: Project, user: User | None, records: list[PlaceRecord], summary: str) -> None:
    rows = {}
    for record in records:
        place = ListedPlace(
            record.name, tuple(record.aliases), record.code, record.country, record.kind, record.point
        )
        rows[record] = build_row(project, place)
        rows[record].aliases = record.aliases
    with project_transaction(project):
        _retire_places(project, get_listed_places(project))
        Place.objects.bulk_create(rows.values())
        parent_ids = [(rows[record.parent].id, row.id) for record, row in rows.items() if record.parent]
        update_rows(Place, ("parent_id",), parent_ids)
        request_rescan(project, user, summary)


def _retire_places(project: Project, places: QuerySet[Place]) -> None:
    if ids := list(places.values_list("id", flat=True)):
        Place.objects.filter(id__among=ids).update(retired=True)
        Rollup.objects.filter(project=project, place_id__among=ids).delete()


def request_rescan(project: Project, user: User | None, summary: str) -> None:
    """Log `summary` and make a new profile and a search of every group due. Call it in a transaction."""
    state = place_profiles.get_scan_state(project)
    state.list_version, state.last_group_id = state.list_version + 1, 0
    state.profile |= {"rescan_group_count": -1}
    state.save()
    audit_log.log_action(project, user, ActionKind.PLACES, summary)
    increment_revision(project)


def _get_unsearched_groups(project: Project, last_group_id: int) -> QuerySet[Group]:
    return project.groups.filter(id__gt=last_group_id).order_by("id")


def count_unsearched_groups(project: Project, limit: int) -> int:
    """Return the number of groups not yet searched for places, capped at `limit`."""
    last_group_id = place_profiles.get_scan_state(project).last_group_id
    return len(_get_unsearched_groups(project, last_group_id).values_list("id")[:limit])


def schedule_place_jobs(project: Project) -> None:
    if (
        count_unsearched_groups(project, 1)
        or place_profiles.is_refresh_due(project, place_profiles.get_scan_state(project))
        or project.places.filter(retired=True).exists()
    ):
        extract_place_mentions.enqueue_unique(project)


@runner.define_job("places.find", "Finding places", priority=4, hidden=True)
def extract_place_mentions(step: runner.JobStep) -> None:
    """Refresh the profile if it is due, or search the next chunk of groups, or delete unused places.

    Writes to a project are serialized, so its group ids increase monotonically and the cursor skips none.
    """
    project, state = step.project, place_profiles.get_scan_state(step.project)
    if place_profiles.is_refresh_due(project, state):
        return _refresh_profile(step)
    texts = dict(_get_unsearched_groups(project, state.last_group_id).values_list("id", "text")[:CHUNK_SIZE])
    if not texts:
        return _delete_unused_places(step)
    matcher = _build_place_matcher(project.id, project.created_at, state.list_version)
    spellings_by_group = matcher.match_groups(texts)
    step.delay = backpressure.THROTTLE_DELAY_SECONDS if backpressure.is_throttled(project) else 0
    with step.commit():
        if place_profiles.get_scan_state(project).list_version == state.list_version:
            _store_mentions(project, matcher, spellings_by_group)
            state.last_group_id = max(texts)
            state.save()
            rollups.schedule_rollup_jobs(project)
    return None


@lru_cache(maxsize=2)
def _build_place_matcher(project_id: int, created_at: datetime, list_version: int) -> PlaceMatcher:
    # `created_at` is part of the cache key because ids can be reused after a restore.
    project = Project(id=project_id)
    return PlaceMatcher(project, place_profiles.get_profile(place_profiles.get_scan_state(project)))


def _refresh_profile(step: runner.JobStep) -> None:
    """Store a new profile. If it needs a rescan, also update what the stored places derive from it."""
    project, state = step.project, place_profiles.get_scan_state(step.project)
    profile, needs_rescan = place_profiles.compute_profile(project, state, load_listed_places(project))
    listed_rows, area_rows = [], []
    if needs_rescan:
        matcher = PlaceMatcher(project, profile)
        for place in matcher.listed_places:
            search_keys = _format_search_keys(place.name, place.aliases, place.code)
            listed_rows.append(
                (*(place.point or (None, None)), place.country, place.gazetteer_id, search_keys, place.id)
            )
        for id, code in get_active_places(project).filter(listed=False).values_list("id", "gazetteer_id"):
            if entry := index.get_place(code):
                area_rows.append((matcher.is_in_area(entry), id))
    with step.commit():
        if place_profiles.get_scan_state(project).list_version == state.list_version:
            update_rows(
                Place, ("latitude", "longitude", "country", "gazetteer_id", "search_keys"), listed_rows
            )
            update_rows(Place, ("is_in_area",), area_rows)
            state.profile, state.list_version = asdict(profile), state.list_version + 1
            state.last_group_id = 0 if needs_rescan else state.last_group_id
            state.save()
            step.cursor["has_refreshed"] = True


def _store_mentions(
    project: Project, matcher: PlaceMatcher, spellings_by_group: dict[int, Spellings]
) -> None:
    """Replace the groups' mentions by `spellings_by_group`, writing only the differences."""
    places = dict.fromkeys(place for spellings in spellings_by_group.values() for place in spellings)
    ids_by_place = _get_or_create_place_ids(project, matcher, places)
    new_mentions = {
        (group_id, ids_by_place[place]): spelling
        for group_id, spellings in spellings_by_group.items()
        for place, spelling in spellings.items()
    }
    stale_ids, changes = [], []
    stored_mentions = Mention.objects.filter(group_id__among=spellings_by_group)
    for id, group_id, place_id, spelling in stored_mentions.values_list(
        "id", "group_id", "place_id", "spelling"
    ):
        if (group_id, place_id) in new_mentions and new_mentions[group_id, place_id] == spelling:
            del new_mentions[group_id, place_id]
        else:
            stale_ids.append(id)
            changes.append((group_id, place_id, -1))
    changes += [(*mention, 1) for mention in new_mentions]
    group_ids = {change[0] for change in changes}
    class_ids = rollups.get_related_ids(EffectiveLabel, group_ids)
    times = {id: (posted_at, dated) for id, posted_at, dated in tweet_queries.select_group_times(group_ids)}
    deltas, rows = rollups.CountDeltas(), []
    for group_id, place_id, count in changes:
        # A group may have been deleted since it was read.
        if time := times.get(group_id):
            for cell in product(
                [place_id], (rollups.ANY, *class_ids[group_id]), [rollups.get_time_bucket(*time)]
            ):
                deltas[cell] += count
            if count > 0:
                rows.append((group_id, place_id, encode_datetime(time[0]), new_mentions[group_id, place_id]))
    Mention.objects.filter(id__among=stale_ids).delete()
    insert_rows(Mention, ("group_id", "place_id", "posted_at", "spelling"), rows)
    rollups.record_deltas(project, deltas)


def _get_or_create_place_ids(
    project: Project, matcher: PlaceMatcher, places: Iterable[gazetteer.Place]
) -> dict[gazetteer.Place, int]:
    """Return the row id of each of `places`. An unlisted place gets its row at its first mention."""
    ids_by_place: dict[gazetteer.Place, int] = {
        place: place.id for place in places if isinstance(place, ListedPlace)
    }
    unlisted_places = [place for place in places if place not in ids_by_place]
    stored_places = get_active_places(project).filter(
        listed=False, normalized_name__among={normalize_class_name(place.name) for place in unlisted_places}
    )
    ids_by_key = {
        row[:3]: row[3] for row in stored_places.values_list("name", "gazetteer_id", "country", "id")
    }
    new_rows = {}
    for place in unlisted_places:
        if id := ids_by_key.get((place.name, place.code, place.country)):
            ids_by_place[place] = id
        else:
            new_rows[place] = build_row(project, place)
            new_rows[place].is_in_area = matcher.is_in_area(place)
    Place.objects.bulk_create(new_rows.values())
    return ids_by_place | {place: row.id for place, row in new_rows.items()}


def _delete_unused_places(step: runner.JobStep) -> None:
    """Delete retired places and, after a refresh, the unlisted places that no group mentions any more."""
    project = step.project
    retired_places = project.places.filter(retired=True)
    stale_mention_ids = list(
        Mention.objects.filter(place__in=retired_places).values_list("id", flat=True)[:CHUNK_SIZE]
    )
    with step.commit(finish=not stale_mention_ids):
        Mention.objects.filter(id__among=stale_mention_ids).delete()
        if not stale_mention_ids:
            if step.cursor.get("has_refreshed"):
                _retire_places(project, get_active_places(project).filter(listed=False, mentions=None))
            retired_places.filter(mentions=None).only("id").delete()
