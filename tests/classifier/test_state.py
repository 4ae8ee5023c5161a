import io
import json

import numpy as np

from classifier.serialization import deserialize, serialize
from classifier.state import SoftTargets

STORED_HEADER = {
    "format": 1,
    "root": {"kind": "Lesson", "fields": {"ids": {"array": "0"}, "verdicts": {"array": "1"}}},
}
IDS = np.array([4, 9])
PROBABILITIES = np.float16([[[0.25, 0.75]], [[1, 0]]])


def test_soft_targets_are_written_with_their_stored_names():
    with np.load(io.BytesIO(serialize(SoftTargets(IDS, PROBABILITIES)))) as arrays:
        assert json.loads(arrays["header"].tobytes()) == STORED_HEADER


def test_soft_targets_are_read_from_their_stored_names():
    buffer, header = io.BytesIO(), np.frombuffer(json.dumps(STORED_HEADER).encode(), np.uint8)
    np.savez(buffer, header=header, **{"0": IDS, "1": PROBABILITIES})
    soft_targets = deserialize(buffer.getvalue(), SoftTargets, ())
    assert soft_targets.ids.tolist() == IDS.tolist()
    assert soft_targets.probabilities.tolist() == PROBABILITIES.tolist()
