"""Decode stored predictions in terms of the current class set."""

import struct
from collections.abc import Collection, Iterable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import orjson
from numpy.typing import NDArray

from annotator.services.db import label_queries
from annotator.services.projects.class_set import ClassSet


class ClassScores(NamedTuple):
    # Ids of the predicted classes, and the score of every class that the model knows.
    class_ids: list[int]
    scores: dict[int, float]
    lexical: bool


def round_scores(scores: NDArray[np.floating]) -> list[Any]:
    """Return `scores`, of any shape, as nested lists rounded to the stored precision."""
    return scores.astype(np.float64).round(4).tolist()


@cache
def _build_float16_table() -> list[float]:
    """Return the rounded value of every float16, indexed by its bit pattern."""
    with np.errstate(invalid="ignore"):
        return round_scores(np.arange(2**16, dtype=np.uint16).view(np.float16))


class ScoreDecoder:
    """Decodes one model's scores. A merged class gets its constituents' maximum; an archived one, none."""

    def __init__(self, class_ids: Sequence[int], classes: ClassSet) -> None:
        self._resolved_ids = [classes.resolve_merged_id(id) for id in class_ids]
        self._classes = classes
        self._all_active = all(id in classes.active for id in class_ids)
        self._unpack_row = struct.Struct(f"<{len(class_ids)}H").unpack
        self._decode_float16 = _build_float16_table().__getitem__

    def decode_row(self, predicted_ids: list[int], row: Iterable[float], lexical: bool) -> ClassScores:
        if self._all_active:
            return ClassScores(predicted_ids, dict(zip(self._resolved_ids, row, strict=True)), lexical)
        sorted_scores = sorted(zip(self._resolved_ids, row, strict=True))
        max_scores = {id: score for id, score in sorted_scores if id in self._classes.active}
        predicted_classes = self._classes.resolve_active_classes(predicted_ids)
        return ClassScores([tweet_class.id for tweet_class in predicted_classes], max_scores, lexical)

    def decode_packed_row(self, predicted_json: str, packed_scores: bytes, lexical: bool) -> ClassScores:
        scores = map(self._decode_float16, self._unpack_row(packed_scores))
        return self.decode_row(orjson.loads(predicted_json), scores, bool(lexical))


def load_scores(group_ids: Collection[int], classes: ClassSet) -> dict[int, ClassScores]:
    """Return the stored predictions by group id, omitting the groups that have none."""
    rows = label_queries.select_predictions(group_ids)
    decoders = {
        id: ScoreDecoder(class_ids, classes).decode_packed_row
        for id, class_ids in label_queries.select_model_class_ids({row[1] for row in rows}).items()
    }
    return {
        id: decoders[model_id](predicted_json, packed_scores, lexical)
        for id, model_id, predicted_json, packed_scores, lexical in rows
    }
