"""Storage of int8-quantized sentence embeddings, in blocks of up to `BLOCK_SIZE` groups."""

from collections.abc import Collection, Iterator, Sequence
from itertools import batched

import numpy as np
from numpy.typing import NDArray

from annotator.models.projects import Project
from annotator.models.tweets import Group, VectorBlock
from annotator.services.db.transactions import increment_revision, require_project_transaction
from classifier.encoder import Vectors, dequantize_vectors

BLOCK_SIZE = 64
type IdArray = NDArray[np.int64]
type QuantizedVectors = NDArray[np.int8]


def unpack_block(
    group_ids: bytes | memoryview, codes: bytes | memoryview
) -> tuple[IdArray, QuantizedVectors]:
    """Decode a block's columns into ids of shape (groups,) and codes of shape (groups, dimensions)."""
    ids = np.frombuffer(group_ids, "<i8")
    return ids, np.frombuffer(codes, np.int8).reshape(len(ids), -1)


def _save_block(block: VectorBlock, ids: IdArray, codes: QuantizedVectors) -> None:
    block.group_ids, block.codes = ids.astype("<i8").tobytes(), codes.tobytes()
    block.save()


def add_vectors(project: Project, ids: IdArray, codes: QuantizedVectors) -> None:
    """Store `codes`, of shape (groups, dimensions), for the groups `ids`, which must have no vector yet."""
    require_project_transaction(project.id)
    increment_revision(project, embedded_count=len(ids))
    # Fill the last block first, because a live stream adds only a few vectors per call.
    block = project.vector_blocks.order_by("id").last()
    if block and len(block.group_ids) // 8 < BLOCK_SIZE:
        old_ids, old_codes = unpack_block(block.group_ids, block.codes)
        ids, codes = np.concatenate([old_ids, ids]), np.concatenate([old_codes, codes])
    else:
        block = None
    for start in range(0, len(ids), BLOCK_SIZE):
        block, rows = block or VectorBlock(project=project), slice(start, start + BLOCK_SIZE)
        _save_block(block, ids[rows], codes[rows])
        Group.objects.filter(id__among=ids[rows]).update(block=block)
        block = None


def remove_vectors(project: Project, group_ids: Collection[int]) -> None:
    """Remove the vectors of `group_ids` from their blocks. The groups must not be deleted yet."""
    require_project_transaction(project.id)
    embedded_groups = Group.objects.filter(id__among=group_ids, block__isnull=False)
    for block_id in set(embedded_groups.values_list("block_id", flat=True)):
        block = VectorBlock.objects.get(id=block_id)
        ids, codes = unpack_block(block.group_ids, block.codes)
        if (keep_mask := ~np.isin(ids, list(group_ids))).any():
            _save_block(block, ids[keep_mask], codes[keep_mask])
        else:
            block.delete()
    increment_revision(project, embedded_count=-embedded_groups.update(block=None))


def iter_blocks(block_ids: Collection[int]) -> Iterator[tuple[IdArray, QuantizedVectors]]:
    """Yield the ids and codes of each block, in order of block id."""
    for batch in batched(sorted(block_ids), 64, strict=False):
        blocks = VectorBlock.objects.filter(id__among=batch).order_by("id")
        for group_ids, codes in blocks.values_list("group_ids", "codes"):
            yield unpack_block(group_ids, codes)


def load_vectors(group_ids: Sequence[int] | IdArray) -> tuple[NDArray[np.bool_], Vectors]:
    """Return a mask of the `group_ids` that have a vector, and those vectors in order.

    The shapes are (len(group_ids),) and (mask.sum(), dimensions). `group_ids` may contain repeats.
    """
    unique_ids, inverse_indices = np.unique(np.asarray(group_ids, np.int64), return_inverse=True)
    embedded_groups = Group.objects.filter(id__among=unique_ids, block__isnull=False)
    embedded_mask, code_matrix = np.zeros(len(unique_ids), bool), np.zeros((len(unique_ids), 0), np.int8)
    for ids, codes in iter_blocks(set(embedded_groups.values_list("block_id", flat=True))):
        if not code_matrix.shape[1]:
            code_matrix = np.zeros((len(unique_ids), codes.shape[1]), np.int8)
        indices = np.searchsorted(unique_ids, ids).clip(max=len(unique_ids) - 1)
        match_mask = unique_ids[indices] == ids
        code_matrix[indices[match_mask]], embedded_mask[indices[match_mask]] = codes[match_mask], True
    result_mask = embedded_mask[inverse_indices]
    row_indices = inverse_indices[result_mask]
    return result_mask, dequantize_vectors(code_matrix[row_indices])
