"""Building the Class-Detector's input corpus from a project. Test tweets are always excluded."""

import hashlib
from dataclasses import dataclass
from datetime import datetime
from itertools import compress

import numpy as np
from django.db.models import Max, QuerySet
from django.utils import timezone

from annotator.models.labels import Label
from annotator.models.projects import Project
from annotator.models.tweets import Group, Split
from annotator.services.detection import word_lists
from annotator.services.indexes import place_mentions
from annotator.services.projects.class_set import ClassSet
from annotator.services.training import datasets
from classifier.arrays import IntArray
from classifier.problem import YES, Tweets
from detector.types import Corpus, FloatArray

MAX_CORPUS_LABELS = 50_000
BACKGROUND_SAMPLE_SIZE = 500


@dataclass(frozen=True, eq=False)
class CorpusSelection:
    """The ids and labels that make up a corpus, which are cheap to load compared with texts and vectors."""

    selected_at: datetime
    class_ids: list[int]
    class_names: list[str]
    label_matrix: datasets.LabelMatrix
    pool_ids: IntArray

    @property
    def group_ids(self) -> IntArray:
        return np.union1d(self.label_matrix.ids, self.pool_ids)

    @property
    def fingerprint(self) -> str:
        """A hash that is equal for selections with the same classes, labels and pool."""
        arrays = (np.array(self.class_ids), self.label_matrix.ids, self.label_matrix.labels, self.pool_ids)
        return hashlib.blake2b(b"/".join(array.tobytes() for array in arrays), digest_size=16).hexdigest()


def get_max_group_id() -> int:
    return Group.objects.aggregate(newest=Max("id"))["newest"] or 0


def get_corpus_labels(project: Project) -> QuerySet[Label]:
    """Return the labels outside the test set, sampled at random down to `MAX_CORPUS_LABELS`."""
    labels = project.labels.exclude(group__held_out=Split.TEST)
    if project.labelled_count <= MAX_CORPUS_LABELS:
        return labels
    return Label.objects.filter(id__in=labels.order_by("group__text_hash").values("id")[:MAX_CORPUS_LABELS])


def select_corpus_groups(
    project: Project, max_group_id: int, *, with_archived: bool = False
) -> CorpusSelection:
    """Return the selection of groups with ids up to `max_group_id`.

    Without that bound, a live stream could keep a job waiting for new vectors indefinitely. `with_archived`
    adds the archived classes that have positive labels, so that their tweets are not taken for a new class.
    """
    selected_at, classes = timezone.now(), ClassSet(project)
    class_ids = classes.ids + (classes.archived_ids if with_archived else [])
    class_indices = {class_id: class_index for class_index, class_id in enumerate(class_ids)}
    label_matrix = datasets.build_label_matrix(
        get_corpus_labels(project).filter(group_id__lte=max_group_id), class_indices, len(class_ids)
    )
    positive_mask = label_matrix.labels == YES
    column_mask = positive_mask.any(axis=0)
    column_mask[: len(classes)] = True
    class_ids = list(compress(class_ids, column_mask))
    pool_ids = datasets.sample_pool_ids(project)
    return CorpusSelection(
        selected_at,
        class_ids,
        [classes.by_id[class_id].name for class_id in class_ids],
        datasets.LabelMatrix(label_matrix.ids, label_matrix.labels[:, column_mask]),
        pool_ids[pool_ids <= max_group_id],
    )


def build_corpus(project: Project, selection: CorpusSelection, *, with_vectors: bool) -> Corpus:
    """Load the texts, timestamps and, if `with_vectors`, the vectors of `selection`."""
    labelled = datasets.load_labelled_tweets(selection.label_matrix, with_vectors=with_vectors)
    pool = datasets.load_tweets(selection.pool_ids, with_vectors=with_vectors)
    dated_groups = Group.objects.filter(id__among=selection.group_ids, dated=True)
    timestamps = {
        group_id: posted_at.timestamp() for group_id, posted_at in dated_groups.values_list("id", "posted_at")
    }

    def get_timestamps(tweets: Tweets) -> FloatArray:
        return np.array([timestamps.get(group_id, np.nan) for group_id in tweets.ids.tolist()], np.float64)

    return Corpus(
        classes=selection.class_names,
        labelled=labelled,
        pool=pool,
        labelled_times=get_timestamps(labelled),
        pool_times=get_timestamps(pool),
        word_lists=word_lists.get_word_lists(project),
        places=[
            name
            for place in place_mentions.get_gazetteer_entries(project)
            for name in (place.name, *place.aliases)
        ],
    )


def sample_background_tweets(project: Project) -> Tweets:
    """Return a random sample of the unlabelled pool, to contrast with a proposal's tweets."""
    return datasets.load_tweets(datasets.sample_pool_ids(project, BACKGROUND_SAMPLE_SIZE))
