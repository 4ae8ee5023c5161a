from datetime import UTC, datetime, timedelta

import pytest
from django.http import QueryDict

from annotator.formats.rows import Row
from annotator.models.classes import TweetClass
from annotator.models.predictions import EffectiveLabel
from annotator.models.runs import SelfLabel
from annotator.models.tweets import Group
from annotator.services.common.exceptions import ServiceError
from annotator.services.db.transactions import increment_revision, project_transaction
from annotator.services.operations import scheduler
from annotator.services.projects import lifecycle
from annotator.services.projects.class_set import ClassSet
from annotator.services.training import scoring
from annotator.services.tweets import queries, summaries, triage
from annotator.services.tweets.filters import Filters
from tests.builders import add_tweets, import_place_list, label_groups

NOON = datetime(2026, 3, 9, 12, tzinfo=UTC)


def collect_page_ids(project, query, page_size=2):
    """Return the ids on all pages, and check them against the unpaginated query and the count.

    Also check that the filters survive a round trip through a query string.
    """
    filters, ids, cursor = Filters.from_query(QueryDict(query)), [], ""
    assert Filters.from_query(QueryDict(filters.to_query_string())) == filters
    while True:
        page = queries.get_tweet_page(project, filters, cursor, page_size)
        ids += [summary.id for summary in page.summaries]
        if not (cursor := page.next_cursor):
            assert sorted(ids) == sorted(
                queries.get_matching_groups(project, filters).values_list("id", flat=True)
            )
            assert queries.count_matching_groups(project, filters, 3) == min(len(ids), 3)
            assert page.total_count in (None, len(ids))
            return ids


@pytest.mark.parametrize(
    "thresholds",
    [
        {},
        {"MAX_SORTED_MATCHES": 1},
        {"MAX_SORTED_MATCHES": 1, "LARGE_PROJECT_THRESHOLD": 0, "RECENT_WINDOW_SIZE": 4},
    ],
)
def test_filters_combine_and_pages_are_ordered_newest_first(
    project, get_user, tmp_path, monkeypatch, thresholds
):
    for name, value in thresholds.items():
        monkeypatch.setattr(queries, name, value)
    project.time_zone = "Asia/Kolkata"
    project.save(update_fields=["time_zone"])
    texts = ["Ashby water", "Ashby tents", "Brindle water and tents", "Brindle joke", "Ashby water again"]
    hours = [0, 7, 7, 7, -24]
    rows = [Row(1, text, posted_at=NOON + timedelta(hours=h)) for text, h in zip(texts, hours, strict=True)]
    groups = add_tweets(project, [*rows, "Undated water"])
    label_groups(project, [groups[0], groups[5]], "water")
    label_groups(project, [groups[1]], "shelter", suggested=[])
    label_groups(project, [groups[2]], "water", "shelter")
    label_groups(project, [groups[3]])
    triage.update_triage_state(project, None, groups[0].id, urgent=True, truth="verified")
    triage.update_triage_state(
        project, None, groups[4].id, urgent=True, status="referred", owner=get_user("analyst")
    )
    import_place_list(project, tmp_path, "name,pcode\nAshby,A1\nBrindle,B2\n")
    water, shelter, _ = ClassSet(project).ids
    expected = {
        "": [5, 3, 2, 1, 0, 4],
        "q=water": [5, 2, 0, 4],
        f"class={water}": [5, 2, 0],
        f"class={water}&class={shelter}": [5, 2, 1, 0],
        f"q=ashby&class={water}": [0],
        "place=+ashby": [1, 0, 4],
        f"place=B2&class={shelter}": [2],
        "place=Atlantis": [],
        "source=human": [5, 3, 2, 1, 0],
        "source=corrected": [1],
        f"source=human&class={shelter}&place=Ashby": [1],
        "source=unlabelled": [4],
        "source=self-label": [],
        "since=2026-03-09&until=2026-03-09": [0],
        f"since=2026-03-10T00:30&class={water}": [2],
        "until=2026-03-09T17:30": [4],
        "urgent=1": [0, 4],
        "urgent=waiting": [0],
        "truth=verified": [0],
        "truth=unverified&place=Ashby": [1, 4],
        "status=referred&owner=analyst&q=water": [4],
    }
    index_by_id = {group.id: index for index, group in enumerate(groups)}
    assert {
        query: [index_by_id[id] for id in collect_page_ids(project, query)] for query in expected
    } == expected


def test_predictions_self_labels_and_semantic_search_can_be_filtered(trained_project):
    project = trained_project
    water = ClassSet(project).find_by_name("water").id
    TweetClass.objects.filter(id=water).update(decision_threshold=0.01)
    with project_transaction(project):
        increment_revision(project, prediction_version=1)
    scheduler.run_job_to_completion(scoring.score_groups.enqueue_unique(project, share=[0, 1]))
    predicted_labels = EffectiveLabel.objects.filter(tweet_class=water, source="prediction").order_by("score")
    scores = dict(predicted_labels.values_list("group_id", "score"))
    median_score = sorted(scores.values())[len(scores) // 2]
    high_score_ids = {id for id, score in scores.items() if score >= median_score}
    assert 0 < len(high_score_ids) < len(scores)
    assert (
        set(collect_page_ids(project, f"class={water}&source=prediction&min_score={median_score}", 50))
        == high_score_ids
    )

    SelfLabel.objects.all().delete()
    predicted_ids = list(scores)
    self_labelled, relabelled, denied = Group.objects.filter(id__in=predicted_ids[-3:])
    iterations = project.live_model.run.iterations
    for group in (self_labelled, relabelled, denied):
        iterations.last().self_labels.create(
            group=group, tweet_class_id=water, score=0.9, threshold=0.8, in_best_model=True
        )
    label_groups(project, [relabelled], "shelter")
    # As after a higher decision threshold, or another class's win in a single-label project.
    denied.effective_labels.filter(tweet_class=water).delete()

    def get_water_badges():
        rows = summaries.get_tweet_summaries(project, [self_labelled.id, relabelled.id, denied.id])
        return [[badge[1:] for badge in row.badges if badge.tweet_class.id == water] for row in rows]

    score = scores[self_labelled.id]
    iterations.update(machine=3)
    assert collect_page_ids(project, f"source=self-label&class={water}") == [self_labelled.id]
    assert collect_page_ids(project, f"source=self-label&min_score={score}&max_score={score}") == [
        self_labelled.id
    ]
    assert get_water_badges() == [[("self-label", score)], [], []]
    iterations.update(machine=0)
    assert collect_page_ids(project, "source=self-label") == []
    assert get_water_badges() == [[("prediction", score)], [], []]

    nearest_summaries = summaries.get_tweet_summaries(
        project, collect_page_ids(project, "q=physician+for+the+wounded&mode=meaning", 50)[:8]
    )
    assert {summary.text.split()[0] for summary in nearest_summaries} == {"Doctor"}
    filtered_ids = collect_page_ids(project, f"q=physician&mode=meaning&class={water}", 50)
    assert set(filtered_ids) == set(collect_page_ids(project, f"class={water}", 50))


@pytest.mark.parametrize(
    "query",
    [
        "class=water",
        "class=999999",
        "source=x",
        "min_score=nan",
        "max_score=80",
        "since=9/3/26",
        "q=" + "x" * 501,
    ],
)
def test_an_invalid_filter_raises_an_error_that_names_its_field(project, query):
    with pytest.raises(ServiceError) as error:
        collect_page_ids(project, query)
    assert error.value.field == query.split("=")[0]


def test_summaries_preserve_order_and_exclude_other_projects(project, django_assert_num_queries):
    first, _, second = add_tweets(
        project, [Row(1, "Help", posted_at=NOON, author="ana"), Row(2, "RT @ana: help", author="bo"), "Later"]
    )
    [other_project_group] = add_tweets(lifecycle.create_project("Other"), ["Secret"])
    with django_assert_num_queries(3):
        tweet_summaries = summaries.get_tweet_summaries(
            project, [second.id, other_project_group.id, first.id]
        )
    assert [(c.text, c.author, c.duplicate_count, c.dated) for c in tweet_summaries] == [
        ("Later", "", 1, False),
        ("Help", "ana", 2, True),
    ]
    assert tweet_summaries[1].posted_at == NOON


def test_pre_filtering_and_post_filtering_return_the_same_neighbours(trained_project, monkeypatch):
    monkeypatch.setattr(queries, "MAX_SEMANTIC_RESULTS", 5)
    filters = Filters(q="thirsty people", mode="meaning", source="unlabelled")
    post_filtered = queries.get_tweet_page(trained_project, filters).summaries
    monkeypatch.setattr(queries, "SEMANTIC_CANDIDATE_COUNT", 1)

    assert queries.get_tweet_page(trained_project, filters).summaries == post_filtered
    assert [summary.labelled for summary in post_filtered] == [False] * 5
