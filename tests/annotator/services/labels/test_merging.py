import pytest
from hypothesis import given
from hypothesis import strategies as st

from annotator.models.projects import Project
from annotator.services.annotation import bulk_labelling
from annotator.services.classes import editing
from annotator.services.labels import agreement, decisions, history, merging, review_requests
from annotator.services.labels.conflicts import has_conflict
from annotator.services.labels.decisions import DecisionInput
from tests import builders
from tests.annotator.services.labels.test_conflicts import CLASS_IDS, draw_label_values
from tests.desk_builders import DeskClient, get_label_names, set_sampling_rates


@pytest.fixture
def group(project):
    set_sampling_rates(project)
    return builders.add_tweets(project, ["Tents and a doctor for Ashby"])[0]


@pytest.fixture
def open_desk(project, login_as):
    return lambda name, query="", role="annotator": DeskClient(login_as(name, role), project, query)


@pytest.fixture
def label_search(project, group, get_user):
    """A function with which bob gives `group` one value for one class."""

    def apply_label(class_name, is_positive):
        tweet_class, user = project.classes.get(name=class_name), get_user("bob", "annotator")
        bulk_labelling.apply_bulk_label(project, user, tweet_class, [group.id], is_positive=is_positive)

    return apply_label


def open_by_id(desk, group):
    return desk.client.get(f"/p/flood/desk/?tweet={group.id}").context["setup"]["first"][0]


def count_disagreements(project):
    return review_requests.get_open_requests(project, "disagreements").count()


@given(st.booleans(), st.booleans(), st.sets(st.sampled_from(CLASS_IDS)), st.data())
def test_a_plan_keeps_the_whole_answer_and_changes_no_protected_value(
    multi_label, is_blind, protected_ids, data
):
    values, label = (data.draw(draw_label_values(multi_label)) for _ in range(2))
    merge_targets = {id: id for id in CLASS_IDS}

    plan = merging.plan_merge(
        DecisionInput(1, *values),
        [label],
        protected_ids,
        merge_targets,
        multi_label=multi_label,
        is_blind=is_blind,
    )

    protected_label = DecisionInput(1, label.yes & protected_ids, label.no & protected_ids)
    effective_inputs = [item for item in plan.decision_inputs if not item.opinion]
    assert (plan.decision_inputs[0].yes, plan.decision_inputs[0].no) == values
    assert plan.has_conflict is has_conflict(values, protected_label, multi_label=multi_label)
    assert not any(has_conflict(item, protected_label, multi_label=multi_label) for item in effective_inputs)
    if not plan.has_conflict:
        assert values.yes <= label.yes.union(*(item.yes for item in effective_inputs))


@pytest.mark.parametrize("is_opened_by_id", [False, True])
@pytest.mark.parametrize(
    ("class_names", "expected_label", "expected_conflict"),
    [
        (("shelter", "medical"), (["shelter", "medical"], ["water"]), False),
        (("water", "medical"), (["medical"], ["water", "shelter"]), True),
        (("water",), ([], ["water"]), True),
    ],
)
def test_an_answer_merges_with_an_unseen_label_and_a_conflict_opens_a_disagreement(
    project, group, open_desk, label_search, is_opened_by_id, class_names, expected_label, expected_conflict
):
    ann = open_desk("ann", role="administrator")
    tweet = open_by_id(ann, group) if is_opened_by_id else ann.lease_items()[0]
    label_search("water", False)
    command = ann.build_label_command(tweet, *class_names)

    # The second request is a retry after a lost response.
    responses = [ann.send_request(move=command, want=0) for _ in range(2)]

    assert get_label_names(project, group.id) == expected_label
    assert ["conflict" in response for response in responses] == [expected_conflict] * 2
    assert count_disagreements(project) == expected_conflict
    expected_remarks = ["bob said: not water", f"ann said: {', '.join(class_names)}"]
    assert open_by_id(ann, group)["remarks"] == (expected_remarks if expected_conflict else [])
    ann.undo(command)
    assert (get_label_names(project, group.id), count_disagreements(project)) == (([], ["water"]), 0)


def test_different_classes_conflict_in_a_single_label_project(project, group, open_desk, label_search):
    Project.objects.update(multi_label=False)
    ann = open_desk("ann")
    (tweet,) = ann.lease_items()
    label_search("water", True)
    ann.label(tweet, "shelter")

    assert (get_label_names(project, group.id)[0], count_disagreements(project)) == (["water"], 1)


def test_a_displayed_label_is_corrected_while_a_later_value_is_kept(project, group, open_desk, label_search):
    label_search("water", True)
    ann = open_desk("ann")
    tweet = open_by_id(ann, group)
    label_search("shelter", False)
    ann.label(tweet, "medical")

    assert (get_label_names(project, group.id)[0], count_disagreements(project)) == (["medical"], 0)


def test_a_command_without_a_label_version_or_screen_is_accepted(project, group, open_desk, label_search):
    label_search("water", True)
    ann = open_desk("ann")
    command = ann.build_label_command({"id": group.id, "queue": ""}, "medical")
    del command["labelVersion"]

    ann.client.post(ann.url, {"move": command}, "application/json")

    assert get_label_names(project, group.id)[0] == ["medical"]


def test_only_an_administrator_who_saw_every_answer_settles_a_disputed_label(
    project, group, open_desk, get_user
):
    ann, bob, admin = open_desk("ann"), open_desk("bob"), open_desk("admin", role="administrator")
    (tweet,) = ann.lease_items()
    ann.label(tweet, "water")
    stale_tweet = open_by_id(admin, group)
    bob.label(tweet, "shelter")

    for desk in (ann, bob):
        desk.label(open_by_id(desk, group), "medical")
    water = project.classes.get(name="water")
    query = f"q=tents&label={water.id}&answer=no&overwrite=on"
    assert bob.client.get(f"/p/flood/tweets/label/?{query}").context["preview"].group_ids == []
    bob.client.post(f"/p/flood/tweets/label/?{query}", {"token": "bulk", "tweets": group.id})
    admin.label(stale_tweet, "water")
    assert (get_label_names(project, group.id)[0], count_disagreements(project)) == (["water"], 3)

    admin.label(open_by_id(admin, group), "medical")
    assert (get_label_names(project, group.id)[0], count_disagreements(project)) == (["medical"], 0)


def test_a_grid_merges_with_an_unseen_label_and_reports_its_conflicts(project, group, label_search, get_user):
    label_search("water", False)
    user, water, shelter = (
        get_user("ann", "annotator"),
        *project.classes.filter(name__in=["water", "shelter"]).order_by("id"),
    )
    actions = [
        bulk_labelling.confirm_grid(project, user, tweet_class, {group.id: True}, suggested_group_ids=None)
        for tweet_class in (shelter, water)
    ]

    assert (get_label_names(project, group.id), count_disagreements(project)) == ((["shelter"], ["water"]), 1)
    assert [action.summary.partition(": ")[2] for action in actions] == [
        "1 yes, 0 no",
        "1 yes, 0 no; 1 went to Disagreements",
    ]
    decisions.undo_decisions(project, actions[1], user)
    assert count_disagreements(project) == 0


def test_a_repeat_displays_and_merges_with_the_label_of_its_original(project, group, open_desk, label_search):
    (repeat,) = builders.add_tweets(project, ["A later call"])
    project.groups.filter(id=repeat.id).update(original=group)
    label_search("shelter", True)
    ann = open_desk("ann")
    tweet = open_by_id(ann, repeat)
    label_search("water", True)
    ann.label(tweet, "medical")

    assert (tweet["id"], tweet["label"]) == (repeat.id, [ann.class_ids_by_name["shelter"]])
    assert (get_label_names(project, group.id)[0], count_disagreements(project)) == (["water", "medical"], 1)


def test_only_an_adjudication_replaces_a_single_label_of_an_archived_class(
    project, group, open_desk, label_search
):
    Project.objects.update(multi_label=False)
    label_search("water", True)
    editing.archive_class(project, None, project.classes.get(name="water"))
    admin = open_desk("admin", role="administrator")
    tweet = open_by_id(admin, group)
    assert "“water”, is archived" in tweet["remarks"][0]

    admin.label(tweet, "shelter")
    assert (get_label_names(project, group.id)[0], count_disagreements(project)) == (["water"], 1)

    tweet = open_by_id(admin, group)
    assert tweet["remarks"][:2] == ["bob said: water", "admin said: shelter"]
    admin.label(tweet, "shelter")
    assert (get_label_names(project, group.id)[0], count_disagreements(project)) == (["shelter"], 0)


def test_an_answer_given_with_the_label_displayed_does_not_count_in_agreement(project, group, open_desk):
    ann, bob, cat = map(open_desk, ("ann", "bob", "cat"))
    (tweet,) = ann.lease_items()
    ann.label(tweet, "water")
    bob.label(tweet, "water", "shelter")

    cat.label(open_by_id(cat, group), "medical")

    descriptions = [(event.user.username, event.description) for event in history.get_history(project, group)]
    assert {("bob", "gave a blind second opinion"), ("cat", "disputed the label")} <= set(descriptions)
    water_agreement = agreement.compute_class_agreement(project)[0]
    assert (water_agreement.tweet_count, water_agreement.all_yes_count) == (1, 1)
