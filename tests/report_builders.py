"""Builders of situation reports."""

from django.http import QueryDict

from annotator.services.reports import issued_reports, situation_report
from annotator.services.tweets import periods


def build_report(project, query="period=all", **options):
    project.refresh_from_db()
    return situation_report.build_report(
        project, periods.parse_period(project, QueryDict(query), "all"), **options
    )


def issue_report(project, user):
    return issued_reports.issue_report(project, user, build_report(project))
