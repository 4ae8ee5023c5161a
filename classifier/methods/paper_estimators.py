"""The paper's base classifiers: TF-IDF over the training set's words, one-vs-rest, from scikit-learn."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from classifier.arrays import FloatArray, LabelArray
from classifier.features import tokenize_text
from classifier.hyperparameters import LIBLINEAR_TOLERANCE, MAX_SVM_CALIBRATION_FOLDS
from classifier.problem import NO, UNKNOWN, YES
from classifier.serialization import stored_as

_DENSE_BATCH_SIZE = 1000


@stored_as("PaperScorer", hyperparameter="strength", is_exclusive="exclusive")
@dataclass(frozen=True, eq=False)
class PaperScorer:
    """Stores its training set and fits on first use, because scikit-learn's models can only be pickled.

    With `is_exclusive`, every tweet has exactly one class, and its scores sum to 1.
    """

    texts: Sequence[str]
    labels: LabelArray
    base: str
    hyperparameter: float
    seed: int
    is_exclusive: bool
    uses_vectors = False

    @cached_property
    def _fitted_estimators(self) -> tuple[Any, list[Any]]:
        from sklearn.feature_extraction.text import TfidfVectorizer

        tfidf = TfidfVectorizer(analyzer=tokenize_text)
        features = tfidf.fit_transform(self.texts)
        return tfidf, [
            self._fit_binary_classifier(
                features[class_labels != UNKNOWN], class_labels[class_labels != UNKNOWN]
            )
            for class_labels in self.labels.T
        ]

    @property
    def vocabulary_size(self) -> int:
        return len(self._fitted_estimators[0].vocabulary_)

    def predict_scores(self, texts: Sequence[str], vectors: FloatArray | None = None) -> FloatArray:
        tfidf, classifiers = self._fitted_estimators
        features = tfidf.transform(texts)
        batch_size = _DENSE_BATCH_SIZE if self.base == "bayes" else len(texts)
        batches = (
            self._prepare_input(features[start : start + batch_size])
            for start in range(0, len(texts), batch_size)
        )
        batch_scores = [
            np.column_stack([_predict_positive_probability(classifier, batch) for classifier in classifiers])
            for batch in batches
        ]
        scores = np.vstack(batch_scores)
        if self.is_exclusive:
            scores = (scores + 1e-9) / (scores + 1e-9).sum(axis=1, keepdims=True)
        return scores.astype(np.float32)

    def compute_word_weights(self, words: Sequence[str]) -> FloatArray:
        """Return each word's scores minus the empty text's, (words, classes), for any base classifier."""
        scores = self.predict_scores(["", *words])
        return scores[1:] - scores[0]

    def _prepare_input(self, features: Any) -> Any:
        return features.astype(np.float32).toarray() if self.base == "bayes" else features

    def _fit_binary_classifier(self, features: Any, labels: LabelArray) -> Any:
        """Return a fitted classifier, or a constant score if there are under 2 positives or negatives."""
        from sklearn.calibration import CalibratedClassifierCV
        from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.model_selection import StratifiedKFold
        from sklearn.naive_bayes import GaussianNB
        from sklearn.neighbors import KNeighborsClassifier
        from sklearn.svm import SVC, LinearSVC
        from sklearn.tree import DecisionTreeClassifier

        minority_count = min((labels == YES).sum(), (labels == NO).sum())
        if minority_count < 2:
            return (labels == YES).sum() / (len(labels) + 1) if (labels == NO).any() else 0.0

        def add_platt_scaling(svm: Any) -> Any:
            fold_count = min(minority_count, MAX_SVM_CALIBRATION_FOLDS)
            splitter = StratifiedKFold(fold_count, shuffle=True, random_state=self.seed)
            return CalibratedClassifierCV(svm, method="sigmoid", cv=splitter, ensemble=False)

        classifier = {
            "svm": add_platt_scaling(SVC(kernel="linear", C=self.hyperparameter)),
            "liblinear": add_platt_scaling(
                LinearSVC(
                    loss="hinge", C=self.hyperparameter, tol=LIBLINEAR_TOLERANCE, random_state=self.seed
                )
            ),
            "logistic": _build_logistic_regression(alpha=1 / self.hyperparameter),
            "bayes": GaussianNB(),
            "tree": DecisionTreeClassifier(random_state=self.seed),
            "forest": RandomForestClassifier(random_state=self.seed),
            "adaboost": AdaBoostClassifier(random_state=self.seed),
            "neighbours": KNeighborsClassifier(min(int(self.hyperparameter), len(labels))),
        }[self.base]
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return classifier.fit(self._prepare_input(features), labels)


def _build_logistic_regression(alpha: float) -> Any:
    """Return a logistic regression with LIBLINEAR's objective, whose L2 penalty includes the intercept."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import FunctionTransformer, add_dummy_feature

    return make_pipeline(
        FunctionTransformer(add_dummy_feature),
        LogisticRegression(alpha=alpha, fit_intercept=False, solver="newton-cg", tol=1e-8),
    )


def _predict_positive_probability(classifier: Any, features: Any) -> FloatArray:
    if isinstance(classifier, float):
        return np.full(features.shape[0], classifier, np.float32)
    return np.nan_to_num(classifier.predict_proba(features)[:, 1])
