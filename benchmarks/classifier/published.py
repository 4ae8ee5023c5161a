"""The experiments of Ghosh and Desarkar (WebSci 2020), repeated beside the figures they published."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from benchmarks.classifier.report import format_mean_and_std, format_metric, print_metric_row
from benchmarks.classifier.tasks import Task, load_task
from benchmarks.tables import print_table_header
from classifier.arrays import Float64Array
from classifier.loop import Trainer
from classifier.problem import BASE_CLASSIFIERS, BASELINES, YES, Settings

# Each data set's best base in the paper. liblinear fits the same SVM as libsvm in a fraction of the time.
BEST_BASE_CLASSIFIERS = {"kaggle": "logistic", "fire16": "liblinear", "smerp17": "liblinear"}
PUBLISHED_TABLE_2 = {
    "kaggle": (10633, 12535),
    "fire16": (2986, 3307, 3604, 3860, 4210, 4569),
    "smerp17": (3046, 3411, 3755, 4105, 4432, 4820),
}
# Supervised and self-learning macro-F1, on Kaggle, FIRE16 and SMERP17.
PUBLISHED_TABLE_4 = {
    "bayes": ((0.6111, 0.7024), (0.4678, 0.4874), (0.6370, 0.6312)),
    "adaboost": ((0.6485, 0.6672), (0.5567, 0.5653), (0.7972, 0.8250)),
    "tree": ((0.6499, 0.7043), (0.5365, 0.5397), (0.7523, 0.7624)),
    "forest": ((0.6862, 0.7138), (0.5485, 0.5661), (0.7877, 0.8020)),
    "neighbours": ((0.7332, 0.7465), (0.5061, 0.5548), (0.8275, 0.7789)),
    "logistic": ((0.7609, 0.7699), (0.5595, 0.5879), (0.8331, 0.8500)),
    "liblinear": ((0.7351, 0.7376), (0.5868, 0.6118), (0.8523, 0.8660)),
}
# The mean of the paper's per-class F1, in the order of BASELINES.
PUBLISHED_TABLE_5 = {
    "kaggle": (0.7700, 0.7610, 0.7616, 0.7638, 0.7638, 0.7665, 0.7694, 0.7702, 0.7716),
    "fire16": (0.6118, 0.5869, 0.5921, 0.5856, 0.5880, 0.5969, 0.5994, 0.6010, 0.5931),
    "smerp17": (0.8661, 0.8523, 0.8531, 0.8491, 0.8446, 0.8460, 0.8520, 0.8520, 0.8399),
}
# The paper subsamples every class except FIRE16's two rare ones.
SUBSAMPLED_CLASSES = {"fire16": (0, 1, 2, 5, 6), "smerp17": (0, 1, 2, 3)}


@dataclass(frozen=True)
class PaperRunResult:
    """Test F1 of each class before and after self-learning, and each iteration's vocabulary."""

    supervised_f1: Float64Array
    self_learning_f1: Float64Array
    vocabulary_sizes: list[int]


def load_paper_task(dataset_name: str, seed: int) -> Task:
    """Return a data set's task. If it has no pool, as SMERP17, a random half of its training set is one."""
    task = load_task(dataset_name)
    rows = np.random.default_rng(seed).permutation(len(task.problem.train))
    return task if len(task.problem.pool) else task.restrict_train_rows(rows[: len(rows) // 2])


def train_and_evaluate(task: Task, settings: Settings) -> PaperRunResult:
    trainer = Trainer(task.problem, settings)
    state = trainer.step(None)
    supervised_f1 = task.evaluate_model(trainer.finish(state)).f1
    while not state.stop_reason:
        state = trainer.step(state)
    self_learning_f1 = (
        task.evaluate_model(trainer.finish(state)).f1 if state.best_iteration else supervised_f1
    )
    return PaperRunResult(
        supervised_f1, self_learning_f1, [iteration.vocabulary_size for iteration in state.iterations]
    )


@cache
def run_seeds(dataset_name: str, base: str, baseline: str, seed_count: int) -> list[PaperRunResult]:
    return [
        train_and_evaluate(
            load_paper_task(dataset_name, seed), Settings("paper", seed, False, base, baseline)
        )
        for seed in range(seed_count)
    ]


def reproduce_table_2(seed_count: int) -> None:
    print_table_header("Table 2: vocabulary, ours (SD) and the paper's", "Iteration", *BEST_BASE_CLASSIFIERS)
    for iteration in range(6):
        cells = []
        for dataset_name, base in BEST_BASE_CLASSIFIERS.items():
            results = run_seeds(dataset_name, base, "self-learning", seed_count)
            sizes = [
                size for result in results for size in result.vocabulary_sizes[iteration : iteration + 1]
            ]
            measured_cell = f"{np.mean(sizes):.0f} ({np.std(sizes):.0f})" if sizes else "–"
            published_sizes = PUBLISHED_TABLE_2[dataset_name]
            published_cell = published_sizes[iteration] if iteration < len(published_sizes) else "–"
            cells.append(f"{measured_cell}; {published_cell}")
        print_metric_row(iteration, *cells)


def reproduce_table_4(seed_count: int) -> None:
    columns = [column for dataset_name in BEST_BASE_CLASSIFIERS for column in (dataset_name, "paper")]
    print_table_header("Table 4: macro-F1 (SD), supervised → self-learning", "Base", *columns)
    for base, published_pairs in PUBLISHED_TABLE_4.items():
        cells = []
        for dataset_name, published_pair in zip(BEST_BASE_CLASSIFIERS, published_pairs, strict=True):
            results = run_seeds(dataset_name, base, "self-learning", seed_count)
            supervised_cell = format_mean_and_std([result.supervised_f1.mean() for result in results])
            self_learning_cell = format_mean_and_std([result.self_learning_f1.mean() for result in results])
            cells += [
                f"{supervised_cell} → {self_learning_cell}",
                " → ".join(map(format_metric, published_pair)),
            ]
        print_metric_row(BASE_CLASSIFIERS[base], *cells)


def reproduce_table_5(seed_count: int) -> None:
    for dataset_name, base in BEST_BASE_CLASSIFIERS.items():
        class_numbers = range(1, len(load_task(dataset_name).problem.classes) + 1)
        print_table_header(
            f"Table 5: F1 (SD) by class on {dataset_name}", "Selection", *class_numbers, "Macro", "Paper"
        )
        for baseline, published_f1 in zip(BASELINES, PUBLISHED_TABLE_5[dataset_name], strict=True):
            f1 = np.array(
                [result.self_learning_f1 for result in run_seeds(dataset_name, base, baseline, seed_count)]
            )
            print_metric_row(
                baseline, *map(format_mean_and_std, f1.T), format_mean_and_std(f1.mean(axis=1)), published_f1
            )


def reproduce_rare_class_experiment(seed_count: int) -> None:
    fractions = (0.8, 0.5, 0.2)
    title = "A class's F1 (SD) with a share of its training tweets, supervised → self-learning"
    print_table_header(title, "Class", *(f"{fraction:.0%}" for fraction in fractions))
    for dataset_name, class_indices in SUBSAMPLED_CLASSES.items():
        for class_index in class_indices:
            cells = []
            for fraction in fractions:
                results = [
                    train_and_evaluate(
                        subsample_class(dataset_name, class_index, fraction, seed),
                        Settings("paper", seed, base=BEST_BASE_CLASSIFIERS[dataset_name]),
                    )
                    for seed in range(seed_count)
                ]
                supervised_f1 = [result.supervised_f1[class_index] for result in results]
                self_learning_f1 = [result.self_learning_f1[class_index] for result in results]
                cells.append(" → ".join(map(format_mean_and_std, (supervised_f1, self_learning_f1))))
            print_metric_row(f"{dataset_name} {class_index + 1}", *cells)


def subsample_class(dataset_name: str, class_index: int, fraction: float, seed: int) -> Task:
    task = load_paper_task(dataset_name, seed)
    train = task.problem.train
    positive_rows = np.random.default_rng(seed).permutation(
        np.flatnonzero(train.labels[:, class_index] == YES)
    )
    retained_rows = np.setdiff1d(np.arange(len(train)), positive_rows[round(fraction * len(positive_rows)) :])
    return task.replace_problem_fields(train=train.take(retained_rows))
