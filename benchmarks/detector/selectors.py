"""Figures 2 and 3 of Godbole, Ramakrishnan and Sarawagi, on Reuters places under each abstraction."""

from collections import defaultdict

import numpy as np

from benchmarks.detector.cases import HiddenClassCase, generate_cases
from benchmarks.detector.quality import format_count
from benchmarks.tables import print_table_header, print_table_row
from detector.corpus import PreparedCorpus
from detector.detect import TRIGGERS, get_abstraction_titles
from detector.paper.method import sample_selector_input
from detector.paper.selectors import SELECTORS
from detector.paper.triggers import TriggerTest

# The paper's G, L, O and P, and the built-in counterparts of its named-entity tags.
ABSTRACTIONS = ("places", "all", "locations", "people", "organisations", "names")


def benchmark_selectors(seed: int, stride: int) -> None:
    cases = list(generate_cases("Reuters places", "random", seed, stride))
    print_table_header(
        "Precision at 20 of each selector, and errors of each trigger on GenSupp's candidate",
        "Abstraction",
        *SELECTORS,
        *(f"{trigger.upper()} {error}" for trigger in TRIGGERS for error in ("misses", "false alarms")),
    )
    titles = get_abstraction_titles()
    for abstraction in ABSTRACTIONS:
        if abstraction in titles:
            print_table_row(titles[abstraction], *_evaluate_abstraction(cases, abstraction))


def _evaluate_abstraction(cases: list[HiddenClassCase], abstraction: str) -> list[str]:
    """Return the table cells for `abstraction`. Too few tweets for a fake class count as no trigger."""
    precisions: dict[str, list[float]] = defaultdict(list)
    error_flags: dict[tuple[str, bool], list[bool]] = defaultdict(list)
    for case in cases:
        for has_hidden_class, corpus in ((True, case.positive_corpus), (False, case.negative_corpus)):
            prepared_corpus, rng = PreparedCorpus.from_corpus(corpus, abstraction), np.random.default_rng(0)
            rows, full_input = sample_selector_input(prepared_corpus, (), rng)
            trigger_test = TriggerTest(full_input, rng)
            ids = prepared_corpus.ids[rows[trigger_test.rows]]
            rankings = {
                name: SELECTORS[name](trigger_test.selector_input)
                for name in (SELECTORS if has_hidden_class else ["gensupp"])
            }
            if has_hidden_class:
                for name, ranking in rankings.items():
                    precisions[name].append(case.compute_precision(ids[ranking]))
            statistics = trigger_test.compare_candidate(rankings["gensupp"], lambda message: None)
            for trigger in TRIGGERS:
                triggered = statistics is not None and statistics.is_triggered(trigger)
                error_flags[trigger, has_hidden_class].append(triggered != has_hidden_class)
    return [f"{np.mean(precisions[name]):.2f}" for name in SELECTORS] + [
        format_count(error_flags[trigger, has_hidden_class])
        for trigger in TRIGGERS
        for has_hidden_class in (True, False)
    ]
