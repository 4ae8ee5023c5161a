"""The label set seen through each abstraction, as in Figure 1 of Godbole, Ramakrishnan and Sarawagi."""

import numpy as np
from sklearn.metrics import f1_score

from classifier.arrays import BoolArray
from classifier.problem import UNKNOWN, YES
from detector.abstractions import TermExtractor
from detector.corpus import sample_rows
from detector.feature_space import FeatureSpace, compute_out_of_fold_scores
from detector.naming import find_discriminative_terms
from detector.parameters import MAX_VIEW_TWEETS, MIN_DOCUMENT_FREQUENCY, MIN_POSITIVES_PER_CLASS
from detector.terms import TermMatrix
from detector.types import Corpus, LabelSetView


def label_set_views(corpus: Corpus) -> tuple[LabelSetView, ...]:
    """Return a view for each abstraction, in descending order of macro-F1."""
    rng = np.random.default_rng(0)
    rows = sample_rows(np.arange(len(corpus.labelled)), MAX_VIEW_TWEETS, rng)
    texts = [corpus.labelled.texts[row] for row in rows]
    labels = corpus.labelled.labels[rows].reshape(len(rows), len(corpus.classes))
    positive_mask, observed_mask = labels == YES, labels != UNKNOWN
    term_extractor = TermExtractor(corpus.word_lists, corpus.places)
    views = []
    for key, title in term_extractor.titles.items():
        terms = TermMatrix.from_documents(term_extractor.extract_terms(key, texts))
        class_terms = tuple(
            find_discriminative_terms(terms, np.flatnonzero(member_mask), np.flatnonzero(~member_mask))
            for member_mask in positive_mask.T
        )
        coverage = np.count_nonzero(np.diff(terms.matrix.indptr)) / max(len(rows), 1)
        score = _compute_macro_f1(terms, positive_mask, observed_mask)
        views.append(LabelSetView(key, title, class_terms, score, coverage, len(rows)))
    return tuple(sorted(views, key=lambda view: -(view.score or 0)))


def _compute_macro_f1(terms: TermMatrix, positive_mask: BoolArray, observed_mask: BoolArray) -> float | None:
    """Return the cross-validated macro-F1 of a ridge classifier on `terms`, or None with too few labels.

    Each class's threshold predicts as many positives as the class has.
    """
    evaluated_classes = np.flatnonzero(
        (positive_mask.sum(axis=0) >= MIN_POSITIVES_PER_CLASS) & (~positive_mask).any(axis=0)
    )
    if not len(evaluated_classes):
        return None
    tfidf = terms.filter_by_frequency(MIN_DOCUMENT_FREQUENCY).compute_tfidf()
    space = FeatureSpace(np.zeros((len(positive_mask), 0), np.float32), tfidf)
    scores = compute_out_of_fold_scores(
        space,
        positive_mask[:, evaluated_classes],
        np.ones(len(positive_mask), bool),
        np.random.default_rng(0),
    )
    f1_scores = []
    for column, class_scores in zip(evaluated_classes, scores.T, strict=True):
        # A newly accepted class has no labelled negatives, so all other tweets serve as negatives.
        included_rows = (
            observed_mask[:, column] if (observed_mask & ~positive_mask)[:, column].any() else slice(None)
        )
        y_true, class_scores = positive_mask[included_rows, column], class_scores[included_rows]
        y_pred = (class_scores >= np.sort(class_scores)[-y_true.sum()]) & (class_scores > 0)
        f1_scores.append(f1_score(y_true, y_pred, zero_division=0))
    return float(np.mean(f1_scores))
