"""Approximate nearest-neighbour search over the sentence embeddings.

A server process loads a project's vectors on its first semantic search and caches them, at 440 bytes per
group. Binary quantization (one sign bit per dimension, compared by Hamming distance) selects candidates,
which are then re-ranked by the cosine similarity of their int8 vectors.
"""

import threading
from collections.abc import Collection
from datetime import datetime
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from annotator.models.projects import Project
from annotator.models.tweets import Group
from annotator.services.common.exceptions import ServiceError
from annotator.services.indexes import embedding, vector_store
from classifier.encoder import Vectors, dequantize_vectors

CANDIDATE_COUNT = 10_000
# Vectors of deleted groups stay in the index and are skipped. Above this many, the index is reloaded.
MAX_TOMBSTONES = 200


class _VectorIndex:
    """An append-only index in storage order. The first `size` of `capacity` entries are in use."""

    def __init__(self, sample: vector_store.QuantizedVectors, capacity: int) -> None:
        # The embeddings of one event share a large mean, so signs are taken relative to the centroid, not
        # zero.
        self.centroid = dequantize_vectors(sample).mean(axis=0)
        self.size = self.last_block_id = 0
        self.ids = np.empty(capacity, np.int64)
        self.codes = np.empty((capacity, len(self.centroid)), np.int8)
        self.sign_bits = np.empty((-(-len(self.centroid) // 64), capacity), np.uint64)

    def _compute_sign_bits(self, unit_vectors: Vectors) -> NDArray[np.uint64]:
        """Return the packed bits of `unit_vectors > centroid`, of shape (64-bit words, vectors)."""
        positive_mask = np.zeros((len(unit_vectors), 64 * len(self.sign_bits)), bool)
        positive_mask[:, : unit_vectors.shape[1]] = unit_vectors > self.centroid
        return np.packbits(positive_mask, axis=1).view(np.uint64).T

    def add_vectors(self, ids: vector_store.IdArray, codes: vector_store.QuantizedVectors) -> None:
        rows = slice(self.size, self.size + len(ids))
        self.ids[rows], self.codes[rows] = ids, codes
        self.sign_bits[:, rows] = self._compute_sign_bits(dequantize_vectors(codes))
        self.size = rows.stop

    def find_nearest(
        self, vector: Vectors, limit: int, allowed_ids: Collection[int] | None
    ) -> vector_store.IdArray:
        """Return up to `limit` ids nearest to `vector`, of shape (dimensions,), nearest first."""
        ids = self.ids[: self.size]
        if allowed_ids is None:
            indices = np.arange(len(ids))
        else:
            allowed_mask = np.isin(ids, list(allowed_ids))
            indices = np.flatnonzero(allowed_mask)
        candidate_count = CANDIDATE_COUNT + limit
        if len(indices) > candidate_count:
            hamming_distances = np.zeros(len(ids), np.int16)
            query_bits = self._compute_sign_bits(vector[None])
            for stored_words, query_word in zip(self.sign_bits, query_bits, strict=True):
                differing_bits = stored_words[: len(ids)] ^ query_word
                hamming_distances += np.bitwise_count(differing_bits)
            partition = np.argpartition(hamming_distances[indices], candidate_count)
            indices = indices[partition[:candidate_count]]
        candidate_vectors = dequantize_vectors(self.codes[indices])
        similarities = candidate_vectors @ vector
        ranking = np.argsort(-similarities, kind="stable")
        nearest_indices = indices[ranking[:limit]]
        return ids[nearest_indices]


class _IndexCache:
    """A thread-safe cache of one project's index, which is updated on each access."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._index: _VectorIndex | None = None

    def get_index(self, project: Project) -> _VectorIndex | None:
        with self._lock:
            if not (self._index and _update_index(self._index, project)):
                # Release the old index first, so that two are never in memory at once.
                self._index = None
                self._index = _load_index(project)
            return self._index


@lru_cache(maxsize=4)
def _get_index_cache(project_id: int, created_at: datetime, encoder: str) -> _IndexCache:
    # `created_at` is part of the cache key because ids can be reused after a restore.
    return _IndexCache()


def _load_index(project: Project) -> _VectorIndex | None:
    block_ids = list(project.vector_blocks.order_by("id").values_list("id", flat=True))
    sample_block_ids = block_ids[:: len(block_ids) // 16 + 1]
    if not (sample := [codes for _, codes in vector_store.iter_blocks(sample_block_ids)]):
        return None
    # Unused capacity costs no physical memory, because its pages are never written.
    capacity = 2 * max(project.group_count, len(block_ids) * vector_store.BLOCK_SIZE)
    index = _VectorIndex(np.concatenate(sample), capacity)
    for ids, codes in vector_store.iter_blocks(block_ids):
        index.add_vectors(ids, codes)
    index.last_block_id = block_ids[-1]
    return index


def _update_index(index: _VectorIndex, project: Project) -> bool:
    """Append newly stored vectors to `index`, and return False if it must be reloaded instead.

    New vectors are only ever in the last indexed block or in later blocks.
    """
    block_ids = project.vector_blocks.order_by("id").values_list("id", flat=True)
    if not (last_block_id := block_ids.filter(id__lte=index.last_block_id).last()):
        return False
    new_block_ids = list(block_ids.filter(id__gt=last_block_id))
    if index.size + (len(new_block_ids) + 1) * vector_store.BLOCK_SIZE > len(index.ids):
        return False
    for ids, codes in vector_store.iter_blocks([last_block_id]):
        tail_start = max(0, index.size - vector_store.BLOCK_SIZE - MAX_TOMBSTONES)
        new_mask = ~np.isin(ids, index.ids[tail_start : index.size])
        index.add_vectors(ids[new_mask], codes[new_mask])
    for ids, codes in vector_store.iter_blocks(new_block_ids):
        index.add_vectors(ids, codes)
    index.last_block_id = max([last_block_id, *new_block_ids])
    embedded_count = Project.objects.filter(id=project.id).values_list("embedded_count", flat=True).first()
    return index.size - (embedded_count or 0) <= MAX_TOMBSTONES


def find_nearest_groups(
    project: Project, vector: Vectors, limit: int, allowed_ids: Collection[int] | None = None
) -> list[int]:
    """Return the ids of the `limit` groups nearest to the unit `vector`, nearest first.

    Unless `allowed_ids` is None, only those groups are searched.
    """
    if not (index := _get_index_cache(project.id, project.created_at, project.encoder).get_index(project)):
        return []
    ids = index.find_nearest(vector, limit + MAX_TOMBSTONES, allowed_ids).tolist()
    existing_ids = set(Group.objects.filter(id__among=ids).values_list("id", flat=True))
    return [id for id in ids if id in existing_ids][:limit]


def encode_query(project: Project, text: str) -> Vectors:
    """Return the embedding of `text`. Raise `ServiceError` if the encoder is unavailable."""
    if not (encoder := embedding.get_encoder(project)):
        raise ServiceError("Searching by meaning needs the sentence encoder, which is not available.", "mode")
    return encoder.encode([text])[0]
