"""Queries for the duplicate groups that match `Filters`: unordered, or paginated newest first."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import chain
from typing import Any

from django.db import connection
from django.db.models import BigIntegerField, Case, Exists, F, Max, Min, OuterRef, Q, QuerySet, When

from annotator.models.labels import Source
from annotator.models.mutes import MutedGroup
from annotator.models.places import Mention
from annotator.models.predictions import EffectiveLabel
from annotator.models.projects import Project
from annotator.models.triage import TriageState
from annotator.models.tweets import DISPLAY_GROUP_ID, Group, get_displayed_tweets
from annotator.models.urgency import UrgencyCandidate
from annotator.services.common.exceptions import ServiceError
from annotator.services.indexes import full_text, place_mentions, semantic_search
from annotator.services.projects.class_set import ClassSet
from annotator.services.tweets import periods, summaries
from annotator.services.tweets.filters import Filters
from annotator.services.tweets.summaries import TweetSummary

PAGE_SIZE = 50
# Semantic search returns at most `MAX_SEMANTIC_RESULTS` nearest groups. Other filters are first applied to
# the `SEMANTIC_CANDIDATE_COUNT` nearest.
MAX_SEMANTIC_RESULTS, SEMANTIC_CANDIDATE_COUNT = 200, 3000
# Up to this many full-text matches are fetched and sorted. With more, groups are scanned newest first.
MAX_SORTED_MATCHES = 1500
# Above `LARGE_PROJECT_THRESHOLD` groups, SQLite first searches only the `RECENT_WINDOW_SIZE` newest.
# PostgreSQL's planner has term statistics and needs no such step.
LARGE_PROJECT_THRESHOLD, RECENT_WINDOW_SIZE = 200_000, 20_000
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)
type RowQuerySet = QuerySet[Any]


@dataclass(frozen=True)
class TweetPage:
    summaries: list[TweetSummary]
    # The `cursor` of the next page; empty on the last page.
    next_cursor: str
    # The number of matching groups, or None if it would need another query.
    total_count: int | None


class _QueryPlan:
    """Filters partitioned by the index that can serve them. Every stored queryset has a `group_id` column."""

    def __init__(self, project: Project, filters: Filters, classes: ClassSet) -> None:
        self.project, self.filters, self.classes = project, filters, classes
        if unknown_ids := set(filters.classes) - classes.by_id.keys():
            raise ServiceError(f"This project has no class with the id {min(unknown_ids)}.", "class")
        self.class_ids = sorted({classes.resolve_merged_id(id) for id in filters.classes})
        # Lookups on the group's columns, and on `posted_at`.
        self.group_lookups: dict[str, Any] = {}
        self.time_lookups: dict[str, datetime] = {}
        # Querysets whose size depends on labelling, triage or a run, not on the stream, so a full read is
        # cheap.
        self.bounded_querysets: list[RowQuerySet] = []
        # Querysets of unbounded size, indexed by time.
        self.effective_labels: RowQuerySet | None = None
        self.mentions: RowQuerySet | None = None
        # For each entry, a group must have a row. Used if `filters.match` requires every class.
        self.required_querysets: list[RowQuerySet] = []
        self._add_label_filters()
        self._add_triage_filters()
        if filters.muted == "only":
            self.bounded_querysets.append(MutedGroup.objects.filter(mute__project=project))
        for lookup, bound in (("posted_at__gte", filters.since), ("posted_at__lt", filters.until)):
            if bound:
                self.time_lookups[lookup] = periods.ensure_aware(bound, project)
                self.group_lookups["dated"] = True
        if filters.place:
            self.place_ids = place_mentions.find_place_ids(project, filters.place)
            self.mentions = Mention.objects.filter(place_id__in=self.place_ids)

    def _add_label_filters(self) -> None:
        classes, source, score_lookups = self.classes, self.filters.source, {}
        for lookup, score in (("score__gte", self.filters.min_score), ("score__lte", self.filters.max_score)):
            if score is not None:
                score_lookups[lookup] = score
        if source in ("unlabelled", Source.SELF_LABEL):
            self.group_lookups["labelled"] = False
        if source == Source.SELF_LABEL:
            # The class and score filters apply to the effective label, as they do for every other source.
            effective_labels = EffectiveLabel.objects.filter(
                group_id=OuterRef("group_id"),
                tweet_class_id=OuterRef("resolved_class_id"),
                tweet_class_id__in=self.class_ids or classes.ids,
                **score_lookups,
            )
            merged_ids = [
                When(tweet_class_id=id, then=target_id)
                for id in classes.by_id
                if (target_id := classes.resolve_merged_id(id)) != id
            ]
            self_labels = summaries.get_learnt_self_labels(self.project).alias(
                resolved_class_id=Case(*merged_ids, default="tweet_class_id", output_field=BigIntegerField())
            )
            self.bounded_querysets.append(self_labels.filter(Exists(effective_labels)))
            self._require_every_class(self.bounded_querysets[-1], "resolved_class_id")
            return
        if source in (Source.HUMAN, Source.CONFIRMED, Source.CORRECTED):
            labels = self.project.labels.all()
            group_ids = (labels if source == Source.HUMAN else labels.filter(source=source)).values(
                "group_id"
            )
            repeats = Group.objects.filter(original_id__in=group_ids).values(group_id=F("id"))
            self.bounded_querysets.append(group_ids.union(repeats, all=True))
        if self.class_ids or score_lookups or source == Source.PREDICTION:
            self.effective_labels = EffectiveLabel.objects.filter(**score_lookups)
            if source in (Source.HUMAN, Source.CONFIRMED, Source.CORRECTED):
                self.effective_labels = self.effective_labels.exclude(source=Source.PREDICTION)
            elif source == Source.PREDICTION:
                self.effective_labels = self.effective_labels.filter(source=source)
            self._require_every_class(self.effective_labels, "tweet_class_id")

    def _require_every_class(self, rows: RowQuerySet, class_column: str) -> None:
        if self.filters.match and len(self.class_ids) > 1:
            self.required_querysets = [rows.filter(**{class_column: id}) for id in self.class_ids]

    def _add_triage_filters(self) -> None:
        filters = self.filters
        lookups = {
            "urgent": filters.urgent in ("1", "waiting"),
            "waiting_since__gt": filters.urgent == "waiting" and EPOCH,
            "truth": filters.truth != "unverified" and filters.truth,
            "status": filters.status,
            "owner__username": filters.owner,
        }
        if lookups := {lookup: value for lookup, value in lookups.items() if value}:
            self.bounded_querysets.append(self.project.triage_states.filter(**lookups))

    def build_conditions(
        self, group_id_column: str, *, include_labels: bool = True, include_mentions: bool = True
    ) -> list[Any]:
        """Return `EXISTS` conditions correlated on `group_id_column`. Each costs one index lookup per row."""
        querysets = [self.mentions] if include_mentions and self.mentions is not None else []
        if include_labels and self.effective_labels is not None:
            class_lookups = {"tweet_class_id__in": self.class_ids} if self.class_ids else {}
            querysets.append(self.effective_labels.filter(**class_lookups))
        group_id = OuterRef(group_id_column)
        conditions: list[Any] = [
            Exists(rows.filter(group_id=group_id)) for rows in querysets + self.required_querysets
        ]
        if self.filters.urgent == "likely":
            states = TriageState.objects.filter(group_id=group_id)
            is_candidate = Exists(UrgencyCandidate.objects.filter(group_id=group_id))
            is_undismissed_candidate = is_candidate & ~Exists(states.filter(dismissed=True))
            conditions.append(is_undismissed_candidate | Exists(states.filter(urgent=True)))
        if self.filters.truth == "unverified":
            conditions.append(~Exists(self.project.triage_states.filter(group_id=group_id, truth__gt="")))
        if hides_muted_groups(self.project, self.filters):
            urgent_states = self.project.triage_states.filter(group_id=group_id, urgent=True)
            conditions.append(~Exists(MutedGroup.objects.filter(group_id=group_id)) | Exists(urgent_states))
        return conditions

    def filter_groups(self, id_filter: Q | None = None) -> QuerySet[Group]:
        """Return the groups that match `id_filter` and every filter except the search text."""
        # With a project condition too, SQLite would scan the project's groups instead of looking up the ids.
        groups = (
            Group.objects.filter(id_filter or Q())
            if self.bounded_querysets or id_filter
            else self.project.groups.all()
        )
        for rows in self.bounded_querysets:
            groups = groups.filter(id__in=rows.values("group_id"))
        return groups.filter(*self.build_conditions("id"), **self.group_lookups, **self.time_lookups)

    def build_index_scans(self) -> list[RowQuerySet]:
        """Return one time-indexed queryset of matching rows per place or, without a place, per class.

        Their union has the groups of `filter_groups`, ignoring `bounded_querysets`. The list is empty if
        neither index applies.
        """
        lookups = {f"group__{name}": value for name, value in self.group_lookups.items()} | self.time_lookups
        if self.mentions is not None:
            mentions = Mention.objects.filter(
                *self.build_conditions("group_id", include_mentions=False), **lookups
            )
            return [mentions.filter(place_id=id) for id in self.place_ids]
        if self.effective_labels is not None:
            rows = self.effective_labels.filter(
                *self.build_conditions("group_id", include_labels=False), **lookups
            )
            class_ids = self.class_ids[:1] if self.required_querysets else self.class_ids or self.classes.ids
            return [rows.filter(tweet_class_id=id) for id in class_ids]
        return []

    def select_newest_ids(self, cursor: str, limit: int) -> RowQuerySet:
        """Return the ids of the `limit` newest groups of `filter_groups` after `cursor`."""
        scans = [] if self.bounded_querysets else self.build_index_scans()
        scans = [_paginate_by_time(rows, "group_id", cursor, limit) for rows in scans]
        if len(scans) == 1:
            return scans[0]
        return _paginate_by_time(_union_groups(scans) if scans else self.filter_groups(), "id", cursor, limit)

    def filter_by_text(
        self, *, is_selective: bool, id_range: tuple[int, int] | None = None
    ) -> tuple[RowQuerySet, str]:
        """Return one row per group that matches all filters, and the name of the rows' group id column.

        `is_selective` means that the search text has few enough matches to fetch them all.
        """
        match_subquery = full_text.build_match_subquery(self.project, self.filters.q, id_range)
        if is_selective:
            return self.filter_groups(Q(id__in=match_subquery)), "id"
        # Each index scan would re-read all full-text matches, so replace several by one scan of the groups.
        scans = [] if self.bounded_querysets else self.build_index_scans()
        rows, group_id_column = (scans[0], "group_id") if len(scans) == 1 else (self.filter_groups(), "id")
        if connection.vendor == "postgresql":
            return rows.filter(**{f"{group_id_column}__in": match_subquery}), group_id_column
        # Adding 0 disables the id index, so that SQLite does not fetch and sort every match.
        rows = rows.alias(unindexed_id=F(group_id_column) + 0)
        return rows.filter(unindexed_id__in=match_subquery), group_id_column

    def search_recent_groups(self, cursor: str, limit: int) -> list[int]:
        """Return up to `limit` matching ids among the `RECENT_WINDOW_SIZE` newest groups after `cursor`.

        A frequent term fills a page from this window, which avoids reading all of its matches.
        """
        recent_groups = _paginate_by_time(self.project.groups.all(), "id", cursor, RECENT_WINDOW_SIZE)
        bounds = recent_groups.values("id", "posted_at").aggregate(
            min_id=Min("id"), max_id=Max("id"), min_posted_at=Min("posted_at")
        )
        min_id, max_id, min_posted_at = bounds.values()
        if not min_posted_at:
            return []
        rows, group_id_column = self.filter_by_text(is_selective=False, id_range=(min_id, max_id))
        rows = rows.filter(posted_at__gt=min_posted_at)
        return list(_paginate_by_time(rows, group_id_column, cursor, limit))

    def find_semantic_matches(self) -> list[int]:
        """Return the ids of the matching groups nearest to the search text, nearest first."""
        vector = semantic_search.encode_query(self.project, self.filters.q)
        if not self.filters.has_non_search_filters:
            return semantic_search.find_nearest_groups(self.project, vector, MAX_SEMANTIC_RESULTS)
        # Try post-filtering first: an unselective filter retains enough candidates, and is costly to read in
        # full.
        ids = semantic_search.find_nearest_groups(self.project, vector, SEMANTIC_CANDIDATE_COUNT)
        matching_ids = set(self.filter_groups(Q(id__among=ids)).values_list("id", flat=True))
        if len(matching_ids) >= MAX_SEMANTIC_RESULTS:
            return [id for id in ids if id in matching_ids][:MAX_SEMANTIC_RESULTS]
        scans = [] if self.bounded_querysets else self.build_index_scans()
        id_sets = [rows.values_list("group_id", flat=True) for rows in scans]
        allowed_ids = list(chain(*id_sets or [self.filter_groups().values_list("id", flat=True)]))
        return semantic_search.find_nearest_groups(self.project, vector, MAX_SEMANTIC_RESULTS, allowed_ids)

    def select_all_groups(self, limit: int | None = None) -> QuerySet[Group]:
        """Return the groups of `filter_groups`, with a plan that is faster to read in full.

        With `limit`, groups beyond that number may be omitted.
        """
        if self.bounded_querysets or not (scans := self.build_index_scans()):
            return self.filter_groups()
        return _union_groups([rows.values("group_id")[:limit] for rows in scans])


def hides_muted_groups(project: Project, filters: Filters) -> bool:
    return bool(project.mute_count) and not filters.muted


def _union_groups(id_sets: list[RowQuerySet]) -> QuerySet[Group]:
    # With `OR`, PostgreSQL would scan every group. SQLite allows `LIMIT` in a union only inside a subquery.
    first, *others = (Group.objects.filter(id__in=ids) for ids in id_sets)
    if not others:
        return first
    return Group.objects.filter(
        id__in=first.values("id").union(*(queryset.values("id") for queryset in others), all=True)
    )


def get_matching_groups(project: Project, filters: Filters) -> QuerySet[Group]:
    """Return every group that matches `filters`, unordered."""
    plan = _QueryPlan(project, filters, ClassSet(project))
    if filters.mode:
        return Group.objects.filter(id__among=plan.find_semantic_matches())
    if filters.q:
        return plan.filter_groups(Q(id__in=full_text.build_match_subquery(project, filters.q)))
    return plan.select_all_groups()


def filter_matching_ids(project: Project, filters: Filters, group_ids: Collection[int]) -> set[int]:
    """Return those of the project's `group_ids` that match `filters`."""
    if not group_ids:
        return set()
    plan = _QueryPlan(project, filters, ClassSet(project))
    if filters.mode:
        return set(plan.find_semantic_matches()).intersection(group_ids)
    groups = plan.filter_groups(Q(id__among=group_ids))
    if filters.q:
        id_range = min(group_ids), max(group_ids)
        groups = groups.alias(unindexed_id=F("id") + 0).filter(
            unindexed_id__in=full_text.build_match_subquery(project, filters.q, id_range)
        )
    return set(groups.values_list("id", flat=True))


def get_newest_ids(project: Project, filters: Filters, cursor: str, limit: int) -> list[int]:
    """Return the ids of the `limit` newest groups after `cursor` that match `filters`."""
    plan = _QueryPlan(project, filters, ClassSet(project))
    if filters.mode:
        groups = Group.objects.filter(id__among=plan.find_semantic_matches())
        return list(_paginate_by_time(groups, "id", cursor, limit))
    if filters.q:
        return _get_text_search_page(plan, cursor, limit)[0]
    return list(plan.select_newest_ids(cursor, limit))


def get_view_tweet_ids(project: Project, filters: Filters) -> list[int]:
    """Return the ids of the tweets in the matching groups, in the order of the groups in `get_tweet_page`.

    With a time filter, a group's duplicates are omitted unless they are themselves dated within the period.
    """
    plan = _QueryPlan(project, filters, ClassSet(project))
    groups: list[int] | QuerySet[Group]
    if filters.mode:
        groups = group_ids = plan.find_semantic_matches()
    else:
        groups = get_matching_groups(project, filters)
        group_ids = list(groups.order_by("-posted_at", "-id").values_list("id", flat=True))
    ranks = {group_id: rank for rank, group_id in enumerate(group_ids)}
    rows = get_displayed_tweets(groups).filter(**plan.time_lookups).values_list(DISPLAY_GROUP_ID, "id")
    return [id for _, id in sorted((ranks[group_id], id) for group_id, id in rows if group_id in ranks)]


def count_matching_groups(project: Project, filters: Filters, limit: int) -> int:
    """Return the number of groups that match `filters`, capped at `limit`."""
    if filters == Filters(q=filters.q) and filters.q and not project.mute_count:
        return full_text.count_matches(project, filters.q, limit)
    plan = _QueryPlan(project, filters, ClassSet(project))
    if filters.mode:
        return min(len(plan.find_semantic_matches()), limit)
    if filters.q:
        is_selective = full_text.count_matches(project, filters.q, limit) < limit
        rows, _ = plan.filter_by_text(is_selective=is_selective)
    else:
        rows = plan.select_all_groups(limit)
    return rows.values("id")[:limit].count()


def get_tweet_page(
    project: Project,
    filters: Filters,
    cursor: str = "",
    page_size: int = PAGE_SIZE,
    classes: ClassSet | None = None,
) -> TweetPage:
    """Return the page after `cursor`: newest first by keyset pagination, or nearest first by offset."""
    classes = ClassSet(project) if classes is None else classes
    plan = _QueryPlan(project, filters, classes)
    if filters.mode:
        ids, (offset,) = plan.find_semantic_matches(), _parse_cursor(cursor or "0", 1)
        page_items = summaries.get_tweet_summaries(project, ids[offset : offset + page_size], classes)
        next_cursor = str(offset + page_size) if offset + page_size < len(ids) else ""
        return TweetPage(page_items, next_cursor, len(ids))

    if filters.q:
        ids, total_count = _get_text_search_page(plan, cursor, page_size + 1)
    else:
        ids = list(plan.select_newest_ids(cursor, page_size + 1))
        total_count = None if filters or project.mute_count else project.group_count
    page_items = summaries.get_tweet_summaries(project, ids[:page_size], classes)
    if len(ids) > page_size and page_items:
        last_item = page_items[-1]
        return TweetPage(page_items, format_cursor(last_item.posted_at, last_item.id), total_count)
    return TweetPage(page_items, "", total_count if cursor else len(page_items))


def _get_text_search_page(plan: _QueryPlan, cursor: str, limit: int) -> tuple[list[int], int | None]:
    """Return up to `limit` matching ids after `cursor`, and the total count if it is known."""
    search_recent_first = plan.project.group_count > LARGE_PROJECT_THRESHOLD and connection.vendor == "sqlite"
    if search_recent_first and len(ids := plan.search_recent_groups(cursor, limit)) == limit:
        return ids, None
    match_count = full_text.count_matches(plan.project, plan.filters.q, MAX_SORTED_MATCHES + 1)
    is_selective = match_count <= MAX_SORTED_MATCHES
    rows, group_id_column = plan.filter_by_text(is_selective=is_selective)
    ids = list(_paginate_by_time(rows, group_id_column, cursor, limit))
    is_exact = is_selective and not plan.filters.has_non_search_filters and not plan.project.mute_count
    return ids, match_count if is_exact else None


def _paginate_by_time(rows: RowQuerySet, group_id_column: str, cursor: str, limit: int) -> RowQuerySet:
    if cursor:
        cursor_time, id = parse_time_cursor(cursor)
        rows = rows.filter(
            Q(posted_at__lt=cursor_time) | Q(**{f"{group_id_column}__lt": id}), posted_at__lte=cursor_time
        )
    return rows.order_by("-posted_at", f"-{group_id_column}").values_list(group_id_column, flat=True)[:limit]


def format_cursor(posted_at: datetime, group_id: int) -> str:
    """Return the cursor of the page that follows the group `group_id`."""
    return f"{(posted_at - EPOCH) // MICROSECOND}_{group_id}"


def parse_time_cursor(cursor: str) -> tuple[datetime, int]:
    """Return the arguments from which `format_cursor` built `cursor`."""
    microseconds, id = _parse_cursor(cursor, 2)
    return EPOCH + microseconds * MICROSECOND, id


def _parse_cursor(cursor: str, part_count: int) -> list[int]:
    parts = cursor.split("_")
    if len(parts) != part_count or not all(
        part.removeprefix("-").isdecimal() and len(part) < 18 for part in parts
    ):
        raise ServiceError("That is not a page of these results. Start again from the first.", "after")
    return [int(part) for part in parts]
