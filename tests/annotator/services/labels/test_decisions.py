import pytest
from django.db import transaction
from hypothesis import given, settings
from hypothesis import strategies as st

from annotator.formats.rows import Row
from annotator.models.projects import ActionKind
from annotator.models.tweets import Split
from annotator.services.common.exceptions import ServiceError
from annotator.services.labels import decisions
from annotator.services.labels.decisions import DecisionInput
from annotator.services.projects import audit_log, class_set, lifecycle
from annotator.services.projects.class_set import ClassSet
from annotator.services.training import datasets
from classifier.problem import NO, UNKNOWN, YES
from tests.builders import add_tweets, label_groups


def load_label_rows(project, *splits):
    label_matrix = datasets.load_label_matrix(project, ClassSet(project).ids, *splits or [Split.TRAIN])
    return label_matrix.labels.tolist()


def record_inputs(project, *decision_inputs):
    action = audit_log.log_action(project, None, ActionKind.LABEL, "labelled")
    decisions.record_decisions(project, action, decision_inputs)
    return action


def test_a_class_added_later_is_unknown_for_older_decisions(project):
    label_groups(project, add_tweets(project, ["Need water"]), "water")
    class_set.create_class(project, "food")
    assert load_label_rows(project) == [[YES, NO, NO, UNKNOWN]]


def test_no_class_is_not_the_same_as_unlabelled(project):
    irrelevant_group, other = add_tweets(project, ["Nice day", "Need water"])
    label_groups(project, [irrelevant_group])
    assert load_label_rows(project) == [[NO, NO, NO]]
    assert (datasets.sample_pool_ids(project).tolist(), project.labelled_count) == ([other.id], 1)


def test_duplicates_keep_their_own_labels_and_splits_until_a_decision_covers_them(project):
    water, shelter, medical = ClassSet(project).ids
    group, _ = add_tweets(
        project, [Row(1, "Need help", split="train"), Row(2, "RT @a: need  HELP", split="test")]
    )
    first, second = group.tweets.order_by("id")
    record_inputs(
        project,
        DecisionInput(group.id, [water], [shelter], first.id),
        DecisionInput(group.id, [shelter], [water], second.id),
    )
    record_inputs(project, DecisionInput(group.id, [medical]))
    assert load_label_rows(project, Split.TRAIN) == [[YES, NO, YES]]
    assert load_label_rows(project, Split.TEST) == [[NO, YES, YES]]


def test_a_randomly_sampled_tweet_is_in_the_validation_split(project):
    label_groups(project, add_tweets(project, ["Need water"]), "water", random=True)
    assert (load_label_rows(project), load_label_rows(project, Split.VALIDATION)) == ([], [[YES, NO, NO]])


def test_a_single_label_tweet_keeps_only_its_latest_class(db):
    project = lifecycle.create_project("One", multi_label=False)
    a, b = (class_set.create_class(project, name).id for name in "ab")
    (group,) = add_tweets(project, ["A tweet"])
    record_inputs(project, DecisionInput(group.id, [a]))
    record_inputs(project, DecisionInput(group.id, [b]))
    assert load_label_rows(project) == [[NO, YES]]
    with pytest.raises(ServiceError, match="at most one class"):
        record_inputs(project, DecisionInput(group.id, [a, b]))


def test_a_tweet_or_class_of_another_project_is_rejected(project):
    other = lifecycle.create_project("Other")
    (other_group,), (own_group,) = add_tweets(other, ["Theirs"]), add_tweets(project, ["Ours"])
    for decision_input in (
        DecisionInput(other_group.id),
        DecisionInput(own_group.id, [class_set.create_class(other, "food").id]),
    ):
        with pytest.raises(ServiceError):
            record_inputs(project, decision_input)
    assert load_label_rows(project) == []


@settings(max_examples=30)
@given(st.lists(st.tuples(st.tuples(*[st.sampled_from([YES, NO, UNKNOWN])] * 3), st.booleans()), max_size=5))
def test_a_label_is_the_latest_active_decision_on_each_class(project, decision_cases):
    with transaction.atomic():
        ids, (group,) = ClassSet(project).ids, add_tweets(project, ["A tweet"])
        expected, actions_to_undo = [], []
        for row, undone in decision_cases:
            yes, no = (
                [id for id, label in zip(ids, row, strict=True) if label == value] for value in (YES, NO)
            )
            action = record_inputs(project, DecisionInput(group.id, yes, no))
            if undone:
                actions_to_undo.append(action)
            else:
                previous_row = expected[0] if expected else row
                expected = [
                    [old if new == UNKNOWN else new for old, new in zip(previous_row, row, strict=True)]
                ]
        for action in actions_to_undo:
            decisions.undo_decisions(project, action, None)
        assert (load_label_rows(project), project.labelled_count) == (expected, len(expected))
        transaction.set_rollback(True)
