import pytest

from annotator.formats.rows import Row
from annotator.models.labels import Decision
from annotator.models.projects import ActionKind, Project
from annotator.services.annotation import bulk_labelling, suggestions
from annotator.services.operations import scheduler
from annotator.services.projects import lifecycle
from tests import builders
from tests.desk_builders import get_label_names, set_sampling_rates


@pytest.fixture
def water(project):
    set_sampling_rates(project)
    return project.classes.get(name="water")


def submit_grid(client, water, groups, token="one", **fields):
    form = {"token": token, "tweets": [group.id for group in groups], **fields}
    return client.post(f"/p/flood/grid/confirm/?class={water.id}", form)


def test_a_grid_labels_only_its_class_is_idempotent_and_can_be_undone(project, water, login_as):
    groups = positive, negative, skipped = builders.add_tweets(project, ["No water", "Water polo", "Pani?"])
    client, ids = login_as("annotator"), [group.id for group in groups]
    for _ in range(2):
        response = submit_grid(
            client, water, groups, yes=[positive.id], skipped=[skipped.id], machine=1, suggested=ids
        )

    assert [get_label_names(project, id) for id in ids] == [(["water"], []), ([], ["water"]), None]
    sources = project.labels.order_by("group_id").values_list("source", flat=True)
    assert list(sources) == ["confirmed", "corrected"]
    assert Decision.objects.count() == 2
    page = client.get(response.url)
    assert "labelled 2 tweets for water: 1 yes, 1 no" in page.text

    undo_url = f"/p/flood/grid/undo/{page.context['last_action'].id}/?class={water.id}"
    login_as("bob", "annotator").post(undo_url)
    assert project.labels.count() == 2
    tiles = client.post(undo_url, follow=True).context["tiles"]
    assert [(tile.group_id, tile.is_checked, tile.is_suggested) for tile in tiles] == [
        (positive.id, True, True),
        (negative.id, False, True),
    ]
    assert project.labels.count() == 0


def test_a_late_grid_keeps_another_users_label_and_requests_a_review_of_the_conflict(
    project, water, login_as, get_user
):
    groups = builders.add_tweets(project, ["Water polo"])
    builders.label_groups(project, groups, user=get_user("bob", "annotator"))
    submit_grid(login_as("annotator"), water, groups, yes=[groups[0].id])

    assert get_label_names(project, groups[0].id)[0] == []
    assert list(project.review_requests.values_list("queue", "group_id")) == [("disagreements", groups[0].id)]


def test_a_stale_grid_from_the_same_user_is_a_correction_and_not_a_second_opinion(project, water, login_as):
    groups, client = builders.add_tweets(project, ["Water polo"]), login_as("annotator")
    submit_grid(client, water, groups, yes=[groups[0].id])
    submit_grid(client, water, groups, token="two")
    assert (get_label_names(project, groups[0].id), project.review_requests.count()) == (([], ["water"]), 0)


def test_an_unchecked_tweet_is_not_shown_as_having_no_class(project, water, login_as):
    (unchecked, irrelevant), client = builders.add_tweets(project, ["Tents", "Pizza"]), login_as("annotator")
    submit_grid(client, water, [unchecked])
    builders.label_groups(project, [irrelevant])
    pages = [client.get(f"/p/flood/tweets/?q={word}").text for word in ("tents", "pizza")]
    assert [("Not <bdi>water</bdi>" in page, "No class applies" in page) for page in pages] == [
        (True, False),
        (False, True),
    ]


def test_a_grid_cannot_label_another_projects_tweets(project, water, login_as):
    foreign_groups = builders.add_tweets(lifecycle.create_project("Fire"), ["No water for the hoses"])
    submit_grid(login_as("annotator"), water, foreign_groups, yes=[foreign_groups[0].id])

    assert not Decision.objects.exists()
    assert not project.actions.filter(kind=ActionKind.LABEL).exists()


def test_similarity_search_requires_the_tweets_embedding(project, water, login_as):
    (group,) = builders.add_tweets(project, ["No water"])
    response = login_as("annotator").get(f"/p/flood/grid/?like={group.id}&class={water.id}")

    assert response.status_code == 400
    assert "has not read this tweet yet" in response.text


def preview_bulk_label(client, query):
    """Return the bulk labelling preview for `query`, and a function that submits it."""
    page = client.get(f"/p/flood/tweets/label/?{query}").context
    form = {"token": page["idempotency_key"], "tweets": page["group_ids"]}
    return page["preview"], lambda: client.post(f"/p/flood/tweets/label/?{query}", form, follow=True)


def test_a_search_is_labelled_as_previewed_and_undone_as_one(project, water, login_as):
    rows = ["Dry taps", "dry  TAPS", "Taps are dry", "Tents", "Dry humour", Row(9, "Dry wells", split="test")]
    first, _, second, other, labelled, held_out = builders.add_tweets(project, rows)
    builders.label_groups(project, [labelled])
    client = login_as("annotator")
    preview, apply_labels = preview_bulk_label(client, f"q=dry&label={water.id}")
    (late,) = builders.add_tweets(project, ["Dry since the preview"])
    apply_labels()
    action = apply_labels().context["last_action"]

    assert preview == ([second.id, first.id], 3, 1, 1, {})
    assert [get_label_names(project, group.id) for group in (first, second)] == [(["water"], [])] * 2
    assert [get_label_names(project, group.id) for group in (other, held_out, late)] == [None] * 3
    assert (get_label_names(project, labelled.id)[0], action.decisions.count()) == ([], 2)

    assert (
        "Undone" in client.post(f"/p/flood/grid/undo/{action.id}/?q=dry&label={water.id}", follow=True).text
    )
    assert list(project.labels.values_list("group_id", flat=True)) == [labelled.id]


def test_only_the_closest_results_of_a_semantic_search_are_labelled(project, water, login_as):
    texts = ["We need drinking water", "The taps are dry", "Football scores tonight"]
    closest, second, unrelated = builders.add_tweets(project, texts)
    scheduler.run_until_idle(project)
    client, query = login_as("annotator"), f"q=no+water+to+drink&mode=meaning&label={water.id}"

    page = client.get(f"/p/flood/tweets/label/?{query}")
    preview_bulk_label(client, f"{query}&closest=2")[1]()

    assert [(summary.id, rank) for summary, rank in page.context["results"]] == [
        (closest.id, 1),
        (second.id, 2),
        (unrelated.id, 3),
    ]
    assert "closest=2" in page.text
    assert set(project.labels.values_list("group_id", flat=True)) == {closest.id, second.id}
    for invalid_count in ("0", "201", "few"):
        assert "from 1 to 200" in client.get(f"/p/flood/tweets/label/?{query}&closest={invalid_count}").text


def test_existing_labels_are_replaced_only_with_overwrite(project, water, login_as):
    Project.objects.update(multi_label=False)
    (group,) = builders.add_tweets(project, ["Dry tents"])
    builders.label_groups(project, [group], "shelter")
    client = login_as("annotator")

    assert preview_bulk_label(client, f"q=dry&label={water.id}")[0].group_ids == []
    preview_bulk_label(client, f"q=dry&label={water.id}&overwrite=on")[1]()
    assert get_label_names(project, group.id) == (["water"], ["shelter", "medical"])


def test_thousands_are_labelled_in_one_action_and_more_than_the_limit_are_rejected(
    project, water, login_as, monkeypatch
):
    builders.add_tweets(project, [f"Match report {number}" for number in range(3000)])
    client = login_as("annotator")
    preview_bulk_label(client, f"q=match&label={water.id}&answer=no")[1]()

    assert [*project.labels.values_list("yes", "no")] == [([], [water.id])] * 3000
    monkeypatch.setattr(bulk_labelling, "MAX_BULK_LABELS", 2999)
    assert "At most 2,999 tweets" in client.get("/p/flood/tweets/label/?q=match").text


def test_a_fully_skipped_grid_logs_nothing(project, water, login_as):
    groups = builders.add_tweets(project, ["Pani?", "Tubig?"])
    response = submit_grid(login_as("annotator"), water, groups, skipped=[group.id for group in groups])
    assert response.url == f"/p/flood/grid/?class={water.id}"
    assert not project.actions.filter(kind=ActionKind.LABEL).exists()


def test_suggestion_terms_exclude_stop_words(project, water):
    for name, word in (("water", "through the tap"), ("shelter", "tent"), ("medical", "doctor")):
        builders.label_groups(project, builders.add_tweets(project, [f"{word} {n}" for n in range(12)]), name)
    (group,) = builders.add_tweets(project, ["through the tap"])
    builders.train_project(project)
    project.refresh_from_db()
    suggestion = suggestions.compute_suggestions(project, {group.id: group.text})[group.id]
    assert suggestion["words"][str(water.id)] == ["tap"]
