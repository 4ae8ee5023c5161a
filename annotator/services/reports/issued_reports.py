"""Saving and loading issued reports: snapshots whose quotes are deleted with their tweets."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace

from django.contrib.auth.models import User
from pydantic import TypeAdapter

from annotator.models.author_changes import TweetVersion
from annotator.models.projects import ActionKind, Project
from annotator.models.reports import IssuedQuote, IssuedReport
from annotator.models.triage import Veracity
from annotator.services.common.exceptions import ServiceError
from annotator.services.db.transactions import project_transaction
from annotator.services.indexes import purging
from annotator.services.projects import audit_log
from annotator.services.reports import report_editing
from annotator.services.reports.report_content import Quote, QuoteList, SituationReport
from annotator.services.tweets import triage

_REPORT_ADAPTER, _QUOTE_ADAPTER = TypeAdapter(SituationReport), TypeAdapter(Quote)


def issue_report(
    project: Project, user: User, report: SituationReport, idempotency_key: str = ""
) -> IssuedReport:
    """Store `report`. A masked report is stored masked. A repeated `idempotency_key` stores nothing new."""
    quotes = {
        (list_index, item_index): quote
        for list_index, quote_list in enumerate(report.quote_lists)
        for item_index, quote in enumerate(quote_list)
        if quote
    }
    empty_lists: list[QuoteList] = [[None] * len(quote_list) for quote_list in report.quote_lists]
    content = _REPORT_ADAPTER.dump_python(report.replace_quotes(empty_lists), mode="json")
    with project_transaction(project):
        if action := audit_log.find_by_idempotency_key(project, idempotency_key):
            if issued_report := project.issued_reports.filter(id=action.detail.get("report", 0)).first():
                return issued_report
            raise ServiceError("That report was issued and then deleted. Reload the page to issue it again.")
        issued_report = project.issued_reports.create(
            user=user, created_at=report.created_at, title=_format_title(report), content=content
        )
        tweet_ids = report_editing.get_post_ids({quote.group_id for quote in quotes.values()})
        version_counts = _count_versions(list(tweet_ids.values()))
        IssuedQuote.objects.bulk_create(
            IssuedQuote(
                report=issued_report,
                tweet_id=tweet_ids[quote.group_id],
                version_count=version_counts[tweet_ids[quote.group_id]],
                list_index=list_index,
                item_index=item_index,
                content=_QUOTE_ADAPTER.dump_python(quote, mode="json"),
            )
            for (list_index, item_index), quote in quotes.items()
            if quote.group_id in tweet_ids
        )
        summary = f"issued a report{'' if report.is_masked else ' with contact details'}"
        audit_log.log_action(
            project, user, ActionKind.REPORT, summary, idempotency_key, report=issued_report.id
        )
    return issued_report


def _count_versions(tweet_ids: Collection[int]) -> Counter[int]:
    return Counter(TweetVersion.objects.filter(tweet_id__among=tweet_ids).values_list("tweet_id", flat=True))


def _format_title(report: SituationReport) -> str:
    title = "All tweets"
    if report.since and report.until:
        title = " to ".join(f"{time.day} {time:%b %Y, %H:%M}" for time in (report.since, report.until))
    return f"{report.place.name}: {title}" if report.place else title


def load_report(issued_report: IssuedReport) -> SituationReport:
    """Return the report as it was issued, without deleted quotes, and with corrections on the others."""
    report = _REPORT_ADAPTER.validate_python(issued_report.content)
    rows = list(issued_report.quotes.select_related("tweet"))
    group_ids = {row.tweet_id: row.tweet.repeat_id or row.tweet.group_id for row in rows}
    states = triage.get_triage_states(list(group_ids.values()))
    version_counts = _count_versions(group_ids)
    for row in rows:
        quote, state = _QUOTE_ADAPTER.validate_python(row.content), states.get(group_ids[row.tweet_id])
        corrections = {
            "Edited by its author since": version_counts[row.tweet_id] > row.version_count,
            "Marked false since": state and state.truth == Veracity.FALSE,
        }
        report.quote_lists[row.list_index][row.item_index] = replace(
            quote,
            group_id=group_ids[row.tweet_id],
            corrections=tuple(text for text, applies in corrections.items() if applies),
        )
    return report


def delete_issued_report(issued_report: IssuedReport, user: User) -> None:
    project = issued_report.project
    with project_transaction(project):
        issued_report.delete()
        audit_log.log_action(project, user, ActionKind.DELETE, "deleted an issued report")
        purging.purge_deleted_data.enqueue_unique(project)
