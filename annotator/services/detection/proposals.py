"""Storing and querying the proposals that detections produce."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from django.db.models import Min, OuterRef, Q, QuerySet, Subquery

from annotator.models.projects import Project
from annotator.models.proposals import Detection, Proposal, RankedTweet, Verdict
from annotator.models.tweets import Group, Tweet
from annotator.services.db.bulk import insert_rows
from annotator.services.db.transactions import require_project_transaction
from detector import types
from detector.types import TOP_TWEET_COUNT

if TYPE_CHECKING:
    from annotator.services.detection.corpora import CorpusSelection

REJECTION_VERDICTS = (Verdict.IRRELEVANT, Verdict.NOT_A_CLASS)


def get_pending_proposals(project: Project) -> QuerySet[Proposal]:
    """Return the triggered proposals without a verdict, by newest detection and then by rank."""
    return project.proposals.filter(verdict="", triggered=True).order_by("-detection_id", "rank")


def get_alert_proposals(project: Project) -> QuerySet[Proposal]:
    """Return the pending proposals except initial classes, which are optional suggestions."""
    return get_pending_proposals(project).exclude(kind="first")


def get_initial_class_proposals(project: Project) -> QuerySet[Proposal]:
    return get_pending_proposals(project).filter(kind="first")


def get_postponed_proposals(project: Project) -> QuerySet[Proposal]:
    return project.proposals.filter(verdict=Verdict.LATER).order_by("-action_id")


def get_resolved_proposals(project: Project) -> QuerySet[Proposal]:
    return project.proposals.exclude(verdict__in=Proposal.UNDECIDED).order_by("-action_id")


def get_untriggered_proposals(detection: Detection) -> QuerySet[Proposal]:
    """Return the detection's unresolved proposals that are not statistically significant."""
    return detection.proposals.filter(verdict="", triggered=False).order_by("rank")


def annotate_example_text(proposals: QuerySet[Proposal]) -> QuerySet[Proposal]:
    """Annotate each proposal with `example`, the text of its top-ranked tweet."""
    top_tweet_text = RankedTweet.objects.filter(proposal=OuterRef("id")).values("group__text")[:1]
    return proposals.annotate(example=Subquery(top_tweet_text))


def get_ranked_group_ids(proposal: Proposal) -> list[int]:
    return list(proposal.ranked.values_list("group_id", flat=True))


def select_core_ids(ranked_ids: Sequence[int], estimated_size: int) -> Sequence[int]:
    """Return the prefix of `ranked_ids` that probably belongs to the proposal; the ranking is longer."""
    return ranked_ids[: max(estimated_size, TOP_TWEET_COUNT)]


def _load_core_ids(proposals: Iterable[Proposal]) -> dict[Proposal, Sequence[int]]:
    ranked_ids_by_proposal = defaultdict(list)
    rows = RankedTweet.objects.filter(proposal_id__among=[proposal.id for proposal in proposals])
    for proposal_id, group_id in rows.values_list("proposal_id", "group_id"):
        ranked_ids_by_proposal[proposal_id].append(group_id)
    return {
        proposal: select_core_ids(ranked_ids_by_proposal[proposal.id], proposal.size)
        for proposal in proposals
    }


def get_rejected_proposals(project: Project) -> list[types.RejectedProposal]:
    """Return the rejected proposals in the form that the detector takes to exclude them."""
    rejected_proposals = project.proposals.filter(verdict__in=REJECTION_VERDICTS).order_by("id")
    return [
        types.RejectedProposal(core_ids, proposal.size)
        for proposal, core_ids in _load_core_ids(rejected_proposals).items()
    ]


def save_proposals(
    detection: Detection,
    detected_proposals: Sequence[types.Proposal],
    selection: CorpusSelection,
    abstraction_titles: Mapping[str, str],
) -> list[Proposal]:
    """Store each detected proposal, updating the existing proposal that it matches if there is one."""
    from detector.detect import same_theme

    project = detection.project
    require_project_transaction(project.id)
    # A verdict given after the corpus was selected was unknown to the detector, so match those too.
    updatable_filter = Q(verdict__in=Proposal.UNDECIDED) | Q(action__created_at__gte=selection.selected_at)
    existing_core_ids = _load_core_ids(
        project.proposals.filter(updatable_filter).order_by("-triggered", "id")
    )
    saved_proposals = []
    for rank, detected in enumerate(detected_proposals):
        core_ids = select_core_ids(detected.ids, detected.size)
        matching_proposals = (
            proposal
            for proposal, other_core_ids in existing_core_ids.items()
            if same_theme(core_ids, other_core_ids)
        )
        if proposal := next(matching_proposals, None):
            del existing_core_ids[proposal]
        else:
            proposal = Proposal(project=project, triggered=False)
        # Later tests use a lower significance level, so a triggered proposal stays so until it is resolved.
        if not proposal.decided and (detected.triggered or not proposal.triggered):
            proposal.detection, proposal.rank = detection, rank
            _update_proposal(proposal, detected, selection.class_ids, abstraction_titles)
        saved_proposals.append(proposal)
    if detected_proposals:
        get_initial_class_proposals(project).exclude(detection=detection).update(triggered=False)
    return saved_proposals


def _update_proposal(
    proposal: Proposal,
    detected: types.Proposal,
    class_ids: Sequence[int],
    abstraction_titles: Mapping[str, str],
) -> None:
    for field in ("kind", "name", "description", "triggered", "p_value", "size", "terms", "evidence"):
        setattr(proposal, field, getattr(detected, field))
    proposal.terms_by_abstraction = [
        [abstraction_titles[abstraction_key], terms]
        for abstraction_key, terms in detected.terms_by_abstraction.items()
    ]
    proposal.nearest_class_id = None if detected.nearest_class is None else class_ids[detected.nearest_class]
    proposal.contrast_ids = detected.contrast_ids
    proposal.save()
    proposal.ranked.all().delete()
    existing_ids = set(Group.objects.filter(id__among=detected.ids).values_list("id", flat=True))
    insert_rows(
        RankedTweet,
        ("proposal_id", "group_id", "rank"),
        [
            (proposal.id, group_id, rank)
            for rank, group_id in enumerate(detected.ids)
            if group_id in existing_ids
        ],
    )


def get_source_ids(group_ids: Collection[int]) -> dict[int, str]:
    """Return the source id of each group's first tweet, by group id."""
    first_tweets = (
        Tweet.objects.filter(group_id__among=group_ids).values("group_id").annotate(first=Min("id"))
    )
    return dict(
        Tweet.objects.filter(id__in=first_tweets.values("first")).values_list("group_id", "source_id")
    )


def serialize_proposal(proposal: Proposal) -> dict[str, Any]:
    """Return the proposal as API JSON. `tweets` are the source ids of its top `TOP_TWEET_COUNT` tweets."""
    top_group_ids = get_ranked_group_ids(proposal)[:TOP_TWEET_COUNT]
    source_ids_by_group = get_source_ids(top_group_ids)
    field_names = ("id", "name", "description", "kind", "triggered", "p_value", "size", "terms", "evidence")
    return {field: getattr(proposal, field) for field in field_names} | {
        "tweets": [source_ids_by_group[group_id] for group_id in top_group_ids],
        "nearest_class": proposal.nearest_class and proposal.nearest_class.name,
        "verdict": proposal.verdict or None,
        "class": proposal.tweet_class and proposal.tweet_class.name,
    }
