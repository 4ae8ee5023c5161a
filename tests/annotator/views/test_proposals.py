from datetime import UTC, datetime, timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from annotator.formats.rows import Row
from annotator.models.projects import Project
from annotator.services.common.exceptions import ServiceError
from annotator.services.detection import abstraction_views, resolution, runs, word_lists
from annotator.services.jobs import runner
from annotator.services.projects import lifecycle
from tests import builders, proposal_builders

PROPOSALS_URL = "/p/flood/proposals/"


@pytest.fixture
def livestock_groups(project):
    return builders.add_tweets(project, proposal_builders.LIVESTOCK)


@pytest.fixture
def administrator(login_as):
    return login_as("administrator")


def get_listed_ids(response):
    return [summary.id for summary in response.context["summaries"]]


def test_only_administrators_decide_and_only_in_their_project(
    project, livestock_groups, login_as, administrator
):
    path = f"{PROPOSALS_URL}{proposal_builders.create_proposal(project, livestock_groups).id}/"
    other_project = lifecycle.create_project("Other")
    foreign_proposal = proposal_builders.create_proposal(
        other_project, builders.add_tweets(other_project, ["Elsewhere"])
    )
    foreign_verdict = resolution.resolve_proposal(other_project, None, foreign_proposal, "later")

    for name, status in (("annotator", 403), ("analyst", 403), ("outsider", 404)):
        assert login_as(name).post(path, {"verdict": "later"}).status_code == status
    assert administrator.get(f"{PROPOSALS_URL}{foreign_proposal.id}/").status_code == 404
    assert administrator.post(f"{PROPOSALS_URL}verdicts/{foreign_verdict.id}/undo/").status_code == 404
    assert project.proposals.get().verdict == ""


def test_the_list_sorts_proposals_by_their_state_in_a_fixed_number_of_queries(
    project, livestock_groups, administrator, get_user
):
    def get_context_and_query_count():
        with CaptureQueriesContext(connection) as queries:
            return administrator.get(PROPOSALS_URL).context, len(queries)

    query_counts = []
    for start in (0, 4):
        detector_proposals = [
            proposal_builders.build_detector_proposal([livestock_groups[start + n]], triggered=n < 3)
            for n in range(4)
        ]
        pending, postponed, rejected, untriggered = proposal_builders.store_proposals(
            project, *detector_proposals
        )
        resolution.resolve_proposal(project, None, postponed, "later")
        resolution.resolve_proposal(project, get_user("administrator"), rejected, "not-a-class")
        context, query_count = get_context_and_query_count()
        query_counts.append(query_count)
        first_proposals = [
            context[name][0]
            for name in ("alert_proposals", "postponed_proposals", "resolved_page", "untriggered_proposals")
        ]
        assert first_proposals == [pending, postponed, rejected, untriggered]
    assert query_counts[0] == query_counts[1]


def test_a_detection_starts_with_the_selected_settings_and_an_invalid_one_is_reported(
    project, livestock_groups, administrator
):
    response = administrator.post(f"{PROPOSALS_URL}detect/", {"method": "guess"}, follow=True)
    assert "no method &#x27;guess&#x27;" in response.text
    administrator.post(
        f"{PROPOSALS_URL}detect/", {"method": "gensupp", "trigger": "mv", "abstraction": "places"}
    )
    detection = runs.get_active_detection(project)
    assert runs.describe_detection_settings(detection) == "GenSupp with MV, by places"


def test_the_page_highlights_terms_in_the_top_20_and_escapes_user_input(
    project, livestock_groups, administrator
):
    groups = [*builders.add_tweets(project, ["<b>hay</b>"]), *livestock_groups]
    proposal = proposal_builders.create_proposal(
        project, groups, name="<i>Hay", nearest_class=1, contrast_ids=(livestock_groups[-1].id,)
    )
    response = administrator.get(f"{PROPOSALS_URL}{proposal.id}/")

    assert get_listed_ids(response) == [group.id for group in groups[:20]]
    assert (response.context["nearest_class"].name, response.context["contrast_summaries"][0].id) == (
        "shelter",
        livestock_groups[-1].id,
    )
    assert "&lt;b&gt;<mark>hay</mark>&lt;/b&gt;" in response.text
    assert "<i>" not in response.text + administrator.get(PROPOSALS_URL).text
    assert response.context["chart"] is None


def test_volume_is_counted_in_the_projects_time_zone(project, administrator):
    Project.objects.filter(id=project.id).update(time_zone="Asia/Kathmandu")
    start = datetime(2015, 4, 25, 6, tzinfo=UTC)
    rows = [Row(n, f"Hay {n}", posted_at=start + timedelta(minutes=n)) for n in (0, 20, 30)]
    proposal = proposal_builders.create_proposal(project, builders.add_tweets(project, [*rows, "Undated"]))

    _, table = administrator.get(f"{PROPOSALS_URL}{proposal.id}/").context["chart"].to_table()
    assert table == [[f"2015-04-25 {hour}:00", count] for hour, count in ((10, 0), (11, 1), (12, 2), (13, 0))]


def test_a_duplicate_name_redisplays_the_page_with_its_selection(project, livestock_groups, administrator):
    shown_ids = [group.id for group in livestock_groups[:25]]
    form = {"verdict": "accept", "name": "Water", "shown": shown_ids, "ticked": shown_ids[22:]}
    response = administrator.post(
        f"{PROPOSALS_URL}{proposal_builders.create_proposal(project, livestock_groups).id}/", form
    )

    assert response.context["form"].errors == {"name": ["There is already a class called 'water'."]}
    assert (get_listed_ids(response), response.context["review_state"].selected_ids) == (
        shown_ids,
        set(shown_ids[22:]),
    )


def test_reranking_promotes_tweets_like_the_selected_and_demotes_the_rejected(
    populated_project, livestock_groups, administrator
):
    irrelevant_groups = list(populated_project.groups.filter(text__contains="football").order_by("id"))
    proposal = proposal_builders.create_proposal(
        populated_project,
        [irrelevant_groups[0], *livestock_groups[:3], *irrelevant_groups[1:], *livestock_groups[3:]],
    )
    shown_ids = [irrelevant_groups[0].id, *(group.id for group in livestock_groups[:3])]
    form = {"shown": shown_ids, "judged": shown_ids, "ticked": shown_ids[1:]}

    reranked_ids = get_listed_ids(administrator.post(f"{PROPOSALS_URL}{proposal.id}/tweets/", form))
    assert (set(reranked_ids[:3]), reranked_ids[8:]) == (set(shown_ids[1:]), shown_ids[:1])
    assert set(reranked_ids[3:8]) < {group.id for group in livestock_groups[3:]}

    extended_response = administrator.post(f"{PROPOSALS_URL}{proposal.id}/tweets/", form | {"more": "yes"})
    assert (get_listed_ids(extended_response)[:4], len(extended_response.context["new_ids"])) == (
        shown_ids,
        20,
    )
    assert extended_response.context["review_state"].selected_ids == set(shown_ids[1:])


def test_invalid_tweet_ids_are_rejected(project, livestock_groups, administrator):
    path = f"{PROPOSALS_URL}{proposal_builders.create_proposal(project, livestock_groups).id}/tweets/"
    response = administrator.post(path, {"shown": ["9" * 30]}, headers={"HX-Request": "true"})
    assert (response.status_code, response.text) == (400, "That is not a list of tweets. Reload the page.")


def test_abstraction_views_are_computed_by_a_job_and_recomputed_when_a_word_list_changes(
    populated_project, administrator
):
    runner.run_step(administrator.get(f"{PROPOSALS_URL}abstractions/").context["job"].id)
    response = administrator.get(f"{PROPOSALS_URL}abstractions/")
    assert "“<bdi>All words</bdi>” tells the classes apart best" in response.text
    assert response.context["job"] is None

    administrator.post(
        f"{PROPOSALS_URL}word-lists/",
        {"name": "Goods", "words": "tents\r\nInsulin, insulin;  bottled  water"},
    )
    assert word_lists.get_word_lists(populated_project) == {"Goods": ["tents", "Insulin", "bottled water"]}
    runner.run_step(administrator.get(f"{PROPOSALS_URL}abstractions/").context["job"].id)
    views = abstraction_views.load_cached_views(populated_project).views
    goods_view = next(view for view in views if view["title"] == "Goods")
    assert goods_view["terms"] == [["bottled water"], ["tents"], ["insulin"]]


def test_a_word_list_is_edited_removed_and_restored(project, administrator):
    path = f"{PROPOSALS_URL}word-lists/{word_lists.save_word_list(project, None, 'Goods', 'tents').id}/"
    administrator.post(path, {"name": "goods", "words": "rice"})
    removal = administrator.post(f"{path}remove/", follow=True).context["removal"]
    assert word_lists.get_word_lists(project) == {}

    administrator.post(f"{PROPOSALS_URL}word-lists/removals/{removal.id}/undo/")
    assert word_lists.get_word_lists(project) == {"goods": ["rice"]}


@pytest.mark.parametrize(
    ("name", "words", "cause"),
    [
        ("PLACES", "Ashby", "already an abstraction"),
        ("goods", "rice", "already an abstraction"),
        ("Empty", " , ;", "1 to 2,000 words"),
        ("Run on", "rice " * 30, "Put a comma"),
    ],
)
def test_an_invalid_word_list_is_rejected(project, name, words, cause):
    word_lists.save_word_list(project, None, "Goods", "tents")
    with pytest.raises(ServiceError, match=cause):
        word_lists.save_word_list(project, None, name, words)
