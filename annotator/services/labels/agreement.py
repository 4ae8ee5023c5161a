"""Inter-annotator agreement per class (Krippendorff's alpha), computed from blind second opinions."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from django.db.models import F

from annotator.models.classes import TweetClass
from annotator.models.labels import Decision
from annotator.models.projects import Project
from annotator.services.labels import decisions
from annotator.services.projects.class_set import ClassSet

# Only the latest opinions are used, which reflects current practice and bounds the query time.
MAX_OPINIONS = 1000
# Alpha is not rated for a class with fewer positive tweets than this, because its variance is too high.
MIN_POSITIVE_COUNT = 10
# The thresholds that Krippendorff recommends for reliable and for tentative conclusions.
MIN_RELIABLE_ALPHA, MIN_TENTATIVE_ALPHA = 0.8, 0.667


@dataclass(frozen=True)
class ClassAgreement:
    tweet_class: TweetClass
    # Tweets with at least two ratings for this class, those with any yes, and those with only yeses.
    tweet_count: int
    any_yes_count: int
    all_yes_count: int
    alpha: float | None

    @property
    def rating(self) -> str:
        if self.alpha is None or self.any_yes_count < MIN_POSITIVE_COUNT:
            return "too few to tell"
        if self.alpha >= MIN_RELIABLE_ALPHA:
            return "good"
        return "fair" if self.alpha >= MIN_TENTATIVE_ALPHA else "poor"


def compute_krippendorff_alpha(units: Iterable[Sequence[bool]]) -> float | None:
    """Return Krippendorff's alpha for binary ratings, or None if only one value occurs.

    Each of `units` holds one tweet's ratings; those with fewer than two are ignored. Alpha is 1 - (n - 1) o01
    / (n0 n1), where o01 is the off-diagonal entry of the coincidence matrix, n0 and n1 count the two values,
    and n = n0 + n1.
    """
    n0 = n1 = 0
    o01 = 0.0
    for values in units:
        if (m := len(values)) > 1:
            positive_count = sum(values)
            n0, n1 = n0 + m - positive_count, n1 + positive_count
            o01 += positive_count * (m - positive_count) / (m - 1)
    return 1 - (n0 + n1 - 1) * o01 / (n0 * n1) if n0 and n1 else None


def compute_class_agreement(project: Project) -> list[ClassAgreement]:
    """Return the agreement on each active class over the latest `MAX_OPINIONS` second opinions."""
    classes = ClassSet(project)
    units: defaultdict[int, list[list[bool]]] = defaultdict(list)
    for opinions in _iter_group_opinions(project, classes):
        ratings_by_class = defaultdict(list)
        for yes, no in opinions:
            for class_id in (*yes, *no):
                ratings_by_class[class_id].append(class_id in yes)
        for class_id, ratings in ratings_by_class.items():
            if len(ratings) > 1:
                units[class_id].append(ratings)
    return [
        ClassAgreement(
            tweet_class,
            len(units[tweet_class.id]),
            sum(map(any, units[tweet_class.id])),
            sum(map(all, units[tweet_class.id])),
            compute_krippendorff_alpha(units[tweet_class.id]),
        )
        for tweet_class in classes
    ]


def _iter_group_opinions(project: Project, classes: ClassSet) -> Iterable[list[tuple[list[int], list[int]]]]:
    """Yield each group's opinions as `(yes, no)` lists of class ids.

    The first opinion is the group's label before its first second opinion was recorded.
    """
    active_decisions = Decision.objects.filter(action__undone_at=None).exclude(
        opinion=True, action__detail__has_key=Decision.NOT_BLIND_KEY
    )
    # Adding 0 disables the project index, so the planner scans the opinions rather than all actions.
    project_decisions = active_decisions.alias(unindexed_project_id=F("action__project_id") + 0).filter(
        unindexed_project_id=project.id
    )
    second_opinions = project_decisions.filter(opinion=True).order_by("-id")[:MAX_OPINIONS]
    group_decisions = active_decisions.filter(
        group_id__among=set(second_opinions.values_list("group_id", flat=True))
    ).order_by("id")
    first_decisions, later_opinions = defaultdict(list), defaultdict(list)
    for row in group_decisions.values_list("group_id", "opinion", "yes", "no", named=True):
        if row.opinion:
            later_opinions[row.group_id].append([row])
        elif row.group_id not in later_opinions:
            first_decisions[row.group_id].append(row)
    for group_id, other_opinions in later_opinions.items():
        opinions = (first_decisions[group_id], *other_opinions)
        yield [decisions.reduce_decisions(rows, classes, project.multi_label) for rows in opinions]
