import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

from classifier.targets import Targets


@pytest.mark.parametrize(
    ("y", "expected_classes"),
    [
        ([5, -1, 2], [2, 5]),
        ([5.0, np.nan, 2.0], [2, 5]),
        (pd.Series([5, None, 2], dtype="Int64", index=[2, 9, 0]), [2, 5]),
        ([True, None, False], [False, True]),
        (np.array(["water", -1, "food"], dtype=object), ["food", "water"]),
        (np.array(["water", -1, "food"]), ["food", "water"]),
        (["water", "", "food"], ["food", "water"]),
        (pd.Series(["water", None, "food"], dtype="category"), ["food", "water"]),
        (pd.DataFrame({"label": ["water", None, "food"]}), ["food", "water"]),
    ],
)
def test_every_spelling_of_unlabelled_gives_the_same_labels(y, expected_classes):
    targets = Targets.from_array(y, 3)
    assert (targets.classes, targets.multi_label) == (expected_classes, False)
    assert targets.labels.tolist() == [[0, 1], [-1, -1], [1, 0]]


@given(st.lists(st.integers(-1, 4), max_size=12))
def test_the_labels_decode_to_y(y):
    targets = Targets.from_array(y, len(y))
    assert [targets.classes[row.argmax()] if (row == 1).any() else -1 for row in targets.labels] == y
    assert targets.labelled_mask.tolist() == [label != -1 for label in y]


def test_a_matrix_keeps_its_column_order_and_unknown_entries():
    targets = Targets.from_array(pd.DataFrame({"water": [1, -1, np.nan], "food": [False, True, None]}), 3)
    assert (targets.classes, targets.multi_label) == (["water", "food"], True)
    assert targets.labels.tolist() == [[1, 0], [-1, 1], [-1, -1]]
    assert targets.labelled_mask.tolist() == [True, True, False]
    assert Targets.from_array(csr_array([[1, 0], [1, 1]]), 2).labels.tolist() == [[1, 0], [1, 1]]


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (None, "1-D or 2-D"),
        ([0, 1, 0], "y has 3 rows, but there are 2 texts"),
        ([0.5, 1], "must be a string or an integer"),
        (["water", 1], "all strings or all integers"),
        ([["water"], ["water", "food"]], "MultiLabelBinarizer"),
        ([[2, 0], [0, 1]], "only 1, 0 and -1, but contains 2"),
    ],
)
def test_an_invalid_y_is_rejected_with_the_cause(y, message):
    with pytest.raises(ValueError, match=message):
        Targets.from_array(y, 2)
