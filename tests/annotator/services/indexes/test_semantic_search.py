import numpy as np

from annotator.services.db.transactions import project_transaction
from annotator.services.indexes import semantic_search, vector_store
from annotator.services.tweets import deletion
from classifier.encoder import dequantize_vectors, quantize_vectors
from tests.builders import add_tweets


def test_nearest_neighbours_are_exact_as_vectors_are_added_and_deleted(project):
    rng = np.random.default_rng(0)
    ids = np.array([group.id for group in add_tweets(project, [f"tweet {n}" for n in range(600)])])
    codes = quantize_vectors(rng.normal(size=(600, 384)).astype(np.float32))
    query_vector = dequantize_vectors(codes[[0, 299, 300, 400, 599]]).sum(axis=0)
    expected_ids = ids[np.argsort(-(dequantize_vectors(codes) @ query_vector))].tolist()
    assert semantic_search.find_nearest_groups(project, query_vector, 5) == []
    for rows_slice in (slice(300), slice(300, 600)):
        with project_transaction(project):
            vector_store.add_vectors(project, ids[rows_slice], codes[rows_slice])
        assert (
            semantic_search.find_nearest_groups(project, query_vector, 2)
            == [id for id in expected_ids if id <= ids[rows_slice][-1]][:2]
        )
    deletion.delete_tweets(project, project.tweets.filter(group=expected_ids[0]).values_list("id", flat=True))
    assert semantic_search.find_nearest_groups(project, query_vector, 4) == expected_ids[1:5]
    assert (
        semantic_search.find_nearest_groups(project, query_vector, 4, allowed_ids=expected_ids[-2:])
        == expected_ids[-2:]
    )


def test_sign_bits_select_the_nearest_candidates_despite_tombstones(project, monkeypatch):
    monkeypatch.setattr(semantic_search, "CANDIDATE_COUNT", 20)
    monkeypatch.setattr(semantic_search, "MAX_TOMBSTONES", 3)
    rng = np.random.default_rng(1)
    ids = np.array([group.id for group in add_tweets(project, [f"tweet {n}" for n in range(300)])])
    query_vector, vectors = rng.normal(size=384).astype(np.float32), rng.normal(size=(300, 384))
    vectors[::30] += query_vector * np.geomspace(4, 0.5, 10)[:, None]
    with project_transaction(project):
        vector_store.add_vectors(project, ids, quantize_vectors(vectors.astype(np.float32)))
    nearest_ids, query_vector = ids[::30].tolist(), query_vector / np.linalg.norm(query_vector)
    assert semantic_search.find_nearest_groups(project, query_vector, 10) == nearest_ids

    deletion.delete_tweets(
        project, project.tweets.filter(group__in=nearest_ids[:6]).values_list("id", flat=True)
    )

    assert semantic_search.find_nearest_groups(project, query_vector, 4) == nearest_ids[6:]
