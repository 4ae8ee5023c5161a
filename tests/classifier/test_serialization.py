from dataclasses import dataclass

import numpy as np
import pytest

from classifier.serialization import deserialize, serialize, stored_as


@stored_as("Point")
@dataclass
class OriginalPoint:
    x: np.ndarray
    label: str


@stored_as("Point", coordinates="x")
@dataclass
class RenamedPoint:
    label: str
    coordinates: np.ndarray


def test_stored_data_survives_renaming_its_class_and_fields():
    point = deserialize(serialize(OriginalPoint(np.array([1, 2]), "origin")), RenamedPoint, ())
    assert (point.coordinates.tolist(), point.label) == ([1, 2], "origin")
    assert deserialize(serialize(point), OriginalPoint, ()).x.tolist() == [1, 2]


def test_a_stored_name_for_a_missing_field_is_rejected():
    with pytest.raises(TypeError, match="has no field 'y'"):
        stored_as("Point", y="x")(OriginalPoint)
