"""The history of one tweet: its import, decisions, self-labels and triage changes."""

from dataclasses import dataclass, field
from datetime import datetime

from django.contrib.auth.models import User

from annotator.models.classes import TweetClass
from annotator.models.labels import Decision
from annotator.models.projects import Action, Project
from annotator.models.runs import SelfLabel
from annotator.models.triage import TriageEvent
from annotator.models.tweets import Group, get_displayed_tweets
from annotator.services.projects.class_set import ClassSet

# Limit on each type of event. A group has one decision for each labelled duplicate.
MAX_EVENTS_PER_TYPE = 50


@dataclass(frozen=True)
class HistoryEvent:
    timestamp: datetime
    description: str
    # None for a run's self-label and for a triage change.
    action: Action | None = None
    # The classes at the time of the decision, including those since merged or archived.
    yes: list[TweetClass] = field(default_factory=list)
    no: list[TweetClass] = field(default_factory=list)
    # True if every class was answered no, in which case `no` lists only rejected suggestions.
    has_no_class: bool = False
    self_label: SelfLabel | None = None
    triage_event: TriageEvent | None = None

    @property
    def user(self) -> User | None:
        source = self.action or self.triage_event
        return source.user if source else None


def get_history(project: Project, group: Group) -> list[HistoryEvent]:
    """Return the events of `group`, newest first."""
    classes = ClassSet(project)
    decisions = Decision.objects.filter(group_id=group.label_group_id)
    decisions = decisions.select_related("action__user", "action__undone_by").order_by("-id")
    # An import records the same decision for each duplicate, so keep one per action and class list.
    unique_decisions = {
        (decision.action_id, *decision.yes): decision for decision in decisions[:MAX_EVENTS_PER_TYPE]
    }
    events = [_build_decision_event(decision, classes) for decision in unique_decisions.values()]
    for label in group.self_labels.select_related("iteration__run").order_by("-id")[:MAX_EVENTS_PER_TYPE]:
        label_classes = [classes.by_id[label.tweet_class_id]]
        events.append(
            HistoryEvent(
                label.iteration.run.created_at, "self-labelled it", yes=label_classes, self_label=label
            )
        )
    changes = group.triage_events.filter(note="").select_related("user").order_by("-id")
    events += [
        HistoryEvent(change.created_at, change.description, triage_event=change)
        for change in changes[:MAX_EVENTS_PER_TYPE]
    ]
    events.sort(key=lambda event: event.timestamp, reverse=True)
    first_tweet = get_displayed_tweets([group.id]).select_related("action__user").order_by("id").first()
    if first_tweet and first_tweet.action:
        events.append(HistoryEvent(first_tweet.action.created_at, "brought it in", first_tweet.action))
    return events


def _build_decision_event(decision: Decision, classes: ClassSet) -> HistoryEvent:
    decided_ids = {*decision.yes, *decision.no}
    timestamp = decision.action.created_at
    is_complete = all(c.id in decided_ids for c in classes if c.created_at <= timestamp)
    negative_ids = set(decision.no)
    if is_complete:
        negative_ids.intersection_update(decision.suggested or ())
    return HistoryEvent(
        timestamp,
        _describe_decision(decision),
        decision.action,
        yes=[classes.by_id[id] for id in decision.yes],
        no=[classes.by_id[id] for id in sorted(negative_ids)],
        has_no_class=is_complete and not decision.yes,
    )


def _describe_decision(decision: Decision) -> str:
    if decision.opinion:
        is_blind = Decision.NOT_BLIND_KEY not in decision.action.detail
        return "gave a blind second opinion" if is_blind else "disputed the label"
    if decision.suggested is None:
        return "imported a label" if decision.tweet_id else "labelled it"
    return "confirmed the suggestion" if decision.suggested == decision.yes else "corrected the suggestion"
