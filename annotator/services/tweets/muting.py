"""Muting an author or a hashtag. A job records the matching groups, which lists then omit."""

import unicodedata
from collections.abc import Collection, Iterable

import regex
from django.contrib.auth.models import User
from django.db.models import Exists, OuterRef, QuerySet

from annotator.formats.cells import format_value, sanitize_text
from annotator.models.mutes import Mute, MutedGroup
from annotator.models.projects import ActionKind, Project
from annotator.models.tweets import Group
from annotator.services.common.exceptions import ServiceError
from annotator.services.db.bulk import insert_rows
from annotator.services.db.transactions import increment_revision, project_transaction
from annotator.services.jobs import backpressure, runner
from annotator.services.projects import audit_log
from annotator.services.tweets import grouping
from classifier.text import LINK_PATTERN

CHUNK_SIZE, MAX_MUTES, MAX_TERM_LENGTH = 10_000, 200, 200
# A mute's page stops counting its tweets at this number.
MAX_COUNTED_GROUPS = 1000
_HASHTAG_PATTERN = regex.compile(r"(?<!&)#\w+")


def extract_mute_terms(text: str, author: str | None) -> list[str]:
    """Return the terms that mute a group with `text` and `author`: its author, then its hashtags."""
    handle = grouping.get_post_author(text, author)
    hashtags = _HASHTAG_PATTERN.findall(LINK_PATTERN.sub(" ", text)) if "#" in text else []
    return list(dict.fromkeys(map(_normalize_term, [f"@{handle}", *hashtags] if handle else hashtags)))


def _normalize_term(term: str) -> str:
    return unicodedata.normalize("NFC", " ".join(term.lower().split()))


def add_mute(project: Project, user: User | None, term: str) -> Mute:
    """Mute `term`: "#" and a hashtag, or an author with or without "@". The newest tweets vanish at once."""
    term = _normalize_term(sanitize_text(term))
    term = term if term.startswith(("#", "@")) else f"@{term}"
    if not 1 < len(term) <= MAX_TERM_LENGTH or (term[0] == "#" and not _HASHTAG_PATTERN.fullmatch(term)):
        raise ServiceError(f"Enter one @author or one #hashtag, not {format_value(term)}.", "term")
    newest_groups = _load_group_terms(project.groups.order_by("-id")[:CHUNK_SIZE])
    with project_transaction(project):
        mute, is_new = project.mutes.get_or_create(term=term)
        if is_new:
            if project.mute_count >= MAX_MUTES:
                raise ServiceError(f"A project can mute at most {MAX_MUTES} authors and hashtags.", "term")
            _store_matches([mute], newest_groups)
            increment_revision(project, mute_count=1)
            audit_log.log_action(project, user, ActionKind.MUTE, f"muted {term}")
    return mute


def remove_mute(project: Project, user: User | None, term: str) -> None:
    with project_transaction(project):
        if mute := project.mutes.filter(term=term).first():
            mute.delete()
            increment_revision(project, mute_count=-1)
            audit_log.log_action(project, user, ActionKind.MUTE, f"unmuted {term}")


def count_muted_groups(project: Project) -> list[tuple[Mute, int]]:
    """Return each mute with its number of groups, capped at `MAX_COUNTED_GROUPS`, in order of term."""
    return [
        (mute, mute.muted_groups.all()[:MAX_COUNTED_GROUPS].count())
        for mute in project.mutes.order_by("term")
    ]


def get_term_states(project: Project, group_id: int) -> list[tuple[str, bool]]:
    """Return each term that would mute the group, and whether it is muted."""
    terms = _load_group_terms(project.groups.filter(id=group_id)).get(group_id, [])
    muted_terms = set(project.mutes.values_list("term", flat=True)) if project.mute_count else set()
    return [(term, term in muted_terms) for term in terms]


def refresh_matches(project: Project, group_ids: Collection[int]) -> None:
    """Test `group_ids` again, after a change to their text or author."""
    if project.mute_count:
        MutedGroup.objects.filter(group_id__among=group_ids).delete()
        _store_matches(project.mutes.all(), _load_group_terms(Group.objects.filter(id__among=group_ids)))


def _load_group_terms(groups: QuerySet[Group]) -> dict[int, list[str]]:
    rows = groups.values_list("id", "text", "author")
    return {id: extract_mute_terms(text, author) for id, text, author in rows}


def _store_matches(mutes: Iterable[Mute], terms_by_group: dict[int, list[str]]) -> None:
    mute_ids = {mute.term: mute.id for mute in mutes}
    rows = [
        (id, mute_ids[term]) for id, terms in terms_by_group.items() for term in terms if term in mute_ids
    ]
    # A group may have been deleted since its terms were read.
    stored_ids = set(Group.objects.filter(id__among={id for id, _ in rows}).values_list("id", flat=True))
    rows = [row for row in rows if row[0] in stored_ids]
    insert_rows(MutedGroup, ("group_id", "mute_id"), rows, on_conflict="ON CONFLICT DO NOTHING")


def _get_stale_mutes(project: Project) -> QuerySet[Mute]:
    return project.mutes.filter(Exists(project.groups.filter(id__gt=OuterRef("last_group_id"))))


def schedule_mute_jobs(project: Project) -> None:
    if project.mute_count and _get_stale_mutes(project).exists():
        match_groups.enqueue_unique(project)


@runner.define_job("mutes.match", "Finding muted tweets", priority=3, hidden=True)
def match_groups(step: runner.JobStep) -> None:
    """Test the next chunk of groups against the stale mutes that are furthest ahead."""
    project = step.project
    cursors = dict(_get_stale_mutes(project).values_list("id", "last_group_id"))
    cursor = max(cursors.values(), default=0)
    terms_by_group = (
        _load_group_terms(project.groups.filter(id__gt=cursor).order_by("id")[:CHUNK_SIZE]) if cursors else {}
    )
    if not terms_by_group:
        return step.finish_job()
    step.delay = backpressure.THROTTLE_DELAY_SECONDS if backpressure.is_throttled(project) else 0
    with step.commit():
        mutes = project.mutes.filter(last_group_id=cursor)
        _store_matches(mutes, terms_by_group)
        mutes.update(last_group_id=max(terms_by_group))
    return None
