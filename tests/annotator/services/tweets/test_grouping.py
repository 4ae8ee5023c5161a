import random
from collections import Counter
from datetime import UTC, datetime

import pytest

from annotator.formats.rows import Row
from annotator.models.tweets import Split
from annotator.services.annotation import bulk_labelling, queues
from annotator.services.indexes.rollups import ANY
from annotator.services.labels import decisions
from annotator.services.operations import deletion
from annotator.services.reports import counts
from annotator.services.training import datasets
from annotator.services.tweets import periods, queries, serializers, storage, triage
from annotator.services.tweets.filters import Filters
from tests.builders import add_tweets, label_groups, update_rollups

TEXT = "The roof fell in, send help"


def build_row(author, day, text=TEXT, *, has_id=True, **fields):
    source_id = f"{author}-{day}" if has_id else ""
    return Row(1, text, source_id, day and datetime(2026, 3, day, 9, tzinfo=UTC), author, **fields)


def store_rows(project, rows):
    """Store `rows` as one file, and return the number of added tweets."""
    results = storage.store_tweets(project, storage.prepare_rows(rows, Counter()), None)
    return sum(result.outcome is storage.StoreOutcome.ADDED for result in results)


def get_stream(project, **filters):
    project.refresh_from_db()
    return queries.get_tweet_page(project, Filters(**filters)).summaries


def describe_stream(project):
    return [(item.author, item.posted_at.day, item.duplicate_count) for item in get_stream(project)]


def test_a_new_post_of_a_closed_text_shares_only_its_label(project):
    [original] = add_tweets(project, [build_row("ira", 2)])
    action = label_groups(project, [original], "shelter")
    triage.update_triage_state(project, None, original.id, status="closed", note="Team sent")
    add_tweets(project, [build_row("tam", 7)])
    update_rollups(project)

    new, old = get_stream(project, source="human")
    assert (new.author, new.posted_at.day, new.status, new.note) == ("tam", 7, "", "")
    assert (old.id, old.posted_at.day, old.status) == (original.id, 2, "closed")
    [badge] = new.badges
    assert (badge.tweet_class.name, badge.source, project.labelled_count) == ("shelter", "human", 2)
    period = periods.parse_period(project, {"since": "2026-03-07", "until": "2026-03-07"}, "all")
    assert counts.count_by_class(project, period) == {ANY: 1, badge.tweet_class.id: 1}
    records = serializers.serialize_groups(project, [new.id, old.id])
    assert [(row["id"], row["labels"], row["copies"]) for row in records] == [
        ("tam-7", ["shelter"], 1),
        ("ira-2", ["shelter"], 1),
    ]

    decisions.undo_decisions(project, action, None)
    assert [(item.labelled, item.badges) for item in get_stream(project)] == [(False, [])] * 2
    assert project.labelled_count == 0


@pytest.mark.parametrize("batch_size", [1, 4])
def test_a_retweet_joins_the_post_of_the_retweeted_author(project, batch_size):
    rows = [
        build_row("ira", 2),
        build_row("tam", 7),
        build_row("uma", 8, f"RT @Tam: {TEXT}"),
        build_row("vic", 9, f"RT @tam: {TEXT}"),
    ]
    for start in range(0, len(rows), batch_size):
        store_rows(project, rows[start : start + batch_size])
    assert describe_stream(project) == [("tam", 7, 3), ("ira", 2, 1)]


def test_a_post_that_arrives_after_its_retweet_joins_it(project):
    for row in [build_row("uma", 8, f"RT @tam: {TEXT}"), build_row("tam", 7), build_row("ira", 2)]:
        store_rows(project, [row])
    assert describe_stream(project) == [("tam", 7, 2), ("ira", 2, 1)]


def test_an_anonymous_undated_copy_is_folded_only_until_triage(project):
    [group, _] = add_tweets(project, [Row(1, TEXT, "1"), Row(2, TEXT, "2")])
    triage.update_triage_state(project, None, group.id, status="closed")
    add_tweets(project, [Row(3, TEXT, "3")])
    assert [(item.status, item.duplicate_count) for item in get_stream(project)] == [("", 1), ("closed", 2)]


def test_a_text_has_one_split_and_is_in_the_pool_at_most_once(project):
    [original, _] = add_tweets(project, [build_row("ira", 2), build_row("tam", 7)])
    assert datasets.sample_pool_ids(project).tolist() == [original.id]
    add_tweets(project, [build_row("uma", 9, split=Split.TEST)])
    assert datasets.sample_pool_ids(project).tolist() == []
    label_groups(project, get_stream(project)[1:2], "shelter")
    assert list(project.labels.values_list("group_id", "split")) == [(original.id, Split.TEST)]


@pytest.mark.parametrize(("deleted_index", "expected"), [(0, ("ira", 2, 1)), (1, ("tam", 7, 1))])
def test_deleting_one_post_leaves_the_other_with_its_label_and_notes(project, deleted_index, expected):
    label_groups(project, add_tweets(project, [build_row("ira", 2), build_row("tam", 7)])[:1], "shelter")
    items = get_stream(project)
    for item in items:
        triage.update_triage_state(project, None, item.id, note=f"Rang {item.author}")
    deletion.delete_tweet(project, project.groups.get(id=items[deleted_index].id), None)
    [item] = get_stream(project, q="roof")
    assert describe_stream(project) == [expected]
    assert [event.note for event in triage.get_notes(item.id)] == [item.note] == [f"Rang {expected[0]}"]
    assert [badge.tweet_class.name for badge in item.badges] == ["shelter"]
    assert (project.tweet_count, project.group_count, project.labelled_count) == (1, 1, 1)


def test_rows_without_ids_are_stored_once_each_in_any_order_of_files(project):
    rng, stored_counts = random.Random(0), Counter()
    posts = [(author, day) for author in ("ira", "tam") for day in (2, 7, 9)]
    for _ in range(15):
        file_posts = rng.choices(posts, k=rng.randint(1, 5))
        new_count = (Counter(file_posts) - stored_counts).total()
        assert store_rows(project, [build_row(*post, has_id=False) for post in file_posts]) == new_count
        stored_counts |= Counter(file_posts)
    assert Counter((tweet.author, tweet.posted_at.day) for tweet in project.tweets.all()) == stored_counts


def test_a_row_without_an_id_matches_the_same_text_with_fewer_columns(project):
    assert store_rows(project, [build_row("", None, has_id=False)]) == 1
    assert store_rows(project, [build_row("ira", 2, has_id=False)]) == 0


def test_labelling_a_search_treats_a_repeat_as_its_original(project, get_user):
    [original, _] = add_tweets(project, [build_row("ira", 2), build_row("tam", 7)])
    assert list(queues.filter_available_groups(project.groups.all(), get_user("annotator").id, ())) == [
        original
    ]

    def preview_repeats():
        filters, shelter = (
            Filters(since=datetime(2026, 3, 5, tzinfo=UTC)),
            project.classes.get(name="shelter"),
        )
        preview = bulk_labelling.preview_bulk_label(project, filters, shelter, overwrite=False)
        return preview.group_ids, preview.already_labelled_count, preview.held_out_count

    assert preview_repeats() == ([original.id], 0, 0)
    label_groups(project, [original], "water")
    assert preview_repeats() == ([], 1, 0)
    add_tweets(project, [build_row("uma", 9, split=Split.TEST)])
    assert preview_repeats() == ([], 0, 1)
