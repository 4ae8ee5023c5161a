"""Conversion of a project's tweets and labels to the arrays that `classifier` and `detector` take."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from django.db.models import QuerySet

from annotator.models.labels import Label
from annotator.models.projects import Project
from annotator.models.tweets import Group, Split
from annotator.services.indexes import vector_store
from classifier.arrays import IntArray, LabelArray
from classifier.problem import NO, UNKNOWN, YES, Labelled, Tweets
from classifier.serialization import stored_as

MAX_POOL_SIZE = 50_000


@stored_as("Known")
@dataclass(frozen=True, eq=False)
class LabelMatrix:
    """Group `ids` of shape (rows,) and their `labels` of shape (rows, classes).

    A group has one row for each distinct label among its tweets.
    """

    ids: IntArray
    labels: LabelArray


def build_label_matrix(
    labels: QuerySet[Label], column_by_class: Mapping[int, int], column_count: int
) -> LabelMatrix:
    """Return `labels` as a matrix whose columns are given by `column_by_class`.

    Where several classes share a column, YES takes precedence over NO.
    """
    rows = list(labels.order_by("group_id", "tweet_id").values_list("group_id", "tweet_id", "yes", "no"))
    # A tweet-level label already includes the group-level decisions, so it replaces the group's label.
    groups_with_tweet_labels = {group_id for group_id, tweet_id, _, _ in rows if tweet_id}
    unique_rows: dict[tuple[int, ...], None] = {}
    for group_id, tweet_id, yes, no in rows:
        if tweet_id or group_id not in groups_with_tweet_labels:
            row = [UNKNOWN] * column_count
            for class_ids, value in ((no, NO), (yes, YES)):
                for class_id in class_ids:
                    if class_id in column_by_class:
                        row[column_by_class[class_id]] = value
            unique_rows[group_id, *row] = None
    matrix = np.array(list(unique_rows), np.int64).reshape(-1, column_count + 1)
    return LabelMatrix(matrix[:, 0], matrix[:, 1:].astype(np.int8))


def load_label_matrix(project: Project, class_ids: Sequence[int], *splits: Split) -> LabelMatrix:
    """Return the labels in `splits`, with one column for each of `class_ids`."""
    column_by_class = {class_id: column for column, class_id in enumerate(class_ids)}
    return build_label_matrix(project.labels.filter(split__in=splits), column_by_class, len(class_ids))


def get_unlabelled_pool(project: Project) -> QuerySet[Group]:
    """Return the unlabelled original groups that are not held out, which may be self-labelled or proposed."""
    return project.groups.filter(labelled=False, held_out="", original=None)


def sample_pool_ids(project: Project, limit: int = MAX_POOL_SIZE) -> IntArray:
    """Return the sorted ids of up to `limit` groups of the unlabelled pool.

    The sample is the groups with the lowest text hashes (bottom-k sampling), so it is stable as tweets
    arrive.
    """
    ids = get_unlabelled_pool(project).order_by("text_hash").values_list("id", flat=True)
    return np.sort(np.array(ids[:limit], np.int64))


def load_tweets(group_ids: Sequence[int] | IntArray, *, with_vectors: bool = True) -> Tweets:
    """Return `group_ids` as `Tweets`, in order, without deleted groups.

    `vectors` is None unless all have one.
    """
    texts = dict(Group.objects.filter(id__among=group_ids).values_list("id", "text"))
    ids = np.array([id for id in np.asarray(group_ids).tolist() if id in texts], np.int64)
    embedded_mask, embeddings = vector_store.load_vectors(ids if with_vectors else ids[:0])
    return Tweets(
        ids,
        [texts[id] for id in ids.tolist()],
        embeddings if len(embedded_mask) and embedded_mask.all() else None,
    )


def load_labelled_tweets(label_matrix: LabelMatrix, *, with_vectors: bool = True) -> Labelled:
    tweets = load_tweets(label_matrix.ids, with_vectors=with_vectors)
    return Labelled(
        tweets.ids, tweets.texts, tweets.vectors, label_matrix.labels[np.isin(label_matrix.ids, tweets.ids)]
    )
