"""Labelling many tweets for one class at once, from the grid or from the results of a search."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from django.contrib.auth.models import User

from annotator.models.classes import TweetClass
from annotator.models.labels import Label
from annotator.models.projects import Action, ActionKind, Project
from annotator.models.queues import Queue
from annotator.models.tweets import Group
from annotator.services.annotation import queues, ranking, suggestions
from annotator.services.common.exceptions import ServiceError
from annotator.services.common.formatting import format_count
from annotator.services.db.transactions import project_transaction
from annotator.services.indexes import semantic_search, vector_store
from annotator.services.labels import conflicts, decisions, leases, merging, review_requests
from annotator.services.labels.decisions import DecisionInput
from annotator.services.projects import audit_log
from annotator.services.projects.class_set import ClassSet
from annotator.services.tweets import queries
from annotator.services.tweets.filters import Filters

GRID_SIZE = 20
# The number of nearest neighbours that "More like this" searches for unlabelled tweets.
NEIGHBOUR_COUNT = 400
MAX_BULK_LABELS = 10_000
DEFAULT_CLOSEST_COUNT = 20


class GridItem(NamedTuple):
    group_id: int
    text: str
    duplicate_count: int
    is_checked: bool
    # Whether the model suggested the class; None if the model was not consulted.
    is_suggested: bool | None = None
    source: str = ""
    score: float | None = None
    top_terms: Sequence[str] = ()


def lease_class_items(
    project: Project, user: User, tweet_class: TweetClass, scripts: tuple[str, ...] = (), screen_id: str = ""
) -> list[GridItem]:
    """Lease up to `GRID_SIZE` tweets: the class's self-labels first, then its highest-scoring tweets."""
    with project_transaction(project):
        queue_items = queues.lease_queue_items(
            project,
            user,
            queues.QueueSelection(Queue.ONE_CLASS, tweet_class.id, scripts),
            GRID_SIZE,
            screen_id=screen_id,
        )
    texts = {queue_item.group_id: queue_item.text for queue_item in queue_items}
    merged_class_ids = ClassSet(project).constituent_ids[tweet_class.id]
    class_self_labels = ranking.get_unreviewed_self_labels(project).filter(
        group_id__among=texts, tweet_class_id__in=merged_class_ids
    )
    self_labelled_ids = set(class_self_labels.values_list("group_id", flat=True))
    suggestions_by_group = suggestions.compute_suggestions(project, texts)
    empty_suggestion = suggestions.Suggestion(suggested=[], scores={}, words={})
    grid_items = []
    for item in queue_items:
        suggestion = suggestions_by_group.get(item.group_id, empty_suggestion)
        if item.group_id in self_labelled_ids:
            source, is_suggested = "self-label", True
        elif tweet_class.id in suggestion["suggested"]:
            source, is_suggested = "predicted", True
        else:
            source, is_suggested = "below the cut-off", False
        grid_items.append(
            GridItem(
                item.group_id,
                item.text,
                item.duplicate_count,
                is_checked=is_suggested,
                is_suggested=is_suggested,
                source=source,
                score=suggestion["scores"].get(str(tweet_class.id)),
                top_terms=suggestion["words"].get(str(tweet_class.id), ()),
            )
        )
    return grid_items


def lease_similar_items(
    project: Project, user: User, group: Group, scripts: tuple[str, ...] = (), screen_id: str = ""
) -> list[GridItem]:
    """Lease the unlabelled nearest neighbours of `group` in embedding space, including `group` itself."""
    embedded_mask, query_vectors = vector_store.load_vectors([group.id])
    if not embedded_mask.all():
        raise ServiceError(
            "The encoder has not read this tweet yet, so its like cannot be found. Try again soon."
        )
    neighbour_ids = semantic_search.find_nearest_groups(project, query_vectors[0], NEIGHBOUR_COUNT)
    with project_transaction(project):
        available_groups = queues.filter_available_groups(
            Group.objects.filter(id__among=neighbour_ids, held_out=""), user.id, scripts
        )
        rows = {row[0]: row for row in available_groups.values_list("id", "text", "size")}
        available_ids = [group_id for group_id in neighbour_ids if group_id in rows]
        grid_items = [GridItem(*rows[group_id], is_checked=True) for group_id in available_ids[:GRID_SIZE]]
        leases.acquire_leases(project, user, [item.group_id for item in grid_items], screen_id)
    return grid_items


def confirm_grid(
    project: Project,
    user: User,
    tweet_class: TweetClass,
    values_by_group: Mapping[int, bool],
    *,
    suggested_group_ids: Collection[int] | None,
    skipped_group_ids: Collection[int] = (),
    idempotency_key: str = "",
) -> Action | None:
    """Record a yes or no for `tweet_class` on each group in `values_by_group`.

    `suggested_group_ids` are the groups that the model had checked, or None if it was not consulted. Return
    the action, or None if every group was skipped. `idempotency_key` is also the grid's screen id, whose
    remaining leases are released.
    """
    with project_transaction(project):
        if action := audit_log.find_by_idempotency_key(project, idempotency_key):
            return action
        groups = Group.objects.filter(id__among=[*values_by_group, *skipped_group_ids])
        text_hashes = {
            group_id: text_hash
            for group_id, text_hash, project_id in groups.values_list("id", "text_hash", "project_id")
            if project_id == project.id
        }
        if not text_hashes:
            raise ServiceError("Those tweets are not in this project; they may have been deleted.", "tweets")
        leases.get_screen_leases(project, user, idempotency_key).delete()
        leases.skip_groups(project, user, text_hashes.keys() - values_by_group.keys())
        if not (decided_ids := values_by_group.keys() & text_hashes.keys()):
            return None
        unlabelled_ids = set(groups.filter(labelled=False).values_list("id", flat=True))
        decision_inputs = [
            _build_decision_input(
                group_id,
                tweet_class,
                is_positive,
                suggested_ids=_get_suggested_class_ids(group_id, tweet_class, suggested_group_ids),
            )
            for group_id, is_positive in values_by_group.items()
            if group_id in text_hashes
        ]
        plans = merging.plan_merges(project, user, decision_inputs)
        conflict_count = sum(plan.has_conflict for plan in plans)
        action = _log_bulk_action(
            project, user, tweet_class, decision_inputs, idempotency_key, conflict_count
        )
        merging.apply_merge_plans(project, action, plans)
        newly_labelled_hashes = {group_id: text_hashes[group_id] for group_id in unlabelled_ids & decided_ids}
        review_requests.sample_second_opinions(project, action, newly_labelled_hashes)
        leases.release_leases(user, decided_ids)
        return action


def _get_suggested_class_ids(
    group_id: int, tweet_class: TweetClass, suggested_group_ids: Collection[int] | None
) -> list[int] | None:
    if suggested_group_ids is None:
        return None
    return [tweet_class.id] if group_id in suggested_group_ids else []


def _build_decision_input(
    group_id: int,
    tweet_class: TweetClass,
    is_positive: bool,
    suggested_ids: list[int] | None = None,
) -> DecisionInput:
    class_ids = [tweet_class.id]
    return DecisionInput(
        group_id,
        class_ids if is_positive else [],
        [] if is_positive else class_ids,
        suggested=suggested_ids,
    )


def _find_labelled_groups(project: Project, tweet_class: TweetClass, group_ids: Collection[int]) -> set[int]:
    """Return the ids of the groups that have a label which determines `tweet_class`."""
    rows = Label.objects.filter(group_id__among=group_ids).values_list("group_id", "yes", "no")
    return {
        group_id
        for group_id, *values in rows
        if conflicts.is_class_decided(
            tweet_class.id, conflicts.LabelValues(*values), multi_label=project.multi_label
        )
    }


def _find_protected_groups(
    project: Project, tweet_class: TweetClass, group_ids: Collection[int], *, overwrite: bool
) -> set[int]:
    """Return the ids of the groups that a bulk label leaves alone. A disputed label is never overwritten."""
    candidate_ids = merging.find_disputed_groups(group_ids) if overwrite else group_ids
    return _find_labelled_groups(project, tweet_class, candidate_ids)


def _log_bulk_action(
    project: Project,
    user: User,
    tweet_class: TweetClass,
    decision_inputs: list[DecisionInput],
    idempotency_key: str,
    conflict_count: int = 0,
) -> Action:
    positive_count = sum(bool(decision_input.yes) for decision_input in decision_inputs)
    count_text = format_count(len(decision_inputs))
    negative_count = len(decision_inputs) - positive_count
    summary = f"labelled {count_text} for {tweet_class.name}: {positive_count:,} yes, {negative_count:,} no"
    if conflict_count:
        summary += f"; {conflict_count:,} went to Disagreements"
    return audit_log.log_action(
        project, user, ActionKind.LABEL, summary, idempotency_key, together=tweet_class.id
    )


def undo_bulk_action(project: Project, user: User, action: Action) -> None:
    """Undo a grid or search labelling action, which must be `user`'s own."""
    if action.user_id != user.id or "together" not in action.detail:
        raise ServiceError("You can undo only your own decisions here.")
    decisions.undo_decisions(project, action, user)


def lease_undone_items(project: Project, user: User, action: Action, screen_id: str) -> list[GridItem]:
    """Lease the groups of an undone grid action again, checked as the user had submitted them."""
    with project_transaction(project):
        available_groups = queues.filter_available_groups(
            Group.objects.filter(id__in=action.decisions.values("group_id")), user.id, ()
        )
        undone_decisions = action.decisions.filter(group__in=available_groups).order_by("id")
        rows = undone_decisions.values_list("group_id", "group__text", "group__size", "yes", "suggested")
        grid_items = [
            GridItem(
                group_id,
                text,
                duplicate_count,
                bool(positive_ids),
                None if suggested_ids is None else bool(suggested_ids),
            )
            for group_id, text, duplicate_count, positive_ids, suggested_ids in rows[:GRID_SIZE]
        ]
        leases.acquire_leases(project, user, [item.group_id for item in grid_items], screen_id)
    return grid_items


class BulkLabelPreview(NamedTuple):
    # The groups that would be labelled, closest or else newest first, and how many tweets they hold.
    group_ids: list[int]
    tweet_count: int
    # Excluded results: already labelled for the class, or held out for validation or test.
    already_labelled_count: int
    held_out_count: int
    # The 1-based rank of each result of a semantic search by group id; empty for other searches.
    ranks: dict[int, int]


def preview_bulk_label(
    project: Project,
    filters: Filters,
    tweet_class: TweetClass | None,
    *,
    overwrite: bool,
    closest_count: int = DEFAULT_CLOSEST_COUNT,
) -> BulkLabelPreview:
    """Return the groups matching `filters` that `apply_bulk_label` would label, and the exclusion counts.

    Semantic search has no relevance threshold, so only its first `closest_count` results are considered.
    """
    ranks: dict[int, int] = {}
    if filters.mode:
        closest_ids = [
            summary.id
            for summary in queries.get_tweet_page(project, filters, page_size=closest_count).summaries
        ]
        ranks = {group_id: rank for rank, group_id in enumerate(closest_ids, 1)}
        groups = Group.objects.filter(id__among=closest_ids)
    else:
        groups = queries.get_matching_groups(project, filters)
    matching_groups = groups.values_list("id", "original_id", "size")
    if len(rows := list(matching_groups[: MAX_BULK_LABELS + 1])) > MAX_BULK_LABELS:
        raise ServiceError(f"At most {MAX_BULK_LABELS:,} tweets can be labelled together. Narrow the search.")
    # A repeat is labelled through its original, which also holds the split.
    sizes: Counter[int] = Counter()
    for group_id, original_id, size in rows:
        sizes[original_id or group_id] += size
        if original_id and group_id in ranks:
            ranks[original_id] = min(ranks[group_id], ranks.get(original_id, ranks[group_id]))
    eligible_ids = Group.objects.filter(id__among=sizes, held_out="").values_list("id", flat=True)
    duplicate_counts = {group_id: sizes[group_id] for group_id in eligible_ids}
    labelled_ids = (
        _find_protected_groups(project, tweet_class, duplicate_counts, overwrite=overwrite)
        if tweet_class
        else set()
    )
    group_ids = sorted(duplicate_counts.keys() - labelled_ids, key=lambda id: ranks.get(id, -id))
    return BulkLabelPreview(
        group_ids,
        sum(duplicate_counts[group_id] for group_id in group_ids),
        len(labelled_ids),
        len(sizes) - len(duplicate_counts),
        ranks,
    )


def apply_bulk_label(
    project: Project,
    user: User,
    tweet_class: TweetClass,
    group_ids: Collection[int],
    *,
    is_positive: bool,
    overwrite: bool = False,
    idempotency_key: str = "",
) -> Action:
    """Record `is_positive` for `tweet_class` on all of `group_ids`, as one undoable action."""
    if len(group_ids) > MAX_BULK_LABELS:
        raise ServiceError(f"At most {MAX_BULK_LABELS:,} tweets can be labelled together.")
    with project_transaction(project):
        if action := audit_log.find_by_idempotency_key(project, idempotency_key):
            return action
        labelled_ids = _find_protected_groups(project, tweet_class, group_ids, overwrite=overwrite)
        if not (target_ids := sorted(set(group_ids) - labelled_ids)):
            raise ServiceError("People have already answered for all of these tweets.")
        decision_inputs = [
            _build_decision_input(group_id, tweet_class, is_positive) for group_id in target_ids
        ]
        action = _log_bulk_action(project, user, tweet_class, decision_inputs, idempotency_key)
        decisions.record_decisions(project, action, decision_inputs)
        review_requests.close_review_requests(action, target_ids, [Queue.RECHECKS], [tweet_class.id])
        return action
