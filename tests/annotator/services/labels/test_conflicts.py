from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from annotator.services.labels.conflicts import LabelValues, has_conflict, is_class_decided

WATER, SHELTER, MEDICAL = CLASS_IDS = (1, 2, 3)


@pytest.mark.parametrize(
    ("decision", "label", "expected_multi_label", "expected_single_label"),
    [
        (LabelValues([WATER]), LabelValues(), False, False),
        (LabelValues([WATER]), LabelValues([WATER], [SHELTER]), False, False),
        (LabelValues([WATER]), LabelValues([], [SHELTER]), False, False),
        (LabelValues([WATER]), LabelValues([], [WATER]), True, True),
        (LabelValues([WATER]), LabelValues([SHELTER]), False, True),
        (LabelValues([WATER], [SHELTER]), LabelValues([SHELTER]), True, True),
        (LabelValues([], [WATER]), LabelValues([SHELTER]), False, False),
        (LabelValues([], CLASS_IDS), LabelValues([MEDICAL]), True, True),
        (LabelValues([], CLASS_IDS), LabelValues([], [WATER]), False, False),
    ],
)
def test_conflict_truth_table(decision, label, expected_multi_label, expected_single_label):
    for first, second in ((decision, label), (label, decision)):
        assert has_conflict(first, second, multi_label=True) is expected_multi_label
        assert has_conflict(first, second, multi_label=False) is expected_single_label


@st.composite
def draw_label_values(draw, multi_label):
    positive_ids = draw(st.sets(st.sampled_from(CLASS_IDS), max_size=None if multi_label else 1))
    return LabelValues(positive_ids, draw(st.sets(st.sampled_from(CLASS_IDS))) - positive_ids)


def get_satisfying_assignments(label, multi_label):
    """Return every set of true classes that is consistent with `label`."""
    max_class_count = len(CLASS_IDS) if multi_label else 1
    assignments = (
        frozenset(ids) for size in range(max_class_count + 1) for ids in combinations(CLASS_IDS, size)
    )
    return {ids for ids in assignments if ids >= label.yes and ids.isdisjoint(label.no)}


@given(st.booleans(), st.data())
def test_values_conflict_exactly_when_no_assignment_satisfies_both(multi_label, data):
    decision, label = (data.draw(draw_label_values(multi_label)) for _ in range(2))
    decision_assignments = get_satisfying_assignments(decision, multi_label)
    label_assignments = get_satisfying_assignments(label, multi_label)

    expected = decision_assignments.isdisjoint(label_assignments)
    assert has_conflict(decision, label, multi_label=multi_label) is expected


@given(st.booleans(), st.sampled_from(CLASS_IDS), st.data())
def test_a_class_is_decided_exactly_when_all_satisfying_assignments_agree_on_it(multi_label, class_id, data):
    label = data.draw(draw_label_values(multi_label))
    class_values = {class_id in ids for ids in get_satisfying_assignments(label, multi_label)}

    assert is_class_decided(class_id, label, multi_label=multi_label) is (len(class_values) == 1)
