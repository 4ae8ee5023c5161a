"""Maintain each group's effective labels: its human label where there is one, else its prediction."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from annotator.models.labels import Source
from annotator.models.places import Mention
from annotator.models.predictions import EffectiveLabel
from annotator.models.projects import Project
from annotator.services.db import label_queries, tweet_queries
from annotator.services.db.bulk import encode_datetime, insert_rows
from annotator.services.db.transactions import require_project_transaction
from annotator.services.indexes import rollups, stored_scores
from annotator.services.projects.class_set import ClassSet

# The source and score of each of a group's classes, by class id.
type GroupLabels = dict[int, tuple[str, float]]


def refresh_effective_labels(project: Project, group_ids: Collection[int], classes: ClassSet) -> None:
    """Recompute the effective labels of `group_ids` from their stored labels and predictions."""
    groups = tweet_queries.select_group_states(group_ids)
    label_group_ids = {group.id: group.original_id or group.id for group in groups}
    rows = label_queries.select_labels(set(label_group_ids.values()))
    labels = [(group_id, yes, no, source) for group_id, _, yes, no, source, _ in rows]
    rewrite_effective_labels(project, label_group_ids, classes, labels)


def rewrite_effective_labels(
    project: Project,
    label_group_ids: Mapping[int, int],
    classes: ClassSet,
    labels: Iterable[tuple[int, list[int], list[int], str]],
) -> None:
    """Recompute the effective labels of some groups from `labels`: (group_id, yes, no, source) tuples.

    `label_group_ids` maps the id of each of those groups to its `Group.label_group_id`.
    """
    require_project_transaction(project.id)
    sources_by_original: defaultdict[int, dict[int, str]] = defaultdict(dict)
    negatives_by_original: defaultdict[int, set[int]] = defaultdict(set)
    for group_id, yes, no, source in labels:
        sources_by_original[group_id] |= dict.fromkeys(yes, source)
        negatives_by_original[group_id].update(no)
    group_ids = label_group_ids.keys()
    labelled_ids = [id for id in group_ids if label_group_ids[id] in sources_by_original]
    positive_sources = {id: sources_by_original[label_group_ids[id]] for id in labelled_ids}
    negative_ids = {id: negatives_by_original[label_group_ids[id]] for id in labelled_ids}

    labels_by_group: dict[int, GroupLabels] = {}
    # A prediction is needed only for a group whose labels leave some active class unknown.
    incomplete_ids = [
        id
        for id in group_ids
        if classes.active.keys() - negative_ids.get(id, ()) - {*positive_sources.get(id, ())}
    ]
    predictions = stored_scores.load_scores(incomplete_ids, classes) if incomplete_ids else {}
    for group_id, prediction in predictions.items():
        if project.multi_label or not positive_sources.get(group_id):
            excluded_ids = negative_ids.get(group_id, ())
            labels_by_group[group_id] = {
                id: (Source.PREDICTION, prediction.scores[id])
                for id in prediction.class_ids
                if id not in excluded_ids
            }
    for group_id, sources in positive_sources.items():
        labels_by_group.setdefault(group_id, {}).update({id: (source, 1.0) for id, source in sources.items()})

    active_labels = {
        id: {class_id: entry for class_id, entry in group_labels.items() if class_id in classes.active}
        for id, group_labels in labels_by_group.items()
    }
    _store_effective_labels(
        project, group_ids, {id: group_labels for id, group_labels in active_labels.items() if group_labels}
    )


def _store_effective_labels(
    project: Project, group_ids: Collection[int], new_labels: dict[int, GroupLabels]
) -> None:
    """Replace the effective labels of `group_ids` with `new_labels`, and record the rollup deltas."""
    old_class_ids = rollups.get_related_ids(EffectiveLabel, group_ids)
    if old_class_ids:
        label_queries.delete_effective_labels(old_class_ids)
    if not (affected_ids := old_class_ids.keys() | new_labels.keys()):
        return
    changed_class_ids = {
        id: difference
        for id in affected_ids
        if (difference := old_class_ids[id] ^ new_labels.get(id, {}).keys())
    }
    place_ids = rollups.get_related_ids(Mention, changed_class_ids) if changed_class_ids else {}
    rows, deltas = [], rollups.CountDeltas()
    for id, posted_at, dated in tweet_queries.select_group_times(affected_ids):
        encoded_time, time_bucket = encode_datetime(posted_at), rollups.get_time_bucket(posted_at, dated)
        rows += [
            (id, class_id, str(source), score, encoded_time)
            for class_id, (source, score) in new_labels.get(id, {}).items()
        ]
        for class_id in changed_class_ids.get(id, ()):
            for place_id in (rollups.ANY, *place_ids[id]):
                deltas[place_id, class_id, time_bucket] += -1 if class_id in old_class_ids[id] else 1
    insert_rows(EffectiveLabel, ("group_id", "tweet_class_id", "source", "score", "posted_at"), rows)
    rollups.record_deltas(project, deltas)
