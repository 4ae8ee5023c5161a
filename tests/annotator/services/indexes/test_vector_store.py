import numpy as np

from annotator.services.db.transactions import project_transaction
from annotator.services.indexes import embedding, vector_store
from annotator.services.jobs import runner, workers
from annotator.services.operations import scheduler
from classifier.encoder import load_encoder
from tests.builders import add_tweets, label_groups


def test_labelled_tweets_are_embedded_first(project, monkeypatch):
    monkeypatch.setattr(embedding, "CHUNK_SIZE", 1)
    groups = add_tweets(project, ["First", "Second", "Third"])
    label_groups(project, groups[2:], "water")
    embedding.schedule_embedding_jobs(project)
    runner.run_step(project.jobs.get().id)
    assert vector_store.load_vectors([group.id for group in groups])[0].tolist() == [False, False, True]


def test_sharded_embedding_stores_the_correct_vector_for_each_tweet(project, monkeypatch):
    monkeypatch.setattr(vector_store, "BLOCK_SIZE", 4)
    for name in "ab":
        workers.record_heartbeat(name)
    texts = [f"{number} houses are flooded" for number in range(15)]
    ids = [group.id for group in add_tweets(project, texts)]
    scheduler.run_until_idle(project)
    assert project.jobs.filter(kind=embedding.embed_groups.name).count() == 2
    assert project.vector_blocks.count() == 4

    with project_transaction(project):
        vector_store.remove_vectors(project, ids[:5])
    embedded_mask, vectors = vector_store.load_vectors([*ids[::-1], ids[7]])
    assert (embedded_mask.tolist(), project.embedded_count) == ([True] * 10 + [False] * 5 + [True], 10)
    np.testing.assert_allclose(vectors, load_encoder().encode([*texts[:4:-1], texts[7]]), atol=1e-6)
