"""The job that applies a project's rules to its new tweets.

A tweet's classes, places and urgency are computed after it arrives. So the newest groups are checked after
every change, and a cursor checks each group once more when those have been computed.
"""

from collections.abc import Collection
from datetime import timedelta

from django.db.models import Exists, F, OuterRef, Q
from django.urls import reverse
from django.utils import timezone

from annotator.models.alerts import Notification, Rule, RuleMatch
from annotator.models.imports import Import
from annotator.models.places import PlaceScanState
from annotator.models.predictions import Prediction
from annotator.models.projects import Project
from annotator.models.tweets import Group, Tweet
from annotator.services.alerts import delivery, rules
from annotator.services.common.exceptions import ServiceError
from annotator.services.jobs import backpressure, runner
from annotator.services.tweets import muting, queries, triage, urgency

CHUNK_SIZE = 2000
# Rules ignore a tweet whose time differs from now by more than this.
MAX_TWEET_AGE = timedelta(hours=24)
# Rules mark no more tweets while this many urgent ones are unclaimed.
MAX_UNCLAIMED_COUNT = 500
# During an import, rules are applied no more often than this.
THROTTLED_DELAY_SECONDS = 1


def schedule_rule_jobs(project: Project) -> None:
    if project.rules.filter(paused=False).exists():
        apply_rules.enqueue_unique(
            project, delay=THROTTLED_DELAY_SECONDS * backpressure.is_throttled(project)
        )


@runner.define_job("alerts.apply_rules", "Applying rules", priority=3, hidden=True)
def apply_rules(step: runner.JobStep) -> None:
    """Apply each rule to the newest groups, the latest triaged ones, and the next chunk of its cursor."""
    project, has_backlog = step.project, False
    group_ids = project.groups.values_list("id", flat=True)
    triaged_ids = project.triage_states.order_by("-changed_at").values_list("group_id", flat=True)
    recent_ids = _filter_fresh_ids(
        project, {*group_ids.order_by("-id")[:CHUNK_SIZE], *triaged_ids[:CHUNK_SIZE]}
    )
    processed_ids = group_ids.filter(id__lte=_get_last_processed_id(project)).order_by("id")
    for rule in project.rules.filter(paused=False):
        chunk_ids = list(processed_ids.filter(id__gt=rule.last_group_id)[:CHUNK_SIZE])
        has_backlog |= len(chunk_ids) == CHUNK_SIZE
        fresh_ids = recent_ids | _filter_fresh_ids(project, chunk_ids)
        _apply_rule(
            step, rule, [id for id in fresh_ids if id > rule.start_group_id], max(chunk_ids, default=0)
        )
    if not has_backlog:
        step.finish_job()
    elif backpressure.is_throttled(project):
        step.delay = backpressure.THROTTLE_DELAY_SECONDS


def _get_last_processed_id(project: Project) -> int:
    """Return a group id up to which urgency, places and any live model's classes have been computed."""
    place_state = PlaceScanState.objects.filter(project=project).first()
    last_ids = [
        urgency.get_scan_state(project).last_group_id,
        place_state.last_group_id if place_state else 0,
    ]
    if project.live_model_id:
        unscored = Prediction.objects.filter(project=project, prediction_version=Prediction.NEW)
        last_ids += [id - 1 for id in unscored.order_by("group_id").values_list("group_id", flat=True)[:1]]
    return min(last_ids)


def _filter_fresh_ids(project: Project, group_ids: Collection[int]) -> set[int]:
    """Return those of `group_ids` that were posted lately. An undated tweet of a file may be of any age."""
    now = timezone.now()
    file_action_ids = Import.objects.filter(project=project, streamed=False, action__isnull=False).values(
        "action_id"
    )
    file_tweets = Tweet.objects.filter(action_id__in=file_action_ids)
    is_original_from_file = Exists(file_tweets.filter(group_id=OuterRef("id"), repeat=None))
    is_from_file = is_original_from_file | Exists(file_tweets.filter(repeat_id=OuterRef("id")))
    groups = Group.objects.filter(
        Q(dated=True) | ~is_from_file,
        id__among=group_ids,
        posted_at__range=(now - MAX_TWEET_AGE, now + MAX_TWEET_AGE),
    )
    return set(groups.values_list("id", flat=True))


def _apply_rule(step: runner.JobStep, rule: Rule, group_ids: list[int], last_group_id: int) -> None:
    project, error, matching_ids = step.project, "", set[int]()
    try:
        matching_ids = _find_new_matches(step, rule, group_ids)
    except ServiceError as filter_error:
        error = str(filter_error)
    if not (matching_ids or last_group_id or (error and error != rule.error)):
        return
    with step.commit():
        # The rule may have been paused or removed, and a group deleted, since they were read.
        stored_rule = project.rules.filter(id=rule.id, paused=False, start_group_id=rule.start_group_id)
        if not stored_rule.update(last_group_id=max(rule.last_group_id, last_group_id)):
            return
        if new_ids := list(Group.objects.filter(id__among=matching_ids).values_list("id", flat=True)):
            error = _record_matches(project, rule, new_ids)
            stored_rule.update(match_count=F("match_count") + len(new_ids), matched_at=timezone.now())
        if new_ids or error:
            stored_rule.update(error=error)


def _find_new_matches(step: runner.JobStep, rule: Rule, group_ids: list[int]) -> set[int]:
    project, filters = step.project, rules.parse_filters(rule)
    ids = queries.filter_matching_ids(project, filters, group_ids)
    ids -= set(rule.matches.filter(group_id__among=ids).values_list("group_id", flat=True))
    if not (ids and queries.hides_muted_groups(project, filters)):
        return ids
    # The job that mutes new groups may not have reached these yet.
    with step.commit():
        muting.refresh_matches(project, ids)
    return queries.filter_matching_ids(project, filters, ids)


def _record_matches(project: Project, rule: Rule, group_ids: list[int]) -> str:
    """Take the rule's actions on `group_ids`. Return why some were not marked, or ""."""
    rule.matches.filter(created_at__lt=timezone.now() - 2 * MAX_TWEET_AGE).delete()
    RuleMatch.objects.bulk_create(RuleMatch(rule=rule, group_id=id) for id in group_ids)
    list_path = reverse("tweets", args=[project.slug])
    for destination in rule.destinations.all():
        notifications = (
            Notification(key=f"tweet/{id}", text=rule.name, group_id=id, path=f"{list_path}{id}/")
            for id in group_ids
        )
        delivery.enqueue_notifications(destination, notifications)
    if not rule.marks_urgent:
        return ""
    capacity = max(0, MAX_UNCLAIMED_COUNT - project.triage_states.exclude(waiting_since=None).count())
    triage.mark_urgent_by_rule(project, rule.name, group_ids[:capacity])
    if len(group_ids) > capacity:
        return f"It left tweets unmarked, because {MAX_UNCLAIMED_COUNT} urgent ones were waiting to be taken."
    return ""
