"""Model suggestions for the annotation pages: predicted classes, scores and explanatory terms."""

from collections.abc import Mapping
from typing import TypedDict

import numpy as np

from annotator.models.projects import Project
from annotator.services.indexes import stored_scores, vector_store
from annotator.services.indexes.stored_scores import ClassScores, ScoreDecoder
from annotator.services.projects.class_set import ClassSet
from annotator.services.training import model_registry, scoring
from classifier.arrays import BoolArray, FloatArray
from classifier.model import Model
from classifier.problem import Tweets

MAX_DISPLAYED_SCORES = 12
MAX_EXPLAINED_CLASSES = 3
MIN_EXPLAINED_SCORE = 0.1


class Suggestion(TypedDict):
    """The class ids to preselect, and the top scores and explanatory terms by class id."""

    suggested: list[int]
    scores: dict[str, float]
    words: dict[str, list[str]]


def predict_uncached(
    project: Project,
    model: Model,
    classes: ClassSet,
    tweets: Tweets,
    preloaded_vectors: tuple[BoolArray, FloatArray] | None = None,
) -> dict[int, ClassScores]:
    """Return predictions by group id in the order of `tweets`, without using the stored scores.

    `preloaded_vectors` is the result of `vector_store.load_vectors` for `tweets`, if the caller has it.
    """
    embedded_mask, tweet_vectors = np.zeros(len(tweets), bool), None
    if scoring.can_use_vectors(project, model):
        embedded_mask, tweet_vectors = preloaded_vectors or vector_store.load_vectors(tweets.ids)
    score_rows, predicted_mask = scoring.predict_batch(
        model, classes, tweets.texts, embedded_mask, tweet_vectors
    )
    results = map(
        ScoreDecoder(model.class_ids, classes).decode_row,
        predicted_mask,
        score_rows.tolist(),
        (~embedded_mask).tolist(),
        strict=True,
    )
    return dict(zip(tweets.ids.tolist(), results, strict=True))


def build_suggestions(
    model: Model, classes: ClassSet, texts: Mapping[int, str], predictions_by_group: Mapping[int, ClassScores]
) -> dict[int, Suggestion]:
    """Return a suggestion for each group id that is in both `texts` and `predictions_by_group`."""
    resolved_class_ids = [classes.resolve_merged_id(class_id) for class_id in model.class_ids]
    suggestions_by_group = {}
    group_ids = [id for id in texts if id in predictions_by_group]
    for group_id, terms_by_class in zip(
        group_ids, model.explain_all([texts[id] for id in group_ids]), strict=True
    ):
        prediction = predictions_by_group[group_id]
        ranked_class_ids = sorted(prediction.scores, key=lambda id: -prediction.scores[id])
        top_class_ids = [
            id
            for id in ranked_class_ids[:MAX_EXPLAINED_CLASSES]
            if prediction.scores[id] >= MIN_EXPLAINED_SCORE
        ]
        explained_class_ids = {*top_class_ids, *prediction.class_ids}
        class_terms = zip(resolved_class_ids, terms_by_class, strict=True)
        suggestions_by_group[group_id] = Suggestion(
            suggested=prediction.class_ids,
            scores={
                str(id): round(prediction.scores[id], 2)
                for id in {*ranked_class_ids[:MAX_DISPLAYED_SCORES], *explained_class_ids}
            },
            words={str(id): terms for id, terms in class_terms if terms and id in explained_class_ids},
        )
    return suggestions_by_group


def compute_suggestions(project: Project, texts: Mapping[int, str]) -> dict[int, Suggestion]:
    """Return the live model's suggestions by group id, scoring any of `texts` that has no stored scores."""
    if not texts or not (live_model := model_registry.load_live_model(project)):
        return {}
    classes = ClassSet(project)
    predictions_by_group = stored_scores.load_scores(texts, classes)
    if unscored_ids := [group_id for group_id in texts if group_id not in predictions_by_group]:
        tweets = Tweets(np.array(unscored_ids), [texts[group_id] for group_id in unscored_ids], None)
        predictions_by_group |= predict_uncached(project, live_model[1], classes, tweets)
    return build_suggestions(live_model[1], classes, texts, predictions_by_group)
