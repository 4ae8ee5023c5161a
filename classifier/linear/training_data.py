"""The standard method's view of a problem: one feature matrix, its row ranges and its folds."""

from functools import cached_property
from itertools import chain

import numpy as np

from classifier.arrays import BoolArray, IntArray
from classifier.features import FeatureMatrix, TokenizedTexts, Vocabulary, tokenize_text
from classifier.hyperparameters import (
    ABSOLUTE_MIN_NEGATIVES,
    FOLD_COUNT,
    MAX_BACKGROUND_TWEETS,
    MAX_LABELS_FOR_FULL_FOLD_COUNT,
    MAX_SOURCE_TWEETS,
    MIN_CALIBRATION_POSITIVES,
    MIN_NEGATIVES,
    MIN_VALIDATION_ONLY_SIZE,
    REDUCED_FOLD_COUNT,
)
from classifier.problem import (
    NO,
    UNKNOWN,
    YES,
    Problem,
    Settings,
    Tweets,
    assign_stratified_folds,
    concatenate_labelled,
    concatenate_tweets,
)


class TrainingData:
    """The rows of `features` are labelled tweets, class descriptions, background tweets and source tweets.

    The background is a random sample of the pool, so that a refit need not featurise the whole pool.
    """

    def __init__(self, problem: Problem, settings: Settings) -> None:
        self.problem, self.settings = problem, settings
        self.labelled_tweets = concatenate_labelled(problem.train, problem.validation)
        self.labels = self.labelled_tweets.labels.reshape(len(self.labelled_tweets), len(problem.classes))
        self.validation_mask = np.arange(len(self.labelled_tweets)) >= len(problem.train)
        self.fit_mask = (
            ~self.validation_mask if settings.tune_only else np.ones(len(self.labelled_tweets), bool)
        )
        self.cross_validated = len(problem.validation) < MIN_VALIDATION_ONLY_SIZE
        self.evaluation_mask = self.validation_mask | self.cross_validated
        has_costly_folds = settings.method == "deep" or self.labels.size > MAX_LABELS_FOR_FULL_FOLD_COUNT
        self.fold_count = REDUCED_FOLD_COUNT if has_costly_folds else FOLD_COUNT

        rng = settings.create_rng(2)
        background = problem.pool.take(rng.permutation(len(problem.pool))[:MAX_BACKGROUND_TWEETS])
        source_tweets = problem.source_tweets or self.labelled_tweets.take(np.arange(0))
        has_label_mask = (source_tweets.labels != UNKNOWN).any(axis=-1)
        usable_mask = ~np.isin(source_tweets.ids, self.labelled_tweets.ids) & has_label_mask
        source_tweets = source_tweets.take(rng.permutation(np.flatnonzero(usable_mask))[:MAX_SOURCE_TWEETS])
        self.source_tweets = source_tweets
        parts = self.labelled_tweets, problem.classes, background, source_tweets
        tweets = concatenate_tweets(*parts)
        end_offsets = np.cumsum([len(part) for part in parts])
        self.labelled_rows, self.description_rows, self.background_rows, self.source_rows = np.split(
            np.arange(end_offsets[-1]), end_offsets[:-1]
        )
        stream_candidates = (
            np.r_[self.labelled_rows, self.background_rows],
            self.source_rows,
            self.description_rows,
        )
        self.stream_rows = next(rows for rows in stream_candidates if len(rows))

        tokenized = TokenizedTexts.from_texts(tweets.texts)
        self.vocabulary = Vocabulary.from_tokenized_texts(tokenized, end_offsets[1])
        vectors = np.empty((len(tweets), 0), np.float32) if tweets.vectors is None else tweets.vectors
        self.mean_vector = vectors[self.stream_rows].mean(axis=0)
        vectors = vectors - self.mean_vector
        if len(source_tweets):  # The source events' mean shift carries no class information.
            vectors[self.source_rows] -= vectors[self.source_rows].mean(axis=0)
        self.features = self.vocabulary.build_features(tokenized, vectors)

    def build_features(self, tweets: Tweets) -> FeatureMatrix:
        vectors = (
            tweets.vectors - self.mean_vector
            if len(self.mean_vector) and tweets.vectors is not None
            else None
        )
        return self.vocabulary.build_features(TokenizedTexts.from_texts(tweets.texts), vectors)

    @cached_property
    def pool_features(self) -> FeatureMatrix:
        return self.build_features(self.problem.pool)

    @cached_property
    def train_words(self) -> set[str]:
        """The distinct words of the labelled tweets that are fitted."""
        return set(chain.from_iterable(map(tokenize_text, self.labelled_tweets.take(self.fit_mask).texts)))

    @cached_property
    def lacks_negatives(self) -> BoolArray:
        """A mask of the classes with too few NO labels, such as newly added classes."""
        negative_counts, unknown_counts = (
            (self.labels[self.fit_mask] == label).sum(axis=0) for label in (NO, UNKNOWN)
        )
        mostly_unknown_mask = (negative_counts < MIN_NEGATIVES) & (unknown_counts > negative_counts)
        return (negative_counts < ABSOLUTE_MIN_NEGATIVES) | mostly_unknown_mask

    @cached_property
    def uncalibrated_mask(self) -> BoolArray:
        """A mask of the classes with too few labels to estimate their prevalence."""
        positive_counts, negative_counts = ((self.labels == label).sum(axis=0) for label in (YES, NO))
        few_labels_mask = (positive_counts < MIN_CALIBRATION_POSITIVES) & (negative_counts < MIN_NEGATIVES)
        return self.lacks_negatives | few_labels_mask

    @cached_property
    def no_class_mask(self) -> BoolArray:
        """A mask of the labelled tweets that have no class, ignoring classes that lack negatives."""
        negative_mask = (self.labels == NO) | self.lacks_negatives & (self.labels == UNKNOWN)
        return np.logical_and(negative_mask.all(axis=1), (self.labels == NO).any(axis=1))

    @cached_property
    def is_exclusive(self) -> bool:
        """Whether every relevant tweet has exactly one class."""
        return not self.problem.multi_label and len(self.problem.classes) > 1 and not self.no_class_mask.any()

    def create_fold_indices(self) -> IntArray:
        """Return the index of the fit that scores each labelled tweet. `fold_count` is the final fit's."""
        fold_indices = assign_stratified_folds(
            self.labelled_tweets, self.fold_count, self.settings.create_rng(0)
        )
        return np.where(
            np.isin(self.labelled_tweets.ids, self.labelled_tweets.ids[self.fit_mask]),
            fold_indices,
            self.fold_count,
        )

    def get_scoring_folds(self, fold_indices: IntArray) -> IntArray:
        """Return the index of the fit that scores each row of `features`."""
        return np.r_[fold_indices, np.arange(len(fold_indices), len(self.features)) % self.fold_count]

    def build_train_mask(self, fold_indices: IntArray) -> BoolArray:
        """Return a mask, (labelled tweets, fits), of the tweets in each fit's training set."""
        return (fold_indices[:, None] != np.arange(self.fold_count + 1)) & self.fit_mask[:, None]
