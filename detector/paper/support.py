"""The support model Pr(c,d).

Godbole, Ramakrishnan and Sarawagi use BayesANIL without giving its equations, and allow any model that
yields a joint Pr(c,d) and folds in unlabelled text. This one is a reconstruction with the property that
their triggers rely on: classes that use the same term share its probability mass.
"""

import numpy as np
from scipy import sparse

from classifier.arrays import BoolArray
from detector.parameters import FOLD_IN_RATE, SUPPORT_ITERATIONS
from detector.types import FloatArray


def compute_joint_support(terms: sparse.csr_array, class_masks: BoolArray) -> FloatArray:
    """Return Pr(c,d) of shape (tweets, classes), from the binary tweets × terms matrix and `class_masks`.

    A tweet with no class is folded in: its memberships are λ times its support in the previous iteration.
    """
    class_counts = class_masks.sum(axis=1, keepdims=True)
    label_memberships = class_masks / np.maximum(class_counts, 1)
    support: FloatArray = np.zeros(class_masks.shape)
    for _ in range(SUPPORT_ITERATIONS):
        memberships = np.where(class_counts > 0, label_memberships, FOLD_IN_RATE * support)
        support = compute_tweet_support(terms, estimate_term_support(terms, memberships))
    return support / support.sum()


def estimate_term_support(terms: sparse.csr_array, memberships: FloatArray) -> FloatArray:
    """Return each class's share of each term's occurrences, from `memberships` of shape (tweets, classes).

    Each term gets one pseudo-occurrence with the mean membership. Among terms that no class uses, a frequent
    one therefore has less support than a rare one.
    """
    return (terms.T @ memberships + memberships.mean(axis=0)) / (terms.sum(axis=0) + 1)[:, None]


def compute_tweet_support(terms: sparse.csr_array, term_support: FloatArray) -> FloatArray:
    """Return the mean of `term_support` over each tweet's terms, of shape (tweets, classes)."""
    return terms @ term_support / np.maximum(np.diff(terms.indptr), 1)[:, None]
