"""Builders for rules, and functions that run the alert jobs."""

from django.utils import timezone

from annotator.services.alerts import delivery, matching, rules
from annotator.services.jobs import runner
from annotator.services.operations import scheduler
from annotator.services.tweets.filters import Filters


def add_rule(project, user, destinations=(), *, marks_urgent=False, **filters):
    rule = rules.build_rule(project, Filters(**filters))
    rules.save_rule(rule, user, "Boats", marks_urgent, destinations)
    return rule


def apply_rules(project):
    matching.schedule_rule_jobs(project)
    project.jobs.update(not_before=timezone.now())
    scheduler.run_jobs_inline(project.jobs.filter(kind=matching.apply_rules.name))


def run_delivery_step(project):
    """Run one step of each active delivery job. It sends nothing unless its destination is due."""
    jobs = project.jobs.filter(kind=delivery.send_notifications.name)
    jobs.update(not_before=timezone.now())
    for job in jobs:
        runner.run_step(job.id)
