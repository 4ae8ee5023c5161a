"""Measure the learning curve of each annotation queue: `python -m benchmarks.labelling`.

A simulated annotator answers from the published labels, through the product's own queues, runs and refits.
docs/labelling.md describes the method.
"""

import argparse
import json
import os
import random
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import django
import numpy as np
import plotly.graph_objects as go

from benchmarks.datasets import HUMAID_EVENTS
from benchmarks.tables import print_table_row

DATASETS = {"HumAID": [f"humaid/{event}" for event in HUMAID_EVENTS], "messages": ["messages"]}
QUEUE_TITLES = {"random": "Random order", "self-labels": "Self-label review", "useful": "Most useful next"}
QUEUE_COLOURS = {"random": "#888888", "self-labels": "#e69f00", "useful": "#0072b2"}
DECISION_BUDGET = 400
MAX_DECISIONS_TO_MATCH, TARGET_DECISIONS_TO_MATCH = 250, 160
OUTPUT_DIRECTORY = Path("build")

# Macro-F1 keyed by decision count.
type LearningCurve = dict[int, float]


def average_curves(curves: list[LearningCurve]) -> LearningCurve:
    return {
        decision_count: float(np.mean([curve[decision_count] for curve in curves]))
        for decision_count in curves[0]
    }


def count_decisions_to_target(curve: LearningCurve, target_f1: float) -> int | None:
    """Return the decision count at which the linearly interpolated `curve` first reaches `target_f1`."""
    previous_count, previous_f1 = 0, 0.0
    for decision_count, f1 in curve.items():
        if f1 >= target_f1:
            return int(np.ceil(np.interp(target_f1, (previous_f1, f1), (previous_count, decision_count))))
        previous_count, previous_f1 = decision_count, f1
    return None


def write_plot(dataset_name: str, curves: dict[str, LearningCurve]) -> None:
    figure = go.Figure(
        [
            go.Scatter(
                x=list(curve),
                y=list(curve.values()),
                name=QUEUE_TITLES[queue],
                line_color=QUEUE_COLOURS[queue],
            )
            for queue, curve in curves.items()
        ]
    )
    if "random" in curves:
        figure.add_hline(
            curves["random"][DECISION_BUDGET], line_dash="dot", annotation_text=f"Random at {DECISION_BUDGET}"
        )
    figure.update_layout(
        title=dataset_name, xaxis_title="Decisions", yaxis_title="Macro-F1", template="plotly_white"
    )
    figure.write_html(
        OUTPUT_DIRECTORY / f"labelling-{dataset_name.lower()}.html", include_plotlyjs="directory"
    )


def print_report(dataset_name: str, curves: dict[str, LearningCurve]) -> bool:
    """Print the results table, and return False if the "useful" queue exceeds `MAX_DECISIONS_TO_MATCH`."""
    decision_counts = [
        decision_count
        for decision_count in (80, 160, 240, 320, 400)
        if all(decision_count in curve for curve in curves.values())
    ]
    print()
    print_table_row(dataset_name, *decision_counts, f"Decisions to match random at {DECISION_BUDGET}")
    print("|---" * (len(decision_counts) + 2) + "|")
    target_f1 = curves["random"][DECISION_BUDGET] if "random" in curves else np.inf
    counts_to_target = {queue: count_decisions_to_target(curve, target_f1) for queue, curve in curves.items()}
    for queue, curve in curves.items():
        f1_cells = [f"{curve[decision_count]:.3f}" for decision_count in decision_counts]
        print_table_row(QUEUE_TITLES[queue], *f1_cells, counts_to_target[queue] or "not reached")
    if not {"useful", "random"} <= curves.keys():
        return True
    return (counts_to_target["useful"] or DECISION_BUDGET) <= MAX_DECISIONS_TO_MATCH


def run_simulations(options: argparse.Namespace) -> Iterator[tuple[str, str, str, dict[str, LearningCurve]]]:
    """Yield (dataset name, dataset directory, queue, learning curves by split) for each simulation."""
    from benchmarks.simulation import Simulation

    for dataset_name in options.datasets:
        for dataset_directory in DATASETS[dataset_name]:
            for queue in options.queues:
                for seed in range(options.seed, options.seed + options.draws):
                    random.seed(seed)
                    curves = Simulation(dataset_directory, queue, seed).measure_learning_curves()
                    print(dataset_directory, queue, seed, curves[options.split], file=sys.stderr, flush=True)
                    yield dataset_name, dataset_directory, queue, curves


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--datasets", nargs="+", choices=DATASETS, default=list(DATASETS))
    parser.add_argument("--queues", nargs="+", choices=QUEUE_TITLES, default=list(QUEUE_TITLES))
    parser.add_argument("--split", choices=("validation", "test"), default="test")
    parser.add_argument("--draws", type=int, default=1)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="upwell-labelling-") as home_directory:
        os.environ |= {
            "UPWELL_HOME": home_directory,
            "DJANGO_SETTINGS_MODULE": "annotator.settings",
            "DATABASE_URL": "",
        }
        django.setup()
        results = list(run_simulations(options))
    OUTPUT_DIRECTORY.mkdir(exist_ok=True)
    (OUTPUT_DIRECTORY / "labelling.json").write_text(json.dumps(results))
    requirements_met = []
    for dataset_name in options.datasets:
        curves_by_queue = defaultdict(list)
        for result_dataset_name, _, queue, curves_by_split in results:
            if result_dataset_name == dataset_name:
                curves_by_queue[queue].append(curves_by_split[options.split])
        curves = {queue: average_curves(curves_by_queue[queue]) for queue in options.queues}
        write_plot(dataset_name, curves)
        requirements_met.append(print_report(dataset_name, curves))
    print(
        f"\nRequired: {MAX_DECISIONS_TO_MATCH} decisions. Target: {TARGET_DECISIONS_TO_MATCH}. "
        f"The plots are in {OUTPUT_DIRECTORY}/."
    )
    sys.exit(not all(requirements_met))


if __name__ == "__main__":
    main()
