"""Adding, changing, pausing and removing rules."""

from collections.abc import Collection

from django.contrib.auth.models import User
from django.db.models import Max
from django.http import QueryDict

from annotator.models.alerts import Destination, Rule
from annotator.models.projects import ActionKind, Project
from annotator.services.common.exceptions import ServiceError
from annotator.services.db.transactions import project_transaction
from annotator.services.projects import audit_log
from annotator.services.projects.class_set import ClassSet
from annotator.services.tweets import queries
from annotator.services.tweets.filters import SOURCE_CHOICES, URGENCY_CHOICES, Filters

MAX_RULES = 50
_PARAMETER_TITLES = {
    "min_score": "score from",
    "max_score": "score up to",
    "until": "before",
    "match": "classes needed",
}
_VALUE_TITLES = {"urgent": URGENCY_CHOICES, "source": SOURCE_CHOICES}


def parse_filters(rule: Rule) -> Filters:
    return Filters.from_query(QueryDict(rule.query))


def describe_filters(rule: Rule, classes: ClassSet) -> str:
    """Return the rule's filters as text, such as "class: Water, Food; words: well"."""
    query = QueryDict(rule.query, mutable=True)
    titles = _PARAMETER_TITLES | {"q": "meaning" if query.pop("mode", None) else "words"}
    class_names = {str(id): classes.by_id[classes.resolve_merged_id(id)].name for id in classes.by_id}
    value_titles = _VALUE_TITLES | {"class": class_names}
    conditions = []
    for name, values in query.lists():
        value_texts = (value_titles.get(name, {}).get(value, value) for value in values)
        conditions.append(f"{titles.get(name, name)}: {', '.join(value_texts)}")
    return "; ".join(conditions)


def build_rule(project: Project, filters: Filters) -> Rule:
    """Return an unsaved rule for the tweets that arrive from now on, after validating `filters`."""
    if not filters:
        raise ServiceError("A rule needs a filter. Search or filter the tweets, and then save that view.")
    queries.count_matching_groups(project, filters, limit=1)
    rule = Rule(project=project, query=filters.to_query_string(), marks_urgent=False)
    _skip_existing_groups(rule)
    return rule


def save_rule(
    rule: Rule, user: User, name: str, marks_urgent: bool, destinations: Collection[Destination]
) -> None:
    """Add `rule`, or change the name and actions of a stored one."""
    if not (marks_urgent or destinations):
        raise ServiceError("Choose what the rule does: mark tweets urgent, notify, or both.")
    project, is_new = rule.project, not rule.id
    rule.name, rule.marks_urgent = " ".join(name.split()), marks_urgent
    with project_transaction(project):
        other_rules = project.rules.exclude(id=rule.id or 0)
        if other_rules.count() >= MAX_RULES:
            raise ServiceError(f"A project can have at most {MAX_RULES} rules.")
        if other_rules.filter(name=rule.name).exists():
            raise ServiceError("Another rule has that name.", "name")
        rule.save(update_fields=None if is_new else ["name", "marks_urgent"])
        rule.destinations.set(destinations)
        _log_change(rule, user, "added" if is_new else "changed")


def set_rule_paused(rule: Rule, user: User, paused: bool) -> None:
    """Pause the rule, or resume it for the tweets that arrive from now on."""
    with project_transaction(rule.project):
        if rule.paused != paused:
            rule.paused = paused
            _skip_existing_groups(rule)
            rule.save(update_fields=["paused", "start_group_id", "last_group_id"])
            _log_change(rule, user, "paused" if paused else "resumed")


def delete_rule(rule: Rule, user: User) -> None:
    with project_transaction(rule.project):
        _log_change(rule, user, "removed")
        rule.delete()


def _skip_existing_groups(rule: Rule) -> None:
    rule.start_group_id = rule.last_group_id = rule.project.groups.aggregate(id=Max("id"))["id"] or 0


def _log_change(rule: Rule, user: User, verb: str) -> None:
    audit_log.log_action(rule.project, user, ActionKind.ALERT, f"{verb} the rule {rule.name}")
