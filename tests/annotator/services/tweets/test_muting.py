import pytest

from annotator.services.common.exceptions import ServiceError
from annotator.services.operations import scheduler
from annotator.services.tweets import muting, queries, triage
from annotator.services.tweets.filters import Filters
from tests.story_builders import add_post


def get_visible_ids(project, **fields):
    """Return the ids that match, after checking that the page, the count and the full query agree."""
    filters = Filters(**fields)
    page = queries.get_tweet_page(project, filters)
    ids = {summary.id for summary in page.summaries}
    assert {group.id for group in queries.get_matching_groups(project, filters)} == ids
    assert queries.count_matching_groups(project, filters, 100) == page.total_count == len(ids)
    return ids


def test_a_mute_hides_old_and_new_tweets_but_no_urgent_one_and_is_reversible(project, monkeypatch):
    monkeypatch.setattr(muting, "CHUNK_SIZE", 2)
    posts = [("Buy #Coins", "a"), ("Buy now", "@Bot"), ("RT @bot: Buy more", "b"), ("Buy #coinsorter", "c")]
    tagged, by_bot, retweet, unrelated = (add_post(project, *post).id for post in posts)
    for term in ("#coins", "BOT", "@bot"):
        muting.add_mute(project, None, term)
    assert retweet not in get_visible_ids(project)
    later = add_post(project, "Buy again #COINS").id
    muting.schedule_mute_jobs(project)
    scheduler.run_jobs_inline(project.jobs.filter(kind=muting.match_groups.name))

    assert get_visible_ids(project) == get_visible_ids(project, q="buy") == {unrelated}
    assert get_visible_ids(project, muted="only") == {tagged, by_bot, retweet, later}
    assert len(get_visible_ids(project, muted="include")) == 5
    assert [(mute.term, count) for mute, count in muting.count_muted_groups(project)] == [
        ("#coins", 2),
        ("@bot", 2),
    ]

    triage.update_triage_state(project, None, by_bot, urgent=True)
    muting.remove_mute(project, None, "#coins")
    assert get_visible_ids(project) == {tagged, by_bot, unrelated, later}
    assert project.mute_count == 1


@pytest.mark.parametrize("term", ["", "@", "#", "#two words", "a" * 300])
def test_an_invalid_term_is_refused(project, term):
    with pytest.raises(ServiceError, match="one @author or one #hashtag"):
        muting.add_mute(project, None, term)
