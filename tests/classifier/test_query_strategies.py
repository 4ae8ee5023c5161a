import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from classifier import query_strategies

NO_VECTORS = np.empty((0, 3), np.float32)


def make_clusters(*sizes):
    """Return tight clusters of vectors, each along its own axis, and each row's cluster index."""
    cluster_indices = np.repeat(np.arange(len(sizes)), sizes)
    noise = np.random.default_rng(0).normal(0, 0.02, (len(cluster_indices), 3))
    return (np.eye(3)[cluster_indices] + noise).astype(np.float32), cluster_indices


def test_multi_label_margins_are_distances_from_each_threshold():
    margins = query_strategies.compute_decision_margins(
        np.array([[0.2, 0.2], [0.6, 0.0]]), np.array([0.2, 0.8]), multi_label=True
    )
    assert margins.round(2).tolist() == [[0, 1.5], [1, 2]]


def test_margin_sampling_is_round_robin_over_predicted_classes():
    scores = np.array([[0.9, 0.1], [0.55, 0.45], [0.6, 0.4], [0.05, 0.95], [0.3, 0.7]])
    margins = query_strategies.compute_decision_margins(scores, np.array([0.3, 0.3]), multi_label=False)
    assert query_strategies.select_smallest_margin(margins, 9).tolist() == [1, 4, 2, 3, 0]


def test_the_cold_start_visits_every_cluster_and_a_labelled_one_last():
    vectors, cluster_indices = make_clusters(30, 10, 5)
    assert cluster_indices[query_strategies.select_diverse(vectors, NO_VECTORS, 3)].tolist() == [0, 1, 2]
    assert cluster_indices[query_strategies.select_diverse(vectors, vectors[:1], 3)].tolist() == [1, 2, 0]


def test_uncertain_diverse_selection_covers_each_cluster_in_order_of_margin():
    vectors, cluster_indices = make_clusters(10, 10, 10)
    margins = np.array([0.0, 0.1, 1.0])[cluster_indices, None]
    assert cluster_indices[query_strategies.select_smallest_margin(margins, 3)].tolist() == [0, 0, 0]
    rows = query_strategies.select_uncertain_diverse(margins, vectors, NO_VECTORS, 3)
    assert cluster_indices[rows].tolist() == [0, 1, 2]


def test_self_labels_start_with_the_rarest_class_and_its_lowest_score():
    class_indices, scores = np.array([0, 0, 0, 1, 1]), np.array([0.7, 0.6, 0.9, 0.99, 0.8])
    rows = query_strategies.select_least_confident_by_class(class_indices, scores, np.array([50, 3]), 9)
    assert rows.tolist() == [4, 1, 3, 0, 2]


def test_label_errors_are_known_labels_that_score_like_the_opposite_label():
    labels = np.array([[1, 1, 1, 1, 0, 0, 0, 0, -1], [-1] * 9]).T
    scores = np.array([[0.9, 0.8, 0.6, 0.1, 0.95, 0.1, 0.2, 0.4, 1.0], [1.0] * 9]).T
    rows, class_indices = query_strategies.find_label_errors(labels, scores)
    assert (rows.tolist(), class_indices.tolist()) == ([4, 3], [0, 0])


@given(st.lists(st.lists(st.integers(0, 9))), st.integers(0, 12))
def test_interleaving_yields_each_row_once_and_a_smaller_count_yields_a_prefix(rankings, count):
    all_rows = query_strategies.interleave_rankings(rankings, 99).tolist()
    assert sorted(all_rows) == sorted({row for ranking in rankings for row in ranking})
    assert query_strategies.interleave_rankings(rankings, count).tolist() == all_rows[:count]


@given(st.integers(1, 25), st.integers(1, 4), st.integers(0, 30), st.booleans(), st.integers(0, 99))
def test_every_ranking_fills_its_count_with_distinct_rows_even_among_duplicates(
    size, class_count, count, multi_label, seed
):
    rng = np.random.default_rng(seed)
    vectors = rng.integers(0, 2, (size, 3)).astype(np.float32)
    scores = rng.integers(0, 3, (size, class_count)) / 2
    margins = query_strategies.compute_decision_margins(
        scores, rng.choice([0, 0.5, 1, np.inf], class_count), multi_label
    )
    for rows in (
        query_strategies.select_smallest_margin(margins, count),
        query_strategies.select_diverse(vectors, vectors[: seed % 3], count),
        query_strategies.select_uncertain_diverse(margins, vectors, vectors[: seed % 3], count),
    ):
        assert len(set(rows.tolist()) & set(range(size))) == len(rows) == min(size, count)
