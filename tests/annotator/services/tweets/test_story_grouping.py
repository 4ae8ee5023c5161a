import pytest

from annotator.models.stories import StoryMember
from annotator.services.reports import stories
from annotator.services.tweets import deletion, story_grouping
from tests.story_builders import BRIDGE_TEXT, OFFER_TEXTS, add_offer_story, add_post, assign_stories


def get_statistics(project):
    rows = stories.get_stories(list(project.stories.values_list("id", flat=True))).values()
    return sorted((s.group_count, s.author_count, s.first_seen.hour, s.last_seen.hour) for s in rows)


@pytest.mark.parametrize("restarts", [False, True])
def test_later_tweets_join_stored_stories(project, restarts):
    for hour, (text, author) in enumerate(
        zip([*OFFER_TEXTS, OFFER_TEXTS[0], BRIDGE_TEXT], "aAb c", strict=True)
    ):
        add_post(project, text, author.strip(), hour)
        if restarts:
            # The index cache is keyed by this, as if another process ran the step.
            project.created_at = project.created_at.replace(microsecond=hour)
            project.save(update_fields=["created_at"])
        assign_stories(project)

    assert get_statistics(project) == [(1, 1, 12, 12), (4, 2, 8, 11)]


def test_only_a_bounded_window_of_groups_is_compared(project, monkeypatch):
    monkeypatch.setattr(story_grouping, "WINDOW_SIZE", 1)
    monkeypatch.setattr(story_grouping, "CHUNK_SIZE", 1)
    for text in [OFFER_TEXTS[0], BRIDGE_TEXT, "Hello", OFFER_TEXTS[1]]:
        add_post(project, text)
    assign_stories(project)

    assert project.stories.count() == 4


def test_a_repeat_that_replaces_a_deleted_post_keeps_its_own_author(project):
    first, *_ = add_offer_story(project)
    add_post(project, OFFER_TEXTS[0], "dee", 3)
    assign_stories(project)
    deletion.delete_tweets(project, [first.tweets.earliest("id").id])

    assert get_statistics(project) == [(3, 3, 9, 11)]


def test_deletion_updates_a_story_and_finally_removes_it(project):
    first, *others = add_offer_story(project)
    deletion.delete_tweets(project, [first.tweets.get().id, others[1].tweets.get().id])
    assert get_statistics(project) == [(1, 1, 9, 9)]

    deletion.delete_tweets(project, [others[0].tweets.get().id])
    assert (project.stories.count(), StoryMember.objects.count()) == (0, 0)

    add_post(project, OFFER_TEXTS[0], "dee", 3)
    assign_stories(project)
    assert get_statistics(project) == [(1, 1, 11, 11)]
