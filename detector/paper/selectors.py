"""The paper's four selectors. Each ranks the unlabelled tweets that may form a new class."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.svm import LinearSVC

from classifier.arrays import BoolArray
from classifier.problem import normalize_rows
from detector.paper.support import compute_joint_support
from detector.parameters import CLUSTERS_PER_CLASS, MAX_LABELLED_FRACTION, MIN_UNLABELLED_COUNT
from detector.terms import TermMatrix
from detector.types import TOP_TWEET_COUNT, FloatArray, IndexArray


@dataclass(frozen=True)
class SelectorInput:
    """Tweets that each have a term. `class_masks` is tweets × classes, and no class is empty."""

    terms: TermMatrix
    class_masks: BoolArray
    unlabelled_mask: BoolArray

    @cached_property
    def joint(self) -> FloatArray:
        return compute_joint_support(self.terms.matrix, self.class_masks)

    @cached_property
    def marginal(self) -> FloatArray:
        """Pr(d)."""
        return self.joint.sum(axis=1)

    def select_rows(self, rows: IndexArray, unlabelled_mask: BoolArray) -> SelectorInput:
        """Return the input for `rows`, without the labels of `unlabelled_mask` or classes left empty."""
        class_masks = self.class_masks[rows] & ~unlabelled_mask[:, None]
        return SelectorInput(
            self.terms.select_rows(rows), class_masks[:, class_masks.any(axis=0)], unlabelled_mask
        )

    def rank_unlabelled(self, scores: FloatArray) -> IndexArray:
        """Return the unlabelled rows in descending order of `scores`."""
        rows = np.flatnonzero(self.unlabelled_mask)
        return rows[np.argsort(-scores[rows], kind="stable")]


def rank_by_sortprd(selector_input: SelectorInput) -> IndexArray:
    """Return the unlabelled rows by SortPrD: ascending Pr(d)."""
    return selector_input.rank_unlabelled(-selector_input.marginal)


def rank_by_prdnewclass(selector_input: SelectorInput) -> IndexArray:
    """Return the unlabelled rows by PrDNewClass: descending Pr(c_{n+1}, d).

    The added class n+1 is seeded with the tweets of lowest Pr(d).
    """
    added_class_mask = np.zeros(len(selector_input.class_masks), bool)
    added_class_mask[rank_by_sortprd(selector_input)[:TOP_TWEET_COUNT]] = True
    class_masks = np.column_stack([selector_input.class_masks, added_class_mask])
    joint = compute_joint_support(selector_input.terms.matrix, class_masks)
    return selector_input.rank_unlabelled(joint[:, -1])


def rank_by_gensupp(selector_input: SelectorInput) -> IndexArray:
    """Return the unlabelled rows by GenSupp: mostly unlabelled support clusters, by ascending mean Pr(d)."""
    return np.concatenate(find_gensupp_clusters(selector_input))


def find_gensupp_clusters(selector_input: SelectorInput) -> list[IndexArray]:
    """Return the unlabelled rows of each support cluster, in GenSupp's order."""
    assignments = cluster_by_support(selector_input.joint)
    cluster_sizes = np.bincount(assignments)
    unlabelled_counts = np.bincount(assignments, selector_input.unlabelled_mask)
    eligible_mask = (unlabelled_counts >= MIN_UNLABELLED_COUNT) & (
        cluster_sizes - unlabelled_counts <= MAX_LABELLED_FRACTION * cluster_sizes
    )
    mean_support = np.bincount(assignments, selector_input.marginal) / cluster_sizes
    rows = rank_by_sortprd(selector_input)
    # Ineligible clusters are ranked last instead of dropped, so that there is always a candidate.
    return [rows[assignments[rows] == index] for index in np.lexsort((mean_support, ~eligible_mask))]


def rank_by_notasvm(selector_input: SelectorInput) -> IndexArray:
    """Return the unlabelled rows by NotaSVM ("none of the above"): ascending maximum one-vs-rest margin.

    The paper names this method without defining it.
    """
    features, labelled_mask = selector_input.terms.compute_tfidf(), ~selector_input.unlabelled_mask
    max_margins = np.full(len(labelled_mask), -np.inf)
    for member_mask in selector_input.class_masks.T:
        if not member_mask[labelled_mask].all():
            svm = LinearSVC(random_state=0).fit(features[labelled_mask], member_mask[labelled_mask])
            max_margins = np.maximum(max_margins, svm.decision_function(features))
    return selector_input.rank_unlabelled(-max_margins)


SELECTORS: dict[str, Callable[[SelectorInput], IndexArray]] = {
    "gensupp": rank_by_gensupp,
    "sortprd": rank_by_sortprd,
    "prdnewclass": rank_by_prdnewclass,
    "notasvm": rank_by_notasvm,
}


def compute_support_embeddings(joint: FloatArray) -> FloatArray:
    """Return √Pr(c|d), whose Euclidean (Hellinger) distance approximates symmetric KL for Ward's method."""
    return normalize_rows(np.sqrt(joint * len(joint)))


def cluster_by_support(joint: FloatArray) -> IndexArray:
    """Return a zero-based cluster index for each tweet, by Ward clustering of the support embeddings."""
    dendrogram = linkage(compute_support_embeddings(joint), "ward")
    return fcluster(dendrogram, CLUSTERS_PER_CLASS * joint.shape[1], "maxclust") - 1
