"""Ranking of the queues of unlabelled tweets. It works on a sample, so its cost is bounded."""

from collections import Counter, defaultdict
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from django.db.models import QuerySet

from annotator.models.predictions import EffectiveLabel
from annotator.models.projects import Project
from annotator.models.queues import Queue
from annotator.models.runs import SelfLabel
from annotator.models.tweets import Split
from annotator.services.annotation import suggestions
from annotator.services.annotation.suggestions import Suggestion
from annotator.services.indexes import vector_store
from annotator.services.labels import leases, review_requests
from annotator.services.projects.class_set import ClassSet
from annotator.services.training import datasets, model_registry
from annotator.services.tweets import summaries
from classifier import query_strategies
from classifier.arrays import FloatArray, IntArray
from classifier.model import Model
from classifier.problem import Tweets

# The number of tweets sampled for each ranking, and the limit on self-labels added to them.
SAMPLE_SIZE = 6000
MAX_SELF_LABELS = 2000
# The length of one queue, the total length of the per-class queues, and their minimum length.
QUEUE_LENGTH = 300
TOTAL_CLASS_QUEUE_LENGTH = 3000
MIN_QUEUE_LENGTH = 60
# The number of recently labelled tweets that diversity sampling keeps its distance from.
MAX_RECENT_LABELS = 1000

# Takes row indices and a limit, and returns at most that many of the indices, best first.
type RankFunction = Callable[[IntArray, int], IntArray]


class QueueEntry(NamedTuple):
    queue: str
    group_id: int
    class_id: int | None = None
    suggestion: Suggestion | None = None


def get_unreviewed_self_labels(project: Project) -> QuerySet[SelfLabel]:
    """Return the live model's self-labels on groups that have no human label."""
    return summaries.get_live_self_labels(project).filter(group__labelled=False, tweet_class__archived=False)


def rank_queue_entries(project: Project) -> list[QueueEntry]:
    """Return the entries of every ranked queue, in order. Without a usable model, rank by diversity only."""
    classes, live_model = ClassSet(project), model_registry.load_live_model(project)
    sample = _PoolSample(project, classes)
    if not len(sample.tweets):
        return []
    model_classes = classes.resolve_active_classes(live_model[1].class_ids) if live_model else []
    if not live_model or not model_classes:
        diverse_ids = sample.select_top_ids(sample.rank_by_diversity, QUEUE_LENGTH)
        return [QueueEntry(Queue.INFORMATIVE, group_id) for group_id in diverse_ids]
    model_class_ids = [tweet_class.id for tweet_class in model_classes]
    return _ScoredSample(sample, live_model[1], model_class_ids).build_entries()


class _PoolSample:
    """The sample of unlabelled tweets for one ranking, in pseudorandom (text hash) order."""

    def __init__(self, project: Project, classes: ClassSet) -> None:
        self.project, self.classes = project, classes
        self.rng = np.random.default_rng(
            [project.prediction_version, project.labelled_count, project.group_count]
        )
        self.self_labels: defaultdict[int, list[int]] = defaultdict(list)
        self_labels_by_score = (
            get_unreviewed_self_labels(project).order_by("score").values_list("group_id", "tweet_class_id")
        )
        for group_id, class_id in self_labels_by_score[:MAX_SELF_LABELS]:
            self.self_labels[group_id] += [
                tweet_class.id for tweet_class in classes.resolve_active_classes([class_id])
            ]

        flagged_group_ids = review_requests.get_open_requests(project, Queue.FLAGGED).values("group_id")
        group_rows = list(
            self._sample_groups()
            .exclude(id__in=flagged_group_ids)
            .order_by()
            .values_list("text_hash", "id", "text", "script")
        )
        group_rows.sort()
        group_ids = np.array([row[1] for row in group_rows], np.int64)
        self.tweets = Tweets(group_ids, [row[2] for row in group_rows], None)
        self.scripts = np.array([row[3] for row in group_rows])
        self.skipped_mask = np.isin(
            group_ids,
            list(leases.get_active_leases(project).filter(skipped=True).values_list("group_id", flat=True)),
        )

        labels = project.labels.exclude(split=Split.TEST)
        recent_labels = list(labels.order_by("-id").values_list("group_id", "yes")[:MAX_RECENT_LABELS])
        self.positive_counts = Counter(
            class_id for _, positive_ids in recent_labels for class_id in positive_ids
        )
        embedded_mask, loaded_vectors = vector_store.load_vectors(
            [*group_ids, *(id for id, _ in recent_labels)]
        )
        self.embedded_mask = embedded_mask[: len(group_ids)]
        self.vectors, self.labelled_vectors = np.split(loaded_vectors, [self.embedded_mask.sum()])

    def _sample_groups(self) -> QuerySet:
        project, pool = self.project, datasets.get_unlabelled_pool(self.project)
        if project.group_count - project.labelled_count <= SAMPLE_SIZE:
            return pool
        # Sample ranges of consecutive ids, because their vectors are stored in the same chunk.
        id_range_size, group_ids = 100, set(self.self_labels)
        ids_by_hash = pool.order_by("text_hash").values_list("id", flat=True)
        for text_hash in self.rng.integers(-(2**63), 2**63, SAMPLE_SIZE // id_range_size).tolist():
            for centre_id in ids_by_hash.filter(text_hash__gte=text_hash)[:1]:
                group_ids.update(range(centre_id - id_range_size // 2, centre_id + id_range_size // 2))
        # Add recent predictions of each class, since a uniform sample would miss a rare one.
        for class_id in self.classes.ids:
            predictions = EffectiveLabel.objects.filter(tweet_class_id=class_id, group__labelled=False)
            recent_ids = predictions.order_by("-posted_at").values_list("group_id", flat=True)
            group_ids.update(recent_ids[: TOTAL_CLASS_QUEUE_LENGTH // 2 // len(self.classes)])
        return pool.filter(id__among=group_ids)

    def get_vectors(self, indices: IntArray) -> tuple[IntArray, FloatArray] | None:
        """Return the `indices` that have a vector and their vectors, or None if fewer than half have one."""
        embedded_indices = indices[self.embedded_mask[indices]]
        if 2 * len(embedded_indices) < len(indices):
            return None
        return embedded_indices, self.vectors[np.cumsum(self.embedded_mask)[embedded_indices] - 1]

    def rank_by_diversity(self, indices: IntArray, limit: int) -> IntArray:
        if not (indices_and_vectors := self.get_vectors(indices)):
            return indices[:limit]
        embedded_indices, vectors = indices_and_vectors
        return embedded_indices[query_strategies.select_diverse(vectors, self.labelled_vectors, limit)]

    def select_top_ids(self, rank_function: RankFunction, queue_length: int) -> list[int]:
        """Return the top group ids, then extra ones for each underrepresented script, then skipped ones.

        Skipped tweets are ranked separately, so that one user's skips neither fill the queue nor hide those
        tweets from other users.
        """
        unskipped_indices = np.flatnonzero(~self.skipped_mask)
        top_indices = (
            rank_function(unskipped_indices, queue_length) if len(unskipped_indices) else unskipped_indices
        )
        index_arrays, min_length = [top_indices], min(queue_length, MIN_QUEUE_LENGTH)
        for script in np.unique(self.scripts[unskipped_indices]):
            if (self.scripts[top_indices] == script).sum() < min_length:
                index_arrays.append(
                    rank_function(unskipped_indices[self.scripts[unskipped_indices] == script], min_length)
                )
        if self.skipped_mask.any():
            index_arrays.append(rank_function(np.flatnonzero(self.skipped_mask), min_length))
        return list(dict.fromkeys(self.tweets.ids[np.concatenate(index_arrays)].tolist()))


class _ScoredSample:
    """A pool sample scored by the live model directly, since the stored scores may be stale."""

    def __init__(self, sample: _PoolSample, model: Model, class_ids: list[int]) -> None:
        self.sample, self.model = sample, model
        project, classes = sample.project, sample.classes
        # The queues may be reranked every few decisions, so shuffle the classes to vary which comes first.
        self.class_ids: list[int] = sample.rng.permutation(class_ids).tolist()
        self.predictions = suggestions.predict_uncached(
            project, model, classes, sample.tweets, (sample.embedded_mask, sample.vectors)
        )
        self.scores = np.array(
            [[prediction.scores[id] for id in self.class_ids] for prediction in self.predictions.values()],
            np.float32,
        )
        resolved_ids = map(classes.resolve_merged_id, model.class_ids)
        model_thresholds = model_registry.get_decision_thresholds(model, classes)
        decision_thresholds = dict(zip(resolved_ids, model_thresholds, strict=True))
        self.margins = query_strategies.compute_decision_margins(
            self.scores, np.array([decision_thresholds[id] for id in self.class_ids]), project.multi_label
        )
        self.self_label_mask = np.array(
            [
                [class_id in sample.self_labels.get(id, ()) for class_id in self.class_ids]
                for id in self.predictions
            ],
            bool,
        )

    def rank_by_uncertainty(self, indices: IntArray, limit: int) -> IntArray:
        if not (indices_and_vectors := self.sample.get_vectors(indices)):
            return indices[query_strategies.select_smallest_margin(self.margins[indices], limit)]
        embedded_indices, candidate_vectors = indices_and_vectors
        return embedded_indices[
            query_strategies.select_uncertain_diverse(
                self.margins[embedded_indices], candidate_vectors, self.sample.labelled_vectors, limit
            )
        ]

    def rank_self_labels(self, indices: IntArray, limit: int) -> IntArray:
        row_indices, class_indices = np.nonzero(self.self_label_mask[indices])
        positive_counts = np.array([self.sample.positive_counts[class_id] for class_id in self.class_ids])
        order = query_strategies.select_least_confident_by_class(
            class_indices, self.scores[indices[row_indices], class_indices], positive_counts, limit
        )
        return indices[row_indices[order]]

    def build_class_ranker(self, class_index: int) -> RankFunction:
        """Return a ranker: the class's self-labels by ascending score, then the rest by descending score."""
        class_scores = self.scores[:, class_index]
        sort_keys = np.where(self.self_label_mask[:, class_index], class_scores - 2, -class_scores)
        return lambda indices, limit: indices[np.argsort(sort_keys[indices], kind="stable")[:limit]]

    def build_entries(self) -> list[QueueEntry]:
        sample = self.sample
        uncertain_ids = sample.select_top_ids(self.rank_by_uncertainty, QUEUE_LENGTH)
        self_label_ids = sample.select_top_ids(self.rank_self_labels, QUEUE_LENGTH)
        texts = dict(zip(self.predictions, sample.tweets.texts, strict=True))
        suggestions_by_group = suggestions.build_suggestions(
            self.model,
            sample.classes,
            {group_id: texts[group_id] for group_id in uncertain_ids + self_label_ids},
            self.predictions,
        )
        queue_entries = [
            QueueEntry(Queue.INFORMATIVE, group_id, None, suggestions_by_group[group_id])
            for group_id in uncertain_ids
        ]
        for group_id in self_label_ids:
            suggested_ids = sample.self_labels[group_id] + suggestions_by_group[group_id]["suggested"]
            suggested_ids = sorted(set(suggested_ids if sample.project.multi_label else suggested_ids[:1]))
            suggestion: Suggestion = {**suggestions_by_group[group_id], "suggested": suggested_ids}
            queue_entries.append(QueueEntry(Queue.SELF_LABELS, group_id, None, suggestion))
        queue_length = min(
            max(TOTAL_CLASS_QUEUE_LENGTH // len(self.class_ids), MIN_QUEUE_LENGTH), QUEUE_LENGTH
        )
        for class_index, class_id in enumerate(self.class_ids):
            queue_entries += [
                QueueEntry(Queue.ONE_CLASS, group_id, class_id)
                for group_id in sample.select_top_ids(self.build_class_ranker(class_index), queue_length)
            ]
        return queue_entries
