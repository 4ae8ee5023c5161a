"""Test-split accuracy of the standard and deep methods, with one set of defaults for all data."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from benchmarks.classifier import tasks
from benchmarks.classifier.report import format_mean_and_std, format_metric, print_metric_row
from benchmarks.classifier.tasks import Task
from benchmarks.datasets import HUMAID_EVENTS, read_table
from benchmarks.tables import print_table_header
from classifier.loop import Trainer
from classifier.metrics import PerClassMetrics, macro_f1
from classifier.model import Model
from classifier.problem import NO, UNKNOWN, YES, Settings, concatenate_labelled, concatenate_tweets
from classifier.text import detect_script

TASK_FACTORIES: dict[str, Callable[[int], Task]] = {
    "FIRE16": lambda draw: tasks.load_task("fire16"),
    "SMERP17": lambda draw: tasks.load_task("smerp17"),
    "Kaggle": lambda draw: tasks.load_task("kaggle"),
    "messages, 300 labels": lambda draw: tasks.load_messages_task(300),
    "messages, 1,000 labels": lambda draw: tasks.load_messages_task(1000),
    "FIRE16, a fifth of the labels": partial(tasks.load_subsampled_task, "fire16", 0.2),
}
MAX_RARE_CLASS_FRACTION = 0.1


@dataclass(frozen=True)
class RunResult:
    """Test metrics of iteration 0's model and of the run's best model."""

    supervised: PerClassMetrics
    final: PerClassMetrics
    model: Model


def train_and_evaluate(task: Task, settings: Settings) -> RunResult:
    trainer = Trainer(task.problem, settings)
    state = initial_state = trainer.step(None)
    while not state.stop_reason:
        state = trainer.step(state)
    model = trainer.finish(state)
    return RunResult(
        task.evaluate_model(trainer.finish(initial_state) if state.best_iteration else model),
        task.evaluate_model(model),
        model,
    )


@cache
def run_seeds(dataset_name: str, method: str, seed_count: int) -> list[RunResult]:
    return [
        train_and_evaluate(TASK_FACTORIES[dataset_name](seed), Settings(method, seed))
        for seed in range(seed_count)
    ]


def print_result_row(name: str, results: list[RunResult], *extra_cells: object) -> None:
    supervised_f1, final_f1 = (
        np.array([getattr(result, field_name).macro_f1 for result in results])
        for field_name in ("supervised", "final")
    )
    print_metric_row(
        name,
        float(supervised_f1.mean()),
        format_mean_and_std(final_f1),
        format_metric(float((final_f1 - supervised_f1).mean()), "+"),
        *extra_cells,
    )


def benchmark_standard_method(seed_count: int) -> None:
    print_table_header("Macro-F1", "Data", "Iteration 0", "standard (SD)", "Gain", "Without vectors")
    for name, create_task in TASK_FACTORIES.items():
        results = run_seeds(name, "standard", seed_count)
        lexical_f1_scores = [
            compute_lexical_macro_f1(result.model, create_task(seed)) for seed, result in enumerate(results)
        ]
        print_result_row(name, results, float(np.mean(lexical_f1_scores)))


def benchmark_deep_method(seed_count: int) -> None:
    print_table_header("Macro-F1 of the deep method", "Data", "Iteration 0", "deep (SD)", "Gain")
    for name in ("FIRE16", "Kaggle"):
        print_result_row(name, run_seeds(name, "deep", seed_count))


def compute_lexical_macro_f1(model: Model, task: Task) -> float:
    return macro_f1(task.test.labels, model.decide(model.scores(task.test.texts, None), lexical=True))


def benchmark_scikit_learn(seed_count: int) -> None:
    print_table_header("Macro-F1 of scikit-learn's SelfTrainingClassifier", "Data", "Macro-F1")
    for name, create_task in TASK_FACTORIES.items():
        f1_scores = [evaluate_self_training_classifier(create_task(seed)) for seed in range(seed_count)]
        print_metric_row(name, float(np.mean(f1_scores)))


@cache
def evaluate_self_training_classifier(task: Task) -> float:
    """Return the test macro-F1 of self-training around balanced logistic regression on TF-IDF and vectors."""
    from scipy.sparse import csr_array, hstack
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.semi_supervised import SelfTrainingClassifier

    problem = task.problem
    labelled = concatenate_labelled(problem.train, problem.validation)
    tweets = concatenate_tweets(labelled, problem.pool)
    tfidf = TfidfVectorizer().fit(tweets.texts)
    train_features, test_features = (
        hstack([tfidf.transform(split.texts), csr_array(split.vectors)], format="csr")
        for split in (tweets, task.test)
    )

    def fit_predict(labels: np.ndarray) -> np.ndarray:
        classifier = SelfTrainingClassifier(
            LogisticRegression(alpha=1 / 3, class_weight="balanced", tol=1e-3)
        )
        classifier.fit(train_features, np.r_[labels, np.full(len(problem.pool), -1)])
        return classifier.predict(test_features)

    if problem.multi_label:
        return macro_f1(
            task.test.labels,
            np.column_stack([fit_predict(class_labels) for class_labels in labelled.labels.T]) == YES,
        )
    return macro_f1(
        task.test.labels, np.eye(len(problem.classes), dtype=bool)[fit_predict(labelled.labels.argmax(1))]
    )


def benchmark_rare_classes(seed_count: int) -> None:
    print_table_header(
        "Recall of classes with under a tenth of the tweets",
        "Data",
        "Class",
        "Test tweets",
        "Recall",
        "Precision",
    )
    for name in ("FIRE16", "SMERP17", "messages, 1,000 labels"):
        results = run_seeds(name, "standard", seed_count)
        support = results[0].final.support
        for class_index in np.flatnonzero(
            support < MAX_RARE_CLASS_FRACTION * len(TASK_FACTORIES[name](0).test)
        ):
            means = np.mean(
                [
                    (result.final.recall[class_index], result.final.precision[class_index])
                    for result in results
                ],
                axis=0,
            )
            print_metric_row(name, results[0].model.class_names[class_index], support[class_index], *means)


def benchmark_stream(seed_count: int) -> None:
    tweets = tasks.load_tweets("fire16/stream.csv")
    relevant_ids = {row["id"] for row in read_table("fire16/stream_truth.csv")}
    relevant_mask = np.array([row["id"] in relevant_ids for row in read_table("fire16/stream.csv")])
    devanagari_mask = np.array([detect_script(text) == "Devanagari" for text in tweets.texts])
    models = [result.model for result in run_seeds("FIRE16", "standard", seed_count)]
    predicted_mask = np.array(
        [model.decide(model.scores(tweets.texts, tweets.vectors)).any(axis=1) for model in models]
    )
    print_table_header("The FIRE16 stream", "Tweets", "Number", "Flagged", "Needs and offers", "Kept")
    for name, subset_mask in (
        ("All", np.ones_like(relevant_mask)),
        ("Devanagari", devanagari_mask),
        ("The rest", ~devanagari_mask),
    ):
        recall = predicted_mask[:, subset_mask & relevant_mask].mean()
        print_metric_row(
            name,
            f"{subset_mask.sum():,}",
            f"{predicted_mask[:, subset_mask].mean():.1%}",
            (subset_mask & relevant_mask).sum(),
            f"{recall:.1%}",
        )


def benchmark_humaid(seed_count: int) -> None:
    load_task = tasks.load_few_shot_task

    def load_task_with_source_events(event: str, draw: int) -> Task:
        return load_task(event, 5, draw).replace_problem_fields(source_tweets=tasks.load_source_tweets(event))

    variants: dict[str, Callable[[str, int], Task]] = {
        "5 a class": lambda event, draw: load_task(event, 5, draw),
        "50 a class": lambda event, draw: load_task(event, 50, draw),
        "5 a class, earlier events": load_task_with_source_events,
        "5 a class, no validation labels": lambda event, draw: load_task(event, 5, draw).drop_validation(),
        "50 a class, no validation labels": lambda event, draw: load_task(event, 50, draw).drop_validation(),
        "No labels at all": lambda event, draw: load_task(event, 0, draw).drop_validation(),
    }
    print_table_header(
        "HumAID, mean of five events, tune-only", "Labels", "Iteration 0", "standard (SD)", "Gain"
    )
    for name, create_task in variants.items():
        draws = range(min(seed_count, 3))
        settings = [Settings(seed=draw, tune_only=True) for draw in draws]
        print_result_row(
            name,
            [
                train_and_evaluate(create_task(event, draw), settings[draw])
                for event in HUMAID_EVENTS
                for draw in draws
            ],
        )


def simulate_new_class(task: Task, class_index: int, example_count: int = 20) -> Task:
    """Return `task` as after accepting a proposal: the class has only a name and its most typical tweets."""
    problem, train = task.problem, task.problem.train
    positive_rows = np.flatnonzero(train.labels[:, class_index] == YES)
    assert train.vectors is not None
    prototype_rows = positive_rows[
        np.argsort(-train.vectors[positive_rows] @ train.vectors[positive_rows].mean(axis=0))[:example_count]
    ]
    labels = train.labels.copy()
    labels[:, class_index] = UNKNOWN
    labels[prototype_rows] = np.where(
        np.arange(labels.shape[1]) == class_index, YES, UNKNOWN if problem.multi_label else NO
    )
    texts = [
        text.partition(": ")[0] if column == class_index else text
        for column, text in enumerate(problem.classes.texts)
    ]
    relabelled_task = task.replace_problem_fields(
        train=replace(train, labels=labels), classes=tasks.encode_class_descriptions(texts)
    )
    return relabelled_task.restrict_train_rows(np.union1d(np.arange(1000), prototype_rows)).drop_validation()


def benchmark_new_class(seed_count: int) -> None:
    print_table_header(
        "A class added with 20 tweets to 1,000 older labels", "Data", "Classes", "Precision", "Recall", "F1"
    )
    for dataset_directory in ("messages", "humaid/hurricane_harvey_2017"):
        task, metric_rows = tasks.load_task(dataset_directory), []
        for class_index, text in enumerate(task.problem.classes.texts):
            if not text.startswith(("not_humanitarian", "other_relevant")):
                class_metrics = train_and_evaluate(simulate_new_class(task, class_index), Settings()).final
                metric_rows.append(
                    (
                        class_metrics.precision[class_index],
                        class_metrics.recall[class_index],
                        class_metrics.f1[class_index],
                    )
                )
        print_metric_row(dataset_directory, len(metric_rows), *np.mean(metric_rows, axis=0))
