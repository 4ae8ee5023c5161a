"""Builders for runs with fixed metrics and for a model with errors. The tweets here are model-written."""

from dataclasses import asdict

from annotator.formats.rows import Row
from annotator.services.indexes import embedding
from annotator.services.jobs import runner
from annotator.services.projects.class_set import ClassSet
from annotator.services.training import runs
from classifier.problem import Settings
from tests import builders


def create_recorded_run(project, macro_f1=(0.5, 0.7, 0.6), stop_reason="no_improvement", **options):
    """Create a run without training, with one iteration for each value of `macro_f1`.

    In iteration i, the class at index c has recall 0.1 (i + c + 1).
    An empty `stop_reason` leaves the run active.
    """
    number = project.runs.count() + 1
    job = runs.advance_run.enqueue(project, title=f"Run {number}")
    if stop_reason:
        project.jobs.filter(id=job.id).update(status=runner.Status.DONE)
    run = project.runs.create(
        number=number,
        job=job,
        options=asdict(Settings(**options)),
        class_ids=ClassSet(project).ids,
        best_iteration=macro_f1.index(max(macro_f1)) if macro_f1 else None,
        stop_reason=stop_reason,
    )
    for score in macro_f1:
        add_iteration(run, score)
    return run


def add_iteration(run, macro_f1):
    number = run.iterations.count()
    iteration = run.iterations.create(
        number=number,
        macro_f1=macro_f1,
        cross_validated=False,
        vocabulary=100 + number,
        human=48,
        machine=6 * number,
    )
    for class_index, class_id in enumerate(run.class_ids):
        iteration.rows.create(
            tweet_class_id=class_id,
            threshold=0.5 + 0.01 * number * class_index,
            capacity=5 * number,
            added=2 * number,
            precision=0.9,
            recall=0.1 * (number + class_index + 1),
            f1=macro_f1,
            support=12,
            provisional=False,
        )


def disable_encoder(project):
    embedding.set_encoder(project, "")


def train_with_label_error(project):
    """Train without an encoder. Return a group about water that is labelled shelter, so is misclassified."""
    disable_encoder(project)
    builders.populate_project(project)
    mislabelled_groups = builders.add_tweets(project, ["No drinking water in Ashby, taps are dry"])
    builders.label_groups(project, mislabelled_groups, "shelter")
    builders.train_project(project)
    return mislabelled_groups[0]


def add_test_tweets(project, texts_by_class):
    for name, texts in texts_by_class.items():
        groups = builders.add_tweets(project, [Row(1, text, split="test") for text in texts])
        builders.label_groups(project, groups, name)
