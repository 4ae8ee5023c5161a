from datetime import timedelta

from annotator.services.indexes.rollups import get_time_bucket
from annotator.services.projects.class_set import ClassSet
from annotator.services.reports import stories
from annotator.services.tweets import triage
from annotator.services.tweets.periods import Period
from tests.builders import label_groups
from tests.story_builders import BRIDGE_TEXT, START_TIME, add_offer_story, add_post


def get_main_stories(project, first_hour=0):
    start = get_time_bucket(START_TIME + timedelta(hours=first_hour))
    class_id = ClassSet(project).find_by_name("shelter").id
    return stories.get_main_stories(project, Period(start, start + 400, project.zone), class_id, 5)


def test_main_stories_are_ranked_by_verification_then_by_authors(project):
    offers, bridge = add_offer_story(project), add_post(project, BRIDGE_TEXT, "cy", 5)
    label_groups(project, [*offers, bridge], "shelter")
    offer_ids = [group.id for group in offers]

    assert get_main_stories(project) == [
        stories.MainStory(offer_ids[0], offer_ids, 0, False),
        stories.MainStory(bridge.id, [bridge.id], 0, False),
    ]
    assert get_main_stories(project, first_hour=2)[0].group_ids == offer_ids[2:]

    triage.update_triage_state(project, None, bridge.id, truth="verified")
    triage.update_triage_state(project, None, offer_ids[0], truth="false")
    assert [story.group_ids for story in get_main_stories(project)] == [[bridge.id], offer_ids[1:]]


def test_a_large_class_is_sampled_over_the_whole_period(project, monkeypatch):
    monkeypatch.setattr(stories, "SAMPLE_SIZE", 2)
    monkeypatch.setattr(stories, "SAMPLE_INTERVAL_COUNT", 2)
    groups = [add_post(project, f"Tent {hour}", hour=hour) for hour in (0, 20, 21, 22)]
    label_groups(project, groups, "shelter")

    assert [story.id for story in get_main_stories(project)] == [groups[0].id, groups[3].id]
