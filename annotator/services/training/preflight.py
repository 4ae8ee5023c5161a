"""Preflight checks of the training data, shown before a run starts."""

from django.db.models import OuterRef, Subquery

from annotator.models.labels import Source
from annotator.models.predictions import EffectiveLabel
from annotator.models.projects import Project
from annotator.models.tweets import Split
from annotator.services.common.formatting import format_class_names
from annotator.services.projects.class_set import ClassSet
from annotator.services.training import datasets


def get_preflight_warnings(project: Project, classes: ClassSet) -> list[str]:
    """Return user-facing warnings about the labels, the pool and the encoder. None of them blocks a run."""
    warnings = _get_label_warnings(project, classes)
    if not datasets.get_unlabelled_pool(project).exists():
        warnings.append(
            "There are no unlabelled tweets to self-label, so a run learns from the labels alone. "
            "Import more of the stream to gain from self-learning."
        )
    if project.encoder_error:
        warnings.append(
            f"{project.encoder_error} Until the encoder is back, runs use words alone and are less accurate."
        )
    return warnings


def _get_label_warnings(project: Project, classes: ClassSet) -> list[str]:
    labels = project.labels.exclude(split=Split.TEST)
    if not labels.exists():
        return [
            "There are no labels to learn from yet. The standard method can start from the classes' names "
            "and descriptions, but nobody can tell how good it is until some tweets are labelled."
        ]
    warnings = []
    if len(classes) == 1 and not labels.exclude(yes=classes.ids).exists():
        warnings.append(
            f"{format_class_names(list(classes))} is the only class, and every labelled tweet has it. "
            "Label some as having no class, so that the model sees what to leave out."
        )
    example_counts, clauses = _count_examples_up_to_two(project), []
    for count, count_phrase in ((0, "no labelled tweet"), (1, "only one labelled tweet")):
        if sparse_classes := [c for c in classes if example_counts[c.id] == count]:
            verb = "has" if len(sparse_classes) == 1 else "each have"
            clauses.append(f"{format_class_names(sparse_classes)} {verb} {count_phrase}")
    if clauses:
        warnings.append(
            f"{', and '.join(clauses)}, so the model must lean on names and descriptions. "
            "About ten labels a class make a fair start."
        )
    return warnings


def _count_examples_up_to_two(project: Project) -> dict[int, int]:
    human_labels = EffectiveLabel.objects.filter(tweet_class=OuterRef("id")).exclude(source=Source.PREDICTION)
    # Order by the indexed column; otherwise PostgreSQL may choose a sequential scan because of the `LIMIT`.
    ids = human_labels.exclude(group__held_out=Split.TEST).order_by("posted_at").values("group_id")
    rows = project.classes.values_list("id", Subquery(ids[:1]), Subquery(ids[1:2]))
    return {id: bool(first) + bool(second) for id, first, second in rows}
