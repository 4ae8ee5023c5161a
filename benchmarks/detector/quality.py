"""The scan's precision, misses and false alarms when a class is hidden."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from benchmarks import datasets
from benchmarks.detector.cases import (
    DATASET_GROUPS,
    HiddenClassCase,
    generate_all_cases,
    generate_cases,
    load_dataset,
)
from benchmarks.tables import print_table_header, print_table_row
from classifier.encoder import load_encoder
from classifier.loop import train
from classifier.problem import (
    UNKNOWN,
    YES,
    Labelled,
    Problem,
    Tweets,
    concatenate_labelled,
    concatenate_tweets,
)
from detector.detect import Corpus, DetectionResult, RejectedProposal, detect

CLASS_SIZES = (20, 50, 100, 200, 500)


@dataclass(frozen=True)
class CaseResult:
    precision: float
    missed: bool
    false_alarm: bool
    size_ratio: float


def _evaluate_case(case: HiddenClassCase) -> CaseResult:
    result = detect(case.positive_corpus)
    size = result.proposals[0].size if result.proposals else 0
    true_size = case.dataset.true_labels[case.positive_corpus.pool.ids, case.hidden_class].sum()
    return CaseResult(
        _compute_top_precision(case, result),
        not result.triggered,
        detect(case.negative_corpus).triggered,
        size / true_size,
    )


def _compute_top_precision(case: HiddenClassCase, result: DetectionResult) -> float:
    return case.compute_precision(result.proposals[0].ids) if result.proposals else 0.0


def _is_detected(case: HiddenClassCase, result: DetectionResult) -> bool:
    """Return whether a proposal triggered with most of its top 20 in the hidden class."""
    return any(
        proposal.triggered and case.compute_precision(proposal.ids) > 0.5 for proposal in result.proposals
    )


def format_count(outcomes: Sequence[bool]) -> str:
    return f"{sum(outcomes)} of {len(outcomes)}"


def _summarize_results(results: list[CaseResult]) -> tuple[str, str, str]:
    return (
        f"{np.mean([result.precision for result in results]):.2f}",
        format_count([result.missed for result in results]),
        format_count([result.false_alarm for result in results]),
    )


def benchmark_scan(seed: int, stride: int) -> None:
    print_table_header(
        "30% labelled at random",
        "Data",
        "Precision at 20",
        "Misses",
        "False alarms",
        "Size ÷ true size",
    )
    for dataset_group in DATASET_GROUPS:
        all_cases = list(generate_cases(dataset_group, "random", seed, stride))
        results = list(map(_evaluate_case, all_cases))
        size_quartiles = np.quantile(
            [result.size_ratio for result in results if not result.missed], [0.25, 0.75]
        )
        print_table_row(
            dataset_group,
            *_summarize_results(results),
            "{:.2f} to {:.2f}".format(*size_quartiles),
        )
    print_table_row(
        "Every sixth case, no encoder",
        *_summarize_results(
            [_evaluate_case(_remove_vectors(case)) for case in generate_all_cases(seed, 6 * stride)]
        ),
        "",
    )


def _remove_vectors(case: HiddenClassCase) -> HiddenClassCase:
    positive_corpus, negative_corpus = (
        replace(
            corpus, labelled=replace(corpus.labelled, vectors=None), pool=replace(corpus.pool, vectors=None)
        )
        for corpus in (case.positive_corpus, case.negative_corpus)
    )
    return replace(case, positive_corpus=positive_corpus, negative_corpus=negative_corpus)


def benchmark_labelling_bias(seed: int, stride: int) -> None:
    print_table_header(
        "Labels that are not random", "Labels", "Data", "Precision at 20", "Misses", "False alarms"
    )
    for strategy, title in (("balanced", "100 a class"), ("margin", "Smallest margin")):
        print_table_row(
            title,
            "HumAID",
            *_summarize_results(list(map(_evaluate_case, generate_cases("HumAID", strategy, seed, stride)))),
        )
        other_cases = (
            case
            for dataset_group in list(DATASET_GROUPS)[:-1]
            for case in generate_cases(dataset_group, strategy, seed, 3 * stride)
        )
        print_table_row(
            title,
            "The other three, every third class",
            *_summarize_results(list(map(_evaluate_case, other_cases))),
        )


def benchmark_drift(seed: int, stride: int) -> None:
    print_table_header(
        "Labels that are older than the pool", "Labels", "Precision at 20", "Misses", "False alarms"
    )
    for strategy, title in (
        ("earliest", "Earliest 30%"),
        ("later", "Earliest 30%, and the pool holds only later tweets"),
        ("later 20%", "Likewise, earliest 20%"),
        ("later 45%", "Likewise, earliest 45%"),
    ):
        print_table_row(
            title,
            *_summarize_results(list(map(_evaluate_case, generate_cases("HumAID", strategy, seed, stride)))),
        )
    untimed_results = map(_evaluate_case, generate_cases("HumAID", "untimed", seed, 3 * stride))
    print_table_row(
        "Earliest 30%, times withheld, every third class", *_summarize_results(list(untimed_results))
    )


def benchmark_hidden_classes(seed: int, stride: int) -> None:
    print_table_header(
        "A class among labelled tweets: triggered and right",
        "The hidden class's tweets are labelled…",
        *DATASET_GROUPS,
    )
    for title, relabel in (
        ("as none, or with their other classes", lambda corpus: corpus),
        ("as another class", _merge_into_largest_class),
    ):
        detection_flags = (
            [
                _is_detected(case, detect(relabel(case.positive_corpus)))
                for case in generate_cases(dataset_group, "unnoticed", seed, 3 * stride)
            ]
            for dataset_group in DATASET_GROUPS
        )
        print_table_row(title, *map(format_count, detection_flags))


def _merge_into_largest_class(corpus: Corpus) -> Corpus:
    """Return `corpus` with its labelled tweets that have no class assigned to the largest class."""
    labels = corpus.labelled.labels.copy()
    labels[~labels.any(axis=1), labels.sum(axis=0).argmax()] = YES
    return replace(corpus, labelled=replace(corpus.labelled, labels=labels))


def benchmark_repeated_detection(seed: int, stride: int) -> None:
    all_cases = list(generate_all_cases(seed, 10 * stride))
    print_table_header("Copies, repeated looks and verdicts", "Trial", "Outcome")
    print_table_row(
        "False alarm with 500 near-copies of one tweet",
        format_count([detect(_add_near_duplicates(case.negative_corpus)).triggered for case in all_cases]),
    )
    print_table_row(
        "False alarm in any of 10 looks at a growing pool",
        format_count([_has_sequential_false_alarm(case.negative_corpus) for case in all_cases]),
    )
    case_results = [(case, detect(case.positive_corpus)) for case in all_cases]
    top_proposals = [
        (case, result.proposals[0]) for case, result in case_results if _is_detected(case, result)
    ]
    reproposal_flags = [
        _is_detected(
            case,
            detect(
                case.positive_corpus,
                seed=1,
                rejected_proposals=[RejectedProposal(proposal.ids, proposal.size)],
            ),
        )
        for case, proposal in top_proposals
    ]
    print_table_row("Rejected class proposed again", format_count(reproposal_flags))
    print_table_row(
        "Accepted class proposed again",
        format_count(
            [
                _is_detected(case, detect(_accept_proposal(case, proposal.ids)))
                for case, proposal in top_proposals
            ]
        ),
    )


def _add_near_duplicates(corpus: Corpus) -> Corpus:
    headline = (
        "Ferry captain rescues a stranded giraffe from the harbour during the storm, witnesses tell reporters"
    )
    texts = [f"{headline[: 70 + index % 40]}… #tag{index} via @reader{index}" for index in range(500)]
    duplicates = Tweets(-1 - np.arange(500), texts, datasets.load_vectors(texts))
    times = (
        None if corpus.pool_times is None else np.r_[corpus.pool_times, np.full(500, corpus.pool_times.max())]
    )
    return replace(corpus, pool=concatenate_tweets(corpus.pool, duplicates), pool_times=times)


def _has_sequential_false_alarm(corpus: Corpus) -> bool:
    untimed_corpus = replace(corpus, labelled_times=None, pool_times=None)
    pools = (
        corpus.pool.take(np.arange(len(corpus.pool) * (10 + test_index) // 20)) for test_index in range(1, 11)
    )
    return any(
        detect(replace(untimed_corpus, pool=pool), seed=test_index, test_index=test_index).triggered
        for test_index, pool in enumerate(pools, 1)
    )


def _accept_proposal(case: HiddenClassCase, ids: Iterable[int]) -> Corpus:
    """Return the corpus after the correct tweets among the first 20 of `ids` are accepted as a class."""
    corpus = case.positive_corpus
    selected_mask = np.isin(
        corpus.pool.ids,
        [tweet_id for tweet_id in islice(ids, 20) if case.dataset.true_labels[tweet_id, case.hidden_class]],
    )
    labels = np.full((selected_mask.sum(), len(corpus.classes) + 1), UNKNOWN, np.int8)
    labels[:, -1] = YES
    existing_labels = np.pad(corpus.labelled.labels, ((0, 0), (0, 1)), constant_values=UNKNOWN)
    selected_tweets = corpus.pool.take(selected_mask)
    labelled = concatenate_labelled(
        replace(corpus.labelled, labels=existing_labels),
        Labelled(selected_tweets.ids, selected_tweets.texts, selected_tweets.vectors, labels),
    )
    return Corpus([*corpus.classes, "new"], labelled, corpus.pool.take(~selected_mask))


def benchmark_class_sizes(seed: int, stride: int) -> None:
    """Print detections by class size, subsampling every second class that has 500 tweets."""
    print_table_header("Triggered and right, by size", "Tweets of the new class", *CLASS_SIZES)
    for title, dataset_names, max_other_count in (
        ("HumAID, 3,000 other tweets", DATASET_GROUPS["HumAID"][2:4], 3_000),
        ("Five events as one, about 25,000 others", ("+".join(DATASET_GROUPS["HumAID"]),), None),
    ):
        detection_flags: dict[int, list[bool]] = {size: [] for size in CLASS_SIZES}
        for dataset in map(load_dataset, dataset_names):
            order = np.random.default_rng(seed).permutation(len(dataset.texts))
            for hidden_class in dataset.find_hideable_classes(order, max(CLASS_SIZES))[:: 2 * stride]:
                hidden_mask = dataset.true_labels[order, hidden_class]
                other_rows = order[~hidden_mask][:max_other_count]
                labelled_rows, pool_rows = np.split(other_rows, [int(0.3 * len(other_rows))])
                for size in CLASS_SIZES:
                    corpus = dataset.build_corpus(
                        labelled_rows,
                        np.r_[pool_rows, order[hidden_mask][:size]],
                        hidden_class,
                        with_times=False,
                    )
                    detection_flags[size].append(
                        _is_detected(HiddenClassCase(dataset, hidden_class, corpus, corpus), detect(corpus))
                    )
        print_table_row(title, *map(format_count, detection_flags.values()))


def benchmark_recall(seed: int, stride: int) -> None:
    print_table_header("After accepting and one retrain", "Data", "Recall", "Precision", "Cases")
    for dataset_group in DATASET_GROUPS:
        case_results = [
            (case, detect(case.positive_corpus))
            for case in generate_cases(dataset_group, "random", seed, 7 * stride)
        ]
        metrics = [
            _evaluate_retrained_model(case, result)
            for case, result in case_results
            if _is_detected(case, result)
        ]
        means = [f"{mean:.2f}" for mean in np.mean(metrics, axis=0)] if metrics else ["", ""]
        print_table_row(dataset_group, *means, len(metrics))


def _evaluate_retrained_model(case: HiddenClassCase, result: DetectionResult) -> tuple[float, float]:
    """Return the recall and precision of the accepted class on the rest of the pool."""
    proposal = result.proposals[0]
    corpus = _accept_proposal(case, proposal.ids)
    class_texts = [name.replace("_", " ") for name in case.positive_corpus.classes] + [
        f"{proposal.name}: {proposal.description}"
    ]
    classes = Tweets(np.arange(len(class_texts)), class_texts, load_encoder().encode(class_texts))
    validation_mask = (np.arange(len(corpus.labelled)) % 5 == 0) & (corpus.labelled.labels[:, -1] != YES)
    multi_label = bool(case.dataset.true_labels.sum(axis=1).max() > 1)
    labelled = corpus.labelled
    model, _ = train(
        Problem(
            classes, multi_label, labelled.take(~validation_mask), labelled.take(validation_mask), corpus.pool
        )
    )
    y_pred = model.decide(model.scores(corpus.pool.texts, corpus.pool.vectors))[:, -1]
    y_true = case.dataset.true_labels[corpus.pool.ids, case.hidden_class]
    return (y_pred & y_true).sum() / y_true.sum(), (y_pred & y_true).sum() / max(y_pred.sum(), 1)
