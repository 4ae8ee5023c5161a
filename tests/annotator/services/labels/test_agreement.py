from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from annotator.services.classes import editing
from annotator.services.labels import agreement, decisions
from tests.builders import add_tweets, label_groups


def test_alpha_matches_a_worked_example():
    # n0 = 14, n1 = 6 and o01 = 4, so alpha = 1 - 19 * 4 / (14 * 6).
    units = [(0, 0)] * 5 + [(1, 1)] + [(0, 1)] * 4
    assert agreement.compute_krippendorff_alpha(units) == pytest.approx(0.0952, abs=1e-4)


@given(st.lists(st.lists(st.booleans(), max_size=4), max_size=12))
def test_alpha_is_one_minus_observed_over_expected_disagreement(units):
    pairable = [unit for unit in units if len(unit) > 1]
    values = [value for unit in pairable for value in unit]
    if len(set(values)) < 2:
        assert agreement.compute_krippendorff_alpha(units) is None
        return
    observed = sum((a != b) / (len(unit) - 1) for unit in pairable for a, b in permutations(unit, 2))
    expected = sum(a != b for a, b in permutations(values, 2)) / (len(values) - 1)
    assert agreement.compute_krippendorff_alpha(units) == pytest.approx(1 - observed / expected)


def get_agreement_by_class(project):
    return {
        row.tweet_class.name: (row.tweet_count, row.any_yes_count, row.all_yes_count, row.alpha)
        for row in agreement.compute_class_agreement(project)
    }


def test_agreement_uses_the_first_opinion_and_ignores_later_and_undone_decisions(project):
    a, b, c, single_opinion_group = add_tweets(project, ["a", "b", "c", "alone"])
    label_groups(project, [a, b, single_opinion_group], "water")
    label_groups(project, [c])
    label_groups(project, [a], "water", opinion=True)
    label_groups(project, [b], "shelter", opinion=True)
    label_groups(project, [c], opinion=True)
    decisions.undo_decisions(project, label_groups(project, [c], "medical", opinion=True), None)
    label_groups(project, [b], "shelter")

    assert get_agreement_by_class(project) == {
        "water": (3, 2, 1, pytest.approx(4 / 9)),
        "shelter": (3, 1, 0, 0),
        "medical": (3, 0, 0, None),
    }
    editing.merge_classes(project, None, *project.classes.all()[:2])
    assert get_agreement_by_class(project)["shelter"] == (3, 2, 2, 1)
