"""Serialization of tweets, with their labels and predictions, for the API."""

from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import Any

from django.db.models import F, Min, QuerySet
from django.db.models.functions import Coalesce

from annotator.models.projects import Project
from annotator.models.tweets import DISPLAY_GROUP_ID, Tweet, get_displayed_tweets
from annotator.services.indexes import stored_scores
from annotator.services.labels import decisions
from annotator.services.labels.published_labels import publish_label
from annotator.services.projects.class_set import ClassSet

type JsonObject = dict[str, Any]


def serialize_tweets(project: Project, tweets: QuerySet[Tweet]) -> list[JsonObject]:
    """Return one JSON object per tweet, using a constant number of queries."""
    columns = ("id", "group_id", "source_id", "text", "posted_at", "author", "metadata")
    tweets = tweets.annotate(display_id=DISPLAY_GROUP_ID, size=Coalesce("repeat__size", "group__size"))
    rows = list(tweets.values_list(*columns, "display_id", "size", named=True))
    classes, group_ids = ClassSet(project), {row.group_id for row in rows}
    predictions = {
        id: serialize_prediction(class_scores, classes)
        for id, class_scores in stored_scores.load_scores(group_ids, classes).items()
    }
    labels_by_tweet = decisions.get_tweet_labels({row.id: row.group_id for row in rows})
    return [
        {
            "position": row.id,
            "group": row.display_id,
            "id": row.source_id,
            "text": row.text,
            "time": row.posted_at,
            "author": row.author,
            "metadata": row.metadata or {},
            "copies": row.size,
            "prediction": predictions.get(row.group_id),
            **_serialize_label(project, labels_by_tweet.get(row.id), classes),
        }
        for row in rows
    ]


def serialize_groups(project: Project, group_ids: Sequence[int]) -> list[JsonObject]:
    """Return one JSON object per group, in the order of `group_ids`.

    A group is represented by its first tweet with an imported label, or else by its first tweet.
    """
    displayed_tweets = get_displayed_tweets(group_ids).annotate(display_id=DISPLAY_GROUP_ID)
    first_tweet_ids, first_labelled_ids = (
        candidates.values_list("display_id").annotate(Min("id"))
        for candidates in (displayed_tweets, displayed_tweets.filter(label__isnull=False))
    )
    representative_ids = dict(first_tweet_ids) | dict(first_labelled_ids)
    tweets = Tweet.objects.filter(id__among=representative_ids.values())
    records_by_group = {record["group"]: record for record in serialize_tweets(project, tweets)}
    return [records_by_group[id] for id in group_ids if id in records_by_group]


def get_prediction_feed(project: Project, cursor: int, limit: int) -> tuple[list[JsonObject], int]:
    """Return up to `limit` tweets with ids above `cursor`, and the next cursor.

    Tweets are in insertion order, and stop before the first one that has no prediction yet.
    """
    # Adding 0 disables the project index, so the planner scans by id instead of sorting the project's tweets.
    tweets = Tweet.objects.alias(unindexed_project_id=F("project_id") + 0)
    tweets = tweets.filter(unindexed_project_id=project.id, id__gt=cursor).order_by("id")[:limit]
    records = list(takewhile(lambda record: record["prediction"], serialize_tweets(project, tweets)))
    return records, records[-1]["position"] if records else cursor


def serialize_prediction(class_scores: stored_scores.ClassScores, classes: ClassSet) -> JsonObject:
    return {
        "classes": _get_class_names(class_scores.class_ids, classes),
        "scores": {classes.by_id[id].name: score for id, score in class_scores.scores.items()},
        "lexical": class_scores.lexical,
    }


def _serialize_label(project: Project, label: decisions.LabelRow | None, classes: ClassSet) -> JsonObject:
    if not label or not (published_label := publish_label(label, classes, multi_label=project.multi_label)):
        return {"labels": None, "unknown": [], "label_source": None}
    positive_ids, unknown_ids = published_label
    return {
        "labels": None if positive_ids is None else _get_class_names(positive_ids, classes),
        "unknown": _get_class_names(unknown_ids, classes),
        "label_source": label.source,
    }


def _get_class_names(class_ids: Iterable[int], classes: ClassSet) -> list[str]:
    return [tweet_class.name for tweet_class in classes.resolve_active_classes(class_ids)]
