"""The class set described under each abstraction, computed by a job and cached in a blob."""

from dataclasses import asdict, dataclass, replace
from datetime import datetime
from typing import Any

import orjson

from annotator.models.jobs import Job
from annotator.models.projects import Project
from annotator.services.db import blobs
from annotator.services.detection import corpora, word_lists
from annotator.services.jobs import runner
from annotator.services.projects.class_set import ClassSet

BLOB_KEY = "label-set"


@dataclass(frozen=True)
class CachedViews:
    """The cached result. `views` are `detector.detect.label_set_views` as dicts, most informative first.

    The field names are the keys of the stored blob.
    """

    views: list[dict[str, Any]]
    class_ids: list[int]
    word_lists: dict[str, list[str]]
    labelled_count: int
    taken_at: str

    @property
    def computed_at(self) -> datetime:
        return datetime.fromisoformat(self.taken_at)


def load_cached_views(project: Project) -> CachedViews | None:
    """Return the cached views, or None if there are none for the current classes and word lists."""
    if data := blobs.load_blob(project.id, BLOB_KEY):
        cached_views = CachedViews(**orjson.loads(data))
        has_current_classes = cached_views.class_ids == ClassSet(project).ids
        if has_current_classes and cached_views.word_lists == word_lists.get_word_lists(project):
            return cached_views
    return None


def get_unfinished_views_job(project: Project) -> Job | None:
    view_jobs = project.jobs.filter(key__gt="", kind=compute_abstraction_views.name)
    return view_jobs.exclude(status=Job.Status.DONE).first()


@runner.define_job("label_set.compare", "Reading the classes through each abstraction", priority=4)
def compute_abstraction_views(step: runner.JobStep) -> None:
    from detector.detect import label_set_views

    project = step.project
    selection = corpora.select_corpus_groups(project, corpora.get_max_group_id())
    corpus = corpora.build_corpus(
        project, replace(selection, pool_ids=selection.pool_ids[:0]), with_vectors=False
    )
    cached_views = CachedViews(
        views=[asdict(view) for view in label_set_views(corpus)],
        class_ids=selection.class_ids,
        word_lists={name: list(words) for name, words in corpus.word_lists.items()},
        labelled_count=project.labelled_count,
        taken_at=selection.selected_at.isoformat(),
    )
    with step.commit(finish=True):
        blobs.save_blob(project, BLOB_KEY, orjson.dumps(cached_views, option=orjson.OPT_SERIALIZE_NUMPY))
