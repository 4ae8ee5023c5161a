"""Builders of stories for tests. The tweets here are model-written."""

from datetime import UTC, datetime, timedelta

from annotator.formats.rows import Row
from annotator.models.tweets import Group
from annotator.services.operations import scheduler
from annotator.services.tweets import story_grouping
from tests.builders import add_tweets

START_TIME = datetime(2026, 3, 9, 8, tzinfo=UTC)
OFFER_TEXTS = [
    "Harbour Trust will send 4,000 blankets to Ashby every day",
    "The Harbour Trust is sending 4000 blankets to Ashby each day",
    "4,000 blankets a day: Harbour Trust to send them to Ashby #flood",
]
BRIDGE_TEXT = "The bridge near Corvale has collapsed, use the hill road"


def add_post(project, text, author="", hour=0, **fields):
    """Store a post made `hour` hours after `START_TIME`, and return the group that displays it."""
    posted_at = START_TIME + timedelta(hours=hour)
    add_tweets(project, [Row(1, text, posted_at=posted_at, author=author, **fields)])
    return Group.objects.latest("id")


def assign_stories(project):
    story_grouping.schedule_story_jobs(project)
    scheduler.run_jobs_inline(project.jobs.filter(kind=story_grouping.assign_stories.name))


def add_offer_story(project):
    """Add `OFFER_TEXTS`, an hour apart and by two authors, as one story. Return their groups."""
    authors = ["ana", "@Ana", "ben"]
    groups = [add_post(project, text, authors[hour], hour) for hour, text in enumerate(OFFER_TEXTS)]
    assign_stories(project)
    return groups
